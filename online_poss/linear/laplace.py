"""The quickest answers: the quadratic (Laplace) profile, with an estimate of its error.

Distances s are in standard errors of the logit t, so that the quadratic profile is g(s) = s²/2.
The logistic loss has |ℓ‴| ≤ ℓ″: a row's curvature changes by at most a factor e for each unit that
its logit moves. The estimates follow from that.
"""

import math

import numpy as np

from online_poss._jit import Floats, borrowing, inlined, kernel, routine
from online_poss.features.classes import PREDICTED
from online_poss.features.ranges import novelty
from online_poss.linear.algebra import dot
from online_poss.linear.columns import expand
from online_poss.linear.covariance import project
from online_poss.linear.posterior import sigmoid
from online_poss.linear.support import crossing, support
from online_poss.linear.updates import Arrays, Fit
from online_poss.possibility.quadruple import Parts, to_parts

Estimate = tuple[float, float]  # a value, and how far off it may be

# The logit, its standard error, and what the quadratic leaves out: s may be off by a shift, and g
# by the share bend + skew·s/3.
Quadratic = tuple[float, float, float, float, float]  # t, spread, skew, shift, bend

FIRST, SECOND = 0, 1  # the numbers of the two classes
UNSURE = -1.0  # in place of parts that may be off by more than tol

# The estimate of the quadratic's error takes every effect at its worst, and all of them together.
_PESSIMISM = 1.5
_SUREST_LOGIT = 36.0  # past this a probability would round to 1


@kernel
def quadratic_one(bound: Arrays, row: Floats) -> Quadratic:
    """Return the quadratic profile of a row's logit."""
    return _quadratic(row, bound.arrays[0], 1.0)


@borrowing
def parts_one(
    bound: Arrays, row: Floats, about: int, boundary: float, trust: bool, concentration: float
) -> Parts:
    """Return `_parts` of a row."""
    return _parts(row, bound.arrays[0], about, boundary, trust, concentration)


@kernel
def parts_many(rows: Floats, fit: Fit, about: int, boundary: float, trust: bool) -> Floats:
    """Return `_parts` of each row."""
    parts = np.empty((len(rows), 4))
    for i in range(len(rows)):
        found = _parts(rows[i], fit, about, boundary, trust, 1.0)
        parts[i, 0], parts[i, 1], parts[i, 2], parts[i, 3] = found
    return parts


@borrowing
def probabilities_one(bound: Arrays, row: Floats) -> tuple[float, float]:
    """Return `probabilities` of a row."""
    t, spread, _, _, _ = _quadratic(row, bound.arrays[0], 1.0)
    return probabilities(t, spread)


@kernel
def probabilities_many(rows: Floats, fit: Fit) -> Floats:
    """Return `probabilities` of each row."""
    found = np.empty((len(rows), 2))
    for i in range(len(rows)):
        t, spread, _, _, _ = _quadratic(rows[i], fit, 1.0)
        found[i, 0], found[i, 1] = probabilities(t, spread)
    return found


@inlined
def probabilities(t: float, spread: float) -> tuple[float, float]:
    """Return both classes' probabilities, drawn toward ½ by the logit's standard error."""
    moderated = t / math.sqrt(1.0 + math.pi * spread * spread / 8.0)
    return sigmoid(-min(max(moderated, -_SUREST_LOGIT), _SUREST_LOGIT))


@inlined
def orient(plus: float, minus: float, least: float, about: int) -> Parts:
    """Return the parts for one class, from the plausibilities of the second and of the first."""
    plus, minus = max(plus, least), max(minus, least)
    if about == FIRST or (about == PREDICTED and minus > plus):
        return to_parts(minus, plus)
    return to_parts(plus, minus)


def reach(quadratic: Quadratic, z: float) -> Estimate:
    """Return how far from t the profile rises to z²/2, on either side."""
    _, spread, skew, shift, bend = quadratic
    bend += skew * z / 3.0
    error = spread * (shift + z * (math.sqrt(1.0 + bend) - 1.0))
    return z * spread, (math.inf if bend > 0.5 else error)


@routine
def _quadratic(values: Floats, fit: Fit, concentration: float) -> Quadratic:
    """Return the quadratic profile of a row's logit, and leave its design vector in the scratch.

    The rows that bear on an event are taken to move by `concentration` times its own logit. That
    is 1 in a rare category. The rest of θ's travel is spread over all rows.
    """
    status, x, whitened = fit.status[0], fit.scratch[0], fit.scratch[1, : fit.factor.shape[1]]
    unknown, _ = expand(values, fit.columns, fit.curves, x)
    t, v = dot(fit.theta, x), project(fit.factor, fit.diagonal, x, whitened)
    moved = t
    for j in range(len(x)):
        moved -= fit.columns[j].fitted * x[j]
    spread_out = math.sqrt(status.travel / (status.information + 1e-300))
    shift = 0.5 * (concentration * moved**2 / math.sqrt(v) + spread_out * math.sqrt(status.travel))
    bend = concentration * abs(moved) + spread_out + status.prior_shift
    spread, skew = math.sqrt(v + unknown / status.l2), concentration * math.sqrt(v)
    return t, spread, skew, shift + status.prior_shift, bend


@routine
def _parts(
    values: Floats, fit: Fit, about: int, boundary: float, trust: bool, concentration: float
) -> Parts:
    """Return the quadruple's parts where the second class's logit has this boundary, or `UNSURE`.

    Unless the model is to be trusted outside its ranges, both classes are as plausible as the row
    is novel.
    """
    t, spread, skew, shift, bend = _quadratic(values, fit, concentration)
    plus, plus_error = _side(t - boundary, spread, skew, shift, bend)
    minus, minus_error = _side(boundary - t, spread, skew, shift, bend)
    allowed = _PESSIMISM * fit.status[0].tol
    if plus_error <= allowed and minus_error <= allowed:
        return orient(plus, minus, 0.0 if trust else novelty(values, fit.ranges), about)
    return UNSURE, UNSURE, UNSURE, UNSURE


@routine
def _side(t: float, spread: float, skew: float, shift: float, bend: float) -> Estimate:
    """Return π₊ and its error."""
    root = crossing(t, spread, 0.0)
    pi, s = support(root), (root - t) / spread
    bend += skew * s / 3.0
    upper = math.exp(-0.5 * max(s - shift, 0.0) ** 2 / (1.0 + bend))
    if bend > 0.5 or shift > 1.0 or upper < 1e-9:
        return pi, min(_PESSIMISM * upper, 1.0)  # no plausibility can be further off
    lower = math.exp(-0.5 * (s + shift) ** 2 * (1.0 + bend))
    return pi, max(upper - pi, min(pi - lower, upper)) * sensitivity(pi, s, spread)


@inlined
def sensitivity(pi: float, s: float, spread: float) -> float:
    """Return the share of an error in R at the crossing that reaches π."""
    rise = 0.5 * (1.0 - pi * pi) * spread
    return rise / (rise + pi * s + 1e-300)
