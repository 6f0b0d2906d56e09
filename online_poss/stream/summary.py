"""How a stream has gone, as lines of text."""

import math
from collections.abc import Callable, Hashable
from typing import Any

from online_poss.features.values import show
from online_poss.metrics.scores import Rate, Scores, is_guess, share
from online_poss.stream.answers import ALPHA, features_of, is_regressor, labels_of
from online_poss.stream.live import LiveStream

Spell = Callable[[Hashable], str]

RATE_NAMES = {
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "ppv": "positive predictive value",
    "npv": "negative predictive value",
}
_TROUBLES = {
    "repeated": "repeated ids",
    "unknown": "unknown ids",
    "dropped": "dropped at the limit",
    "late": "rows after their stay's end, not scored",
    "keyless": "rows without a patient, not used",
    "unordered": "rows too far out of order for the horizon",
}
_ALARMS = {
    "hours of warning": "hours from the alarm to the event, median",
    "time of warning": "time from the alarm to the event, median",
    "alarms for each event found": "alarms for each event found",
    "false alarms for each patient-day": "false alarms for each patient-day",
    "false alarms for each unit of time": "false alarms for each unit of time",
}
_MAX_LISTED = 10
_ABOUT_AS_WELL, _ENOUGH_LABELS = 0.02, 50
_RISKS = (0.05, 0.1, 0.2)


def summary_lines(stream: LiveStream, spell: Spell) -> dict[str, str]:
    """Return a stream's summary, by heading. `spell` gives a label as the user writes it."""
    record = stream.record
    lines = {"events": f"{record.history.events:,}", "scored": f"{record.overall.scored:,}"}
    if features := features_of(stream.model):
        lines["features"] = f"{len(features):,}"
    if is_regressor(stream.model):
        lines |= error_lines(record.overall.figures())
    else:
        scores = record.scores(record.overall, stream.subject)
        if is_guess(record.overall, stream.subject):
            lines["the finding is a guess"] = (
                f"{show(spell(scores.label))} is scored as the finding only because it is the "
                "rarer class; name the right one with --positive"
            )
        lines |= _score_lines(scores, spell, last_label_lines(stream))
        if record.since:
            lines["scores but accuracy and coverage"] = f"from label {record.since + 1:,} on"
    for name, counts in largest_groups(stream)[:_MAX_LISTED]:
        lines[f"{stream.group} = {name}"] = _group_line(stream, counts)
    if len(record.groups) > _MAX_LISTED:
        lines["smaller groups"] = f"{len(record.groups) - _MAX_LISTED}, which the report shows"
    figures = stream.summary()
    lines |= patient_lines(figures) | running_lines(stream, spell) | _monitor_lines(stream)
    return lines | ({"warning": ". ".join(figures["hints"])} if figures["hints"] else {})


def last_label_lines(stream: LiveStream) -> dict[str, str]:
    """Return a warning if repeating the last label is about as accurate as the model."""
    last, counts = stream.last_label, stream.record.overall
    if last.tries < _ENOUGH_LABELS:
        return {}
    if last.hits / last.tries < share(counts.correct, counts.predicted) - _ABOUT_AS_WELL:
        return {}
    whose = "the patient's" if stream.ward else "the"
    verdict = f"{last.hits / last.tries:.1%}, so the accuracy shows no skill"
    return {f"repeating {whose} last label": verdict}


def patient_lines(figures: dict[str, Any]) -> dict[str, str]:
    """Put the design effect and the scores by patient of a stream's `summary()` into words."""
    if not (stays := figures.get("stays")):
        return {}
    design = figures["design effect"]
    lines = {
        "stays": f"{stays['scored']:,} scored, {stays['open']:,} open",
        "design effect": f"{design:.1f}: so many rows are worth one independent row, so each row "
        f"is learned with a weight of 1/{design:.1f}",
    }

    def with_bounds(name: str) -> str:
        return with_interval(Rate(stays[name], *stays[f"{name} interval"]))

    if "auc" in stays:
        ends = "{:.3f} to {:.3f}".format(*stays["auc interval"])
        lines["AUC at each stay's last answer"] = f"{stays['auc']:.3f} ({ends})"
    if "warned" in stays:
        lines["events with an alarm before them"] = (
            f"{with_bounds('warned')} of {stays['events']:,}"
        )
    if "with a false alarm" in stays:
        lines["other stays with a false alarm"] = with_bounds("with a false alarm")
    return lines | {text: f"{stays[name]:.3g}" for name, text in _ALARMS.items() if name in stays}


