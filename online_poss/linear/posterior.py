"""The negative log-posterior f(θ), and its derivatives."""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats, Ints, inner, kernel, vector_kernel
from online_poss.linear.algebra import dot, matvec, mix, vecmat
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


@inner
def sigmoid(t: float) -> tuple[float, float]:
    """σ(t) and σ(−t), each with all its digits."""
    return sigmoid_at(t, math.exp(-abs(t)))


@inner
def sigmoid_at(t: float, odds: float) -> tuple[float, float]:
    """`sigmoid`, given exp(−|t|)."""
    likely = 1.0 / (1.0 + odds)
    return (likely, odds * likely) if t >= 0.0 else (odds * likely, likely)


@kernel
def evaluate(posterior: Posterior, theta: Floats) -> tuple[float, Floats, Floats]:
    """f(θ), its gradient, and the curvature of each row's loss, in one pass."""
    rows, weights, dense, scale, _, pull, _, _ = posterior
    leading = gather(theta, dense)
    shrinkage = penalty_product(posterior, theta, leading)
    value = 0.5 * dot(theta, shrinkage) - scale * dot(pull, theta)
    gradient = mix(1.0, shrinkage, -scale, pull)
    curvature = np.empty(len(rows))
    for start in range(0, len(rows), BLOCK):
        block = rows[start : start + BLOCK]
        logits = matvec(block, leading)
        add_categories(logits, block, len(dense), theta)
        loss, slopes = _losses(logits, weights[start:].ravel(), scale, curvature[start:])
        value += loss
        sums = vecmat(slopes, block, len(dense))
        for k in range(len(dense)):
            gradient[dense[k]] += sums[k]
        for i in range(len(block)):
            for k in range(len(dense), block.shape[1]):
                j = np.uint32(block[i, k])
                if j:
                    gradient[j] += slopes[i]
    return value, gradient, curvature


@kernel
def gather(vector: Floats, dense: Ints) -> Floats:
    """The entries for the dense columns."""
    leading = np.empty(len(dense))
    for k in range(len(dense)):
        leading[k] = vector[dense[k]]
    return leading


@vector_kernel
def add_categories(products: Floats, rows: Floats, n_dense: int, vector: Floats) -> None:
    """Complete the products of stored rows with a vector, given those of their dense parts."""
    for k in range(n_dense, rows.shape[1]):
        for i in range(len(rows)):
            j = np.uint32(rows[i, k])
            if j:
                products[i] += vector[j]


@inner
def penalty_product(posterior: Posterior, vector: Floats, leading: Floats) -> Floats:
    """The Hessian of the prior and the folded rows, times a vector with these dense entries."""
    product, shrunk = mix(posterior.l2, vector, 0.0, vector), matvec(posterior.prior, leading)
    for k in range(len(leading)):
        product[posterior.dense[k]] = shrunk[k]
    if len(posterior.folded):
        return mix(1.0, product, posterior.scale, matvec(posterior.folded, vector))
    return product


@vector_kernel
def _losses(logits: Floats, pairs: Floats, scale: float, curvature: Floats) -> tuple[float, Floats]:
    """The rows' total loss and their slopes. It writes their curvatures."""
    loss, slopes = 0.0, np.empty(len(logits))
    for i in range(len(logits)):
        t, zeros, ones = logits[i], scale * pairs[2 * i], scale * pairs[2 * i + 1]
        odds = lesser_odds(t)
        p, q = sigmoid_at(t, odds)
        loss += (zeros if t > 0.0 else ones) * abs(t) + (zeros + ones) * log_one_plus(odds)
        slopes[i] = zeros * p - ones * q
        curvature[i] = (zeros + ones) * p * q
    return loss, slopes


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
    """Add the rows' Hessian for categories with each other, and with the dense columns.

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
