"""The additive logistic model, and its curves in the features' own terms."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats
from online_poss._options import check_number
from online_poss.base.guard import locked
from online_poss.features.values import show
from online_poss.linear.basis import Distribution, terms
from online_poss.linear.coefficients import Coefficient, Coefficients, row_of
from online_poss.linear.columns import offset
from online_poss.linear.logistic import BaseLogistic, deviations, explained_label
from online_poss.linear.queries import Queries
from online_poss.linear.smoothing import AdditiveState
from online_poss.possibility.quadruple import likelihood_cut
from online_poss.table import Table

_POINTS = 20  # along a curve, besides the median
_ACCURACY = 1e-6  # in log-likelihood, which gives a curve's band to four digits


class AdditiveLogisticRegression(BaseLogistic, model_name="additive"):
    """Binary logistic regression in which the effect of each number may be a curve.

    Use it where risk may be high at both ends of a measurement, or level off. It is a generalised
    additive model that learns from the data how far each curve bends, so it has nothing to tune.
    Its quadruples and intervals come from the profile likelihood, as `LogisticRegression`'s do.

    Parameters
    ----------
    l2
        The precision of a Gaussian prior on the straight part of each standardised number, and on
        the indicators. The prior on the curves is learned.
    tol, half_life, max_size, nominal_attributes, extrapolate
        As in `LogisticRegression`.

    Examples
    --------
    Synthetic patients, at risk where sodium is low or high:

    >>> model = AdditiveLogisticRegression()
    >>> for day in range(20):
    ...     for sodium in range(125, 156):
    ...         model.learn_one({"sodium": sodium}, day < 1.5 + (sodium - 140) ** 2 / 14)
    >>> [round(model.predict_proba_one({"sodium": s})[True], 1) for s in (126, 140, 154)]
    [0.8, 0.1, 0.8]
    """

    _state: AdditiveState

    def __init__(
        self,
        *,
        l2: float = 1.0,
        tol: float = 0.005,
        half_life: float | None = None,
        max_size: float = 100.0,
        nominal_attributes: Iterable[Hashable] | None = None,
        extrapolate: bool = False,
    ) -> None:
        super().__init__(l2, tol, half_life, max_size, nominal_attributes, extrapolate)

    @locked
    def curve(self, feature: Hashable, *, level: float = 0.95, together: Hashable = None) -> Table:
        """Return a number's odds ratio against its median, from its 1st percentile to its 99th.

        The odds are those of True, or of the label that sorts last. The columns are `value`,
        `odds_ratio`, and the ends of its profile-likelihood interval, `lower` and `upper`.

        All other features are held fixed, but for the number `together`, which takes the same
        values. With patients, that suits a measurement and its running mean.
        """
        check_number("level", level, "(0, 1)")
        reader = self._coefficients()
        names = [feature] if together in (None, feature) else [feature, together]
        if unknown := [name for name in names if name not in reader.distributions]:
            known = ", ".join(map(show, list(reader.distributions)[:20])) or "none so far"
            raise ValueError(
                f"{show(unknown[0])} is not a number that this model has learned, so it has no "
                f"curve; the numbers are: {known}"
            )
        curve = reader.curve(names, deviations(likelihood_cut(level)))
        rows = zip(curve.values, curve.odds_ratios, curve.lower, curve.upper, strict=True)
        return Table(("value", "odds_ratio", "lower", "upper"), rows)

    def _new_state(
        self, l2: float, tol: float, half_life: float | None, size: float
    ) -> AdditiveState:
        return AdditiveState(self._schema, l2, tol, half_life, size)

    def _coefficients(self, label: Hashable = None) -> "CurveCoefficients":
        return CurveCoefficients(self._state, self._ask(), self._sign(label))


class Curve(NamedTuple):
    """A number's odds ratios against its median, with all that a chart of them needs.

    Attributes
    ----------
    values, odds_ratios, lower, upper
        The points along the number in rising order, and each one's odds ratio and its interval.
    shares
        For each point, the share of the evidence whose value is nearest to it.
    is_curved
        Whether the model lets this effect bend. If not, it is a straight line in the log-odds.
    """

    feature: Hashable
    median: float
    values: list[float]
    odds_ratios: list[float]
    lower: list[float]
    upper: list[float]
    shares: list[float]
    is_curved: bool


class CurveCoefficients(Coefficients):
    """Reads an additive fit, in which a number with a curve has no single weight."""

    def __init__(self, state: AdditiveState, queries: Queries, sign: float) -> None:
        super().__init__(state.design, queries, sign)
        self._design, self._spans = state.design, state.design.spans()
        self.distributions = {n: d for n, d in state.distributions().items() if len(d.values)}
        for name, span in self._spans.items():
            self._baseline[span] = self._vectors([name], np.array([self._mean(name)]))[0, span]

    def curve(self, names: list[Hashable], z: float) -> Curve:
        """Return the first number's curve, with the band in which the profile stays under z²/2.

        The other numbers take the same values.
        """
        distribution = self.distributions[names[0]]
        median = _quantiles(distribution, [0.5])
        values = np.union1d(_points(distribution), median)
        ratios = [row[-3:] for row in self._against_median(names, values, z)]
        nearest = (0.5 * values[1:] + 0.5 * values[:-1]).searchsorted(distribution.values)
        shares = np.bincount(nearest, distribution.weights, len(values)) / sum(distribution.weights)
        odds_ratios, lower, upper = map(list, zip(*ratios, strict=True))
        band = values.tolist(), odds_ratios, lower, upper, shares.tolist()
        return Curve(names[0], median.item(), *band, not self._spans.keys().isdisjoint(names))

    def strength(self, names: list[Hashable]) -> float:
        """Return the deviation of the log-odds along a `curve`."""
        values = self.distributions[names[0]].quantiles(np.linspace(0.01, 0.99, 50))
        return float(np.std(self._vectors(names, values) @ self._theta))

    def _number_rows(self, name: Hashable, z: float) -> Iterator[Coefficient]:
        if name not in self._spans or name not in self.distributions:
            return super()._number_rows(name, z)
        low, median, high = _quantiles(self.distributions[name], [0.1, 0.5, 0.9])
        if low == median == high:
            low, high = _quantiles(self.distributions[name], [0.002, 0.998])
        return self._against_median([name], np.setdiff1d([low, high], median), z)

    def _weight(self, name: Hashable) -> float | str:
        return "a curve" if name in self._spans else super()._weight(name)

    def _against_median(
        self, names: list[Hashable], values: Floats, z: float
    ) -> Iterator[Coefficient]:
        median = _quantiles(self.distributions[names[0]], [0.5])
        contrasts = self._vectors(names, values) - self._vectors(names, median)
        for value, contrast in zip(values.tolist(), contrasts, strict=True):
            ends = 0.0, 0.0
            if contrast.any():
                ends = self._queries.contrast_interval(self._sign * contrast, z, _ACCURACY)
            yield row_of(names[0], value, median.item(), float(self._theta @ contrast), *ends)

    def _vectors(self, names: list[Hashable], values: Floats) -> Floats:
        """Return a design vector for each value of these numbers, with all other columns at 0."""
        vectors = np.zeros((len(values), len(self._theta)))
        for name in names:
            column = self._columns[j := self._numbers[name]]
            vectors[:, j] = offset(values, column.origin) / (column.unit or np.inf)
            if name in self._spans:
                vectors[:, self._spans[name]] = terms(values, self._design.curves[column.feature])
        return vectors


@locked
def curves(
    model: AdditiveLogisticRegression,
    level: float = 0.95,
    label: Hashable = None,
    limit: int | None = None,
    together: Callable[[Hashable], Hashable] = lambda name: None,
) -> tuple[Hashable, list[Curve]]:
    """Return the label that the odds are of, and the curves of the numbers that vary.

    The strongest effects come first, and at most `limit` of them. A number that `together` names
    for another moves with that one, and has no curve of its own.
    """
    check_number("level", level, "(0, 1)")
    label = explained_label(model) if label is None else label
    reader, z = model._coefficients(label), deviations(likelihood_cut(level))
    names = [name for name, found in reader.distributions.items() if len(found.values) > 1]
    followers = {name: together(name) for name in names if together(name) in names}
    leaders = [name for name in names if name not in followers.values()]
    groups = [[name, followers[name]] if name in followers else [name] for name in leaders]
    groups.sort(key=reader.strength, reverse=True)
    return label, [reader.curve(group, z) for group in groups[:limit]]


def _points(distribution: Distribution) -> Floats:
    """Return values from the 1st percentile to the 99th, spread by both rank and distance."""
    if len(distribution.values) <= _POINTS:
        return _rounded(distribution.values, distribution)
    shares = np.linspace(0.01, 0.99, 99)
    values = distribution.quantiles(shares)
    places = shares + offset(values, values[0]) / (offset(values[-1], values[0]) or 1.0) * 2
    points = np.interp(np.linspace(places[0], places[-1], _POINTS), places, 0.5 * values)
    # Each point is a value that was seen, so a count stays whole.
    seen = distribution.values.searchsorted(2 * points).clip(0, len(distribution.values) - 1)
    return _rounded(distribution.values[seen], distribution)


def _quantiles(distribution: Distribution, shares: list[float]) -> Floats:
    return _rounded(distribution.quantiles(shares), distribution)


def _rounded(values: Floats, distribution: Distribution) -> Floats:
    """Round values to four digits, or to more where a number varies only in later ones."""
    low, high = distribution.quantiles([0.01, 0.99])
    spread = offset(high, low) or 0.5 * abs(high)
    ratio = max(abs(low), abs(high)) / spread if spread else 1.0
    digits = min(max(math.ceil(math.log10(ratio)) + 2, 4), 13)
    return np.array([float(f"{value:.{digits}g}") for value in values])
