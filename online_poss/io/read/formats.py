"""What to say about an input that is neither a table with a header nor JSON Lines."""

import difflib
import itertools
import re
from collections.abc import Collection

from online_poss.features.values import show
from online_poss.features.words import column_key, fold, is_numeral
from online_poss.io.read.source import Unreadable

_SAVE = "save it as CSV, TSV or JSON Lines"
NOT_TEXT = f"is not text; {_SAVE}"
_BINARY = {
    b"%PDF": "a PDF",
    b"BZh9": "compressed with bzip2",
    b"\xfd7zX": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"\x89HDF": "an HDF5 file",
    b"SQLite format 3\0": "an SQLite database",
    b"RDX3": "an R data file",
    b"X\n\0\0": "an R data file",
}
_TEXTUAL = {
    r"\[\s*(\{|\[|$)": "is one JSON array; write one object to a line, as jq -c '.[]' does",
    r"\{$": "is JSON that is spread over lines; write one object to a line, as jq -c . does",
    r"(?i)<(\?xml|!doctype|html|table)\b": f"is XML or HTML; {_SAVE}",
    r"(?i)@relation\s": f"is an ARFF file; {_SAVE}",
    r"\x0b?MSH\|\^~": f"is an HL7 message; {_SAVE}",
    r"[-+]?\d\S*( \d+:\S+){2,}$": f"is in LIBSVM's format; {_SAVE}",
    r".*\0": NOT_TEXT,
}


def refuse_binary(head: bytes, name: str) -> None:
    """Refuse an input whose first bytes show a format that is not read, and name it."""
    for magic, kind in _BINARY.items():
        if head.startswith(magic):
            raise Unreadable(f"{name} is {kind}; {_SAVE}")


def refuse_other_text(line: str, name: str) -> None:
    """Refuse an input whose first lines show a format that is not read, and name it."""
    for pattern, problem in _TEXTUAL.items():
        if re.match(pattern, line):
            raise Unreadable(f"{name} {problem}")


def no_header(target: str, name: str, rows: list[list[str]]) -> str:
    """Return why none of these rows is the header, without quoting a patient's row."""
    widest = max(rows, key=len)
    first, *others = [[fold(cell) for cell in row] for row in rows if len(row) == len(widest)]
    is_like_the_rest = [
        any(cell == row[i] for row in others)
        or (is_numeral(cell) and any(is_numeral(row[i]) for row in others or [first]))
        for i, cell in enumerate(first)
        if cell
    ]
    if any(is_like_the_rest) and 3 * sum(is_like_the_rest) >= len(is_like_the_rest):
        return (
            f"{name} seems to have no header row; add a first line that names its "
            f"{len(widest):,} columns, one of them {show(target)}"
        )
    return no_such_column(target, name, [cell.strip() for cell in widest])


def no_such_column(name: str, source: str, names: Collection[str]) -> str:
    """Return a message that offers the likeliest column, or else lists the first few."""
    message = f"{source} has no column {show(name)}"
    if close := difflib.get_close_matches(name, [column_key(other) for other in names], 1):
        return f"{message}; did you mean {show(close[0])}?"
    listed = ", ".join(map(show, itertools.islice(names, 20))) + (", ..." * (len(names) > 20))
    return f"{message}; its columns are {listed}"
