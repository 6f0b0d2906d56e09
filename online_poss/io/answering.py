"""The loop over the rows: from lines to answers, as text."""

import math
import time
from collections.abc import Callable
from typing import Any

from online_poss.features.classes import LabelError, ThirdLabel
from online_poss.features.values import FeatureError, show
from online_poss.io.checkpoint.input_offsets import InputOffset
from online_poss.io.checkpoint.state import Batch, State, teaching
from online_poss.io.read.lines import Lines, Unfinished
from online_poss.io.read.numbers import as_missing
from online_poss.io.read.opening import Input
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
        input: Input,
        *,
        keep_rows: bool = False,
        quietly: bool = False,
    ) -> None:
        self.used = self.skipped = self.last_used = 0
        self.between_rows: Callable[[], None] = lambda: None
        self.due = math.inf
        self._session, self._state, self._input = session, state, input
        self._notify = (lambda message: None) if quietly else session.notify
        self._skip_bad_rows, self._keep_rows = session.skip_bad_rows or quietly, keep_rows
        self._writer = session.writer(state.stream, state.columns.labels)
        self._rows: list[dict[str, Any]] = []
        self._answers: list[Answer] = []
        self._text = ""

    def run(self, lines: Lines) -> None:
        """Go through the lines, up to any record that is unfinished."""
        stream, columns, place = self._state.stream, self._state.columns, self._input.source.place
        parse, keep_rows = self._input.records.parse, self._keep_rows

        def notify(message: str) -> None:
            self._notify(f"{place(lines.number)}: {message}")

        stream.notify = columns.notify = notify
        columns.labels.before_new = self._spell_out
        with teaching(notify):
            for line in lines:
                if time.monotonic() >= self.due:
                    self.between_rows()
                record = row = None
                try:
                    if not (record := parse(line, lines)) or (row := columns.read(*record)) is None:
                        continue
                    answer = stream.consume(dict(row) if keep_rows else row)
                except Unfinished:
                    lines.put_back()
                    return
                except Unreadable:
                    raise
                except (ValueError, TypeError) as error:
                    if record:
                        columns.undo()
                    problem = explain(error, row, columns.target)
                    if not self._skip_bad_rows:
                        raise BadRow(f"{place(lines.number)}: {problem}") from None
                    self._state.skipped += 1
                    self.skipped += 1
                    notify(f"skipped: {problem}")
                    continue
                self.used += 1
                if keep_rows:
                    self._rows.append(row)
                    self.last_used = lines.number
                if answer is not None:
                    self._answers.append(answer)

    def collect(self, offset: InputOffset) -> Batch:
        """Return the answers since the last call, and any kept rows, which end at `offset`."""
        self._spell_out()
        offset.decimal = self._state.columns.decimal
        batch = Batch(
            rows=self._rows,
            answers=self._text,
            to_file=self._session.output.offset is not None,
            columns=self._state.columns.export(),
            offset=offset,
            skipped=self._state.skipped,
        )
        self._rows, self._text = [], ""
        return batch

    def _spell_out(self) -> None:
        """Turn the answers so far into text, before a new label can change their spelling."""
        if self._answers:
            self._text += self._writer.text(self._answers)
            self._answers = []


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
