"""From lines to records: CSV with any separator, or JSON Lines, below any title rows."""

import collections
import csv
import difflib
import itertools
import json
from collections.abc import Callable, Collection, Iterator
from typing import Any

from online_poss.features.schema import MAX_FEATURES
from online_poss.features.values import show
from online_poss.features.words import column_key
from online_poss.io.lines import MAX_LINE, Lines

MAX_COLUMNS = MAX_FEATURES
_SEPARATORS = ",;\t|"
_MAX_TITLE_LINES = 30
_MAX_CELL_LINES = 200
_PREVIEW_CELLS = 100_000

# Column keys, and as many cells. A cell is text, except a list or an object in JSON.
Record = tuple[tuple[str, ...], list[Any]]


class Table:
    """Rows of delimited text under a header."""

    def __init__(self, lines: Lines, separator: str, header: str, start: int) -> None:
        self.lines, self.separator, self.start = lines, separator, start
        self.names = _column_keys(_loose_cells(header, separator))
        self._header = header if separator in header else None  # a lone "y" may be a label
        self._named = max(i for i, name in enumerate(self.names) if name) + 1
        self._filler = separator + '" \t\x1a-='  # what blank rows and rules are made of

    def parse(self, line: str) -> Record | None:
        """The record that starts at this line; None for a blank row, or the header again."""
        if not line.strip(self._filler) or line == self._header:
            return None
        cells = self._quoted(line) if '"' in line else line.split(self.separator)
        if len(cells) != len(self.names):
            if not self._named <= len(cells) < len(self.names):
                raise ValueError(self._ragged(cells))
            cells += [""] * (len(self.names) - len(cells))
        return self.names, cells

    def preview(self) -> Iterator[Record]:
        """The first records, leaving the lines untouched."""
        count = max(_PREVIEW_CELLS // len(self.names), 100)
        lines = itertools.islice(self.lines.ahead(), self.start, self.start + count)
        for line in lines:
            cells = _loose_cells(line, self.separator)
            if len(cells) == len(self.names) and line != self._header:
                yield self.names, cells

    def _quoted(self, line: str) -> list[str]:
        # Further lines are taken only if the quote closes, so a stray one spoils one row alone.
        lines = itertools.chain([line], itertools.islice(self.lines.ahead(), _MAX_CELL_LINES))
        try:
            cells, length = _cells(lines, self.separator)
        except csv.Error as error:
            raise ValueError(f"a quoted value cannot be read ({error}) in {show(line)}") from None
        if length > 1 and len(cells) != len(self.names):
            raise ValueError(f"a quotation mark is not closed in {show(line)}")
        self.lines.skip(length - 1)
        return cells

    def _ragged(self, cells: list[str]) -> str:
        width = len(self.names)
        problem = f"the header has {width:,} columns, but the row has {len(cells):,}"
        if len(cells) > width:
            return f"{problem}; {show(cells[width])} comes after column {show(self.names[-1])}"
        return (
            f"{problem}; it ends with {show(cells[-1])}, before column "
            f"{show(self.names[len(cells)])}"
        )


class JsonLines:
    """One object to a line. Its values become text, to be read just as those of a table are."""

    separator = None
    names = None

    def __init__(self, lines: Lines, start: int) -> None:
        self.lines, self.start = lines, start
        self._decode = json.JSONDecoder(
            object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str
        ).decode
        self._keys: tuple[str, ...] = ()
        self._names: tuple[str, ...] = ()

    def parse(self, line: str) -> Record | None:
        """The record on this line; None for a blank one."""
        if not line.strip():
            return None
        try:
            pairs = self._decode(line)
        except (json.JSONDecodeError, RecursionError) as error:
            place = f" at character {error.pos + 1}" if isinstance(error, ValueError) else ""
            raise ValueError(f"not valid JSON{place}: {show(line)}") from None
        if type(pairs) is not tuple:
            raise ValueError(f"not a JSON object: {show(line)}")
        keys = tuple([key for key, _ in pairs])
        if keys != self._keys:
            self._names, self._keys = _column_keys(keys), keys
        return self._names, [
            value if isinstance(value, str | list | tuple) else _JSON_WORDS[value]
            for _, value in pairs
        ]

    def preview(self) -> Iterator[Record]:
        """The first records, leaving the lines untouched."""
        size = 0
        for line in itertools.islice(self.lines.ahead(), self.start, None):
            if (size := size + len(line) + 1) > 10 * _PREVIEW_CELLS:
                return
            try:
                if record := self.parse(line):
                    yield record
            except ValueError:
                continue  # reported when its turn comes


_JSON_WORDS = {None: "", True: "true", False: "false"}


def open_records(
    lines: Lines, target: str, id: str | None, familiar: set[str], notify: Callable[[str], None]
) -> Table | JsonLines | None:
    """Find where the data start, leaving the lines untouched; None if there are none.

    The header is the first row to name the target, the id, or mostly `familiar` columns.
    """
    widest: list[str] = []
    for number, line in enumerate(itertools.islice(lines.ahead(), _MAX_TITLE_LINES), 1):
        text = line.strip()
        if text.startswith("{"):
            return JsonLines(lines, number - 1)
        if text == "[" or text.replace(" ", "").startswith("[{"):
            raise ValueError(
                f"{lines.name} is one JSON array; write one object to a line, as jq -c '.[]' does"
            )
        if "\0" in text:
            raise ValueError(f"{lines.name} is not text; save it as CSV, TSV or JSON Lines")
        readings = {separator: _loose_cells(line, separator) for separator in _SEPARATORS}
        for separator in sorted(readings, key=lambda separator: -len(readings[separator])):
            cells = readings[separator]
            keys = {column_key(cell) for cell in cells[:MAX_COLUMNS]} - {""}
            is_header = target in keys or id in keys or 2 * len(keys & familiar) > len(keys)
            if is_header or len(cells) > MAX_COLUMNS:
                try:
                    return Table(lines, separator, line, number)
                except ValueError as error:
                    raise ValueError(f"{lines.name}, line {number}: {error}") from None
        if not text:
            continue
        if lines.live and not widest:
            notify(f"line {number} has no column {show(target)}; waiting for a header that has")
        widest = max(widest, *readings.values(), key=len)
    if not widest:
        return None
    raise ValueError(no_such_column(target, lines.name, [cell.strip() for cell in widest]))


def no_such_column(name: str, source: str, names: Collection[str]) -> str:
    """A message with the likeliest column, or else with the first few."""
    message = f"{source} has no column {show(name)}"
    if close := difflib.get_close_matches(name, [column_key(other) for other in names], 1):
        return f"{message}; did you mean {show(close[0])}?"
    listed = ", ".join(map(show, itertools.islice(names, 20))) + (", ..." * (len(names) > 20))
    return f"{message}; its columns are {listed}"


def _cells(lines: Iterator[str], separator: str) -> tuple[list[str], int]:
    """The first row of these lines, and how many of them it takes."""
    if csv.field_size_limit() < MAX_LINE:
        csv.field_size_limit(MAX_LINE)
    ended = (line.rstrip(" ") + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
    return next(reader), reader.line_num


def _loose_cells(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split(separator)
    try:
        return _cells(iter([line]), separator)[0]
    except csv.Error:
        return []


def _column_keys(names: Collection[str]) -> tuple[str, ...]:
    if len(names) > MAX_COLUMNS:
        raise ValueError(f"{len(names):,} columns are more than the limit of {MAX_COLUMNS:,}")
    keys = tuple(map(column_key, names))
    for key, count in collections.Counter(keys).items():
        if key and count > 1:
            raise ValueError(f"{count} columns are named {show(key)}")
    return keys
