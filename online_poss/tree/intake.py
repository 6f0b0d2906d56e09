"""Events go down the trees, are counted and stored, and make nodes fall due for the grower."""

import math

import numpy as np
from numpy.typing import NDArray

from online_poss._jit import Floats, inlined, kernel
from online_poss.tree.binning import golden
from online_poss.tree.nodes import (
    COUNT,
    MEAN,
    NONE,
    ROOT,
    SQUARES,
    TARGET,
    WEIGHT,
    Links,
    Nodes,
    branch,
    enqueue,
    observe,
)

INTAKE = np.dtype(
    [
        ("clock", "i8"),  # how many events have been learned
        ("size", "i8"),  # how many rows are stored
        ("rate", "f8"),  # the share of events that is stored: 1 until the store first fills up
        ("regression", "?"),
    ],
    align=True,
)

_ORDINARY = 5.0  # up to a class of one in five, or a squared deviation of five variances


@kernel
def absorb(
    nodes: Nodes,
    stats: Floats,
    rows: Floats,
    links: Links,
    intakes: NDArray[np.void],
    values: Floats,
    target: float,
    weight: float,
) -> bool:
    """Count an event on its way down each tree, and perhaps store it.

    True if the grower has work or the store is full. A full store takes no more rows.
    """
    intake = intakes[0]
    intake.clock += 1
    row, regression = intake.size, intake.regression
    kept = golden(intake.clock) < intake.rate and row < len(rows)
    if kept:
        intake.size += 1
        for feature in range(rows.shape[1] - 2):
            rows[row, feature] = values[feature] if feature < len(values) else math.nan
        rows[row, TARGET], rows[row, WEIGHT] = target, weight
    idle = nodes[NONE].queued == NONE  # otherwise new work might free a node that is in the queue
    for tree in range(len(links)):
        i, due = ROOT + tree, NONE
        while True:
            node = nodes[i]
            observe(stats, i, target, weight, regression)
            if kept:
                is_leaf = node.first == NONE
                node.wait -= weight * (_surprise(stats, i, target, regression) if is_leaf else 1.0)
            if due == NONE and node.wait <= 0.0 and _is_mixed(stats, i, regression):
                due = i
            child = branch(nodes, i, values[node.feature]) if node.first != NONE else NONE
            if child == NONE:
                break
            i = child
        if kept:
            links[tree, row], node.row = node.row, row
            if idle and due != NONE:
                enqueue(nodes, due)
            if idle and i != due and node.first != NONE and node.nominal:
                enqueue(nodes, i)  # a new category, which needs a leaf
    return nodes[NONE].queued != NONE or intake.size == len(rows)


@kernel
def absorb_many(
    nodes: Nodes,
    stats: Floats,
    rows: Floats,
    links: Links,
    intakes: NDArray[np.void],
    block: Floats,
    targets: Floats,
    weights: Floats,
    start: int,
) -> int:
    """`absorb` a block's rows from `start` on, until it asks for a stop; gives the next row."""
    for i in range(start, len(block)):
        if absorb(nodes, stats, rows, links, intakes, block[i], targets[i], weights[i]):
            return i + 1
    return len(block)


@inlined
def _surprise(stats: Floats, i: int, target: float, regression: bool) -> float:
    """How many ordinary rows this one counts as, toward the next look at its leaf.

    Otherwise a large leaf would stay sure, and wrong, for long after a new kind of case arrives.
    """
    if regression:
        oddness = (target - stats[i, MEAN]) ** 2 / stats[i, SQUARES] * stats[i, COUNT]
    else:
        oddness = 0.0
        for label in range(stats.shape[1]):
            oddness += stats[i, label]
        oddness /= stats[i, int(target)]
    return min(oddness / _ORDINARY, 1e100) if oddness > _ORDINARY else 1.0


@inlined
def _is_mixed(stats: Floats, i: int, regression: bool) -> bool:
    if regression:
        return stats[i, SQUARES] > 0.0
    present = 0
    for label in range(stats.shape[1]):
        present += stats[i, label] > 0.0
    return present > 1
