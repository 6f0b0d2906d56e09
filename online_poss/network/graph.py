"""The fit of a forest of dependencies to a window of rows, and the score of a row under it."""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Bound, Floats, Ints, inlined, kernel, routine
from online_poss.possibility.discrete import count_gain, sidak
from online_poss.possibility.tails import chi2_tail, two_sided_z

_FOLDS = 10  # runs of consecutive rows, so that one patient's rows are held out together
_YOUNG = 300.0  # events; with fewer, even strong edges need all of the risk gamma
# On 16 public sets, each of these moved the share of swapped records caught by a point or two.
_PADDING = 0.05  # events added to a cell's count, and to its expected count
_BROKEN = 0.5  # the odds that an odd record breaks any one edge
_BLUR = 0.4  # what a number counts for in the two bins beside its own


class Graph(NamedTuple):
    """A fitted network. A value's bin is the number of its cuts below it; 0 means unknown."""

    cuts: Floats = np.empty((0, 0))
    edges: Ints = np.empty((0, 2), np.int64)  # a parent and a child
    surprises: Floats = np.empty((0, 0, 0))  # for each edge, of each pair of bins
    ordinary: Floats = np.empty(0)  # 0, the surprises of held-out rows in order, and infinity
    ranks: Floats = np.empty(0)  # the share of the weight up to each of those


def fit(values: Floats, weights: Floats, nominal: np.ndarray, side: int, gamma: float) -> Graph:
    """Return the network of values with a row for each feature, in at most `side` bins each."""
    n, order = weights.sum(), values.argsort()
    ordered = np.take_along_axis(values, order, 1)
    running = np.where(np.isnan(ordered), 0.0, weights[order]).cumsum(1)
    n_codes = int(np.nanmax(values[nominal], initial=0.0)) + 2  # one bin is for new categories

    def cuts_for(n_bins: int) -> Floats:
        n_bins = min(max(n_bins, 3), side)
        cuts = np.full((len(values), min(max(n_bins, n_codes), side)), math.inf)
        for row, column, total in zip(cuts, ordered, running, strict=True):
            row[:n_bins] = column[total.searchsorted(total[-1] * np.arange(n_bins) / n_bins)]
        tied = cuts[:, :-1] == cuts[:, 1:]  # a value that fills a bin gets a cut on both sides
        cuts[:, :-1][tied] = np.nextafter(cuts[:, :-1][tied], -math.inf)
        cuts[:, 0], cuts[nominal] = -math.inf, np.arange(cuts.shape[1]) - 0.5
        return cuts

    # Edges are tested in ∛n bins. Rows are scored in twice as many, which lend to each other.
    coarse, fine = cuts_for(round(n ** (1 / 3))), cuts_for(2 * round(n ** (1 / 3)))
    edges = _edges(_bin(values, coarse), weights, coarse.shape[1], gamma)
    is_smooth = ~nominal & ((ordered[:, 1:] > ordered[:, :-1]).sum(1) > 2 * n ** (1 / 3))
    bins, blurs = _bin(values, fine), _BLUR * is_smooth
    surprises, held_out = _tabulate(bins, weights, blurs, fine.shape[1], edges)
    ranks = np.r_[0.0, weights[held_out.argsort()].cumsum(), n + 1.0] / (n + 1.0)
    return Graph(fine, edges, surprises, np.r_[0.0, np.sort(held_out), math.inf], ranks)


def worst_edges(graph: Graph, row: Floats) -> Ints:
    """Return the edges whose values are twice as rare as by chance, and half as odd as any."""
    found = np.array([_on_edge(graph, row, edge) for edge in range(len(graph.edges))])
    odd = np.flatnonzero((found > math.log1p(2.0 * _BROKEN)) & (found >= 0.5 * found.max()))
    return graph.edges[odd[np.argsort(-found[odd])]]


@kernel
def score(bound: Bound[Graph], row: Floats) -> float:
    """Return the share of ordinary rows that are less surprising than this one."""
    graph, total = bound.arrays, 0.0
    for edge in range(len(graph.edges)):
        total += _on_edge(graph, row, edge)
    total *= 0.998  # a common row must not pass its held-out equals by the padding alone
    if not total:
        return 0.0
    i = np.searchsorted(graph.ordinary, total)
    low, high = graph.ordinary[i - 1], graph.ordinary[i]
    between = (1.0 - low / total) / (1.0 - low / high)  # this also ranks rows beyond the oddest
    return graph.ranks[i - 1] + between * (graph.ranks[i] - graph.ranks[i - 1])


@inlined
def _on_edge(graph: Graph, row: Floats, edge: int) -> float:
    a, b, i, j = graph.edges[edge, 0], graph.edges[edge, 1], 0, 0
    for k in range(graph.cuts.shape[1]):
        i, j = i + (graph.cuts[a, k] < row[a]), j + (graph.cuts[b, k] < row[b])
    return graph.surprises[edge, i, j]


