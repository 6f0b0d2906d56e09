"""Our classifiers as scikit-learn estimators. This needs the extra `sklearn`."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from river import compose
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import (
    check_array,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from online_poss._jit import Floats
from online_poss.base.classifier import Classifier as StreamingClassifier
from online_poss.base.persistent import Persistent, options_of
from online_poss.counting.coin import Coin
from online_poss.decision.delegate import Decider, prediction_of, probabilities_of
from online_poss.decision.late import teach
from online_poss.decision.unwrap import is_pipeline, predict_quadruple_one, unwrap
from online_poss.ensemble.adaptive.classifier import Adaptive
from online_poss.features.frames import Frame
from online_poss.features.values import group, show

__all__ = ["Classifier"]

Examples = tuple[Frame, list[Any], Floats]  # rows, labels and weights

_OPTIONS_OF_TIME = ("half_life", "sensitivity", "max_error", "rejection_rate")
_MOST_PIECES = 32  # a heavy row is learned in up to so many parts, so that it is not all at the end


class Classifier(ClassifierMixin, BaseEstimator):
    """Any of our classifiers as a scikit-learn estimator.

    Frames and arrays are used as they are: they may hold text and gaps, and need no scaling. An
    option of the model is a nested parameter, such as `model__l2`.

    Parameters
    ----------
    model
        One of our classifiers, or a River pipeline that ends in one. It is a template, and is not
        changed. Where an `Abstain` gives no answer, `predict` gives None.

    Attributes
    ----------
    model_
        The copy that has learned.
    classes_
        The labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> from online_poss import LogisticRegression
    >>> classifier = Classifier(LogisticRegression()).fit([[50], [60], [70], [80]], [0, 0, 1, 1])
    >>> classifier.predict([[55], [75]])
    array([0, 1])
    """

    model_: Any
    classes_: np.ndarray

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget everything, and learn these rows. A weight of 2 counts as the row twice.

        The order of the rows matters only to a pipeline, or a model that forgets or holds a rate.
        """
        if hasattr(self, "model_"):
            del self.model_
        model = self._blank()
        labels, examples = self._examples(X, y, sample_weight, [], model)
        if _is_ours(model) and not _follows_time(model):
            frame, y, w = _shuffled(*examples)
            getattr(model, "fit_many", model.learn_many)(frame, y, w=w)
        else:
            _learn(model, *examples)
        self.model_, self.classes_ = model, labels
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more rows, in their order. New labels may come at any time, without `classes`."""
        model = self.model_ if hasattr(self, "model_") else self._blank()
        known = [self.classes_] if hasattr(self, "model_") else []
        known += [] if classes is None else [classes]
        labels, examples = self._examples(X, y, sample_weight, known, model)
        _learn(model, *examples)
        self.model_, self.classes_ = model, labels
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's most probable class, or what a `Threshold` or `Abstain` decides."""
        check_is_fitted(self)
        if not isinstance(unwrap(self.model_)[0], Decider):
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        found = [prediction_of(self.model_, x) for x in self._events(X)]
        return np.array(found, self.classes_.dtype if {*found} <= {*self.classes_} else object)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probabilities for each row, with a column for each of `classes_`."""
        events = self._events(X)
        found = [probabilities_of(self.model_, x) for x in events]
        shares = np.array([[p.get(label, 0.0) for label in self.classes_.tolist()] for p in found])
        return shares / shares.sum(axis=1, keepdims=True)

    def predict_quadruple(
        self, X: Any, label: Hashable = None, *, threshold: float | None = None
    ) -> np.ndarray:
        """Return the columns positive, negative, aleatoric and epistemic, with a line for each row.

        `label` and `threshold` are as in the model's `predict_quadruple_one`.
        """
        events = self._events(X)
        return np.array(
            [predict_quadruple_one(self.model_, x, label, threshold=threshold) for x in events]
        )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return `model`, and if `deep`, its options under names such as `model__l2`."""
        return {"model": self.model} | (_nested_options(self.model, "model__") if deep else {})

    def set_params(self, **params: Any) -> Self:
        """Change `model` or its options. The template is replaced by a changed copy."""
        self.model = params.pop("model", self.model)
        if unknown := params.keys() - self.get_params().keys():
            raise ValueError(f"{min(unknown)!r} is not one of {', '.join(self.get_params())}")
        if params:
            self.model = _changed(self.model, "model__", params)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = getattr(self.model, "_multiclass", True)
        tags.classifier_tags.poor_score = type(self.model) is Coin  # which never looks at X
        return tags

    def _blank(self) -> Any:
        if StreamingClassifier not in type(inner := unwrap(self.model)[0]).__mro__:
            raise TypeError(f"model must be a classifier of online_poss; got {inner}")
        return self.model.clone()

    def _examples(
        self, X: Any, y: Any, w: Any, known: list[Any], model: Any
    ) -> tuple[np.ndarray, Examples]:
        """Check rows for learning. Return all labels so far, and the rows that have weight."""
        is_first = not hasattr(self, "model_")
        frame, y = self._frame(X, reset=is_first), _labels(y)
        labels = unique_labels(y, *known)
        if len(labels) > 2 and not model._multiclass:
            raise ValueError(
                f"Only binary classification is supported. The labels are {show(labels.tolist())}; "
                "for more than two, wrap the model in Pairwise"
            )
        examples = frame.examples(y, 1.0 if w is None else np.asarray(w))
        if is_first and not len(examples[0]):
            raise ValueError("every sample weight is zero, so there is nothing to learn")
        return labels, examples

    def _events(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._frame(X, reset=False).events()

    def _frame(self, X: Any, *, reset: bool) -> Frame:
        """Check rows as scikit-learn does, and give their columns the names that `fit` saw."""
        if hasattr(X, "columns") and len(X):
            rows = X
        elif _has_text(X):
            rows = check_array(X, dtype=object, ensure_all_finite=False)
        else:
            rows = check_array(X, ensure_all_finite="allow-nan")
        validate_data(self, X, reset=reset, skip_check_array=True)
        return Frame(rows).renamed(getattr(self, "feature_names_in_", range(self.n_features_in_)))


def _learn(model: Any, frame: Frame, y: list[Any], w: Floats) -> None:
    if _is_ours(model):
        model.learn_many(frame, y, w=w)
        return
    # A pipeline's own learn_many works only with some kinds of step.
    for x, label, weight in zip(frame.events(), y, w.tolist(), strict=True):
        teach(model, x, label, w=weight)


def _follows_time(model: Any) -> bool:
    """Return whether the order of events has a meaning for a model."""
    options = _options(model)
    return (
        not _is_ours(model)
        or isinstance(model, Adaptive)
        or any(options.get(name) for name in _OPTIONS_OF_TIME)
        or ("model" in options and _follows_time(model.model))
    )


def _shuffled(frame: Frame, y: list[Any], w: Floats) -> Examples:
    """Put rows in an order that depends only on the total weight of each distinct one.

    A table is often sorted by its label, which would mislead a model that learns in one pass.
    """
    keys, which = group(
        [repr((*x.values(), label)) for x, label in zip(frame.events(), y, strict=True)]
    )
    totals, first = np.bincount(which, w), np.unique(which, return_index=True)[1]
    pieces = np.minimum(np.ceil(totals), _MOST_PIECES).astype(int)
    by_key = np.array(sorted(range(len(keys)), key=keys.__getitem__))
    order = np.random.default_rng(0).permutation(np.repeat(by_key, pieces[by_key]))
    return frame[first[order]], [y[i] for i in first[order]], (totals / pieces)[order]


def _is_ours(model: Any) -> bool:
    return Persistent in type(model).__mro__  # to isinstance, a pipeline passes as its last step


def _has_text(X: Any) -> bool:
    if not (isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.dtype.kind in "OU")):
        return False
    return any(isinstance(value, str) for value in np.asarray(X, dtype=object).flat)


def _labels(y: Any) -> np.ndarray:
    y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
    check_classification_targets(y)
    return np.asarray(y)


def _options(model: Any) -> dict[str, Any]:
    """Return the options of one of our models, or the steps of a pipeline, by name."""
    if is_pipeline(model):
        return dict(model.steps)
    return options_of(model) if _is_ours(model) else {}


def _nested_options(model: Any, prefix: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in _options(model).items():
        found |= {prefix + name: value, **_nested_options(value, f"{prefix}{name}__")}
    return found


def _changed(model: Any, prefix: str, params: dict[str, Any]) -> Any:
    """Return a blank model with those of the nested parameters that start with `prefix`."""
    if not any(key.startswith(prefix) for key in params):
        return model
    options = {
        name: _changed(params.get(prefix + name, value), f"{prefix}{name}__", params)
        for name, value in _options(model).items()
    }
    return compose.Pipeline(*options.items()) if is_pipeline(model) else type(model)(**options)
