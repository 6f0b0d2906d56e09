"""Members of the default mix that keep the last few events, and count some of their labels."""

import abc
import functools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from online_poss._jit import Floats, bind
from online_poss.base.classifier import Classifier
from online_poss.ensemble.adaptive import window
from online_poss.features.classes import Classes
from online_poss.features.kinds import Nominal
from online_poss.features.schema import Schema
from online_poss.features.values import MISSING, Event
from online_poss.possibility.counts import count_interval, count_parts
from online_poss.possibility.quadruple import Quadruple, as_quadruple, likelihood_cut

_SMOOTHING = 0.2  # as a weight of events, for probabilities only


class Recent(Classifier):
    """A classifier whose evidence is the labels of some of the last `memory` events.

    It leaves it to `Adaptive` to doubt numbers that are out of range, and to defer interrupts.
    """

    _CREDIT = 1.0  # what an event counts for in a quadruple or an interval

    def __init__(self, *, memory: int) -> None:
        self.memory = memory
        self._classes, self._schema = Classes(), Schema()
        self._clock = 0
        self._last: tuple[bytes | None, list[float]] = None, []  # a row, and its counts
        labels, weights = np.zeros(memory, np.int64), np.zeros(memory)
        self._window = window.Window(np.empty((0, memory)), labels, weights, np.zeros((0, 4)))

    @abc.abstractmethod
    def _counter(self) -> Callable[..., Floats]:
        """The kernel that picks the events that count."""

    def _learn(self, x: Event, y: Any, w: float) -> None:
        number = self._classes.find(y)
        if not w:
            self._schema.read(x)
            return
        row, (values, labels, weights, scales) = self._schema.learn(x, w), self._window
        if new := self._schema.features[len(scales) :]:
            values = np.vstack([values, np.full((len(new), self.memory), MISSING)])
            scales = np.vstack([scales, [(0, 0, 0, isinstance(f, Nominal)) for f in new]])
            self._window = window.Window(values, labels, weights, scales)
            vars(self).pop("_kernels", None)
        number = self._classes.add(y) if number is None else number
        self._last = None, []
        self._kernels[0](row, number, w, self._clock % self.memory)
        self._clock += 1

    def _predict(self, x: Event) -> Any:
        chances = self._proba(x)
        return max(chances, key=chances.__getitem__, default=None)

    def _proba(self, x: Event) -> dict[Any, float]:
        counts, known = self._counts(x), self._classes.known
        total, extra = sum(counts) + _SMOOTHING, _SMOOTHING / max(len(known), 1)
        return {y: (counts[number] + extra) / total for y, number in known.items()}

    def _quadruple(self, x: Event, label: Hashable, threshold: float) -> Quadruple:
        return as_quadruple(count_parts(*self._against_rest(x, label), threshold))

    def _interval(self, x: Event, label: Hashable, level: float) -> tuple[float, float]:
        return count_interval(*self._against_rest(x, label), likelihood_cut(level))

    def _compare(self, x: Event, pairs: list[tuple[Any, Any]]) -> list[Quadruple]:
        n, number = self._evidence(x), self._classes.known
        return [as_quadruple(count_parts(n[number[a]], n[number[b]], 0.5)) for a, b in pairs]

    def _against_rest(self, x: Event, label: Hashable) -> tuple[float, float]:
        if label is None and (label := self._classes.default) is None:
            label = self._predict(x)
        counts, number = self._evidence(x), self._classes.known.get(label)
        return (0.0 if number is None else counts.pop(number)), sum(counts, 0.0)

    def _evidence(self, x: Event) -> list[float]:
        return [self._CREDIT * count for count in self._counts(x)]

    def _counts(self, x: Event) -> list[float]:
        """The weight of each class, by its number."""
        if (row := self._schema.read(x)) != self._last[0]:
            size = min(self._clock, self.memory)
            self._last = row, self._kernels[1](row, size, len(self._classes.known)).tolist()
        return self._last[1]

    @functools.cached_property
    def _kernels(self) -> tuple[Callable[..., None], Callable[..., Any]]:
        return bind(window.store, self._window), bind(self._counter(), self._window)

    def _export(self) -> dict[str, Any]:
        values, labels, weights, scales = self._window
        return {
            "schema": self._schema.export(),
            "classes": self._classes.labels,
            "values": values,
            "labels": labels,
            "weights": weights,
            "scales": scales,
            "clock": self._clock,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._schema.restore(state["schema"])
        self._classes, self._clock = Classes(state["classes"]), state["clock"]
        keys = "values", "labels", "weights", "scales"
        self._window = window.Window(*(np.array(state[key], order="C") for key in keys))


class Neighbours(Recent):
    """Counts the nearest events: a Parzen window.

    Distances are sums over the features, each in its mean absolute deviations. The nearest event
    counts fully, and the others less and less (Dudani, 1976).
    """

    def _counter(self) -> Callable[..., Floats]:
        return window.count_nearest


class Stump(Recent):
    """Counts the events on the same side of the one split that divides the window best."""

    _CREDIT = 0.1  # the same few events chose the split among many, so its sides look too pure

    def _counter(self) -> Callable[..., Floats]:
        return window.count_same_side
