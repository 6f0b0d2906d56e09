"""Trees as flat arrays.

`nodes` holds the nodes of every tree, and `stats` what each has observed: a count for each class,
or the moments of a numeric target. Node 0 is no node: it ends every list and has observed nothing.
The roots follow it. `rows` holds the stored events, which all trees share; `links[tree]` threads
them into one list for each node at which rows come to rest.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from online_poss._jit import Floats, Ints, inlined, kernel, record_type, routine

NODE = record_type(
    [
        ("threshold", "f8"),  # a numeric value up to this goes to the first child
        ("width", "f8"),  # the scale on which the threshold is in doubt
        ("feature", "i8"),
        ("first", "i8"),  # child; NONE in a leaf
        ("sibling", "i8"),  # the parent's next child, or the next free node
        ("missing", "i8"),  # the child that missing values go to, if the split met any
        ("category", "i8"),  # the code that leads here from a nominal split
        ("nominal", "i8"),
        ("other_side", "f8"),  # how possible it is that missing values belong to the other child
        ("dispersion", "f8"),  # how much the risk may vary within a leaf; see `borders.py`
        ("wait", "f8"),  # the weight still to arrive before the next look
        ("row", "i8"),  # the first of the rows that rest here
        ("queued", "i8"),  # the next node that waits for the builder
        ("tree", "i8"),
        ("depth", "i8"),
        ("gain", "f8"),  # G at the last look
        ("seed", "i8"),  # picks the features that a randomised node may try
    ]
)
Node = Any  # one record of NODE
Nodes = NDArray[Any]
Flags = NDArray[np.bool_]
Links = NDArray[np.int32]

NONE = 0  # its `sibling` heads the free nodes, and its `queued` the builder's work
ROOT = 1
NO_ROW = -1
NO_CATEGORY = -2

TARGET, WEIGHT = -2, -1  # the last columns of a stored row


@inlined
def branch(nodes: Nodes, i: int, row: Floats) -> int:
    """Return the child of node i that a row is learned in, or NONE."""
    node = nodes[i]
    if node.first == NONE:
        return NONE
    value, child = row[node.feature], node.first
    if math.isnan(value) or (node.nominal and value < 0.0):
        return node.missing
    if not node.nominal:
        return child if value <= node.threshold else nodes[child].sibling
    while child != NONE and nodes[child].category != value:
        child = nodes[child].sibling
    return child


@routine
def enqueue(nodes: Nodes, i: int) -> None:
    """Make node i the builder's next piece of work."""
    nodes[i].queued = nodes[NONE].queued
    nodes[NONE].queued = i


@routine
def has_room(nodes: Nodes, wanted: int) -> bool:
    """Return whether at least `wanted` nodes are free."""
    free = NONE
    for _ in range(wanted):
        free = nodes[free].sibling
        if free == NONE:
            return False
    return True


@routine
def add_child(nodes: Nodes, stats: Floats, parent: int, category: int, seed: int) -> int:
    """Take a free node, and make it an empty leaf and the parent's first child."""
    i = nodes[NONE].sibling
    child = nodes[i]
    nodes[NONE].sibling = child.sibling
    child.sibling = nodes[parent].first
    nodes[parent].first = i
    child.first = child.missing = NONE
    child.row, child.category, child.seed, child.wait = NO_ROW, category, seed, 0.0
    child.dispersion = 0.0
    child.tree, child.depth = nodes[parent].tree, nodes[parent].depth + 1
    for column in range(stats.shape[1]):
        stats[i, column] = 0.0
    return i


@routine
def subtree(nodes: Nodes, top: int, found: Ints) -> int:
    """Write a node and all below it into `found`, parents first, and count them."""
    found[0], size, done = top, 1, 0
    while done < size:
        child = nodes[found[done]].first
        while child != NONE:
            found[size], child = child, nodes[child].sibling
            size += 1
        done += 1
    return size


@routine
def gather_rows(nodes: Nodes, family: Ints, links: Links, found: Ints) -> int:
    """Write the rows that rest at these nodes into `found`, and count them."""
    size = 0
    for k in range(len(family)):
        node = nodes[family[k]]
        row = node.row
        while row != NO_ROW:
            found[size], row = row, links[node.tree, row]
            size += 1
    return size


@routine
def collapse(nodes: Nodes, family: Ints, links: Links, members: Ints) -> None:
    """Turn a subtree into one leaf, which keeps its stats and takes back all its rows."""
    top = nodes[family[0]]
    top.first = top.missing = NONE
    for k in range(1, len(family)):
        freed = nodes[family[k]]
        freed.sibling, freed.row = nodes[NONE].sibling, NO_ROW
        nodes[NONE].sibling = family[k]
    top.row = NO_ROW
    for k in range(len(members)):
        links[top.tree, members[k]], top.row = top.row, members[k]


@kernel
def relink(nodes: Nodes, links: Links, renumbered: Ints, new_links: Links) -> None:
    """Thread the lists again, after each row has got a new number or NO_ROW."""
    for i in range(ROOT, len(nodes)):
        node = nodes[i]
        row, node.row = node.row, NO_ROW
        while row != NO_ROW:
            if renumbered[row] != NO_ROW:
                new_links[node.tree, renumbered[row]], node.row = node.row, renumbered[row]
            row = links[node.tree, row]
