"""Independent Gaussian coefficients, updated by assumed-density filtering.

A table has one row for each key, and a row of zeros is a key that was never seen. A key has two
coefficients: one for being there, and a slope on its standardised value. Row 0 is the intercept's;
its count is that of all events, and its `LAST` is the clock.

Each row also scores one term that the model lacks, to measure how wrong the model may be. For a key
it is the square of its value, which shows a curve. For the intercept it is the number of keys in
the event. That is the direction in which independent coefficients settle slowest, because each key
partly repeats the intercept.

An event is packed floats: the table's row for each of its keys, or −1, and then their values.
"""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Bound, Floats, allocating, inlined, kernel, routine
from online_poss.features.classes import PREDICTED
from online_poss.possibility.quadruple import Parts, to_parts
from online_poss.possibility.roots import newton_step

# A coefficient takes two columns: its mean, and the precision that the data add to the prior's.
# So does the lacking term: its score Σ q·(y − p), and the score's variance Σ q²·p(1 − p).
COUNT, LAST, CENTRE, DEVIATION, PRESENCE, SLOPE, MISFIT, COLUMNS = 0, 1, 2, 3, 4, 6, 8, 10

_INTERCEPT_PRECISION = 0.25
_ORDINARY = 8.0  # deviations from a key's mean
_SETTLED = 20.0  # with fewer values than this, far more is ordinary
_FURTHEST = 3.0  # deviations, past which a value counts for no more in the score of a lacking term
_SINGLE_STEPS = 16.0  # a weight is learned as so many rows, and past them in growing steps


class Model(NamedTuple):
    """The table of keys, and the two options that the kernels read."""

    table: Floats
    l2: float
    decay: float  # what each event leaves of the older evidence


@kernel
def probabilities(bound: Bound[Model], event: Floats) -> tuple[float, float]:
    """Return the chances of 0 and 1, by the probit approximation. Neither rounds to 1."""
    mean, variance = _sum(_terms(bound.arrays, _entries(event))[0])
    moderated = min(max(_moderation(variance) * mean, -36.0), 36.0)
    return _sigmoid(-moderated), _sigmoid(moderated)


@kernel
def parts(bound: Bound[Model], event: Floats, label: int, tau: float) -> Parts:
    """Return the quadruple's parts for "the probability of this class is above tau"."""
    mean, deviation, novelty = _plausible_logit(bound.arrays, event, label)
    margin = mean - math.log(tau / (1.0 - tau))
    plus, minus = plausibility(margin, deviation), plausibility(-margin, deviation)
    return to_parts(max(plus, novelty), max(minus, novelty))


@kernel
def interval(bound: Bound[Model], event: Floats, label: int, cut: float) -> tuple[float, float]:
    """Return the range of a class's probability that is possible to the degree `cut`."""
    mean, deviation, novelty = _plausible_logit(bound.arrays, event, label)
    reach = math.inf if novelty >= cut else deviation * math.sqrt(-2.0 * math.log(cut))
    return _sigmoid(mean - reach), _sigmoid(mean + reach)


@allocating
def _plausible_logit(model: Model, event: Floats, label: int) -> tuple[float, float, float]:
    """Return the mean of a class's logit, a deviation that allows for the filter's error, and ν.

    Where keys go together, independent means settle more slowly than their variances claim. So
    each precision counts as if it had grown with the ¾ power of the evidence. The lacking terms
    add their own variance.
    """
    entries = _entries(event)
    terms, excess = _terms(model, entries)
    for j in range(len(terms)):
        prior = model.l2 if j > 1 else _INTERCEPT_PRECISION
        added = max(1.0 / terms[j, 2] - prior, 0.0)
        terms[j, 2] = 1.0 / (prior + added / math.sqrt(math.sqrt(1.0 + added)))
    mean, variance = _sum(terms)
    lacking = np.empty((len(entries), 3))
    for i in range(len(entries)):
        misfit = _misfit(model, int(entries[i, 0]), entries[i, 1], terms[2 * i + 1, 0])
        lacking[i, 0], lacking[i, 1], lacking[i, 2] = 1.0, 0.0, misfit
    variance += _sum(lacking)[1]
    mean = abs(mean) if label == PREDICTED else mean if label else -mean
    return mean, math.sqrt(variance), math.tanh(2.0 * excess)


