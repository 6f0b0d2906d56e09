"""The negative log-posterior f(θ), and its derivatives."""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats, inner, kernel
from online_poss.linear.algebra import dot, mix, times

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
    odds = math.exp(-abs(t))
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
        logits, slopes = np.dot(block, theta), np.empty(len(block))
        for i in range(len(block)):
            t, zeros, ones = logits[i], scale * weights[start + i, 0], scale * weights[start + i, 1]
            p, q = chances(t)
            unlikely = min(p, q)
            least_loss = unlikely if unlikely < 1e-8 else -math.log(1.0 - unlikely)
            value += (zeros if t > 0.0 else ones) * abs(t) + (zeros + ones) * least_loss
            slopes[i] = zeros * p - ones * q
            curvature[start + i] = (zeros + ones) * p * q
        gradient = mix(1.0, gradient, 1.0, np.dot(slopes, block))
    return value, gradient, curvature


@kernel
def hessian(posterior: Posterior, curvature: Floats) -> Floats:
    """H, from the curvatures that `evaluate` gave."""
    rows, total = posterior.rows, posterior.precision.copy()
    size = len(total)
    for start in range(0, len(rows), BLOCK):
        block = rows[start : start + BLOCK]
        weighted = np.empty(block.shape)
        for i in range(len(block)):
            h = curvature[start + i]
            for j in range(size):
                weighted[i, j] = h * block[i, j]
        part = np.dot(weighted.T, block)
        for i in range(size):
            for j in range(size):
                total[i, j] += part[i, j]
    return total
