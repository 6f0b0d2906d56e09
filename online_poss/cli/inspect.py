"""`online-poss inspect`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

from online_poss.base.persistent import Persistent, options_of
from online_poss.cli.messages import console, summary
from online_poss.cli.odds import print_odds_ratios
from online_poss.cli.paths import check_paths
from online_poss.decision.unwrap import is_pipeline
from online_poss.features.kinds import Nominal
from online_poss.features.values import show
from online_poss.io.checkpoint.state import State
from online_poss.io.checkpoint.state_file import read_saved
from online_poss.io.read.kinds import DATE
from online_poss.io.read.labels import Labels
from online_poss.report import write_report
from online_poss.stream.answers import features_of, labels_of, learner
from online_poss.stream.live import LiveStream

_MAX_LISTED = 60


def inspect(
    state: Annotated[Path, typer.Argument(help="A file from --state, merge or save.")],
    report: Annotated[
        Path | None, typer.Option(help="Also write the stream's page of charts, as HTML.")
    ] = None,
) -> None:
    """Describe a saved model, even while it is in use."""
    check_paths({"the state": state, "--report": report})
    saved = read_saved(state)
    if isinstance(saved, LiveStream):
        saved = State.start(saved)
    if isinstance(saved, State):
        model, subject, labels = saved.stream.model, saved.stream.subject, saved.columns.labels
        facts = _model_facts(model) | _stream_facts(saved)
        if report:
            write_report(saved, report)
    elif report:
        raise ValueError(f"{state} holds a model alone, with no stream to report on")
    else:
        model, subject, labels, facts = saved, None, Labels(), _model_facts(saved)
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for name, text in facts.items():
        table.add_row(name, text)
    out = console()
    out.print(table)
    print_odds_ratios(out, model, subject, labels)


def _model_facts(model: Any) -> dict[str, str]:
    facts = {"model": _describe(model)}
    if labels := labels_of(model):
        facts["classes"] = _listed([show(label) for label in labels])
    features = features_of(model)
    if numeric := [show(f.name) for f in features if not isinstance(f, Nominal)]:
        facts["numeric features"] = _listed(numeric)
    if nominal := [f for f in features if isinstance(f, Nominal)]:
        sizes = [f"{show(f.name)} ({len(f.categories):,})" for f in nominal]
        facts["nominal features"] = _listed(sizes)
    if hasattr(model, "n_leaves"):
        facts["leaves"] = f"{model.n_leaves:,}"
    if members := getattr(learner(model), "members", None):
        leader = members[0]
        memory = f"a memory of {leader.memory:,}"
        facts["leading member"] = f"{leader.model}, with {memory} and {leader.weight:.0%} weight"
    return facts


def _stream_facts(state: State) -> dict[str, str]:
    columns = state.columns
    facts = {"target": show(columns.target)}
    if columns.id is not None:
        facts["id"] = show(columns.id)
    dates = {name for name, kind in columns.kinds.items() if kind == DATE}
    if left_out := columns.ignored | dates:
        facts["left out"] = _listed([show(name) for name in sorted(left_out)])
    facts |= summary(state)
    if columns.missing.codes:
        facts["missing codes"] = _listed([show(code) for code in sorted(columns.missing.codes)])
    if state.inputs:
        last = state.inputs[-1]
        name = "standard input" if last.path == "-" else show(last.path)
        facts["last input"] = f"{name}, to line {last.lines + (last.partial_line is not None):,}"
    return facts


def _describe(value: Any) -> str:
    if is_pipeline(value):
        *steps, last = value.steps.values()
        return " | ".join([*map(str, steps), _describe(last)])
    if not isinstance(value, Persistent):
        return f"[{', '.join(map(_describe, value))}]" if type(value) is list else show(value)
    options = ", ".join(f"{name}={_describe(option)}" for name, option in options_of(value).items())
    return f"{type(value).__name__}({options})"


def _listed(items: list[str]) -> str:
    more = len(items) - _MAX_LISTED
    return ", ".join(items[:_MAX_LISTED]) + (f", and {more:,} more" if more > 0 else "")
