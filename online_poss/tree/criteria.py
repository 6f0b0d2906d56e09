"""What makes a split good, for classes and for numbers.

A candidate is a table with a row for each child. Its columns are the classes present in the node,
or the sums of 1, z and z² over the node's standardised targets z.
"""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats, Ints, allocating, inlined, routine
from online_poss.possibility.discrete import count_gain, sidak
from online_poss.possibility.gaussian import mood_entropy
from online_poss.possibility.tails import chi2_tail, two_sided_z
from online_poss.tree.nodes import TARGET, WEIGHT
from online_poss.tree.rule import Rule

ONES, SUM, SQUARE_SUM = 0, 1, 2

_FENCE = 4.0  # the search pulls targets in to so many deviations of the bulk
_WILD = 25.0  # unless the few beyond it multiply the variance by this

_TABLED = 1024
_X_LOG_X = np.array([0.0, *(x * math.log(x) for x in range(1, _TABLED))])


class Sample(NamedTuple):
    """The targets of the node that is being searched."""

    targets: Floats  # a column of the table, or z
    weights: Floats
    totals: Floats  # the table's row for the node itself; empty if the targets are all alike
    n: float
    disorder: float  # n times the Shannon entropy of the classes
    unit: float  # the deviation that turns z back into the target's units
    inflation: float  # how much noisier a variance is here than for a Gaussian
    wild: bool  # whether a few targets dwarf the others, and are to be set apart


@allocating
def class_sample(rows: Floats, members: Ints, n_classes: int) -> Sample:
    """The labels of these rows, with a column for each class that is present among them."""
    targets, weights = np.empty(len(members)), np.empty(len(members))
    totals, column = np.empty(n_classes), np.empty(n_classes)
    for label in range(n_classes):
        totals[label] = 0.0
    for i in range(len(members)):
        targets[i], weights[i] = rows[members[i], TARGET], rows[members[i], WEIGHT]
        totals[int(targets[i])] += weights[i]
    present, n, disorder = 0, 0.0, 0.0
    for label in range(n_classes):
        if totals[label] > 0.0:
            column[label], totals[present] = present, totals[label]
            n += totals[label]
            disorder -= x_log_x(totals[label])
            present += 1
    for i in range(len(members)):
        targets[i] = column[int(targets[i])]
    totals = totals[: present if present > 1 else 0]
    return Sample(targets, weights, totals, n, disorder + x_log_x(n), 1.0, 1.0, False)


@allocating
def number_sample(rows: Floats, members: Ints) -> Sample:
    """The standardised targets of these rows, guarded against outliers."""
    targets, weights, totals = np.empty(len(members)), np.empty(len(members)), np.empty(3)
    for i in range(len(members)):
        targets[i] = rows[members[i], TARGET] - rows[members[0], TARGET]
        weights[i] = rows[members[i], WEIGHT]
    n, mean, variance = _moments(targets, weights, 0.0, math.inf)
    if not (variance > 0.0 and n > 2.0):
        return Sample(targets, weights, totals[:0], n, 0.0, 1.0, 1.0, False)
    _, centre, bulk = _moments(targets, weights, mean, _FENCE * math.sqrt(variance))
    wild = 0.0 < _WILD * bulk < variance
    if bulk > 0.0 and not wild:
        reach = _FENCE * math.sqrt(bulk)
        for i in range(len(targets)):
            targets[i] = min(max(targets[i], centre - reach), centre + reach)
        n, mean, variance = _moments(targets, weights, 0.0, math.inf)
    unit, kurtosis = math.sqrt(variance), 0.0
    for i in range(len(targets)):
        z = targets[i] = (targets[i] - mean) / unit
        kurtosis += weights[i] / n * z * z * z * z
    totals[ONES], totals[SUM], totals[SQUARE_SUM] = n, 0.0, n
    inflation = 1.0 if wild else max(1.0, 0.5 * (kurtosis - 1.0))
    return Sample(targets, weights, totals, n, 0.0, unit, inflation, wild)


@routine
def _moments(
    values: Floats, weights: Floats, centre: float, reach: float
) -> tuple[float, float, float]:
    """The weight, mean and variance of the values within reach of a centre."""
    n = total = squares = 0.0
    origin = math.nan  # one of the values, so that equal values have no variance at all
    for i in range(len(values)):
        if abs(values[i] - centre) <= reach:
            origin = values[i] if n == 0.0 else origin
            n += weights[i]
            total += weights[i] * (values[i] - origin)
    mean = origin + total / n
    for i in range(len(values)):
        if abs(values[i] - centre) <= reach:
            squares += weights[i] * (values[i] - mean) * (values[i] - mean)
    return n, mean, squares / n


