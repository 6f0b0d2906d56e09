"""Values as a laboratory writes them: "<0.01", "12 mg", "120/80", and lists of words.

`is_lab_value` says which text starts a numeric feature, and `read_text` gives the value of any text
in such a feature. The command, `LiveStream` and the estimators all call these two.
"""

import functools
import re
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from online_poss.features import words
from online_poss.features.values import FeatureError, show

AS_NOMINAL = "declare it nominal"  # which each caller replaces with its own way to do that
_MAX_WORDS = 10_000  # of one list feature; no model keeps more features than that
MAX_LENGTH = 100  # characters, which no number with its unit needs
_DAYS_IN_A_MONTH = 31
# In mm Hg. Outside these, a pair is likelier a date or the two strengths of a tablet, as 160/25 is.
_SYSTOLIC, _LEAST_DIASTOLIC = range(50, 301), 30
_PRESSURE = re.compile(r"([1-9]\d\d?) ?/ ?(0|[1-9]\d{0,2})( ?mm ?hg)?")
_QUANTITY = re.compile(
    r"([<>]=?|=[<>]|[≤≥⩽⩾])? ?([$€£])? ?"
    r"([+-]?[.,]?\d(?:[.,'’]?\d| (?=\d{3}))*+(?:e[+-]?\d++)?)"
    r"( ?)(10[\^*].*|[^\d\s.,:+-].*)?"
)
# Only known units make a number, since "3a" is a stage, "2nd" a rank and "4 north" a ward.
_SIMPLE_UNIT = (
    r"[kdcmμunpf]?(g|l|mol|eq|osm|u|iu|s|v|pa|hz|gy|kat|cal|j)|[kcmμun]?m[23]?|mcg|cc|lb|oz|in|ft"
    r"|%|‰|[$€£]|°[cf]?|o?[cf]|k|mmhg|cmh2o|bpm|ppm|sec|min|h|hr|hour|d|day|wk|week|mo|month|y|yr"
    r"|year|unit|cell|copie|beat|breath|hpf|inch|[x×*]?10[*e]?\d\d?|1\.73m2|24h"
)
# A power of ten is part of a unit in "5.2 x10^9/L", but part of the number in "1.5x10^3".
_UNIT = re.compile(rf"\[.+\]|(?![x×*\de]+$)/?({_SIMPLE_UNIT})s?(/({_SIMPLE_UNIT})s?){{0,3}}")
_SPELLINGS = {"mcg": "μg", "ug": "μg", "umol": "μmol", "ul": "μl", "cc": "ml", "bpm": "/min"}
_SPELLINGS |= {"c": "°c", "oc": "°c", "f": "°f", "y": "year", "yr": "year", "d": "day", "hr": "h"}
_SPELLINGS |= {"cel": "°c", "degf": "°f", "mo": "month", "wk": "week", "hour": "h", "sec": "s"}
_SPELLINGS |= dict.fromkeys(["beat", "breath", "cell"], "")  # so that "beats/min" is "/min"
_MEGA = re.compile(r"[\d \[]M(?i:i?u(?!.*/ ?.?l\b))")  # no concentration is in millions of units
_POWER = re.compile(r"(?<=\d)(?=[⁰¹²³⁴-⁹⁺⁻])")
_PART = re.compile(r" \((has |(other|systolic|diastolic)\)$)")


class Quantity(NamedTuple):
    """The three parts of a word such as "<5 mg". A part that is not there is empty."""

    bound: str
    digits: str
    unit: str


class Form(NamedTuple):
    """What has been seen of the way in which one feature's values are written.

    Attributes
    ----------
    first
        The word that began the feature, if that was not a plain number. Such a feature may be one
        of categories after all, so it learns other words apart and does not refuse them.
    unit
        The one unit that its numbers may have.
    noticed
        The topics of the notices that have been given.
    members
        The words that its lists have held.
    mark
        The decimal mark that its numbers have shown. A reader of files keeps one for each input
        instead.
    """

    first: str = ""
    unit: str = ""
    noticed: tuple[str, ...] = ()
    members: tuple[str, ...] = ()
    mark: str | None = None


