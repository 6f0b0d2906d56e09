"""Members of the default mix that keep the last few events, and count some of their labels."""

import abc
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from online_poss._jit import Floats, bind
from online_poss.base.counts import CountingClassifier
from online_poss.ensemble.adaptive import window
from online_poss.features.kinds import Nominal
from online_poss.features.schema import Row
from online_poss.features.values import MISSING

_SMOOTHING = 0.2  # the pseudo-count of all classes together, chosen on the benchmark's streams


class Recent(CountingClassifier):
    """A classifier whose evidence is the labels of some of the last `memory` events."""

    _self_contained = extrapolate = True  # `Adaptive` keeps the ranges, and defers interrupts
    _CREDIT = 1.0  # what an event counts for in a quadruple or an interval

    def __init__(self, *, memory: int) -> None:
        super().__init__()
        self.memory, self._clock = memory, 0
        self._last: tuple[Row | None, list[float]] = None, []  # a row, and its counts
        labels, weights = np.zeros(memory, np.int64), np.zeros(memory)
        self._window = window.Window(np.empty((0, memory)), labels, weights, np.zeros((0, 4)))

    @abc.abstractmethod
    def _counter(self) -> Callable[..., Floats]:
        """Return the kernel that picks the events that count."""

    def _make_room(self, row: Row) -> None:
        values, labels, weights, scales = self._window
        if new := self._schema.features[len(scales) :]:
            values = np.vstack([values, np.full((len(new), self.memory), MISSING)])
            scales = np.vstack([scales, [(0, 0, 0, isinstance(f, Nominal)) for f in new]])
            self._window = window.Window(values, labels, weights, scales)
            vars(self).pop("_kernels", None)

    def _update(self, row: Row, number: int, w: float) -> None:
        self._last = None, []
        self._kernels[0](row, number, w, self._clock % self.memory)
        self._clock += 1

    def _counts(self, row: Row) -> list[float]:
        if row != self._last[0]:
            size, n_classes = min(self._clock, self.memory), len(self._classes.known)
            self._last = row, self._kernels[1](row, size, n_classes, self._CREDIT).tolist()
            self._smoothing = self._CREDIT * _SMOOTHING / max(n_classes, 1)
        return self._last[1]

    @functools.cached_property
    def _kernels(self) -> tuple[Callable[..., None], Callable[..., Any]]:
        return bind(window.store, self._window), bind(self._counter(), self._window)

    def _export(self) -> dict[str, Any]:
        return super()._export() | self._window._asdict() | {"clock": self._clock}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._clock = state["clock"]
        self._window = window.Window(*(state[key].copy() for key in window.Window._fields))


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
