"""The report: one HTML page that holds all that it shows."""

import math
import statistics
from collections.abc import Iterable
from html import escape
from pathlib import Path
from typing import Any

from online_poss.cli.charts import line_chart
from online_poss.cli.messages import summary
from online_poss.features.values import is_missing
from online_poss.io.state import State
from online_poss.storage.disk import write_atomically
from online_poss.stream.answers import core, is_regressor

_MAX_FEATURES = 60
_STYLE = """
:root { color-scheme: light dark; --faint: #8884; --soft: #767b82; }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem; }
h1, dd, td:last-child { overflow-wrap: anywhere; }
h2 { margin: 2.2rem 0 0; font-size: 1.2rem; }
.note, dt { color: var(--soft); }
dl { display: flex; flex-wrap: wrap; gap: .6rem; }
dl div { border: 1px solid var(--faint); border-radius: .4rem; padding: .5rem .9rem; }
dt { font-size: .85rem; }
dd { margin: 0; font-size: 1.3rem; }
svg text { font-size: 13px; fill: currentColor; }
.grid { stroke: var(--faint); }
polyline { fill: none; stroke-width: 2.2; stroke-linecap: round; stroke-linejoin: round; }
.line0 { stroke: #2a7fc1; }
.line1 { stroke: #e07b00; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: .85rem; width: 100%; }
th, td { border-bottom: 1px solid var(--faint); padding: .35rem .5rem; text-align: left; }
td { vertical-align: top; font-variant-numeric: tabular-nums; }
td:last-child { min-width: 18rem; color: var(--soft); }
"""
_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<h1>{title}</h1>
<p class="note">Each case was answered before its label was used. {scores}</p>
<dl>{figures}</dl>
<h2>Uncertainty over time</h2>
<p class="note">Epistemic uncertainty is lack of knowledge, which more cases remove. Aleatoric
uncertainty is chance, which they do not.</p>
{timeline}
<h2>Rejection curve</h2>
<p class="note">What is left when the cases with the most total uncertainty are set aside. The right
end rests on few cases.</p>
{curve}
<h2>The cases that the model knew least about</h2>
<p class="note">By epistemic uncertainty when they were answered. This table holds rows of your
data.</p>
<div class="scroll"><table>{cases}</table></div>
<p class="note">Made by online_poss, which is not a medical device.</p>
</body>
</html>
"""


def write_report(state: State, path: Path) -> None:
    """Write the page, for its owner alone: it quotes the data."""
    stream, y_title = state.stream, "mean uncertainty"
    if is_regressor(stream.model):
        measure, y_format = "mean absolute error", _number
        scores = "Interval coverage is the share of the true values that fell in their interval."
    else:
        measure, y_format = "accuracy", _percent
        scores = (
            "Coverage is the share of scored cases that got a prediction; accuracy is on those."
        )
    timeline = stream._history.timeline()
    if is_regressor(stream.model) and timeline:
        # The first cases can be a hundred times less certain, and would flatten all the others.
        ceiling = 4 * statistics.median(a + e for _, a, e in timeline) or math.inf
        timeline = [(event, min(a, ceiling), min(e, ceiling)) for event, a, e in timeline]
        y_title += f", cut off at {_number(ceiling)}" * (ceiling < math.inf)
    uncertainties = {
        "aleatoric": [(event, aleatoric) for event, aleatoric, _ in timeline],
        "epistemic": [(event, epistemic) for event, _, epistemic in timeline],
    }
    curve = {measure: stream._scores.rejection_curve()}
    page = _PAGE.format(
        title=escape(f"{type(core(stream.model)).__name__} predicting {stream.target}"),
        style=_STYLE,
        scores=scores,
        figures="".join(
            f"<div><dt>{escape(name)}</dt><dd>{escape(text)}</dd></div>"
            for name, text in summary(state).items()
        ),
        timeline=line_chart(uncertainties, "events", y_title, "{:,.10g}".format, _number),
        curve=line_chart(curve, "share of cases rejected", measure, _percent, y_format),
        cases=_least_known(state),
    )
    write_atomically(path, [page.encode(errors="backslashreplace")])


def _least_known(state: State) -> str:
    stream = state.stream
    has_id = stream.id is not None
    rows = [_row("th", ["event", *["id"] * has_id, "prediction", *stream._task.fields, "features"])]
    for answer, x in stream._history.least_known():
        prediction = answer.prediction
        if prediction is not None and not is_regressor(stream.model):
            prediction = state.columns.labels.spell(prediction)
        known = [f"{name} = {_cell(value)}" for name, value in x.items() if not is_missing(value)]
        features = ", ".join(known[:_MAX_FEATURES]) + ", ..." * (len(known) > _MAX_FEATURES)
        parts = [f"{part:.3f}" if abs(part) <= 1 else part for part in answer.uncertainty]
        rows.append(_row("td", [answer.event, *[answer.id] * has_id, prediction, *parts, features]))
    return "\n".join(rows)


def _row(tag: str, values: Iterable[Any]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(_cell(value))}</{tag}>" for value in values) + "</tr>"


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}" if math.isfinite(value) else "unbounded"
    return "" if value is None else str(value)


def _number(value: float) -> str:
    return f"{value:.4g}"


def _percent(value: float) -> str:
    return f"{100 * value:.4g}%"
