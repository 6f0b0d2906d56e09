"""What makes a split good, for classes."""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats, Ints, inlined, routine
from online_poss.possibility.discrete import count_gain, sidak
from online_poss.possibility.tails import chi2_tail, two_sided_z
from online_poss.tree.arrays import TreeParams
from online_poss.tree.binning import Bins
from online_poss.tree.criterion import LEAST_CHILD, sides
from online_poss.tree.nodes import TARGET, WEIGHT

_TABLED = 1024
_X_LOG_X = np.array([0.0, *(x * math.log(x) for x in range(1, _TABLED))])


class ClassSample(NamedTuple):
    """A `Sample` whose tables have a column for each class that is present in the node."""

    columns: Bins  # the column of each row's class
    weights: Floats
    totals: Floats
    n: float
    entropy: float  # n times Shannon's

    def tally(self, bins: Bins, table: Floats) -> None:
        for i in range(len(bins)):
            table[bins[i], self.columns[i]] += self.weights[i]

    def size(self, table: Floats, k: int) -> float:
        return _row_sum(table, k)

    def information(self, table: Floats) -> float:
        information = self.entropy
        for k in range(len(table)):
            for j in range(table.shape[1]):
                information += _x_log_x(table[k, j])
            information -= _x_log_x(_row_sum(table, k))
        return information

    def cut_information(self, below: Floats, cut: int, side: int, pair: Floats) -> float:
        """Return the information without filling `pair`, as this is the innermost loop."""
        information, left_size, right_size = self.entropy, 0.0, 0.0
        for j in range(below.shape[1]):
            left, right = sides(below, cut, side, j)
            information += _x_log_x(left) + _x_log_x(right)
            left_size += left
            right_size += right
        if left_size < LEAST_CHILD or right_size < LEAST_CHILD:
            return -math.inf
        return information - _x_log_x(left_size) - _x_log_x(right_size)

    def possibilistic_gain(self, table: Floats, params: TreeParams) -> float:
        child_z = params.pair_z if len(table) == 2 else two_sided_z(sidak(params.gamma, len(table)))
        return count_gain(table, self.totals, params.z, child_z)

    def p_value(self, table: Floats) -> float:
        """Return the p-value of the G-test."""
        statistic = 2.0 * self.information(table)
        if len(table) > 2:  # the G-test alone is fooled by many small children
            statistic = min(statistic, _pearson(table, self.totals, self.n))
        return chi2_tail(statistic, (len(table) - 1) * (len(self.totals) - 1))

    def separation(self, rows: Floats, members: Ints, feature: int, sums: Floats) -> float:
        """Return η², the share of the feature's variance that lies between the classes."""
        low, high = math.inf, -math.inf
        for row in members:
            half = 0.5 * rows[row, feature]
            low, high = (half if half < low else low), (half if half > high else high)
        for j in range(sums.shape[1]):
            sums[0, j] = sums[1, j] = 0.0
        n = total = squares = between = 0.0
        for i in range(len(members)):
            u = (0.5 * rows[members[i], feature] - low) / (high - low)  # in [0, 1] at any scale
            if not math.isnan(u):
                w, j = self.weights[i], self.columns[i]
                sums[0, j] += w
                sums[1, j] += w * u
                n, total, squares = n + w, total + w * u, squares + w * u * u
        for j in range(sums.shape[1]):
            between += sums[1, j] * sums[1, j] / sums[0, j] if sums[0, j] else 0.0
        return (between - total * total / n) / (squares - total * total / n) if n else 0.0


class ClassCounts(NamedTuple):
    """`NodeStats` with a count for each class."""

    table: Floats
    order: Ints  # the known classes, in the order that breaks ties
    chances: Floats  # scratch, with a number for each of them

    def observe(self, i: int, target: float, weight: float) -> None:
        self.table[i, int(target)] += weight

    def weight(self, i: int) -> float:
        return _row_sum(self.table, i)

    def is_mixed(self, i: int) -> bool:
        present = 0
        for label in range(self.table.shape[1]):
            present += self.table[i, label] > 0.0
        return present > 1

    def surprise(self, i: int, target: float) -> float:
        return _row_sum(self.table, i) / max(self.table[i, int(target)], 1.0)

    def sample(self, rows: Floats, members: Ints) -> ClassSample:
        columns, weights = np.empty(len(members), np.uint32), np.empty(len(members))
        totals, column_of = np.empty(self.table.shape[1]), np.empty(self.table.shape[1])
        for label in range(len(totals)):
            totals[label] = 0.0
        for i in range(len(members)):
            columns[i], weights[i] = int(rows[members[i], TARGET]), rows[members[i], WEIGHT]
            totals[columns[i]] += weights[i]
        present, n, entropy = 0, 0.0, 0.0
        for label in range(len(totals)):
            if totals[label] > 0.0:
                column_of[label], totals[present] = present, totals[label]
                n += totals[label]
                entropy -= _x_log_x(totals[label])
                present += 1
        for i in range(len(members)):
            columns[i] = int(column_of[columns[i]])
        totals = totals[: present if present > 1 and n >= 2.0 * LEAST_CHILD else 0]
        return ClassSample(columns, weights, totals, n, entropy + _x_log_x(n))


@inlined
def _row_sum(table: Floats, k: int) -> float:
    total = 0.0
    for j in range(table.shape[1]):
        total += table[k, j]
    return total


@inlined
def _x_log_x(x: float) -> float:
    """Return x·ln x, from a table for the small whole counts that make up most calls."""
    if x < _TABLED and np.uint32(x) == x:
        return _X_LOG_X[np.uint32(x)]
    return x * math.log(x)


@routine
def _pearson(table: Floats, totals: Floats, n: float) -> float:
    """Return Pearson's χ² statistic."""
    statistic = 0.0
    for k in range(len(table)):
        size = _row_sum(table, k)
        for j in range(len(totals)):
            expected = size * totals[j] / n
            statistic += (table[k, j] - expected) * (table[k, j] - expected) / expected
    return statistic
