"""The choice of a node's split, over all its features."""

import math

import numpy as np

from online_poss._jit import Floats, Ints, routine
from online_poss.tree import splitter
from online_poss.tree.arrays import TreeParams
from online_poss.tree.criterion import LEFT, NEITHER, Sample
from online_poss.tree.nodes import NO_ROW, NONE, Flags, Node
from online_poss.tree.splitter import NO_SPLIT, TIE, Scratch, Split

_PASSED = 0.0  # as the number of features tried: the test has been passed, and is not taken again


@routine
def features_to_try(
    node: Node, rows: Floats, members: Ints, params: TreeParams, features: Ints
) -> int:
    """Write the features that vary in a node, and count them. A randomised tree draws √d + 1."""
    size = 0
    for feature in range(len(features)):
        first = rows[members[0], feature]
        for i in range(1, len(members)):
            value = rows[members[i], feature]
            if value != first and not (math.isnan(value) and math.isnan(first)):
                features[size] = feature
                size += 1
                break
    if not params.randomised:
        return size
    if node.first == NONE:  # a leaf must not be stuck with useless features
        node.seed = _scramble(node.seed)
    seed, drawn = node.seed, min(size, int(math.sqrt(size) + 1.5))
    for k in range(drawn):
        seed = _scramble(seed)
        other = k + seed % (size - k)
        features[k], features[other] = features[other], features[k]
    return drawn


@routine
def choose_split(
    node: Node,
    rows: Floats,
    members: Ints,
    features: Ints,
    nominal: Flags,
    sample: Sample,
    scratch: Scratch,
    params: TreeParams,
) -> tuple[Split, bool]:
    """Return the split that a node should have, and whether that is its present one."""
    best, tried, values = NO_SPLIT, float(len(features)), scratch.values
    for feature in features:
        least, any_missing = splitter.read_column(rows, members, feature, values)
        if nominal[feature]:
            best = splitter.by_category(feature, best, tried, sample, scratch, params)
        else:
            anywhere = Split(feature, least, -math.inf, math.inf, NEITHER, 0, 0.0, 0.0)
            pool = scratch.pool[: _fill_pool(anywhere, scratch)] if any_missing else values
            found = splitter.by_threshold(
                anywhere, pool, _just_under(best), tried, sample, scratch, params
            )
            if found.children and _beats(
                found, best, rows, members, nominal, sample, scratch, params
            ):
                best = found
    if not best.children:
        return best, False

    if not nominal[best.feature]:
        splitter.read_column(rows, members, best.feature, values)
        while best.low < best.high:  # zoom in, until no value near the threshold is left untried
            pool = scratch.pool[: _fill_pool(best, scratch)]
            closer = splitter.by_threshold(best, pool, NO_SPLIT, _PASSED, sample, scratch, params)
            if not closer.children:
                break
            best = closer
        middle, above = _gap_above(values, best.threshold)
        same_feature = node.first != NONE and node.feature == best.feature
        if same_feature and best.threshold <= node.threshold < above:  # the same rows on each side
            node.threshold = middle
        best = Split(best.feature, middle, 0.0, 0.0, best.missing, 2, best.score, best.gain)
    if node.first == NONE or node.row != NO_ROW:  # no split yet, or one that leaves rows behind
        return best, False

    splitter.read_column(rows, members, node.feature, values)
    if node.nominal:
        standing = splitter.by_category(node.feature, NO_SPLIT, _PASSED, sample, scratch, params)
    else:
        here = Split(node.feature, node.threshold, 0.0, 0.0, NEITHER, 0, 0.0, 0.0)
        standing = splitter.by_threshold(
            here, values[:0], NO_SPLIT, _PASSED, sample, scratch, params
        )
    same_way = (standing.missing == LEFT) == (node.missing == node.first)
    if params.hysteresis or not standing.children:
        beaten = splitter.outscores(best.score, standing.score * (1.0 + params.hysteresis))
    else:
        beaten = _beats(best, standing, rows, members, nominal, sample, scratch, params)
    if not beaten and (standing.missing == NEITHER or same_way):
        return standing, True
    return best, False


@routine
def _just_under(split: Split) -> Split:
    """Return a stand-in for a rival that scores a little less, so that ties get through."""
    return Split(split.feature, 0.0, 0.0, 0.0, NEITHER, 0, split.score * (1.0 - 2.0 * TIE), 0.0)


@routine
def _beats(
    split: Split,
    rival: Split,
    rows: Floats,
    members: Ints,
    nominal: Flags,
    sample: Sample,
    scratch: Scratch,
    params: TreeParams,
) -> bool:
    """Return whether a split beats a rival.

    Several numbers often divide a small node equally well. Then the one that sets the class means
    furthest apart is the likeliest to hold for new rows.
    """
    if splitter.outscores(split.score, rival.score):
        return True
    if params.possibilistic or splitter.outscores(rival.score, split.score):
        return False
    if nominal[split.feature] or nominal[rival.feature]:
        return False
    return splitter.outscores(
        sample.separation(rows, members, split.feature, scratch.pair),
        sample.separation(rows, members, rival.feature, scratch.pair),
    )


@routine
def _fill_pool(near: Split, scratch: Scratch) -> int:
    """Pool the values between the low and high of a split, but not its threshold; count them."""
    size = 0
    for value in scratch.values:
        scratch.pool[np.uint32(size)] = value
        size += (near.low < value) & (value < near.high) & (value != near.threshold)
    return size


@routine
def _gap_above(values: Floats, edge: float) -> tuple[float, float]:
    """Return the middle and the end of the gap above an edge; infinite if no value is above."""
    above = math.inf
    for i in range(len(values)):
        above = values[i] if edge < values[i] < above else above
    middle = 0.5 * edge + 0.5 * above
    return (middle if edge <= middle < above or above == math.inf else edge), above


@routine
def _scramble(seed: int) -> int:
    """Return a 32-bit hash, which serves as the next random number."""
    seed = (seed + 0x9E3779B9) & 0xFFFFFFFF
    for _ in range(2):
        seed = ((seed ^ (seed >> 16)) * 0x45D9F3B) & 0xFFFFFFFF
    return seed ^ (seed >> 16)
