"""The best admissible split of one node by one feature."""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats, Ints, allocating, inlined, routine
from online_poss.features.schema import MAX_CATEGORIES
from online_poss.tree import binning
from online_poss.tree.arrays import TreeParams
from online_poss.tree.criterion import LEFT, NEITHER, Sample, divide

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
    contrast: Floats  # one number: the highest χ² statistic of the splits tested; −1 if none was


@allocating
def make_scratch(sample: Sample, params: TreeParams) -> Scratch:
    """Allocate the arrays for searching one node."""
    size, columns = len(sample.weights), max(len(sample.totals), 1)
    edges = min(size, params.resolution) + 1
    categories = min(size, MAX_CATEGORIES + 1, _MAX_CELLS // columns) if params.categorical else 0
    contrast = np.empty(1)
    contrast[0] = -1.0
    return Scratch(
        np.empty(size),
        np.empty(size),
        np.empty(size, np.uint32),
        np.empty(MAX_CATEGORIES + 1 if params.categorical else 0, np.int64),
        np.empty(edges + 2 * binning.FEW_EDGES),
        np.empty((max(edges + 2, categories), columns)),
        np.empty((edges, 2)),
        np.empty((2, columns)),
        contrast,
    )


@inlined
def outscores(score: float, rival: float) -> bool:
    """Return whether a score is higher than another by more than rounding."""
    return score > rival + TIE * abs(rival)


@routine
def by_category(
    feature: int, rival: Split, tried: float, sample: Sample, scratch: Scratch, params: TreeParams
) -> Split:
    """Return the split by category if it is admissible and beats the rival, or else the rival."""
    children = binning.bin_categories(scratch.values, scratch.bins, scratch.bin_of)
    if not 2 <= children <= len(scratch.histogram):
        return rival
    table = scratch.histogram[:children]
    tally(sample, scratch.bins, table)
    score = _gain(table, sample, params) if params.possibilistic else sample.information(table)
    if outscores(score, rival.score) and _test_split(table, tried, sample, scratch, params):
        gain = _gain(table, sample, params)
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
    params: TreeParams,
) -> Split:
    """Return the best admissible cut that beats the rival, or else the rival.

    It tries the threshold of `near`, and up to `params.resolution` values from the pool.
    """
    edges, scores, pair = scratch.edges, scratch.scores, scratch.pair
    cuts = binning.choose_edges(pool, near.threshold, params.resolution, edges)
    below = scratch.histogram[: cuts + 2]
    binning.bin_numbers(scratch.values, edges, cuts, scratch.bins)
    tally(sample, scratch.bins, below)
    any_missing = binning.accumulate(below)

    for cut in range(cuts):
        for side in range(2):
            scores[cut, side] = -math.inf
            if side == LEFT and not any_missing:
                continue
            scores[cut, side] = sample.cut_information(below, cut, side, pair)
            if params.possibilistic and scores[cut, side] > -math.inf:
                divide(below, cut, side, pair)
                scores[cut, side] = _gain(pair, sample, params)

    # Neighbouring cuts are much alike, so k of them are worth about 1 + 2·ln k separate tries.
    candidates = tried * (1.0 + 2.0 * math.log(max(cuts - 1, 1) * (1 + any_missing)))
    while True:  # G is slow to compute, so only the leading cut is tested
        score, cut, side = _best_cut(scores, cuts, rival.score)
        if cut < 0:
            return rival
        divide(below, cut, side, pair)
        if not _test_split(pair, candidates, sample, scratch, params):
            return rival
        gain = _gain(pair, sample, params)
        if gain > 0.0:
            break
        scores[cut, side] = -math.inf

    low = high = edges[cut]
    if len(pool) > params.resolution:
        low = edges[cut - 1] if cut > 0 else near.low
        high = edges[cut + 1] if cut + 1 < cuts else near.high
    missing = side if any_missing else NEITHER
    return Split(near.feature, edges[cut], low, high, missing, 2, score, gain)


@routine
def read_column(rows: Floats, members: Ints, feature: int, values: Floats) -> tuple[float, bool]:
    """Write one feature of these rows into `values`; give the least, and whether any is missing."""
    least, any_missing = math.inf, False
    for i in range(len(members)):
        value = values[i] = rows[np.uint32(members[i]), np.uint32(feature)]
        least = value if value < least else least
        any_missing |= math.isnan(value)
    return least, any_missing


@routine
def tally(sample: Sample, bins: binning.Bins, table: Floats) -> None:
    """Fill a table with a row for each bin."""
    for cell in range(table.size):
        table.flat[cell] = 0.0
    sample.tally(bins, table)


@routine
def _gain(table: Floats, sample: Sample, params: TreeParams) -> float:
    """Return the gain G. Its callers share this one copy of it, which shortens compiling."""
    return sample.possibilistic_gain(table, params)


@routine
def _test_split(
    table: Floats, candidates: float, sample: Sample, scratch: Scratch, params: TreeParams
) -> bool:
    """Note a split's contrast, and return whether it is significant as the best of so many.

    The contrast is the likelihood-ratio statistic, less 1 for each degree of freedom after the
    first. The level of the test falls as the node grows.
    """
    freedom = (len(table) - 1) * (table.shape[1] - 1)
    contrast = max(2.0 * sample.information(table) - freedom + 1.0, 0.0)
    scratch.contrast[0] = max(scratch.contrast[0], contrast)
    level = params.significance / math.sqrt(sample.n)
    return level == math.inf or candidates * sample.p_value(table) < level


@routine
def _best_cut(scores: Floats, cuts: int, score: float) -> tuple[float, int, int]:
    """Return the best score above a given one, with its cut (−1 if there is none) and side."""
    best_cut = best_side = -1
    for cut in range(cuts):
        for side in range(2):
            if outscores(scores[cut, side], score):
                score, best_cut, best_side = scores[cut, side], cut, side
    return score, best_cut, best_side
