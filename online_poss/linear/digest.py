"""A stand-in for the posterior whose cost does not grow with the number of rows.

Nearly all that is not quadratic in f comes from a few rows: outliers, and those of rare kinds. A
digest keeps these as they are, with all rows that came after the last refit. It folds the others,
the *bulk*, into a quadratic. For each answer, a sample of the bulk shows what that left out.
"""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats
from online_poss.linear import folding, quartic
from online_poss.linear.covariance import invert
from online_poss.linear.laplace import sensitivity
from online_poss.linear.posterior import BLOCK, Posterior, evaluate, hessian
from online_poss.linear.support import HOPELESS

_KEPT, _SAMPLED = 1024, 384  # rows; with fewer, too many answers on ward data need all the rows
_UNSEEN_SHARE = 0.1  # of an event's evidence, which the noise of the sample could hide
_FURTHEST = 4.0  # standard errors, beyond which a plausibility is far below tol
_LITTLE = 0.1  # a row's curvature at the base rate; near 0.25, digests added a tenth to the time
_ROW_COST = 30  # a row's loss takes as long as so many products


def pays(weights: Floats, width: int, size: int) -> bool:
    """Return whether a digest of rows with these weights would repay its making.

    It must save most of an answer's work, for rows of this width and `size` columns. The rows must
    also each say little, as when they are light or a class is rare. Otherwise the quadratic soon
    serves most answers by itself.
    """
    zeros, ones = weights.sum(axis=0)
    saves = (len(weights) - 3 * (_KEPT + _SAMPLED)) * (width + _ROW_COST) > 6 * size**2
    return saves and bool(zeros * ones < _LITTLE * len(weights) * (zeros + ones))


class Digest:
    """Folds the bulk of the rows that a posterior had at its last refit.

    It uses nothing that has changed since, so it is the same whenever it is made.

    Parameters
    ----------
    settled
        The weights that the first rows had then.
    widest
        The mask of the columns that a covariance absorbs.
    """

    @np.errstate(under="ignore")
    def __init__(self, posterior: Posterior, settled: Floats, widest: np.ndarray) -> None:
        columns, rows = posterior.columns.copy(), posterior.rows[: len(settled)]
        columns[["average", "variance"]] = columns[["fitted_average", "fitted_variance"]]
        then = posterior._replace(rows=rows, weights=settled, scale=1.0, columns=columns)
        theta = columns["fitted"].copy()
        covariance = invert(hessian(then, evaluate(then, theta)[2]), widest)
        t, spread = folding.logits(then, theta, covariance)
        # An outlier that lies deep in saturation may still stand like a wall, some way out.
        curvature = folding.reachable_curvature(settled, t, spread * spread.clip(1.0, _FURTHEST))
        in_bulk = ~folding.least_quadratic(curvature, spread, _KEPT)

        self._bulk = settled * in_bulk[:, None]
        precision, pull = folding.quadratic(then._replace(weights=self._bulk), theta)
        self._folded = precision + then.folded if len(then.folded) else precision
        self._pull = pull + then.pull

        chances = folding.inclusion(curvature * spread**2 * in_bulk, _SAMPLED)
        drawn = folding.draw(chances)
        sample = then._replace(rows=rows[drawn], weights=self._bulk[drawn] / chances[drawn, None])
        its_precision, its_pull = folding.quadratic(sample, theta)
        # The sample's loss, less its own quadratic, estimates the loss that folding leaves out.
        self._left_out = sample._replace(folded=-its_precision, pull=-its_pull, l2=0.0)
        self._unsampled = precision - its_precision

    def shorten(self, posterior: Posterior) -> Posterior:
        """Return the present posterior with the bulk folded."""
        weights = posterior.weights.copy()
        weights[: len(self._bulk)] -= self._bulk
        kept = np.flatnonzero(weights[:, 0] + weights[:, 1])
        return posterior._replace(
            rows=posterior.rows.take(kept, axis=0),
            weights=weights.take(kept, axis=0),
            folded=self._folded,
            pull=self._pull,
        )

    def omission(self, theta: Floats, step: Floats, spread: float) -> "Omission":
        """Return what folding leaves out along a line from θ, whose steps move a logit by `spread`.

        Faded weights count in full, which errs on the safe side.
        """
        c1, c2, c3, c4, _, _ = quartic.derivatives(self._left_out, theta, step, BLOCK)
        # Evidence that the sample misses may lie in a few rows like the event itself. A share μ of
        # that kind gives a third derivative of up to μ²·spread.
        unseen = abs(float(step @ self._unsampled @ step)) + _UNSEEN_SHARE
        return Omission(spread, c1, c2, c3, c4, unseen**2 * spread)


class Omission(NamedTuple):
    """The derivatives of what a digest leaves out of f along a line, and the doubt of the third."""

    spread: float
    c1: float
    c2: float
    c3: float
    c4: float
    doubt: float

    def of_profile(self, s: float) -> float:
        """Return how far the profile may be off, s steps along the line."""
        _, c1, c2, c3, c4, doubt = self
        found = s * (c1 + s * (c2 / 2.0 + s * (c3 / 6.0 + s * c4 / 24.0)))
        return abs(found) + doubt * abs(s) ** 3 / 6.0

    def of_plausibility(self, pi: float, sign: float) -> float:
        """Return how far π₊, or with a `sign` of −1 π₋, may be off if it was found to be `pi`."""
        pi = max(pi, math.exp(-HOPELESS))
        s = math.sqrt(-2.0 * math.log(pi))
        growth = math.expm1(min(self.of_profile(sign * s), 2.0 * HOPELESS))
        return pi * growth * sensitivity(pi, s, self.spread)
