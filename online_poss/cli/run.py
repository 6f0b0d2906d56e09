"""`online-poss run`."""

import contextlib
import enum
import errno
import itertools
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from online_poss.cli.messages import Progress, say, summary
from online_poss.cli.report import write_report
from online_poss.cli.settings import Model, Settings, prepare
from online_poss.io.job import BadRow, Job
from online_poss.io.lines import Lines, Stopped
from online_poss.io.state import State, StateFile, read_saved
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
    return _flag("Abstention", help, metavar="SHARE")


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
    max_total: Annotated[float | None, _limit("Abstain above this total uncertainty.")] = None,
    max_epistemic: Annotated[float | None, _limit("Abstain above this lack of knowledge.")] = None,
    max_aleatoric: Annotated[float | None, _limit("Abstain above this much chance.")] = None,
    rejection_rate: Annotated[float | None, _limit("Abstain on this share of the cases.")] = None,
    output: Annotated[Path | None, _flag("Output", "A file instead of standard output.")] = None,
    format: Annotated[
        Format | None, _flag("Output", "By default csv, unless --output ends in .jsonl.")
    ] = None,
    report: Annotated[Path | None, _flag("Output", "Also write a page of charts, as HTML.")] = None,
) -> None:
    """Predict, then learn, row by row."""
    limits = {
        "max_total": max_total,
        "max_epistemic": max_epistemic,
        "max_aleatoric": max_aleatoric,
        "rejection_rate": rejection_rate,
    }
    settings = Settings(
        target=target,
        id=id,
        model=model,
        options=option or [],
        positive=positive,
        ignore=ignore or [],
        nominal=nominal or [],
        limits={name: limit for name, limit in limits.items() if limit is not None},
        max_held=max_held,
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
        saved = read_saved(state) if state and (no_learn or state.exists()) else None
        start, named = prepare(settings, saved)
        if no_learn and output and isinstance(saved, State):
            _protect_answers(saved, output)
        if state and id:
            named.discard(start.columns.target)  # the labels may all come in a later file
        opened = stack.enter_context(source.open("rb", 0)) if source else sys.stdin
        lines = Lines(opened.fileno(), file if source else "standard input")
        job = Job(
            state=start,
            lines=lines,
            path=str(source.resolve()) if source else "-",
            destination=output or sys.stdout.buffer,
            jsonl=format is Format.jsonl,
            file=state_file,
            skip_bad_rows=on_error is OnError.skip,
            decimal=decimal and decimal.value,
            required=frozenset(named),
            notify=say,
            progress=Progress(start),
        )
        raise typer.Exit(_finish(job, report))


def check_paths(paths: dict[str, Path | None]) -> None:
    """Refuse at the start what would fail at the end, or write one file over another."""
    given = {name: path for name, path in paths.items() if path}
    for (a, first), (b, second) in itertools.combinations(given.items(), 2):
        if first.is_file() and second.exists():
            is_same = first.samefile(second)
        else:
            is_same = first.resolve() == second.resolve() and not first.exists()
        if is_same:
            raise ValueError(f"{a} and {b} are the same file, {second}")
    for name, path in given.items():
        if path.is_dir():
            raise ValueError(f"{name} must be a file, but {path} is a folder")
        if name.startswith("--") and not path.resolve().parent.is_dir():
            raise ValueError(f"{name}: there is no folder {path.parent}")
        if name == "--output" and path.suffix.lower() == ".gz":
            raise ValueError("--output is never compressed; pipe standard output to gzip instead")


def _protect_answers(saved: State, output: Path) -> None:
    if output.exists() and any(old.path == str(output.resolve()) for old in saved.receipts):
        raise ValueError(f"{output} holds the answers of the state's own run; name another output")


def _finish(job: Job, report: Path | None) -> int:
    """Run a job, say how it went, and give the exit status."""
    signals: list[int] = []
    try:
        with _stop_on_signals(job.lines, signals):
            job.run()
    except Stopped:
        _close(job.state, report)
        say("stopped" + ("; the same command goes on from here" if job.file else ""))
        return 128 + signals[0]
    except BadRow as error:
        _close(job.state, report)
        kept = "the state is kept; " if job.file else ""
        say(f"stopped; {kept}correct the row below, or pass over such rows with --on-error skip")
        say(f"error: {error}")
        return 1
    except OSError as error:
        if error.errno != errno.EPIPE:
            raise
        # The reader has had enough, as `head` does. Python's last flush must not fail either.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    _close(job.state, report)
    return 0


def _close(state: State, report: Path | None) -> None:
    for name, text in summary(state).items():
        say(f"{name}: {text}")
    if report:
        write_report(state, report)


@contextlib.contextmanager
def _stop_on_signals(lines: Lines, received: list[int]) -> Iterator[None]:
    """The first signal stops the run between two rows. A second one kills it, which is safe too."""

    def stop(number: int, frame: object) -> None:
        received.append(number)
        for other in previous:
            signal.signal(other, signal.SIG_DFL)
        lines.stop()

    previous = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    for number in previous:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _unless_dash(path: Path | None) -> Path | None:
    return None if str(path) == "-" else path
