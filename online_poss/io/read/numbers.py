"""Numbers as people write them: with either decimal mark, and with codes for a missing one."""

import collections
import shlex
from collections.abc import Collection

from online_poss.features import words
from online_poss.features.values import show


class MissingCodes:
    """What stands for a missing value: the usual words, and the user's own `codes`."""

    def __init__(self, codes: Collection[str] = ()) -> None:
        self.codes = set(codes)
        self.numbers = {_value(code) for code in codes} - {None}

    def __contains__(self, word: str) -> bool:
        return word in words.BLANKS or self.is_code(word)

    def is_code(self, word: str) -> bool:
        return word in self.codes or (bool(self.numbers) and _value(word) in self.numbers)

    def read(self, cell: str) -> float | None:
        """Like `float`, but None for a code."""
        number = float(cell)
        return None if number in self.numbers else number


def _value(word: str) -> float | None:
    if words.is_infinity(word):
        return float(word.replace("∞", "inf"))
    return float(word.replace(",", ".")) if words.is_number(word) else None


def survey(values: collections.Counter[str], missing: MissingCodes) -> tuple[bool, str | None]:
    """Whether a column's first values are mostly numbers, and the decimal mark that they show."""
    balance, marks = 0, collections.Counter[str | None]()
    for text, count in values.most_common(200):
        word = words.fold(text)
        if word in missing or word in words.NUMBER_BLANKS or words.is_failure(word):
            continue
        if words.is_number(word):
            balance += count
            marks[None if words.may_be_thousands(word) else words.decimal_mark(word)] += count
        else:
            balance -= count
    if not marks or balance < 0:
        return False, None
    return True, None if marks[","] == marks["."] else max(",.", key=marks.__getitem__)


def check_mark(word: str, where: str, decimal: str | None, separator: str | None) -> str | None:
    """The input's decimal mark after this number, which must not leave it in doubt."""
    mark = words.decimal_mark(word)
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
    """Advice for a value that is no measurement."""
    return f"correct it, or read it as a missing value with --missing {shlex.quote(cell.strip())}"


def not_a_number(cell: str, word: str, name: str, *, is_target: bool) -> str:
    """Why a cell of a numeric column is refused, with the advice that fits it."""
    problem = f"{show(cell)} in column {show(name)} is not a number"
    if words.is_failure(word) or words.is_infinity(word):
        return f"{problem}; {as_missing(cell)}"
    if word[0] in "<>≤≥":
        return f"{problem}; for a value beyond a test's limit, write a number"
    if words.is_quantity(word) and len(word) > 2:  # but "3a" is a stage
        return f"{problem}; write it without a unit, and without a separator of thousands"
    return problem + ("" if is_target else f" (for codes, there is --nominal {name})")
