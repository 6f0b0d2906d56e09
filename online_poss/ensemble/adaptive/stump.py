"""The member of the default mix that has the shortest memory."""

import math
from typing import Any

import numpy as np

from online_poss._jit import Floats, Ints, kernel, routine
from online_poss.base.counts import CountingClassifier
from online_poss.features.kinds import Nominal
from online_poss.features.schema import Row
from online_poss.features.values import MISSING

# Both were chosen on the benchmark's streams.
_SMOOTHING = 0.2  # the pseudo-count of all classes together, in probabilities
_CREDIT = 0.1  # what an event counts for: the same few chose the split, so its sides look too pure


class Stump(CountingClassifier):
    """Counts the last `window_size` events on a row's side of the split that divides them best.

    Only numbers without a gap among those events are tried. If there is none, all events count.
    """

    _self_contained = extrapolate = True  # `Adaptive` keeps the ranges, and defers interrupts

    def __init__(self, *, window_size: int) -> None:
        super().__init__()
        self.window_size, self._clock = window_size, 0
        self._values = np.empty((0, window_size))  # an event is a column
        self._labels, self._weights = np.zeros(window_size, np.int64), np.zeros(window_size)
        self._make_room(b"")
        self._split = -1, 0.0, 0.0

    def _make_room(self, row: Row) -> None:
        features, n_classes = self._schema.features, len(self._classes.known)
        new = np.full((len(features) - len(self._values), self.window_size), MISSING)
        self._values, self._sides = np.vstack([self._values, new]), np.zeros((2, n_classes))
        self._numeric = np.flatnonzero([not isinstance(feature, Nominal) for feature in features])
        self._smoothing = _CREDIT * _SMOOTHING / max(n_classes, 1)

    def _update(self, row: Row, number: int, w: float) -> None:
        place = self._clock % self.window_size
        self._values[:, place] = np.frombuffer(row)[: len(self._values)]
        self._labels[place], self._weights[place] = number, w
        self._clock += 1
        self._fit()

    def _fit(self) -> None:
        size = min(self._clock, self.window_size)
        self._split = _best_split(
            self._values, self._labels, self._weights, self._numeric, size, self._sides
        )

    def _counts(self, row: Row) -> list[float]:
        (feature, low, high), (below, above) = self._split, self._sides.tolist()
        if feature < 0:
            return list(below)
        if math.isnan(value := memoryview(row).cast("d")[feature]):
            return [0.0] * len(below)
        # Between the two sides, the threshold could be anywhere. Halves cannot overflow.
        up = min(max((0.5 * value - 0.5 * low) / (0.5 * high - 0.5 * low), 0.0), 1.0)
        return [(1.0 - up) * a + up * b for a, b in zip(below, above, strict=True)]

    def _export(self) -> dict[str, Any]:
        window = {"values": self._values, "labels": self._labels, "weights": self._weights}
        return super()._export() | window | {"clock": self._clock}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._values, self._clock = state["values"].copy(), state["clock"]
        self._labels, self._weights = state["labels"].copy(), state["weights"].copy()
        self._make_room(b"")
        self._fit()


@kernel
def _best_split(
    values: Floats, labels: Ints, weights: Floats, numeric: Ints, size: int, sides: Floats
) -> tuple[int, float, float]:
    """Return the feature whose split has the least Gini impurity, or -1, and the values around it.

    The evidence for each class below and above the split is written to `sides`.
    """
    order, purities = np.empty(size, np.int64), np.empty(size)
    best, feature, low, high = 0.0, -1, 0.0, 0.0
    for j in numeric:
        if _sort(values[j], order):
            _sweep(order, labels, weights, sides[0], purities)
            for k in range(size - 1):
                below, above = values[j, order[k]], values[j, order[k + 1]]
                if 0.5 * below < 0.5 * above and purities[k] > best * (1.0 + 1e-9):
                    best, feature, low, high = purities[k], j, below, above
    sides[:] = 0.0
    for i in range(size):
        sides[int(feature >= 0 and values[feature, i] > low), labels[i]] += _CREDIT * weights[i]
    return feature, low, high


@routine
def _sort(column: Floats, order: Ints) -> bool:
    """Write the order of a column's first values, and return False if one is missing.

    For so few values, counting ranks is faster than sorting, because it takes no branches.
    """
    for i in range(len(order)):
        if math.isnan(column[i]):
            return False
        rank = 0
        for j in range(len(order)):
            rank += (column[j] < column[i]) | ((column[j] == column[i]) & (j < i))
        order[rank] = i
    return True


@routine
def _sweep(order: Ints, labels: Ints, weights: Floats, counts: Floats, purities: Floats) -> None:
    """Write Σ count²/n, summed over both sides, for the split after each place in an order."""
    size = len(order)
    for upward in (True, False):
        for i in order:
            counts[labels[i]] = 0.0
        n = squares = 0.0
        for k in range(size - 1):
            i = order[k if upward else size - 1 - k]
            squares += weights[i] * (2.0 * counts[labels[i]] + weights[i])
            counts[labels[i]] += weights[i]
            n += weights[i]
            if upward:
                purities[k] = squares / n
            else:
                purities[size - 2 - k] += squares / n
