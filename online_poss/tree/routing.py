"""The nodes that an event may belong to, each with its weight and its possibility.

Near a threshold, or with a value missing, it may belong on either side. A node's weight is the
product of those along its path, and its possibility the least.
"""

import math

import numpy as np

from online_poss._jit import Bound, Floats, inlined, kernel, routine
from online_poss.features import ranges
from online_poss.tree.arrays import Trees, Visits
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
        size = _add(visits, size, ROOT + tree, NO_PARENT, 1.0, 1.0)
        while done < size:
            node, child = nodes[visits[done].node], branch(nodes, visits[done].node, row)
            if node.first == NONE:
                visits[done].answers = True
            elif math.isnan(row[node.feature]):
                size = _add_for_gap(trees, size, done)
            elif node.nominal:
                size = _add(
                    visits, size, child if row[node.feature] >= 0.0 else NONE, done, 1.0, 1.0
                )
            else:
                width, share = params.softness * node.width, 0.0
                distance = abs(row[node.feature] - node.threshold)
                if distance < _REACH * width:
                    share = 1.0 / (1.0 + math.exp(distance / width))
                    share *= share * visits[done].weight > _LEAST_WEIGHT
                size = _add(visits, size, child, done, 1.0 - share, 1.0)
                if share:
                    other = nodes[child].sibling if child == node.first else node.first
                    size = _add(visits, size, other, done, share, 2.0 * share)
            done += 1
    return size


@routine
def _add_for_gap(trees: Trees, size: int, parent: int) -> int:
    """Visit the children that a missing value may belong to, weighted by size and possibility."""
    nodes, visits, start = trees.nodes, trees.visits, size
    node, trusting = nodes[visits[parent].node], trees.params[0].extrapolate
    if node.missing != NONE and (trusting or node.nominal):
        return _add(visits, size, node.missing, parent, 1.0, 1.0)
    if trusting:
        visits[parent].answers = True
        return size
    child, total = node.first, 0.0
    while child != NONE:
        possibility = node.other_side if NONE != node.missing != child else 1.0
        if possibility > _LEAST_WEIGHT:
            weight = possibility * trees.stats.weight(child) + 1e-300
            size, total = _add(visits, size, child, parent, weight, possibility), total + weight
        child = nodes[child].sibling
    for v in range(start, size):
        visits[v].weight /= total
    return size


@inlined
def _add(visits: Visits, size: int, i: int, parent: int, share: float, possibility: float) -> int:
    """Visit node i, with a share of its parent's weight."""
    visit = visits[size]
    visit.node, visit.parent, visit.answers = i, parent, False
    visit.weight, visit.possibility = share, possibility
    if parent != NO_PARENT:
        visit.weight *= visits[parent].weight
        visit.possibility = min(possibility, visits[parent].possibility)
    return size + 1


@inlined
def end_of_tree(visits: Visits, start: int, size: int) -> int:
    """Where the visits of the tree that begins at `start` end."""
    end = start + 1
    while end < size and visits[end].parent != NO_PARENT:
        end += 1
    return end


@routine
def joint_possibility(visits: Visits, values: Floats, v: int) -> float:
    """How possible it is that an event belongs to leaf v, or to one whose value is no lower.

    As at a single threshold, it is twice their weight: many unlikely leaves that agree add up.
    """
    weight = 0.0
    for u in range(len(visits)):
        if visits[u].answers and values[u] >= values[v]:
            weight += visits[u].weight
    return max(min(2.0 * weight, 1.0), visits[v].possibility)


@inlined
def supremum(visits: Visits, degrees: Floats) -> float:
    """The highest degree that is as possible as it is high, over the leaves of one tree."""
    best = 0.0
    for v in range(len(visits)):
        if visits[v].answers:
            best = max(best, min(degrees[v], visits[v].possibility))
    for v in range(len(visits)):
        if visits[v].answers and degrees[v] > best:
            best = max(best, min(degrees[v], joint_possibility(visits, degrees, v)))
    return best


@routine
def highest(visits: Visits, values: Floats, cut: float) -> float:
    """The highest value that is possible to a degree, over the leaves of one tree."""
    best = -math.inf
    for v in range(len(visits)):
        if visits[v].answers and values[v] > best and joint_possibility(visits, values, v) >= cut:
            best = values[v]
    return best


@inlined
def novelty(trees: Trees, row: Floats) -> float:
    """ν, unless the model is trusted outside what it has seen."""
    return 0.0 if trees.params[0].extrapolate else ranges.novelty(row, trees.ranges)


@kernel
def route_one(bound: Bound[Trees], packed: bytes) -> tuple[int, float]:
    """`route` and `novelty` of a packed row."""
    row = np.frombuffer(packed, np.float64)
    return route(bound.arrays, row), novelty(bound.arrays, row)
