"""A classifier's scores, the same for a prequential run, a live stream and its report."""

import math
from bisect import bisect_right
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from online_poss._options import check_integer, check_number
from online_poss.features.values import sort_key
from online_poss.features.words import finding_among
from online_poss.metrics.tally import EDGES, Tally
from online_poss.table import Table

RISKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)
RATES = ("sensitivity", "specificity", "ppv", "npv")
_Z = 1.959963984540054  # for 95%


class Rate(NamedTuple):
    """A share and its 95% Wilson interval. With no cases it is NaN, and the interval is 0 to 1."""

    value: float
    lower: float
    upper: float


def rate(count: float, total: float, cluster: float = 1.0) -> Rate:
    """Return a share, whose interval counts each `cluster` of cases as one."""
    if not total:
        return Rate(math.nan, 0.0, 1.0)
    value, count, total = count / total, count / cluster, total / cluster
    centre = count + _Z**2 / 2
    reach = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4)
    lower, upper = (centre - reach) / (total + _Z**2), (centre + reach) / (total + _Z**2)
    return Rate(value, lower if count else 0.0, upper if count < total else 1.0)


def share(count: float, total: float) -> float:
    return count / total if total else math.nan


def scored_class(tally: Tally, label: Hashable) -> Hashable:
    """Return the class that is scored against the rest: `label`, or one of just two classes.

    That is the one whose words make it the finding, such as "yes" or "present", or else the rarer.
    A `label` that is none of several classes gives None, since its specificity would be 100%.
    """
    if label is not None or len(tally.confusion) != 2:
        return label if label in tally.confusion or len(tally.confusion) < 2 else None
    if not is_guess(tally, label):
        return finding_among(*tally.confusion)
    return min(tally.confusion, key=lambda y: (sum(tally.confusion[y].values()), sort_key(y)))


def is_guess(tally: Tally, label: Hashable) -> bool:
    """Return whether `scored_class` picks a class only because it is the rarer one."""
    return label is None and len(tally.confusion) == 2 and finding_among(*tally.confusion) is None


