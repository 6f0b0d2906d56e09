"""The quadruple through River's pipelines and wrappers."""

import sys
from collections.abc import Hashable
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


def predict_quadruple_one(model: Any, x: Event, label: Hashable = None) -> Quadruple:
    """The quadruple of the model inside a River pipeline or wrapper, however nested.

    It passes through pipelines, drift retraining, active learners and model selection. It refuses
    ensembles and one-vs-rest, which have no one model to ask, and resampling, which invents or
    hides evidence. For a `PiTreeRegressor`, `label` is the threshold.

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
    quadruple: Quadruple = model.predict_quadruple_one(x, label)
    return quadruple


def unwrap(model: Any, x: Event | None = None) -> tuple[Any, Any]:
    """The model that gives the quadruples, and `x`, if there is one, as that model gets it."""
    while not hasattr(model, "predict_quadruple_one"):
        if _is(model, "river.compose.pipeline", "Pipeline"):
            *steps, model = model.steps.values()
            for step in steps if x is not None else ():
                # An anomaly filter only keeps events from being learned.
                if not _is(step, "river.base", "AnomalyFilter"):
                    x = step.transform_one(x)
        else:
            model = _inside(model)
    return model, x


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


def _is(model: Any, module: str, name: str) -> bool:
    # Not isinstance, for which a River pipeline passes as its last step.
    return getattr(sys.modules.get(module), name, None) in type(model).__mro__
