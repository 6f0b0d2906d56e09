"""The top of an input: its header is checked, and its first rows are looked over."""

import dataclasses
import itertools
from collections.abc import Callable, Collection

from online_poss.features.classes import MAX_CLASSES
from online_poss.features.values import show
from online_poss.features.words import is_numeral
from online_poss.io.checkpoint.state import State
from online_poss.io.read.delimited import DelimitedTable
from online_poss.io.read.formats import no_such_column
from online_poss.io.read.lines import Lines
from online_poss.io.read.records import Record, Records, first_lines, preview
from online_poss.stream.answers import core, is_regressor, labels_of


@dataclasses.dataclass
class Opening:
    """Prepares a state for an input, and leaves the lines untouched."""

    state: State
    records: Records
    lines: Lines
    name: str
    notify: Callable[[str], None]

    def check_header(self) -> None:
        if not isinstance(self.records, DelimitedTable):
            return
        columns = self.state.columns
        try:
            names = columns.keys(self.records.names)
        except ValueError as error:
            raise ValueError(f"{self.name}, line {self.records.start}: {error}") from None
        self._check_awaited(names, may_lack_target=columns.long is not None)
        numerals = [name for name in names if is_numeral(name)]
        if 2 * len(numerals) >= len(names) and "0" not in numerals:  # pandas counts from 0
            self.notify(
                f"{self.name}, line {self.records.start}: taken for the header, though it has "
                "numbers for names; if the file has no header row, add one"
            )
        above = itertools.islice(self.lines.ahead(), self.records.start - self.records.height)
        if titles := [number for number, line in enumerate(above, 1) if line.strip(" ,;\t")]:
            self.notify(
                f"{self.name}: the text above the header, up to line {titles[-1]}, is set aside"
            )
        if columns.long:
            return
        if columns.target not in names and self.state.stream.learn:
            absence = no_such_column(columns.target, self.name, names)
            self.notify(f"nothing will be learned: {absence}")
        features = set(names) - {""} - columns.roles - columns.ignored
        if features and (absent := columns.familiar - columns.ignored - features):
            listed = ", ".join(map(show, sorted(absent)[:10]))
            self.notify(f"{self.name} lacks columns met before, now missing: {listed}")

    def look_over(self, decimal: str | None, *, live: bool) -> list[str]:
        """Learn how to read the first rows, and return their lines. A pipe waits for its first."""
        records, columns = self.records, self.state.columns
        top = first_lines(records, self.lines, live)
        if isinstance(records, DelimitedTable) and self.lines.is_grid:
            records.is_grid = True
        elif isinstance(records, DelimitedTable):
            records.find_row_names(Lines([top]))
        rows = [] if live else list(preview(records, Lines([top])))
        is_typed = self.lines.is_grid or records.names is None
        columns.begin(records.separator, decimal, rows, is_typed=is_typed)
        if top and top[0] is not self.lines.partial_line and self._describes_columns(top[0]):
            records.start += 1
            self.notify(
                f"{self.name}, line {records.start}: {show(top[0])} seems to describe the columns, "
                "and is set aside"
            )
            return self.look_over(decimal, live=live)
        if rows and records.names is None and self.lines.ended and self.lines.partial_line is None:
            # Keys may come and go in JSON, but a file that was seen whole must have had them.
            names = {".".join(name): None for names, _ in rows for name in names}
            self._check_awaited(names, may_lack_target=bool(columns.id or columns.long))
        self.state.stream.expect_times(columns.times_in(rows))
        # Half a label must not pass for a class.
        is_partial = bool(top) and top[-1] is self.lines.partial_line
        self._expect(list(preview(records, Lines([top[:-1]]))) if rows and is_partial else rows)
        return top

    def first_label(self, top: list[str]) -> str | None:
        """Return the label of the first row, if it is whole and has one."""
        lines = Lines([[line for line in top if line is not self.lines.partial_line]])
        first = list(itertools.islice(preview(self.records, lines), 1))
        return next(iter(self.state.columns.labels_in(first)), None)

    def _describes_columns(self, line: str) -> bool:
        record = next(preview(self.records, Lines([[line]])), None) if self.records.names else None
        return bool(record and record[1] and self.state.columns.is_second_header(record))

    def _check_awaited(self, names: Collection[str], *, may_lack_target: bool) -> None:
        """Refuse an input that lacks a column that a flag names. In long input it may be a test."""
        columns = self.state.columns
        awaited = columns.awaited & columns.roles if columns.long else columns.awaited
        if absent := awaited - {columns.target if may_lack_target else None}:
            raise ValueError(no_such_column(min(absent), self.name, names))

    def _expect(self, rows: list[Record]) -> None:
        """Use the labels at the top of a file, to settle the positive class and the spellings."""
        stream, labels = self.state.stream, self.state.columns.labels
        if is_regressor(stream.model):
            return
        is_binary = not core(stream.model)._multiclass
        classes = dict.fromkeys(labels_of(stream.model))
        for text in self.state.columns.labels_in(rows)[:MAX_CLASSES]:
            label = labels.find(text)
            if label in classes or not (is_binary and len(classes) == 2):
                labels.expect(label, text.strip())
                classes[label] = None
        stream.expect_labels(list(classes))
        # With a horizon the stream makes its own labels, which may be spelled otherwise.
        if is_binary and len(classes) == 2 and stream.horizon is None:
            labels.pair = list(classes)
