"""Learning one event: it is counted and stored, and nodes that are due go to the builder."""

import math

from online_poss._jit import Bound, Floats, borrowing, inlined, kernel
from online_poss.features import ranges
from online_poss.tree.arrays import Trees
from online_poss.tree.binning import golden_sequence
from online_poss.tree.nodes import NONE, ROOT, TARGET, WEIGHT, branch, enqueue

# What `update_one` returns. After NEEDS_WARNING, the event is still to be learned.
DONE, NEEDS_GROWING, NEEDS_WARNING = range(3)

BUDGET = 2.0**24  # the values that one update may read, which takes about a quarter of a second

_ORDINARY = 5.0  # up to a class of one in five, or a squared deviation of five variances


@kernel
def recount(trees: Trees, block: Floats, targets: Floats, weights: Floats) -> None:
    """Count rows in the nodes that they reach, without storing them."""
    for row in range(len(block)):
        for tree in range(len(trees.links)):
            i = ROOT + tree
            while i != NONE:
                trees.stats.observe(i, targets[row], weights[row])
                i = branch(trees.nodes, i, block[row])


@borrowing
def update_one(bound: Bound[Trees], values: Floats, target: float, weight: float) -> int:
    """Count an event on its way down each tree, and perhaps store it."""
    trees = bound.arrays
    nodes, stats, rows, links = trees[:4]
    params = trees.params[0]
    if ranges.first_wild(values, trees.ranges) >= 0:
        return NEEDS_WARNING
    ranges.observe(values, weight, trees.ranges)
    params.clock += 1
    params.budget, row = params.allowance, params.n_rows
    kept = golden_sequence(params.clock) < params.rate and row < len(rows)
    if kept:
        params.n_rows += 1
        for feature in range(rows.shape[1] - 2):
            rows[row, feature] = values[feature] if feature < len(trees.nominal) else math.nan
        rows[row, TARGET], rows[row, WEIGHT] = target, weight
    idle = nodes[NONE].queued == NONE  # otherwise new work might free a node that is in the queue
    for tree in range(len(links)):
        i, due = ROOT + tree, NONE
        while True:
            node = nodes[i]
            stats.observe(i, target, weight)
            if kept:
                is_leaf = node.first == NONE
                node.wait -= weight * (_urgency(stats.surprise(i, target)) if is_leaf else 1.0)
            if due == NONE and node.wait <= 0.0 and stats.is_mixed(i):
                due = i
            child = branch(nodes, i, values)
            if child == NONE:
                break
            i = child
        if kept:
            links[tree, row], node.row = node.row, row
            if idle and due != NONE:
                enqueue(nodes, due)
            if idle and i != due and node.first != NONE and node.nominal:
                enqueue(nodes, i)  # a new category, which needs a leaf
    return NEEDS_GROWING if nodes[NONE].queued != NONE or params.n_rows == len(rows) else DONE


@inlined
def _urgency(surprise: float) -> float:
    """Return how many ordinary rows this one counts as, toward the next look at its leaf.

    Otherwise a large leaf would stay sure, and wrong, for long after a new kind of case arrives.
    """
    return min(surprise / _ORDINARY, 1e100) if surprise > _ORDINARY else 1.0
