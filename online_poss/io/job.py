"""One pass over an input: read, answer, write, and keep the state safe on the way."""

import contextlib
import copy
import dataclasses
import time
from collections.abc import Iterator
from pathlib import Path

from online_poss.features.values import show
from online_poss.io.answering import Answering, BadRow
from online_poss.io.checkpoint.input_offsets import EndedEarly
from online_poss.io.checkpoint.resuming import Resumption
from online_poss.io.checkpoint.state_file import StateFile
from online_poss.io.read.lines import Lines
from online_poss.io.read.opening import Input
from online_poss.io.read.records import HeaderSearch
from online_poss.io.read.source import Corrupt, Source, Stopped, Unreadable
from online_poss.io.read.text import read_lines
from online_poss.io.session import Session

_FIRST_ROWS = 16  # of a pipe, journalled together if they came together, to recognise it by
_FLUSH_SECONDS = 0.05  # too short a delay for a person to notice
_CHECKPOINT_SECONDS = {False: 1.0, True: 10.0}  # of work to redo after a kill: a file's, a pipe's
_TRIED_ROWS = 50  # after a bad one, to see whether skipping is worth advising


def run_input(session: Session, source: Source) -> None:
    """Run a session's stream over one input. However it ends, the state on disk is whole."""
    state, columns, notify = session.state, session.state.columns, session.notify
    columns.notify = lambda message: notify(f"{source.name}: {message}")
    if state.outputs and source.live:
        session.output.write("")  # what a crash left owing should not wait for a case
    lines = read_lines(source, state.encoding, notify, may_grow=session.file is not None)
    # Long input may have its outcomes in rows, and so no column that names the target.
    key = columns.long[0] if columns.long else columns.id or columns.patient
    search = HeaderSearch(lines, source.name, source.live, columns.target, key, columns.familiar)
    if (records := search.run(notify)) is None:
        if not (source.live and state.inputs):
            raise ValueError(f"{source.name} is empty")
        session.save()
        return
    input = Input(state, source, lines, records, notify)
    input.check_header()
    if source.live:
        session.output.write("")  # a sender may wait for the header
        if not state.inputs:
            session.save()
    with _undone_if_corrupt(session, source):
        _Job(session, input).run()


@contextlib.contextmanager
def _undone_if_corrupt(session: Session, source: Source) -> Iterator[None]:
    """Put the state back if a gzipped pipe's checksum, which comes at its end, is wrong."""
    if not (session.file and source.live and source.gzipped):
        yield
        return
    before = session.state.copy()
    try:
        try:
            yield
        except BadRow:  # damage tends to show as one first
            source.verify_rest()
            raise
    except Corrupt as error:
        suspect = StateFile(Path(f"{session.file.path}.suspect"))
        suspect.checkpoint(session.state)
        session.file.checkpoint(before)
        raise Unreadable(
            f"{error}. The state is back where it was, so send these rows again; what was "
            f"learned from them is in {suspect.path}"
        ) from None


class _Job:
    """Answers the rows below a header, and keeps the output and the saved state in step."""

    def __init__(self, session: Session, input: Input) -> None:
        self.session, self.state = session, session.state
        self.input, self.source = input, input.source
        self._journalled = session.file is not None and input.source.live

    def run(self) -> None:
        decimal = self.source.decimal or self.session.decimal
        top = self.input.look_over(decimal)
        if not top and self.state.inputs:  # a header alone, or a part of one, is no new input
            self.session.save()
            return
        self.session.before_rows(self.input.first_label(top))
        resumption = Resumption(self.session, self.input)
        try:
            self._offset = resumption.find_place(top)
        except EndedEarly:
            self.session.save()
            return
        columns = self.state.columns
        columns.decimal = decimal or self._offset.decimal or columns.decimal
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
            self.session.notify(f"no row of {self.source.name} had a {show(name)}")
        if (bad := self._main.skipped) > (used := self._main.used + (last.used if last else 0)):
            self.session.faults.append(
                f"{bad:,} of {bad + used:,} rows of {self.source.name} were "
                "skipped, for the reasons above"
            )

    def _answer_all(self) -> None:
        self._main = Answering(self.session, self.state, self.input, keep_rows=self._journalled)
        self._main.between_rows, self._main.due = self._between_rows, 0.0
        self._checkpoint()
        if self.source.live:
            self.source.before_read = self._tend
        try:
            self._main.run(self.input.lines)
        except (Stopped, ValueError) as error:
            self._checkpoint()
            if isinstance(error, BadRow):
                error.is_skippable = self._could_go_on()
            raise
        self._flush()

    def _could_go_on(self) -> bool:
        """Return whether skipping bad rows would leave any rows to use."""
        if not (later := self.input.lines.buffered()[:_TRIED_ROWS]):
            return self._main.used > 0 or self._offset.lines > self.input.records.start
        trial = Answering(self.session, self.state.copy(), self.input, quietly=True)
        trial.run(Lines([later]))
        return trial.used > 0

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
        """Send the answers so far. The rows of a pipe go to the journal first."""
        self._offset.advance(self.input.lines.release())
        batch = self._main.collect(self._offset)
        if self.session.file and batch.rows:
            owed = batch.answers if batch.to_file else ""  # after a crash
            self.session.file.append(dataclasses.replace(batch, answers=owed))
        self.session.before_answers()
        self.session.output.write(batch.answers)

    def _checkpoint(self) -> None:
        self._flush()
        self.session.save()
