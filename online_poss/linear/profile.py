"""The profile likelihood of a linear function t = θ·x, found exactly.

R(t) is the best relative posterior among all θ with that t, and g = −ln R is convex. A plausibility
is where R meets the support, and an interval is a cut of R.
"""

import math

from online_poss._jit import Floats, kernel
from online_poss.linear.algebra import dot, mix
from online_poss.linear.newton import (
    ARMIJO,
    MAX_STEPS,
    SHORTEST,
    Effort,
    Metric,
    Mode,
    bfgs,
    metric_of,
    rounding,
    true_covariance,
    unwhiten,
    whiten,
)
from online_poss.linear.posterior import Posterior, evaluate
from online_poss.linear.support import HOPELESS, crossing, neg_log_support

_NO_CONVERGENCE = "the profile search did not converge; a larger l2 would steady it"


class Profile:
    """A walk along the profile from the best fit toward larger t. For the other side, negate x.

    `unknown` is the variance of a further term in t, which has only a Gaussian prior.
    """

    def __init__(
        self, posterior: Posterior, mode: Mode, x: Floats, unknown: float, effort: Effort
    ) -> None:
        self._posterior, self._mode, self._effort = posterior, mode, effort
        self._x, self._unknown = x, unknown
        self._metric, self._updates, self._steps = metric_of(mode.covariance, effort), 0, 0
        self._theta, self._gradient, self._curvature = mode.theta, 0.0 * x, mode.curvature
        self._excess = 0.0  # f − f(θ̂)
        self._slope = 0.0  # of g, which is the Lagrange multiplier on t

    def plausibility(self, boundary: float) -> float:
        """π₊, at the threshold whose logit is `boundary`."""
        return math.exp(-self._descend(boundary, False, 0.0))

    def upper_bound(self, z: float, limit: float = math.inf) -> float:
        """The largest t at which g is at most z²/2, clipped to ±limit."""
        centre, whitened = dot(self._theta, self._x), whiten(self._metric, 0, self._x)
        low, high, stride = max(centre, -limit), math.inf, 4.0
        t = centre + z * math.sqrt(dot(whitened, whitened) + self._unknown)
        for _ in range(MAX_STEPS):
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

    def _descend(self, boundary: float, pinned: bool, height: float) -> float:
        """The least of max(g, −ln support) past `boundary`; if `pinned`, g at the boundary.

        Each step replaces f by a quadratic, solves the problem for it exactly, and moves toward
        that solution for as far as the true value falls. Values above `height` need fewer digits.
        """
        posterior, mode, unknown = self._posterior, self._mode, self._unknown
        accuracy = self._effort.accuracy + 10 * rounding(mode.value)
        t, merit = 0.0, math.inf
        for step in range(MAX_STEPS):
            here = self._theta, self._gradient, self._excess
            whitened, move, aim, aim_slope, promise = _plan(
                self._metric, self._updates, *here, self._x, unknown, boundary, pinned
            )
            decrease = merit - promise
            if decrease <= 0.1 and decrease * math.exp(min(height - promise, 0.0)) <= accuracy:
                self._slope = aim_slope
                return promise
            share = 1.0
            while True:
                trial = self._theta + share * move
                new_t = (1 - share) * t + share * aim
                slope = (1 - share) * self._slope + share * aim_slope
                value, gradient, curvature = evaluate(posterior, trial)
                new_merit = value - mode.value + 0.5 * unknown * slope**2
                if not pinned:
                    new_merit = max(new_merit, neg_log_support(new_t))
                if not step or new_merit < merit - ARMIJO * share * decrease - rounding(value):
                    break
                share *= 0.5
                if share < SHORTEST:
                    return merit
            change = gradient - self._gradient
            self._theta, self._gradient, self._curvature = trial, gradient, curvature
            self._excess, self._slope, t, merit = value - mode.value, slope, new_t, new_merit
            self._correct_metric(share, whitened, move, change)
        raise ArithmeticError(_NO_CONVERGENCE)

    def _correct_metric(self, share: float, whitened: Floats, move: Floats, change: Floats) -> None:
        self._steps += 1
        if self._steps % self._effort.patience:
            self._updates = bfgs(self._metric, self._updates, share, whitened, move, change)
        else:
            covariance = true_covariance(self._posterior, self._curvature, self._mode.covariance)
            self._metric, self._updates = metric_of(covariance, self._effort), 0


@kernel
def _plan(
    metric: Metric,
    updates: int,
    theta: Floats,
    gradient: Floats,
    excess: float,
    x: Floats,
    unknown: float,
    boundary: float,
    pinned: bool,
) -> tuple[Floats, Floats, float, float, float]:
    """The solution for the quadratic at θ: the move (whitened and plain), t, slope and value."""
    white_x, white_gradient = whiten(metric, updates, x), whiten(metric, updates, gradient)
    variance = dot(white_x, white_x) + unknown
    centre = dot(theta, x) - dot(white_x, white_gradient) - boundary
    floor = excess - 0.5 * dot(white_gradient, white_gradient)
    t = 0.0 if pinned else crossing(centre, math.sqrt(variance), floor)
    slope = (t - centre) / variance
    whitened = white_x
    mix(slope, whitened, -1.0, white_gradient)
    value = floor + 0.5 * slope * (t - centre)
    if not pinned:
        value = max(value, neg_log_support(t))
    return whitened, unwhiten(metric, updates, whitened), t, slope, value
