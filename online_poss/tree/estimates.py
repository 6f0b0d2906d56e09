"""What a regression tree says about a row."""

import math

import numpy as np

from online_poss._jit import Bound, Floats, kernel, routine
from online_poss.possibility.counts import count_plausibility
from online_poss.possibility.gaussian import exceedance_plausibility, mood_region
from online_poss.possibility.quadruple import Parts, to_parts
from online_poss.possibility.tails import two_sided_z
from online_poss.tree.arrays import MINUS, PLUS, VISITED, Trees
from online_poss.tree.number_criterion import COUNT, MEAN, SQUARES
from online_poss.tree.routing import NO_PARENT, list_leaves, novelty, route, supremum

_ALPHA = 0.1  # the cut at which a distribution covers those of all possible leaves


@kernel
def mean_one(bound: Bound[Trees], row: Floats) -> float:
    """Return the weighted mean of the targets in the nodes that answer."""
    return _mean(bound.arrays, route(bound.arrays, row))


@kernel
def distribution_one(bound: Bound[Trees], row: Floats) -> tuple[float, ...]:
    """Return the heaviest leaf's `LeafDistribution` arguments, widened to cover the others."""
    trees = bound.arrays
    visits, params, size = trees.visits, trees.params[0], route(trees, row)
    mean, main = _mean(trees, size), size - 1
    for v in range(size):
        if visits[v].answers and visits[v].weight > visits[main].weight:
            main = v
    _, squares, n = _moments(trees, main)
    deviation, plateau, floor = math.sqrt(squares / max(n - 1.0, 1.0)), 0.0, novelty(trees, row)
    for v in range(size if visits[main].weight < 1.0 and n >= 2.0 else 0):
        if visits[v].answers and visits[v].possibility > _ALPHA:
            centre, its_squares, its_n = _moments(trees, v)
            beyond = abs(centre - mean) + _reach(its_squares, its_n, params.gamma)
            beyond -= _reach(squares, n, params.gamma)
            plateau = max(plateau, visits[v].possibility * beyond)
    if squares == 0.0 and not params.extrapolate:
        floor = max(floor, 1.0 / (n + 1.0))  # the most that n equal values leave for another
    return mean, deviation, n, params.gamma, plateau, floor


@kernel
def exceedance_one(bound: Bound[Trees], row: Floats, threshold: float) -> Parts:
    """Return the quadruple's parts for "y exceeds the threshold"."""
    return _exceedance(bound.arrays, row, threshold)


@kernel
def mean_many(trees: Trees, rows: Floats) -> Floats:
    """Return `mean_one` for each row."""
    found = np.empty(len(rows))
    for i in range(len(rows)):
        found[i] = _mean(trees, route(trees, rows[i]))
    return found


@kernel
def exceedance_many(trees: Trees, rows: Floats, threshold: float) -> Floats:
    """Return `exceedance_one` for each row."""
    found = np.empty((len(rows), 4))
    for i in range(len(rows)):
        found[i, 0], found[i, 1], found[i, 2], found[i, 3] = _exceedance(trees, rows[i], threshold)
    return found


@routine
def _mean(trees: Trees, size: int) -> float:
    origin, shift = _moments(trees, size - 1)[0], 0.0  # so that equal means give exactly that mean
    for v in range(size - 1):
        if trees.visits[v].answers:
            shift += trees.visits[v].weight * (_moments(trees, v)[0] - origin)
    return origin + shift


@routine
def _moments(trees: Trees, v: int) -> tuple[float, float, float]:
    """Return the mean, squared deviations and weight of the targets at a visited node."""
    visit, stats = trees.visits[v], trees.stats.table
    n, mean, squares = stats[visit.node, COUNT], stats[visit.node, MEAN], stats[visit.node, SQUARES]
    known = n
    # Ties alone prove no certainty: such a leaf takes on the squared deviation of one row above it.
    while not squares and visit.parent != NO_PARENT:
        visit = trees.visits[visit.parent]
        if not known:
            known, mean = stats[visit.node, COUNT], stats[visit.node, MEAN]
        if stats[visit.node, SQUARES]:
            squares = stats[visit.node, SQUARES] / stats[visit.node, COUNT]
    return mean, squares, n


@routine
def _reach(squares: float, n: float, gamma: float) -> float:
    """Return half the width of a leaf's own cut."""
    if n < 2.0:
        return math.inf
    stretch, core = mood_region(n, gamma)
    return stretch * math.sqrt(squares / (n - 1.0)) * (core + two_sided_z(_ALPHA))


@routine
def _exceedance(trees: Trees, row: Floats, threshold: float) -> Parts:
    leaves, nu = trees.leaves[: list_leaves(trees, 0, route(trees, row))[0]], novelty(trees, row)
    for j in range(len(leaves)):
        mean, squares, n = _moments(trees, int(leaves[j, VISITED]))
        leaves[j, PLUS] = _plausibility(mean - threshold, mean > threshold, squares, n)
        leaves[j, MINUS] = _plausibility(threshold - mean, mean <= threshold, squares, n)
    return to_parts(max(supremum(leaves, PLUS), nu), max(supremum(leaves, MINUS), nu))


@routine
def _plausibility(margin: float, holds: bool, squares: float, n: float) -> float:
    """Return the plausibility of the side of the threshold that a leaf is on by a margin."""
    if n < 2.0:
        return 1.0
    if squares == 0.0:  # a constant fits no Gaussian, but its outcomes can be counted
        return 1.0 if holds else count_plausibility(0.0, n, 0.5)
    return exceedance_plausibility(margin / math.sqrt(squares / n), n)
