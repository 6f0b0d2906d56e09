"""Plausibility from counts: a coin, a table cell, a tree leaf."""

import math

import numpy as np

from online_poss._jit import Floats, inlined, kernel, routine
from online_poss._options import check_number, check_threshold
from online_poss.possibility.quadruple import Parts, to_parts
from online_poss.possibility.roots import newton_step

_LOG_TINY = -700.0  # close to the logarithm of the smallest float


def count_plausibilities(
    positives: float, negatives: float, *, threshold: float = 0.5
) -> tuple[float, float]:
    """Return π₊ and π₋ after so many positive and negative outcomes, which may be weighted.

    They are about the probability lying above `threshold`, and below it.

    Examples
    --------
    >>> [round(pi, 4) for pi in count_plausibilities(7, 3)]
    [0.6438, 0.1799]

    No event in ten settles "under a half", and leaves "under 5%" open:

    >>> [round(count_plausibilities(0, 10, threshold=t)[0], 3) for t in (0.5, 0.05)]
    [0.001, 0.352]
    """
    check_number("positives", positives, "[0, 1e300]")
    check_number("negatives", negatives, "[0, 1e300]")
    k, m, tau = float(positives), float(negatives), check_threshold(threshold)
    return count_plausibility(k, m, tau), count_plausibility(m, k, 1.0 - tau)


@kernel
def count_plausibility(k: float, m: float, tau: float) -> float:
    """Return π₊ for k positives and m negatives, sought in u = ln π₊.

    It is where the likelihood R(p) meets the support, tanh((logit p − logit τ)/2).
    """
    if m <= 1e-18:
        return 1.0
    n, tilt = 2.0 * (k * (1.0 - tau) + m * tau), 2.0 * tau - 1.0  # k + m and 0, at τ = ½
    surplus = 2.0 * (k * (1.0 - tau) - m * tau)
    lead = surplus / n  # the support at the best p
    start = max(lead, 0.0)
    pi = start + (1.0 - start) / (1.0 + math.sqrt(0.5 * n))
    if pi >= 1.0:
        return 1.0
    if lead < 0.0:
        # R(τ) bounds π₊, and is all but equal to it when small.
        at_tau = _log_likelihood(k, m, -0.5 * surplus)
        if at_tau < _LOG_TINY:
            return 0.0
        pi = min(pi, math.exp(at_tau))
        if pi * max(n, 1.0) < 1e-15:
            return pi
    u, low, high = math.log(pi), (math.log(lead) if lead > 0.0 else _LOG_TINY), 0.0
    for _ in range(200):
        if pi == 1.0:
            break
        stretch, steepness = 1.0 / (1.0 + tilt * pi), 1.0 / (1.0 - pi * pi)
        shift = 0.5 * (pi * n - surplus) * stretch
        gap, room, last = u - _log_likelihood(k, m, shift), 1.0 - pi, u
        fall = 2.0 * shift * pi * steepness  # of ln R, for each unit of u
        bend = n * pi * (2.0 * pi - lead - lead * pi * pi) * steepness**2 - fall * tilt * pi
        slope = 1.0 + fall
        # Halley's step triples the digits.
        halley = max(slope - 0.5 * gap * bend * stretch / slope, 0.5 * slope)
        u, low, high = newton_step(u, gap, halley, low, high)
        pi = math.exp(u)
        if abs(gap) < 1e-4 * room or abs(u - last) < 1e-15:
            break
    return pi


@kernel
def count_interval(k: float, m: float, cut: float) -> tuple[float, float]:
    """Return the least and the greatest p whose likelihood R(p) reaches `cut`."""
    return _lower_end(k, m, cut), 1.0 - _lower_end(m, k, cut)


@routine
def _lower_end(k: float, m: float, cut: float) -> float:
    """Return the interval's lower end. It is sought in u = ln(p / best p), as ln R is concave."""
    if k <= 1e-18:
        return 0.0
    drop = -math.log(cut)
    low, high = -1.0 - drop / k, 0.0
    u = max(-math.sqrt(2.0 * drop * m / (k + m) / k) - drop / k, low)
    for _ in range(100):
        shift = -k * math.expm1(u)  # the positives that such a p leaves unexplained
        gap = drop + k * u + (_scaled_log(m, shift) if m > 1e-200 else 0.0)
        if abs(gap) < 1e-11:
            break
        u, low, high = newton_step(u, gap, shift * (k + m) / (m + shift), low, high)
    return k / (k + m) * math.exp(u)


@inlined
def _log_likelihood(k: float, m: float, shift: float) -> float:
    """Return ln R where p expects k + shift positives, in a form that cannot cancel at large n."""
    return _scaled_log(m, -shift) + (_scaled_log(k, shift) if k > 1e-200 else 0.0)


@inlined
def _scaled_log(count: float, shift: float) -> float:
    """Return count·ln(1 + shift/count), by the quicker plain logarithm where that is exact."""
    ratio = shift / count
    if ratio <= -1.0:
        return -math.inf
    return count * (math.log(1.0 + ratio) if count < 1e4 else math.log1p(ratio))


@kernel
def count_parts(k: float, m: float, tau: float) -> Parts:
    """Return the quadruple's parts for k positives and m negatives."""
    return to_parts(count_plausibility(k, m, tau), count_plausibility(m, k, 1.0 - tau))


def blank_memo(size: int) -> Floats:
    """Return room for about so many rows of k, m, τ, π₊ and π₋, for one thread's use."""
    return np.full((1 << (max(size, 1).bit_length() - 1), 5), math.nan)


@routine
def recalled_plausibilities(k: float, m: float, tau: float, memo: Floats) -> tuple[float, float]:
    """Return π₊ and π₋ through a memo, since the same counts come up again and again."""
    turns = math.sqrt(2.0) * k + math.pi * m
    entry = memo[int(min(turns, 1e12) * 7919.0) & (len(memo) - 1)]
    if entry[0] != k or entry[1] != m or entry[2] != tau:
        plus, minus = count_plausibility(k, m, tau), count_plausibility(m, k, 1.0 - tau)
        entry[0], entry[1], entry[2], entry[3], entry[4] = k, m, tau, plus, minus
    return entry[3], entry[4]


@kernel
def count_parts_many(k: Floats, m: Floats, tau: float) -> Floats:
    """Return `count_parts` for each pair of counts, one row each."""
    parts = np.empty((len(k), 4))
    for i in range(len(k)):
        parts[i, 0], parts[i, 1], parts[i, 2], parts[i, 3] = count_parts(k[i], m[i], tau)
    return parts
