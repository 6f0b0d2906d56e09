"""What our wrappers have in common."""

from collections.abc import Hashable, Mapping
from typing import Any, ClassVar

import numpy as np
from river import base
from river.active.base import ActiveLearningClassifier

from online_poss._options import check_number, check_threshold
from online_poss.base.classifier import Classifier, classes_of
from online_poss.base.guard import locked
from online_poss.base.learner import Learner, check_frame
from online_poss.base.receipt import Receipt
from online_poss.decision.late import receipt_of, teach
from online_poss.decision.unwrap import (
    learn_during_predict,
    predict_interval_one,
    predict_quadruple_one,
    unfamiliar_one,
    unwrap,
)
from online_poss.features.classes import Classes
from online_poss.features.frames import Frame
from online_poss.features.values import Event, read_weight
from online_poss.possibility.quadruple import Quadruple


class WrappingClassifier(base.Wrapper[Any], Classifier):
    """A classifier around another, whose methods take keyword arguments as River asks."""

    def learn_many(self, X: Any, y: Any, *, w: Any = 1.0, **kwargs: Any) -> None:
        super().learn_many(X, y, w=w, **kwargs)

    def predict_many(self, X: Any, **kwargs: Any) -> Any:
        return super().predict_many(X, **kwargs)

    def predict_proba_many(self, X: Any, **kwargs: Any) -> Any:
        return super().predict_proba_many(X, **kwargs)


class Delegate(base.Wrapper[Any], Learner):
    """Passes events and questions about uncertainty on to `model`, which may be a pipeline.

    Its options can be changed at any time, by `mutate` or by assignment, and are checked then.
    """

    _RANGES: ClassVar[Mapping[str, str]] = {}  # of the options that are numbers

    def __init__(self, model: Any) -> None:
        self.model = model

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "model" and name not in self._RANGES:
            super().__setattr__(name, value)
            return
        with self._lock:
            self._check_option(name, value)
            if vars(self).setdefault(name, value) is not value:
                with self._changing():
                    vars(self)[name] = value
                    self._follow_options()

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"model", *self._RANGES}

    @property
    def _wrapped_model(self) -> Any:
        return self.model

    @property
    def _classes(self) -> Classes:
        return classes_of(unwrap(self.model)[0])

    @locked
    def learn_one(self, x: Event, y: Any, *, w: float = 1.0, **kwargs: Any) -> None:
        """Teach the wrapped model that event `x` has label `y`, as `w` such events would."""
        teach(self.model, x, y, w=read_weight(w), **kwargs)

    @locked
    def receipt_one(self, x: Event, *, awaited: bool = True) -> Receipt:
        """Return what to hand to `learn_one` as `receipt`, if this case's label comes late."""
        return receipt_of(self.model, x, awaited=awaited)

    @locked
    def learn_many(self, X: Any, y: Any, *, w: Any = 1.0, **kwargs: Any) -> None:
        """Learn each row of a frame or array. One bad row refuses them all."""
        frame, labels, weights = Frame(X).examples(y, w)
        self._check_frame(frame, labels)
        for x, label, weight in zip(frame.events(), labels, weights.tolist(), strict=True):
            self.learn_one(x, label, w=weight, **kwargs)

    @locked
    def predict_quadruple_one(
        self, x: Event, label: Hashable = None, *, threshold: float | None = None
    ) -> Quadruple:
        """Return the wrapped model's quadruple, by default at that model's own threshold."""
        return predict_quadruple_one(self.model, x, label, threshold=threshold)

    @locked
    def predict_interval_one(self, x: Event, label: Hashable = None, *, level: float = 0.95) -> Any:
        """Return the wrapped model's interval for the probability of `label`."""
        return predict_interval_one(self.model, x, label, level=level)

    @locked
    def predict_preferences_one(self, x: Event) -> dict[tuple[Any, Any], Quadruple]:
        """Return the wrapped model's quadruple for each ordered pair of classes."""
        model, x = unwrap(self.model, x)
        return dict(model.predict_preferences_one(x))

    @locked
    def predict_set_one(self, x: Event) -> set[Any]:
        """Return the classes that no other class beats, for the wrapped model."""
        model, x = unwrap(self.model, x)
        return set(model.predict_set_one(x))

    def _unfamiliar(self, x: Event) -> dict[Hashable, str]:
        return unfamiliar_one(self.model, x)

    def _check_option(self, name: str, value: Any) -> None:
        if name != "model":
            check_number(name, value, self._RANGES[name], optional=True)
        elif not isinstance(unwrap(value)[0], base.Classifier):
            raise TypeError(f"{type(self).__name__} needs a classifier; got {value}")

    def _follow_options(self) -> None:
        """Bring whatever depends on the options up to date, after one has changed."""

    def _check_frame(self, frame: Frame, labels: list[Any]) -> None:
        if Learner in type(self.model).__mro__:
            check_frame(self.model, frame, labels)
        else:  # only running a pipeline would show what its last step gets
            self._classes.check(labels)


class Decider(Delegate, WrappingClassifier):  # type: ignore[override]
    """Turns its model's answers into decisions, and may steer a rate by how those turned out.

    After an interrupt, the model may have learned one case that the rate has not counted.
    """

    @locked
    def predict_one(self, x: Event, **kwargs: Any) -> Any:
        """Return the class that is decided on, or None for no answer."""
        learn_during_predict(self.model, x)
        return self._predict(x)

    @locked
    def predict_proba_one(self, x: Event, **kwargs: Any) -> dict[Any, float]:
        """Return the wrapped model's probabilities."""
        learn_during_predict(self.model, x)
        return self._proba(x)

    @locked
    def predict_quadruple_many(
        self, X: Any, label: Hashable = None, *, threshold: float | None = None
    ) -> Any:
        """Return the quadruple for each row, with a column for each of the four parts."""
        frame = Frame(X)
        if threshold is not None:
            check_threshold(threshold)
        parts = (self.predict_quadruple_one(x, label, threshold=threshold) for x in frame.events())
        return frame.table(np.fromiter(parts, np.dtype((float, 4)), len(frame)), Quadruple._fields)

    def _proba(self, x: Event) -> dict[Any, float]:
        return probabilities_of(self.model, x) or dict.fromkeys(self._probable_labels(), 0.5)

    def _subject(self) -> Hashable:
        """Return the class that quadruples are about unless told otherwise."""
        return subject_of(self.model)

    def _check_option(self, name: str, value: Any) -> None:
        super()._check_option(name, value)
        if name == "model" and isinstance(inner := unwrap(value)[0], ActiveLearningClassifier):
            outer = type(self).__name__
            raise TypeError(f"put the {type(inner).__name__} outside {outer}, not inside")


def prediction_of(model: Any, x: Event) -> Any:
    """Return `predict_one`, asked so that no transformer learns and no label budget is spent."""
    model, x = unwrap(model, x)
    if Decider in type(model).__mro__:
        with model._lock:
            return model._predict(x)
    return (
        prediction_of(model.model, x) if Delegate in type(model).__mro__ else model.predict_one(x)
    )


def probabilities_of(model: Any, x: Event) -> dict[Any, float]:
    """Return the probabilities, asked so that no transformer learns and no budget is spent."""
    model, x = unwrap(model, x)
    if isinstance(model, Delegate):
        return probabilities_of(model.model, x)
    return dict(model.predict_proba_one(x))


def subject_of(model: Any) -> Hashable:
    """Return the class that a model's quadruples are about, or None for the predicted one."""
    model = unwrap(model)[0]
    if isinstance(model, Decider):
        return model._subject()
    return subject_of(model.model) if isinstance(model, Delegate) else classes_of(model).default
