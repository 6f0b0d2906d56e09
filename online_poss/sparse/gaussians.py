"""Independent Gaussian coefficients, updated by assumed-density filtering.

A table has one row for each key, and a row of zeros is a key that was never seen. A key has two
coefficients: one for being there, and a slope on its standardised value. Row 0 is the intercept's;
its count is that of all events, and its `LAST` is the clock.

An event is packed floats: the table's row for each of its keys, or −1, and then their values.
"""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Bound, Floats, allocating, inlined, kernel, routine
from online_poss.possibility.quadruple import Parts, to_parts
from online_poss.possibility.roots import newton_step

# A coefficient takes two columns: its mean, and the precision that the data add to the prior's.
COUNT, LAST, CENTRE, DEVIATION, PRESENCE, SLOPE, COLUMNS = 0, 1, 2, 3, 4, 6, 8

_INTERCEPT_PRECISION = 0.25
_ORDINARY = 8.0  # deviations from a key's mean
_SETTLED = 20.0  # with fewer values than this, far more is ordinary
_SINGLE_STEPS = 16.0  # a weight is learned as so many rows, and past them in growing steps


class Model(NamedTuple):
    table: Floats
    l2: float
    decay: float  # what each event leaves of the older evidence


@kernel
def logit(bound: Bound[Model], packed: bytes) -> tuple[float, float]:
    """The mean and the variance of an event's logit, as the filter has them."""
    return _sum(_terms(bound.arrays, _entries(packed))[0])


@kernel
def doubted_logit(bound: Bound[Model], packed: bytes) -> tuple[float, float, float]:
    """The mean of an event's logit, a variance that allows for the filter's error, and ν.

    Where keys go together, independent means settle more slowly than their variances claim. So
    each precision counts as if it had grown with the ¾ power of the evidence.
    """
    terms, excess = _terms(bound.arrays, _entries(packed))
    for j in range(len(terms)):
        prior = bound.arrays.l2 if j > 1 else _INTERCEPT_PRECISION
        added = max(1.0 / terms[j, 2] - prior, 0.0)
        terms[j, 2] = 1.0 / (prior + added / math.sqrt(math.sqrt(1.0 + added)))
    mean, variance = _sum(terms)
    return mean, variance, math.tanh(2.0 * excess)


@kernel
def excess_of(bound: Bound[Model], row: int, value: float) -> float:
    """How far a value is beyond the ordinary for one key; 0 within it."""
    return _standardise(bound.arrays, row, value)[2]


@kernel
def learn(bound: Bound[Model], packed: bytes, y: float, w: float) -> None:
    """Learn an event whose keys all have rows, with `y` 0 or 1."""
    model, entries = bound.arrays, _entries(packed)
    table, clock = model.table, model.table[0, LAST] + 1.0
    for i in range(len(entries) - 1, -1, -1):  # the clock is the last to move
        _fade(model, int(entries[i, 0]), clock)
    done = 0.0
    while done < w:
        step = min(w - done, 1.0 if done < _SINGLE_STEPS else 0.25 * done)
        terms = _terms(model, entries)[0]
        mean, variance = _sum(terms)
        # The slope and the curvature in the mean of the log of the predictive probability. For
        # more than one row at once, they are those of a Newton step.
        shrink = _moderation(variance)
        p = sigmoid(shrink * mean)
        curvature = shrink * shrink * p * (1.0 - p)
        gain = step / (1.0 + max(step - 1.0, 0.0) * variance * curvature)
        slope, curvature = gain * shrink * (y - p), gain * curvature
        for i in range(len(entries) - 1, -1, -1):  # and so is the count of all events
            row = int(entries[i, 0])
            for k, column in enumerate((PRESENCE, SLOPE)):
                z, own = terms[2 * i + k, 0], terms[2 * i + k, 2]
                share = min(own * z * z * curvature, 0.999)
                table[row, column] += own * z * slope
                table[row, column + 1] += share / (own * (1.0 - share))
            _observe(model, row, entries[i, 1], step)
        done += step


@kernel
def probabilities(mean: float, variance: float) -> tuple[float, float]:
    """The chances of 0 and 1, by the probit approximation. Neither rounds to 1."""
    moderated = min(max(_moderation(variance) * mean, -36.0), 36.0)
    return sigmoid(-moderated), sigmoid(moderated)


@kernel
def parts(mean: float, variance: float, novelty: float) -> Parts:
    """The quadruple of a Gaussian logit, measured from the threshold's."""
    deviation = math.sqrt(variance)
    plus, minus = _plausibility(mean, deviation), _plausibility(-mean, deviation)
    return to_parts(max(plus, novelty), max(minus, novelty))


@inlined
def sigmoid(t: float) -> float:
    """1 / (1 + e⁻ᵗ)."""
    return math.exp(min(t, 0.0)) / (1.0 + math.exp(-abs(t)))


@routine
def _plausibility(mean: float, deviation: float) -> float:
    """The height at which the likelihood, s deviations above the mean, meets the support."""
    s, low, high = min(max(-mean / deviation, 0.0) + 0.5, 9.0), 0.0, 9.0
    for _ in range(100):
        likelihood, support = math.exp(-0.5 * s * s), math.tanh(0.5 * (mean + s * deviation))
        rise, last = 0.5 * deviation * (1.0 - support * support) + s * likelihood, s
        s, low, high = newton_step(s, support - likelihood, max(rise, 1e-300), low, high)
        if abs(s - last) < 1e-9:
            break
    return math.exp(-0.5 * s * s)


