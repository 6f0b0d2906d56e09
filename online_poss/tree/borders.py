"""What a node leaves in doubt: its threshold, the side of missing values, and its risks' spread."""

import math

from online_poss._jit import Floats, Ints, routine
from online_poss.features.ranges import bounds
from online_poss.possibility.counts import count_plausibility
from online_poss.tree import binning, splitter
from online_poss.tree.criterion import LEFT, RIGHT, Sample
from online_poss.tree.nodes import NONE, Node

# These are the values for one row, and shrink with the fourth root of the node's weight. They were
# chosen by cross-validation on the sets of benchmarks/trees.py.
_WIDTH = 0.8  # in deviations of the feature
_CROSSING = 0.33  # the most weight that the node's own rows may send across its threshold

_UNDETECTED = 3.0  # standard errors of a difference that the search may have missed


@routine
def dispersion(contrast: float, n: float) -> float:
    """Return the share of the outcomes' variance that may come from unequal risks within a node.

    A leaf is a node whose best split failed its test, which does not show that all its rows have
    one risk. That split's two sides lie √contrast standard errors from the node's mean risk, and
    the truth may lie further out. That distance is taken as two standard deviations of the risks.
    With no split to try, the rows are alike as far as the features can tell.
    """
    if contrast < 0.0:
        return 0.0
    deviation = 0.5 * (math.sqrt(contrast) + _UNDETECTED)
    return deviation * deviation / n


@routine
def measure_border(
    node: Node, rows: Floats, members: Ints, seen: Floats, sample: Sample, scratch: splitter.Scratch
) -> None:
    """Set the `width` and the `other_side` of a split. `seen` is the range of its feature."""
    splitter.read_column(rows, members, node.feature, scratch.values)
    width = _width(scratch.values, sample.weights, seen)
    node.width = _narrowed(width, node.threshold, scratch.values, sample.weights)
    node.other_side = 1.0
    if node.missing == NONE or not len(sample.totals):
        return
    below, taken = scratch.histogram[:3], LEFT if node.missing == node.first else RIGHT
    scratch.edges[0] = node.threshold
    binning.bin_numbers(scratch.values, scratch.edges, 1, scratch.bins)
    splitter.tally(sample, scratch.bins, below)
    binning.accumulate(below)
    loss = sample.cut_information(below, 0, taken, scratch.pair)
    loss -= sample.cut_information(below, 0, 1 - taken, scratch.pair)
    # However well a few gaps fit one side, they say no more of the next than a few flips would.
    unmet = count_plausibility(0.0, sample.size(below, 2), 0.5)
    node.other_side = max(math.exp(-loss), unmet) if loss > 0.0 else 1.0


@routine
def _width(values: Floats, weights: Floats, seen: Floats) -> float:
    """Return the scale on which a threshold is in doubt, with values clipped to their range."""
    low, high = bounds(seen)
    half_range = 0.5 * high - 0.5 * low  # the whole could overflow
    n = total = squares = 0.0
    two_valued = True
    for i in range(len(values) if half_range > 0.0 else 0):
        if not math.isnan(values[i]):
            u = min(max((0.5 * values[i] - 0.5 * low) / half_range, 0.0), 1.0)
            two_valued &= u == 0.0 or u == 1.0
            n += weights[i]
            total += weights[i] * u
            squares += weights[i] * u * u
    if two_valued:  # yes and no are not near each other
        return 0.0
    mean = total / n
    deviation = math.sqrt(max(squares / n - mean * mean, 0.0))
    return 2.0 * _WIDTH * deviation * half_range / max(n, 1.0) ** 0.25


@routine
def _narrowed(width: float, threshold: float, values: Floats, weights: Floats) -> float:
    """Narrow a width until few rows cross the threshold, as a skewed feature needs."""
    for _ in range(8 if width else 0):
        n = crossing = 0.0
        slope = 0.18 / width  # of a straight line that stands in for the sigmoid
        for i in range(len(values)):
            if not math.isnan(values[i]):
                n += weights[i]
                crossing += weights[i] * max(0.5 - slope * abs(values[i] - threshold), 0.0)
        allowed = _CROSSING * n**0.75
        if not crossing > 1.1 * allowed:
            break
        width *= max(allowed / crossing, 0.3)
    return width