@kernel
def excess_of(bound: Bound[Model], row: int, value: float) -> float:
    """Return how far a value is beyond the ordinary range of one key; 0 within it."""
    return _standardise(bound.arrays, row, value)[2]


@kernel
def learn(bound: Bound[Model], event: Floats, y: float, w: float) -> None:
    """Learn an event whose keys all have rows, with `y` 0 or 1."""
    model, entries = bound.arrays, _entries(event)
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
        p = _sigmoid(shrink * mean)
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
            q = _lacking_term(model, row, entries[i, 1], terms[2 * i + 1, 0])
            table[row, MISFIT] += q * slope
            table[row, MISFIT + 1] += q * q * curvature
            _observe(model, row, entries[i, 1], step)
        done += step


@inlined
def _sigmoid(t: float) -> float:
    """Return 1 / (1 + e⁻ᵗ), without overflow."""
    return math.exp(min(t, 0.0)) / (1.0 + math.exp(-abs(t)))


@routine
def plausibility(mean: float, deviation: float) -> float:
    """Return the height at which the likelihood meets the support, s deviations above the mean."""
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
    """Return the factor by which a logit's variance draws its probability toward a half."""
    return 1.0 / math.sqrt(1.0 + math.pi / 8.0 * variance)


@allocating
def _entries(event: Floats) -> Floats:
    """Return the row and the value of the intercept, and of each key that is not zero or NaN.

    The intercept's value is the number of entries.
    """
    keys, size = len(event) // 2, 1
    entries = np.empty((keys + 1, 2))
    for i in range(keys):
        if abs(event[keys + i]) > 0.0:
            entries[size, 0], entries[size, 1] = event[i], event[keys + i]
            size += 1
    entries[0, 0], entries[0, 1] = 0.0, size
    return entries[:size]


@allocating
def _terms(model: Model, entries: Floats) -> tuple[Floats, float]:
    """Return the input, mean and variance of each entry's coefficients, and the largest excess."""
    table, terms, largest = model.table, np.empty((2 * len(entries), 3)), 0.0
    for i in range(len(entries)):
        row = int(entries[i, 0])
        if row < 0:
            for k in range(2):  # an unknown key is present, and has only its prior
                terms[2 * i + k, 0], terms[2 * i + k, 1] = 1.0 - k, 0.0
                terms[2 * i + k, 2] = 1.0 / model.l2
            continue
        terms[2 * i, 0], terms[2 * i + 1, 0], excess = _standardise(model, row, entries[i, 1])
        largest, left = max(largest, excess), _unfaded(model, row, table[0, LAST])
        for k, column in enumerate((PRESENCE, SLOPE)):
            terms[2 * i + k, 1], terms[2 * i + k, 2] = _coefficient(model, row, column, left)
    return terms, largest


@routine
def _sum(terms: Floats) -> tuple[float, float]:
    """Return the mean and the variance of the logit, to the same bits in any order of the terms.

    Adding and subtracting a bound on the total rounds each term to a grid on which sums are exact.
    """
    mean = variance = mean_bound = variance_bound = 0.0
    for j in range(len(terms)):
        z, room = terms[j, 0], 4.0 * len(terms)
        mean_bound = max(mean_bound, room * abs(z * terms[j, 1]))
        variance_bound = max(variance_bound, room * z * z * terms[j, 2])
    for j in range(len(terms)):
        z = terms[j, 0]
        mean += (z * terms[j, 1] + mean_bound) - mean_bound
        variance += (z * z * terms[j, 2] + variance_bound) - variance_bound
    return mean, variance


@routine
def _standardise(model: Model, row: int, value: float) -> tuple[float, float, float]:
    """Return the inputs of a key's two coefficients, and the excess of its value."""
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
def _lacking_term(model: Model, row: int, value: float, z: float) -> float:
    """Return the input q of the term that a row lacks, which is 0 on average."""
    key = model.table[row]
    if not key[DEVIATION]:
        return 0.0
    if row == 0:
        return min(max((value - key[CENTRE]) / key[DEVIATION], -_FURTHEST), _FURTHEST)
    typical = key[DEVIATION] / _history(model, row)[2]  # the root mean square of z
    return min(z * z, _FURTHEST * _FURTHEST) - typical * typical


