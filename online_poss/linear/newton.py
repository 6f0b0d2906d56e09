"""The best fit, by a quasi-Newton search whose steps the profile shares.

A search starts from a covariance that may be out of date. It corrects that by BFGS updates, and now
and then replaces it by the true one. Python steers, since a step is a pass over all rows, and the
passes are kernels.
"""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats, kernel
from online_poss.linear.algebra import add_vecmat, dot, matvec
from online_poss.linear.covariance import Covariance, invert
from online_poss.linear.posterior import Posterior, evaluate, hessian

MAX_STEPS = 2000
ARMIJO = 1e-4  # the share of its promised decrease that a step must deliver
SHORTEST = 1e-20  # a step cut to this share has met rounding error


class Effort(NamedTuple):
    """How hard a search tries."""

    accuracy: float
    patience: int  # steps between true Hessians; 1 is Newton's method


CAREFUL = Effort(1e-11, 1)


class Mode(NamedTuple):
    """The best fit: θ̂, f(θ̂), a recent covariance, and the rows' curvatures."""

    theta: Floats
    value: float
    covariance: Covariance
    curvature: Floats


class Metric(NamedTuple):
    """A factor V of a covariance V·Vᵀ, as V = [W, diag(√δ)] + Σ move·alongᵀ.

    The sum has a term for each BFGS update, so W is never copied or changed.
    """

    factor: Floats
    deviations: Floats
    moves: Floats
    alongs: Floats


def metric_of(covariance: Covariance, effort: Effort) -> Metric:
    """A metric with room for the updates between two true Hessians."""
    factor, diagonal = covariance
    moves = np.zeros((effort.patience, len(factor)))
    return Metric(factor, np.sqrt(diagonal), moves, np.zeros((len(moves), sum(factor.shape))))


def true_covariance(posterior: Posterior, curvature: Floats, old: Covariance) -> Covariance:
    """H⁻¹ at these curvatures, with the same feature absorbed as in `old`."""
    return invert(hessian(posterior, curvature), old.diagonal > 0.0)


def find_mode(posterior: Posterior, theta: Floats, covariance: Covariance, effort: Effort) -> Mode:
    """Minimise f."""
    accuracy, patience = effort
    value, gradient, curvature = evaluate(posterior, theta)
    metric, updates = metric_of(covariance, effort), 0
    for step in range(1, MAX_STEPS):
        if step % patience == 0:
            covariance = true_covariance(posterior, curvature, covariance)
            metric, updates = metric_of(covariance, effort), 0
        whitened = whiten(metric, updates, gradient)
        newton, decrease = unwhiten(metric, updates, whitened), 0.5 * dot(whitened, whitened)
        if decrease <= accuracy + 10 * rounding(value):
            return Mode(theta - newton, value - decrease, covariance, curvature)
        share = 1.0
        while True:
            trial = theta - share * newton
            new_value, new_gradient, new_curvature = evaluate(posterior, trial)
            if new_value < value - ARMIJO * share * decrease - rounding(value):
                break
            share *= 0.5
            if share < SHORTEST:
                return Mode(theta, value, covariance, curvature)
        updates = bfgs(metric, updates, -share, whitened, newton, new_gradient - gradient)
        theta, value, gradient, curvature = trial, new_value, new_gradient, new_curvature
    raise ArithmeticError("the logistic fit did not converge; a larger l2 would steady it")


def rounding(value: float) -> float:
    """How far off a value of f may be."""
    return 1e-15 * abs(value)


@kernel
def whiten(metric: Metric, updates: int, vector: Floats) -> Floats:
    """Vᵀ·vector."""
    factor, deviations, moves, alongs = metric
    result, shares, rank = np.zeros(alongs.shape[1]), np.zeros(updates), factor.shape[1]
    add_vecmat(vector, factor, result[:rank])
    for j in range(len(vector)):
        result[rank + j] = deviations[j] * vector[j]
    matvec(moves[:updates], vector, shares)
    add_vecmat(shares, alongs, result)
    return result


@kernel
def unwhiten(metric: Metric, updates: int, whitened: Floats) -> Floats:
    """V·whitened."""
    factor, deviations, moves, alongs = metric
    result, shares, rank = np.zeros(len(factor)), np.zeros(updates), factor.shape[1]
    matvec(factor, whitened[:rank], result)
    for j in range(len(result)):
        result[j] += deviations[j] * whitened[rank + j]
    matvec(alongs[:updates], whitened, shares)
    add_vecmat(shares, moves, result)
    return result


@kernel
def bfgs(
    metric: Metric, updates: int, share: float, whitened: Floats, move: Floats, change: Floats
) -> int:
    """Teach the metric the gradient's change over the step share·move = share·V·whitened.

    It returns the new number of updates.
    """
    bend, length = share * dot(move, change), share**2 * dot(whitened, whitened)
    if not bend > 1e-8 * length > 0.0:
        return updates
    white_change, stretch = whiten(metric, updates, change), share / math.sqrt(bend * length)
    for k in range(len(whitened)):
        metric.alongs[updates, k] = stretch * whitened[k] - white_change[k] / bend
    for j in range(len(move)):
        metric.moves[updates, j] = share * move[j]
    return updates + 1
