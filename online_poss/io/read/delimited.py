"""Records from rows of delimited text under a header."""

import contextlib
import csv
import itertools
import re
from collections.abc import Iterable, Iterator

from online_poss.features.values import show
from online_poss.features.words import is_numeral
from online_poss.io.read.lines import MAX_LINE, Lines
from online_poss.io.read.names import Name, Record, check_width

# How a footer or a comment starts: "(3 rows)", "# end", "Source: the registry"; or a sentence.
_NOTE = re.compile(r"[(#*`]|\d+ (rows?|records?)\b|[^:]*[^\W\d]:( |$)", re.IGNORECASE)
_SENTENCE = re.compile(r"[^\W\d]\S* \S+ \S")


class Remarked(list[str]):
    """The cells of a row that needs a notice. A line that is not data has no cells."""

    def __init__(self, cells: list[str], remark: str) -> None:
        super().__init__(cells)
        self.remark = remark


class Sentence(Remarked):
    """A row with a few words in its first cell alone. It is a note, unless that column is text."""


class Dashes(list[str]):
    """A row whose cells are all "-" or empty. It may be a horizontal rule, or negative results."""


def reader(lines: Iterable[str], separator: str, escape: str | None = None) -> "csv.Reader":  # type: ignore[name-defined]
    if csv.field_size_limit() < MAX_LINE:
        csv.field_size_limit(MAX_LINE)
    return csv.reader(
        lines, delimiter=separator, escapechar=escape, skipinitialspace=True, strict=True
    )


def first_row(lines: Iterator[str], separator: str) -> tuple[list[str], int]:
    """Return the first row of these lines, and how many of them it takes."""
    rows = reader((line.rstrip(" ") + "\n" for line in lines), separator)
    return next(rows, []), rows.line_num


def _is_rule(line: str) -> bool:
    """Return whether a line is a horizontal rule, as Markdown and psql draw it."""
    return "---" in line and not line.strip("-=+:| ")


