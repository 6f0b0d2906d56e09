"""The negative log-posterior f(θ), and its derivatives."""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats, Ints, allocating, inlined, kernel, vector_kernel
from online_poss.linear.algebra import add_vecmat, dot, matvec, mix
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
    prior: Floats  # its precision on the dense columns
    l2: float  # and on each of the others


@inlined
def sigmoid(t: float) -> tuple[float, float]:
    """σ(t) and σ(−t), each with all its digits."""
    return sigmoid_at(t, math.exp(-abs(t)))


@inlined
def sigmoid_at(t: float, odds: float) -> tuple[float, float]:
    """`sigmoid`, given exp(−|t|)."""
    likely = 1.0 / (1.0 + odds)
    return (likely, odds * likely) if t >= 0.0 else (odds * likely, likely)


@kernel
def evaluate(posterior: Posterior, theta: Floats) -> tuple[float, Floats, Floats]:
    """f(θ), its gradient, and the curvature of each row's loss, in one pass."""
    rows, weights, dense, scale, _, pull, _, _ = posterior
    leading, effects, gradient = arrange(posterior, theta)
    value = 0.5 * dot(theta, gradient) - scale * dot(pull, theta)
    curvature, work = np.empty(len(rows)), np.empty(BLOCK)
    sums, dense_sums = np.zeros(len(theta)), np.zeros(len(dense))
    for start in range(0, len(rows), BLOCK):
        block = rows[start : start + BLOCK]
        logits = work[: len(block)]
        matvec(block, leading, logits)
        for k in range(len(dense), block.shape[1]):
            for i in range(len(block)):
                logits[i] += effects[np.uint32(block[i, k])]
        value += _losses(logits, weights[start:].ravel(), scale, curvature[start:])
        slopes = logits
        add_vecmat(slopes, block, dense_sums)
        for k in range(len(dense), block.shape[1]):
            for i in range(len(block)):
                sums[np.uint32(block[i, k])] += slopes[i]
    for k in range(len(dense)):
        sums[dense[k]] = dense_sums[k]
    for j in range(len(theta)):
        gradient[j] += sums[j] - scale * pull[j]
    return value, gradient, curvature


@allocating
def arrange(posterior: Posterior, vector: Floats) -> tuple[Floats, Floats, Floats]:
    """A vector as a pass needs it: its dense entries, and a copy in which those are 0.

    Third comes its product with the Hessian of the prior and the folded rows.
    """
    dense = posterior.dense
    leading, shrunk = np.zeros(len(dense)), np.zeros(len(dense))
    effects, product = np.zeros(len(vector)), np.zeros(len(vector))
    mix(0.0, effects, 1.0, vector)
    for k in range(len(dense)):
        leading[k], effects[dense[k]] = vector[dense[k]], 0.0
    matvec(posterior.prior, leading, shrunk)
    matvec(posterior.folded, vector, product)
    mix(posterior.scale, product, posterior.l2, effects)
    for k in range(len(dense)):
        product[dense[k]] += shrunk[k]
    return leading, effects, product


@vector_kernel
def _losses(logits: Floats, pairs: Floats, scale: float, curvature: Floats) -> float:
    """The rows' total loss. It writes their curvatures, and their slopes over the logits."""
    loss = 0.0
    for i in range(len(logits)):
        t, zeros, ones = logits[i], scale * pairs[2 * i], scale * pairs[2 * i + 1]
        odds = lesser_odds(t)
        p, q = sigmoid_at(t, odds)
        loss += (zeros if t > 0.0 else ones) * abs(t) + (zeros + ones) * log_one_plus(odds)
        logits[i] = zeros * p - ones * q
        curvature[i] = (zeros + ones) * p * q
    return loss


@np.errstate(under="ignore")  # saturated rows have next to no curvature
def hessian(posterior: Posterior, curvature: Floats) -> Floats:
    """H, from the curvatures that `evaluate` gave."""
    rows, _, dense, scale, folded, pull, prior, l2 = posterior
    corner, roots = prior.copy(), np.sqrt(curvature)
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
