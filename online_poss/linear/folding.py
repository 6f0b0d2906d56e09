"""What becomes of rows for which there is no room.

They are folded: replaced by the quadratic that matches their loss at the present fit. That holds
while their logits move little, so the rows that it would describe worst are kept.

While a class is rare, the fit is still far from where it will end, and no quadratic holds. But most
rows then say next to nothing, so a weighted sample stands for them at almost no loss.
"""

import math

import numpy as np
from scipy.special import expit

from online_poss._jit import Floats
from online_poss.linear.covariance import Covariance
from online_poss.linear.posterior import BLOCK, Posterior, evaluate, hessian

_NEGLIGIBLE = 0.01  # the variance that a sample may add to the fit, as a share of its own


def quadratic(posterior: Posterior, theta: Floats) -> tuple[Floats, Floats]:
    """Return the precision and the pull that match the loss of the rows alone at θ."""
    part = posterior._replace(scale=1.0, folded=np.zeros((0, 0)), pull=0.0 * posterior.pull, l2=0.0)
    _, gradient, curvature = evaluate(part, theta)
    precision = hessian(part, curvature)
    return precision, precision @ theta - gradient


@np.errstate(under="ignore")
def condense(
    posterior: Posterior, theta: Floats, covariance: Covariance, size: int, unsettled: bool
) -> tuple[np.ndarray, Floats, np.ndarray]:
    """Return a mask of at most `size` rows to keep, their new weights, and the rows to fold.

    If the fit is known to be `unsettled`, none are folded.
    """
    weights, (t, spread) = posterior.weights, logits(posterior, theta, covariance)
    curvature = reachable_curvature(weights, t, spread)

    # Each label gets a part of the sample, and the rest goes by what rows tell about the fit.
    needs = np.column_stack([weights, curvature * spread])
    chances = inclusion(needs @ (1 / np.maximum(needs.sum(axis=0), 1e-300)), size)
    pulls = (weights[:, 0] * expit(t) - weights[:, 1] * expit(-t)) * spread
    if unsettled or (1 / chances - 1) @ pulls**2 <= _NEGLIGIBLE * len(theta):
        kept = draw(chances)
        return kept, weights[kept] / chances[kept, None], np.zeros(len(t), bool)
    kept = least_quadratic(curvature, spread, size)
    return kept, weights[kept], ~kept


def reachable_curvature(weights: Floats, t: Floats, reach: Floats) -> Floats:
    """Return the greatest curvature of each row's loss within `reach` of its logit t."""
    nearest = np.maximum(np.abs(t) - reach, 0.0)
    return weights.sum(axis=1) * expit(nearest) * expit(-nearest)


def least_quadratic(curvature: Floats, spread: Floats, size: int) -> np.ndarray:
    """Return a mask of the `size` rows that a quadratic describes worst.

    Its error grows with the third power of the move of a row's logit.
    """
    worst = np.zeros(len(spread), bool)
    worst[np.argsort(curvature * spread**3, kind="stable")[-size:]] = True
    return worst


def is_lopsided(weights: Floats) -> bool:
    """Return whether the older and newer rows differ grossly in labels, or either has only one.

    The fit is then far from where it will end, as in a file that is sorted by label.
    """
    older, newer = (half.sum(axis=0) for half in np.array_split(weights, 2))
    if not (older.all() and newer.all()):
        return True
    return abs(math.log(older[1] / older[0] * newer[0] / newer[1])) > 1.5


def inclusion(needs: Floats, size: int) -> Floats:
    """Return probabilities that sum to `size`, in proportion to `needs` but none above 1."""
    needs = np.maximum(needs, 1e-100)
    rising = np.sort(needs)
    # For each count of rows that are taken for certain, the need at which a row is.
    bars = rising.cumsum()[::-1][:size] / np.arange(size, 0, -1)
    return np.minimum(needs / bars.min(), 1.0)


def draw(chances: Floats) -> np.ndarray:
    """Return the mask of a systematic sample, in which each row has its chance."""
    return np.diff(np.floor(chances.cumsum() + 0.5), prepend=0.0) > 0


def logits(posterior: Posterior, theta: Floats, covariance: Covariance) -> tuple[Floats, Floats]:
    """Return each row's logit, and its standard error."""
    rows, dense, (factor, diagonal) = posterior.rows, posterior.dense, covariance
    by_column = np.column_stack([theta, factor])
    t, variance = np.empty(len(rows)), np.empty(len(rows))
    for start in range(0, len(rows), BLOCK):
        block = slice(start, start + BLOCK)
        products = rows[block, : len(dense)] @ by_column[dense]
        listed = rows[block, len(dense) :].astype(int)
        for numbers in listed.T:
            products += by_column[numbers] * (numbers > 0)[:, None]
        t[block] = products[:, 0]
        variance[block] = np.sum(products[:, 1:] ** 2, axis=1) + diagonal[listed].sum(axis=1)
    return t, np.sqrt(variance)
