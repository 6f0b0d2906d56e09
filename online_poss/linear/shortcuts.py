"""Two quick ways to the plausibilities, each with an estimate of its own error.

Distances s are in standard errors of the logit t, so that the quadratic profile is g(s) = s²/2.
The logistic loss has |ℓ‴| ≤ ℓ″: a row's curvature changes by at most a factor e for each unit that
its logit moves. All the estimates below follow from that.
"""

import math

import numpy as np

from online_poss._jit import Floats, inner, kernel, vector_kernel
from online_poss.linear.algebra import dot, times, times_both, transposed_times
from online_poss.linear.columns import expand
from online_poss.linear.crossing import crossing, favour
from online_poss.linear.posterior import BLOCK, Posterior, chances_at
from online_poss.linear.series import lesser_odds
from online_poss.linear.updates import Fit, Store, posterior_of
from online_poss.possibility.quadruple import Parts, split

Estimate = tuple[float, float]  # a plausibility, and how far off it may be

FIRST, SECOND, PREDICTED = 0, 1, 2  # the class that a quadruple is about
UNSURE = -1.0  # in place of parts that may be off by more than tol

# The estimate of the quadratic's error takes every effect at its worst, and all of them together.
_PESSIMISM = 1.5


@inner
def orient(plus: float, minus: float, about: int) -> Parts:
    """The parts for one class, from the plausibilities of the second and of the first."""
    if about == FIRST or (about == PREDICTED and minus > plus):
        return split(minus, plus)
    return split(plus, minus)


@kernel
def quick_logit(values: Floats, fit: Fit) -> float:
    """The moderated logit of the second class."""
    x, novelty, _ = expand(values, fit.columns)
    whitened = times(fit.factor, x)
    return moderated(dot(fit.theta, x), dot(whitened, whitened) + novelty / fit.status[0].l2)


@kernel
def quick_logit_many(rows: Floats, fit: Fit) -> Floats:
    logits = np.empty(len(rows))
    for i in range(len(rows)):
        logits[i] = quick_logit(rows[i], fit)
    return logits


@kernel
def quick_parts(values: Floats, about: int, fit: Fit) -> Parts:
    """The quadruple's parts from the Laplace approximation, or `UNSURE`."""
    status = fit.status[0]
    x, novelty, _ = expand(values, fit.columns)
    whitened = times(fit.factor, x)
    t, v = dot(fit.theta, x), dot(whitened, whitened)
    variance = v + novelty / status.l2
    moved = t
    for j in range(len(x)):
        moved -= fit.columns[j].fitted * x[j]
    # The rows that bear on this event are taken to move as its own logit does, as they would in a
    # rare category. The rest of θ's travel is spread over all rows.
    spread_out = math.sqrt(status.travel / (status.information + 1e-300))
    shift = 0.5 * (moved**2 / math.sqrt(v) + spread_out * math.sqrt(status.travel))
    shift += status.prior_shift
    bend = abs(moved) + spread_out + status.prior_shift
    plus, plus_error = _side(t, math.sqrt(variance), math.sqrt(v), shift, bend)
    minus, minus_error = _side(-t, math.sqrt(variance), math.sqrt(v), shift, bend)
    if plus_error <= _PESSIMISM * status.tol and minus_error <= _PESSIMISM * status.tol:
        return orient(plus, minus, about)
    return UNSURE, UNSURE, UNSURE, UNSURE


@kernel
def quick_parts_many(rows: Floats, about: int, fit: Fit) -> Floats:
    parts = np.empty((len(rows), 4))
    for i in range(len(rows)):
        parts[i, 0], parts[i, 1], parts[i, 2], parts[i, 3] = quick_parts(rows[i], about, fit)
    return parts


@inner
def moderated(t: float, variance: float) -> float:
    """The logit of the probability, drawn toward 0 by the uncertainty about it."""
    return t / math.sqrt(1.0 + math.pi * variance / 8.0)


@inner
def _side(t: float, spread: float, skew: float, shift: float, bend: float) -> Estimate:
    """π₊ and its error, if s may be off by `shift`, and g by the share `bend` + skew·s/3."""
    root = crossing(t, spread, 0.0)
    pi, s = favour(root), (root - t) / spread
    bend += skew * s / 3.0
    upper = math.exp(-0.5 * max(s - shift, 0.0) ** 2 / (1.0 + bend))
    if bend > 0.5 or shift > 1.0 or upper < 1e-9:
        return pi, _PESSIMISM * upper
    lower = math.exp(-0.5 * (s + shift) ** 2 * (1.0 + bend))
    return pi, max(upper - pi, min(pi - lower, upper)) * _sensitivity(pi, s, spread)


