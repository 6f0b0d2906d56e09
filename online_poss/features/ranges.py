"""The range of each feature so far, and how far a row lies outside it.

Out there a model that says anything at all is possible, to a degree ν: the novelty. Both
plausibilities are raised to it. Inside the range, and somewhat beyond, it is exactly 0.

`ranges[0]` has a row of the columns below for each feature. Under a half-life, `ranges[1]` is a
younger copy, which now and then takes its place.
"""

import math

import numpy as np

from online_poss._jit import Bound, Floats, borrowing, inlined, kernel, routine
from online_poss.features.values import ROUNDING, UNSEEN

# The range leaves out two events' weight at each end, so that one wild number, once learned, does
# not widen it. LOWS holds the values at which the weight from the low end reaches 1, 2 and 3. HIGHS
# holds the same for the negated values. They are read from each end's tail, which lists its
# outermost values in order, and then their weights. An empty place holds infinity.
KEPT = 3
TAIL = 8  # places, of which the last is spare; under light rows, an end is 3 to 5 events in
LOWS, HIGHS, TAILS = 0, KEPT, 2 * KEPT
PRESENT, TOTAL, MEAN, AGE, LIFE, NUMERIC, WARNED = range(TAILS + 4 * TAIL, TAILS + 4 * TAIL + 7)
COLUMNS = WARNED + 1

_TRIM_FROM = 15.0  # each so many events let one more be left out, up to two
_LEAST_LIFE = 100.0  # the weight of events that a younger copy needs before it takes over
_MARGIN = 0.6  # in widths of the range: so far beyond it, values are still ordinary
_LOG_MARGIN = 0.5  # the same in logarithms, where tails are shorter
_EARLY = 1e5  # n values can lie close by chance, so the margin grows by its (n − 1)th root
_STEEPNESS = 3.0  # so that ν passes 0.9 half a width beyond the margin
_WILD = 8.0  # widths beyond the margin, at which learning a value is worth a warning
_NEAR_ZERO = 0.01  # as a share of the mean
_SETTLED = 20.0  # so many events make a constant, or a feature that is nearly always there
_NEARLY_ALWAYS = 0.99  # so that a gap raises a false alarm in at most 1% of events


def blank(numeric: list[bool], half_life: float | None) -> Floats:
    """Return the ranges of features that have had no value yet."""
    ranges = np.zeros((2 if half_life else 1, len(numeric), COLUMNS))
    ranges[:, :, :PRESENT] = math.inf
    ranges[:, :, NUMERIC] = numeric
    ranges[:, :, LIFE] = 4.0 * half_life if half_life else math.inf
    return ranges


@kernel
def pool(mine: Floats, theirs: Floats) -> None:
    """Add what another model has seen of one feature to what this one has."""
    for copy in range(len(mine)):
        seen, other = mine[copy], theirs[copy]
        for end in (LOWS, HIGHS):
            for place in range(_tail(end), _tail(end) + TAIL):
                if other[place] < math.inf:
                    _insert(seen, end, other[place], other[place + TAIL])
        seen[PRESENT] += other[PRESENT]
        seen[TOTAL] += other[TOTAL]
        share = other[PRESENT] / max(seen[PRESENT], 1e-300)
        seen[MEAN] = (1.0 - share) * seen[MEAN] + share * other[MEAN]


@routine
def observe(row: Floats, w: float, ranges: Floats) -> None:
    """Take in a row that is being learned."""
    for copy in range(len(ranges)):
        for j in range(min(len(row), ranges.shape[1])):
            seen, value = ranges[copy, j], row[j]
            seen[TOTAL] += w
            seen[AGE] += 1.0
            if not math.isnan(value):
                seen[PRESENT] += w
                share = w / seen[PRESENT]
                seen[MEAN] = (1.0 - share) * seen[MEAN] + share * value
                if value < seen[HIGHS - 1]:
                    _insert(seen, LOWS, value, w)
                if -value < seen[TAILS - 1]:
                    _insert(seen, HIGHS, -value, w)
            if copy and seen[AGE] >= seen[LIFE] and seen[TOTAL] >= _LEAST_LIFE - ROUNDING:
                for column in range(LIFE):
                    ranges[0, j, column] = seen[column]
                    seen[column] = math.inf if column < PRESENT else 0.0


@inlined
def _tail(end: int) -> int:
    """Return the first column of the tail at one end."""
    return TAILS if end == LOWS else TAILS + 2 * TAIL


@routine
def _insert(seen: Floats, end: int, value: float, w: float) -> None:
    """Put a value in the tail of one end, and read from it where the weight reaches 1, 2 and 3."""
    first = _tail(end)
    place = last = first + TAIL - 1
    while place > first and value < seen[place - 1]:
        seen[place], seen[place + TAIL] = seen[place - 1], seen[place - 1 + TAIL]
        place -= 1
    seen[place], seen[place + TAIL] = value, w
    total, reached = ROUNDING, 0
    for place in range(first, last + 1):
        if reached == KEPT:
            seen[place] = seen[place + TAIL] = math.inf
        total += seen[place + TAIL]
        while reached < KEPT and total >= reached + 1:
            seen[end + reached] = seen[place]
            reached += 1
    if seen[last] < math.inf:
        _merge_nearest(seen, first, last)


@inlined
def _merge_nearest(seen: Floats, first: int, last: int) -> None:
    """Free a place in a full tail, by moving the least weight over the least distance.

    A value joins its inner neighbour, so that the range is never wider than the weights allow.
    """
    outer, least = first, math.inf
    for place in range(first, last):
        shift = seen[place + TAIL] * (0.5 * seen[place + 1] - 0.5 * seen[place])
        if shift < least:
            outer, least = place, shift
    seen[outer + 1 + TAIL] += seen[outer + TAIL]
    for place in range(outer, last):
        seen[place], seen[place + TAIL] = seen[place + 1], seen[place + 1 + TAIL]
    seen[last] = seen[last + TAIL] = math.inf


