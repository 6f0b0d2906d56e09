"""What classification trees say about a row."""

import numpy as np

from online_poss._jit import Floats, Ints, kernel, routine
from online_poss.possibility.counts import recalled_parts
from online_poss.possibility.quadruple import Parts
from online_poss.tree.nodes import NONE, ROOT, Nodes, step

LEADER = -1  # in place of a class: the one with the highest count in a single tree
UNMET = -2  # a class that has no counts
REST = -3  # as the opponent: all other classes

_SMOOTHING = 2.0  # a parent's probabilities weigh as much as so many rows
_ALMOST_ONE = 1.0 - 2.0**-53
_ALMOST_ZERO = 1e-300


@routine
def locate(nodes: Nodes, tree: int, row: Floats) -> int:
    """The node of a tree that answers for a row."""
    i, following = NONE, ROOT + tree
    while following != i:
        i, following = following, step(nodes, following, row)
    return i


@kernel
def probabilities(nodes: Nodes, stats: Floats, trees: int, row: Floats, q: int) -> Floats:
    """The trees' mean probabilities of q classes. In a tree, each node leans on its parent's."""
    smoothed, mean = np.empty(q), np.empty(q)
    for label in range(q):
        mean[label] = 0.0
    for tree in range(trees):
        for label in range(q):
            smoothed[label] = 1.0 / q
        i, following = NONE, ROOT + tree
        while following != i:
            i, following, n = following, step(nodes, following, row), _SMOOTHING
            for label in range(q):
                n += stats[i, label]
            for label in range(q):
                smoothed[label] = (stats[i, label] + _SMOOTHING * smoothed[label]) / n
        for label in range(q):
            mean[label] += smoothed[label] / trees
    for label in range(q):
        mean[label] = min(max(mean[label], _ALMOST_ZERO), _ALMOST_ONE) if q > 1 else 1.0
    return mean


@kernel
def parts(
    nodes: Nodes, stats: Floats, trees: int, row: Floats, label: int, opponent: int, memo: Floats
) -> Parts:
    """The quadruple's parts for one class against another.

    It is the mean of the leaves' quadruples, except that preferences which cancel out become
    epistemic uncertainty: trees that disagree show a lack of knowledge, not chance.
    """
    positive = negative = aleatoric = epistemic = 0.0
    for tree in range(trees):
        leaf = locate(nodes, tree, row)
        k, m = _sides(stats, leaf, label, opponent)
        for_it, against, chance, ignorance = recalled_parts(k, m, memo)
        positive += for_it
        negative += against
        aleatoric += chance
        epistemic += ignorance
    contested = min(positive, negative)
    return (
        (positive - contested) / trees,
        (negative - contested) / trees,
        aleatoric / trees,
        min((epistemic + 2.0 * contested) / trees, 1.0),
    )


@routine
def _sides(stats: Floats, leaf: int, label: int, opponent: int) -> tuple[float, float]:
    """A leaf's counts for a class and for its opponent."""
    if label == LEADER:
        label = 0
        for other in range(stats.shape[1]):
            label = other if stats[leaf, other] > stats[leaf, label] else label
    k = m = 0.0
    for other in range(stats.shape[1]):
        if other == label:
            k = stats[leaf, other]
        elif opponent in (other, REST):
            m += stats[leaf, other]
    return k, m


@kernel
def leader(nodes: Nodes, stats: Floats, trees: int, row: Floats, order: Ints, memo: Floats) -> int:
    """The preferred class; of equals the most probable, and then the first in `order`."""
    support = np.empty(len(order))
    for label in order:
        support[label] = 0.0
    for tree in range(trees):
        leaf = locate(nodes, tree, row)
        for label in order:
            if trees == 1:  # the preference rises with the count
                support[label] = stats[leaf, label]
            else:
                k, m = _sides(stats, leaf, label, REST)
                for_it, against, _, _ = recalled_parts(k, m, memo)
                support[label] += for_it - against
    best, ties = order[0], 0
    for label in order:
        if support[label] > support[best]:
            best, ties = label, 0
        ties += support[label] == support[best]
    if ties > 1:
        chances = probabilities(nodes, stats, trees, row, len(order))
        for label in order:
            if support[label] == support[best] and chances[label] > chances[best]:
                best = label
    return best


@kernel
def probabilities_many(nodes: Nodes, stats: Floats, trees: int, rows: Floats, q: int) -> Floats:
    """`probabilities` for each row."""
    found = np.empty((len(rows), q))
    for i in range(len(rows)):
        chances = probabilities(nodes, stats, trees, rows[i], q)
        for label in range(q):
            found[i, label] = chances[label]
    return found


@kernel
def parts_many(
    nodes: Nodes, stats: Floats, trees: int, rows: Floats, labels: Ints, memo: Floats
) -> Floats:
    """`parts` for each row and its label, against the rest."""
    found = np.empty((len(rows), 4))
    for i in range(len(rows)):
        quadruple = parts(nodes, stats, trees, rows[i], labels[i], REST, memo)
        found[i, 0], found[i, 1], found[i, 2], found[i, 3] = quadruple
    return found


@kernel
def leader_many(
    nodes: Nodes, stats: Floats, trees: int, rows: Floats, order: Ints, memo: Floats
) -> Ints:
    """`leader` for each row."""
    found = np.empty(len(rows), np.int64)
    for i in range(len(rows)):
        found[i] = leader(nodes, stats, trees, rows[i], order, memo)
    return found
