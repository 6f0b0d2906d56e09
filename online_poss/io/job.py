"""One pass over an input: read, answer, write, and keep the state safe on the way."""

import contextlib
import dataclasses
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from online_poss.features.classes import MAX_CLASSES
from online_poss.features.values import show
from online_poss.io import bookmarks, output
from online_poss.io.lines import Lines, Stopped, Unreadable
from online_poss.io.records import JsonLines, Table, no_such_column, open_records
from online_poss.io.state import State, StateFile
from online_poss.stream.answers import Classification, core, labels_of

_FIRST_LINES = 16  # of a pipe, journalled together if they came so, to recognise it by
_FLUSH_SECONDS = 0.05
_CHECKPOINT_SECONDS = {False: 1.0, True: 10.0}  # for a file, and for a pipe with its journal
_CHECKPOINT_SHARE = 0.05  # of the time, at most


class BadRow(ValueError):
    """A row that cannot be used. The message has its line."""


@dataclasses.dataclass(kw_only=True)
class Job:
    """Runs a state's stream over one input.

    Attributes
    ----------
    path
        What to remember the input by.
    destination
        A file to write or to go on with, or a stream such as standard output.
    file
        Where the state is kept, if anywhere.
    required
        Columns that the input must have, in case their names were mistyped.
    """

    state: State
    lines: Lines
    path: str
    destination: Path | BinaryIO
    jsonl: bool = False
    file: StateFile | None = None
    skip_bad_rows: bool = False
    decimal: str | None = None
    required: frozenset[str] = frozenset()
    notify: Callable[[str], None]
    progress: Callable[[], None] = lambda: None

    def __post_init__(self) -> None:
        stream, columns = self.state.stream, self.state.columns
        kind = output.JsonFormat if self.jsonl else output.CsvFormat
        self._format = kind(stream, columns.labels)
        self._answers: list[str] = []
        self._rows: list[dict[str, Any]] = []
        self._journalled = self.file is not None and self.lines.live
        self._flush_at = self._checkpoint_at = 0.0
        self._sink: output.Sink | None = None
        self._mark = bookmarks.Bookmark(self.path)
        self._unmet = set(self.required)
        stream._notify = columns.notify = self._notify_at_line

    def run(self) -> None:
        """Go through the input. However it ends, the state on disk is whole."""
        with contextlib.ExitStack() as self._cleanup, warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: self._notify_at_line(str(message))
            warnings.filterwarnings("always", category=UserWarning)
            if self.state.receipts and self.lines.live:
                self._open_output()  # what a crash left owing should not wait for the next case
            records = self._open_input()
            self._open_output()
            if records:
                earlier = self.state.bookmarks[1 - bookmarks.MAX_BOOKMARKS :]
                self.state.bookmarks = [*earlier, self._mark]
            self._checkpoint()
            if records is None:
                return
            if self.lines.live:
                self.lines.before_read = self._tend
            try:
                self._answer_all(records)
            except (Stopped, ValueError):
                self._checkpoint()
                raise
            self._checkpoint()
        for name in sorted(self._unmet):
            self.notify(f"no row of {self.lines.name} had a {show(name)}")

    def _answer_all(self, records: Table | JsonLines) -> None:
        stream, columns = self.state.stream, self.state.columns
        parse, read, consume = records.parse, columns.read, stream._consume
        write, format_line = self._answers.append, self._format.line
        journalled, unmet, clock = self._journalled, self._unmet, time.monotonic
        for count, line in enumerate(self.lines, 1):
            if clock() >= self._flush_at and (count > _FIRST_LINES or not journalled):
                self._tend()
            record = None
            try:
                if (record := parse(line)) is None:
                    continue
                row = read(*record)
                answer = stream.process(row) if journalled else consume(row)
            except Unreadable:
                raise
            except (ValueError, TypeError) as error:
                if record:
                    columns.undo()
                self._refuse(error)
                continue
            if journalled:
                self._rows.append(row)
            if answer is not None:
                write(format_line(answer))
            if unmet:
                unmet.difference_update(record[0])

    def _refuse(self, error: Exception) -> None:
        message = str(error)
        if message.startswith(("the label", "the positive class", "the target")):
            message = f"column {show(self.state.columns.target)}: {message}"
        if "is a third one" in message:
            advice = "for more classes there is --model tree, and for numbers regression-tree"
            message = f"{message.partition('; for more')[0]}; {advice}"
        if not self.skip_bad_rows:
            raise BadRow(f"{self.lines.name}, line {self.lines.number}: {message}") from None
        self.state.skipped += 1
        self._notify_at_line(f"skipped: {message}")

    def _open_input(self) -> Table | JsonLines | None:
        lines, state, columns = self.lines, self.state, self.state.columns
        known = bookmarks.recognise(lines, self.path, state.bookmarks)
        records = open_records(lines, columns.target, columns.id, columns.familiar, self.notify)
        if records is None:
            if lines.live and state.bookmarks:
                return None
            raise ValueError(f"{lines.name} is empty")
        preview = [] if lines.live else list(records.preview())
        if records.names is not None:
            self._check_header(records.names)
        elif preview:
            self._check_keys({name: None for names, _ in preview for name in names})
        decimal = self.decimal or (known.decimal if known else None)
        self._expect(columns.begin(records.separator, decimal, preview))
        if known:
            self._skip_known(known)
        elif not lines.live and any(mark.path == self.path for mark in state.bookmarks):
            self.notify(f"{lines.name} has other rows than before, and is read as a new file")
        lines.skip(max(records.start - lines.number, 0))
        lines.finish()
        return records

    def _skip_known(self, known: bookmarks.Bookmark) -> None:
        if not bookmarks.fast_forward(self.lines, known):
            self._notify_at_line("this line has grown since it was used, and is not used again")
        self.notify(f"{self.lines.name}: going on after line {self.lines.number}")
        self.state.bookmarks = [mark for mark in self.state.bookmarks if mark is not known]
        known.path, self._mark = self.path, known
        self._unmet.clear()

    def _check_header(self, names: tuple[str, ...]) -> None:
        columns = self.state.columns
        for name in sorted(self.required.difference(names)):
            raise ValueError(no_such_column(name, self.lines.name, names))
        self._unmet.clear()
        if columns.target not in names and self.state.stream.learn:
            absence = no_such_column(columns.target, self.lines.name, names)
            self.notify(f"nothing will be learned: {absence}")
        features = set(names) - {"", columns.target, columns.id} - columns.ignored
        if features and (absent := columns.familiar - columns.ignored - features):
            listed = ", ".join(map(show, sorted(absent)[:10]))
            self.notify(f"{self.lines.name} lacks columns met before, now missing: {listed}")

    def _check_keys(self, names: dict[str, None]) -> None:
        """Keys may come and go in JSON, but a file that was seen whole must have had them."""
        columns = self.state.columns
        late = {columns.target} if columns.id else set()
        if self.lines.ended:
            for name in sorted(self.required - names.keys() - late):
                raise ValueError(no_such_column(name, self.lines.name, names))

    def _expect(self, texts: list[str]) -> None:
        """Use the labels at the top of a file, to settle the positive class and the spellings."""
        stream, labels = self.state.stream, self.state.columns.labels
        if not isinstance(stream._task, Classification):
            return
        is_binary = not core(stream.model)._multiclass
        classes = dict.fromkeys(labels_of(stream.model))
        for text in texts[:MAX_CLASSES]:
            label = labels.find(text)
            if label in classes or not (is_binary and len(classes) == 2):
                labels.expect(label, text.strip())
                classes[label] = None
        stream._task.check(list(classes))
        stream._task.expect(classes)
        if is_binary and len(classes) == 2:
            labels.pair = list(classes)

    def _open_output(self) -> None:
        if self._sink:
            return
        path, header = self.destination, self._format.header
        if not isinstance(path, Path) or (path.exists() and not path.is_file()):
            if isinstance(path, Path):  # a device or a named pipe
                self._sink = output.Sink(self._cleanup.enter_context(path.open("wb", 0)), str(path))
            else:
                self._sink = output.Sink(path, "standard output")
            self._sink.write(header)
            return
        receipts, layout = self.state.receipts, self._format.layout
        receipt = output.find_receipt(path, header, layout, receipts)
        here = str(path.resolve())
        if receipt is None and any(old.path == here for old in receipts):
            self.notify(f"{path} is started afresh, since its earlier answers are gone")
        others = [old for old in receipts if old is not receipt and old.path != here]
        receipt = receipt or output.Receipt(here, layout)
        self.state.receipts = [*others[1 - output.MAX_RECEIPTS :], receipt]
        file = self._cleanup.enter_context(path.open("ab", 0))
        self._sink = output.resume(file, path, receipt, header)

    def _tend(self) -> None:
        """What is done between rows, many times a second."""
        # Lines that were taken from a pipe are answered first: nobody else has them now.
        if self.lines.stopping and not self.lines.live:
            raise Stopped
        if time.monotonic() >= self._checkpoint_at:
            self._checkpoint()
        else:
            self._flush()
        self.progress()
        self._flush_at = time.monotonic() + _FLUSH_SECONDS

    def _flush(self) -> None:
        """Send the answers so far, once their events cannot be lost."""
        assert self._sink
        self._mark.advance(self.lines)
        self._mark.decimal = self.state.columns.decimal
        text = "".join(self._answers)
        if self.file and self._rows:
            self.file.append(self.state, self._rows, text if self._sink.receipt else "")
        self._rows.clear()
        self._answers.clear()
        self._sink.write(text)

    def _checkpoint(self) -> None:
        self._flush()
        start = time.monotonic()
        if self.file and self._sink:
            self._sink.sync()
            self.file.checkpoint(self.state)
        now = time.monotonic()
        pause = max(_CHECKPOINT_SECONDS[self.lines.live], (now - start) / _CHECKPOINT_SHARE)
        self._checkpoint_at = now + pause

    def _notify_at_line(self, message: str) -> None:
        self.notify(f"{self.lines.name}, line {self.lines.number}: {message}")
