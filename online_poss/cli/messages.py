"""What the command says to people: notices, progress and summaries."""

import contextlib
import os
import sys
import time
from typing import Any, TextIO

from numba.core import event
from rich.console import Console

from online_poss.io.checkpoint.state import State
from online_poss.stream.answers import is_regressor
from online_poss.stream.summary import summary_lines

_CLEAR_LINE = "\r\x1b[K"
_PROGRESS_SECONDS = 0.2


def say(message: str, end: str = "\n") -> None:
    """Write a line to standard error. If that is closed, go on in silence."""
    try:
        print(_CLEAR_LINE * sys.stderr.isatty() + message, end=end, file=sys.stderr, flush=True)
    except OSError:
        silence(sys.stderr)


def silence(stream: TextIO) -> None:
    """Point a broken stream at the null device, so that Python's flush at exit cannot fail."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def console() -> Console:
    """Return standard output for tables, where users' text is never taken for markup."""
    return Console(markup=False, emoji=False, highlight=False)


class Commentary:
    """Runs before answers are sent. It explains them once if there is no positive class.

    On a terminal that does not show the answers themselves, it also shows a running count.
    """

    def __init__(self, state: State, *, shows_answers: bool) -> None:
        self._state, self._explained = state, is_regressor(state.stream.model)
        self._counts = sys.stderr.isatty() and not shows_answers
        self._due = time.monotonic() + _PROGRESS_SECONDS

    def __call__(self) -> None:
        stream, labels = self._state.stream, self._state.columns.labels
        if not self._explained and labels.known and stream.subject is None:
            self._explained = True
            say(
                "each quadruple is about its row's predicted class: 'positive' is the preference "
                "for the prediction, whichever that is. To have them all be about one class, name "
                "it with --positive"
            )
        if self._counts and time.monotonic() >= self._due:
            say(f"events: {stream.events:,}", end="")
            self._due = time.monotonic() + _PROGRESS_SECONDS


def summary(state: State) -> dict[str, str]:
    """Return how a stream has gone, as text under headings."""
    lines = summary_lines(state.stream, state.columns.labels.spell)
    return lines | ({"skipped rows": f"{state.skipped:,}"} if state.skipped else {})


class _CompileNotice(event.Listener):
    """Explains the wait, once, if numba finds no machine code in its cache."""

    said = False

    def on_start(self, event: Any) -> None:
        if not self.said:
            self.said = True
            say("compiling the numerical code; this takes some seconds, and is kept for next time")

    def on_end(self, event: Any) -> None:
        """Do nothing. Numba requires this method."""


def compile_notice() -> contextlib.AbstractContextManager[None]:
    """Return a context in which the user is told of any compilation."""
    return event.install_listener("numba:compile", _CompileNotice())
