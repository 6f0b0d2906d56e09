"""Where an input's records start, below any title rows, and how they are written."""

import contextlib
import csv
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from online_poss.features.values import show
from online_poss.features.words import column_key
from online_poss.io.read import formats
from online_poss.io.read.aligned import AlignedTable
from online_poss.io.read.delimited import Table, first_row
from online_poss.io.read.json_lines import JsonLines
from online_poss.io.read.lines import Lines
from online_poss.io.read.names import MAX_COLUMNS, Name

_SEPARATORS = ",;\t|"
_MAX_TITLE_LINES = 30
_MAX_CELL_LINES = {False: 2_000, True: 200}  # a stray quote holds up a pipe for so many lines
_PREVIEW_CELLS = 100_000

Records = Table | JsonLines
# Names, and as many cells. A cell is text, except a list in JSON.
Record = tuple[tuple[Name, ...], list[Any]]


class HeaderSearch:
    """The header is the first row to name the target, the id, or mostly `familiar` columns."""

    def __init__(
        self, lines: Lines, name: str, live: bool, target: str, id: str | None, familiar: set[str]
    ) -> None:
        self._lines, self._name, self._live = lines, name, live
        self._target, self._id, self._familiar = target, id, familiar

    def run(self, notify: Callable[[str], None]) -> Records | None:
        """Leave the lines untouched, and give their reader; None if they are all blank.

        A title's words can name the target too. So spaces are taken for separators only if no
        other header follows: in a file's first lines, or in a pipe's next one.
        """
        rows: list[list[str]] = []
        spaced: Table | None = None
        for i, line in enumerate(itertools.islice(self._lines.ahead(), _MAX_TITLE_LINES)):
            if not (text := line.strip()):
                continue
            if text.startswith("{") and text != "{":
                return JsonLines(i)
            formats.refuse_other_text(text, self._name)
            readings = self._readings(i, line)
            if table := self._delimited(i, line, readings):
                return table
            spaced = spaced or self._spaced(i, line)
            if spaced and self._live:
                break
            if self._live and not rows:
                problem = f"line {i + 1} has no column {show(self._target)}"
                notify(f"{problem}; waiting for a header that has")
            cells = readings[0][1]
            rows.append(cells if len(cells) > 1 else line.split())
        if spaced or not rows:
            return spaced
        raise ValueError(formats.no_header(self._target, self._name, rows))

    def _readings(self, i: int, line: str) -> list[tuple[str, list[str], int]]:
        """The cells and the count of lines with each separator, the widest reading first."""
        readings = [(separator, *self._row(i, line, separator)) for separator in _SEPARATORS]
        return sorted(readings, key=lambda reading: -len(reading[1]))

    def _row(self, i: int, line: str, separator: str) -> tuple[list[str], int]:
        # With its quotes in pairs a line is whole, and a pipe must not be asked for the next.
        count = _MAX_CELL_LINES[self._live] if line.count('"') % 2 else 1
        try:
            return first_row(itertools.islice(self._lines.ahead(), i, i + count), separator)
        except csv.Error:
            return [], 1

    def _delimited(
        self, i: int, line: str, readings: list[tuple[str, list[str], int]]
    ) -> Table | None:
        for separator, cells, length in readings:
            if self._is_header(cells) or len(cells) > MAX_COLUMNS:
                return self._table(separator, cells, line, i + length)
        return None

    def _spaced(self, i: int, line: str) -> Table | None:
        words, length = self._row(i, line, " ")
        phrases = line.strip().split("  ")
        if len(words) < 2 or not (self._is_header(words) or self._is_header(phrases)):
            return None
        below = enumerate(itertools.islice(self._lines.ahead(), i + length, None), i + length)
        j, row = next(((j, row) for j, row in below if row.strip(" -=")), (None, line))
        if j is not None and self._delimited(j, row, self._readings(j, row)):
            return None
        table = self._table(" ", words, line, i + length)
        if '"' not in line and "  " in line.rstrip():
            table = AlignedTable(line, row, table.start, table.max_cell_lines)
        more = Lines([later] for _, later in below)
        with contextlib.suppress(ValueError):
            fits = len(table.split(row, more)) - len(table.names) in (0, 1)
            if fits and self._is_header([name for (name,) in table.names]):
                return table
        return None

    def _table(self, separator: str, cells: list[str], line: str, start: int) -> Table:
        quoted, most = line.startswith('"'), _MAX_CELL_LINES[self._live]
        try:
            return Table(separator, cells, start, quoted=quoted, max_cell_lines=most)
        except ValueError as error:
            raise ValueError(f"{self._name}, line {start}: {error}") from None

    def _is_header(self, cells: list[str]) -> bool:
        keys = {column_key(cell) for cell in cells[:MAX_COLUMNS]} - {""}
        return (
            self._target in keys or self._id in keys or 2 * len(keys & self._familiar) > len(keys)
        )


def first_lines(records: Records, lines: Lines, live: bool) -> list[str]:
    """The lines to look over before any is used. A pipe has only its first row's to offer."""
    below = itertools.islice(lines.ahead(), records.start, None)
    taken: list[str] = []
    if live:
        quotes = 0
        for line in itertools.islice(below, _MAX_CELL_LINES[live]):
            taken.append(line)
            quotes += line.count('"')
            is_open = quotes % 2 and isinstance(records, Table) and records.quoted
            if line.strip(" -=") and not is_open:
                break
        return taken
    if records.names:
        return list(itertools.islice(below, max(_PREVIEW_CELLS // len(records.names), 100)))
    size = 0
    for line in below:
        if (size := size + len(line) + 1) > 10 * _PREVIEW_CELLS:
            break
        taken.append(line)
    return taken


def preview(records: Records, lines: Lines) -> Iterator[Record]:
    """The records of some lines. A bad one is reported when its turn comes."""
    for line in lines:
        with contextlib.suppress(ValueError):
            if record := records.parse(line, lines):
                yield record