class Reading(NamedTuple):
    """A value, which is a dict if it is several features; the form after it; and any notice."""

    value: Any
    form: Form
    notice: str = ""


def fold(text: str, *, keep_case: bool = False) -> str:
    """Fold text that may be a number. `words.fold` alone would turn "10⁵" into "105"."""
    return words.fold(text if text.isascii() else _POWER.sub("^", text), keep_case=keep_case)


def split_quantity(word: str) -> Quantity | None:
    """Return the parts of a number that may have a bound and any unit; None for another word."""
    if words.is_numeral(word):
        return Quantity("", word, "")
    found = _QUANTITY.fullmatch(word) if len(word) <= MAX_LENGTH else None
    if not found or not words.parse_number(found[3]):
        return None
    sign, currency, digits, space, unit = found.groups("")
    bound = sign and ("<" if set(sign) & set("<≤⩽") else ">")
    return Quantity(bound, digits, currency + space * bool(unit) + unit)


@functools.lru_cache(maxsize=256)
def is_unit(text: str) -> bool:
    """Return whether the text after a number is a known unit, or any unit in square brackets.

    A single letter needs a space before it, since "4c" is as likely to be a stage or a room.
    """
    is_suffix = len(text) == 1 and text.isalpha()
    return not is_suffix and _UNIT.fullmatch(re.sub(r"[ ^]", "", text)) is not None


def is_pressure(word: str) -> bool:
    """Return whether a word can only be a blood pressure, and not a date, a score or a ratio."""
    found = _PRESSURE.fullmatch(word)
    high, low = map(int, found.group(1, 2)) if found else (0, 0)
    return high in _SYSTOLIC and _LEAST_DIASTOLIC <= low < high


def measurement(word: str) -> Quantity | None:
    """Return the parts of a number whose unit, if it has one, is known; None for another word."""
    quantity = split_quantity(word)
    return quantity if quantity and (not quantity.unit or is_unit(quantity.unit)) else None


def is_lab_value(word: str) -> bool:
    """Return whether a word starts a numeric feature, although it is not a plain number."""
    return is_pressure(word) or (measurement(word) is not None and not words.is_numeral(word))


def part_name(name: Hashable, part: str) -> str:
    """Return the name of a feature that is made from another, such as "bp (systolic)"."""
    return f"{name} ({part})"


def is_part(name: str) -> bool:
    """Return whether a name is one that `part_name` gives."""
    return name.endswith(")") and _PART.search(name) is not None


def read_digits(
    digits: str, where: str, mark: str | None, *, point_may_group: bool = False
) -> tuple[float, str | None]:
    """Return the value of some digits under a decimal mark, and the mark that is known after them.

    `where` names them in an error. With `point_may_group`, "1.234" is in doubt as "1,234" is.
    """
    readings = words.parse_number(digits)
    if mark is None and len(set(readings.values())) > 1:
        if "," in digits or point_may_group:
            raise FeatureError(
                f"{where} may be a decimal or be in thousands; write it otherwise, or give the "
                "command the decimal mark with --decimal"
            )
        mark = "."
    elif mark is None and len(readings) == 1:
        (mark,) = readings
    if (mark or ".") not in readings:
        other = "," if mark == "." else "."
        raise FeatureError(
            f"{where} has a {other!r}, but the decimal mark here is {mark!r}; use one mark"
        )
    return readings[mark or "."], mark


