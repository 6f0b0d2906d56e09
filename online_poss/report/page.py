"""Fills the report's templates. They hold its words and its layout, and escape all text."""

import math
from pathlib import Path

import jinja2

from online_poss.decision.threshold import Threshold
from online_poss.decision.unwrap import layers
from online_poss.features.values import show
from online_poss.io.checkpoint.state import State
from online_poss.metrics.scores import is_guess
from online_poss.report import charts
from online_poss.report.odds import odds_of
from online_poss.storage.disk import write_atomically
from online_poss.stream import summary
from online_poss.stream.answers import ALPHA, core, features_of, is_regressor, learner
from online_poss.stream.extras import in_words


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
        odds=odds_of(model, scores and scores.label),
    )
