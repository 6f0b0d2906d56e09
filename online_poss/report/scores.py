"""The report's first parts: the scores in plain words, their curves, and the groups."""

import math
from collections.abc import Sequence
from typing import Any

from online_poss.decision.threshold import Threshold
from online_poss.features.values import show
from online_poss.metrics.scores import RATES, Scores
from online_poss.metrics.tally import EDGES
from online_poss.report import markup
from online_poss.report.charts import line_chart, number_axis, percent_axis
from online_poss.stream.answers import ALPHA, core
from online_poss.stream.live import LiveStream, positive_of, record_of
from online_poss.stream.summary import (
    RATE_NAMES,
    Spell,
    error_lines,
    largest_groups,
    percent,
    with_interval,
)

_MAX_CLASSES = 12  # in a matrix
_MEANINGS = {
    "sensitivity": "Of the cases that were {}, those it found.",
    "specificity": "Of the cases that were not {}, those it cleared.",
    "ppv": "When it said {}, how often that was so.",
    "npv": "When it said not {}, how often that was so.",
    "mean absolute error": "How far a prediction was off, on average.",
    "root mean squared error": "The same, with more weight on large errors.",
    "interval coverage": f"How often the {1 - ALPHA:.0%} interval held the true value.",
}
_AT_A_RISK = (
    "It flags cases from a chosen risk on, which trades accuracy for fewer misses or fewer false "
    "alarms. Judge it by those, and by the decision curve."
)
_GROUPS = "A small group's scores can be far off by chance."


def classifier_sections(stream: LiveStream, spell: Spell) -> list[str]:
    record = record_of(stream)
    if not record.overall.scored:
        return []
    scores = record.scores(record.overall, positive_of(stream))
    name = "" if scores.label is None else show(spell(scores.label))
    caveat = (
        f"Accuracy and coverage count from the start. The other scores count from label "
        f"{record.since + 1:,} on: before that, an older online_poss kept only totals."
    )
    return [
        markup.section(
            "How well it has done",
            *(markup.paragraph(text, "lead") for text in _verdicts(scores, name, record.since)),
            markup.note(_AT_A_RISK) * isinstance(core(stream.model), Threshold),
            markup.note(caveat) * (record.since > 0),
            markup.cards(_figures(scores, name)),
            _confusion(scores, spell),
        ),
        markup.section(
            "Can its probabilities be used?",
            markup.side_by_side(_calibration(scores, name), _decision_curve(stream, scores)),
        ),
        markup.section(f"By {stream.group}", *_classifier_groups(stream, scores)),
    ]


def regressor_sections(stream: LiveStream) -> list[str]:
    lines = error_lines(record_of(stream).overall.figures())
    if not lines:
        return []
    figures = [(name, text, _MEANINGS[name]) for name, text in lines.items()]
    rows = [
        [name, counts.scored, *error_lines(counts.figures()).values()]
        for name, counts in largest_groups(stream)
    ]
    groups = markup.table([stream.group, "cases", *lines], rows)
    return [
        markup.section("How well it has done", markup.cards(figures)),
        markup.section(f"By {stream.group}", groups and markup.note(_GROUPS), groups),
    ]


def _verdicts(scores: Scores, name: str, since: int) -> list[str]:
    said, referred = [], [(y, n) for y, told, n in scores.confusion() if told is None]
    if positives := scores.found + scores.missed:
        said.append(
            f"It answered {markup.cases(positives)} that turned out {name}: it found "
            f"{scores.found:,} and missed {scores.missed:,}. Among the "
            f"{scores.false_alarms + scores.cleared:,} others, it raised "
            f"{scores.false_alarms:,} false alarm{'s' * (scores.false_alarms != 1)}."
        )
    if referred:
        among = sum(n for y, n in referred if y == scores.label)
        said.append(
            f"It gave no answer in {markup.cases(sum(n for _, n in referred))}"
            + f", of which {among:,} turned out {name}" * bool(name)
            + ". The rates below leave those out."
        )
    if not math.isnan(scores.baseline) and not since:
        said.append(
            f"Its answers were right {percent(scores.accuracy)} of the time. Always giving the "
            f"commonest answer would have been right {percent(scores.baseline)} of the time."
        )
    return said


def _figures(scores: Scores, name: str) -> list[tuple[str, str, str]]:
    figures = []
    for key in RATES:
        value, lower, upper = getattr(scores, key)
        if not math.isnan(value):
            interval = f" 95% interval: {percent(lower)} to {percent(upper)}."
            figures.append(
                (RATE_NAMES[key], percent(value), _MEANINGS[key].format(name) + interval)
            )
    if not math.isnan(scores.auc):
        meaning = (
            f"How often a case of {name} got the higher risk than another. Guessing gives 0.5."
        )
        figures.append(("AUC", f"{scores.auc:.3f}", meaning))
    baseline = f" The commonest answer alone: {percent(scores.baseline)}."
    meaning = "Of its answers, those that were right." + baseline * (scores.baseline >= 0)
    figures.append(("accuracy", percent(scores.accuracy), meaning))
    meaning = "Of the cases with a known outcome, those it had answered."
    return [*figures, ("coverage", percent(scores.coverage), meaning)]


