"""The numbers behind the report's charts. A template draws them as SVG, so no script is needed."""

import math
import statistics
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from online_poss.linear.additive import Curve
from online_poss.metrics.scores import Scores
from online_poss.metrics.tally import EDGES
from online_poss.stream.history import History
from online_poss.stream.patients.stay import OpenStay
from online_poss.stream.patients.times import Clock
from online_poss.table import Table

Lines = Mapping[str, Sequence[tuple[float, float]]]  # each line's points, by its name
Intervals = list[tuple[float, float, float]]  # each a place, a low and a high

_MAX_PERIODS = 25  # points on a line; more would be too close to read at the width of a phone
_MIN_PERIOD = 50  # cases; a share of fewer is mostly noise
_MAX_RATIO = 64  # a band that is open beyond it would flatten its curve


class Scale:
    """An axis with about `count` round ticks that span the values, from pixel `start` to `end`."""

    def __init__(self, values: Sequence[float], count: int, start: float, end: float) -> None:
        low, high = min(values), max(values)
        if high - low <= 1e-9 * abs(high):
            low, high = min(low, 0.0), high or 1.0
        rough = (high - low) / count
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * m for m in (1, 2, 2.5, 5, 10) if power * m >= rough * (1 - 1e-9))
        first, last = math.floor(low / step), math.ceil(high / step - 1e-9)
        self.ticks = [i * step for i in range(first, last + 1)]
        self.start, self.end = start, end

    def __call__(self, value: float) -> float:
        """Return the pixel at which a value is drawn."""
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)


def calibration(scores: Scores) -> Lines:
    """Return the observed risk against the risk that was given, and the diagonal."""
    points = [(expected, observed) for _, expected, observed, _, _ in scores.calibration()]
    top = points[-1][0]
    return {"model": points, "perfect": [(0.0, 0.0), (top, top)]}


def error_bars(table: Table, column: str) -> Intervals:
    """Return each row's place, which is in `column`, with the two ends of its interval."""
    return list(zip(table[column], table["lower"], table["upper"], strict=True))


def decision_curve(scores: Scores, risk_in_use: float | None) -> Lines:
    """Return the net benefit for each 100 cases, over the risks at which one might act."""
    top = min(max(4 * scores.observed, 1.5 * (risk_in_use or 0.0), 0.001), 0.8)
    rows = scores.net_benefit(edge for edge in EDGES if top / 100 <= edge <= top).rows
    floor = -scores.observed / 5
    return {
        "model": [(risk, 100 * max(model, floor)) for risk, model, _ in rows],
        "act on all": [(risk, 100 * gain) for risk, _, gain in rows if gain >= floor],
        "act on none": [(0.0, 0.0), (rows[-1][0], 0.0)],
    }


def comparison_risk(scores: Scores, risk_in_use: float | None) -> float:
    """Return the risk at which the groups' net benefits are compared.

    Without a risk in use it is the prevalence, where a model differs most from acting on all
    and from acting on none.
    """
    risk = risk_in_use or (scores.observed if scores.observed > 0.0 else 0.5)
    return min(max(risk, EDGES[0]), EDGES[-1])


def performance(history: History, numeric: bool, label: Hashable, name: str) -> Lines:
    """Return the error over time, or the accuracy, the baseline and how often `label` was found."""
    periods = history.timeline(_period_count(history))
    totals = [sum(count for count, _ in period.losses.values()) for _, period in periods]
    # A period whose outcomes have only begun to come would be a spike.
    least = max(min(max(totals) / 4, _MIN_PERIOD / 2), 1)
    scored = [(at, p.losses, n) for (at, p), n in zip(periods, totals, strict=True) if n >= least]
    errors = [(at, sum(loss for _, loss in losses.values()) / n) for at, losses, n in scored]
    if numeric:
        return {"mean absolute error": errors}
    baseline = [(at, max(count for count, _ in losses.values()) / n) for at, losses, n in scored]
    cases = [(at, *losses[label]) for at, losses, _ in scored if label in losses]
    return {
        "accuracy": [(at, 1 - error) for at, error in errors],
        "commonest answer": baseline,
        f"{name} found": [(at, 1 - missed / count) for at, count, missed in cases],
    }


def uncertainty(history: History, numeric: bool) -> tuple[Lines, float]:
    """Return the mean of both uncertainties over time, and the height at which they are cut off."""
    periods = history.timeline(4 * _MAX_PERIODS)
    means = [(n, p.aleatoric / p.bounded, p.epistemic / p.bounded) for n, p in periods if p.bounded]
    ceiling = math.inf
    if numeric and means:
        # The first cases can be a hundred times less certain, and would flatten all the others.
        ceiling = 4 * statistics.median(a + e for _, a, e in means) or math.inf
    lines = {
        "epistemic": [(at, min(epistemic, ceiling)) for at, _, epistemic in means],
        "aleatoric": [(at, min(aleatoric, ceiling)) for at, aleatoric, _ in means],
    }
    return lines, ceiling


def unfamiliar(history: History) -> Lines:
    """Return the share of cases with an unfamiliar value, over time."""
    periods = history.timeline(_period_count(history))
    shares = [(at, p.unfamiliar / max(p.bounded, p.unfamiliar, 1.0)) for at, p in periods]
    return {"cases with one": shares}


def rejection(losses: list[tuple[float, float]], numeric: bool) -> Lines:
    """Return the error, or the accuracy, that is left as the most uncertain cases are set aside."""
    return {"the rest": losses if numeric else [(share, 1 - loss) for share, loss in losses]}


def risk_over_time(stay: OpenStay, clock: Clock) -> tuple[str, Lines, Intervals]:
    """Return the title of the time axis, a stay's risk from its first answer on, and the band."""
    title, scale = "time since the first answer" if clock.kind else "rows", 1.0
    if clock.seconds_per_unit:
        title, scale = "hours since the first answer", clock.seconds_per_unit / 3_600
    trace: list[Any] = sorted(stay.trace, key=lambda point: point[0])
    trace = [((time - trace[0][0]) * scale, *risks) for time, *risks in trace]
    line = [(time, risk) for time, risk, _, _ in trace if risk is not None]
    return title, {"risk": line}, [(t, low, high) for t, _, low, high in trace if low is not None]


def odds_curve(curve: Curve) -> tuple[Lines, Intervals]:
    """Return a feature's odds ratios and their band, as logarithms to base 2."""
    ratios, lower, upper = (
        np.log2(np.clip(column, 1 / _MAX_RATIO, _MAX_RATIO)).tolist()
        for column in (curve.odds_ratios, curve.lower, curve.upper)
    )
    lines = {
        "odds ratio": list(zip(curve.values, ratios, strict=True)),
        "no effect": [(curve.values[0], 0.0), (curve.values[-1], 0.0)],
    }
    return lines, list(zip(curve.values, lower, upper, strict=True))


def _period_count(history: History) -> int:
    return min(max(history.events // _MIN_PERIOD, 1), _MAX_PERIODS)
