"""Answers from one pass over the rows, each with an estimate of its error.

The pass gives the true derivatives of f along Σx, the line on which the profile sets out. That
corrects the Laplace approximation's skew, and to first order all that has gone stale since the last
refit.
"""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats, inlined, kernel, vectorised
from online_poss.linear.algebra import dot
from online_poss.linear.columns import expand
from online_poss.linear.covariance import project, unproject
from online_poss.linear.laplace import Estimate, sensitivity
from online_poss.linear.posterior import BLOCK, Posterior, penalise, sigmoid_at
from online_poss.linear.series import lesser_odds
from online_poss.linear.support import crossing, support
from online_poss.linear.updates import Fit

Sums = tuple[float, float, float, float, float, float]
Fields = tuple[float, ...]  # of a `Quartic`, as kernels take and give them

_FURTHEST = 3.0  # in standard errors: beyond, a polynomial says nothing
SAMPLE = 6 * BLOCK  # the rows that tell how concentrated an event's evidence is
_UNSEEN_SHARE = 0.15  # of the evidence, which the noise of that sample could hide


class Quartic(NamedTuple):
    """f along the line, in steps that move the logit from t by `spread`."""

    t: float
    spread: float
    c1: float  # the derivatives
    c2: float
    c3: float
    c4: float
    c5: float  # a bound on the fifth
    leaving: float  # a bound on how fast the gradient leaves the line
    stale: float  # how far the line itself may be off
    known: float  # the share of the logit's variance that the columns hold

    def concentration(self) -> float:
        """Return how far the rows that bear on the event move for each unit of its logit.

        Among many dense features that is little. What a sample lacks of the known curvature, 1,
        may lie in a few rows like the event itself, and a share μ of that kind adds μ².
        """
        hidden = abs(self.c2 - 1.0) + _UNSEEN_SHARE
        move = math.hypot(self.c3, self.leaving) + self.c5  # a bound on the skew, and any walls
        return min(1.0, move / self.spread + hidden * hidden) if self.known > 0.999 else 1.0

    def upper_bound(self, z: float, sign: float) -> Estimate:
        """Return the largest value of sign·t at which the profile is at most z²/2."""
        t, spread, c1, c2, c3, c4, c5, leaving, stale, _ = self
        t, c1, c3 = sign * t, sign * c1, sign * c3
        if not (c2 > 0.25 and abs(c1) + abs(c3) + abs(c4) + c5 < 10.0 and z <= _FURTHEST):
            return t, math.inf
        at, height = z / math.sqrt(c2) - c1 / c2, 0.5 * (z * z - c1 * c1 / c2)
        for _ in range(3):
            slope = c1 + at * (c2 + at * (c3 / 2.0 + at * c4 / 6.0))
            if not slope > 0.5 * z:
                return t, math.inf
            step = (height - at * (c1 + at * (c2 / 2.0 + at * (c3 / 6.0 + at * c4 / 24.0)))) / slope
            at += step
        error = _remainder(at, z, c5, leaving, stale) / slope + abs(step)
        return t + spread * at, spread * error


@kernel
def along_line(fit: Fit, posterior: Posterior, packed: bytes, stride: int) -> tuple[Fields, Floats]:
    """Return the fields of a row's `Quartic`, and one step along its line.

    It reads a block of the rows in every `stride` of them.
    """
    status, x, whitened = fit.status[0], fit.scratch[0], fit.scratch[1, : fit.factor.shape[1]]
    unknown = expand(np.frombuffer(packed, np.float64), fit.columns, fit.curves, x)[0] / status.l2
    v, step = project(fit.factor, fit.diagonal, x, whitened), np.empty(len(x))
    t, spread, known = dot(fit.theta, x), math.sqrt(v + unknown), v / (v + unknown)
    unproject(fit.factor, fit.diagonal, x, whitened, step)
    for j in range(len(step)):
        step[j] /= spread
    c1, c2, c3, c4, c5, turn = derivatives(posterior, fit.theta, step, stride)
    c2 += 1.0 - known
    # A projection bounds how fast the gradient leaves the line; the part along it is c3.
    leaving = math.sqrt(max(turn - c3 * c3 / c2, 0.0))
    stale = 0.5 * math.sqrt(turn * status.travel) + status.prior_shift + abs(c2 - 1.0)
    return (t, spread, c1, c2, c3, c4, c5, leaving, stale, known), step


