"""Histograms of the targets in one node, by the values of one feature.

Bins are made afresh from the node's own values, so they get finer with depth and never go stale.
The bin after the last holds the missing values.
"""

import math

import numpy as np
from numpy.typing import NDArray

from online_poss._jit import Floats, Ints, inlined, routine

_GOLDEN = (math.sqrt(5.0) - 1.0) / 2.0

FEW_EDGES = 16  # comparing with a fixed few in SIMD beats a binary search

Bins = NDArray[np.uint32]  # indexing by unsigned numbers skips the test for negative ones


@inlined
def golden_sequence(n: int) -> float:
    """Return the nth of a sequence that spreads evenly over [0, 1), and has no period."""
    turns = n * _GOLDEN
    return turns - int(turns)


@routine
def choose_edges(pool: Floats, anchor: float, resolution: int, edges: Floats) -> int:
    """Write the anchor and up to `resolution` pooled values, sorted and distinct; count them."""
    size = min(len(pool), resolution)
    for j in range(size):
        edges[j] = pool[j if size == len(pool) else int(golden_sequence(j) * len(pool))]
    edges[size] = anchor
    return _sort_few(edges, size + 1) if size < FEW_EDGES else _sort_many(edges, size + 1)


@routine
def _sort_many(edges: Floats, size: int) -> int:
    """Sort the first `size` edges, drop repeats, and count those that are left."""
    gap = size
    while gap > 1:  # Shell's sort, since numba takes seconds to compile its own
        gap = gap // 3 if gap > FEW_EDGES else 1
        for j in range(gap, size):
            edge, place = edges[j], j
            while place >= gap and edges[place - gap] > edge:
                edges[place] = edges[place - gap]
                place -= gap
            edges[place] = edge
    distinct = 1
    for j in range(1, size):
        edges[distinct] = edges[j]
        distinct += edges[j] != edges[distinct - 1]
    return distinct


@routine
def _sort_few(edges: Floats, size: int) -> int:
    """Do as `_sort_many` does, by ranking, which needs no branches but uses the spare end."""
    for j in range(FEW_EDGES):
        edges[j], edges[FEW_EDGES + j] = (edges[j] if j < size else math.inf), math.nan
    for i in range(size):
        edges[FEW_EDGES + _rank(edges[i], edges)] = edges[i]
    distinct = 0
    for j in range(size):
        edges[distinct] = edges[FEW_EDGES + j]
        distinct += not math.isnan(edges[FEW_EDGES + j])
    return distinct


@inlined
def _rank(value: float, edges: Floats) -> int:
    """Count the edges below a value, among the first FEW_EDGES."""
    below = 0
    for j in range(FEW_EDGES):
        below += edges[j] < value
    return below


@routine
def bin_numbers(values: Floats, edges: Floats, size: int, bins: Bins) -> None:
    """Write each value's bin, which is the number of the first `size` edges below it."""
    if size <= FEW_EDGES:
        for j in range(size, FEW_EDGES):
            edges[j] = math.inf
        for i in range(len(values)):
            below = _rank(values[i], edges)
            bins[i] = size + 1 if math.isnan(values[i]) else below
        return
    for i in range(len(values)):
        below, span = 0, size
        while span > 1:
            half = span // 2
            below += half * (edges[below + half - 1] < values[i])
            span -= half
        bins[i] = size + 1 if math.isnan(values[i]) else below + (edges[below] < values[i])


@routine
def bin_categories(values: Floats, bins: Bins, bin_of: Ints) -> int:
    """Give each category present a bin, and missing values one too; count the bins."""
    for i in range(len(values)):
        bins[i] = int(values[i]) + 1 if values[i] >= 0.0 else 0
        bin_of[bins[i]] = -1
    size = 0
    for i in range(len(values)):
        if bin_of[bins[i]] < 0:
            bin_of[bins[i]] = size
            size += 1
        bins[i] = bin_of[bins[i]]
    return size


@routine
def accumulate(histogram: Floats) -> bool:
    """Add to each bin of numbers those before it, and tell whether any value is missing."""
    any_missing = False
    for j in range(histogram.shape[1]):
        any_missing |= histogram[-1, j] != 0.0
        running = 0.0
        for k in range(len(histogram) - 1):
            running = histogram[k, j] = running + histogram[k, j]
    return any_missing
