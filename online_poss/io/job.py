"""One pass over an input: read, answer, write, and keep the state safe on the way."""

import contextlib
import copy
import time
from collections.abc import Iterator
from pathlib import Path

from online_poss.features.values import show
from online_poss.io.answering import Answering, BadRow
from online_poss.io.checkpoint.input_offsets import EndedEarly
from online_poss.io.checkpoint.resuming import Resumption
from online_poss.io.checkpoint.state import Batch
from online_poss.io.checkpoint.state_file import StateFile
from online_poss.io.read.lines import Lines
from online_poss.io.read.opening import Opening
from online_poss.io.read.records import HeaderSearch, Records
from online_poss.io.read.source import Corrupt, Source, Stopped, Unreadable
from online_poss.io.read.text import read_lines
from online_poss.io.session import Session

_FIRST_ROWS = 16  # of a pipe, journalled together if they came together, to recognise it by
_FLUSH_SECONDS = 0.05  # too short a delay for a person to notice
_CHECKPOINT_SECONDS = {False: 1.0, True: 10.0}  # of work to redo after a kill: a file's, a pipe's
_TRIED_ROWS = 50  # after a bad one, to see whether skipping is worth advising


class Job:
    """Runs a session's stream over one input, which the state remembers under `path`."""

    def __init__(self, session: Session, source: Source, path: str) -> None:
        self.session, self.state, self.notify = session, session.state, session.notify
        self.source, self.path = source, path
        may_grow = session.file is not None
        self._lines = read_lines(source, self.state.encoding, self.notify, may_grow=may_grow)
        self._decimal = source.decimal or session.decimal
        self._journalled = may_grow and source.live
        self.state.columns.notify = lambda message: self.notify(f"{source.name}: {message}")

    def run(self) -> None:
        """Go through the input. However it ends, the state on disk is whole."""
        if opening := self._find_header():
            is_suspect = self._journalled and self.source.gzipped
            with self._undone_if_corrupt() if is_suspect else contextlib.nullcontext():
                self._read(opening)

    def _find_header(self) -> Opening | None:
        state, source, columns = self.state, self.source, self.state.columns
        if state.outputs and source.live:
            self.session.output.write("")  # what a crash left owing should not wait for a case
        # Long input may have its outcomes in rows, and so no column that names the target.
        key = columns.long[0] if columns.long else columns.id or columns.patient
        records = HeaderSearch(
            self._lines, source.name, source.live, columns.target, key, columns.familiar
        ).run(self.notify)
        if records is None:
            if not (source.live and state.inputs):
                raise ValueError(f"{source.name} is empty")
            self.session.save()
            return None
        opening = Opening(state, records, self._lines, source.name, self.notify)
        opening.check_header()
        if source.live:
            self.session.output.write("")  # a sender may wait for the header
            if not state.inputs:
                self.session.save()
        return opening

    def _read(self, opening: Opening) -> None:
        top = opening.look_over(self._decimal, live=self.source.live)
        if not top and self.state.inputs:  # a header alone, or a part of one, is no new input
            self.session.save()
            return
        self.session.before_rows(opening.first_label(top))
        self._records: Records = opening.records
        resumption = Resumption(self.session, self.source, self.path, self._lines, self._records)
        try:
            self._offset = resumption.find_place(top)
        except EndedEarly:
            self.session.save()
            return
        columns = self.state.columns
        columns.decimal = self._decimal or self._offset.decimal or columns.decimal
        start, skipped = copy.deepcopy(self._offset), self.state.skipped
        self._answer_all()
        last = resumption.answer_partial_line(self._offset)
        # Half a line at the end of a file that is being written is no sign of a fault.
        passed_over = self._main.skipped + (last.skipped if last and not start.lines else 0)
        if passed_over and not self._main.used and not (last and last.used):
            self.state.inputs[-1:], self.state.provisional = [start], []
            self.state.skipped = skipped
            self.session.save()
            raise ValueError(
                f"every row of {self.source.name} was skipped, for the reasons above; "
                "none of them counts as read"
            )
        if last is None:
            self.session.save()
        for name in [] if start.lines else sorted(columns.awaited):
            self.notify(f"no row of {self.source.name} had a {show(name)}")
        if (bad := self._main.skipped) > (used := self._main.used + (last.used if last else 0)):
            self.session.faults.append(
                f"{bad:,} of {bad + used:,} rows of {self.source.name} were "
                "skipped, for the reasons above"
            )

    def _answer_all(self) -> None:
        place, keep_rows = self.source.place, self._journalled
        main = Answering(self.session, self.state, self._records, place, keep_rows=keep_rows)
        self._main = main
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
        state, place = self.state.copy(), self.source.place
        trial = Answering(self.session, state, self._records, place, quietly=True)
        trial.run(Lines([later]))
        return trial.used > 0

    @contextlib.contextmanager
    def _undone_if_corrupt(self) -> Iterator[None]:
        """Put the state back if a gzipped pipe's checksum, which comes at its end, is wrong."""
        assert self.session.file
        before = self.state.copy()
        try:
            try:
                yield
            except BadRow:  # damage tends to show as one first
                self.source.verify_rest()
                raise
        except Corrupt as error:
            suspect = StateFile(Path(f"{self.session.file.path}.suspect"))
            suspect.checkpoint(self.state)
            self.session.file.checkpoint(before)
            raise Unreadable(
                f"{error}. The state is back where it was, so send these rows again; what was "
                f"learned from them is in {suspect.path}"
            ) from None

    def _between_rows(self) -> None:
        # Lines that were taken from a pipe are answered first: nobody else has them now.
        if self.source.stopping and not self.source.live:
            raise Stopped
        if self._main.used >= _FIRST_ROWS or not self._journalled:
            self._tend()

    def _tend(self) -> None:
        """Send the answers, and save the state if that is due. This runs before any wait."""
        self._flush()
        if (file := self.session.file) and file.is_due(_CHECKPOINT_SECONDS[self.source.live]):
            self.session.save()
        self._main.due = time.monotonic() + _FLUSH_SECONDS

    def _flush(self) -> None:
        """Send the answers so far, once their events cannot be lost."""
        state, output = self.state, self.session.output
        self._offset.advance(self._lines.release())
        self._offset.decimal = state.columns.decimal
        rows, answers = self._main.collect()
        if self.session.file and rows:
            to_file = output.offset is not None
            batch = Batch(
                rows=rows,
                answers=answers * to_file,
                to_file=to_file,
                columns=state.columns.export(),
                offset=self._offset,
                skipped=state.skipped,
            )
            self.session.file.append(batch)
        self.session.before_answers()
        output.write(answers)

    def _checkpoint(self) -> None:
        self._flush()
        self.session.save()
