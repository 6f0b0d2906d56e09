"""The methods of every classifier."""

import itertools
from collections.abc import Hashable
from typing import Any

import numpy as np
from river import base

from online_poss._jit import Floats
from online_poss._options import check_number, check_threshold
from online_poss.base.guard import locked
from online_poss.base.learner import Learner
from online_poss.features.classes import Classes
from online_poss.features.frames import Frame
from online_poss.features.values import Event
from online_poss.possibility.quadruple import Quadruple, beats, opposite


class Classifier(Learner, base.MiniBatchClassifier):
    """A River classifier that also gives quadruples.

    The public methods take the lock and check their arguments, and the private ones do the work.
    Most models start from `RowClassifier`, which leaves less to write. The `_..._frame` methods are
    row loops, which a model may replace with something faster that gives the same results. The
    methods for one event spell out `locked`, whose extra call would add a tenth to a table's time.
    """

    _classes: Classes

    @property
    def _multiclass(self) -> bool:
        return not self._classes.binary

    def predict_one(self, x: Event, **kwargs: Any) -> Any:
        """Return the preferred class, or on a tie the most probable; None before any label."""
        with self._lock:
            if self._torn:
                raise self._refusal()
            return self._predict(x)

    def predict_proba_one(self, x: Event, **kwargs: Any) -> dict[Any, float]:
        """Return the smoothed probability of each known class."""
        with self._lock:
            if self._torn:
                raise self._refusal()
            return self._proba(x)

    def predict_quadruple_one(
        self, x: Event, label: Hashable = None, *, threshold: float = 0.5
    ) -> Quadruple:
        """Return the quadruple for `label` against the rest: is its probability above `threshold`?

        By default it is about True while all labels seen are booleans or 0/1, and otherwise about
        the predicted class.
        """
        threshold = check_threshold(threshold)
        with self._lock:
            if self._torn:
                raise self._refusal()
            return self._quadruple(x, label, threshold)

    @locked
    def predict_interval_one(self, x: Event, label: Hashable = None, *, level: float = 0.95) -> Any:
        """Return the `river.conf.Interval` of the probabilities of `label` that are plausible."""
        from river import conf  # slow to import

        check_number("level", level, "(0, 1)")
        return conf.Interval(*self._interval(x, label, float(level)))

    @locked
    def predict_preferences_one(self, x: Event) -> dict[tuple[Any, Any], Quadruple]:
        """Return the quadruple of `a` against `b`, for each ordered pair `(a, b)` of classes."""
        pairs = list(itertools.combinations(self._classes.known, 2))
        preferences = {}
        for (a, b), quadruple in zip(pairs, self._compare(x, pairs), strict=True):
            preferences[a, b], preferences[b, a] = quadruple, opposite(quadruple)
        return preferences

    @locked
    def predict_set_one(self, x: Event) -> set[Any]:
        """Return the classes that no other class beats, or all of them if each is beaten."""
        beaten = {b for (_, b), q in self.predict_preferences_one(x).items() if beats(q)}
        return set(self._classes.known) - beaten or set(self._classes.known)

    @locked
    def predict_many(self, X: Any) -> Any:
        """Return the prediction for each row, as a series."""
        frame, labels = Frame(X), []
        for _, chunk in frame.chunks():
            labels += self._predict_frame(chunk)
        return frame.series(labels, "prediction")

    @locked
    def predict_proba_many(self, X: Any) -> Any:
        """Return the probabilities for each row, with a column for each class."""
        frame, labels = Frame(X), self._probable_labels()
        probabilities = np.empty((len(frame), len(labels)))
        for start, chunk in frame.chunks():
            probabilities[start : start + len(chunk)] = self._proba_frame(chunk)
        return frame.table(probabilities, labels)

    @locked
    def predict_quadruple_many(
        self, X: Any, label: Hashable = None, *, threshold: float = 0.5
    ) -> Any:
        """Return the quadruple for each row, with a column for each of the four parts."""
        frame, threshold = Frame(X), check_threshold(threshold)
        parts = np.empty((len(frame), 4))
        for start, chunk in frame.chunks():
            parts[start : start + len(chunk)] = self._quadruple_frame(chunk, label, threshold)
        return frame.table(parts, Quadruple._fields)

    def _predict(self, x: Event) -> Any:
        raise NotImplementedError

    def _proba(self, x: Event) -> dict[Any, float]:
        raise NotImplementedError

    def _quadruple(self, x: Event, label: Hashable, threshold: float) -> Quadruple:
        raise NotImplementedError

    def _interval(self, x: Event, label: Hashable, level: float) -> tuple[float, float]:
        raise NotImplementedError

    def _compare(self, x: Event, pairs: list[tuple[Any, Any]]) -> list[Quadruple]:
        """For each pair of known classes, the quadruple of the first against the second.

        With two classes that is the first against the rest; a model of more overrides this.
        """
        return [self.predict_quadruple_one(x, a) for a, _ in pairs]

    def _probable_labels(self) -> list[Any]:
        """Return the keys of `predict_proba_one`."""
        return list(self._classes.known) or ([] if self._multiclass else [False, True])

    def _check_frame(self, frame: Frame, labels: list[Any]) -> None:
        self._classes.check(labels)
        super()._check_frame(frame, labels)

    def _predict_frame(self, frame: Frame) -> list[Any]:
        return [self.predict_one(x) for x in frame.events()]

    def _proba_frame(self, frame: Frame) -> Floats:
        return np.array([list(self.predict_proba_one(x).values()) for x in frame.events()])

    def _quadruple_frame(self, frame: Frame, label: Hashable, threshold: float) -> Floats:
        return np.array(
            [self.predict_quadruple_one(x, label, threshold=threshold) for x in frame.events()]
        )


def classes_of(model: Classifier) -> Classes:
    """Return the labels that a classifier has met, for reading only."""
    return model._classes