class Scores:
    """A classifier's scores at one moment, from `Run.scores` or `by_group`.

    A score that the cases do not define is NaN. Accuracy, the baseline and the four rates are on
    the cases that got a prediction. AUC, calibration and net benefit are on those that got a
    probability, referred ones included.

    Attributes
    ----------
    label
        The class that is scored against the rest; None if there is no such class.
    scored
        How many cases have a label.
    accuracy, coverage
        The share of predictions that were right, and of scored cases that got one.
    baseline
        The accuracy of always giving the commonest answer.
    found, missed, false_alarms, cleared
        The true positives, false negatives, false positives and true negatives.
    sensitivity, specificity, ppv, npv
        Each a `(value, lower, upper)`, with a 95% Wilson interval. Where patients have many rows,
        all intervals count patients.
    auc
        The area under the ROC curve.
    expected, observed
        The mean probability of `label`, and how common it really was.
    """

    _cluster = 1.0  # the most rows for each patient, of either side

    def __init__(self, tally: Tally, label: Hashable) -> None:
        self.label, self.scored = label, tally.scored
        self.accuracy = share(tally.correct, tally.predicted)
        self.coverage = share(tally.predicted, tally.scored)
        self._cells = {y: dict(row) for y, row in tally.confusion.items()}
        sizes = [sum(row.values()) - row.get(None, 0) for row in self._cells.values()]
        self.baseline = share(max(sizes, default=0), sum(sizes))

        self.found, self.missed = self._count(True, True), self._count(True, False)
        self.false_alarms, self.cleared = self._count(False, True), self._count(False, False)
        ill, well = _cluster_sizes(tally, label)
        self._cluster = max(ill, well)
        self.sensitivity = rate(self.found, self.found + self.missed, ill)
        self.specificity = rate(self.cleared, self.cleared + self.false_alarms, well)
        self.ppv = rate(self.found, self.found + self.false_alarms, self._cluster)
        self.npv = rate(self.cleared, self.cleared + self.missed, self._cluster)

        self._bins = _bins(tally, label)
        _, cases, positives, sums = self._bins
        negatives = cases - positives
        ordered = positives @ (negatives.cumsum() - negatives / 2)  # a tie counts half
        self.auc = float(share(ordered, positives.sum() * negatives.sum()))
        self.expected = float(share(sums.sum(), cases.sum()))
        self.observed = float(share(positives.sum(), cases.sum()))

    def __repr__(self) -> str:
        lines = [
            f"accuracy {self.accuracy:.1%} at coverage {self.coverage:.1%}, "
            f"baseline {self.baseline:.1%}"
        ]
        if self.label is not None:
            for name in RATES:
                lines.append("{} {:.1%} ({:.1%} to {:.1%})".format(name, *getattr(self, name)))
            lines.append(f"auc {self.auc:.3f}")
            lines.append(
                f"{self.label}: {self.expected:.1%} expected, {self.observed:.1%} observed"
            )
        return "\n".join(lines)

    def confusion(self) -> Table:
        """Return how often each true label met each prediction, with None for no prediction."""
        rows = [(y, said, n) for y, row in self._cells.items() for said, n in row.items()]
        rows.sort(key=lambda row: (sort_key(row[0]), row[1] is None, sort_key(row[1])))
        return Table(("y", "prediction", "cases"), rows)

    def calibration(self, groups: int = 10) -> Table:
        """Return expected against observed risk, in up to `groups` groups of similar size."""
        check_integer("groups", groups, 1)
        bins = self._bins[1:]
        which = (bins[0].cumsum() - bins[0] / 2) * groups // max(bins[0].sum(), 1)
        totals = (bins[:, which == group].sum(axis=1).tolist() for group in np.unique(which))
        rows = [
            (int(n), total / n, *rate(positives, n, self._cluster))
            for n, positives, total in totals
        ]
        return Table(("cases", "expected", "observed", "lower", "upper"), rows)

    def net_benefit(self, risks: Iterable[float] = RISKS) -> Table:
        """Return the decision curve: the gain from acting above each risk, and from acting on all.

        It is in true positives for each case, with a false positive costing the odds of the risk.
        A risk is rounded down to the edge of a bin, and the table shows the one that was used.
        """
        rows, (places, cases, positives, _) = [], self._bins

        def benefit(start: int, risk: float) -> float:
            acted, found = cases[places >= start].sum(), positives[places >= start].sum()
            return float((found - (acted - found) * risk / (1 - risk)) / cases.sum())

        for risk in risks:
            check_number("each risk", risk, "[0.000001, 1)")
            start = bisect_right(EDGES, risk)
            if cases.any():
                edge = EDGES[start - 1]
                rows.append((edge, benefit(start, edge), benefit(0, edge)))
        return Table(("risk", "model", "act_on_all"), rows)

    def _count(self, is_positive: bool, called_positive: bool) -> int:
        return sum(
            n
            for y, row in self._cells.items()
            for said, n in row.items()
            if self.label is not None and said is not None
            if (y == self.label, said == self.label) == (is_positive, called_positive)
        )


def figures(scores: Scores) -> dict[str, Any]:
    """Return the scores that are defined, as plain data."""
    found: dict[str, Any] = {}
    for name in ("accuracy", "coverage", "baseline", "auc", "expected", "observed"):
        if not math.isnan(value := getattr(scores, name)):
            found[name] = value
    for name in RATES:
        value, lower, upper = getattr(scores, name)
        if not math.isnan(value):
            found[name], found[f"{name} interval"] = value, (lower, upper)
    tables = {
        "confusion": scores.confusion(),
        "calibration": scores.calibration(),
        "net benefit": scores.net_benefit(),
    }
    return found | {name: table.rows for name, table in tables.items() if table}


def _cluster_sizes(tally: Tally, label: Hashable) -> tuple[float, float]:
    """Return how many rows a row's patient has on average, for `label` and for the other labels.

    That is Kish's design effect if a patient's rows all fare alike, and an upper bound otherwise.
    """
    sizes = {y: 1 + 2 * n / sum(tally.confusion[y].values()) for y, n in tally.pairs.items()}
    return sizes.pop(label, 1.0), max(sizes.values(), default=1.0)


def _bins(tally: Tally, label: Hashable) -> np.ndarray:
    """Return the place, cases, positives and summed risk of each used bin of `label`'s risk."""
    bins = np.zeros((3, len(EDGES) + 1))
    is_binary = len({label, *tally.confusion, *tally.forecasts}) == 2
    for about, counted in tally.forecasts.items() if label is not None else ():
        places, cases, hits, sums = counted.export().T
        if about == label:
            bins[:, places.astype(int)] += cases, hits, sums
        elif is_binary:  # the edges are symmetric about ½
            bins[:, len(EDGES) - places.astype(int)] += cases, cases - hits, cases - sums
    places = np.flatnonzero(bins[0])
    return np.vstack([places, bins[:, places]])
