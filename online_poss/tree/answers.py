"""What classification trees say about a row.

In one tree, a class is as plausible as it is in some leaf that the row may belong to:

    π₊ = max over leaves of min(the leaf's possibility, the leaf's π₊)
"""

import math

import numpy as np

from online_poss._jit import Bound, Floats, Ints, borrowing, inlined, kernel, routine
from online_poss.features.classes import PREDICTED
from online_poss.possibility.counts import count_interval, recalled_plausibilities
from online_poss.possibility.quadruple import ALMOST_ONE, Parts, to_parts
from online_poss.tree.arrays import MINUS, PLUS, SHARE, VISITED, Trees
from online_poss.tree.routing import NO_PARENT, highest, list_leaves, novelty, route, supremum

REST = -3  # as the opponent: all other classes

SHRINKAGE = 2.0  # the rows that a parent's probabilities count for, as in Laplace's rule
_ALMOST_ZERO = 1e-300


@borrowing
def probabilities_one(bound: Bound[Trees], row: Floats) -> None:
    """Write the probability of each class into the stats' `chances`."""
    _probabilities(bound.arrays, route(bound.arrays, row))


@borrowing
def predict_one(bound: Bound[Trees], row: Floats) -> int:
    """Return the number of the predicted class."""
    return _predict(bound.arrays, route(bound.arrays, row))


@borrowing
def parts_one(bound: Bound[Trees], row: Floats, label: int, opponent: int, tau: float) -> Parts:
    """Return the quadruple's parts for one class against another."""
    trees = bound.arrays
    size = route(trees, row)
    return _with_novelty(_mean_parts(trees, size, label, opponent, tau), novelty(trees, row))


@kernel
def intervals_one(bound: Bound[Trees], row: Floats, label: int, cut: float) -> Floats:
    """Return each tree's interval: the probabilities that are possible to the degree `cut`."""
    trees = bound.arrays
    size, ends = route(trees, row), np.empty((len(trees.links), 2))
    start = 0
    for tree in range(len(ends)):
        count, start = list_leaves(trees, start, size)
        leaves = trees.leaves[:count]
        for j in range(count):
            k, m = _evidence(trees, int(leaves[j, VISITED]), label, REST)
            low, high = count_interval(k, m, cut)
            leaves[j, PLUS], leaves[j, MINUS] = high, -low
        ends[tree, 0], ends[tree, 1] = -highest(leaves, MINUS, cut), highest(leaves, PLUS, cut)
    return ends


@kernel
def probabilities_many(trees: Trees, rows: Floats) -> Floats:
    """Return the probabilities of the classes for each row."""
    found = np.empty((len(rows), len(trees.stats.order)))
    for i in range(len(rows)):
        _probabilities(trees, route(trees, rows[i]))
        for label in range(found.shape[1]):
            found[i, label] = trees.stats.chances[label]
    return found


@kernel
def predict_many(trees: Trees, rows: Floats) -> Ints:
    """Return `predict_one` for each row."""
    found = np.empty(len(rows), np.int64)
    for i in range(len(rows)):
        found[i] = _predict(trees, route(trees, rows[i]))
    return found


@kernel
def parts_many(trees: Trees, rows: Floats, label: int, tau: float) -> Floats:
    """Return `parts_one` for each row, against the rest."""
    found = np.empty((len(rows), 4))
    for i in range(len(rows)):
        size = route(trees, rows[i])
        about = _predict(trees, size) if label == PREDICTED else label
        parts = _with_novelty(_mean_parts(trees, size, about, REST, tau), novelty(trees, rows[i]))
        found[i, 0], found[i, 1], found[i, 2], found[i, 3] = parts
    return found


@inlined
def _with_novelty(parts: Parts, nu: float) -> Parts:
    """Raise both plausibilities to the novelty."""
    if nu <= parts[3]:
        return parts
    return to_parts(max(parts[0] + parts[3], nu), max(parts[1] + parts[3], nu))


@routine
def _mean_parts(trees: Trees, size: int, label: int, opponent: int, tau: float) -> Parts:
    """Average the trees' quadruples, and turn preferences that cancel out into epistemic.

    Trees that disagree show a lack of knowledge, not chance.
    """
    positive = negative = aleatoric = epistemic = 0.0
    start, count = 0, len(trees.links)
    while start < size:
        answering, start = list_leaves(trees, start, size)
        leaves = trees.leaves[:answering]
        for j in range(answering):
            k, m = _evidence(trees, int(leaves[j, VISITED]), label, opponent)
            leaves[j, PLUS], leaves[j, MINUS] = recalled_plausibilities(k, m, tau, trees.memo)
        parts = to_parts(supremum(leaves, PLUS), supremum(leaves, MINUS))
        positive, negative = positive + parts[0], negative + parts[1]
        aleatoric, epistemic = aleatoric + parts[2], epistemic + parts[3]
    contested = min(positive, negative)
    return (
        (positive - contested) / count,
        (negative - contested) / count,
        aleatoric / count,
        min((epistemic + 2.0 * contested) / count, 1.0),
    )


