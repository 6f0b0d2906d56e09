"""Where an input's records start, below any title rows, and how they are written."""

import contextlib
import csv
import dataclasses
import itertools
import re
from collections.abc import Callable, Iterator

from online_poss.features.values import show
from online_poss.features.words import column_key, is_numeral
from online_poss.io.read import formats
from online_poss.io.read.aligned import AlignedTable
from online_poss.io.read.delimited import DelimitedTable, first_row
from online_poss.io.read.fhir import has_observation
from online_poss.io.read.json_lines import JsonLines
from online_poss.io.read.lines import Lines
from online_poss.io.read.names import MAX_COLUMNS, Record

_SEPARATORS = ",;\t|^~\x1f\x01"
_MAX_TITLE_LINES = 30  # more than a letterhead takes
_MAX_CELL_LINES = {False: 2_000, True: 200}  # a stray quote holds up a pipe for so many lines
_PREVIEW_CELLS = 100_000  # which take about a tenth of a second to look over

Records = DelimitedTable | JsonLines


@dataclasses.dataclass
class HeaderSearch:
    """Finds the header: the first row to name the target, the id, or mostly `familiar` columns."""

    lines: Lines
    name: str
    live: bool
    target: str
    id: str | None
    familiar: set[str]

    def run(self, notify: Callable[[str], None]) -> Records | None:
        """Return the parser of the lines, none of which is taken; None if they are all blank.

        A title's words can name the target too. So spaces are taken for separators only if no
        other header follows: in a file's first lines, or in a pipe's next one. A line that starts
        with "#" is the header only if the first line without one is not.
        """
        rows: list[list[str]] = []
        spaced: DelimitedTable | None = None
        commented: DelimitedTable | None = None
        for i, line in enumerate(itertools.islice(self.lines.ahead(), _MAX_TITLE_LINES)):
            if not (text := line.strip()):
                continue
            if not commented:
                if text.startswith("{") and text != "{":
                    if self.live and has_observation(text):
                        raise ValueError(
                            f"{self.name} has FHIR resources, which must be put in order of time; "
                            "save them in a file, and give its name"
                        )
                    return JsonLines(i)
                formats.refuse_other_text(text, self.name)
            table = self._delimited(i, line)
            if text.startswith("#") and (table or commented):
                commented = table or commented
                continue
            if commented and (not table or any(is_numeral(name) for (name,) in table.names)):
                return commented
            if table:
                return table
            spaced = spaced or self._spaced(i, line)
            if spaced and self.live:
                break
            if self.live and not rows:
                problem = f"line {i + 1} has no column {show(self.target)}"
                notify(f"{problem}; waiting for a header that has")
            cells = self._row(i, next(_separators(line)))[0]
            rows.append(cells if len(cells) > 1 else line.split())
        if commented or spaced or not rows:
            return commented or spaced
        raise ValueError(formats.no_header(self.target, self.name, rows))

    def _header_lines(self, i: int) -> Iterator[str]:
        """Yield lines from the `i`th until no quote is open. Reading more could block on a pipe."""
        quotes = 0
        for line in itertools.islice(self.lines.ahead(), i, i + _MAX_CELL_LINES[self.live]):
            yield line
            if not (quotes := quotes + line.count('"')) % 2:
                return

    def _row(self, i: int, separator: str) -> tuple[list[str], int]:
        try:
            return first_row(self._header_lines(i), separator)
        except csv.Error:
            return [], 1

    def _delimited(self, i: int, line: str) -> DelimitedTable | None:
        header = "".join(self._header_lines(i))
        for separator in "," if self.lines.is_grid else _separators(header):
            cells, length = self._row(i, separator)
            if self._is_header(cells) or len(cells) > MAX_COLUMNS:
                return self._table(separator, cells, line, i + length)
        return None

    def _spaced(self, i: int, line: str) -> DelimitedTable | None:
        words, length = self._row(i, " ")
        phrases = line.strip().split("  ")
        if len(words) < 2 or not (self._is_header(words) or self._is_header(phrases)):
            return None
        below = enumerate(itertools.islice(self.lines.ahead(), i + length, None), i + length)
        j, row = next(((j, row) for j, row in below if row.strip(" -=")), (None, line))
        if j is not None and self._delimited(j, row):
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

    def _table(self, separator: str, cells: list[str], line: str, start: int) -> DelimitedTable:
        quoted, most = line.startswith('"'), _MAX_CELL_LINES[self.live]
        try:
            return DelimitedTable(separator, cells, start, quoted=quoted, max_cell_lines=most)
        except ValueError as error:
            raise ValueError(f"{self.name}, line {start}: {error}") from None

    def _is_header(self, cells: list[str]) -> bool:
        keys = {column_key(cell) for cell in cells[:MAX_COLUMNS]} - {""}
        return self.target in keys or self.id in keys or 2 * len(keys & self.familiar) > len(keys)


def _separators(header: str) -> Iterator[str]:
    """Yield the separators that `csv.Sniffer` finds in a header, the likeliest first."""
    sniffer, candidates = csv.Sniffer(), _SEPARATORS
    sniffer.preferred = []  # so that the commonest comes first
    # Its search for quotes backtracks, so it is not shown any.
    sample = re.sub(r"""["'\w]""", "", re.sub(r'(?<![\w.])"[^"]*"', "", header))[:MAX_COLUMNS]
    with contextlib.suppress(csv.Error):
        while candidates:
            yield (separator := sniffer.sniff(sample, candidates).delimiter)
            candidates = candidates.replace(separator, "")
    yield ","  # for a single column


def first_lines(records: Records, lines: Lines, live: bool) -> list[str]:
    """Return the lines to look over before any is used. Of a pipe, that is its first row."""
    below = itertools.islice(lines.ahead(), records.start, None)
    taken: list[str] = []
    if live:
        quotes = 0
        for line in itertools.islice(below, _MAX_CELL_LINES[live]):
            taken.append(line)
            quotes += line.count('"')
            is_open = quotes % 2 and isinstance(records, DelimitedTable) and records.quoted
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


def preview(records: Records, texts: list[str]) -> Iterator[Record]:
    """Yield the good records of some lines. A bad one is reported when its turn comes."""
    for line in (lines := Lines([texts])):
        with contextlib.suppress(ValueError):
            if record := records.parse(line, lines):
                yield record
