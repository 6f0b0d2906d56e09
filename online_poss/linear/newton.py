"""The exact answers: the best fit, and the plausibility of a class from the profile.

Both searches start from a covariance factor that may be out of date. They correct it by BFGS
updates, and now and then replace it by the true one. Python steers, since a step is a pass over all
rows, and the passes are kernels.
"""

import math
from typing import NamedTuple

from online_poss._jit import Floats, kernel
from online_poss.linear.algebra import add_outer, dot, inverse_factor, mix, times, transposed_times
from online_poss.linear.crossing import crossing, doubt
from online_poss.linear.posterior import Posterior, evaluate, hessian

_MAX_STEPS = 2000
_ENOUGH = 1e-4  # the share of its promised gain that a step must deliver
_SHORTEST = 1e-20  # a step cut to this share has met rounding error


class Effort(NamedTuple):
    """How hard a search tries."""

    accuracy: float
    patience: int  # steps between true Hessians; 1 is Newton's method


CAREFUL = Effort(1e-11, 1)


class Mode(NamedTuple):
    """The best fit: θ̂, f(θ̂), a factor of the covariance there, and the rows' curvatures."""

    theta: Floats
    value: float
    factor: Floats
    curvature: Floats


def find_mode(posterior: Posterior, theta: Floats, factor: Floats, effort: Effort) -> Mode:
    """Minimise f."""
    accuracy, patience = effort
    value, gradient, curvature = evaluate(posterior, theta)
    factor = factor.copy()
    for step in range(1, _MAX_STEPS):
        if step % patience == 0:
            factor = inverse_factor(hessian(posterior, curvature))
        whitened = times(factor, gradient)
        newton, gain = transposed_times(factor, whitened), 0.5 * dot(whitened, whitened)
        if gain <= accuracy + 10 * _rounding(value):
            return Mode(theta - newton, value - gain, factor, curvature)
        share = 1.0
        while True:
            trial = mix(1.0, theta, -share, newton)
            new_value, new_gradient, new_curvature = evaluate(posterior, trial)
            if new_value < value - _ENOUGH * share * gain - _rounding(value):
                break
            share *= 0.5
            if share < _SHORTEST:
                return Mode(theta, value, factor, curvature)
        _bfgs(factor, -share, whitened, newton, gradient, new_gradient)
        theta, value, gradient, curvature = trial, new_value, new_gradient, new_curvature
    raise ArithmeticError("the logistic fit did not converge; a larger l2 would steady it")


def plausibility(
    posterior: Posterior, mode: Mode, x: Floats, unknown: float, effort: Effort
) -> float:
    """π₊ at `x`; `unknown` is the variance of what `x` does not hold.

    Each step replaces f by a quadratic, solves the minimax for it exactly, and moves toward that
    solution for as far as max(−ln R, doubt) really falls. That function is convex.
    """
    accuracy, patience = effort
    theta, factor = mode.theta, mode.factor.copy()
    gradient, curvature = 0.0 * theta, mode.curvature
    excess, t, force = 0.0, 0.0, 0.0  # f − f(θ̂), the logit, and the Lagrange multiplier on it
    merit = math.inf
    for step in range(_MAX_STEPS):
        if step and step % patience == 0:
            factor = inverse_factor(hessian(posterior, curvature))
        whitened, move, aim, aim_force, promise = _plan(factor, theta, gradient, excess, x, unknown)
        gain = merit - promise
        if gain <= 0.1 and gain * math.exp(-promise) <= accuracy + 10 * _rounding(mode.value):
            return math.exp(-promise)
        share = 1.0
        while True:
            trial = mix(1.0, theta, share, move)
            new_t, new_force = (1 - share) * t + share * aim, force + share * (aim_force - force)
            value, new_gradient, curvature = evaluate(posterior, trial)
            new_merit = max(value - mode.value + 0.5 * unknown * new_force**2, doubt(new_t))
            if not step or new_merit < merit - _ENOUGH * share * gain - _rounding(value):
                break
            share *= 0.5
            if share < _SHORTEST:
                return math.exp(-merit)
        _bfgs(factor, share, whitened, move, gradient, new_gradient)
        theta, gradient, excess = trial, new_gradient, value - mode.value
        t, force, merit = new_t, new_force, new_merit
    raise ArithmeticError("the profile search did not converge; a larger l2 would steady it")


def _rounding(value: float) -> float:
    return 1e-15 * abs(value)


@kernel
def _plan(
    factor: Floats, theta: Floats, gradient: Floats, excess: float, x: Floats, unknown: float
) -> tuple[Floats, Floats, float, float, float]:
    """The minimax of the quadratic at θ: the move (whitened and plain), t, force and value."""
    white_x, white_gradient = times(factor, x), times(factor, gradient)
    variance = dot(white_x, white_x) + unknown
    centre = dot(theta, x) - dot(white_x, white_gradient)
    floor = excess - 0.5 * dot(white_gradient, white_gradient)
    t = crossing(centre, math.sqrt(variance), floor)
    force = (t - centre) / variance
    whitened = mix(force, white_x, -1.0, white_gradient)
    value = max(floor + 0.5 * force * (t - centre), doubt(t))
    return whitened, transposed_times(factor, whitened), t, force, value


@kernel
def _bfgs(
    factor: Floats, share: float, whitened: Floats, move: Floats, before: Floats, after: Floats
) -> None:
    """Teach the factor how the gradient changed over the step share·move = share·Wᵀ·whitened."""
    change = mix(1.0, after, -1.0, before)
    bend, length = share * dot(move, change), share**2 * dot(whitened, whitened)
    if bend > 1e-8 * length > 0.0:
        along = mix(share / math.sqrt(bend * length), whitened, -1.0 / bend, times(factor, change))
        add_outer(factor, share, along, move)
