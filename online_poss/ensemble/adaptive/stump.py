"""The member of the default mix that has the shortest memory."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from online_poss._jit import Bound, Floats, Ints, binder, kernel, routine
from online_poss.base.counts import CountingClassifier
from online_poss.features.kinds import Nominal
from online_poss.features.schema import Row
from online_poss.features.values import MISSING

# Both were chosen on the benchmark's streams.
_SMOOTHING = 0.2  # the pseudo-count of all classes together, in probabilities
_CREDIT = 0.1  # what an event counts for: the same few chose the split, so its sides look too pure
_SAVED = "values", "labels", "weights"

Order = NDArray[np.uint32]  # indexing by unsigned numbers skips the test for negative ones


class Window(NamedTuple):
    """A ring of events, which are the columns of `values`, and the split that divides them best."""

    values: Floats
    labels: Ints
    weights: Floats
    numeric: Ints  # the features that may be split
    orders: Order  # of each feature's values, as they were last sorted
    split: Floats  # the feature or −1, and the values on either side of its threshold
    sides: Floats  # the evidence for each class below the split, above it, and at the last row


class Stump(CountingClassifier):
    """Counts the last `window_size` events on a row's side of the split that divides them best.

    Only numbers without a gap among those events are tried. If there is none, all events count.
    """

    _self_contained = extrapolate = True  # `Adaptive` keeps the ranges, and defers interrupts

    def __init__(self, *, window_size: int) -> None:
        super().__init__()
        self.window_size, self._clock = window_size, 0
        self._use(
            np.empty((0, window_size)), np.zeros(window_size, np.int64), np.zeros(window_size)
        )

    def _make_room(self, row: Row) -> None:
        self._use(*self._window[:3])

    def _use(self, values: Floats, labels: Ints, weights: Floats) -> None:
        """Take on a ring of events, with room for each known feature and class."""
        features, n_classes = self._schema.features, len(self._classes.known)
        new = np.full((len(features) - len(values), self.window_size), MISSING)
        numeric = np.flatnonzero([not isinstance(feature, Nominal) for feature in features])
        orders = np.tile(np.arange(self.window_size, dtype=np.uint32), (len(features), 1))
        fit = np.array([-1.0, 0.0, 0.0]), np.zeros((3, n_classes))
        self._window = Window(np.vstack([values, new]), labels, weights, numeric, orders, *fit)
        self._kernel = binder(self._window)
        self._smoothing = _CREDIT * _SMOOTHING / max(n_classes, 1)

    def _update(self, row: Row, number: int, w: float) -> None:
        self._kernel(_learn)(row, number, w, self._clock)
        self._clock += 1

    def _counts(self, row: Row) -> list[float]:
        self._kernel(_count)(row)
        return self._window.sides[2].tolist()

    def _export(self) -> dict[str, Any]:
        ring = {name: getattr(self._window, name) for name in _SAVED}
        return super()._export() | ring | {"clock": self._clock}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        values, labels, weights = (state[name].copy() for name in _SAVED)
        self._use(values, labels, weights)
        if state["clock"]:  # learning the last event again, in its place, finds the split
            self._clock = state["clock"] - 1
            last = self._clock % self.window_size
            self._update(values[:, last].tobytes(), labels[last], weights[last])


@kernel
def _count(bound: Bound[Window], row: Floats) -> None:
    """Write the evidence at a row. Between the two sides, the threshold could be anywhere."""
    split, sides, up, known = bound.arrays.split, bound.arrays.sides, 0.0, 1.0
    if split[0] >= 0.0:
        value, low, high = 0.5 * row[int(split[0])], 0.5 * split[1], 0.5 * split[2]  # no overflow
        if math.isnan(value):
            known = 0.0
        else:
            up = min(max((value - low) / (high - low), 0.0), 1.0)
    for label in range(sides.shape[1]):
        sides[2, label] = known * ((1.0 - up) * sides[0, label] + up * sides[1, label])


@kernel
def _learn(bound: Bound[Window], row: Floats, label: int, w: float, clock: int) -> None:
    """Put a row in the place of the oldest, and find the split with the least Gini impurity."""
    values, labels, weights, numeric, orders, split, sides = bound.arrays
    place, size = clock % len(weights), min(clock + 1, len(weights))
    labels[place], weights[place] = label, w
    for j in range(len(values)):
        values[j, place] = row[j]
    best, feature, low, high, purities = 0.0, -1, 0.0, 0.0, np.empty(size)
    for j in numeric:
        order = orders[j, :size]
        if _sort(values[j], order):
            _sweep(order, labels, weights, sides, purities)
            for k in range(size - 1):
                below, above = values[j, order[k]], values[j, order[k + 1]]
                if 0.5 * below < 0.5 * above and purities[k] > best * (1.0 + 1e-9):
                    best, feature, low, high = purities[k], j, below, above
    split[0], split[1], split[2], sides[:] = feature, low, high, 0.0
    for i in range(size):
        sides[int(feature >= 0 and values[feature, i] > low), labels[i]] += _CREDIT * weights[i]


@routine
def _sort(column: Floats, order: Order) -> bool:
    """Sort an order by a column's values, and return False if one is missing.

    Only one value has changed since the last event, so insertion takes few steps.
    """
    for k in range(len(order)):
        i, value, place = order[k], column[order[k]], k
        if math.isnan(value):
            return False
        while place and (column[order[place - 1]], order[place - 1]) > (value, i):
            order[place] = order[place - 1]
            place -= 1
        order[place] = i
    return True


@routine
def _sweep(order: Order, labels: Ints, weights: Floats, sides: Floats, purities: Floats) -> None:
    """Write Σ count²/n, summed over both sides, for the split after each place in an order."""
    last = len(order) - 1
    for k in range(len(order)):
        sides[0, labels[k]] = sides[1, labels[k]] = purities[k] = 0.0
    n_below = n_above = squares_below = squares_above = 0.0
    for k in range(last):  # from both ends at once, since each step waits for the one before
        i, j = order[k], order[last - k]
        squares_below += weights[i] * (2.0 * sides[0, labels[i]] + weights[i])
        squares_above += weights[j] * (2.0 * sides[1, labels[j]] + weights[j])
        sides[0, labels[i]] += weights[i]
        sides[1, labels[j]] += weights[j]
        n_below, n_above = n_below + weights[i], n_above + weights[j]
        purities[k] += squares_below / n_below
        purities[last - 1 - k] += squares_above / n_above