@routine
def _misfit(model: Model, row: int, value: float, z: float) -> float:
    """Return the variance that a row's lacking term adds to the logit.

    It is half the square of what the term would add, less the part that chance explains, so a 95%
    interval reaches 1.4 times as far as the term. The true shape is not known, so no value counts
    as better fitted than a typical one.
    """
    if row < 0:
        return 0.0
    key, left = model.table[row], _unfaded(model, row, model.table[0, LAST])
    score, variance = left * key[MISFIT], left * key[MISFIT + 1]
    if score * score <= variance:
        return 0.0
    q, precision = _lacking_term(model, row, value, z), variance + model.l2
    share = left * key[COUNT] / model.table[0, COUNT]  # of the events, and so of Σ p(1 − p)
    mean_square = variance / (share * model.table[0, PRESENCE + 1] + model.l2)  # of q
    return 0.5 * (score * score - variance) / (precision * precision) * max(q * q, mean_square)


@routine
def _history(model: Model, row: int) -> tuple[float, float, float, float]:
    """Return a key's count, the share of events without it, its spread, and its ordinary range.

    The spread is the root mean square of a rare key, and the deviation of one that is always there.
    """
    table = model.table
    count = table[row, COUNT] * _unfaded(model, row, table[0, LAST])
    absence = max(table[0, COUNT] - count + 1.0, 1.0) / (table[0, COUNT] + 1.0)
    spread = _hypot(table[row, DEVIATION], math.sqrt(absence) * table[row, CENTRE])
    caution = _SETTLED / max(count, 1e-9)
    return count, absence, spread, _ORDINARY * (1.0 + caution * caution)


@routine
def _observe(model: Model, row: int, value: float, w: float) -> None:
    """Take a value into its key's mean and deviation. A wild one is clipped to the ordinary."""
    key = model.table[row]
    count, _, spread, limit = _history(model, row)
    if count:
        value = min(max(value, key[CENTRE] - limit * spread), key[CENTRE] + limit * spread)
    share, half_gap = w / (count + w), 0.5 * value - 0.5 * key[CENTRE]  # the whole could overflow
    key[DEVIATION] = _hypot(
        math.sqrt(1.0 - share) * key[DEVIATION], 2.0 * math.sqrt(share * (1.0 - share)) * half_gap
    )
    key[CENTRE] = key[CENTRE] + share * half_gap + share * half_gap
    key[COUNT] += w


@inlined
def _hypot(a: float, b: float) -> float:
    """Return √(a² + b²). The library's function is slow, and a word's deviation is often 0."""
    return math.hypot(a, b) if a else abs(b)


@inlined
def _unfaded(model: Model, row: int, clock: float) -> float:
    """Return the share of a row's evidence that has not faded since it was last learned."""
    return 1.0 if model.decay == 1.0 else model.decay ** max(clock - model.table[row, LAST], 0.0)


@inlined
def _coefficient(model: Model, row: int, column: int, left: float) -> tuple[float, float]:
    """Return a coefficient's mean and variance, with the likelihood raised to the power `left`."""
    prior, added = model.l2 if row else _INTERCEPT_PRECISION, model.table[row, column + 1]
    precision = prior + left * added
    return model.table[row, column] * (left * (prior + added) / precision), 1.0 / precision


@routine
def _fade(model: Model, row: int, clock: float) -> None:
    """Bring a key's evidence up to the clock, under the half-life."""
    key, left = model.table[row], _unfaded(model, row, clock)
    for column in (PRESENCE, SLOPE):
        key[column] = _coefficient(model, row, column, left)[0]
        key[column + 1] *= left
    key[MISFIT], key[MISFIT + 1] = key[MISFIT] * left, key[MISFIT + 1] * left
    key[COUNT], key[LAST] = key[COUNT] * left, clock
