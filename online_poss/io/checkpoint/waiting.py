"""Answers for a sender that repeats an earlier input, and waits for them before it goes on.

A pause is the only sign that a sender waits. So a pause decides whether the sender gets answers,
but it never decides what the model learns.
"""

import copy
import functools
from typing import Any

from online_poss.base.persistent import options_of
from online_poss.io.answering import Answering
from online_poss.io.checkpoint.input_offsets import InputOffset
from online_poss.io.checkpoint.state import State
from online_poss.io.read.lines import Lines
from online_poss.io.read.opening import Input
from online_poss.io.session import Session
from online_poss.stream.live import LiveStream

_AFTER_ONE_LINE = 1.0  # seconds
_AFTER_MORE = 10.0  # a sender of many unanswered lines is less likely to be waiting
_ONCE_IT_HAS_WAITED = 0.05
_MAX_UNANSWERED = 1_000


class Sender:
    """Tells whether the program that writes to a pipe is waiting, and answers it if so.

    Attributes
    ----------
    answered
        The number of the last line that has been answered.
    """

    def __init__(self, session: Session, input: Input) -> None:
        self.answered, self.has_waited = input.records.start, False
        self._session, self._input = session, input
        self._header_lines = input.records.start  # that are still in the backlog
        self._backlog: list[str] = []

    def is_waiting(self, sent: int) -> bool:
        """Return whether the sender, having sent `sent` lines, seems to wait for answers."""
        if sent <= self.answered:
            return False
        patience = _AFTER_ONE_LINE if sent == self.answered + 1 else _AFTER_MORE
        if not self._input.source.is_silent(_ONCE_IT_HAS_WAITED if self.has_waited else patience):
            return False
        self.answered, self.has_waited = sent, True
        return True

    def echo(self) -> None:
        """Answer the lines that have been passed over, unless a file has their answers already."""
        self._backlog += self._input.lines.release()
        sent, answered = self._input.lines.number, self.answered
        if self._session.output.offset or sent - answered > _MAX_UNANSWERED:
            self._backlog.clear()
        elif self.is_waiting(sent):
            self._score(len(self._backlog) - (sent - answered))
            self._session.output.send(self._score(len(self._backlog)))

    def echo_last(self) -> None:
        """Answer the last repeated line, but only to a sender that waits, unlike `tail -f`."""
        is_in_step = self.has_waited or self._input.lines.number == self.answered + 1
        if is_in_step and not self._input.lines.buffered():
            self.echo()

    @functools.cached_property
    def _scorer(self) -> Answering:
        """A copy of the model as it is, which learns nothing and numbers its answers from 1."""
        old = self._session.state
        changes: dict[str, Any] = {"learn": False, "positive": old.stream.subject}
        stream = LiveStream(**options_of(old.stream) | changes)
        state = State(copy.deepcopy(stream), old.columns.copy())
        return Answering(self._session, state, self._input, quietly=True)

    def _score(self, count: int) -> str:
        """Return the answers to the backlog's first lines, and remove the whole records from it."""
        lines = Lines([self._backlog[:count]], may_grow=True)
        next(lines.ahead(), None)
        lines.skip(self._header_lines)
        self._scorer.run(lines)
        del self._backlog[: lines.number]
        self._header_lines = 0
        return self._scorer.collect(InputOffset("-")).answers