@inlined
def x_log_x(x: float) -> float:
    """x·ln x, from a table for the small whole counts that make up most calls."""
    if x < _TABLED and np.uint32(x) == x:
        return _X_LOG_X[np.uint32(x)]
    return x * math.log(x)


@routine
def class_information(table: Floats, disorder: float) -> float:
    """n times Shannon's gain, which is half the statistic of the G-test."""
    information = disorder
    for k in range(len(table)):
        size = 0.0
        for j in range(table.shape[1]):
            size += table[k, j]
            information += x_log_x(table[k, j])
        information -= x_log_x(size)
    return information


@routine
def separation(rows: Floats, members: Ints, feature: int, sample: Sample, sums: Floats) -> float:
    """η², the share of a number's variance that lies between the classes. `sums` is scratch."""
    low, high = math.inf, -math.inf
    for row in members:
        half = 0.5 * rows[row, feature]
        low, high = (half if half < low else low), (half if half > high else high)
    for j in range(sums.shape[1]):
        sums[ONES, j] = sums[SUM, j] = 0.0
    n = total = squares = between = 0.0
    for i in range(len(members)):
        u = (0.5 * rows[members[i], feature] - low) / (high - low)  # in [0, 1] at any scale
        if not math.isnan(u):
            w, j = sample.weights[i], int(sample.targets[i])
            sums[ONES, j] += w
            sums[SUM, j] += w * u
            n, total, squares = n + w, total + w * u, squares + w * u * u
    for j in range(sums.shape[1]):
        between += sums[SUM, j] ** 2 / sums[ONES, j] if sums[ONES, j] else 0.0
    return (between - total * total / n) / (squares - total * total / n) if n else 0.0


@inlined
def _squares(table: Floats, k: int) -> float:
    """The sum of squared deviations in child k."""
    return max(table[k, SQUARE_SUM] - table[k, SUM] * table[k, SUM] / table[k, ONES], 0.0)


@routine
def number_information(table: Floats, n: float, inflation: float) -> float:
    """n times Shannon's gain between Gaussians, with its part from unequal spreads discounted."""
    pooled = separate = 0.0
    for k in range(len(table)):
        size = table[k, ONES]
        variance = (_squares(table, k) + 1.0) / (size + 1.0)  # ties alone prove no certainty
        pooled += size * variance
        separate += size * math.log(variance)
    pooled = n * math.log(pooled / n)
    return 0.5 * ((pooled - separate) / inflation - pooled)


@routine
def possibilistic_gain(table: Floats, sample: Sample, rule: Rule) -> float:
    """G, which must be positive for every split."""
    if not rule.regression:
        child_z = rule.pair_z if len(table) == 2 else two_sided_z(sidak(rule.gamma, len(table)))
        return count_gain(table, sample.totals, rule.z, child_z)
    n, level = sample.n, sidak(rule.gamma, len(table))
    variance = n / (n - 1.0)
    gain = math.sqrt(variance) * mood_entropy(1.0 + (n - 1.0) / sample.inflation, rule.gamma)
    for k in range(len(table)):
        size = table[k, ONES]
        deviation = math.sqrt((_squares(table, k) + variance) / size)
        gain -= size / n * deviation * mood_entropy(1.0 + (size - 1.0) / sample.inflation, level)
    return gain * sample.unit


@routine
def is_significant(table: Floats, sample: Sample, rule: Rule, candidates: float) -> bool:
    """Whether the best of so many candidates passes a G-test, at a level that falls with n."""
    if rule.significance == math.inf or sample.wild:
        return True
    if rule.regression:
        statistic = 2.0 * number_information(table, sample.n, sample.inflation)
    else:
        statistic = 2.0 * class_information(table, sample.disorder)
        if len(table) > 2:  # the G-test alone is fooled by many small children
            statistic = min(statistic, _pearson(table, sample.totals, sample.n))
    freedom = (len(table) - 1) * (len(sample.totals) - 1)
    return candidates * chi2_tail(statistic, freedom) < rule.significance / math.sqrt(sample.n)


@routine
def _pearson(table: Floats, totals: Floats, n: float) -> float:
    statistic = 0.0
    for k in range(len(table)):
        size = 0.0
        for j in range(len(totals)):
            size += table[k, j]
        for j in range(len(totals)):
            expected = size * totals[j] / n
            statistic += (table[k, j] - expected) * (table[k, j] - expected) / expected
    return statistic