class DelimitedTable:
    """Splits the rows under a header into cells.

    Attributes
    ----------
    start, height
        The number of the header's last line, and how many lines it takes.
    quoted
        Whether the header starts with a quotation mark.
    is_grid
        Whether the rows are those of a sheet, which cannot be ragged.
    max_cell_lines
        The most further lines that one quoted value may take.
    """

    def __init__(
        self, separator: str, header: list[str], start: int, *, quoted: bool, max_cell_lines: int
    ) -> None:
        check_width(len(header))
        self.separator, self.start = separator, start
        self.height = 1 + sum(name.count("\n") for name in header)
        self.is_grid = False
        self.quoted, self.max_cell_lines = quoted, max_cell_lines
        self.names: tuple[Name, ...] = tuple((name,) for name in header)
        self._header = header if len(header) > 1 else None  # a lone "y" may be a label
        self._named = max((i for i, name in enumerate(header) if name.strip()), default=0) + 1
        self._indent = next((i for i, name in enumerate(header) if name.strip()), 0)
        self._filler = separator + '" \t\x1a-=+:|'  # what blank rows and rules are made of
        self._line: list[str] = []
        self._reader = reader(iter(self._line.pop, None), separator)

    def parse(self, line: str, lines: Lines) -> Record | None:
        """Return the record that starts here; None for a blank row, a rule or a repeated header."""
        is_bare = not line.strip(self._filler)
        if is_bare and (_is_rule(line) or not line.strip(self.separator + '" \t\x1a-=')):
            separator = None if self.separator == " " else self.separator
            cells = [cell.strip('" \t') for cell in line.split(separator)]
            is_minus = len(cells) == len(self.names) and set(cells) - {""} == {"-"}
            return (self.names, Dashes(cells)) if is_minus else None
        cells = self.split(line, lines)
        if cells == self._header:
            return None
        width = len(self.names)
        if self.is_grid and len(cells) > width:
            return self.names, Remarked(cells[:width], "a column without a name is left out")
        if self.is_grid or len(cells) >= self._named:
            cells += [""] * (width - len(cells))
        is_sparse = len(cells) < width or not cells[-1]
        if is_sparse and (note := self._as_note(cells, line)) is not None:
            return self.names, note
        if len(cells) != width:
            raise ValueError(self._ragged(cells))
        return self.names, cells

    def split(self, line: str, lines: Lines) -> list[str]:
        """Return the cells of the row that starts at this line, however many they are."""
        self._line.append(line.rstrip(" "))
        try:
            return next(self._reader)
        except (csv.Error, IndexError):  # an IndexError means that it has asked for another line
            if '\\"' in line:  # some programs escape a quotation mark with a backslash
                with contextlib.suppress(csv.Error):
                    cells = next(reader([line.rstrip(" ")], self.separator, "\\"))
                    if len(cells) == len(self.names):
                        return cells
        more, taken = itertools.tee(itertools.islice(lines.continuation(), self.max_cell_lines))
        try:
            cells, length = first_row(itertools.chain([line], more), self.separator)
        except csv.Error as error:
            raise ValueError(f"a quoted value cannot be read ({error}) in {show(line)}") from None
        # Further lines are taken only if the row then fits, so a stray quote spoils one row alone.
        if not self._named <= len(cells) <= len(self.names) + self.quoted:
            raise ValueError(f"a quotation mark is not closed in {show(line)}")
        is_whole = [
            text.count(self.separator) + 1 >= max(self._named, 2)
            for text in (line, *itertools.islice(taken, length - 1))
        ]
        first = lines.number
        lines.skip(length - 1)
        if is_whole[0] and any(is_whole[1:]):
            return Remarked(
                cells,
                f"lines {first} to {lines.number} look like rows of their own, but a quoted value "
                f"joins them into one; if the quotation mark in line {first} is a stray, remove it",
            )
        return cells

    def find_row_names(self, lines: Lines) -> None:
        """Add a nameless first column if the first rows start with row names, as R writes them.

        A row that is too long by mistake must not pass for that, or its values would all shift.
        """
        rows, is_quoted = list[list[str]](), False
        for line in lines:
            if line.strip(self._filler):
                is_quoted = is_quoted if rows else self.quoted and line.startswith('"')
                with contextlib.suppress(ValueError):  # reported when its turn comes
                    rows.append(self.split(line, lines))
        longer = [row for row in rows if len(row) == len(self.names) + 1]
        names = [row[0] for row in longer]
        if 2 * len(longer) <= len(rows) or len(set(names)) < len(names):
            return
        is_plain = self.separator in "\t " and (len(longer) > 1 or names[0] in ("0", "1"))
        is_quoted &= len(longer) > 1 or names[0].isdigit()
        if (is_quoted or is_plain) and any(row[-1] for row in longer):  # not a closing separator
            self.names, self._named = (("",), *self.names), self._named + 1

    def _as_note(self, cells: list[str], line: str) -> Remarked | None:
        """Return a row that is short or mostly empty as a footer or a comment, if it may be one."""
        first, *others = cells[self._indent :] or [""]
        is_short = 2 * len(cells) <= self._named + 1 and len(cells) < self._named
        is_alone = not any(others) and (len(cells) < self._named or len(self.names) > 2)
        if not (is_short or is_alone) or any(map(is_numeral, cells)):
            return None
        remark = f"{show(line)} is not a row of data, and is set aside"
        if _NOTE.match(first) or (len(cells) != len(self.names) and _SENTENCE.match(first)):
            return Remarked([], remark)
        return Sentence(cells, remark) if _SENTENCE.match(first) else None

    def _ragged(self, cells: list[str]) -> str:
        width = len(self.names)
        problem = f"the header has {width:,} columns, but the row has {len(cells):,}"
        if len(cells) > width:
            return f"{problem}; {show(cells[width])} comes after column {show(self.names[-1][0])}"
        absent = show(self.names[len(cells)][0])
        return f"{problem}; it ends with {show(cells[-1])}, before column {absent}"
