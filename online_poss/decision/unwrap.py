"""Our own methods through River's pipelines and wrappers."""

import contextlib
import copy
import sys
from collections.abc import Hashable, Iterator
from typing import Any

from online_poss.features.values import Event
from online_poss.possibility.quadruple import Quadruple

# River's wrappers whose answers are those of one trained model, and the attribute that holds it.
# They are named rather than imported: a class whose module is not loaded has no instances.
_SOUND = [
    ("river.drift.retrain", "DriftRetrainingClassifier", "model"),
    ("river.active.base", "ActiveLearningClassifier", "classifier"),
    ("river.model_selection.base", "ModelSelector", "best_model"),
]


def predict_quadruple_one(
    model: Any, x: Event, label: Hashable = None, *, threshold: float | None = None
) -> Quadruple:
    """Return the quadruple of the model inside a River pipeline or wrapper, however nested.

    It passes through pipelines, drift retraining, active learners and model selection. It refuses
    ensembles and one-vs-rest, which have no one model to ask, and resampling, which invents or
    hides evidence. The `threshold` is by default ½, or the risk of a `Threshold`. For a
    `PiTreeRegressor` it is a value of the target, and may be given in the place of `label`.

    Examples
    --------
    >>> from river import compose
    >>> from online_poss import TableClassifier
    >>> model = compose.Discard("name") | TableClassifier()
    >>> model.learn_one({"name": "a", "fever": True}, True)
    >>> round(predict_quadruple_one(model, {"name": "b", "fever": True}).epistemic, 3)
    0.333
    """
    model, x = unwrap(model, x)
    if threshold is None:
        return model.predict_quadruple_one(x, label)
    if label is None:
        return model.predict_quadruple_one(x, threshold=threshold)
    return model.predict_quadruple_one(x, label, threshold=threshold)


def predict_interval_one(
    model: Any, x: Event, label: Hashable = None, *, level: float = 0.95
) -> Any:
    """Return the interval for a class's probability, through any pipeline or wrapper."""
    model, x = unwrap(model, x)
    if not _is(model, "river.base", "Classifier"):
        raise TypeError(f"only a classifier has an interval for a probability; got {model}")
    return model.predict_interval_one(x, label, level=level)


def unfamiliar_one(model: Any, x: Event) -> dict[Hashable, str]:
    """Return what the model in a pipeline or wrapper finds unfamiliar in the features it gets."""
    model, x = unwrap(model, x)
    return dict(model.unfamiliar_one(x))


def layers(model: Any, x: Event | None = None) -> Iterator[tuple[Any, Any]]:
    """Return our models from the outermost in, each with `x`, if there is one, as it gets it."""
    while True:
        model, x = unwrap(model, x)
        yield model, x
        if not _is_delegate(model):
            return
        model = model.model


def learn_during_predict(model: Any, x: Event) -> None:
    """Inside River's `learn_during_predict`, teach a model's transformers as predicting does.

    A wrapper asks its model several things for one answer, so it asks through `unwrap`, which
    teaches nothing, and calls this once.
    """
    pipelines = sys.modules.get("river.compose.pipeline")
    if not (pipelines and pipelines.Pipeline._LEARN_UNSUPERVISED_DURING_PREDICT):
        return
    while _is_delegate(model) or not hasattr(model, "predict_quadruple_one"):
        if is_pipeline(model):
            x, (*_, model) = model.transform_one(x), model.steps.values()
        else:
            model = model.model if _is_delegate(model) else _inside(model)


def unwrap(model: Any, x: Event | None = None) -> tuple[Any, Any]:
    """Return the model that gives the quadruples, and any event `x` as that model gets it."""
    while not hasattr(model, "predict_quadruple_one"):
        if is_pipeline(model):
            *steps, model = model.steps.values()
            x = copy.copy(x)  # some of River's steps change it in place
            for step in steps if x is not None else ():
                # An anomaly filter only keeps events from being learned.
                if not _is(step, "river.base", "AnomalyFilter"):
                    x = step.transform_one(x)
        else:
            model = _inside(model)
    return model, x


@contextlib.contextmanager
def refusing(model: Any) -> Iterator[None]:
    """Turn the failure of one of River's parts on an event into a refusal of that event.

    A stream skips a refused event, and stops for good at any other error.
    """
    try:
        yield
    except (LookupError, ArithmeticError, AttributeError) as error:
        raise ValueError(f"{model} cannot take this event: {error!r}") from error


def is_pipeline(model: Any) -> bool:
    """Return whether a model is a River pipeline, which `isinstance` takes for its last step."""
    return _is(model, "river.compose.pipeline", "Pipeline")


def has_pipeline(model: Any) -> bool:
    """Return whether events pass through a pipeline, inside or outside our wrappers."""
    return is_pipeline(model) or (_is_delegate(model) and has_pipeline(model.model))


def nominal_attributes_of(model: Any) -> list[Hashable]:
    """Return the features that were declared nominal to a model, or to any model inside it."""
    inside = getattr(model, "model", None)
    models = [] if inside is None else inside if isinstance(inside, list) else [inside]
    own = getattr(model, "nominal_attributes", None) or ()
    return [*own, *(name for inner in models for name in nominal_attributes_of(inner))]


def _inside(model: Any) -> Any:
    for module, name, attribute in _SOUND:
        if _is(model, module, name):
            inside = getattr(model, attribute)
            return model.models[0] if inside is None else inside  # a bandit, before its first pull
    if _is(model, "river.imblearn.random", "ClassificationSampler") or _is(
        model, "river.imblearn.hard_sampling", "HardSampling"
    ):
        reason = "resampling repeats or drops events, so its model misjudges what it knows"
    elif _is(model, "river.base", "Wrapper") or _is(model, "river.base", "Ensemble"):
        reason = "no one model in it gives its answers; try Pairwise or PiForestClassifier"
    else:
        reason = "it is not a model of online_poss"
    raise TypeError(f"{type(model).__name__} has no quadruple: {reason}")


def _is_delegate(model: Any) -> bool:
    return _is(model, "online_poss.decision.delegate", "Delegate")


def _is(model: Any, module: str, name: str) -> bool:
    # Not isinstance, for which a River pipeline passes as its last step.
    return getattr(sys.modules.get(module), name, None) in type(model).__mro__
