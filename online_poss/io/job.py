"""One pass over an input: read, answer, write, and keep the state safe on the way."""

import contextlib
import copy
import dataclasses
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from online_poss.features.values import show
from online_poss.io.answering import Answering, BadRow
from online_poss.io.checkpoint.input_offsets import EndedEarly
from online_poss.io.checkpoint.output_offsets import Sink
from online_poss.io.checkpoint.resuming import Resumption
from online_poss.io.checkpoint.state import Batch, State
from online_poss.io.checkpoint.state_file import StateFile
from online_poss.io.read.lines import Lines
from online_poss.io.read.opening import Opening
from online_poss.io.read.records import HeaderSearch, Records
from online_poss.io.read.source import Corrupt, Source, Stopped, Unreadable
from online_poss.io.read.text import read_lines
from online_poss.io.write.destination import open_sink
from online_poss.io.write.writers import CsvWriter, Writer

_FIRST_ROWS = 16  # of a pipe, journalled together if they came so, to recognise it by
_FLUSH_SECONDS = 0.05
_CHECKPOINT_SECONDS = {False: 1.0, True: 10.0}  # for a file, and for a pipe with its journal
_CHECKPOINT_SHARE = 0.05  # of the time, at most
_TRIED_ROWS = 50  # after a bad one, to see whether any could pass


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
    before_rows
        Called with the first label, or None, once the top of the input has been looked over.
    before_answers
        Called before answers are sent.
    """

    state: State
    source: Source
    path: str
    destination: Path | BinaryIO
    writer: type[Writer] = CsvWriter
    file: StateFile | None = None
    skip_bad_rows: bool = False
    decimal: str | None = None
    notify: Callable[[str], None]
    before_rows: Callable[[str | None], None] = lambda label: None
    before_answers: Callable[[], None] = lambda: None

    def __post_init__(self) -> None:
        source = self.source
        self._lines = read_lines(source, self.state.encoding, self.notify, may_grow=bool(self.file))
        self._journalled = self.file is not None and source.live
        self._checkpoint_at = 0.0
        self._cleanup = contextlib.ExitStack()
        self._opened: Sink | None = None
        self.state.columns.notify = lambda message: self.notify(f"{source.name}: {message}")

    def run(self) -> None:
        """Go through the input. However it ends, the state on disk is whole."""
        with self._cleanup:
            self._cleanup.callback(lambda: self.state.settle())
            if opening := self._find_header():
                is_suspect = self._journalled and self.source.gzipped
                with self._undone_if_corrupt() if is_suspect else contextlib.nullcontext():
                    self._read(opening)

    def _find_header(self) -> Opening | None:
        state, source, columns = self.state, self.source, self.state.columns
        if state.outputs and source.live:
            self._sink()  # what a crash left owing should not wait for the next case
        records = HeaderSearch(
            self._lines, source.name, source.live, columns.target, columns.id, columns.familiar
        ).run(self.notify)
        if records is None:
            if not (source.live and state.inputs):
                raise ValueError(f"{source.name} is empty")
            self._save()
            return None
        opening = Opening(state, records, self._lines, source.name, self.notify)
        opening.check_header()
        if source.live:
            self._sink()
            if not state.inputs:
                self._save()
        return opening

    def _read(self, opening: Opening) -> None:
        top = opening.look_over(self.decimal, live=self.source.live)
        if not top and self.state.inputs:  # a header alone, or a part of one, is no new input
            self._save()
            return
        self.before_rows(opening.first_label(top))
        self._records: Records = opening.records
        resumption = Resumption(
            state=self.state,
            source=self.source,
            lines=self._lines,
            start=opening.records.start,
            path=self.path,
            sink=self._sink,
            save=self._save,
            answering=self._answering,
            before_answers=self.before_answers,
            notify=self.notify,
        )
        try:
            self._offset = resumption.find_place(top)
        except EndedEarly:
            self._save()
            return
        columns = self.state.columns
        columns.decimal = self.decimal or self._offset.decimal or columns.decimal
        start, skipped = copy.deepcopy(self._offset), self.state.skipped
        self._answer_all()
        last = resumption.answer_loose_end(self._offset)
        # Half a line at the end of a file that is being written is no sign of a fault.
        passed_over = self._main.skipped + (last.skipped if last and not start.lines else 0)
        if passed_over and not self._main.used and not (last and last.used):
            self.state.inputs[-1:], self.state.provisional = [start], []
            self.state.skipped = skipped
            self._save()
            raise ValueError(
                f"every row of {self.source.name} was skipped, for the reasons above; "
                "none of them counts as read"
            )
        if last is None:
            self._save()
        for name in [] if start.lines else sorted(columns.awaited):
            self.notify(f"no row of {self.source.name} had a {show(name)}")

    def _answer_all(self) -> None:
        self._main = main = self._answering(self.state, keep_rows=self._journalled)
        main.between_rows, main.due = self._between_rows, 0.0
        self._checkpoint()
        if self.source.live:
            self.source.before_read = self._tend
        try:
            main.run(self._lines)
        except (Stopped, ValueError) as error:
            self._checkpoint()
            if isinstance(error, BadRow):
                error.is_skippable = self._could_go_on()
            raise
        self._flush()

    def _could_go_on(self) -> bool:
        if not (later := self._lines.buffered()[:_TRIED_ROWS]):
            return self._main.used > 0 or self._offset.lines > self._records.start
        trial = self._answering(self.state.copy(), quietly=True)
        trial.run(Lines([later]))
        return trial.used > 0

    def _answering(
        self, state: State, *, keep_rows: bool = False, quietly: bool = False
    ) -> Answering:
        return Answering(
            state,
            self._records,
            self.writer,
            self.source.name,
            (lambda message: None) if quietly else self.notify,
            skip_bad_rows=self.skip_bad_rows or quietly,
            keep_rows=keep_rows,
        )

    @contextlib.contextmanager
    def _undone_if_corrupt(self) -> Iterator[None]:
        """A gzipped pipe is answered as it comes, and its checksum only comes at the end."""
        assert self.file
        before = self.state.copy()
        try:
            try:
                yield
            except BadRow:  # damage tends to show as one first
                self.source.verify_rest()
                raise
        except Corrupt as error:
            suspect = StateFile(Path(f"{self.file.path}.suspect"))
            suspect.checkpoint(self.state)
            self.file.checkpoint(before)
            raise Unreadable(
                f"{error}. The state is back where it was, so send these rows again; what was "
                f"learned from them is in {suspect.path}"
            ) from None

    def _sink(self) -> Sink:
        if self._opened is None:
            writer = self.writer(self.state.stream, self.state.columns.labels)
            self._opened = open_sink(
                self.destination, writer, self.state, self._cleanup, self.notify
            )
        return self._opened

    def _between_rows(self) -> None:
        # Lines that were taken from a pipe are answered first: nobody else has them now.
        if self.source.stopping and not self.source.live:
            raise Stopped
        if self._main.used >= _FIRST_ROWS or not self._journalled:
            self._tend()

    def _tend(self) -> None:
        """What is done many times a second, and before any wait for a pipe."""
        if time.monotonic() >= self._checkpoint_at:
            self._checkpoint()
        else:
            self._flush()
        self._main.due = time.monotonic() + _FLUSH_SECONDS

    def _flush(self) -> None:
        """Send the answers so far, once their events cannot be lost."""
        state, sink = self.state, self._sink()
        self._offset.advance(self._lines.release())
        self._offset.decimal = state.columns.decimal
        rows, answers = self._main.collect()
        if self.file and rows:
            to_file = sink.offset is not None
            batch = Batch(
                rows=rows,
                answers=answers * to_file,
                to_file=to_file,
                columns=state.columns.export(),
                offset=self._offset,
                skipped=state.skipped,
            )
            self.file.append(batch)
        self.before_answers()
        sink.write(answers)

    def _checkpoint(self) -> None:
        self._flush()
        start = time.monotonic()
        self._save()
        now = time.monotonic()
        pause = max(_CHECKPOINT_SECONDS[self.source.live], (now - start) / _CHECKPOINT_SHARE)
        self._checkpoint_at = now + pause

    def _save(self) -> None:
        sink = self._sink()
        if self.file:
            sink.sync()
            self.file.checkpoint(self.state)
