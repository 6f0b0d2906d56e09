"""What the ward board shows, as plain data: the open stays, and one patient's page."""

import datetime
import statistics
import time
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

from online_poss.decision.unwrap import predict_interval_one
from online_poss.features.values import is_number
from online_poss.stream.answers import Answer, core
from online_poss.stream.live import LiveStream
from online_poss.stream.patients.chart import mean_name
from online_poss.stream.patients.options import patient_key
from online_poss.stream.patients.stay import OpenStay
from online_poss.stream.summary import Spell

STATIC = Path(__file__).with_name("static")

_URGENCY = {"act": 0, "unknown": 1, "no_action": 2}
_RECENT = 11  # risks in a row's small line, as many as fit; the trend is over the same ones
_TREND = 1.5  # a smaller change of the odds is within the usual scatter from row to row
_NARROW = 4.0  # a ratio of odds; such an interval fixes them to within a factor of two either way
_MAX_DRIVERS, _LEAST_DRIVER = 5, 0.005  # half a point of risk would not show in a whole percent
_EPOCH = datetime.datetime(1970, 1, 1)


class Board:
    """Describes a stream's open stays. Reading them changes no later answer."""

    def __init__(self) -> None:
        self._arrivals: dict[Hashable, float] = {}

    def note_arrivals(self, stream: LiveStream, rows: Iterable[dict[Any, Any]]) -> None:
        """Note the rows that have just come, which dates a measurement whose time is no date."""
        if not stream.ward:
            return
        stays, roles = stream.ward.stays, (stream.patient, stream.time, stream.id, stream.target)
        for row in rows:
            if any(value is not None for name, value in row.items() if name not in roles):
                self._arrivals[patient_key(row.get(stream.patient))] = time.time()
        if len(self._arrivals) > 2 * len(stays):
            self._arrivals = {key: at for key, at in self._arrivals.items() if key in stays}

    def patients(self, stream: LiveStream, spell: Spell) -> list[dict[str, Any]]:
        """Return the open stays: those to act on, then the unknown, each by falling risk."""
        rows = [self._describe(stream, spell, stay) for stay in stream.stays()]
        return sorted(rows, key=lambda r: (_URGENCY[r["state"]], -(r["risk"] or 0), r["patient"]))

    def patient(self, stream: LiveStream, spell: Spell, name: str) -> dict[str, Any] | None:
        """Return a stay with its history, its chart and its drivers; None if it is not open."""
        stays: dict[Hashable, OpenStay] = {_name(s.patient): s for s in stream.stays()}
        if (stay := stays.pop(patient_key(name), None)) is None:
            return None
        usual = {
            key: _usual(other.chart.get(key) for other in stays.values()) for key in stay.chart
        }
        history = [
            {"time": _moment(stream, stay, clock), "risk": risk, "lower": lower, "upper": upper}
            for clock, risk, lower, upper in sorted(stay.trace, key=lambda point: point[0])
            if risk is not None and stream.subject is not None
        ]
        chart = [
            {
                "feature": str(feature),
                "last": stay.chart[feature],
                "time": _moment(stream, stay, clock),
                "mean": stay.chart.get(mean_name(feature)),
                "usual": usual[feature],
            }
            for feature, clock in stay.measured.items()
        ]
        row = self._describe(stream, spell, stay)
        drivers = [] if row["risk"] is None else _drivers(stream, stay, usual)
        return row | {"history": history, "chart": chart, "drivers": drivers}

    def _describe(self, stream: LiveStream, spell: Spell, stay: OpenStay) -> dict[str, Any]:
        risk, lower, upper = _risk(stream, stay)
        threshold = getattr(core(stream.model), "current_risk", 0.5)
        state, why = "unknown", None
        if stream.subject is None:
            why = "no_risk"
        elif risk is None or threshold is None:
            why = "too_few"
        elif stay.answer.reason or lower <= threshold <= upper:
            why = _why_unknown(stay.answer, lower, upper)
        else:
            state = "act" if lower > threshold else "no_action"
        recent = [p for _, p, _, _ in stay.trace[-_RECENT:] if p is not None and risk is not None]
        measured = max(stay.measured.values(), default=None)
        return {
            "patient": _name(stay.patient),
            "state": state,
            "why": why,
            "unfamiliar": _unfamiliar(stay.answer),
            "risk_of": None if risk is None else _outcome(stream, spell),
            "risk": risk,
            "lower": lower,
            "upper": upper,
            "threshold": threshold,
            "trend": _trend(recent),
            "recent": recent,
            "measured": _moment(stream, stay, measured),
            "seconds_since_measured": self._age(stream, stay, measured),
            "time_column": None if stream.time is None else str(stream.time),
        }

    def _age(self, stream: LiveStream, stay: OpenStay, clock: float | None) -> float | None:
        """Return the seconds since a measurement. A date without a zone is in this machine's."""
        if clock is None:
            return None
        if (kind := _time_kind(stream, stay)) == "zoned":
            return time.time() - clock
        if kind == "local":
            return (datetime.datetime.now() - _EPOCH).total_seconds() - clock
        arrival = self._arrivals.get(stay.patient)
        return None if arrival is None else time.time() - arrival


