"""What the command says to people: notices, progress and summaries."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any

from numba.core import event
from rich.console import Console

from online_poss.features.values import show
from online_poss.io.state import State
from online_poss.stream.answers import ALPHA, features_of, is_regressor, labels_of

_CLEAR_LINE = "\r\x1b[K"
_SHARES = ("accuracy", "coverage", "interval coverage")
_TROUBLES = {
    "repeated": "repeated ids",
    "unknown": "unknown ids",
    "dropped": "dropped at the limit",
}


def say(message: str) -> None:
    """One line on standard error. With nobody listening, the work goes on."""
    with contextlib.suppress(OSError):
        print(_CLEAR_LINE * sys.stderr.isatty() + message, file=sys.stderr, flush=True)


def console() -> Console:
    """Standard output for tables, where users' text is never taken for markup."""
    return Console(markup=False, emoji=False, highlight=False)


class Progress:
    """The count of events: in place on a terminal, and now and then in a log."""

    def __init__(self, state: State) -> None:
        self._history = state.stream._history
        self._in_place = sys.stderr.isatty()
        self._shown, self._pause = self._history.events, 0.2 if self._in_place else 2.0
        self._due = time.monotonic() + self._pause

    def __call__(self) -> None:
        if time.monotonic() < self._due or self._history.events == self._shown:
            return
        self._shown = self._history.events
        if not self._in_place:
            say(f"{self._shown:,} events")
            self._pause = min(2 * self._pause, 600.0)
        elif not sys.stdout.isatty():
            print(f"{_CLEAR_LINE}{self._shown:,} events", end="", file=sys.stderr, flush=True)
        self._due = time.monotonic() + self._pause


def summary(state: State) -> dict[str, str]:
    """How a stream has gone, as text under headings."""
    stream, figures = state.stream, state.stream.summary()
    lines = {"events": f"{figures['events']:,}", "scored": f"{figures['scored']:,}"}
    if features := features_of(stream.model):
        lines["features"] = f"{len(features):,}"
    for name, value in stream._scores.figures().items():
        lines[name] = f"{value:.1%}" if name in _SHARES else f"{value:.6g}"
    if is_regressor(stream.model):
        lines["interval"] = f"{1 - ALPHA:.0%}"
    else:
        lines["quadruples are about"] = _subject(state)
    if stream.id is not None:
        lines["held"] = f"{figures['held']:,} (limit {stream.max_held:,})"
    lines |= {text: f"{figures[name]:,}" for name, text in _TROUBLES.items() if figures[name]}
    if state.skipped:
        lines["skipped rows"] = f"{state.skipped:,}"
    return lines


def _subject(state: State) -> str:
    positive, labels = state.stream.summary()["positive"], state.columns.labels
    if positive is None:
        return "each row's predicted class"
    is_learned = positive in labels_of(state.stream.model)
    return show(labels.spell(positive)) + ("" if is_learned else ", of which none was learned")


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, event: Any) -> None:
        if not self.said:
            self.said = True
            say("compiling the numerical code; this takes some seconds, and is kept for next time")

    def on_end(self, event: Any) -> None:
        """Nothing to add."""


@contextlib.contextmanager
def compile_notice() -> Iterator[None]:
    """Explain the wait, once, if numba finds no machine code in its cache."""
    with event.install_listener("numba:compile", _CompileNotice()):
        yield
