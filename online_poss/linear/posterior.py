"""The negative log-posterior f(θ), and its derivatives."""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats, inner, kernel, vector_kernel
from online_poss.linear.algebra import dot, mix, times, transposed_times
from online_poss.linear.series import lesser_odds, log_one_plus

BLOCK = 128  # rows that are taken at a time, so that they stay in cache


class Posterior(NamedTuple):
    """f(θ) = scale·Σ loss(θ·row) + ½·θᵀ·precision·θ − pull·θ.

    The quadratic term holds the prior and the rows that were folded away.
    """

    rows: Floats
    weights: Floats  # of each row with label 0, and with label 1
    scale: float
    precision: Floats
    pull: Floats


@inner
def chances(t: float) -> tuple[float, float]:
    """σ(t) and σ(−t), each with all its digits."""
    return chances_at(t, math.exp(-abs(t)))


@inner
def chances_at(t: float, odds: float) -> tuple[float, float]:
    """`chances`, given exp(−|t|)."""
    likely = 1.0 / (1.0 + odds)
    return (likely, odds * likely) if t >= 0.0 else (odds * likely, likely)


@kernel
def evaluate(posterior: Posterior, theta: Floats) -> tuple[float, Floats, Floats]:
    """f(θ), its gradient, and the curvature of each row's loss, in one pass."""
    rows, weights, scale, precision, pull = posterior
    shrinkage = times(precision, theta)
    value = 0.5 * dot(theta, shrinkage) - dot(pull, theta)
    gradient = mix(1.0, shrinkage, -1.0, pull)
    curvature = np.empty(len(rows))
    for start in range(0, len(rows), BLOCK):
        block = rows[start : start + BLOCK]
        loss, slopes = _losses(
            times(block, theta), weights[start:].ravel(), scale, curvature[start:]
        )
        value += loss
        gradient = mix(1.0, gradient, 1.0, transposed_times(block, slopes))
    return value, gradient, curvature


@vector_kernel
def _losses(logits: Floats, pairs: Floats, scale: float, curvature: Floats) -> tuple[float, Floats]:
    """The rows' total loss and their slopes. It writes their curvatures."""
    loss, slopes = 0.0, np.empty(len(logits))
    for i in range(len(logits)):
        t, zeros, ones = logits[i], scale * pairs[2 * i], scale * pairs[2 * i + 1]
        odds = lesser_odds(t)
        p, q = chances_at(t, odds)
        loss += (zeros if t > 0.0 else ones) * abs(t) + (zeros + ones) * log_one_plus(odds)
        slopes[i] = zeros * p - ones * q
        curvature[i] = (zeros + ones) * p * q
    return loss, slopes


@np.errstate(under="ignore")  # saturated rows have next to no curvature
def hessian(posterior: Posterior, curvature: Floats) -> Floats:
    """H, from the curvatures that `evaluate` gave."""
    rows, total = posterior.rows, posterior.precision.copy()
    step = min(max(len(rows) // 8, BLOCK), 8 * BLOCK)  # in pieces, to copy little
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        total += (curvature[start : start + step, None] * block).T @ block
    return total
