"""The report's frame, and the order of its parts."""

from html import escape
from pathlib import Path

from online_poss.decision.unwrap import layers
from online_poss.io.checkpoint.state import State
from online_poss.report import markup
from online_poss.report.history import doubts, over_time
from online_poss.report.odds import odds_section
from online_poss.report.scores import classifier_sections, regressor_sections
from online_poss.storage.disk import write_atomically
from online_poss.stream.answers import features_of, is_regressor, learner
from online_poss.stream.live import LiveStream, record_of
from online_poss.stream.summary import Spell, running_lines

_RULES = {
    "risk": "Flags a case from this risk on",
    "sensitivity": "Holds this sensitivity",
    "max_error": "Holds the error among its answers under",
    "max_total": "Gives no answer above this total uncertainty",
    "max_epistemic": "Gives no answer above this epistemic uncertainty",
    "max_aleatoric": "Gives no answer above this aleatoric uncertainty",
    "rejection_rate": "Gives no answer in this share of cases",
}
_STYLE = """
:root { color-scheme: light dark; --faint: #8884; --soft: light-dark(#5b6068, #a9aeb6); }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem; }
h1, h2, p, dd, figcaption, .legend { overflow-wrap: anywhere; }
h1 { font-size: 1.7rem; line-height: 1.2; margin-bottom: .4rem; }
h2 { margin: 2.4rem 0 .6rem; font-size: 1.25rem; border-bottom: 1px solid var(--faint); }
h3 { margin: .8rem 0 .2rem; font-size: 1rem; }
p { margin: .4rem 0; }
.lead { font-size: 1.1rem; }
.note, small { color: var(--soft); font-size: .85rem; }
dl, .figures { display: grid; align-items: start; }
dl { grid-template-columns: repeat(auto-fill, minmax(min(13rem, 45%), 1fr)); gap: .6rem; }
dl div { border: 1px solid var(--faint); border-radius: .4rem; padding: .5rem .7rem; }
dl div { height: 100%; box-sizing: border-box; }
dt { font-size: .9rem; }
dt::first-letter { text-transform: uppercase; }
dd { margin: 0; font-size: 1.5rem; }
small { display: block; line-height: 1.3; }
.figures { grid-template-columns: repeat(auto-fill, minmax(min(19rem, 100%), 1fr)); gap: 0 1.5rem; }
figure { margin: 0 0 .6rem; }
.legend { display: flex; flex-wrap: wrap; gap: 0 .9rem; font-size: .85rem; }
.legend svg { width: 26px; margin-right: .3rem; }
svg text { font-size: 13px; fill: currentColor; }
.grid { stroke: var(--faint); }
.mark { stroke: #c0392b; stroke-dasharray: 3 3; }
polyline { fill: none; stroke-width: 2.2; stroke-linecap: round; stroke-linejoin: round; }
.line0, .range { stroke: #2a7fc1; }
.line1 { stroke: #e07b00; stroke-dasharray: 6 5; }
.line2 { stroke: #2e9e6b; stroke-dasharray: 1 4; }
.scroll { overflow-x: auto; margin: .8rem 0; }
table { border-collapse: collapse; font-size: .85rem; width: 100%; }
th, td { border-bottom: 1px solid var(--faint); padding: .3rem .5rem; text-align: left; }
th { vertical-align: bottom; }
td { vertical-align: top; font-variant-numeric: tabular-nums; }
td.long { min-width: 10rem; overflow-wrap: anywhere; }
@media print {
  :root { color-scheme: light; font-size: 13px; }
  body { font-size: 1rem; max-width: none; margin: 0; }
  h2, h3, h2 + p, h3 + p { break-after: avoid; }
  figure, tr, dl div { break-inside: avoid; }
  .scroll { overflow: visible; }
  td { overflow-wrap: break-word; }
}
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
{body}
</body>
</html>
"""


def write_report(state: State, path: Path) -> None:
    """Write the page, for its owner alone: it quotes the data."""
    stream, spell = state.stream, state.columns.labels.spell
    record, numeric = record_of(stream), is_regressor(stream.model)
    parts = [
        markup.paragraph(
            f"{markup.cases(record.history.events)} so far, {record.overall.scored:,} of them with "
            "a known outcome. Each was answered before its outcome was used."
        ),
        *(regressor_sections(stream) if numeric else classifier_sections(stream, spell)),
        over_time(stream, spell),
        doubts(stream, spell),
        odds_section(stream, spell),
        markup.section("The run", _facts(stream, spell, state.skipped)),
        markup.note("Made by online_poss, which is not a medical device."),
    ]
    title = f"{type(learner(stream.model)).__name__} predicting {stream.target}"
    page = _PAGE.format(title=escape(title), style=_STYLE, body="\n".join(filter(None, parts)))
    write_atomically(path, [page.encode(errors="backslashreplace")])


def _facts(stream: LiveStream, spell: Spell, skipped: int) -> str:
    facts = {"Features": f"{len(features_of(stream.model)):,}"}
    *wrappers, _ = layers(stream.model)
    for layer, _ in wrappers:
        limits = {text: getattr(layer, name, None) for name, text in _RULES.items()}
        facts |= {text: f"{limit:.4g}" for text, limit in limits.items() if limit is not None}
    facts |= {name.capitalize(): text for name, text in running_lines(stream, spell).items()}
    if skipped:
        facts["Skipped rows"] = f"{skipped:,}"
    return markup.table(["fact", "value"], facts.items())
