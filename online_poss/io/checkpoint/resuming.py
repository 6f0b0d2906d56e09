"""Where in an input to go on, and the rows that the next input may take back.

Such provisional rows are answered by a copy of the state, and saved beside it. If the next input
takes them back, they are forgotten. Otherwise the state itself learns them.
"""

import copy
import dataclasses

from online_poss.io.answering import Answering, BadRow
from online_poss.io.checkpoint import input_offsets as offsets
from online_poss.io.checkpoint.input_offsets import EndedEarly, InputOffset, TooShort, has_grown
from online_poss.io.checkpoint.state import Batch
from online_poss.io.checkpoint.waiting import Sender
from online_poss.io.read.lines import Lines
from online_poss.io.read.opening import Input
from online_poss.io.session import Session

_MAX_PROVISIONAL = 8  # batches; each start has to learn them all again


class Resumption:
    """Finds the line of an input from which a state goes on. No line may have been taken yet."""

    def __init__(self, session: Session, input: Input) -> None:
        self.session, self.state, self.notify = session, session.state, session.notify
        self.input, self.source, self.lines = input, input.source, input.lines
        self.start = input.records.start  # how many lines come before the first record
        self.path, self._sender = input.source.path, Sender(session, input)

    def find_place(self, top: list[str]) -> InputOffset:
        """Skip the lines that were read before, and return the offset to go on from.

        `top` are the first lines below the header. Raise `EndedEarly` if no new line is left.
        """
        state = self.state
        self._drop_line_sent_again(top)
        self._earlier = list(state.provisional)
        try:
            if known := self._recognise():
                known = self._go_on_after(known)
        except TooShort:
            self._answer_all_provisionally()
            raise
        except EndedEarly:
            state.provisional = self._earlier
            self._offer()
            self.notify(f"{self.source.name} has only lines that were read before")
            raise
        if not known:
            self._check_new_file()
            for batch in self._earlier:
                self._keep(batch)
        state.provisional = []
        # The end of an input stands, unless it has grown or one pipe takes over from another.
        if known or (self.source.live and state.inputs and state.inputs[-1].path == self.path):
            state.has_ended = False
        state.settle()
        offset = known or InputOffset(self.path)
        offset.path = self.path
        state.use_input(offset)
        self.lines.skip(max(self.start - self.lines.number, 0))
        self.lines.finish()
        return offset

    def answer_partial_line(self, offset: InputOffset) -> Answering | None:
        """Answer a last line that has no line end, or a last record whose quote is still open."""
        lines, partial = self.lines.buffered(), self.lines.partial_line
        if not lines and partial is None:
            self.session.output.offer("")
            return None
        return self._answer_provisionally(offset, lines, partial)

    def _drop_line_sent_again(self, top: list[str]) -> None:
        """Take back a partial line if the sender now goes on with the whole of it."""
        if not (self.source.live and top and self.state.provisional):
            return
        last = self.state.provisional[-1]
        if last.offset.path == self.path and last.cut and has_grown(last.cut, top[-1]):
            self.state.provisional.pop()
            self._offer()

    def _recognise(self) -> InputOffset | None:
        """Return the offset of the earlier input that this one repeats; None if it is new."""
        cut = self._earlier[0].cut if self._earlier else None
        name, inputs = self.source.name, self.state.inputs
        search = offsets.Recognition(self.lines, name, self.start, inputs, cut)
        if not self.source.live:
            return search.of_file(self.path)
        self.source.before_read = self._answer_if_waiting
        try:
            return search.of_pipe()
        finally:
            self.source.before_read = lambda: None

    def _check_new_file(self) -> None:
        name = self.source.name
        if self.source.live or all(old.path != self.path for old in self.state.inputs):
            return
        if self.session.recoded:
            raise ValueError(
                f"{name} was read before in another encoding, and its rows would count twice; "
                "start a new state or, if they are new, give the file another name"
            )
        self.notify(f"{name} has other rows than before, and is read as a new file")

    def _go_on_after(self, known: InputOffset) -> InputOffset:
        """Take back the provisional rows that a known input has too, and keep the others."""
        if self.state.provisional != self._earlier:  # its first lines were answered in vain
            self.state.provisional = list(self._earlier)
            self.session.save()
            self._offer()
        repeated = self._repeated_batches(known)
        others = [batch for batch in self._earlier if batch not in repeated]
        own = repeated[0] if repeated and not repeated[0].starts_input else None  # its last line
        if own and any(batch.rows for batch in others):  # whose answers rest on that line
            self._keep(self._earlier.pop(0))
            known, own = own.offset, None
        self._pass_over(known, own)
        for batch in others:
            self._keep(batch)
        # If that line is as it was, nobody needs its answer twice.
        self.session.output.offer(own.answers if own and not self._sender.has_waited else "")
        return known

    def _answer_if_waiting(self) -> None:
        if self._sender.is_waiting(len(lines := self.lines.buffered())):
            self.state.provisional = list(self._earlier)
            self._answer_provisionally(None, lines, None, quietly=True)

    def _answer_all_provisionally(self) -> None:
        """Answer a short input provisionally, since the next may show that it was a replay."""
        state = self.state
        while len(self._earlier) > _MAX_PROVISIONAL:
            self._keep(self._earlier.pop(0))
        state.provisional = list(self._earlier)
        lines, partial = self.lines.buffered(), self.lines.partial_line
        if len(lines) + (partial is not None) <= self.start:
            return
        self._answer_provisionally(None, lines, None)
        offset = state.provisional[-1].offset
        if lines[offset.lines :] or partial is not None:
            self._answer_provisionally(offset, lines[offset.lines :], partial)

    def _answer_provisionally(
        self,
        after: InputOffset | None,
        lines: list[str],
        partial: str | None,
        quietly: bool = False,
    ) -> Answering:
        """Answer the lines that follow the offset `after`; if it is None, the first lines."""
        offset = copy.deepcopy(after) or InputOffset(self.path)
        scratch = dataclasses.replace(self.state.copy(), has_ended=False).settle()
        everything = lines if partial is None else [*lines, partial]
        view = Lines([everything], after=offset.lines, may_grow=after is None)
        if after is None:
            next(view.ahead(), None)
            view.skip(self.start)
        answering = Answering(self.session, scratch, self.input, keep_rows=True, quietly=quietly)
        try:
            answering.run(view)
        except BadRow as error:
            if after is None:
                error.is_skippable = True
                raise
            hint = "the input ends within this row, so its writer may not be done"
            raise BadRow(f"{error}; {hint}") from None
        finally:
            # A line that was refused has not been used, and is read again.
            count = len(view.release()) if after is None else answering.last_used - offset.lines
            offset.advance(lines[: max(count, 0)], partial if count > len(lines) else None)
            batch = answering.collect(offset)
            batch.starts_input, batch.cut = after is None, everything[0] if after else None
            self.state.provisional.append(batch)
            self.session.save()
            self.session.before_answers()
            self._offer()
        return answering

    def _repeated_batches(self, known: InputOffset) -> list[Batch]:
        """Return the provisional batches whose rows this input has too."""
        repeated, seen = [], self.lines.buffered()
        is_repeated = known is self.state.inputs[-1]
        for i, batch in enumerate(self._earlier):
            if batch.starts_input:
                is_repeated = batch.offset.opens_with(known)
            elif i and is_repeated:
                line = "".join(seen[self._earlier[i - 1].offset.lines :][:1])
                is_repeated = line == batch.cut or has_grown(batch.cut or "", line)
            repeated += [batch] * is_repeated
        return repeated

    def _pass_over(self, known: InputOffset, own: Batch | None) -> None:
        """Skip the lines that were read before. `own` holds this input's provisional last line."""
        lines, source = self.lines, self.source
        if source.live:
            source.before_read = self._sender.echo
        offsets.fast_forward(lines, source.name, known, live=source.live)
        if source.live:
            source.before_read = lambda: None
            self._sender.echo_last()
        lines.release()
        if known.partial_line is not None:  # it was used for good before it had an end
            if (line := next(lines.ahead(), None)) is None:
                raise EndedEarly if source.live else offsets.Changed(source.name, known)
            lines.skip(1)
            lines.finish()
            if offsets.checksum_of(line) != known.partial_line:
                self.notify(
                    f"{source.name}, line {lines.number}: this line has grown since it was used "
                    "for good, and is not used again"
                )
        elif own and own.rows:
            if (line := next(lines.ahead(), None)) is None and source.live:
                raise EndedEarly
            if line is not None and line != own.cut:
                self.notify(
                    f"{source.name}, line {lines.number + 1}: this line has grown since it was "
                    "answered, and takes the place of its first part"
                )
        self.notify(f"{source.name}: going on after line {lines.number}")

    def _keep(self, batch: Batch) -> None:
        output = self.session.output  # which, as it opens, looks at what is still provisional
        self.state.take_in(batch)
        output.write(batch.answers)

    def _offer(self) -> None:
        self.session.output.offer("".join(batch.answers for batch in self.state.provisional))