def running_lines(stream: LiveStream, spell: Spell) -> dict[str, str]:
    """Return lines on what the answers are about, the held cases, and any troubles."""
    figures = stream.summary()
    if is_regressor(stream.model):
        lines = {"interval": f"{1 - ALPHA:.0%}"}
    elif (positive := figures["positive"]) is None:
        lines = {"quadruples are about": "each row's predicted class"}
    else:
        caveat = "" if positive in labels_of(stream.model) else ", of which none was learned"
        lines = {"quadruples are about": show(spell(positive)) + caveat}
    if stream.id is not None:
        lines["held"] = f"{figures['held']:,} (limit {stream.max_held:,})"
    return lines | {text: f"{figures[name]:,}" for name, text in _TROUBLES.items() if figures[name]}


def error_lines(figures: dict[str, float]) -> dict[str, str]:
    """Return a regressor's scores as text."""
    return {
        name: f"{value:.1%}" if name == "interval coverage" else f"{value:.6g}"
        for name, value in figures.items()
    }


def largest_groups(stream: LiveStream) -> list[tuple[str, Any]]:
    """Return the name and the counts of each group, the largest first."""
    groups = sorted(stream.record.groups.items(), key=lambda group: -group[1].scored)
    return [(_group_name(value), counts) for value, counts in groups]


def most_first(counts: dict[Hashable, int]) -> list[tuple[Hashable, int]]:
    return sorted(counts.items(), key=lambda item: -item[1])


def percent(value: float) -> str:
    """Return a share as a percentage, with more digits where it would round to 0% or 100%."""
    if math.isnan(value):
        return "n/a"
    gap = min(value, 1.0 - value)
    return f"{value:.{min(math.ceil(-math.log10(100 * gap)), 6) if 0 < gap < 0.001 else 1}%}"


def with_interval(rate: Rate) -> str:
    return f"{percent(rate.value)} ({percent(rate.lower)} to {percent(rate.upper)})"


def _group_name(value: Any) -> str:
    if value is None:
        return "(missing)"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) and value.isprintable() else show(value)


def _score_lines(scores: Scores, spell: Spell, caveat: dict[str, str]) -> dict[str, str]:
    shares = {
        "accuracy": scores.accuracy,
        "coverage": scores.coverage,
        "always the commonest answer": scores.baseline,
    }
    lines = {name: f"{value:.1%}" for name, value in shares.items() if not math.isnan(value)}
    lines |= caveat
    if scores.label is None or math.isnan(scores.baseline):
        return lines
    lines[f"finding {show(spell(scores.label))}"] = (
        f"{scores.found:,} found, {scores.missed:,} missed, "
        f"{scores.false_alarms:,} false alarms, {scores.cleared:,} rightly cleared"
    )
    for name, heading in RATE_NAMES.items():
        if not math.isnan((rate := getattr(scores, name)).value):
            lines[heading] = with_interval(rate)
    if not math.isnan(scores.auc):
        lines["AUC"] = f"{scores.auc:.3f}"
    if not math.isnan(scores.expected):
        expected, observed = percent(scores.expected), percent(scores.observed)
        lines["calibration"] = f"{expected} expected, {observed} observed"
        lines["net benefit (acting on all)"] = ", ".join(
            f"{model:.3f} ({everyone:.3f}) at {risk:.0%}"
            for risk, model, everyone in scores.net_benefit(_RISKS)
        )
    return lines


def _group_line(stream: LiveStream, counts: Any) -> str:
    if is_regressor(stream.model):
        parts = error_lines(counts.figures())
    else:
        scores = stream.record.scores(counts, stream.subject)
        parts = {
            "accuracy": percent(scores.accuracy),
            "coverage": percent(scores.coverage),
            "sensitivity": percent(scores.sensitivity.value),
            "specificity": percent(scores.specificity.value),
            "AUC": "n/a" if math.isnan(scores.auc) else f"{scores.auc:.3f}",
        }
    defined = (f"{name} {text}" for name, text in parts.items() if text != "n/a")
    return ", ".join([f"{counts.scored:,} scored", *defined])


def _monitor_lines(stream: LiveStream) -> dict[str, str]:
    monitor, lines = stream.monitor, {}
    for heading, counts in ("unfamiliar values", monitor.unfamiliar), ("shifts", monitor.shifted):
        listed = [f"{count:,} in {show(name)}" for name, count in most_first(counts)[:_MAX_LISTED]]
        if more := len(counts) - len(listed):
            listed.append(f"some in {more:,} more")
        if listed:
            lines[heading] = ", ".join(listed)
    if monitor.misfit and monitor.misfit.findings:
        lines["misfit"] = ". ".join(finding["message"] for finding in monitor.misfit.findings)
    return lines | ({"changes detected": f"{monitor.drifts:,}"} if monitor.drifts else {})
