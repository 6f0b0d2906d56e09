"""Answers for a sender that repeats an earlier input, and waits for them before it goes on.

Silence is the only sign that it waits. So silence decides whether it is answered, but never what
is learned.
"""

from collections.abc import Callable

from online_poss.io.answering import Answering
from online_poss.io.read.lines import Lines
from online_poss.io.read.source import Source

_AFTER_ONE_LINE = 1.0  # seconds
_AFTER_MORE = 10.0  # one that sends many lines unanswered is more likely to have paused
_ONCE_IT_HAS_WAITED = 0.05
_MAX_UNANSWERED = 1_000


class Sender:
    """The other end of a pipe.

    Attributes
    ----------
    answered
        The number of the last line that it has had its answers for.
    """

    def __init__(self, source: Source, header_lines: int) -> None:
        self.answered, self.has_waited = header_lines, False
        self._source = source

    def is_waiting(self, sent: int) -> bool:
        """Return whether the sender, having sent `sent` lines, seems to wait for answers."""
        if sent <= self.answered:
            return False
        patience = _AFTER_ONE_LINE if sent == self.answered + 1 else _AFTER_MORE
        if not self._source.is_silent(_ONCE_IT_HAS_WAITED if self.has_waited else patience):
            return False
        self.answered, self.has_waited = sent, True
        return True


class Echo:
    """Answers lines that are being passed over, from the model as it is, numbered from 1.

    `scorer` must neither learn nor stop at a bad row. `send` is None if the answers go to a file,
    which has them already.
    """

    def __init__(
        self,
        lines: Lines,
        header_lines: int,
        sender: Sender,
        scorer: Callable[[], Answering],
        send: Callable[[str], None] | None,
    ) -> None:
        self._lines, self._header_lines, self._sender = lines, header_lines, sender
        self._make_scorer, self._send = scorer, send
        self._scorer: Answering | None = None
        self._backlog: list[str] = []

    def before_read(self) -> None:
        self._backlog += self._lines.release()
        sent, answered = self._lines.number, self._sender.answered
        if not self._send or sent - answered > _MAX_UNANSWERED:
            self._backlog.clear()
        elif self._sender.is_waiting(sent):
            self._score(len(self._backlog) - (sent - answered))
            self._send(self._score(len(self._backlog)))

    def finish(self) -> None:
        """Answer the last repeated line, but only to a sender that waits, unlike `tail -f`."""
        is_in_step = self._sender.has_waited or self._lines.number == self._sender.answered + 1
        if is_in_step and not self._lines.buffered():
            self.before_read()
        self._lines.release()

    def _score(self, count: int) -> str:
        """Return the answers to the backlog's first lines, and remove the whole records from it."""
        lines = Lines([self._backlog[:count]], may_grow=True)
        if self._scorer is None:
            self._scorer = self._make_scorer()
            next(lines.ahead(), None)
            lines.skip(self._header_lines)
        self._scorer.run(lines)
        del self._backlog[: lines.number]
        return self._scorer.collect()[1]
