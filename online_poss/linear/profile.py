"""The best fit, and the profile likelihood of a linear function t = θ·x, found exactly.

R(t) is the best relative posterior among all θ with that t, and g = −ln R is convex. A plausibility
is where R meets the support, and an interval is a cut of R. One quasi-Newton search finds all of
these. Python steers it, since a step is a pass over all rows, and the passes are kernels.
"""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats
from online_poss.linear.covariance import Covariance, invert
from online_poss.linear.metric import metric_of, plan
from online_poss.linear.posterior import Posterior, evaluate, hessian
from online_poss.linear.support import HOPELESS, neg_log_support

_MAX_STEPS = 2000  # far more than any search has needed
_ARMIJO = 1e-4  # the customary share of its promised decrease that a step must deliver
_SHORTEST = 1e-20  # a step cut to this share has met rounding error
_ROUNDING = 1e-15  # the relative error of a value of f
_NO_CONVERGENCE = "the logistic fit did not converge; a larger l2 would steady it"


class Effort(NamedTuple):
    """How hard a search tries."""

    accuracy: float
    patience: int  # steps between true Hessians; 1 is Newton's method
    afresh: bool = False  # whether the search for the best fit starts with a true Hessian


CAREFUL = Effort(1e-11, 1, afresh=True)


class Mode(NamedTuple):
    """The best fit: θ̂, f(θ̂), a recent covariance, and the rows' curvatures."""

    theta: Floats
    value: float
    covariance: Covariance
    curvature: Floats


def find_mode(posterior: Posterior, theta: Floats, covariance: Covariance, effort: Effort) -> Mode:
    """Minimise f, starting from θ and a covariance that may be out of date."""
    value, gradient, curvature = evaluate(posterior, theta)
    # With x = 0 the search has no constraint, and it measures f from 0.
    search = Profile(posterior, Mode(theta, 0.0, covariance, curvature), 0.0 * theta, 1.0, effort)
    return search.minimum(value, gradient)


class Profile:
    """A search along the profile from the best fit toward larger t. For the other side, negate x.

    `unknown` is the variance of a further term in t, which has only a Gaussian prior.
    """

    def __init__(
        self, posterior: Posterior, mode: Mode, x: Floats, unknown: float, effort: Effort
    ) -> None:
        self._posterior, self._effort, self._x, self._unknown = posterior, effort, x, unknown
        self._theta, self._least, covariance, self._curvature = mode
        self._gradient = self._change = np.zeros(len(x))
        self._excess = 0.0  # f − f(θ̂)
        self._slope = 0.0  # of g, which is the Lagrange multiplier on t
        self._updates = self._steps = 0  # since the last true Hessian
        self._restart(covariance)

    def minimum(self, value: float, gradient: Floats) -> Mode:
        """Return the best fit, from a start at which f has this value and gradient."""
        self._excess, self._gradient = value, gradient
        if self._effort.afresh:
            self._restart()
        least = self._descend(0.0, True, math.inf, value)
        theta = self._theta + self._metric.moves[self._updates]
        return Mode(theta, least, self._covariance, self._curvature)

    def plausibility(self, boundary: float) -> float:
        """Return π₊ at the threshold whose logit is `boundary`."""
        return math.exp(-self._descend(boundary, False, 0.0))

    def upper_bound(self, z: float, limit: float = math.inf) -> float:
        """Return the largest t at which g is at most z²/2, clipped to ±limit."""
        centre = float(self._theta @ self._x)
        low, high, stride = max(centre, -limit), math.inf, 4.0
        t = centre + z * math.sqrt(self._covariance.variance(self._x) + self._unknown)
        for _ in range(_MAX_STEPS):
            if low >= limit:
                return limit
            # Where rows have saturated, the curvature here says nothing about a long way on.
            t = min(max(t, low), low + stride, limit)
            s = math.sqrt(2.0 * max(self._descend(t, True, 0.5 * z * z), 0.0))
            low, high, stride = (t, high, 4.0 * stride) if s < z else (low, t, stride)
            # √(2g) is all but straight, so Newton's method on it needs few steps.
            step = (z - s) * s / self._slope if min(s, self._slope) > 0.0 else math.inf
            close = math.sqrt(self._effort.accuracy) * max(1.0, abs(t) / HOPELESS)
            if abs(step) <= close and abs(z - s) <= 0.1 * z:
                return min(max(t + step, low), high, limit)
            if high - low <= 0.01 * close:
                return high
            t = t + step if low < t + step < high else 0.5 * (low + high)
        raise ArithmeticError(_NO_CONVERGENCE)

    def _descend(
        self, boundary: float, pinned: bool, height: float, merit: float = math.inf
    ) -> float:
        """Return the least of max(g, −ln support) past `boundary`; if `pinned`, g at the boundary.

        Each step replaces f by a quadratic, solves the problem for it exactly, and moves toward
        that solution for as far as the true value falls. Values above `height` need fewer digits.
        `merit` is the value at the start, if that already meets the constraint.
        """
        t = share = 0.0
        for _ in range(_MAX_STEPS):
            offset = float(self._theta @ self._x) - boundary
            here = self._gradient, self._x, self._unknown, offset, self._excess
            self._updates, aim, aim_slope, promise = plan(
                self._metric, self._updates, share, self._change, *here, pinned
            )
            decrease, rounding = merit - promise, _ROUNDING * abs(self._least + self._excess)
            error = decrease * math.exp(min(height - promise, 0.0))
            if decrease <= 0.1 + 10 * rounding and error <= self._effort.accuracy + 10 * rounding:
                self._slope = aim_slope
                return promise
            share, move = 1.0, self._metric.moves[self._updates]
            while True:
                trial = self._theta + share * move
                new_t = (1 - share) * t + share * aim
                slope = (1 - share) * self._slope + share * aim_slope
                value, gradient, curvature = evaluate(self._posterior, trial)
                new_merit = value - self._least + 0.5 * self._unknown * slope**2
                if not pinned:
                    new_merit = max(new_merit, neg_log_support(new_t))
                if merit == math.inf or new_merit < merit - _ARMIJO * share * decrease - rounding:
                    break
                share *= 0.5
                if share < _SHORTEST:
                    move[:] = 0.0
                    return merit
            self._change = gradient - self._gradient
            self._theta, self._gradient, self._curvature = trial, gradient, curvature
            self._excess, self._slope, t, merit = value - self._least, slope, new_t, new_merit
            self._steps += 1
            if self._steps == self._effort.patience:
                self._restart()
        raise ArithmeticError(_NO_CONVERGENCE)

    def _restart(self, covariance: Covariance | None = None) -> None:
        """Drop the BFGS updates, and go on from this covariance, or else from the true one."""
        self._covariance: Covariance = covariance or invert(
            hessian(self._posterior, self._curvature), self._covariance.diagonal > 0.0
        )
        self._metric = metric_of(self._covariance, self._effort.patience)
        self._updates = self._steps = 0