@kernel
def derivatives(posterior: Posterior, theta: Floats, step: Floats, stride: int) -> Sums:
    """Return the sums of `_add_derivatives` for f at θ, from a block in every `stride` rows."""
    rows, weights, dense, scale, _, pull, _, _ = posterior
    leading, leading_step = np.empty(rows.shape[1]), np.empty(rows.shape[1])
    shrinkage, logits, moves = np.empty(len(step)), np.empty(BLOCK), np.empty(BLOCK)
    penalise(posterior, step, leading_step, shrinkage)
    for k in range(len(leading)):
        leading[k] = theta[dense[k]] if k < len(dense) else 0.0
    sums = dot(shrinkage, theta) - scale * dot(pull, step), dot(shrinkage, step), 0.0, 0.0, 0.0, 0.0
    for start in range(0, len(rows), stride):
        end = min(start + BLOCK, len(rows))
        _multiply(rows[start:end], leading, leading_step, logits, moves)
        for k in range(len(dense), rows.shape[1]):
            for i in range(end - start):
                j = np.uint32(rows[start + i, k])
                logits[i] += theta[j] if j else 0.0
                moves[i] += step[j] if j else 0.0
        sums = _add_derivatives(sums, logits, moves, weights[start:end], scale * stride / BLOCK)
    return sums


@vectorised
def _multiply(rows: Floats, u: Floats, v: Floats, by_u: Floats, by_v: Floats) -> None:
    """Write the rows' products with two vectors, from one reading of each row."""
    for i in range(len(rows)):
        with_u = with_v = 0.0
        for k in range(len(u)):
            with_u += rows[i, k] * u[k]
            with_v += rows[i, k] * v[k]
        by_u[i], by_v[i] = with_u, with_v


@vectorised
def _add_derivatives(
    sums: Sums, logits: Floats, moves: Floats, weights: Floats, scale: float
) -> Sums:
    """Add these rows to c1 to c5, and to Σ (ℓ‴·b²)² / ℓ″, where b is a row's move in one step."""
    (c1, c2, c3, c4, c5, turn), pairs = sums, weights.flat  # SIMD needs to know the stride
    for i in range(len(weights)):
        t, zeros, ones = logits[i], scale * pairs[2 * i], scale * pairs[2 * i + 1]
        (p, q), b = sigmoid_at(t, lesser_odds(t)), moves[i]
        second = (zeros + ones) * p * q * b * b
        c1 += (zeros * p - ones * q) * b
        c2 += second
        c3 += second * b * (q - p)
        c4 += second * b * b * (1.0 - 6.0 * p * q)
        turn += second * (b * (q - p)) ** 2
        # A row that moves far may come out of saturation, and then stands like a wall.
        wall = min(max(2.0 * abs(b) - 2.0, 0.0), min(abs(t), 700.0))
        c5 += second * b * b * abs(b) / lesser_odds(wall)  # times exp(wall)
    return c1, c2, c3, c4, c5, turn


@kernel
def plausibility(line: Fields, boundary: float, sign: float) -> Estimate:
    """Return π₊, or with a `sign` of −1 π₋, from a `Quartic`'s fields, at this boundary's logit."""
    t, spread, c1, c2, c3, c4, c5, leaving, stale, _ = line
    t, c1, c3 = sign * (t - boundary), sign * c1, sign * c3
    centre, width = t - spread * c1 / c2, spread / math.sqrt(c2)
    root = crossing(centre, width, 0.0)
    s = (root - centre) / spread
    # Far out a polynomial says nothing, but convexity does: g rises at least as its tangent.
    near = min(s, _FURTHEST)
    at = near - c1 / c2
    correction = at**3 * (c3 / 6.0 + c4 * at / 24.0)
    error = _remainder(at, near, c5, leaving, stale)
    if s > near:
        g = (0.5 * c2 * near**2 + correction - error) * s / near
        return support(root), max(math.exp(min(-g, 700.0)), support(root))
    slope = at**2 * (c3 / 2.0 + c4 * at / 6.0)
    if not abs(slope) <= 0.5 * c2 * max(s, 0.1):
        return 0.0, 1.0
    # Add the correction's tangent to the parabola, and cross again.
    centre -= spread * slope / c2
    root = crossing(centre, width, correction - slope * s - 0.5 * slope**2 / c2)
    pi = support(root)
    error = pi * math.expm1(min(error, 700.0)) * sensitivity(pi, s, spread)
    return pi, error + 1e-3 * abs(correction)


@inlined
def _remainder(at: float, s: float, c5: float, leaving: float, stale: float) -> float:
    """Return how far the profile may be from the quartic at `at`, s from its lowest point."""
    return c5 * abs(at) ** 5 / 120.0 + 0.25 * (0.5 * leaving * s**2 + stale * (s + 0.5)) ** 2