def read_text(
    name: Hashable, text: str, form: Form, number: Callable[[str], float | None] | None = None
) -> Reading | None:
    """Read text in a feature of numbers or pressures; return None if it must be refused.

    A caller that knows the decimal mark passes `number`, which gives the value of some digits.
    """
    word = fold(text)
    if is_pressure(form.first):
        if (found := _PRESSURE.fullmatch(word)) and int(found[1]) > _DAYS_IN_A_MONTH:
            names = part_name(name, "systolic"), part_name(name, "diastolic")
            values = map(number or float, found.group(1, 2))
            return Reading(dict(zip(names, values, strict=True)), form)
    elif (quantity := split_quantity(word)) and not _is_other_side(form.first, quantity):
        unit = unit_key(quantity.unit)
        if unit.startswith("m") and _MEGA.search(text):  # "MU" is a billion times "mU"
            unit = unit.capitalize()
        is_known = not unit or unit == form.unit or is_unit(quantity.unit)
        if is_known or unit.isalpha():
            check_units(name, form.unit, unit)
        if is_known:
            if number:
                value, mark = number(quantity.digits), form.mark
            else:
                where = f"{show(text)} in feature {show(name)}"
                value, mark = read_digits(quantity.digits, where, form.mark)
            reading = Reading(value, form._replace(unit=unit or form.unit, mark=mark))
            if quantity.bound:
                notice = f"{show(name)} has {show(text)}; such a bound is read as the number itself"
                return _once(reading, "bound", notice)
            if (form.unit and not unit) or (unit and not (form.unit or form.first)):
                notice = f"{show(name)} has numbers without a unit, which are taken to be in "
                return _once(reading, "unit", notice + show(unit or form.unit))
            return reading
    if not form.first:
        return None
    other = part_name(name, "other")
    notice = (
        f"{show(name)} is read as numbers, like {show(form.first)}, but has {show(text)}; such "
        f"words are learned as the categories of {show(other)}. If all its values are categories, "
        f"{AS_NOMINAL}"
    )
    return _once(Reading({other: word}, form), "other", notice)


def check_units(name: Hashable, known: str, new: str) -> None:
    """Refuse a second unit for a feature."""
    if known and new and known != new:
        raise FeatureError(
            f"{show(name)} has values in {show(known)} and in {show(new)}, which must not be "
            f"mixed; convert them to one unit or, if they are categories, {AS_NOMINAL}"
        )


def read_list(name: Hashable, texts: Iterable[str], form: Form) -> Reading:
    """Read a list as a feature for each word: 1 if it is there, 0 if only earlier lists had it."""
    present = sorted(set(map(words.fold, texts)) - words.BLANKS)
    members = tuple(dict.fromkeys([*form.members, *present]))[:_MAX_WORDS]
    values = dict.fromkeys(members, 0.0) | dict.fromkeys(present, 1.0)
    features = {part_name(name, f"has {word}"): value for word, value in values.items()}
    return Reading(features, form._replace(members=members))


def is_word_list(value: Any) -> bool:
    return type(value) is list and all(type(item) is str for item in value)


def export_forms(forms: dict[Any, Form]) -> list[list[Any]]:
    return [[name, *form] for name, form in forms.items()]


def restore_forms(saved: list[list[Any]]) -> dict[Any, Form]:
    return {name: Form(*fields) for name, *fields in saved}


@functools.lru_cache(maxsize=256)
def unit_key(unit: str) -> str:
    """Return one spelling for "mcg/L" and "µg/l", and one for "day" and "days"."""
    unit = re.sub(r"[ ^*×\[\]]|\{\w*\}", "", unit)  # UCUM has remarks in braces: "{beats}/min"
    parts = re.sub(r"^x?10e?(?=\d+/)", "10^", unit).split("/")
    parts = [part.removesuffix("s") if len(part) > 2 else part for part in parts]
    return "/".join(_SPELLINGS.get(part, part) for part in parts) or unit


def _is_other_side(first: str, quantity: Quantity) -> bool:
    """Return whether one number would merge two bounds, such as the groups "<65" and ">=65"."""
    known = split_quantity(first) if quantity.bound else None
    return (
        known is not None
        and known.digits == quantity.digits
        and known.bound not in ("", quantity.bound)
    )


def _once(reading: Reading, topic: str, notice: str) -> Reading:
    value, form, _ = reading
    if topic in form.noticed:
        return reading
    return Reading(value, form._replace(noticed=(*form.noticed, topic)), notice)
