"""Numbers as people write them: with either decimal mark, and with codes for a missing one."""

import collections
import shlex
from collections.abc import Collection

from online_poss.features import words
from online_poss.features.values import show


class MissingCodes:
    """The words that stand for a missing value: the usual ones, and the user's own `codes`."""

    def __init__(self, codes: Collection[str] = ()) -> None:
        self.codes = set(codes)
        self.numbers = {parsed[0] for parsed in map(words.parse_number, codes) if parsed}

    def __contains__(self, word: str) -> bool:
        return word in words.BLANKS or self.is_code(word)

    def is_code(self, word: str) -> bool:
        parsed = words.parse_number(word) if self.numbers else None
        return word in self.codes or (parsed is not None and parsed[0] in self.numbers)


def survey(values: collections.Counter[str], missing: MissingCodes) -> tuple[bool, str | None]:
    """Return whether a column's values are mostly numbers, and the decimal mark that they show."""
    balance, marks = 0, collections.Counter[str | None]()
    for text, count in values.most_common(200):
        word = words.fold(text)
        if word in missing or word in words.NUMBER_BLANKS or words.is_failure(word):
            continue
        if words.is_numeral(word) and (parsed := words.parse_number(word)):
            balance += count
            marks[None if words.may_be_thousands(word) else parsed[1]] += count
        else:
            balance -= count
    if not marks or balance < 0:
        return False, None
    return True, None if marks[","] == marks["."] else max(",.", key=marks.__getitem__)


def check_mark(
    word: str, mark: str | None, where: str, decimal: str | None, separator: str | None
) -> str | None:
    """Return the input's decimal mark after this number, which must not leave it in doubt."""
    if mark and decimal is None:
        # Semicolons come from countries where a point groups the thousands.
        if words.may_be_thousands(word) and (mark == "," or separator == ";"):
            raise ValueError(
                f"{where} may be a decimal or be in thousands; give the decimal mark with "
                "--decimal, and write thousands without a separator"
            )
    elif mark and mark != decimal:
        raise ValueError(
            f"{where} has a {mark!r}, but the decimal mark here is {decimal!r}; use one "
            "mark, and write thousands without a separator"
        )
    return decimal or mark


def as_missing(cell: str) -> str:
    """Return the advice for a value that is no measurement."""
    return f"correct it, or read it as a missing value with --missing {shlex.quote(cell.strip())}"


def not_a_number(cell: str, word: str, name: str, *, is_target: bool) -> str:
    """Return why a cell of a numeric column is refused, with the advice that fits it."""
    problem = f"{show(cell)} in column {show(name)} is not a number"
    if words.is_failure(word):
        return f"{problem}; {as_missing(cell)}"
    if word[0] in "<>≤≥":
        return f"{problem}; for a value beyond a test's limit, write a number"
    if words.is_quantity(word) and len(word) > 2:  # but "3a" is a stage
        return f"{problem}; write it without a unit, and without a separator of thousands"
    return problem + ("" if is_target else f" (for codes, there is --nominal {name})")
