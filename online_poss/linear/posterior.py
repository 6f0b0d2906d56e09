"""The negative log-posterior f(θ), and its derivatives."""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats, Ints, inlined, kernel, routine, vector_kernel, vectorised
from online_poss.linear.algebra import add_scaled, dot, matvec, vecmat
from online_poss.linear.columns import prior_precision, prior_product
from online_poss.linear.series import lesser_odds, log_one_plus

BLOCK = 128  # rows that are taken at a time, so that they stay in cache


class Posterior(NamedTuple):
    """f(θ) = scale·(Σ loss(θ·row) + ½·θᵀ·folded·θ − pull·θ) + the prior's quadratic."""

    rows: Floats  # as they are stored; see `columns`
    weights: Floats  # of each row with label 0, and with label 1
    dense: Ints  # the numbers of the dense columns
    scale: float
    folded: Floats  # empty until rows have been folded
    pull: Floats
    columns: np.ndarray  # whose moments shape the prior
    l2: float


@inlined
def sigmoid(t: float) -> tuple[float, float]:
    """Return σ(t) and σ(−t), each with all its digits."""
    return sigmoid_at(t, math.exp(-abs(t)))


@inlined
def sigmoid_at(t: float, odds: float) -> tuple[float, float]:
    """Return `sigmoid`, given exp(−|t|)."""
    likely = 1.0 / (1.0 + odds)
    return (likely, odds * likely) if t >= 0.0 else (odds * likely, likely)


@kernel
def evaluate(posterior: Posterior, theta: Floats) -> tuple[float, Floats, Floats]:
    """Return f(θ), its gradient, and the curvature of each row's loss, from one pass."""
    rows, weights, dense, scale, _, pull, _, _ = posterior
    gradient, curvature, work = np.empty(len(theta)), np.empty(len(rows)), np.empty(BLOCK)
    leading, sums = np.empty(rows.shape[1]), np.empty(rows.shape[1])
    penalise(posterior, theta, leading, gradient)
    value = 0.5 * dot(theta, gradient) - scale * dot(pull, theta)
    add_scaled(-scale, pull, gradient)
    for start in range(0, len(rows), BLOCK):
        block = rows[start : start + BLOCK]
        matvec(block, leading, work)
        for k in range(len(dense), block.shape[1]):
            for i in range(len(block)):
                j = np.uint32(block[i, k])
                work[i] += theta[j] if j else 0.0
        value += _losses(work, weights[start : start + BLOCK], scale, curvature[start:])
        vecmat(work, block, sums)
        for k in range(len(dense)):
            gradient[dense[k]] += sums[k]
        for k in range(len(dense), block.shape[1]):
            for i in range(len(block)):
                j = np.uint32(block[i, k])
                gradient[j] += work[i] if j else 0.0
    return value, gradient, curvature


@routine
def penalise(posterior: Posterior, vector: Floats, leading: Floats, out: Floats) -> None:
    """Write a vector's product with the Hessian of the prior and the folded rows to `out`.

    It also writes the vector's dense entries to `leading`, in the order of a stored row.
    """
    _, _, dense, scale, folded, _, columns, l2 = posterior
    for k in range(len(leading)):
        leading[k] = vector[dense[k]] if k < len(dense) else 0.0
    prior_product(columns, l2, vector, out)
    for j in range(len(folded)):
        out[j] += scale * dot(folded[j], vector)


@vectorised
def _losses(logits: Floats, weights: Floats, scale: float, curvature: Floats) -> float:
    """Return the rows' total loss. Write their curvatures, and their slopes over the logits."""
    loss, pairs = 0.0, weights.flat  # SIMD needs to know the stride
    for i in range(len(weights)):
        t, zeros, ones = logits[i], scale * pairs[2 * i], scale * pairs[2 * i + 1]
        odds = lesser_odds(t)
        p, q = sigmoid_at(t, odds)
        loss += (zeros if t > 0.0 else ones) * abs(t) + (zeros + ones) * log_one_plus(odds)
        logits[i] = zeros * p - ones * q
        curvature[i] = (zeros + ones) * p * q
    return loss


@np.errstate(under="ignore")  # saturated rows have next to no curvature
def hessian(posterior: Posterior, curvature: Floats) -> Floats:
    """Return H, from the curvatures that `evaluate` gave."""
    rows, _, dense, scale, folded, pull, columns, l2 = posterior
    corner, roots = prior_precision(columns, dense, l2), np.sqrt(curvature)
    step = min(max(len(rows) // 8, BLOCK), 8 * BLOCK)  # in pieces, to copy little
    for start in range(0, len(rows), step):
        block = roots[start : start + step, None] * rows[start : start + step, : len(dense)]
        corner += block.T @ block
    total = corner
    if len(dense) < len(pull):
        total, border = np.zeros((len(pull), len(pull))), np.zeros((len(pull), len(dense)))
        np.fill_diagonal(total, l2)
        _add_category_products(total, border, rows, curvature)
        border[dense] = corner
        total[:, dense], total[dense] = border, border.T
    if len(folded):
        total += scale * folded
    return total


@vector_kernel
def _add_category_products(pairs: Floats, border: Floats, rows: Floats, curvature: Floats) -> None:
    """Add the rows' Hessian for listed categories with each other, and with the dense columns.

    Missing categories add to row and column 0, which are for the caller to overwrite.
    """
    n_dense = border.shape[1]
    for i in range(len(rows)):
        h = curvature[i]
        for k in range(n_dense, rows.shape[1]):
            j = np.uint32(rows[i, k])
            for other in range(n_dense):
                border[j, other] += h * rows[i, other]
            for other in range(n_dense, rows.shape[1]):
                pairs[j, np.uint32(rows[i, other])] += h
