"""The best fit in the features' own terms."""

import math
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
from river.utils.pretty import print_table

from online_poss._jit import Floats
from online_poss.features.values import Event, is_missing, plain, sort_key
from online_poss.linear.columns import CATEGORY, NUMBER
from online_poss.linear.design import Design
from online_poss.linear.queries import Queries

MISSING_CATEGORY = "(missing)"
MEAN_REFERENCE = "(mean)"


class Coefficient(NamedTuple):
    """One row of the table of odds ratios.

    Attributes
    ----------
    feature
        The feature's name.
    category
        None for a step of 1 in a number; otherwise a category, or "(missing)".
    reference
        What the category is compared with: the commonest one, or "(mean)" for a missing number.
    coefficient, odds_ratio
        The change in the log-odds, and its exponential.
    lower, upper
        The odds ratio's profile-likelihood interval.
    """

    feature: Hashable
    category: Hashable
    reference: Hashable
    coefficient: float
    odds_ratio: float
    lower: float
    upper: float


class Coefficients:
    """Reads the fit for one class: `sign` is 1 for the second, and −1 for the first.

    Everything is measured from a baseline event, which has the mean of each number and the
    commonest category of each nominal feature.
    """

    def __init__(self, design: Design, queries: Queries, sign: float) -> None:
        self._columns, self._queries, self._sign = design.columns, queries, sign
        self._theta = sign * queries.best.theta
        self._numbers: dict[Hashable, int] = {}
        self._categories: dict[Hashable, dict[Hashable, int]] = {}  # the reference comes first
        weight = self._columns["weight"]
        for (kind, name, category), j in sorted(
            design.places.items(), key=lambda item: (-weight[item[1]], sort_key(item[0][2]))
        ):
            if kind == NUMBER:
                self._numbers[name] = j
            elif kind == CATEGORY:
                self._categories.setdefault(name, {})[category] = j
        self._baseline = self._columns["average"].copy()
        self._baseline[[0, *(next(iter(c.values())) for c in self._categories.values())]] = 1.0
        self._names = sorted([*self._numbers, *self._categories], key=sort_key)

    def intercept(self) -> float:
        """Return the log-odds where every number is 0, and every category is the reference."""
        at_means = sum(self._slope(name) * self._mean(name) for name in self._numbers)
        return float(self._theta @ self._baseline) - at_means

    def weights(self) -> dict[Hashable, float]:
        """Return what each number's unit, each category and each gap adds to the intercept."""
        weights: dict[Hashable, float] = {}
        for name in self._names:
            gap = 0.0
            if name in self._numbers:
                weights[name] = self._slope(name)
                gap = weights[name] * self._mean(name)
            for category, contrast in self._contrasts(name):
                weights[name, category] = float(self._theta @ contrast) + gap
        return weights

    def explain(self, event: Event, x: Floats, decimals: int) -> str:
        """Tabulate how far each feature moves the log-odds of an event with design vector x."""
        features, baseline = self._columns["feature"], self._theta @ self._baseline
        moves = np.bincount(features, self._theta * (x - self._baseline))
        terms = []
        for name in self._names:
            value = MISSING_CATEGORY if is_missing(event.get(name)) else plain(event[name])
            if name in self._numbers:
                j, cells = self._numbers[name], [name, value, self._mean(name), self._weight(name)]
            else:
                reference, j = next(iter(self._categories[name].items()))
                cells = [name, value, reference, ""]
            terms.append((moves[features[j]], cells))
        terms.sort(key=lambda term: -abs(term[0]))
        terms = [
            (baseline, ["Baseline", "", "", ""]),
            *terms,
            (self._theta @ x, ["Total", "", "", ""]),
        ]
        rows = [[*map(_cell, cells), f"{move + 0.0:+.{decimals}f}"] for move, cells in terms]
        headers = ["Name", "Value", "Baseline", "Weight", "Contribution"]
        table = print_table(headers, [list(column) for column in zip(*rows, strict=True)])
        return "\n".join(line.rstrip() for line in table.splitlines())

    def table(self, z: float) -> Iterator[Coefficient]:
        """Yield each odds ratio, with the interval in which its profile stays under z²/2."""
        for name in self._names:
            reference = next(iter(self._categories.get(name, [MEAN_REFERENCE])))
            if name in self._numbers:
                yield from self._number_rows(name, z)
            for category, contrast in self._contrasts(name):
                ends = self._interval(contrast, z) if contrast.any() else (0.0, 0.0)
                shown = MISSING_CATEGORY if category is None else category
                yield row_of(name, shown, reference, float(self._theta @ contrast), *ends)

    def _number_rows(self, name: Hashable, z: float) -> Iterator[Coefficient]:
        yield row_of(name, None, None, self._slope(name), *self._slope_interval(name, z))

    def _weight(self, name: Hashable) -> float | str:
        return self._slope(name)

    def _mean(self, name: Hashable) -> float:
        column = self._columns[self._numbers[name]]
        return float(2 * (0.5 * column.origin + column.average * column.unit))

    def _slope(self, name: Hashable) -> float:
        unit = float(self._columns["unit"][j := self._numbers[name]])
        return 0.5 * float(self._theta[j]) / unit if unit else 0.0

    def _slope_interval(self, name: Hashable, z: float) -> tuple[float, float]:
        column = self._columns[j := self._numbers[name]]
        if not (column.unit and column.variance):  # nothing is known of a constant's effect
            return -math.inf, math.inf
        deviation = math.sqrt(column.variance)  # the search expects a step on the scale of the data
        low, high = self._interval(self._vector({j: deviation}), z)
        unit = float(column.unit)
        return 0.5 * low / deviation / unit, 0.5 * high / deviation / unit

    def _interval(self, contrast: Floats, z: float) -> tuple[float, float]:
        return self._queries.contrast_interval(self._sign * contrast, z)

    def _contrasts(self, name: Hashable) -> Iterator[tuple[Hashable, Floats]]:
        """Yield each category, and None if there were gaps, with its contrast to the baseline."""
        if name in self._numbers:
            column = self._columns[self._numbers[name]]
            if column.absence:
                at_mean = self._baseline * (self._columns["feature"] == column.feature)
                yield None, self._vector({column.absence: 1.0, 0: at_mean[0]}) - at_mean
            return
        (reference, base), *others = self._categories[name].items()
        yield reference, self._vector({})
        for category, j in sorted(others, key=lambda item: sort_key(item[0])):
            yield category, self._vector({j: 1.0, base: -1.0})
        weight = self._columns["weight"]
        if weight[list(self._categories[name].values())].sum() < (1 - 1e-9) * weight[0]:
            yield None, self._vector({base: -1.0})

    def _vector(self, entries: dict[int, float]) -> Floats:
        vector = np.zeros(len(self._theta))
        vector[list(entries)] = list(entries.values())
        return vector


def as_dataframe(label: Hashable, rows: list[Coefficient]) -> Any:
    """Return the odds ratios of `label` as a pandas frame, with the references in its `attrs`."""
    import pandas as pd  # no dependency

    table = pd.DataFrame(rows, columns=Coefficient._fields, dtype=object)
    table = table.drop(columns="reference").astype(dict.fromkeys(table.columns[3:], float))
    references = {row.feature: row.reference for row in rows if row.category is not None}
    table.attrs = {"label": label, "reference": references}
    return table


@np.errstate(over="ignore", under="ignore")
def row_of(name: Hashable, category: Hashable, reference: Hashable, *logs: float) -> Coefficient:
    """Return a row of the table, from a coefficient and the ends of its interval."""
    return Coefficient(name, category, reference, logs[0], *np.exp(logs).tolist())


def _cell(value: object) -> str:
    return f"{value:.5g}" if isinstance(value, float) else str(value)
