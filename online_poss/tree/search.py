"""The best admissible split of one node."""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats, Ints
from online_poss.features.schema import MAX_CATEGORIES
from online_poss.tree import binning
from online_poss.tree._jit import bare_routine, routine
from online_poss.tree.criteria import (
    ONES,
    Sample,
    class_information,
    is_significant,
    number_information,
    possibilistic_gain,
)
from online_poss.tree.rule import Rule

NEITHER, LEFT, RIGHT = -1, 0, 1  # where missing values go

_TIE = 1e-10  # scores this close are equal, and the first feature and threshold win


class Split(NamedTuple):
    """A way to divide a node's rows."""

    score: float  # by which splits are ranked
    gain: float  # G
    children: int  # 0 if there is no split
    feature: int
    threshold: float
    missing: int
    low: float  # the untried thresholds near this one lie between low and high
    high: float


class Scratch(NamedTuple):
    """Arrays that the searches of one node share."""

    values: Floats
    pool: Floats
    bins: binning.Bins
    edges: Floats
    histogram: Floats
    scores: Floats
    pair: Floats


@bare_routine
def no_split(score: float) -> Split:
    """The absence of a split, which a candidate must outscore."""
    return Split(score, 0.0, 0, 0, 0.0, NEITHER, 0.0, 0.0)


@routine
def make_scratch(sample: Sample, rule: Rule) -> Scratch:
    size, columns = len(sample.targets), len(sample.totals)
    edges = min(size, rule.resolution) + 1
    return Scratch(
        np.empty(size),
        np.empty(size),
        np.empty(size, np.uint32),
        np.empty(edges + binning.FEW_EDGES),
        np.empty((edges + 2, columns)),
        np.empty((edges, 2)),
        np.empty((2, columns)),
    )


@bare_routine
def outscores(score: float, rival: float) -> bool:
    return score > rival + _TIE * abs(rival)


@routine
def split_by_category(
    feature: int, rival: Split, tried: float, sample: Sample, scratch: Scratch, rule: Rule
) -> Split:
    """A child for each category of `scratch.values`, if that is admissible and beats the rival."""
    bin_of = np.empty(MAX_CATEGORIES + 1, np.int64)
    children = binning.bin_categories(scratch.values, scratch.bins, bin_of)
    if children < 2:
        return rival
    table = np.empty((children, len(sample.totals)))
    binning.tally(scratch.bins, sample.targets, sample.weights, rule.regression, table)
    if rule.possibilistic:
        score = possibilistic_gain(table, sample, rule)
    elif rule.regression:
        score = number_information(table, sample.n, sample.inflation)
    else:
        score = class_information(table, sample.disorder)
    if outscores(score, rival.score) and is_significant(table, sample, rule, tried):
        gain = possibilistic_gain(table, sample, rule)
        if gain > 0.0:
            return Split(score, gain, children, feature, 0.0, NEITHER, 0.0, 0.0)
    return rival


@routine
def split_by_threshold(
    near: Split,
    pool: Floats,
    rival: Split,
    tried: float,
    sample: Sample,
    scratch: Scratch,
    rule: Rule,
) -> Split:
    """The best admissible cut of `scratch.values` that beats the rival, or else the rival.

    It tries the threshold of `near`, and up to `rule.resolution` values from the pool.
    """
    values, scores, pair = scratch.values, scratch.scores, scratch.pair
    cuts = binning.choose_edges(pool, near.threshold, rule.resolution, scratch.edges)
    edges, below = scratch.edges[:cuts], scratch.histogram[: cuts + 2]
    binning.bin_numbers(values, scratch.edges, cuts, scratch.bins)
    binning.tally(scratch.bins, sample.targets, sample.weights, rule.regression, below)
    any_missing = _accumulate(below)

    for cut in range(cuts):
        for side in range(2):
            scores[cut, side] = -math.inf
            if (side == RIGHT or any_missing) and _divide(below, cut, side, rule.regression, pair):
                if rule.possibilistic:
                    scores[cut, side] = possibilistic_gain(pair, sample, rule)
                elif rule.regression:
                    scores[cut, side] = number_information(pair, sample.n, sample.inflation)
                else:
                    scores[cut, side] = class_information(pair, sample.disorder)

    # Neighbouring cuts are much alike, so k of them are worth about 1 + 2·ln k separate tries.
    candidates = tried * (1.0 + 2.0 * math.log(max(cuts - 1, 1) * (1 + any_missing)))
    while True:  # G is dear, so it is only asked of the leading cut
        score, cut, side = _leader(scores[:cuts], rival.score)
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
    return Split(score, gain, 2, near.feature, edges[cut], missing, low, high)