@inlined
def _moderation(variance: float) -> float:
    return 1.0 / math.sqrt(1.0 + math.pi / 8.0 * variance)


@allocating
def _entries(packed: bytes) -> Floats:
    """The row and value of the intercept and of each key that is not zero, in the table's order.

    Sums in that order make the order of the keys matter not even to rounding.
    """
    given = np.frombuffer(packed, np.float64)
    keys, size = len(given) // 2, 1
    entries = np.empty((keys + 1, 2))
    entries[0, 0], entries[0, 1] = 0.0, 1.0
    for i in range(keys):
        if given[keys + i] != 0.0:
            entries[size, 0], entries[size, 1] = given[i], given[keys + i]
            size += 1
    gap = size
    while gap > 1:  # Shell's sort: NumPy's take numba seconds to compile
        gap = (gap + 1) // 3 if gap > 2 else 1
        for i in range(gap, size):
            row, value, j = entries[i, 0], entries[i, 1], i
            while j >= gap and entries[j - gap, 0] > row:
                entries[j, 0], entries[j, 1] = entries[j - gap, 0], entries[j - gap, 1]
                j -= gap
            entries[j, 0], entries[j, 1] = row, value
    return entries[:size]


@allocating
def _terms(model: Model, entries: Floats) -> tuple[Floats, float]:
    """The input, mean and variance of both coefficients of each entry; and the largest excess."""
    table, terms, largest = model.table, np.zeros((2 * len(entries), 3)), 0.0
    for i in range(len(entries)):
        row = int(entries[i, 0])
        if row < 0:
            terms[2 * i, 0] = 1.0
            terms[2 * i, 2] = terms[2 * i + 1, 2] = 1.0 / model.l2
            continue
        terms[2 * i, 0], terms[2 * i + 1, 0], excess = _standardise(model, row, entries[i, 1])
        largest, left = max(largest, excess), _left(model, row, table[0, LAST])
        for k, column in enumerate((PRESENCE, SLOPE)):
            terms[2 * i + k, 1], terms[2 * i + k, 2] = _coefficient(model, row, column, left)
    return terms, largest


@routine
def _sum(terms: Floats) -> tuple[float, float]:
    mean = variance = 0.0
    for j in range(len(terms)):
        mean += terms[j, 0] * terms[j, 1]
        variance += terms[j, 0] * terms[j, 0] * terms[j, 2]
    return mean, variance


@routine
def _standardise(model: Model, row: int, value: float) -> tuple[float, float, float]:
    """The inputs of a key's two coefficients, and how far its value is beyond the ordinary."""
    count, absence, spread, limit = _history(model, row)
    if row == 0 or count == 0.0:
        return 1.0, 0.0, 0.0
    distance = (value / spread - model.table[row, CENTRE] / spread) if spread else 0.0
    z = min(max(distance, -limit), limit)
    # The value itself counts toward the spread, which early on is known from few. A key that is
    # nearly always there would only repeat the intercept.
    z /= math.sqrt(1.0 + z * z / (count + 1.0))
    return math.sqrt(min(10.0 * absence, 1.0)), z, max(abs(distance) / limit - 1.0, 0.0)


@routine
def _history(model: Model, row: int) -> tuple[float, float, float, float]:
    """A key's count, the share of events without it, its spread, and the ordinary in spreads.

    The spread is the root mean square of a rare key, and the deviation of one that is always there.
    """
    table = model.table
    count = table[row, COUNT] * _left(model, row, table[0, LAST])
    absence = max(table[0, COUNT] - count + 1.0, 1.0) / (table[0, COUNT] + 1.0)
    spread = math.hypot(table[row, DEVIATION], math.sqrt(absence) * table[row, CENTRE])
    return count, absence, spread, _ORDINARY * (1.0 + (_SETTLED / max(count, 1e-9)) ** 2)


@routine
def _observe(model: Model, row: int, value: float, w: float) -> None:
    """Take a value into its key's mean and deviation. A wild one is clipped to the ordinary."""
    key = model.table[row]
    count, _, spread, limit = _history(model, row)
    if count:
        value = min(max(value, key[CENTRE] - limit * spread), key[CENTRE] + limit * spread)
    share, half_gap = w / (count + w), 0.5 * value - 0.5 * key[CENTRE]  # the whole could overflow
    key[DEVIATION] = math.hypot(
        math.sqrt(1.0 - share) * key[DEVIATION], 2.0 * math.sqrt(share * (1.0 - share)) * half_gap
    )
    key[CENTRE] = key[CENTRE] + share * half_gap + share * half_gap
    key[COUNT] += w


@inlined
def _left(model: Model, row: int, clock: float) -> float:
    """The share of a row's evidence that has not faded since it was last learned."""
    return 1.0 if model.decay == 1.0 else model.decay ** max(clock - model.table[row, LAST], 0.0)


@inlined
def _coefficient(model: Model, row: int, column: int, left: float) -> tuple[float, float]:
    """The mean and the variance, where the likelihood is raised to the power `left`."""
    prior, added = model.l2 if row else _INTERCEPT_PRECISION, model.table[row, column + 1]
    precision = prior + left * added
    return model.table[row, column] * (left * (prior + added) / precision), 1.0 / precision


@routine
def _fade(model: Model, row: int, clock: float) -> None:
    key, left = model.table[row], _left(model, row, clock)
    for column in (PRESENCE, SLOPE):
        key[column] = _coefficient(model, row, column, left)[0]
        key[column + 1] *= left
    key[COUNT], key[LAST] = key[COUNT] * left, clock
