"""Plausibility from counts: a coin, a table cell, a tree leaf."""

import math

import numpy as np

from online_poss._jit import Floats, inner, kernel
from online_poss._options import check_number
from online_poss.possibility.quadruple import Parts, split
from online_poss.possibility.roots import newton_step

_LOG_TINY = -700.0

# Rows of k, m, π₊ and π₋. All models share it: it cannot go stale, and kernels hold the
# interpreter's lock.
_MEMO_BITS = 14
MEMO = np.full((2**_MEMO_BITS, 4), math.nan)


def count_plausibilities(positives: float, negatives: float) -> tuple[float, float]:
    """π₊ and π₋ after so many positive and negative outcomes, which may be weighted.

    Examples
    --------
    >>> [round(pi, 4) for pi in count_plausibilities(7, 3)]
    [0.6438, 0.1799]
    """
    check_number("positives", positives, "[0, 1e300]")
    check_number("negatives", negatives, "[0, 1e300]")
    k, m = float(positives), float(negatives)
    return count_plausibility(k, m), count_plausibility(m, k)


@kernel
def count_plausibility(k: float, m: float) -> float:
    """π₊ for k positives and m negatives: the root of R(p) = 2p − 1, sought in u = ln π₊."""
    if m <= 1e-18:
        return 1.0
    n = k + m
    lead = (k - m) / n
    start = max(lead, 0.0)
    pi = start + (1.0 - start) / (1.0 + math.sqrt(0.5 * n))
    if lead < 0.0:
        # R(½) bounds π₊, and is all but equal to it when small.
        at_half = _log_likelihood(k, m, 0.0)
        if at_half < _LOG_TINY:
            return 0.0
        pi = min(pi, math.exp(at_half))
        if pi * max(n, 1.0) < 1e-15:
            return pi
    u, low, high = math.log(pi), (math.log(lead) if lead > 0.0 else _LOG_TINY), 0.0
    for _ in range(200):
        gap, room, last = u - _log_likelihood(k, m, pi), 1.0 - pi, u
        steepness = 1.0 / (1.0 - pi * pi)
        slope = 1.0 + n * pi * (pi - lead) * steepness
        bend = n * pi * (2.0 * pi - lead - lead * pi * pi) * steepness**2
        halley = max(slope - 0.5 * gap * bend / slope, 0.5 * slope)  # each step triples the digits
        u, low, high = newton_step(u, gap, halley, low, high)
        pi = math.exp(u)
        if abs(gap) < 1e-4 * room or abs(u - last) < 1e-15:
            break
    return pi


@inner
def _log_likelihood(k: float, m: float, pi: float) -> float:
    """ln R at 2p − 1 = π from the distance to the best p; a plain difference cancels at large n."""
    n = k + m
    shift = 0.5 * (pi * n - (k - m))
    return _scaled_log(m, -shift) + (_scaled_log(k, shift) if k > 1e-200 else 0.0)


@inner
def _scaled_log(count: float, shift: float) -> float:
    """count·ln(1 + shift/count). The plain logarithm is quicker, where it has digits to spare."""
    ratio = shift / count
    return count * (math.log(1.0 + ratio) if count < 1e4 else math.log1p(ratio))


@kernel
def count_parts(k: float, m: float) -> Parts:
    """The quadruple's parts for k positives and m negatives."""
    return split(count_plausibility(k, m), count_plausibility(m, k))


@kernel
def recalled_parts(k: float, m: float, memo: Floats) -> Parts:
    """`count_parts` through `MEMO`, since the same counts come up again and again."""
    bits = np.float64(k + math.pi * m).view(np.uint64)
    entry = memo[bits * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _MEMO_BITS)]
    if entry[0] != k or entry[1] != m:
        entry[0], entry[1] = k, m
        entry[2], entry[3] = count_plausibility(k, m), count_plausibility(m, k)
    return split(entry[2], entry[3])


@kernel
def count_parts_many(k: Floats, m: Floats) -> Floats:
    """`count_parts` for each pair of counts, one row each."""
    parts = np.empty((len(k), 4))
    for i in range(len(k)):
        parts[i, 0], parts[i, 1], parts[i, 2], parts[i, 3] = count_parts(k[i], m[i])
    return parts
