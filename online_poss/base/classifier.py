"""The methods of every classifier."""

import abc
import itertools
from collections.abc import Hashable
from typing import Any

import numpy as np
from river import base

from online_poss._jit import Floats
from online_poss.base.persistent import Persistent
from online_poss.features.classes import Classes
from online_poss.features.frames import Frame
from online_poss.features.values import Event
from online_poss.possibility.quadruple import Quadruple, beats, opposite


class Classifier(Persistent, base.MiniBatchClassifier):
    """A River classifier that also gives quadruples.

    The `_..._frame` methods are row loops, for a subclass to replace with something faster that
    gives the same results.
    """

    _classes: Classes

    @property
    def _multiclass(self) -> bool:
        return not self._classes.binary

    @abc.abstractmethod
    def learn_one(self, x: Event, y: Any, *, w: float = 1.0) -> None:
        """Learn that event `x` has label `y`, with the evidence of `w` such events."""

    @abc.abstractmethod
    def predict_one(self, x: Event, **kwargs: Any) -> Any:
        """The preferred class, and on a tie the most probable; None until a class is known."""

    @abc.abstractmethod
    def predict_proba_one(self, x: Event, **kwargs: Any) -> dict[Any, float]:
        """The smoothed probability of each known class."""

    @abc.abstractmethod
    def predict_quadruple_one(self, x: Event, label: Hashable = None) -> Quadruple:
        """The quadruple for `label` against the rest.

        By default it is about True while all labels seen are booleans or 0/1, and otherwise about
        the predicted class.
        """

    def _compare(self, x: Event, pairs: list[tuple[Any, Any]]) -> list[Quadruple]:
        """For each pair of known classes, the quadruple of the first against the second.

        With two classes that is the first against the rest; a model of more overrides this.
        """
        return [self.predict_quadruple_one(x, a) for a, _ in pairs]

    def predict_preferences_one(self, x: Event) -> dict[tuple[Any, Any], Quadruple]:
        """The quadruple of `a` against `b`, for each ordered pair `(a, b)` of classes."""
        pairs = list(itertools.combinations(self._classes.known, 2))
        preferences = {}
        for (a, b), quadruple in zip(pairs, self._compare(x, pairs), strict=True):
            preferences[a, b], preferences[b, a] = quadruple, opposite(quadruple)
        return preferences

    def predict_set_one(self, x: Event) -> set[Any]:
        """The classes that no other class beats; all of them if each is beaten, in a cycle."""
        beaten = {b for (_, b), q in self.predict_preferences_one(x).items() if beats(q)}
        return set(self._classes.known) - beaten or set(self._classes.known)

    def learn_many(self, X: Any, y: Any, *, w: Any = 1.0) -> None:
        """`learn_one` for each row of a pandas or Polars frame. One bad row refuses them all."""
        frame, labels, weights = Frame(X).examples(y, w)
        self._check_frame(frame, labels)
        self._learn_frame(frame, labels, weights)

    def predict_many(self, X: Any) -> Any:
        """`predict_one` for each row, as a series."""
        frame, labels = Frame(X), []
        for _, chunk in frame.chunks():
            labels += self._predict_frame(chunk)
        return frame.series(labels, "prediction")

    def predict_proba_many(self, X: Any) -> Any:
        """`predict_proba_one` for each row, with a column for each class."""
        frame, labels = Frame(X), self._probable_labels()
        probabilities = np.empty((len(frame), len(labels)))
        for start, chunk in frame.chunks():
            probabilities[start : start + len(chunk)] = self._proba_frame(chunk)
        return frame.table(probabilities, labels)

    def predict_quadruple_many(self, X: Any, label: Hashable = None) -> Any:
        """`predict_quadruple_one` for each row, with a column for each of the four parts."""
        frame = Frame(X)
        parts = np.empty((len(frame), 4))
        for start, chunk in frame.chunks():
            parts[start : start + len(chunk)] = self._quadruple_frame(chunk, label)
        return frame.table(parts, Quadruple._fields)

    def _probable_labels(self) -> list[Any]:
        """The keys of `predict_proba_one`."""
        return list(self._classes.known) or ([] if self._multiclass else [False, True])

    def _check_frame(self, frame: Frame, labels: list[Any]) -> None:
        """Raise what learning these rows would raise, and change nothing."""
        self._classes.check(labels)

    def _learn_frame(self, frame: Frame, labels: list[Any], weights: Floats) -> None:
        for x, y, w in zip(frame.events(), labels, weights.tolist(), strict=True):
            self.learn_one(x, y, w=w)

    def _predict_frame(self, frame: Frame) -> list[Any]:
        return [self.predict_one(x) for x in frame.events()]

    def _proba_frame(self, frame: Frame) -> Floats:
        return np.array([list(self.predict_proba_one(x).values()) for x in frame.events()])

    def _quadruple_frame(self, frame: Frame, label: Hashable) -> Floats:
        return np.array([self.predict_quadruple_one(x, label) for x in frame.events()])
