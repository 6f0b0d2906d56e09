"""An input that has been opened: its header is checked, and its first rows are looked over."""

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
from online_poss.io.read.names import Record
from online_poss.io.read.records import Records, first_lines, preview
from online_poss.io.read.source import Source
from online_poss.stream.answers import core, is_regressor, labels_of


@dataclasses.dataclass
class Input:
    """A source, its lines and their parser. The methods prepare `state`, and take no line."""

    state: State
    source: Source
    lines: Lines
    records: Records
    notify: Callable[[str], None]

    def check_header(self) -> None:
        """Refuse a header that lacks what the flags name, and say what else is odd about it."""
        records, columns = self.records, self.state.columns
        if not isinstance(records, DelimitedTable):
            return
        name, place = self.source.name, self.source.place(records.start)
        try:
            names = columns.keys(records.names)
        except ValueError as error:
            raise ValueError(f"{place}: {error}") from None
        self._check_awaited(names, may_lack_target=columns.long is not None)
        numerals = list(filter(is_numeral, names))
        if 2 * len(numerals) >= len(names) and "0" not in numerals:  # pandas counts from 0
            self.notify(
                f"{place}: taken for the header, though it has numbers for names; "
                "if the file has no header row, add one"
            )
        above = itertools.islice(self.lines.ahead(), records.start - records.height)
        if titles := [number for number, line in enumerate(above, 1) if line.strip(" ,;\t")]:
            self.notify(f"{name}: the text above the header, up to line {titles[-1]}, is set aside")
        if columns.long:
            return
        if columns.target not in names and self.state.stream.learn:
            absence = no_such_column(columns.target, name, names)
            self.notify(f"nothing will be learned: {absence}")
        features = set(names) - {""} - columns.roles - columns.ignored
        if features and (absent := columns.familiar - columns.ignored - features):
            listed = ", ".join(map(show, sorted(absent)[:10]))
            self.notify(f"{name} lacks columns met before, now missing: {listed}")

    def look_over(self, decimal: str | None) -> list[str]:
        """Learn how to read the first rows, and return their lines. A pipe waits for its first."""
        records, lines, columns = self.records, self.lines, self.state.columns
        top = first_lines(records, lines, self.source.live)
        if isinstance(records, DelimitedTable) and lines.is_grid:
            records.is_grid = True
        elif isinstance(records, DelimitedTable):
            records.find_row_names(Lines([top]))
        rows = [] if self.source.live else list(preview(records, top))
        columns.begin(records.separator, decimal, rows, is_typed=lines.is_grid or not records.names)
        whole = top[:-1] if top and top[-1] is lines.partial_line else top
        first = next(preview(records, whole[:1]), None) if records.names else None
        if first and first[1] and columns.is_second_header(first):
            records.start += 1
            place = self.source.place(records.start)
            self.notify(f"{place}: {show(top[0])} seems to describe the columns, and is set aside")
            return self.look_over(decimal)
        if rows and records.names is None and lines.ended and lines.partial_line is None:
            # Keys may come and go in JSON, but a file that was seen whole must have had them.
            names = {".".join(name): None for names, _ in rows for name in names}
            self._check_awaited(names, may_lack_target=bool(columns.id or columns.long))
        self.state.stream.expect_times(columns.times_in(rows))
        # Half a label must not pass for a class.
        self._expect(list(preview(records, whole)) if rows and whole is not top else rows)
        return top

    def first_label(self, top: list[str]) -> str | None:
        """Return the label of the first row, if it is whole and has one."""
        whole = [line for line in top if line is not self.lines.partial_line]
        first = list(itertools.islice(preview(self.records, whole), 1))
        return next(iter(self.state.columns.labels_in(first)), None)

    def _check_awaited(self, names: Collection[str], *, may_lack_target: bool) -> None:
        """Refuse an input that lacks a column that a flag names. In long input it may be a test."""
        columns = self.state.columns
        awaited = columns.awaited & columns.roles if columns.long else columns.awaited
        if absent := awaited - {columns.target if may_lack_target else None}:
            raise ValueError(no_such_column(min(absent), self.source.name, names))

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
