"""The builder, which splits, replaces or collapses each node that is due for a look."""

import math

import numpy as np

from online_poss._jit import Bound, Floats, Ints, kernel, routine
from online_poss.features.schema import MAX_CATEGORIES
from online_poss.tree.arrays import TreeParams, Trees
from online_poss.tree.borders import dispersion, measure_border
from online_poss.tree.criterion import LEFT, NEITHER, NodeStats
from online_poss.tree.decision import choose_split, features_to_try
from online_poss.tree.nodes import (
    NO_CATEGORY,
    NO_ROW,
    NONE,
    ROOT,
    TARGET,
    WEIGHT,
    Links,
    Nodes,
    add_child,
    branch,
    collapse,
    enqueue,
    gather_rows,
    has_room,
    subtree,
)
from online_poss.tree.splitter import NO_SPLIT, Split, make_scratch

DONE, NEEDS_NODES, NEEDS_ROOM = range(3)  # what `grow` asks of its caller

_NEWBORN = -math.inf  # the wait of a leaf whose first look is part of its parent's

# Past so many stored rows, every node waits twice as long between looks. On 100,000 events of
# RandomRBF that saves a third of the time spent growing, and costs 0.05 points of accuracy.
_LARGE_STORE = 10_000


@kernel
def grow(bound: Bound[Trees]) -> int:
    """Work through the queue, until the budget is spent or more free nodes are needed."""
    nodes, stats, rows, links, nominal, ranges, all_params = bound.arrays[:7]
    params, features = all_params[0], np.empty(len(nominal), np.int64)
    families, memberships = np.empty(len(nodes), np.int64), np.empty(len(rows), np.int64)
    child_of = np.empty(MAX_CATEGORIES if params.categorical else 0, np.int64)
    can_add_nodes = len(nodes) < params.max_nodes
    while nodes[NONE].queued != NONE and params.budget > 0.0:
        i = nodes[NONE].queued
        node = nodes[i]
        if can_add_nodes and not has_room(nodes, 1):
            return NEEDS_NODES
        nodes[NONE].queued = node.queued
        if node.wait > 0.0:  # it is only here for a new category
            _distribute_rows(nodes, stats, rows, links, i, child_of)
            continue

        family = families[: subtree(nodes, i, families)]
        members = memberships[: gather_rows(nodes, family, links, memberships)]
        params.budget -= (len(members) + 16 * stats.table.shape[1]) * (len(nominal) + 4)
        sample = stats.sample(rows, members)
        split, stands, scratch = NO_SPLIT, False, make_scratch(sample, params)
        if len(sample.totals):
            tried = features[: features_to_try(node, rows, members, params, features)]
            split, stands = choose_split(
                node, rows, members, tried, nominal, sample, scratch, params
            )

        if not stands and node.first != NONE:
            collapse(nodes, family, links, members)
        if not stands and split.children and node.depth < params.max_depth:
            if has_room(nodes, split.children):
                _make_split(nodes, stats.table, i, split, nominal[split.feature])
                _distribute_rows(nodes, stats, rows, links, i, child_of)
                child = node.first
                while child != NONE and params.recursive:
                    enqueue(nodes, child)
                    nodes[child].wait = _NEWBORN
                    child = nodes[child].sibling
            elif can_add_nodes:
                enqueue(nodes, i)
                return NEEDS_NODES
        if node.first != NONE and not node.nominal:
            measure_border(node, rows, members, ranges[0, node.feature], sample, scratch)
        node.dispersion = dispersion(scratch.contrast[0], sample.n) if node.first == NONE else 0.0
        node.gain = split.gain
        node.wait = _next_wait(node.first == NONE, node.wait == _NEWBORN, sample.n, params)
    return NEEDS_ROOM if params.n_rows == len(rows) else DONE


@kernel
def measure_all(trees: Trees) -> None:
    """Measure the border of every numeric split, for a file that did not hold them."""
    nodes, stats, rows, links = trees[:4]
    tops, families = np.empty(len(nodes), np.int64), np.empty(len(nodes), np.int64)
    memberships = np.empty(len(rows), np.int64)
    for tree in range(len(links)):
        for i in tops[: subtree(nodes, ROOT + tree, tops)]:
            node = nodes[i]
            if node.first != NONE and not node.nominal:
                family = families[: subtree(nodes, i, families)]
                members = memberships[: gather_rows(nodes, family, links, memberships)]
                sample = stats.sample(rows, members)
                scratch = make_scratch(sample, trees.params[0])
                seen = trees.ranges[0, node.feature]
                measure_border(node, rows, members, seen, sample, scratch)


@routine
def _next_wait(is_leaf: bool, is_newborn: bool, n: float, params: TreeParams) -> float:
    """Return the weight that must reach a node of weight n before it is looked at again."""
    if params.n_rows > _LARGE_STORE:
        n *= 2.0
    if is_leaf:
        return n * params.patience
    wait = n * (params.revisit - 1.0)
    # Splits made together fall due together. A margin for chance lets the highest go first, or it
    # would throw away the work just done below it.
    return wait + 3.0 * math.sqrt(wait) * is_newborn if wait < math.inf else wait


@routine
def _make_split(nodes: Nodes, stats: Floats, i: int, split: Split, nominal: bool) -> None:
    """Turn a leaf into a split whose children are still empty."""
    node = nodes[i]
    node.feature, node.threshold, node.nominal = split.feature, split.threshold, nominal
    node.width, node.other_side = 0.0, 1.0
    if not nominal:
        right = add_child(nodes, stats, i, NO_CATEGORY, node.seed + 1)
        left = add_child(nodes, stats, i, NO_CATEGORY, node.seed + 2)
        if split.missing != NEITHER:
            node.missing = left if split.missing == LEFT else right


@routine
def _distribute_rows(
    nodes: Nodes, stats: NodeStats, rows: Floats, links: Links, i: int, child_of: Ints
) -> None:
    """Move the rows that rest at a split to its children, with a new leaf for each new category."""
    node = nodes[i]
    if node.nominal:
        _index_children(nodes, i, child_of)
    row, node.row = node.row, NO_ROW
    while row != NO_ROW:
        value, following = rows[row, node.feature], links[node.tree, row]
        category = int(value) if node.nominal and value >= 0.0 else NO_CATEGORY
        if not node.nominal:
            child = branch(nodes, i, rows[row])
        else:
            child = node.missing if category == NO_CATEGORY else child_of[category]
        if child == NONE and node.nominal and nodes[NONE].sibling != NONE:
            child = add_child(nodes, stats.table, i, category, node.seed + category + 3)
            if category == NO_CATEGORY:
                node.missing = child
            else:
                child_of[category] = child
        if child != NONE:
            stats.observe(child, rows[row, TARGET], rows[row, WEIGHT])
        home = nodes[child if child != NONE else i]
        links[node.tree, row], home.row = home.row, row
        row = following


@routine
def _index_children(nodes: Nodes, i: int, child_of: Ints) -> None:
    """Note the child for each category, as there may be too many to search for every row."""
    for category in range(len(child_of)):
        child_of[category] = NONE
    child = nodes[i].first
    while child != NONE:
        if nodes[child].category != NO_CATEGORY:
            child_of[nodes[child].category] = child
        child = nodes[child].sibling
