"""The nodes that have fallen due are decided afresh."""

import math

import numpy as np
from numpy.typing import NDArray

from online_poss._jit import Floats, Ints, kernel, routine
from online_poss.features.schema import MAX_CATEGORIES
from online_poss.tree.criteria import class_sample, number_sample
from online_poss.tree.decision import decide, features_to_try
from online_poss.tree.nodes import (
    NO_CATEGORY,
    NO_ROW,
    NONE,
    TARGET,
    WEIGHT,
    Flags,
    Links,
    Nodes,
    add_child,
    branch,
    collapse,
    enqueue,
    gather_rows,
    has_room,
    observe,
    subtree,
)
from online_poss.tree.rule import Rule
from online_poss.tree.search import LEFT, NEITHER, NO_SPLIT, Split, make_scratch

_NEWBORN = -math.inf  # the wait of a leaf whose first look is part of its parent's


@kernel
def grow(
    nodes: Nodes,
    stats: Floats,
    rows: Floats,
    links: Links,
    nominal: Flags,
    rules: NDArray[np.void],
    budget: float,
    may_ask: bool,
) -> tuple[float, bool]:
    """Work through the queue, until about `budget` values have been read.

    Gives the budget that is left, and whether it stopped to ask for more free nodes.
    """
    rule, features = rules[0], np.empty(len(nominal), np.int64)
    families, memberships = np.empty(len(nodes), np.int64), np.empty(len(rows), np.int64)
    child_of = np.empty(MAX_CATEGORIES if rule.categorical else 0, np.int64)
    while nodes[NONE].queued != NONE and budget > 0.0:
        i = nodes[NONE].queued
        node = nodes[i]
        if may_ask and not has_room(nodes, 1):
            return budget, True
        nodes[NONE].queued = node.queued
        if node.wait > 0.0:  # it is only here for a new category
            _hand_down(nodes, stats, rows, links, i, child_of, rule)
            continue

        family = families[: subtree(nodes, i, families)]
        members = memberships[: gather_rows(nodes, family, links, memberships)]
        budget -= (len(members) + 16 * stats.shape[1]) * (len(nominal) + 4)
        if rule.regression:
            sample = number_sample(rows, members)
        else:
            sample = class_sample(rows, members, stats.shape[1])
        split, stands = NO_SPLIT, False
        if len(sample.totals) and node.depth < rule.max_depth:
            tried = features[: features_to_try(node, rows, members, rule, features)]
            scratch = make_scratch(sample, rule)
            split, stands = decide(node, rows, members, tried, nominal, sample, scratch, rule)

        if not stands and node.first != NONE:
            collapse(nodes, family, links, members)
        if not stands and split.children:
            if has_room(nodes, split.children):
                _make_split(nodes, stats, i, split, nominal[split.feature])
                _hand_down(nodes, stats, rows, links, i, child_of, rule)
                child = node.first
                while child != NONE and rule.recursive:
                    enqueue(nodes, child)
                    nodes[child].wait = _NEWBORN
                    child = nodes[child].sibling
            elif may_ask:
                enqueue(nodes, i)
                return budget, True
        node.gain = split.gain
        node.wait = _next_wait(node.first == NONE, node.wait == _NEWBORN, sample.n, rule)
    return budget, False


@routine
def _next_wait(is_leaf: bool, is_newborn: bool, n: float, rule: Rule) -> float:
    """The weight that must reach a node of n rows before it is looked at again."""
    if is_leaf:
        return n * rule.patience
    wait = n * (rule.revisit - 1.0)
    # Splits made together fall due together. A margin for chance lets the highest go first, or it
    # would throw away the work just done below it.
    return wait + 3.0 * math.sqrt(wait) * is_newborn if wait < math.inf else wait


@routine
def _make_split(nodes: Nodes, stats: Floats, i: int, split: Split, nominal: bool) -> None:
    """Turn a leaf into a split whose children are still empty."""
    node = nodes[i]
    node.feature, node.threshold, node.nominal = split.feature, split.threshold, nominal
    if not nominal:
        right = add_child(nodes, stats, i, NO_CATEGORY, node.seed + 1)
        left = add_child(nodes, stats, i, NO_CATEGORY, node.seed + 2)
        if split.missing != NEITHER:
            node.missing = left if split.missing == LEFT else right


@routine
def _hand_down(
    nodes: Nodes, stats: Floats, rows: Floats, links: Links, i: int, child_of: Ints, rule: Rule
) -> None:
    """Move the rows that rest at a split to its children, with a new leaf for each new category."""
    node = nodes[i]
    if node.nominal:
        _index_children(nodes, i, child_of)
    row, node.row = node.row, NO_ROW
    while row != NO_ROW:
        value, following = rows[row, node.feature], links[node.tree, row]
        category = int(value) if node.nominal and value >= 0.0 else NO_CATEGORY
        child = branch(nodes, i, value) if category == NO_CATEGORY else child_of[category]
        if child == NONE and node.nominal and nodes[NONE].sibling != NONE:
            child = add_child(nodes, stats, i, category, node.seed + category + 3)
            if category == NO_CATEGORY:
                node.missing = child
            else:
                child_of[category] = child
        if child != NONE:
            observe(stats, child, rows[row, TARGET], rows[row, WEIGHT], rule.regression)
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