@inlined
def _evidence(trees: Trees, v: int, label: int, opponent: int) -> tuple[float, float]:
    """Return the evidence of a visited node for a class and for its opponent."""
    visit, counts, softness = trees.visits[v], trees.stats.table, trees.params[0].softness
    k, m, n = _counts(counts, visit.node, label, opponent)
    if not (n and softness):
        return k, m
    if visit.parent != NO_PARENT:
        above = _counts(counts, trees.visits[visit.parent].node, label, opponent)
        k = shrink_to_parent(k, n, above[0] / above[2], SHRINKAGE * softness)
        m = shrink_to_parent(m, n, above[1] / above[2], SHRINKAGE * softness)
    share = effective_share(n, trees.nodes[visit.node].dispersion, softness)
    return share * k, share * m


@inlined
def effective_share(n: float, dispersion: float, softness: float) -> float:
    """Return the share of a leaf's weight n that counts as evidence about one event in it.

    The counts measure the leaf's mean risk, and an event's own risk differs from that mean. If the
    differences make up the share ρ of the outcomes' variance, n rows say as much about one event as
    n / (1 + n·ρ) rows of its own would. So a leaf that hides a trend stays in doubt at any size.
    """
    return 1.0 / (1.0 + n * dispersion * softness)


@inlined
def shrink_to_parent(count: float, n: float, parents_share: float, pseudo_rows: float) -> float:
    """Draw a leaf's count toward its parent's, as the rows that chose a split look too pure.

    The pseudo-rows are no evidence: they never outweigh the leaf's n, which stays as it is.
    """
    pseudo_rows = min(pseudo_rows, n)
    return (count + pseudo_rows * parents_share) * (n / (n + pseudo_rows))


@inlined
def _counts(counts: Floats, i: int, label: int, opponent: int) -> tuple[float, float, float]:
    """Return the weight at node i of a class, of its opponent, and of all classes."""
    k = m = n = 0.0
    for other in range(counts.shape[1]):
        n += counts[i, other]
        if other == label:
            k = counts[i, other]
        elif opponent in (other, REST):
            m += counts[i, other]
    return k, m, n


@routine
def _probabilities(trees: Trees, size: int) -> None:
    """Average the probabilities of the nodes that answer, each smoothed toward its parent."""
    visits, counts, q = trees.visits, trees.stats.table, len(trees.stats.order)
    mean, uniform, weights = trees.stats.chances, 0.0, trees.leaves[:, SHARE]
    for label in range(q):
        mean[label] = 0.0
    for v in range(size):
        weights[v] = visits[v].weight * visits[v].answers / len(trees.links)
    for v in range(size - 1, -1, -1):  # each passes a part of its weight up
        visit = visits[v]
        per_row = weights[v] / (trees.stats.weight(visit.node) + SHRINKAGE)
        for label in range(q):
            mean[label] += per_row * counts[visit.node, label]
        if visit.parent == NO_PARENT:
            uniform += per_row * SHRINKAGE
        else:
            weights[visit.parent] += per_row * SHRINKAGE
    for label in range(q):
        p = mean[label] + uniform / q
        mean[label] = min(max(p, _ALMOST_ZERO), ALMOST_ONE) if q > 1 else 1.0


@routine
def _predict(trees: Trees, size: int) -> int:
    """Return the preferred class; of equals the most probable, and then the first in order."""
    _probabilities(trees, size)
    chances, order = trees.stats.chances, trees.stats.order
    best, likeliest, softness = 0, -math.inf, trees.params[0].softness
    for label in order:
        if chances[label] > likeliest:
            best, likeliest = label, chances[label]
    most = _support(_mean_parts(trees, size, best, REST, 0.5), softness)
    if most > 0.0:  # then no other class can have as much
        return best
    for label in order:
        if label != best and _is_candidate(trees, size, label):
            support = _support(_mean_parts(trees, size, label, REST, 0.5), softness)
            if support > most or (support == most and chances[label] > chances[best]):
                best, most = label, support
    return best


@inlined
def _support(parts: Parts, softness: float) -> float:
    """Return the score that ranks a class. With hard leaves, the preference against it counts."""
    return parts[0] - (0.0 if softness else parts[1])


@routine
def _is_candidate(trees: Trees, size: int, label: int) -> bool:
    """Return whether a class could have any support: soft leaves give it only to a majority."""
    for v in range(size):
        if trees.visits[v].answers:
            k, m = _evidence(trees, v, label, REST)
            if k > m or not trees.params[0].softness:
                return True
    return False