def _outcome(stream: LiveStream, spell: Spell) -> str:
    """Return what the risks are of, in words."""
    outcome = f"{stream.target} is {spell(stream.subject)}"
    return outcome if stream.horizon is None else f"{outcome} within {stream.horizon}"


def _risk(stream: LiveStream, stay: OpenStay) -> tuple[Any, Any, Any]:
    """Return the latest risk and the ends of its interval, or three Nones if there is no risk."""
    _, risk, lower, upper = stay.trace[-1]
    if stream.subject is None or risk is None:
        return None, None, None
    if lower is None:  # `run` answered this row, and it keeps few intervals
        interval = predict_interval_one(stream.model, dict(stay.chart), stream.subject)
        return _probability(stream, stay.chart), interval.lower, interval.upper
    return risk, lower, upper


def _unfamiliar(answer: Answer) -> dict[str, str]:
    """Return the strange values by feature. A mean is left out where its own feature is named."""
    reasons = answer.unfamiliar or {}
    means = set(map(mean_name, reasons))
    return {str(name): text for name, text in reasons.items() if name not in means}


def _why_unknown(answer: Answer, lower: float, upper: float) -> str:
    """Return the reason for a doubt. It is a toss-up only if the risk itself is well known."""
    if answer.unfamiliar:
        return "strange_value"
    is_narrow = upper * (1 - lower) <= _NARROW * lower * (1 - upper)
    return "toss_up" if is_narrow and answer.reason != "epistemic" else "too_few"


def _trend(risks: list[float]) -> str | None:
    """Compare the odds of the two halves of some risks, so that one odd row makes no trend."""
    if not (half := len(risks) // 2):
        return None
    before, after = statistics.fmean(risks[:half]), statistics.fmean(risks[-half:])
    up, down = after * (1 - before), before * (1 - after)
    return "rising" if up > _TREND * down else "falling" if down > _TREND * up else "steady"


def _drivers(stream: LiveStream, stay: OpenStay, usual: dict[Any, Any]) -> list[dict[str, Any]]:
    """Return how much higher the risk is than it would be with each feature at its usual value."""
    risk, drivers = _probability(stream, stay.chart), list[dict[str, Any]]()
    for feature in stay.measured:
        if usual[feature] is not None:
            swap = {key: usual[key] for key in (feature, mean_name(feature)) if key in usual}
            change = risk - _probability(stream, stay.chart | swap)
            if abs(change) >= _LEAST_DRIVER:
                drivers.append({"feature": str(feature), "change": change})
    return sorted(drivers, key=lambda driver: -abs(driver["change"]))[:_MAX_DRIVERS]


def _probability(stream: LiveStream, x: dict[Hashable, Any]) -> float:
    # The event is copied because some of River's transformers change it in place.
    return stream.model.predict_proba_one(dict(x)).get(stream.subject, 0.0)


def _usual(values: Iterable[Any]) -> Any:
    """Return the median of some numbers, or the commonest category; None if all are missing."""
    known = [value for value in values if value is not None]
    if not known:
        return None
    return statistics.median_low(known) if all(map(is_number, known)) else statistics.mode(known)


def _name(patient: Any) -> str:
    return str(int(patient) if isinstance(patient, float) and patient.is_integer() else patient)


def _time_kind(stream: LiveStream, stay: OpenStay) -> str | None:
    """Return the kind of a stay's times; None if none of its rows had one."""
    return stream.ward.clock.kind if stream.ward and stay.time is not None else None


def _moment(stream: LiveStream, stay: OpenStay, clock: float | None) -> float | str | None:
    """Return a time as ISO 8601 if it is a date, and otherwise as its number; None if unknown."""
    kind = _time_kind(stream, stay)
    if clock is None or (kind is None and stream.time is not None):
        return None
    if kind not in ("local", "zoned"):
        return clock
    try:
        moment = _EPOCH + datetime.timedelta(seconds=clock)
    except OverflowError:  # such as 9999-12-31T23:59:59-05:00, which stands for "no date"
        return None
    return moment.isoformat() + ("Z" if kind == "zoned" else "")
