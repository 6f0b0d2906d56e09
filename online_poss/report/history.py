"""The report's parts on the course of the stream, and on the model's doubts."""

import math
import statistics
from collections.abc import Hashable
from typing import Any

from online_poss.evaluate.extras import in_words
from online_poss.features.values import show
from online_poss.metrics.scores import scored_class
from online_poss.report import markup
from online_poss.report.charts import Axis, Points, line_chart, number_axis, percent_axis
from online_poss.stream.answers import is_regressor
from online_poss.stream.history import Case, Period
from online_poss.stream.live import LiveStream, positive_of, record_of, watch_of
from online_poss.stream.summary import Spell, most_first, percent

_PERIODS = 25
_PERIOD_SIZE = 50  # cases at least: a share of fewer is mostly noise
_MAX_FEATURES = 8
_MAX_REASONS = 3
_EVENTS = Axis("cases answered", "{:,.10g}".format)


def over_time(stream: LiveStream, spell: Spell) -> str:
    history, watch = record_of(stream).history, watch_of(stream)
    periods = history.timeline(min(max(history.events // _PERIOD_SIZE, 1), _PERIODS))
    if not periods:
        return ""
    marks = [change.event for change in watch.changes]
    shares = [(event, p.unfamiliar / max(p.bounded, p.unfamiliar, 1.0)) for event, p in periods]
    unfamiliar = line_chart(
        "Unfamiliar values",
        "Cases with a number far outside what the model had learned, a new category, or a gap "
        f"where there had hardly ever been one: {watch.unfamiliar_cases:,} in all.",
        {"cases with one": shares if watch.unfamiliar_cases else []},
        _EVENTS,
        percent_axis("share of cases"),
        marks=marks,
    )
    counts = most_first(watch.unfamiliar)[:_MAX_FEATURES]
    by_feature = markup.table(["feature", "unfamiliar values"], counts)
    changes = markup.table(["at case", "change noticed"], reversed(watch.changes))
    return markup.section(
        "Over time",
        markup.note(
            "Vertical lines mark the changes that are listed below, the latest first."
            if marks
            else "No change in the columns or the outcomes was noticed."
        ),
        markup.side_by_side(
            _performance(stream, spell, periods, marks),
            _uncertainty(stream, marks),
            unfamiliar,
            by_feature,
        ),
        changes,
    )


def doubts(stream: LiveStream, spell: Spell) -> str:
    record, numeric = record_of(stream), is_regressor(stream.model)
    points = record.ranked.points()
    curve = line_chart(
        "Rejection curve",
        "What is left when the cases with the most total uncertainty are set aside. The right end "
        "rests on few cases.",
        {"the rest": points if numeric else [(share, 1 - loss) for share, loss in points]},
        percent_axis("share of cases set aside"),
        number_axis("mean absolute error") if numeric else percent_axis("accuracy"),
    )
    listed = record.history.least_known()
    if not listed:
        return markup.section("Where it was in doubt", markup.side_by_side(curve))
    header = [
        "case",
        "id",
        "answer",
        "interval" if numeric else _probability_heading(stream, spell),
    ]
    header += ["epistemic", "aleatoric", "outcome", "unfamiliar"]
    rows = [header, *(_case_row(case, spell, numeric=numeric) for case in listed)]
    if stream.id is None:
        rows = [[event, *rest] for event, _, *rest in rows]
    return markup.section(
        "Where it was in doubt",
        markup.side_by_side(curve),
        "<h3>Recent cases that it knew least about</h3>",
        markup.note("By epistemic uncertainty when they were answered. This quotes your data."),
        markup.table(rows[0], rows[1:]),
    )


def _performance(
    stream: LiveStream, spell: Spell, periods: list[tuple[int, Period]], marks: list[int]
) -> str:
    caption = "A case counts where it was answered, once its outcome is known."
    totals = [sum(count for count, _ in period.losses.values()) for _, period in periods]
    # A period whose outcomes have only begun to come would be a spike.
    least = max(min(max(totals) / 4, _PERIOD_SIZE / 2), 1)
    scored = [(e, p.losses) for (e, p), n in zip(periods, totals, strict=True) if n >= least]
    errors = [(event, _mean_loss(losses)) for event, losses in scored]
    if is_regressor(stream.model):
        lines, axis = {"mean absolute error": errors}, number_axis("error")
        return line_chart("Performance", caption, lines, _EVENTS, axis, marks=marks)
    series: dict[str, Points] = {"accuracy": [(event, 1 - error) for event, error in errors]}
    sizes = [(event, [count for count, _ in losses.values()]) for event, losses in scored]
    series["commonest answer"] = [(event, max(counts) / sum(counts)) for event, counts in sizes]
    if (label := scored_class(record_of(stream).overall, positive_of(stream))) is not None:
        series[f"{show(spell(label))} found"] = [
            (event, 1 - losses[label][1] / losses[label][0])
            for event, losses in scored
            if label in losses
        ]
    return line_chart("Performance", caption, series, _EVENTS, percent_axis("share"), marks=marks)


def _mean_loss(losses: dict[Hashable, list[float]]) -> float:
    return sum(loss for _, loss in losses.values()) / sum(count for count, _ in losses.values())


def _uncertainty(stream: LiveStream, marks: list[int]) -> str:
    periods = record_of(stream).history.timeline(4 * _PERIODS)
    means = [(n, p.aleatoric / p.bounded, p.epistemic / p.bounded) for n, p in periods if p.bounded]
    ceiling = math.inf
    if is_regressor(stream.model) and means:
        # The first cases can be a hundred times less certain, and would flatten all the others.
        ceiling = 4 * statistics.median(a + e for _, a, e in means) or math.inf
    return line_chart(
        "Uncertainty",
        "Epistemic uncertainty is lack of knowledge, which more cases remove. Aleatoric "
        "uncertainty is chance, which they do not."
        + f" The lines are cut off at {markup.number(ceiling)}."
        * (ceiling < math.inf),
        {
            "epistemic": [(event, min(epistemic, ceiling)) for event, _, epistemic in means],
            "aleatoric": [(event, min(aleatoric, ceiling)) for event, aleatoric, _ in means],
        },
        _EVENTS,
        number_axis("mean uncertainty"),
        marks=marks,
    )


def _probability_heading(stream: LiveStream, spell: Spell) -> str:
    positive = positive_of(stream)
    return "its probability" if positive is None else f"risk of {spell(positive)}"


def _case_row(case: Case, spell: Spell, *, numeric: bool) -> list[Any]:
    lower, upper, aleatoric, epistemic = case.uncertainty
    write = markup.number if numeric else spell
    if numeric:
        estimate = f"{markup.number(lower)} to {markup.number(upper)}" * (upper < math.inf)
    else:
        estimate = "" if case.probability is None else percent(case.probability)
    reasons = in_words(dict(list(case.unfamiliar.items())[:_MAX_REASONS])) or ""
    more = len(case.unfamiliar) - _MAX_REASONS
    return [
        case.event,
        None if case.id is None else str(case.id),
        "no answer" if case.prediction is None else write(case.prediction),
        estimate,
        *(markup.number(part, ".4g" if numeric else ".2f") for part in (epistemic, aleatoric)),
        "not known" if case.outcome is None else write(case.outcome),
        reasons + f"; and {more} more" * (more > 0),
    ]
