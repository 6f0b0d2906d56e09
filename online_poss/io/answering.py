"""The loop over the rows: from lines to answers, as text."""

import math
import time
from collections.abc import Callable
from typing import Any

from online_poss.features.classes import LabelError, ThirdLabel
from online_poss.features.values import FeatureError, show
from online_poss.io.checkpoint.state import State, teaching
from online_poss.io.read.lines import Lines, Unfinished
from online_poss.io.read.numbers import as_missing
from online_poss.io.read.records import Records
from online_poss.io.read.source import Unreadable
from online_poss.io.session import Session
from online_poss.stream.answers import Answer


class BadRow(ValueError):
    """A row that cannot be used. The message has its line."""

    is_skippable = False  # whether any rows would be left if such rows were passed over


class Answering:
    """Gives the records of an input to a state's stream, and gathers what comes of them.

    Attributes
    ----------
    used, skipped
        How many rows were used, and how many bad ones were passed over.
    last_used
        The number of the last line that was used, if rows are kept.
    between_rows, due
        What to call between two rows, once the monotonic clock has reached `due`.
    """

    def __init__(
        self,
        session: Session,
        state: State,
        records: Records,
        place: Callable[[int], str],
        *,
        keep_rows: bool = False,
        quietly: bool = False,
    ) -> None:
        self.used = self.skipped = self.last_used = 0
        self.between_rows: Callable[[], None] = lambda: None
        self.due = math.inf
        self._state, self._records, self._place = state, records, place
        self._notify = (lambda message: None) if quietly else session.notify
        self._skip_bad_rows, self._keep_rows = session.skip_bad_rows or quietly, keep_rows
        self._writer = session.writer(state.stream, state.columns.labels)
        self._rows: list[dict[str, Any]] = []
        self._answers: list[Answer] = []
        self._texts: list[str] = []

    def run(self, lines: Lines) -> None:
        """Go through the lines, up to any record that is unfinished."""
        stream, columns = self._state.stream, self._state.columns

        def notify(message: str) -> None:
            self._notify(f"{self._place(lines.number)}: {message}")

        stream.notify = notify
        columns.notify, columns.labels.before_new = notify, self._spell_out
        with teaching(notify):
            try:
                self._answer(lines, notify)
            except Unfinished:
                lines.put_back()

    def collect(self) -> tuple[list[dict[str, Any]], str]:
        """Return the rows, if they are kept, and the answers since the last call."""
        self._spell_out()
        rows, text = self._rows, "".join(self._texts)
        self._rows, self._texts = [], []
        return rows, text

    def _answer(self, lines: Lines, notify: Callable[[str], None]) -> None:
        columns, keep_rows = self._state.columns, self._keep_rows
        parse, read, consume = self._records.parse, columns.read, self._state.stream.consume
        add, clock = self._answers.append, time.monotonic
        for line in lines:
            if clock() >= self.due:
                self.between_rows()
            record = row = None
            try:
                if (record := parse(line, lines)) is None or (row := read(*record)) is None:
                    continue
                answer = consume(dict(row) if keep_rows else row)
            except Unreadable:
                raise
            except (ValueError, TypeError) as error:
                if record:
                    columns.undo()
                self._refuse(explain(error, row, columns.target), lines, notify)
                continue
            self.used += 1
            if keep_rows:
                self._rows.append(row)
                self.last_used = lines.number
            if answer is not None:
                add(answer)

    def _refuse(self, problem: str, lines: Lines, notify: Callable[[str], None]) -> None:
        if not self._skip_bad_rows:
            raise BadRow(f"{self._place(lines.number)}: {problem}") from None
        self._state.skipped += 1
        self.skipped += 1
        notify(f"skipped: {problem}")

    def _spell_out(self) -> None:
        if self._answers:
            self._texts.append(self._writer.text(self._answers))
            self._answers.clear()


def explain(error: Exception, row: dict[str, Any] | None, target: str) -> str:
    """Return why a row was refused, with the column and the flag that would help."""
    if isinstance(error, ThirdLabel):
        advice = "for more classes there is --model tree, and for numbers regression-tree"
        return f"column {show(target)}: {error.problem}; {advice}"
    if isinstance(error, LabelError):
        return f"column {show(target)}: {error}"
    infinite = [value for value in (row or {}).values() if value in (math.inf, -math.inf)]
    if isinstance(error, FeatureError) and infinite:
        return f"{error}; {as_missing(str(infinite[0]))}"
    return str(error)
