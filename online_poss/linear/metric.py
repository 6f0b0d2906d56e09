"""The quadratic model of f that a search steps by.

A search starts from a covariance that may be out of date, and corrects it by BFGS updates.
"""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats, kernel, routine
from online_poss.linear.algebra import add_scaled, dot, matvec, vecmat
from online_poss.linear.covariance import Covariance
from online_poss.linear.support import crossing, neg_log_support


class Metric(NamedTuple):
    """A factor V of a covariance V·Vᵀ, as V = [W, diag(√δ)] + Σ move·alongᵀ.

    The sum has a term for each BFGS update, so W is never copied or changed. The row of `moves`
    that follows the updates holds the step that was planned last.
    """

    factor: Floats
    deviations: Floats
    moves: Floats
    alongs: Floats
    whitened: Floats  # three vectors: Vᵀx, Vᵀ times the gradient, and the planned step


def metric_of(covariance: Covariance, updates: int) -> Metric:
    """Return the metric of a covariance, with room for so many updates."""
    factor, diagonal = covariance
    size, rank = len(factor), sum(factor.shape)
    moves, alongs = np.zeros((updates + 1, size)), np.zeros((updates + 1, rank))
    return Metric(factor, np.sqrt(diagonal), moves, alongs, np.zeros((3, rank)))


@kernel
def plan(
    metric: Metric,
    updates: int,
    share: float,
    change: Floats,
    gradient: Floats,
    x: Floats,
    unknown: float,
    offset: float,
    excess: float,
    pinned: bool,
) -> tuple[int, float, float, float]:
    """Plan the step to the solution for the quadratic at θ, where θ·x is `offset` past a boundary.

    It first learns that the gradient has changed by `change` over this `share` of the last step.
    It returns the number of updates, and the solution's t, slope and value.
    """
    factor, deviations, moves, alongs, whitened = metric
    white_x, white_gradient, step = whitened[0], whitened[1], whitened[2]
    bend, length = share * dot(moves[updates], change), share * share * dot(step, step)
    if bend > 1e-8 * length > 0.0:  # else rounding has hidden the curvature
        _whiten(metric, updates, change, white_x)
        for k in range(len(step)):
            alongs[updates, k] = share * (
                share * step[k] / math.sqrt(bend * length) - white_x[k] / bend
            )
        updates += 1
    _whiten(metric, updates, x, white_x)
    _whiten(metric, updates, gradient, white_gradient)
    variance, centre = dot(white_x, white_x) + unknown, offset - dot(white_x, white_gradient)
    floor = excess - 0.5 * dot(white_gradient, white_gradient)
    t = 0.0 if pinned else crossing(centre, math.sqrt(variance), floor)
    slope = (t - centre) / variance
    for k in range(len(step)):
        step[k] = slope * white_x[k] - white_gradient[k]
    move = moves[updates]
    matvec(factor, step, move)
    for j in range(len(move)):
        move[j] += deviations[j] * step[factor.shape[1] + j]
    for i in range(updates):
        add_scaled(dot(alongs[i], step), moves[i], move)
    value = floor + 0.5 * slope * (t - centre)
    return updates, t, slope, (value if pinned else max(value, neg_log_support(t)))


@routine
def _whiten(metric: Metric, updates: int, vector: Floats, out: Floats) -> None:
    """Write Vᵀ·vector to `out`."""
    factor, deviations, moves, alongs, _ = metric
    vecmat(vector, factor, out)
    for j in range(len(vector)):
        out[factor.shape[1] + j] = deviations[j] * vector[j]
    for i in range(updates):
        add_scaled(dot(moves[i], vector), alongs[i], out)
