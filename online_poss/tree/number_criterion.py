"""What makes a split good, for a numeric target."""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats, Ints, inlined, routine
from online_poss.possibility.discrete import sidak
from online_poss.possibility.gaussian import mood_entropy
from online_poss.possibility.tails import chi2_tail
from online_poss.tree.arrays import TreeParams
from online_poss.tree.binning import Bins
from online_poss.tree.criterion import LEAST_CHILD, LEFT, RIGHT, divide
from online_poss.tree.nodes import TARGET, WEIGHT

COUNT, MEAN, SQUARES = 0, 1, 2  # a node's stats; SQUARES sums squared deviations
_ONES, _SUM, _SQUARE_SUM = 0, 1, 2

_FENCE = 4.0  # the search pulls targets in to so many deviations of the bulk
_WILD = 25.0  # unless the few beyond it multiply the variance by this


class NumberSample(NamedTuple):
    """A `Sample` whose tables hold the sums of 1, z and z² over the standardised targets z."""

    z: Floats
    weights: Floats
    totals: Floats
    n: float
    unit: float  # the deviation that turns z back into the target's units
    inflation: float  # how much noisier a variance is here than for a Gaussian
    wild: bool  # whether a few targets dwarf the others, and are to be set apart

    def tally(self, bins: Bins, table: Floats) -> None:
        for i in range(len(bins)):
            table[bins[i], _ONES] += self.weights[i]
            table[bins[i], _SUM] += self.weights[i] * self.z[i]
            table[bins[i], _SQUARE_SUM] += self.weights[i] * self.z[i] * self.z[i]

    def size(self, table: Floats, k: int) -> float:
        return table[k, _ONES]

    def information(self, table: Floats) -> float:
        """Return the information between Gaussians, discounting the part from unequal spreads."""
        pooled = separate = 0.0
        for k in range(len(table)):
            size = table[k, _ONES]
            variance = (_squares(table, k) + 1.0) / (size + 1.0)  # ties alone prove no certainty
            pooled += size * variance
            separate += size * math.log(variance)
        pooled = self.n * math.log(pooled / self.n)
        return 0.5 * ((pooled - separate) / self.inflation - pooled)

    def cut_information(self, below: Floats, cut: int, side: int, pair: Floats) -> float:
        divide(below, cut, side, pair)
        is_split = pair[LEFT, _ONES] >= LEAST_CHILD and pair[RIGHT, _ONES] >= LEAST_CHILD
        return self.information(pair) if is_split else -math.inf

    def possibilistic_gain(self, table: Floats, params: TreeParams) -> float:
        n, level = self.n, sidak(params.gamma, len(table))
        variance = n / (n - 1.0)
        gain = math.sqrt(variance) * mood_entropy(1.0 + (n - 1.0) / self.inflation, params.gamma)
        for k in range(len(table)):
            size = table[k, _ONES]
            deviation = math.sqrt((_squares(table, k) + variance) / size)
            gain -= size / n * deviation * mood_entropy(1.0 + (size - 1.0) / self.inflation, level)
        return gain * self.unit

    def p_value(self, table: Floats) -> float:
        """Return the p-value of the likelihood-ratio test; 0 if there are wild targets."""
        return 0.0 if self.wild else chi2_tail(2.0 * self.information(table), 2 * len(table) - 2)

    def separation(self, rows: Floats, members: Ints, feature: int, sums: Floats) -> float:
        """Ties are rare with a numeric target, so the first feature keeps them."""
        return 0.0


class Moments(NamedTuple):
    """`NodeStats` with the weight, the mean and the squared deviations of the targets."""

    table: Floats

    def observe(self, i: int, target: float, weight: float) -> None:
        """Apply Welford's update, which keeps a small spread around a huge mean."""
        before, shift = self.table[i, COUNT], target - self.table[i, MEAN]
        share = weight / (before + weight)
        self.table[i, COUNT] += weight
        self.table[i, MEAN] += share * shift
        self.table[i, SQUARES] += share * before * shift * shift

    def weight(self, i: int) -> float:
        return self.table[i, COUNT]

    def is_mixed(self, i: int) -> bool:
        return self.table[i, SQUARES] > 0.0

    def surprise(self, i: int, target: float) -> float:
        return (target - self.table[i, MEAN]) ** 2 / self.table[i, SQUARES] * self.table[i, COUNT]

    def sample(self, rows: Floats, members: Ints) -> NumberSample:
        """Standardise the targets of these rows, after pulling in any outliers."""
        z, weights, totals = np.empty(len(members)), np.empty(len(members)), np.empty(3)
        for i in range(len(members)):
            z[i] = rows[members[i], TARGET] - rows[members[0], TARGET]
            weights[i] = rows[members[i], WEIGHT]
        n, mean, variance = _moments(z, weights, 0.0, math.inf)
        if not (variance > 0.0 and n > 2.0):
            return NumberSample(z, weights, totals[:0], n, 1.0, 1.0, False)
        _, centre, bulk = _moments(z, weights, mean, _FENCE * math.sqrt(variance))
        wild = 0.0 < _WILD * bulk < variance
        if bulk > 0.0 and not wild:
            reach = _FENCE * math.sqrt(bulk)
            for i in range(len(z)):
                z[i] = min(max(z[i], centre - reach), centre + reach)
            n, mean, variance = _moments(z, weights, 0.0, math.inf)
        unit, kurtosis = math.sqrt(variance), 0.0
        for i in range(len(z)):
            z[i] = (z[i] - mean) / unit
            kurtosis += weights[i] / n * z[i] * z[i] * z[i] * z[i]
        totals[_ONES], totals[_SUM], totals[_SQUARE_SUM] = n, 0.0, n
        inflation = 1.0 if wild else max(1.0, 0.5 * (kurtosis - 1.0))
        return NumberSample(z, weights, totals, n, unit, inflation, wild)


@routine
def _moments(
    values: Floats, weights: Floats, centre: float, reach: float
) -> tuple[float, float, float]:
    """Return the weight, mean and variance of the values within reach of a centre."""
    n = total = squares = 0.0
    origin = math.nan  # one of the values, so that equal values have no variance at all
    for i in range(len(values)):
        if abs(values[i] - centre) <= reach:
            origin = values[i] if n == 0.0 else origin
            n += weights[i]
            total += weights[i] * (values[i] - origin)
    if not n:
        return 0.0, math.nan, math.nan
    mean = origin + total / n
    for i in range(len(values)):
        if abs(values[i] - centre) <= reach:
            squares += weights[i] * (values[i] - mean) * (values[i] - mean)
    return n, mean, squares / n


@inlined
def _squares(table: Floats, k: int) -> float:
    """Return the sum of squared deviations in child k."""
    return max(table[k, _SQUARE_SUM] - table[k, _SUM] * table[k, _SUM] / table[k, _ONES], 0.0)
