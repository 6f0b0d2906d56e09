"""The cells of an upper density, found from a sorted summary of the values."""

from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats, Ints, kernel, routine
from online_poss.possibility.discrete import agresti_coull, sidak
from online_poss.possibility.tails import two_sided_z

_STRAYS = 0.1  # the share of the weight, in the rarest values, that need not lie on a grid
_LEAST_GRID = 4  # fewer common values are spikes, and show no rounding


class Cells(NamedTuple):
    """Step functions over the pieces between `edges`, with one more step beyond either end."""

    edges: Floats
    density: Floats
    upper: Floats
    possibility: Floats


def find_cells(bins: Floats, gamma: float) -> Cells:
    """Return the density of values that lie in sorted, disjoint bins: rows of ends and weight.

    The pieces are the bins and the gaps between them. Each bin is widened by the grain, so that
    rounded values stand for all that rounds to them.
    """
    (lows, highs, weights), grain = _on_grid(bins)
    margin = np.maximum(0.5 * grain, np.spacing(np.maximum(np.abs(lows), 1e-280)))
    borders = np.r_[-np.inf, 0.5 * highs[:-1] + 0.5 * lows[1:], np.inf]  # between the bins
    starts, ends = np.maximum(lows - margin, borders[:-1]), np.minimum(highs + margin, borders[1:])
    edges = np.column_stack([starts, ends]).ravel()
    running = np.repeat(np.append(0.0, weights.cumsum()), 2)[1:-1]  # the weight below each edge
    n, cuts = running[-1], _cuts(edges, running, gamma)
    shares, widths, pieces = np.diff(running[cuts]) / n, np.diff(edges[cuts]), np.diff(cuts)
    z = two_sided_z(sidak(gamma, len(shares)))
    density, upper = shares / widths, _bounds(shares, n, z) / widths
    # Pieces rank by a line through the cells' medians, so a region can end within a cell.
    medians = np.interp(0.5 * (running[cuts[1:]] + running[cuts[:-1]]), running, edges)
    medians = np.where(shares, medians, edges[cuts[:-1]] + 0.5 * widths)
    height = np.log(shares * n + 0.5) - np.log(widths)
    heights = np.interp(0.5 * (edges[1:] + edges[:-1]), medians, height)
    _, rank = np.unique(heights, return_inverse=True)
    below = np.bincount(rank, np.diff(running)).cumsum()
    # The two values at which a region ends were chosen to lie inside it, so they count as outside.
    possibility = _bounds(np.minimum(below + 2.0, n) / n, n, z)[rank]
    return Cells(
        edges,
        np.pad(np.repeat(density, pieces), 1),
        np.pad(np.repeat(upper, pieces), 1, "edge"),
        np.pad(possibility, 1, constant_values=agresti_coull(0.0, n, z)),
    )


def _on_grid(bins: Floats) -> tuple[Floats, float]:
    """Return the columns of the bins, and the grain to which the values seem to be rounded.

    That is the smallest gap between the common values. A stray near one of them joins it, or else
    a single 80.01 among whole numbers would turn each of them into a spike.
    """
    lows, highs, weights = bins.T
    rising = np.sort(weights)
    is_common = weights >= rising[rising.cumsum().searchsorted(_STRAYS * rising.sum())]
    grid = lows[is_common]
    grid = grid[np.diff(grid, prepend=-np.inf) > 4 * np.spacing(np.abs(grid))]  # 0.3 is 0.1 * 3
    if is_common.all() or len(grid) < _LEAST_GRID or (lows < highs)[is_common].any():
        return bins.T, np.min(lows[1:] - highs[:-1]) if len(lows) > 1 else 0.0
    grain = np.diff(grid).min()
    nearest = grid[(0.5 * grid[:-1] + 0.5 * grid[1:]).searchsorted(lows)]
    lows, highs = np.where(np.abs(lows - nearest) <= 0.5 * grain, nearest, [lows, highs])
    lows, starts = np.unique(lows, return_index=True)
    return np.array([lows, highs[starts], np.add.reduceat(weights, starts)]), grain


@kernel
def _cuts(edges: Floats, running: Floats, gamma: float) -> Ints:
    """Return the numbers of the edges between cells, from the first edge to the last.

    A cell is cut in two where it is most clearly uneven, and its halves likewise. A cut is then
    dropped if the final cells on its two sides do not differ.
    """
    ends, cuts = np.zeros(len(edges), np.int64), np.zeros(len(edges), np.int64)
    ends[0], low, found = len(edges) - 1, 0, 1
    while low < len(edges) - 1:
        high, best, cut = ends[low], 0.0, 0
        z = two_sided_z(gamma / (high - low))  # corrected for the cuts that are tried
        for i in range(low + 1, high):
            excess = _unevenness(edges, running, low, i, high, z)
            if excess > best:
                best, cut = excess, i
        if cut:
            ends[low], ends[cut] = cut, high
            continue
        if found > 1 and _unevenness(edges, running, cuts[found - 2], low, high, z) <= 0.0:
            found -= 1
        cuts[found], low, found = high, high, found + 1
    return cuts[:found]


@routine
def _unevenness(edges: Floats, running: Floats, low: int, cut: int, high: int, z: float) -> float:
    """Return how far the sparser side's share of the width exceeds the bound of its weight."""
    n = running[high] - running[low]
    if not (n and edges[low] < edges[cut] < edges[high]):
        return 0.0
    share = (running[cut] - running[low]) / n
    even = (edges[cut] - edges[low]) / (edges[high] - edges[low])
    if share > even:
        share, even = 1.0 - share, 1.0 - even
    # With under z² events on the denser side the bound fails, and a lone value would be a peak.
    return even - agresti_coull(share, n, z) if (1.0 - share) * n >= z * z else 0.0


@kernel
def _bounds(shares: Floats, n: float, z: float) -> Floats:
    """Return the upper confidence bound of each share."""
    bounds = np.empty(len(shares))
    for i in range(len(shares)):
        bounds[i] = agresti_coull(shares[i], n, z)
    return bounds