def _confusion(scores: Scores, spell: Spell) -> str:
    cells = {(y, told): n for y, told, n in scores.confusion()}
    truths = list(dict.fromkeys(y for y, _ in cells))
    others = {told: None for _, told in cells if told is not None}
    answers = [*dict.fromkeys([*truths, *others]), *{told for _, told in cells if told is None}]

    def heading(told: Any) -> str:
        return "no answer" if told is None else f"said {spell(told)}"

    if len(answers) <= _MAX_CLASSES:
        rows = ([spell(y), *(cells.get((y, told), 0) for told in answers)] for y in truths)
        return markup.table(["outcome", *map(heading, answers)], rows)
    wrong = sorted((cell for cell in cells if cell[0] != cell[1]), key=lambda cell: -cells[cell])
    rows = ([spell(y), heading(told), cells[y, told]] for y, told in wrong[:_MAX_CLASSES])
    return markup.table(["outcome", "commonest mistakes", "cases"], rows)


def _calibration(scores: Scores, name: str) -> str:
    rows = scores.calibration().rows
    if not rows:
        return ""
    top = rows[-1][1]
    return line_chart(
        "Calibration",
        f"Cases are grouped by the risk that they were given, with 95% intervals. Over all, "
        f"{percent(scores.expected)} were expected to be {name}, and {percent(scores.observed)} "
        "were. Above the diagonal, it understates the risk.",
        {"model": [row[1:3] for row in rows], "perfect": [(0.0, 0.0), (top, top)]},
        percent_axis("risk given"),
        percent_axis("observed"),
        ranges=[(expected, lower, upper) for _, expected, _, lower, upper in rows],
    )


def _decision_curve(stream: LiveStream, scores: Scores) -> str:
    if not scores.observed > 0.0:
        return ""
    used = _risk_in_use(stream)
    top = min(max(4 * scores.observed, 1.5 * (used or 0.0), 0.001), 0.8)
    rows = scores.net_benefit(edge for edge in EDGES if top / 100 <= edge <= top).rows
    floor = -scores.observed / 5
    return line_chart(
        "Decision curve",
        "The cases found for each 100, less the false alarms, each weighed by the odds of the risk "
        "from which one acts. The model helps where its line is the highest."
        + " The vertical line is the risk in use."
        * (used is not None),
        {
            "model": [(risk, 100 * max(model, floor)) for risk, model, _ in rows],
            "act on all": [(risk, 100 * gain) for risk, _, gain in rows if gain >= floor],
            "act on none": [(0.0, 0.0), (rows[-1][0], 0.0)],
        },
        percent_axis("risk from which one acts"),
        number_axis("net benefit"),
        marks=[] if used is None else [used],
    )


def _risk_in_use(stream: LiveStream) -> float | None:
    return getattr(core(stream.model), "current_risk", None)


def _classifier_groups(stream: LiveStream, overall: Scores) -> Sequence[str]:
    record, positive = record_of(stream), positive_of(stream)
    groups = [(name, record.scores(counts, positive)) for name, counts in largest_groups(stream)]
    if not groups:
        return []
    header = [stream.group, "cases", "coverage", "accuracy", "commonest answer"]
    rows: list[list[Any]] = [
        [name, s.scored, *map(percent, (s.coverage, s.accuracy, s.baseline))] for name, s in groups
    ]
    if overall.label is None:
        return [markup.note(_GROUPS), markup.table(header, rows)]
    # Without a risk in use, the prevalence: there the model differs most from all and from none.
    risk = _risk_in_use(stream) or (overall.observed if overall.observed > 0.0 else 0.5)
    risk = min(max(risk, EDGES[0]), EDGES[-1])
    header += ["AUC", "expected", "observed", f"net benefit at {100 * risk:.2g}%"]
    rates = []
    for row, (name, s) in zip(rows, groups, strict=True):
        benefit = "".join(f"{100 * gain:.1f}" for gain in s.net_benefit([risk])["model"])
        row += [markup.number(s.auc, ".3f"), percent(s.expected), percent(s.observed), benefit]
        shares = (getattr(s, key) for key in RATES)
        texts = ("n/a" if math.isnan(rate.value) else with_interval(rate) for rate in shares)
        rates.append([name, s.found, s.missed, *texts])
    return [
        markup.note(f"{_GROUPS} In brackets are 95% intervals."),
        markup.table([stream.group, "found", "missed", *RATE_NAMES.values()], rates),
        markup.table(header, rows),
    ]