def _bin(values: Floats, cuts: Floats) -> Ints:
    pairs = zip(values, cuts[:, :, None], strict=True)
    return np.array([(ends < column).sum(0, np.uint8) for column, ends in pairs])


def _edges(bins: Ints, weights: Floats, side: int, gamma: float) -> Ints:
    """Return the edges that pass a G-test and have a possibilistic gain, as a Π-tree's splits."""
    table, kept, z = np.zeros((side + 1, side + 1)), [], two_sided_z(gamma)
    # The level falls as a stream grows, so that chance gains little from its many fits.
    level = sidak(gamma * min(1.0, _YOUNG / weights.sum()), max(math.comb(len(bins), 2), 1))
    for child, parent in enumerate(_forest(bins, weights, table, level).tolist()):
        if parent >= 0:
            _count(bins[parent], bins[child], weights, table)
            used = table.compress(table[:, 0] > 0, 0).compress(table[0] > 0, 1)[:, 1:].copy()
            if count_gain(used[1:], used[0], z, two_sided_z(sidak(gamma, len(used) - 1))) > 0.0:
                kept.append((parent, child))
    return np.array(kept, np.int64).reshape(-1, 2)


@kernel
def _forest(bins: Ints, weights: Floats, table: Floats, level: float) -> Ints:
    """Return each feature's parent, or −1, in the forest with the most information (Prim)."""
    best, parents = np.zeros(len(bins)), np.full(len(bins), -1)
    for _ in range(len(bins)):
        placed = best.argmax()
        best[placed] = -math.inf
        for j in range(len(bins)):
            if best[j] >= 0.0:
                _count(bins[placed], bins[j], weights, table)
                statistic, freedom = _g_test(table)
                if statistic - freedom > best[j] and chi2_tail(statistic, freedom) <= level:
                    best[j], parents[j] = statistic - freedom, placed
    return parents


@routine
def _g_test(table: Floats) -> tuple[float, int]:
    """Return the G statistic, with Williams's correction, and its degrees of freedom."""
    n, statistic, rows, columns = table[0, 0], 0.0, 0, 0
    for i in range(1, len(table)):
        rows, columns = rows + (table[i, 0] > 0.0), columns + (table[0, i] > 0.0)
        for j in range(1, len(table)):
            if table[i, j]:
                statistic += table[i, j] * math.log(table[i, j] / table[i, 0] * n / table[0, j])
    if min(rows, columns) < 2:
        return 0.0, 1
    return 12.0 * n * statistic / (6.0 * n + (rows + 1) * (columns + 1)), (rows - 1) * (columns - 1)


@kernel
def _count(first: Ints, second: Ints, weights: Floats, table: Floats) -> None:
    """Fill a table with the counts of two features' bins, and its row and column 0 with sums."""
    table[:] = 0.0
    for i in range(len(weights)):
        table[first[i], second[i]] += weights[i]
    table[0], table[:, 0] = 0.0, 0.0
    for i in range(1, len(table)):
        for j in range(1, len(table)):
            table[i, 0] += table[i, j]
            table[0, j] += table[i, j]
        table[0, 0] += table[i, 0]


@kernel
def _tabulate(
    bins: Ints, weights: Floats, blurs: Floats, side: int, edges: Ints
) -> tuple[Floats, Floats]:
    """Return the surprise of each pair of bins, and that of each row given the other folds."""
    size, shape = len(weights), (side + 1, side + 1)
    surprises, held_out = np.zeros((len(edges), *shape)), np.zeros(size)
    whole, rest = np.zeros(shape), np.zeros(shape)
    for edge, (a, b) in enumerate(edges):
        _count(bins[a], bins[b], weights, whole)
        for i, j in np.ndindex(shape):
            surprises[edge, i, j] = _surprise(whole, i, j, blurs[a], blurs[b])
        for fold in range(_FOLDS):
            start, stop = fold * size // _FOLDS, (fold + 1) * size // _FOLDS
            _count(bins[a, start:stop], bins[b, start:stop], weights[start:stop], rest)
            for i, j in np.ndindex(shape):
                rest[i, j] = abs(whole[i, j] - rest[i, j])  # rounding could make it negative
            for i in range(start, stop):
                held_out[i] += _surprise(rest, bins[a, i], bins[b, i], blurs[a], blurs[b])
    return surprises, held_out


@routine
def _surprise(table: Floats, i: int, j: int, down: float, across: float) -> float:
    """Return the evidence that two values are of different records; 0 if either is unknown."""
    if not (i and j and table[i, 0] and table[0, j] and table[0, 0]):
        return 0.0
    count = expected = 0.0
    for u in range(max(i - 1, 1), min(i + 2, len(table))):
        for v in range(max(j - 1, 1), min(j + 2, len(table))):
            share = (1.0 if u == i else down) * (1.0 if v == j else across)
            count += share * table[u, v]
            expected += share * table[u, 0] * table[0, v]
    return math.log(1.0 + _BROKEN * (expected / table[0, 0] + _PADDING) / (count + _PADDING))
