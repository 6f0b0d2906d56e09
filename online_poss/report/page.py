"""Fills the report's templates. They hold its words and its layout, and escape all text."""

import math
from pathlib import Path
from typing import Any

import jinja2

from online_poss.decision.threshold import Threshold
from online_poss.decision.unwrap import layers
from online_poss.features.kinds import Nominal
from online_poss.features.values import show
from online_poss.io.checkpoint.state import State
from online_poss.linear.additive import AdditiveLogisticRegression, curves
from online_poss.linear.logistic import BaseLogistic, odds_ratios
from online_poss.metrics.scores import is_guess
from online_poss.report import charts
from online_poss.storage.disk import write_atomically
from online_poss.stream import summary
from online_poss.stream.answers import ALPHA, core, features_of, is_regressor, labels_of, learner
from online_poss.stream.extras import in_words
from online_poss.stream.patients.chart import mean_name

_MAX_ODDS_RATIOS = 300  # each takes several passes over the model's rows, and nobody reads more
_MAX_CURVES = 12  # each takes up to a fifth of a second


def _number(value: float, pattern: str = ".4g") -> str:
    """Format a number, with words in place of NaN and infinity."""
    if math.isfinite(value):
        return format(value, pattern)
    return "n/a" if math.isnan(value) else "unbounded"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("online_poss.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(charts=charts, summary=summary, zip=zip, ALPHA=ALPHA)
_TEMPLATES.tests.update(finite=math.isfinite)
_TEMPLATES.filters.update(
    number=_number,
    commas="{:,}".format,
    counted=lambda count, noun: f"{count:,} {noun}{'' if count == 1 else 's'}",
    percent=summary.percent,
    quoted=show,
    in_words=in_words,
)


def write_report(state: State, path: Path) -> None:
    """Write the report to a file that only its owner can read, because it quotes the data."""
    write_atomically(path, [render_report(state).encode(errors="backslashreplace")])


def render_report(state: State) -> str:
    """Return the report as HTML."""
    stream = state.stream
    record, positive, model = stream.record, stream.subject, learner(stream.model)
    scores = None if is_regressor(model) else record.scores(record.overall, positive)
    return _TEMPLATES.get_template("page.html").render(
        stream=stream,
        record=record,
        figures=stream.summary(),
        watch=stream.monitor,
        spell=state.columns.labels.spell,
        skipped=state.skipped,
        model_name=type(model).__name__,
        features=features_of(model),
        wrappers=[layer for layer, _ in layers(stream.model)][:-1],
        threshold=core(stream.model) if isinstance(core(stream.model), Threshold) else None,
        numeric=is_regressor(model),
        positive=positive,
        scores=scores,
        is_guess=scores and is_guess(stream.record.overall, positive),
        odds=_odds(model, scores and scores.label),
    )


def _odds(model: Any, label: Any) -> dict[str, Any] | None:
    """Return a logistic model's odds ratios and curves, once it has met both classes."""
    if not isinstance(model, BaseLogistic) or len(labels_of(model)) < 2:
        return None
    label = label if label in labels_of(model) else None
    drawn, rows = list[Any](), list[Any]()
    if isinstance(model, AdditiveLogisticRegression):
        label, drawn = curves(model, label=label, limit=_MAX_CURVES, together=mean_name)
    count = sum(len(f.categories) if isinstance(f, Nominal) else 1 for f in features_of(model))
    if count <= _MAX_ODDS_RATIOS:
        label, rows = odds_ratios(model, label=label)
    return {
        "label": label,
        "curves": [curve for curve in drawn if len(curve.values) > 2],  # a flag has no shape
        "rows": [row for row in rows if row.category is None or row.category != row.reference],
        "too_many": count if count > _MAX_ODDS_RATIOS else None,
    }
