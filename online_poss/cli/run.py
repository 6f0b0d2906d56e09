"""`online-poss run`."""

import contextlib
import enum
import errno
import gc
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from online_poss.cli.messages import Commentary, say, silence, summary
from online_poss.cli.models import Model, ModelFlags, add_threshold, upgrade_notice
from online_poss.cli.paths import check_paths
from online_poss.cli.settings import Settings, prepare
from online_poss.io.answering import BadRow
from online_poss.io.checkpoint.state import State
from online_poss.io.checkpoint.state_file import StateFile, read_unsettled
from online_poss.io.job import Job
from online_poss.io.read.source import Source, Stopped
from online_poss.io.write.writers import CsvWriter, JsonWriter
from online_poss.report import write_report
from online_poss.storage.migrations import FORMAT
from online_poss.stream.live import MAX_HELD


class Format(enum.StrEnum):
    csv = "csv"
    jsonl = "jsonl"


class OnError(enum.StrEnum):
    stop = "stop"
    skip = "skip"


class Decimal(enum.StrEnum):
    point = "."
    comma = ","


def _flag(panel: str, help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, show_default=False, **more)


def _column(help: str, *names: str) -> Any:
    return _flag("Input", help, *names, metavar="COLUMN")


def _limit(help: str) -> Any:
    return _flag("Decisions", help, metavar="SHARE")


def run(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="CSV, TSV or JSON Lines, gzipped or not; - for standard input."
        ),
    ],
    target: Annotated[str | None, _column("The column to predict.")] = None,
    id: Annotated[str | None, _column("The case's id, for labels that come later.", "--id")] = None,
    ignore: Annotated[list[str] | None, _column("A column to leave out. Repeatable.")] = None,
    nominal: Annotated[list[str] | None, _column("A column of numeric codes. Repeatable.")] = None,
    decimal: Annotated[Decimal | None, _flag("Input", "The decimal mark, if in doubt.")] = None,
    missing: Annotated[
        list[str] | None,
        _flag("Input", "Further codes for a missing value, such as 9999,-1.", metavar="CODES"),
    ] = None,
    encoding: Annotated[
        str | None, _flag("Input", "Such as cp1251; by default auto.", metavar="NAME")
    ] = None,
    on_error: Annotated[
        OnError, _flag("Input", "At a bad row, stop (the default), or report it and go on.")
    ] = OnError.stop,
    model: Annotated[
        Model | None,
        _flag("Model", f"One of {', '.join(Model)}. The first is the default.", metavar="NAME"),
    ] = None,
    option: Annotated[
        list[str] | None,
        _flag("Model", "A model option, such as half_life=500. Repeatable.", metavar="NAME=VALUE"),
    ] = None,
    positive: Annotated[
        str | None, _flag("Model", "The class that all quadruples are about.", metavar="LABEL")
    ] = None,
    state: Annotated[
        Path | None, _flag("Model", "Keep the model and the progress here, and resume from it.")
    ] = None,
    no_learn: Annotated[
        bool,
        _flag("Model", "Score with the model in --state, and leave it as it is.", "--no-learn"),
    ] = False,
    max_held: Annotated[
        int | None,
        _flag("Model", f"Cases that may await a label; by default {MAX_HELD:,}.", min=1),
    ] = None,
    risk: Annotated[float | None, _limit("Flag the positive class from this probability.")] = None,
    sensitivity: Annotated[float | None, _limit("Or flag this share of its cases.")] = None,
    max_error: Annotated[float | None, _limit("Abstain so as to hold this error rate.")] = None,
    max_total: Annotated[float | None, _limit("Abstain above this total uncertainty.")] = None,
    max_epistemic: Annotated[float | None, _limit("Abstain above this lack of knowledge.")] = None,
    max_aleatoric: Annotated[float | None, _limit("Abstain above this much chance.")] = None,
    rejection_rate: Annotated[float | None, _limit("Abstain on this share of the cases.")] = None,
    output: Annotated[Path | None, _flag("Output", "A file instead of standard output.")] = None,
    format: Annotated[
        Format | None, _flag("Output", "By default csv, unless --output ends in .jsonl.")
    ] = None,
    extras: Annotated[
        list[str] | None,
        _flag(
            "Output", "Further columns: probability,interval,unfamiliar.", "--with", metavar="NAMES"
        ),
    ] = None,
    group: Annotated[
        str | None, _flag("Output", "Also score by this column's values.", metavar="COLUMN")
    ] = None,
    report: Annotated[Path | None, _flag("Output", "Also write a page of charts, as HTML.")] = None,
) -> None:
    """Predict, then learn, row by row."""
    limits = {
        "max_total": max_total,
        "max_epistemic": max_epistemic,
        "max_aleatoric": max_aleatoric,
        "rejection_rate": rejection_rate,
        "max_error": max_error,
    }
    model_flags = ModelFlags(
        name=model,
        options=option or [],
        limits={name: limit for name, limit in limits.items() if limit is not None},
        risk=risk,
        sensitivity=sensitivity,
    )
    settings = Settings(
        target=target,
        id=id,
        model=model_flags,
        positive=positive,
        ignore=ignore or [],
        nominal=nominal or [],
        missing=missing or [],
        encoding=encoding,
        max_held=max_held,
        extras=extras,
        group=group,
        learn=not no_learn,
    )
    source, output = _unless_dash(Path(file)), _unless_dash(output)
    check_paths({"the input": source, "--output": output, "--state": state, "--report": report})
    if (source is None and sys.stdin is None) or (output is None and sys.stdout is None):
        raise ValueError("standard input or standard output is closed")
    if no_learn and state is None:
        raise ValueError("--no-learn needs a model that has learned: give its file with --state")
    if format is None and output and output.suffix.lower() in (".jsonl", ".ndjson", ".json"):
        format = Format.jsonl

    with contextlib.ExitStack() as stack:
        state_file = stack.enter_context(StateFile(state)) if state and not no_learn else None
        has_saved = state is not None and (no_learn or state.exists())
        saved, version = read_unsettled(state) if state and has_saved else (None, FORMAT)
        start = prepare(settings, saved)
        upgrade_notice(start.stream.model, version)
        if no_learn and output and isinstance(saved, State):
            _protect_answers(saved, output)
        if state and id:  # the labels may all come in a later file
            start.columns.awaited.discard(start.columns.target)
        opened = stack.enter_context(source.open("rb", 0)) if source else sys.stdin
        job = Job(
            state=start,
            source=Source(opened.fileno(), file if source else "standard input"),
            path=str(source.resolve()) if source else "-",
            destination=output or sys.stdout.buffer,
            writer=JsonWriter if format is Format.jsonl else CsvWriter,
            file=state_file,
            skip_bad_rows=on_error is OnError.skip,
            decimal=decimal and decimal.value,
            notify=say,
            before_rows=lambda label: add_threshold(start, model_flags, label),
            before_answers=Commentary(start, shows_answers=not output and sys.stdout.isatty()),
        )
        raise typer.Exit(_finish(job, report))