@inner
def _sensitivity(pi: float, s: float, spread: float) -> float:
    """The share of an error in R at the crossing that reaches π."""
    rise = 0.5 * (1.0 - pi * pi) * spread
    return rise / (rise + pi * s + 1e-300)


@kernel
def along_line(
    values: Floats, fit: Fit, store: Store, folded: Floats, folded_pull: Floats
) -> tuple[Estimate, Estimate]:
    """π₊ and π₋, each with its error, from one pass over the rows.

    The pass gives the true derivatives of f along Σx, the line on which the profile sets out. That
    corrects the skew, and to first order all that has gone stale since the last refit.
    """
    status, posterior = fit.status[0], posterior_of(fit, store, folded, folded_pull)
    x, novelty, _ = expand(values, fit.columns)
    whitened, unknown = times(fit.factor, x), novelty / status.l2
    v = dot(whitened, whitened)
    spread = math.sqrt(v + unknown)
    direction = transposed_times(fit.factor, whitened)
    for j in range(len(direction)):
        direction[j] /= spread
    c1, c2, c3, c4, c5, turn = _derivatives(posterior, fit.theta, direction)
    c2 += unknown / spread**2
    # A projection bounds how fast the gradient leaves the line; the part along it is c3.
    leaving = math.sqrt(max(turn - c3 * c3 / c2, 0.0))
    stale = 0.5 * math.sqrt(turn * status.travel) + status.prior_shift + abs(c2 - 1.0)
    t = dot(fit.theta, x)
    plus = _quartic_side(t, spread, c1, c2, c3, c4, c5, leaving, stale)
    minus = _quartic_side(-t, spread, -c1, c2, -c3, c4, c5, leaving, stale)
    return plus, minus


@vector_kernel
def _derivatives(
    posterior: Posterior, theta: Floats, direction: Floats
) -> tuple[float, float, float, float, float, float]:
    """Four derivatives of f along a direction, a bound on the fifth, and Σ (ℓ‴·b²)² / ℓ″."""
    rows, weights, scale, precision, pull = posterior
    shrinkage = times(precision, direction)
    c1, c2 = dot(shrinkage, theta) - dot(pull, direction), dot(shrinkage, direction)
    c3 = c4 = c5 = turn = 0.0
    for start in range(0, len(rows), BLOCK):
        logits, moves = times_both(rows[start : start + BLOCK], theta, direction)
        pairs = weights[start:].ravel()  # SIMD needs to know the stride
        for i in range(len(logits)):
            t, zeros, ones = logits[i], scale * pairs[2 * i], scale * pairs[2 * i + 1]
            (p, q), b = chances_at(t, lesser_odds(t)), moves[i]
            second = (zeros + ones) * p * q * b * b
            c1 += (zeros * p - ones * q) * b
            c2 += second
            c3 += second * b * (q - p)
            c4 += second * b * b * (1.0 - 6.0 * p * q)
            turn += second * (b * (q - p)) ** 2
            # A row that moves far may come out of saturation, and then stands like a wall.
            wall = min(max(2.0 * abs(b) - 2.0, 0.0), abs(t), 700.0)
            c5 += second * b * b * abs(b) / lesser_odds(wall)  # times exp(wall)
    return c1, c2, c3, c4, c5, turn


@inner
def _quartic_side(
    t: float,
    spread: float,
    c1: float,
    c2: float,
    c3: float,
    c4: float,
    c5: float,
    leaving: float,
    stale: float,
) -> Estimate:
    """π₊ for the quartic with these derivatives, and its error."""
    centre, width = t - spread * c1 / c2, spread / math.sqrt(c2)
    root = crossing(centre, width, 0.0)
    s = (root - centre) / spread
    # Far out a polynomial says nothing, but convexity does: g rises at least as its tangent.
    near = min(s, 3.0)
    at = near - c1 / c2
    correction = at**3 * (c3 / 6.0 + c4 * at / 24.0)
    error = c5 * abs(at) ** 5 / 120.0 + 0.25 * (0.5 * leaving * near**2 + stale * (near + 0.5)) ** 2
    if s > near:
        g = (0.5 * c2 * near**2 + correction - error) * s / near
        return favour(root), max(math.exp(-g), favour(root))
    slope = at**2 * (c3 / 2.0 + c4 * at / 6.0)
    if not abs(slope) <= 0.5 * c2 * max(s, 0.1):
        return 0.0, 1.0
    # Add the correction's tangent to the parabola, and cross again.
    centre -= spread * slope / c2
    root = crossing(centre, width, correction - slope * s - 0.5 * slope**2 / c2)
    pi = favour(root)
    return pi, pi * math.expm1(error) * _sensitivity(pi, s, spread) + 1e-3 * abs(correction)
