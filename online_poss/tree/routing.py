"""The nodes that an event may belong to, each with its weight and its possibility.

Near a threshold, or with a value missing, it may belong on either side. A node's weight is the
product of those along its path, and its possibility the least.
"""

import math

from online_poss._jit import Bound, Floats, inlined, kernel, routine
from online_poss.features import ranges
from online_poss.tree.arrays import POSSIBILITY, SHARE, VISITED, Trees, Visits
from online_poss.tree.nodes import NONE, ROOT, branch

NO_PARENT = -1

_LEAST_WEIGHT = 0.02  # a lighter branch across a threshold is not followed
_REACH = -math.log(_LEAST_WEIGHT)  # so none is, from so many widths on


@routine
def route(trees: Trees, row: Floats) -> int:
    """Write the visits of a row, a tree at a time and parents first, and count them."""
    nodes, visits, params = trees.nodes, trees.visits, trees.params[0]
    done = size = 0
    for tree in range(len(trees.links)):
        size = _visit(visits, size, ROOT + tree, NO_PARENT, 1.0, 1.0)
        while done < size:
            node, child = nodes[visits[done].node], branch(nodes, visits[done].node, row)
            if node.first == NONE:
                visits[done].answers = True
            elif math.isnan(row[node.feature]):
                size = _visit_for_missing(trees, size, done)
            elif node.nominal:
                size = _visit(
                    visits, size, child if row[node.feature] >= 0.0 else NONE, done, 1.0, 1.0
                )
            else:
                width, share = params.softness * node.width, 0.0
                distance = abs(row[node.feature] - node.threshold)
                if distance < _REACH * width:
                    share = 1.0 / (1.0 + math.exp(distance / width))
                    share *= share * visits[done].weight > _LEAST_WEIGHT
                size = _visit(visits, size, child, done, 1.0 - share, 1.0)
                if share:
                    other = nodes[child].sibling if child == node.first else node.first
                    size = _visit(visits, size, other, done, share, 2.0 * share)
            done += 1
    return size


@routine
def _visit_for_missing(trees: Trees, size: int, parent: int) -> int:
    """Visit the children that a missing value may belong to, weighted by size and possibility."""
    nodes, visits, start = trees.nodes, trees.visits, size
    node, trusting = nodes[visits[parent].node], trees.params[0].extrapolate
    if node.missing != NONE and (trusting or node.nominal):
        return _visit(visits, size, node.missing, parent, 1.0, 1.0)
    if trusting:
        visits[parent].answers = True
        return size
    child, total = node.first, 0.0
    while child != NONE:
        possibility = node.other_side if NONE != node.missing != child else 1.0
        if possibility > _LEAST_WEIGHT:
            weight = possibility * trees.stats.weight(child) + 1e-300
            size, total = _visit(visits, size, child, parent, weight, possibility), total + weight
        child = nodes[child].sibling
    for v in range(start, size):
        visits[v].weight /= total
    return size


@inlined
def _visit(visits: Visits, size: int, i: int, parent: int, share: float, possibility: float) -> int:
    """Visit node i, with a share of its parent's weight."""
    visit = visits[size]
    visit.node, visit.parent, visit.answers = i, parent, False
    visit.weight, visit.possibility = share, possibility
    if parent != NO_PARENT:
        visit.weight *= visits[parent].weight
        visit.possibility = min(possibility, visits[parent].possibility)
    return size + 1


@routine
def list_leaves(trees: Trees, start: int, size: int) -> tuple[int, int]:
    """Write the answering visits of the tree that begins at `start` into `trees.leaves`.

    Return their number, and where the next tree's visits begin.
    """
    visits, leaves, count, v = trees.visits, trees.leaves, 0, start
    while v == start or (v < size and visits[v].parent != NO_PARENT):
        leaves[count, VISITED], leaves[count, SHARE] = v, visits[v].weight
        leaves[count, POSSIBILITY] = visits[v].possibility
        count += visits[v].answers
        v += 1
    return count, v


@inlined
def _joint_possibility(leaves: Floats, side: int, j: int) -> float:
    """Return how possible it is that an event is in leaf j, or in one whose value is no lower.

    As at a single threshold, it is twice their weight: many unlikely leaves that agree add up.
    """
    weight = 0.0
    for other in range(len(leaves)):
        weight += leaves[other, SHARE] * (leaves[other, side] >= leaves[j, side])
    return max(min(2.0 * weight, 1.0), leaves[j, POSSIBILITY])


@routine
def supremum(leaves: Floats, side: int) -> float:
    """Return the maximum over one tree's leaves of min(the leaf's value, its possibility)."""
    best = 0.0
    for j in range(len(leaves)):
        best = max(best, min(leaves[j, side], leaves[j, POSSIBILITY]))
    for j in range(len(leaves)):
        if leaves[j, side] > best:
            best = max(best, min(leaves[j, side], _joint_possibility(leaves, side, j)))
    return best


@routine
def highest(leaves: Floats, side: int, cut: float) -> float:
    """Return the highest value among one tree's leaves that are possible to the degree `cut`."""
    best = -math.inf
    for j in range(len(leaves)):
        if leaves[j, side] > best and _joint_possibility(leaves, side, j) >= cut:
            best = leaves[j, side]
    return best


@inlined
def novelty(trees: Trees, row: Floats) -> float:
    """Return the novelty ν of a row, or 0 if the model is trusted outside what it has seen."""
    return 0.0 if trees.params[0].extrapolate else ranges.novelty(row, trees.ranges)


@kernel
def route_one(bound: Bound[Trees], row: Floats) -> tuple[int, float]:
    """Route a row, and return the number of its visits and its novelty."""
    return route(bound.arrays, row), novelty(bound.arrays, row)
