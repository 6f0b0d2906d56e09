"""What our wrappers have in common."""

from collections.abc import Hashable
from typing import Any

from river import base

from online_poss.base.classifier import Classifier
from online_poss.base.persistent import Persistent
from online_poss.features.values import Event
from online_poss.possibility.quadruple import Quadruple
from online_poss.wrappers.unwrap import predict_quadruple_one, unwrap


class WrappingClassifier(base.Wrapper[Any], Classifier):
    """River asks that a wrapper's methods take keyword arguments."""

    def learn_many(self, X: Any, y: Any, *, w: Any = 1.0, **kwargs: Any) -> None:
        super().learn_many(X, y, w=w, **kwargs)

    def predict_many(self, X: Any, **kwargs: Any) -> Any:
        return super().predict_many(X, **kwargs)

    def predict_proba_many(self, X: Any, **kwargs: Any) -> Any:
        return super().predict_proba_many(X, **kwargs)


class Delegate(base.Wrapper[Any], Persistent):
    """Passes questions about uncertainty on to `model`, which may be a pipeline."""

    def __init__(self, model: Any) -> None:
        if not isinstance(unwrap(model)[0], base.Classifier):
            raise TypeError(f"{type(self).__name__} needs a classifier; got {model}")
        self.model = model

    @property
    def _wrapped_model(self) -> Any:
        return self.model

    def predict_quadruple_one(self, x: Event, label: Hashable = None) -> Quadruple:
        """The wrapped model's quadruple."""
        return predict_quadruple_one(self.model, x, label)

    def predict_preferences_one(self, x: Event) -> dict[tuple[Any, Any], Quadruple]:
        """The wrapped model's quadruple for each ordered pair of classes."""
        model, x = unwrap(self.model, x)
        return dict(model.predict_preferences_one(x))

    def predict_set_one(self, x: Event) -> set[Any]:
        """The classes that no other class beats, for the wrapped model."""
        model, x = unwrap(self.model, x)
        return set(model.predict_set_one(x))

    def _teach(self, x: Event, y: Any, w: float, kwargs: dict[str, Any]) -> None:
        # Some of River's wrappers take no weight, so pass only one that matters.
        self.model.learn_one(x, y, **(kwargs if w == 1.0 else {"w": w, **kwargs}))
