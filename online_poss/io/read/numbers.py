"""Numbers as people write them: with either decimal mark, and with codes for a missing one."""

import collections
import shlex
from collections.abc import Collection
from typing import NamedTuple

from online_poss.features import lab, words
from online_poss.features.values import show

_DAYS, _SPAN = (36_526, 54_789), 2_000  # the years 2000 to 2050, and a study of about five years
_MAX_GROUPS = 12  # more answers than a form offers to a question such as "How long ago?"
_SURVEYED = 200  # distinct values of a column, which is plenty for a majority


class MissingCodes:
    """The words that stand for a missing value: the usual ones, and the user's own `codes`."""

    def __init__(self, codes: Collection[str] = ()) -> None:
        self.codes = set(codes)
        self.numbers = {words.parse_number(code).get(".") for code in codes} - {None}

    def __contains__(self, word: str) -> bool:
        return word in words.BLANKS or self.is_code(word)

    def is_code(self, word: str) -> bool:
        readings = words.parse_number(word).values() if self.numbers else ()
        return word in self.codes or min(readings, key=abs, default=None) in self.numbers


class Survey(NamedTuple):
    """What the first values of a column show.

    Attributes
    ----------
    has_numerals
        Whether they are mostly numbers, some of them plain.
    typical
        Otherwise a lab value that is like most of them; "" if most are categories; None if there
        are too few to tell.
    mark
        The decimal mark that they prove, if any.
    units
        Two of their units, if they are categories such as "6 months" and "1 year".
    """

    has_numerals: bool = False
    typical: str | None = None
    mark: str | None = None
    units: tuple[str, ...] = ()


def survey(values: collections.Counter[str], missing: MissingCodes, *, is_typed: bool) -> Survey:
    """Look over the first values of a column, given with their counts.

    If the input `is_typed`, its numbers are given with a point, so one comma outweighs them.
    """
    counts, marks = collections.Counter[str](), collections.Counter[str]()
    for text, count in values.most_common(_SURVEYED):
        word = lab.fold(text)
        if not (word in missing or word in words.NUMBER_BLANKS or words.is_failure(word)):
            counts[word] += count
    quantities = {word: quantity for word in counts if (quantity := lab.measurement(word))}
    pressures = [word for word in counts if lab.is_pressure(word)]
    for word, quantity in quantities.items():
        readings = words.parse_number(quantity.digits)
        marks.update(dict.fromkeys(readings if len(readings) == 1 else (), counts[word]))
    mark = None if marks[","] == marks["."] else max(",.", key=marks.__getitem__)
    mark = "," if is_typed and marks[","] else mark
    first = next((word for word in map(lab.fold, values) if word not in missing), "")
    units = _units(counts)
    if quantities and len(units) > 1 and "" not in units and _are_answers(counts, first):
        return Survey(typical="", units=units[:2])
    exact = [word for word, quantity in quantities.items() if not quantity.bound]
    if exact and 2 * sum(map(counts.__getitem__, quantities)) >= counts.total():
        return Survey(any(map(words.is_numeral, exact)), exact[0], mark)
    if pressures and 2 * sum(map(counts.__getitem__, pressures)) >= counts.total():
        return Survey(typical=pressures[0])
    # Bounds beside words, or on both sides of one number as in "<65" and ">=65", are groups.
    limits = {quantity.digits for quantity in quantities.values()}
    return Survey(typical="" if len(counts) > max(len(limits), 1) else None)


def _units(values: Collection[str]) -> tuple[str, ...]:
    """Return the units that could not share a column: the known ones, and words as in "2 puffs"."""
    units = [quantity.unit for quantity in map(lab.split_quantity, values) if quantity]
    keys = {lab.unit_key(unit): lab.is_unit(unit) for unit in units}
    return tuple(key for key, is_known in keys.items() if is_known or key.isalpha() or not key)


def _are_answers(counts: collections.Counter[str], first: str) -> bool:
    """Return whether values in several units are a form's answers, and not measurements.

    Such a column starts with a word, as "never", "6 months", "1 year" does. Or else it has few
    values, which all recur or start with a bound.
    """
    if (start := lab.split_quantity(first)) is None:
        return True
    return len(counts) <= _MAX_GROUPS and (bool(start.bound) or min(counts.values()) > 1)


def may_be_value(word: str) -> bool:
    """Return whether a word among numbers is a value or stands for one, and so is no caption."""
    is_gap = word in words.NUMBER_BLANKS or words.is_failure(word)
    return is_gap or word in words.FLAGS or lab.split_quantity(word) is not None


def may_be_dates(texts: Collection[str]) -> bool:
    """Return whether a column's distinct values look like a spreadsheet's numbers for dates."""
    try:
        days = [float(text) for text in texts if text]
    except ValueError:
        return False
    return len(days) >= 5 and max(_DAYS[0], max(days) - _SPAN) < min(days) < _DAYS[1]


def as_missing(cell: str) -> str:
    """Return the advice to correct a cell, or to declare it a missing value."""
    return f"correct it, or read it as a missing value with --missing {shlex.quote(cell.strip())}"


def not_a_number(cell: str, word: str, name: str, *, is_target: bool) -> str:
    """Return why a cell of a numeric column is refused, with the advice that fits it."""
    problem = f"{show(cell)} in column {show(name)} is not a number"
    if word == "#uncalculated!":
        return f"{problem}, but a formula without its value; open the workbook and save it again"
    if words.is_failure(word):
        return f"{problem}; {as_missing(cell)}"
    if lab.split_quantity(word):
        problem += " in a known unit"
    return problem + ("" if is_target else f" (for codes, there is --nominal {name})")


def among_words(cell: str, name: str, kind: str, first: str | None) -> str:
    """Return why a number is refused in a column of this kind, which began with `first`."""
    problem = f"column {show(name)} has held {kind}{f', such as {show(first)}' * bool(first)}"
    advice = f"correct one of them, or read both as categories with --nominal {name}"
    word = words.fold(first or "").replace("∞", "inf")
    if first and "inf" in word and words.parse_number(word):
        advice = f"start a new state with --missing {first.strip()}"
    return f"{problem}, but {show(cell)} is a number; {advice}"
