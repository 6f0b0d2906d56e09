"""A ring of the last few events, and the labels in it that bear on a row."""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Bound, Floats, Ints, allocating, kernel, routine, vector_kernel

COUNT, MEAN, SPREAD, NOMINAL = range(4)  # the columns of `scales`

_NEAREST = 12
_NEARLY_ALL = 0.99
_HORIZON = 512.0  # events over which a feature's spread is averaged
_APART = 1.5  # in spreads: two different categories, or a value and a gap
_FURTHEST = 20.0  # in spreads: no one feature counts for more


class Window(NamedTuple):
    """`values` and `scales` have a row for each feature; an event is a column of `values`."""

    values: Floats
    labels: Ints
    weights: Floats
    scales: Floats


@kernel
def store(bound: Bound[Window], packed: bytes, label: int, w: float, place: int) -> None:
    """Put an event in the place of the oldest, and follow each feature's mean and spread."""
    (values, labels, weights, scales), row = bound.arrays, np.frombuffer(packed, np.float64)
    labels[place], weights[place] = label, w
    for j in range(len(values)):
        values[j, place] = row[j]
        if not math.isnan(row[j]):
            scale = scales[j]
            scale[COUNT] = min(scale[COUNT] + 1.0, _HORIZON)
            gap = min(max(row[j], -1e300), 1e300) - scale[MEAN]
            if scale[COUNT] == _HORIZON and scale[SPREAD]:  # a wild number must not swamp the rest
                gap = min(max(gap, -_FURTHEST * scale[SPREAD]), _FURTHEST * scale[SPREAD])
            scale[MEAN] += gap / scale[COUNT]
            if scale[COUNT] > 1.0:
                scale[SPREAD] += (abs(gap) - scale[SPREAD]) / scale[COUNT]


@vector_kernel
def count_nearest(
    bound: Bound[Window], packed: bytes, size: int, n_classes: int, credit: float
) -> Floats:
    """The weight of each class among a row's neighbours."""
    (values, labels, weights, scales), row = bound.arrays, np.frombuffer(packed, np.float64)
    counts, distances, lacking = np.zeros(n_classes), np.zeros(size), 0.0
    if not size:
        return counts
    for j in range(len(values)):
        value, column = row[j], values[j]
        if math.isnan(value):
            present = 0.0
            for i in range(size):
                distances[i] += 0.0 if math.isnan(column[i]) else _APART
                present += 0.0 if math.isnan(column[i]) else 1.0
            lacking += present >= _NEARLY_ALL * size
        elif scales[j, NOMINAL] or scales[j, SPREAD] < 1e-300:
            for i in range(size):
                distances[i] += 0.0 if column[i] == value else _APART
        else:
            unit = 1.0 / scales[j, SPREAD]
            for i in range(size):
                distance = abs(column[i] - value) * unit
                capped = distance if distance < _FURTHEST else _FURTHEST
                distances[i] += _APART if math.isnan(column[i]) else capped
    nearest = _smallest(distances, min(_NEAREST, size))
    least, reach, total = nearest[0], nearest[-1], 0.0
    for i in range(size):
        if distances[i] <= reach:
            count = weights[i] * (
                (reach - distances[i]) / (reach - least) if reach > least else 1.0
            )
            counts[labels[i]] += credit * count
            total += count
    if lacking:  # the true neighbours may be others, so these count for less than one event
        for label in range(n_classes):
            counts[label] *= (1.0 - lacking / len(values)) / max(total, 1.0)
    return counts


@allocating
def _smallest(values: Floats, k: int) -> Floats:
    """The k smallest values, in order."""
    found = np.full(k, math.inf)
    for value in values:
        place = k - 1
        if value < found[place]:
            while place and value < found[place - 1]:
                found[place] = found[place - 1]
                place -= 1
            found[place] = value
    return found


@kernel
def count_same_side(
    bound: Bound[Window], packed: bytes, size: int, n_classes: int, credit: float
) -> Floats:
    """The weight of each class on a row's side of the split with the least Gini impurity.

    Only numbers without a gap in the window are tried. With none, all events count; if the row
    lacks the best, none does.
    """
    (values, labels, weights, scales), row = bound.arrays, np.frombuffer(packed, np.float64)
    counts, order, purities = np.zeros(n_classes), np.empty(size, np.int64), np.empty(size)
    best, feature, low, high = 0.0, -1, 0.0, 0.0
    for j in range(len(values)):
        if scales[j, NOMINAL] or not _sort(values[j], order):
            continue
        _sweep(order, labels, weights, counts, purities)
        for k in range(size - 1):
            below, above = values[j, order[k]], values[j, order[k + 1]]
            if 0.5 * below < 0.5 * above and purities[k] > best * (1.0 + 1e-9):
                best, feature, low, high = purities[k], j, below, above
    for label in range(n_classes):
        counts[label] = 0.0
    if feature < 0:
        for i in range(size):
            counts[labels[i]] += credit * weights[i]
    if feature < 0 or math.isnan(row[feature]):
        return counts
    # Between the two sides, the threshold could be anywhere.
    up = min(max((0.5 * row[feature] - 0.5 * low) / (0.5 * high - 0.5 * low), 0.0), 1.0)
    for i in range(size):
        counts[labels[i]] += credit * weights[i] * (up if values[feature, i] > low else 1.0 - up)
    return counts


@routine
def _sort(column: Floats, order: Ints) -> bool:
    """Write the order of the first few values; false if one is missing. Ranks take no branches."""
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
