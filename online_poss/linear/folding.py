"""What becomes of rows for which there is no room."""

import math

import numpy as np

from online_poss._jit import Floats, Ints
from online_poss.linear.posterior import Posterior, evaluate, hessian
from online_poss.linear.updates import Fit

Quadratic = tuple[Floats, Floats]  # ½·θᵀ·precision·θ − pull·θ


def quadratic(posterior: Posterior, theta: Floats) -> Quadratic:
    """The quadratic that matches the loss of the posterior's rows, and no more, at θ."""
    rows, weights, dense, _, _, pull, prior, _ = posterior
    part = Posterior(rows, weights, dense, 1.0, np.zeros((0, 0)), 0.0 * pull, 0.0 * prior, 0.0)
    _, gradient, curvature = evaluate(part, theta)
    precision = hessian(part, curvature)
    return precision, precision @ theta - gradient


def condense(posterior: Posterior, fit: Fit, size: int) -> tuple[Floats, Floats, Quadratic]:
    """At most `size` rows with their weights, and a quadratic, that stand for all the rows."""
    rows, weights = posterior.rows, posterior.weights
    if _is_lopsided(weights):
        cut = len(rows) - size // 2
        picked, shares = _sample(weights[:cut], size // 4)
        nothing = quadratic(posterior._replace(rows=rows[:0], weights=weights[:0]), fit.theta)
        return np.vstack([rows[picked], rows[cut:]]), np.vstack([shares, weights[cut:]]), nothing
    cut = len(rows) - size
    older = posterior._replace(rows=rows[:cut], weights=weights[:cut])
    return rows[cut:], weights[cut:], quadratic(older, fit.theta)


def _is_lopsided(weights: Floats) -> bool:
    """Whether the older and the newer rows differ grossly in their labels, or either has but one.

    The fit is then far from where it will end, and a quadratic taken here would mislead.
    """
    older, newer = (half.sum(axis=0) for half in np.array_split(weights, 2))
    if not (older.all() and newer.all()):
        return True
    return abs(math.log(older[1] / older[0] * newer[0] / newer[1])) > 1.5


def _sample(weights: Floats, size: int) -> tuple[Ints, Floats]:
    """A systematic sample of `size` rows for each label, reweighted to keep each label's total."""
    picked, shares = [], []
    for label, total in enumerate(weights.sum(axis=0)):
        if total:
            marks = (np.arange(size) + 0.5) * total / size
            picked.append(np.searchsorted(weights[:, label].cumsum(), marks))
            shares.append(np.outer(np.full(size, total / size), np.arange(2) == label))
    return np.concatenate(picked), np.vstack(shares)
