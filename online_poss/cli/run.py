"""`online-poss run`."""

import contextlib
import dataclasses
import errno
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer

from online_poss.cli.flags import Flags, as_command, flag
from online_poss.cli.messages import Commentary, say, silence, summary
from online_poss.cli.models import add_threshold
from online_poss.cli.paths import check_paths
from online_poss.cli.settings import open_state
from online_poss.features.values import show
from online_poss.io.answering import BadRow
from online_poss.io.checkpoint.state import State
from online_poss.io.job import run_input
from online_poss.io.read.fhir import is_fhir
from online_poss.io.read.merging import Merged, check_company
from online_poss.io.read.source import Source, Stopped
from online_poss.io.session import Session
from online_poss.io.write.writers import CsvWriter, JsonWriter
from online_poss.report import write_report
from online_poss.stream.answers import labels_of

_SIGNALS = signal.SIGINT, signal.SIGTERM


@dataclasses.dataclass(kw_only=True)
class RunFlags(Flags):
    """The flags about files."""

    file: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="CSV, JSON Lines, Excel, Parquet, Stata, SAS, SPSS or FHIR; - for standard input. "
            "Several are read in the order given, or with --time are merged by time.",
        ),
    ]
    sheet: Annotated[
        str | None, flag("Input", "A workbook's sheet; by default the first.", metavar="NAME")
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, flag("Input", "The decimal mark, if in doubt.")
    ] = None
    encoding: Annotated[
        str | None, flag("Input", "Such as cp1251; by default auto.", metavar="NAME")
    ] = None
    on_error: Annotated[
        Literal["stop", "skip"], flag("Input", "At a bad row, stop (the default), or skip it.")
    ] = "stop"
    output: Annotated[Path | None, flag("Output", "A file instead of standard output.")] = None
    format: Annotated[
        Literal["csv", "jsonl"] | None,
        flag("Output", "By default csv, unless --output ends in .jsonl."),
    ] = None
    report: Annotated[Path | None, flag("Output", "Also write a page of charts, as HTML.")] = None


@as_command
def run(flags: RunFlags) -> None:
    """Predict, then learn, row by row."""
    paths, output = [_unless_dash(Path(file)) for file in flags.file], _unless_dash(flags.output)
    written = {"--output": output, "--state": flags.state, "--report": flags.report}
    for path in paths:
        check_paths({"the input": path, **written})
        if path:
            path.stat()  # a mistyped name should stop the run before the first input is learned
    if (None in paths and sys.stdin is None) or (output is None and sys.stdout is None):
        raise ValueError("standard input or standard output is closed")
    looks_json = output is not None and output.suffix.lower() in (".jsonl", ".ndjson", ".json")
    is_json = flags.format == "jsonl" if flags.format else looks_json

    with contextlib.ExitStack() as stack:
        state, file = open_state(flags, stack, output, any(map(is_fhir, paths)))
        earlier, state.encoding = state.encoding, _encoding(flags.encoding, state.encoding)
        session = Session(
            state=state,
            file=file,
            destination=output or sys.stdout.buffer,
            writer=JsonWriter if is_json else CsvWriter,
            skip_bad_rows=flags.on_error == "skip",
            decimal=flags.decimal,
            recoded=state.encoding != earlier,
            notify=say,
            before_rows=lambda label: add_threshold(state, flags, label),
            before_answers=Commentary(state, shows_answers=not output and sys.stdout.isatty()),
            cleanup=stack,
        )
        raise typer.Exit(_finish(session, _sources(session, paths, flags.sheet), flags.report))


def _sources(session: Session, paths: list[Path | None], sheet: str | None) -> Iterator[Source]:
    """Yield each input in its turn, or a single one for files that are merged by time."""
    columns, files = session.state.columns, [path for path in paths if path and path.is_file()]
    is_merged = columns.time is not None and len(files) == len(paths) > 1
    if len(paths) > 1 or is_fhir(paths[0]):
        columns.awaited.discard(columns.target)  # the outcomes may be in any input, or come later
    if len(paths) > 1 and not is_merged:
        say("the inputs are read one after another, in the order given")
    for path in paths[:1] if is_merged else paths:
        with contextlib.ExitStack() as stack:
            source: Source
            if path and (is_merged or is_fhir(path)):
                source = Merged(session, files if is_merged else [path], sheet)
            else:
                opened = stack.enter_context(path.open("rb", 0)) if path else sys.stdin
                key = str(path.resolve()) if path else "-"
                source = Source(opened.fileno(), str(path or "standard input"), sheet, key)
            check_company(source.path, [old.path for old in session.state.inputs])
            yield source


def _encoding(name: str | None, saved: str | None) -> str | None:
    """Return the encoding to read, given the flag and the state's own; None to detect it."""
    if name is None and saved:
        say(f"reading {saved}, as this state did before; --encoding auto ends that")
    encoding = saved if name is None else None if name == "auto" else name
    try:
        "".encode(encoding or "ascii")
    except LookupError:
        raise ValueError(f"--encoding {show(name)} is not one, such as utf-8 or cp1251") from None
    return encoding


def _finish(session: Session, sources: Iterator[Source], report: Path | None) -> int:
    """Read the inputs, say how it went, and return the exit status."""
    signals: list[int] = []
    try:
        for source in sources:
            with _stop_on_signals(source, signals):
                run_input(session, source)
        if session.state.stream.patient is not None:
            session.state.has_ended = True
            session.save()
    except Stopped:
        _close(session.state, report)
        say("stopped" + ("; the same command goes on from here" if session.file else ""))
        return 128 + signals[0]
    except BadRow as error:
        _close(session.state, report)
        kept = "the state is kept; " if session.file else ""
        skip = ", or pass over such rows with --on-error skip" if error.is_skippable else ""
        say(f"stopped; {kept}correct the row below{skip}")
        say(f"error: {error}")
        return 1
    except OSError as error:
        if error.errno != errno.EPIPE:
            raise
        silence(sys.stdout)  # its reader has had enough, as `head` does
        if report:
            write_report(session.state.settle(), report)
            say(f"the output was closed, so {report} ends at event {session.state.stream.events:,}")
        return 0
    _close(session.state, report)
    stream, spell = session.state.stream, session.state.columns.labels.spell
    if len(labels := labels_of(stream.model)) > 1 and stream.positive not in (None, *labels):
        listed = ", ".join(show(spell(label)) for label in labels[:10])
        session.faults.append(
            f"the positive class {show(spell(stream.positive))} is none of the labels, {listed}"
        )
    for fault in session.faults:
        say(f"error: {fault}")
    return 1 if session.faults else 0


def _close(state: State, report: Path | None) -> None:
    for name, text in summary(state.settle()).items():
        say(f"{name}: {text}")
    if report:
        write_report(state, report)


@contextlib.contextmanager
def _stop_on_signals(source: Source, received: list[int]) -> Iterator[None]:
    """Let a first signal stop the run between two rows, and a second kill it, which is safe."""

    def stop(number: int, frame: object) -> None:
        received.append(number)
        for other in _SIGNALS:
            signal.signal(other, signal.SIG_DFL)
        source.stop()

    source.stopping = bool(received)
    previous = {number: signal.signal(number, stop) for number in _SIGNALS}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _unless_dash(path: Path | None) -> Path | None:
    return None if str(path) == "-" else path