def _protect_answers(saved: State, output: Path) -> None:
    if output.exists() and any(old.path == str(output.resolve()) for old in saved.outputs):
        raise ValueError(f"{output} holds the answers of the state's own run; name another output")


def _finish(job: Job, report: Path | None) -> int:
    """Run a job, say how it went, and give the exit status."""
    signals: list[int] = []
    try:
        with _stop_on_signals(job.source, signals), _rare_collections():
            job.run()
    except Stopped:
        _close(job.state, report)
        say("stopped" + ("; the same command goes on from here" if job.file else ""))
        return 128 + signals[0]
    except BadRow as error:
        _close(job.state, report)
        kept = "the state is kept; " if job.file else ""
        skip = ", or pass over such rows with --on-error skip" if error.is_skippable else ""
        say(f"stopped; {kept}correct the row below{skip}")
        say(f"error: {error}")
        return 1
    except OSError as error:
        if error.errno != errno.EPIPE:
            raise
        silence(sys.stdout)  # its reader has had enough, as `head` does
        return 0
    _close(job.state, report)
    return 0


def _close(state: State, report: Path | None) -> None:
    for name, text in summary(state).items():
        say(f"{name}: {text}")
    if report:
        write_report(state, report)


@contextlib.contextmanager
def _stop_on_signals(source: Source, received: list[int]) -> Iterator[None]:
    """The first signal stops the run between two rows. A second one kills it, which is safe too."""

    def stop(number: int, frame: object) -> None:
        received.append(number)
        for other in previous:
            signal.signal(other, signal.SIG_DFL)
        source.stop()

    previous = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    for number in previous:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def _rare_collections() -> Iterator[None]:
    """Answers wait in batches, which the garbage collector would otherwise keep looking through."""
    thresholds = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _unless_dash(path: Path | None) -> Path | None:
    return None if str(path) == "-" else path