@inlined
def _trim(seen: Floats) -> int:
    """Return how many events the range leaves out at each end."""
    return int(min((seen[PRESENT] + ROUNDING) / _TRIM_FROM, KEPT - 1))


@inlined
def bounds(seen: Floats) -> tuple[float, float]:
    """Return the ends of one feature's range. Few values, or few distinct ones, are not trimmed."""
    trim = _trim(seen)
    low, high = seen[LOWS + trim], -seen[HIGHS + trim]
    return (low, high) if low < high else (seen[LOWS], -seen[HIGHS])


@inlined
def excess(value: float, seen: Floats) -> float:
    """Return how far a value lies beyond the range and its margin, in widths of the range."""
    if not (value < seen[HIGHS - 1] or -value < seen[TAILS - 1]) or not seen[NUMERIC]:
        return 0.0
    low, high = bounds(seen)
    return _excess(value, seen, low, high)


@inlined
def _is_wild(value: float, seen: Floats) -> bool:
    """Return whether a value is so far out that it may be a code or a slip.

    A light row is little evidence, but it does show which values occur. So here the range leaves
    out rows and not weight, which would leave only a sliver of it after a few events' weight.
    """
    if excess(value, seen) <= _WILD:
        return False
    (low, high), trim = bounds(seen), _trim(seen)
    low, high = min(low, seen[_tail(LOWS) + trim]), max(high, -seen[_tail(HIGHS) + trim])
    return _excess(value, seen, low, high) > _WILD


@routine
def _excess(value: float, seen: Floats, low: float, high: float) -> float:
    if low >= high:  # a constant has no width to measure by
        is_flag = (value == 0.0 or value == 1.0) and (low == 0.0 or low == 1.0)
        return _WILD if is_first_departure(value, seen) and not is_flag else 0.0
    caution = _EARLY ** (1.0 / max(seen[PRESENT] - 1.0, 1.0))
    half_width = 0.5 * high - 0.5 * low  # the whole could overflow
    distance = max(0.5 * low - 0.5 * value, 0.5 * value - 0.5 * high) / half_width
    distance -= caution * _MARGIN
    if value < low and low > 0.0:
        # A positive measurement can also be wrong by a factor, which only logarithms show. The
        # offset spares those that come close to zero by nature.
        offset = _NEAR_ZERO * min(max(seen[MEAN], low), high)
        below = (low + offset) / (max(value, 0.0) + offset)
        log_width = math.log1p((high - low) / (low + offset))
        distance = max(distance, math.log(below) / log_width - caution * _LOG_MARGIN)
    return max(distance, 0.0)


@inlined
def is_first_departure(value: float, seen: Floats) -> bool:
    """Return whether a number that has long been constant now has another value."""
    constant = seen[LOWS]
    return seen[PRESENT] >= _SETTLED and constant == -seen[HIGHS] and abs(value - constant) > 0.0


@inlined
def is_expected(seen: Floats) -> bool:
    """Return whether a feature has nearly always been there."""
    return seen[TOTAL] >= _SETTLED and seen[PRESENT] >= _NEARLY_ALWAYS * seen[TOTAL]


@routine
def novelty(row: Floats, ranges: Floats) -> float:
    """Return the novelty ν of a row, which comes from the value that lies furthest out."""
    largest = 0.0
    for j in range(min(len(row), ranges.shape[1])):
        largest = max(largest, excess(row[j], ranges[0, j]))
    return math.tanh(_STEEPNESS * largest) if largest else 0.0


@routine
def first_wild(row: Floats, ranges: Floats) -> int:
    """Return the first feature whose value here is worth a warning that it has not had, or −1."""
    for j in range(min(len(row), ranges.shape[1])):
        seen = ranges[0, j]
        if _is_wild(row[j], seen) and not seen[WARNED]:
            return j
    return -1


@kernel
def next_unfamiliar(bound: Bound[Floats], row: Floats, start: int) -> int:
    """Return the first feature from `start` on whose value is unfamiliar in any way, or −1."""
    ranges = bound.arrays
    for j in range(start, min(len(row), ranges.shape[1])):
        seen, value = ranges[0, j], row[j]
        if math.isnan(value):
            if is_expected(seen):
                return j
        elif seen[PRESENT] < 1.0 - ROUNDING:
            return j
        elif not seen[NUMERIC]:
            if value == UNSEEN:
                return j
        elif excess(value, seen) or is_first_departure(value, seen):
            return j
    return -1


@kernel
def wild_feature(bound: Bound[Floats], row: Floats) -> int:
    """Return `first_wild` of a row."""
    return first_wild(row, bound.arrays)


@kernel
def row_novelty(bound: Bound[Floats], row: Floats) -> float:
    """Return the novelty ν of a row."""
    return novelty(row, bound.arrays)


@borrowing
def observe_row(bound: Bound[Floats], row: Floats, w: float) -> bool:
    """Take in a row. If it is wild, change nothing and return False."""
    ranges = bound.arrays
    if first_wild(row, ranges) >= 0:
        return False
    observe(row, w, ranges)
    return True


@kernel
def observe_rows(rows: Floats, weights: Floats, ranges: Floats, start: int, careful: bool) -> int:
    """Take in rows from `start`, stopping at a wild one if `careful`; return the next row."""
    for i in range(start, len(rows)):
        if careful and first_wild(rows[i], ranges) >= 0:
            return i
        observe(rows[i], weights[i], ranges)
    return len(rows)
