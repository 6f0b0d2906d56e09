"""Events in which a program has left lab values as text, read by the rule of `features.lab`."""

import functools
import re
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import Any

from online_poss.features import lab, words
from online_poss.features.values import Code, Event, plain, show

# True while the command or the service teaches. It has applied the rule already, knowing flags such
# as --nominal, so whatever text is left is a category. That must reach each member of a wrapper,
# and hold for cases that are learned long after they were read.
TEXT_IS_VETTED = ContextVar("text_is_vetted", default=False)

_READABLE = str, list
_MAX_FORMS = 10_000  # as many features as a model keeps
_DECIMAL = re.compile(r"-?(0|[1-9]\d{0,14})\.\d{1,20}")
_CATEGORIES, _LISTS = lab.Form(first="categories"), lab.Form(first="lists")

# Whether the feature of a name is numeric; None if it is new.
IsNumeric = Callable[[Hashable], bool | None]
Readings = dict[Hashable, lab.Reading]


@functools.lru_cache(maxsize=4_096)
def _starts_numbers(text: str) -> bool:
    return lab.is_lab_value(lab.fold(text))


def is_lab_text(value: Any) -> bool:
    """Return whether a value is text that starts a numeric feature. Digits alone do not."""
    is_short_text = isinstance(value, str) and len(value) <= lab.MAX_LENGTH
    return is_short_text and not isinstance(value, Code) and _starts_numbers(value)


class LabValues:
    """Turns the lab values of events into numbers, and remembers each feature's unit.

    A feature that is nominal stays so. A model therefore goes on with the reading that it began.
    """

    def __init__(self, saved: list[list[Any]] | None = None) -> None:
        self.forms: dict[Hashable, lab.Form] = lab.restore_forms(saved or [])

    def read(self, x: Event, is_numeric: IsNumeric) -> tuple[Event, Readings]:
        """Return an event with numbers for its lab values, and what `keep` should remember."""
        readings: Readings = {}
        if TEXT_IS_VETTED.get():
            return x, readings
        for name, value in x.items():
            if isinstance(value, _READABLE) and (reading := self._read(name, value, is_numeric)):
                readings[plain(name)] = reading
        if not readings:
            return x, readings
        x = dict(x)
        for name, (value, _, _) in readings.items():
            if type(value) is dict:
                del x[name]
            x |= value if type(value) is dict else {name: value}
        return x, {name: new for name, new in readings.items() if new.form != self.forms.get(name)}

    def keep(self, readings: Readings) -> list[str]:
        """Remember what an event that is learned has shown, and return the notices that are due."""
        self.forms |= {name: reading.form for name, reading in readings.items()}
        notices = (reading.notice for reading in readings.values() if reading.notice)
        advice = "name it in nominal_attributes"
        return sorted(f"feature {text}".replace(lab.AS_NOMINAL, advice) for text in notices)

    def merge(self, other: "LabValues") -> None:
        """Take in the forms of another model, unless a feature has another unit there."""
        for name, theirs in other.forms.items():
            lab.check_units(name, self.forms.get(name, theirs).unit, theirs.unit)
        known = {name: form for name, form in self.forms.items() if form.unit}
        self.forms = self.forms | other.forms | known

    def export(self) -> list[list[Any]]:
        return lab.export_forms(self.forms)

    def _read(self, name: Hashable, value: Any, is_numeric: IsNumeric) -> lab.Reading | None:
        if type(value) is list:
            return None
        if (form := self.forms.get(name)) is None:
            if (kind := is_numeric(name)) is False or not is_lab_text(value):
                return None
            if lab.is_part(str(name)):
                return None
            form = lab.Form(first="" if kind else lab.fold(value))
        if (word := words.fold(value)) in words.BLANKS or word in words.NUMBER_BLANKS:
            return lab.Reading(None, form)
        return lab.read_text(name, value, form)


class RowValues(LabValues):
    """Reads the rows of a stream, which come from tables and JSON.

    There a column that holds "<0.01" holds "0.05" as text too, and a value may be a list of words.
    A model may learn a row long after it came, so this remembers which features are categories.
    """

    def _read(self, name: Hashable, value: Any, is_numeric: IsNumeric) -> lab.Reading | None:
        form = self.forms.get(name)
        if form == _CATEGORIES or lab.is_part(str(name)):
            return None
        if form and form.first == _LISTS.first:
            if type(value) is not list and words.fold(value) in words.BLANKS:
                return lab.Reading(None, form)
            texts = value if type(value) is list else [str(value)]
            return lab.read_list(name, texts, form) if lab.is_word_list(texts) else None
        if form or (kind := is_numeric(name)) or (kind is None and is_lab_text(value)):
            return super()._read(name, value, is_numeric)
        if len(self.forms) >= _MAX_FORMS:
            return None
        if type(value) is list:
            is_new = kind is None and lab.is_word_list(value)
            return lab.read_list(name, value, _LISTS) if is_new else None
        if kind is None and not isinstance(value, Code) and _DECIMAL.fullmatch(value):
            notice = (
                f"{show(name)} has numbers written as text, such as {show(value)}, which are read "
                f"as numbers; if they are codes, {lab.AS_NOMINAL}"
            )
            return lab.Reading(float(value), lab.Form(first=value, mark="."), notice)
        return lab.Reading(value, _CATEGORIES)
