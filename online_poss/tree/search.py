"""The best admissible split of one node by one feature."""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats, Ints, allocating, inlined, routine
from online_poss.features.schema import MAX_CATEGORIES
from online_poss.tree import binning
from online_poss.tree.criteria import (
    ONES,
    Sample,
    class_information,
    is_significant,
    number_information,
    possibilistic_gain,
    x_log_x,
)
from online_poss.tree.rule import Rule

NEITHER, LEFT, RIGHT = -1, 0, 1  # where missing values go

TIE = 1e-10  # scores this close are equal
_MAX_CELLS = 2**18  # categories times classes, in one candidate


class Split(NamedTuple):
    """A way to divide a node's rows."""

    feature: int
    threshold: float = 0.0
    low: float = 0.0  # the untried thresholds near this one lie between low and high
    high: float = 0.0
    missing: int = NEITHER
    children: int = 0  # 0 unless the split is admissible
    score: float = 0.0  # by which splits are ranked
    gain: float = 0.0  # G


NO_SPLIT = Split(feature=0)


class Scratch(NamedTuple):
    """Arrays that the searches of one node share."""

    values: Floats  # of the feature that is being tried
    pool: Floats  # the values that may serve as thresholds
    bins: binning.Bins
    bin_of: Ints  # by category
    edges: Floats
    histogram: Floats
    scores: Floats  # by cut, and by the side of missing values
    pair: Floats  # the table of one cut


@allocating
def make_scratch(sample: Sample, rule: Rule) -> Scratch:
    size, columns = len(sample.targets), len(sample.totals)
    edges = min(size, rule.resolution) + 1
    categories = min(size, MAX_CATEGORIES + 1, _MAX_CELLS // columns) if rule.categorical else 0
    return Scratch(
        np.empty(size),
        np.empty(size),
        np.empty(size, np.uint32),
        np.empty(MAX_CATEGORIES + 1 if rule.categorical else 0, np.int64),
        np.empty(edges + 2 * binning.FEW_EDGES),
        np.empty((max(edges + 2, categories), columns)),
        np.empty((edges, 2)),
        np.empty((2, columns)),
    )


@inlined
def outscores(score: float, rival: float) -> bool:
    return score > rival + TIE * abs(rival)


@routine
def by_category(
    feature: int, rival: Split, tried: float, sample: Sample, scratch: Scratch, rule: Rule
) -> Split:
    """A child for each category, if that is admissible and beats the rival; or else the rival."""
    children = binning.bin_categories(scratch.values, scratch.bins, scratch.bin_of)
    if not 2 <= children <= len(scratch.histogram):
        return rival
    table = scratch.histogram[:children]
    binning.tally(scratch.bins, sample.targets, sample.weights, rule.regression, table)
    score = _score(table, sample, rule)
    if outscores(score, rival.score) and is_significant(table, sample, rule, tried):
        gain = possibilistic_gain(table, sample, rule)
        if gain > 0.0:
            return Split(feature, 0.0, 0.0, 0.0, NEITHER, children, score, gain)
    return rival


@routine
def by_threshold(
    near: Split,
    pool: Floats,
    rival: Split,
    tried: float,
    sample: Sample,
    scratch: Scratch,
    rule: Rule,
) -> Split:
    """The best admissible cut that beats the rival, or else the rival.

    It tries the threshold of `near`, and up to `rule.resolution` values from the pool.
    """
    edges, scores, pair = scratch.edges, scratch.scores, scratch.pair
    cuts = binning.choose_edges(pool, near.threshold, rule.resolution, edges)
    below = scratch.histogram[: cuts + 2]
    binning.bin_numbers(scratch.values, edges, cuts, scratch.bins)
    binning.tally(scratch.bins, sample.targets, sample.weights, rule.regression, below)
    any_missing = binning.accumulate(below)

    for cut in range(cuts):
        for side in range(2):
            scores[cut, side] = -math.inf
            if side == LEFT and not any_missing:
                continue
            if not (rule.regression or rule.possibilistic):
                scores[cut, side] = _cut_information(below, cut, side, sample.disorder)
            elif _divide(below, cut, side, rule.regression, pair):
                scores[cut, side] = _score(pair, sample, rule)

    # Neighbouring cuts are much alike, so k of them are worth about 1 + 2·ln k separate tries.
    candidates = tried * (1.0 + 2.0 * math.log(max(cuts - 1, 1) * (1 + any_missing)))
    while True:  # G is dear, so it is only asked of the leading cut
        score, cut, side = _leader(scores, cuts, rival.score)
        if cut < 0:
            return rival
        _divide(below, cut, side, rule.regression, pair)
        if not is_significant(pair, sample, rule, candidates):
            return rival
        gain = possibilistic_gain(pair, sample, rule)
        if gain > 0.0:
            break
        scores[cut, side] = -math.inf

    low = high = edges[cut]
    if len(pool) > rule.resolution:
        low = edges[cut - 1] if cut > 0 else near.low
        high = edges[cut + 1] if cut + 1 < cuts else near.high
    missing = side if any_missing else NEITHER
    return Split(near.feature, edges[cut], low, high, missing, 2, score, gain)


@routine
def _score(table: Floats, sample: Sample, rule: Rule) -> float:
    if rule.possibilistic:
        return possibilistic_gain(table, sample, rule)
    if rule.regression:
        return number_information(table, sample.n, sample.inflation)
    return class_information(table, sample.disorder)


@inlined
def _sides(below: Floats, cut: int, side: int, column: int) -> tuple[float, float]:
    """One column of the table of a cut, with the missing values on one side."""
    left, right = below[cut, column], below[-2, column] - below[cut, column]
    missing = below[-1, column]
    return (left + missing, right) if side == LEFT else (left, right + missing)


@routine
def _divide(below: Floats, cut: int, side: int, regression: bool, pair: Floats) -> bool:
    """Fill the table of one cut; false if a child is empty."""
    left_size = right_size = 0.0
    for j in range(pair.shape[1]):
        pair[LEFT, j], pair[RIGHT, j] = _sides(below, cut, side, j)
        if j == ONES or not regression:
            left_size += pair[LEFT, j]
            right_size += pair[RIGHT, j]
    return left_size > 0.0 and right_size > 0.0


@inlined
def _cut_information(below: Floats, cut: int, side: int, disorder: float) -> float:
    """`class_information` of a cut without making its table, as this is the innermost loop."""
    information, left_size, right_size = disorder, 0.0, 0.0
    for j in range(below.shape[1]):
        left, right = _sides(below, cut, side, j)
        information += x_log_x(left) + x_log_x(right)
        left_size += left
        right_size += right
    if left_size == 0.0 or right_size == 0.0:
        return -math.inf
    return information - x_log_x(left_size) - x_log_x(right_size)


@routine
def _leader(scores: Floats, cuts: int, score: float) -> tuple[float, int, int]:
    """The best score above a given one, with its cut and side; the cut is −1 if there is none."""
    best_cut = best_side = -1
    for cut in range(cuts):
        for side in range(2):
            if outscores(scores[cut, side], score):
                score, best_cut, best_side = scores[cut, side], cut, side
    return score, best_cut, best_side
