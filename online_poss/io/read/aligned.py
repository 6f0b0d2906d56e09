"""Records from columns that are lined up with spaces, where a value may be blank or two words."""

import bisect
import re

from online_poss.io.read.delimited import DelimitedTable
from online_poss.io.read.lines import Lines

_WORDS = re.compile(r"\S+")
_PHRASES = re.compile(r"\S+(?: \S+)*")

Span = tuple[int, int]


class AlignedTable(DelimitedTable):
    """Puts each value in the column that it stands under; failing that, spaces separate values."""

    def __init__(self, header: str, first_row: str, start: int, max_cell_lines: int) -> None:
        self._spans = _column_spans(header, first_row)
        names = [header[left:right] for left, right in self._spans]
        super().__init__(" ", names, start, quoted=False, max_cell_lines=max_cell_lines)

    def split(self, line: str, lines: Lines) -> list[str]:
        cells = None if '"' in line else _place(line, self._spans)
        return cells or super().split(line, lines)


def _column_spans(header: str, first_row: str) -> list[Span]:
    """Return each name's span. Two words are one name, unless two values stand under them."""
    phrases = [match.span() for match in _PHRASES.finditer(header)]
    cells = _place(first_row, phrases) if len(phrases) > 1 else None
    spans = []
    for i, (left, right) in enumerate(phrases):
        words = [match.span() for match in _WORDS.finditer(header, left, right)]
        is_one = cells and len(cells[i - len(phrases)].split()) != len(words)
        spans += [(left, right)] if is_one else words
    return spans


def _place(line: str, spans: list[Span]) -> list[str] | None:
    """Return any row name, then the cell under each span; None if the line is not aligned."""
    found = list(_PHRASES.finditer(line))
    has_all_words = len(line.split()) == len(spans)
    if len(found) == 1 and has_all_words:
        return None
    row_name = [found.pop(0)[0]] if found and found[0].end() < spans[0][0] else []
    cells = [""] * len(spans)
    for match in found:
        start, end = match.span()
        first = bisect.bisect_right(spans, start, key=lambda span: span[1])
        if bisect.bisect_left(spans, (end, 0)) != first + 1 or cells[first]:
            return None
        if has_all_words and start != spans[first][0] and end != spans[first][1]:
            return None
        cells[first] = match[0]
    return row_name + cells