@bare_routine
def _accumulate(histogram: Floats) -> bool:
    """Add to each bin of numbers those before it, and tell whether any value is missing."""
    any_missing = False
    for j in range(histogram.shape[1]):
        any_missing |= histogram[-1, j] != 0.0
        for k in range(1, len(histogram) - 1):
            histogram[k, j] += histogram[k - 1, j]
    return any_missing


@bare_routine
def _divide(below: Floats, cut: int, side: int, regression: bool, pair: Floats) -> bool:
    """Fill the table of one cut, with missing values on one side; false if a child is empty."""
    left_size = right_size = 0.0
    for j in range(pair.shape[1]):
        left, right, missing = below[cut, j], below[-2, j] - below[cut, j], below[-1, j]
        pair[LEFT, j] = left + missing if side == LEFT else left
        pair[RIGHT, j] = right + missing if side == RIGHT else right
        if j == ONES or not regression:
            left_size += pair[LEFT, j]
            right_size += pair[RIGHT, j]
    return left_size > 0.0 and right_size > 0.0


@bare_routine
def _leader(scores: Floats, score: float) -> tuple[float, int, int]:
    """The best score above a given one, with its cut and side; the cut is −1 if there is none."""
    best_cut = best_side = -1
    for cut in range(len(scores)):
        for side in range(2):
            if outscores(scores[cut, side], score):
                score, best_cut, best_side = scores[cut, side], cut, side
    return score, best_cut, best_side


@bare_routine
def read_column(rows: Floats, members: Ints, feature: int, values: Floats) -> tuple[float, bool]:
    """Write one feature of these rows into `values`; give the least, and whether any is missing."""
    least, any_missing = math.inf, False
    for i in range(len(members)):
        value = values[i] = rows[np.uint32(members[i]), np.uint32(feature)]
        least = value if value < least else least
        any_missing |= math.isnan(value)
    return least, any_missing


@routine
def pool_near(near: Split, scratch: Scratch) -> Floats:
    """The values of `scratch` between the low and high of a split, other than its threshold."""
    size = 0
    for value in scratch.values:
        scratch.pool[np.uint32(size)] = value
        size += (near.low < value) & (value < near.high) & (value != near.threshold)
    return scratch.pool[:size]


@bare_routine
def gap_above(values: Floats, edge: float) -> tuple[float, float]:
    """The middle and the end of the gap above an edge; infinite if only missing values are left."""
    above = math.inf
    for i in range(len(values)):
        above = values[i] if edge < values[i] < above else above
    middle = 0.5 * edge + 0.5 * above
    return (middle if edge <= middle < above or above == math.inf else edge), above


@bare_routine
def scramble(seed: int) -> int:
    """A 32-bit hash, which serves as the next random number. Its products cannot overflow."""
    seed = (seed + 0x9E3779B9) & 0xFFFFFFFF
    for _ in range(2):
        seed = ((seed ^ (seed >> 16)) * 0x45D9F3B) & 0xFFFFFFFF
    return seed ^ (seed >> 16)


@routine
def features_to_try(rows: Floats, members: Ints, width: int, seed: int, rule: Rule) -> Ints:
    """The features that vary among these rows; in a randomised tree, about √d + 1 of them."""
    features, size = np.empty(width, np.int64), 0
    for feature in range(width):
        first = rows[members[0], feature]
        for i in range(1, len(members)):
            value = rows[members[i], feature]
            if value != first and not (math.isnan(value) and math.isnan(first)):
                features[size] = feature
                size += 1
                break
    if not rule.randomised:
        return features[:size]
    drawn = min(size, int(math.sqrt(size) + 1.5))
    for k in range(drawn):
        seed = scramble(seed)
        other = k + seed % (size - k)
        features[k], features[other] = features[other], features[k]
    return features[:drawn]
