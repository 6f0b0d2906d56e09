"""The value of each cell, given the kind of its column."""

import collections
import contextlib
import json
import math
import re
from functools import partial
from typing import Any

from online_poss.features import lab, words
from online_poss.features.values import FeatureError, show
from online_poss.io.read import numbers
from online_poss.io.read.kinds import DATE, FLAG, LIST, NUMBER, TEXT, ColumnKinds

_MANY_CATEGORIES = 500  # more than any clinic's wards or common diagnoses
_MAX_MERGERS = 5  # notices for one column, after which the user has seen the point
_CODE = re.compile(r"0\d[\d.]*|\d+E\d+|\d{16,}")  # which a number would not give back
_WHOLE = re.compile(r"-?+(?:[1-9][0-9]{0,14}+|0)")  # a plain number, which no code looks like
_DECIMAL = re.compile(_WHOLE.pattern + r"(?:\.[0-9]++)?+")
_MEMO_CELLS, _MEMO_LENGTH = 100_000, 100  # which keeps the memo under about 30 MB
_NEW = object()

Place = tuple[int, str, str]  # a column's position in a record, its key, and its name in the model


class Cells(ColumnKinds):
    """Reads cells as numbers, categories, labels or lists."""

    def __init__(self, target: str, *, numeric_target: bool) -> None:
        super().__init__(target, numeric_target=numeric_target)
        self._written: dict[str, dict[Any, str]] = collections.defaultdict(dict)  # first spellings
        self._clear_memos()

    def values(self, places: list[Place], cells: list[Any]) -> dict[str, Any]:
        """Return the features that some cells of a record give."""
        row: dict[str, Any] = {}
        plain, codes = self._plain, self.missing.numbers
        has_points = self.decimal == "." or (self._is_typed and not self.decimal)
        is_plain = (_DECIMAL if has_points else _WHOLE).fullmatch
        for position, name, key in places:
            if type(cell := cells[position]) is list:
                row |= self._list(name, cell)
            elif name in plain and is_plain(cell) and (number := float(cell)) not in codes:
                row[key] = number
            else:
                value = self._memo.get((name, cell), _NEW)
                value = self._read_new(name, cell) if value is _NEW else value
                if type(value) is dict:
                    row |= value
                else:
                    row[key] = value
        return row

    def with_point(self, name: str, cell: str) -> str:
        """Return a cell with any number in it written so that a point is its decimal mark."""
        if not (quantity := lab.measurement(lab.fold(cell))):
            return cell
        number = self._read_digits(name, cell, quantity.digits)
        if words.parse_number(quantity.digits).get(".") == number:
            return cell
        text = lab.fold(cell, keep_case=True)
        return re.sub(re.escape(quantity.digits), repr(number), text, count=1, flags=re.IGNORECASE)

    def _read_new(self, name: str, cell: str) -> Any:
        """Return the value of a cell and remember it, since finding it takes up to 30 µs."""
        if self.kinds.get(name) == DATE:
            return {}
        value, kind = self._value(name, cell), self.kinds.get(name)
        if len(self._memo) >= _MEMO_CELLS:
            self._memo.clear()
        if len(cell) <= _MEMO_LENGTH and kind != LIST:
            self._memo[name, cell] = value
        form = self.forms.get(name, lab.Form())
        if kind == NUMBER and not form.first and ("unit" in form.noticed or not form.unit):
            self._plain.add(name)
        return value

    def _clear_memos(self) -> None:
        self._memo: dict[tuple[str, str], Any] = {}
        self._plain: set[str] = set()  # columns in which a plain number changes nothing

    def _value(self, name: str, cell: str) -> Any:
        """Return the value of a cell. One such as "120/80" gives a dict of features instead."""
        word, kind = lab.fold(cell), self.kinds.get(name)
        if word in self.missing:
            if name == self.target and self.missing.is_code(word):
                self.notice(name, "code", f"{_where(name, cell)} is read as no label")
            return None
        if words.is_failure(word) and kind != TEXT:
            raise ValueError(numbers.not_a_number(cell, word, name, is_target=False))
        if name == self.target and not self.numeric_target:
            if self.labels.find(cell) not in self.labels.spellings:
                self._will_change()
            return self._watch_case(name, cell, self.labels.read(cell))
        if kind in (None, LIST) and name != self.target and (texts := _as_list(cell)) is not None:
            return self._list(name, texts)
        if word in words.NUMBER_BLANKS and self._is_gap(name, word):
            return None
        kind = kind or self._settle(name, cell)
        if kind == NUMBER:
            return self._measurement(name, cell, word)
        if kind == LIST:
            return self._list(name, [cell])
        return {} if kind == DATE else self._category(name, cell, word)

    def _measurement(self, name: str, cell: str, word: str) -> Any:
        form = self.forms.get(name, lab.Form())
        if name == self.target and (quantity := lab.split_quantity(word)) and quantity.bound:
            problem = f"{_where(name, cell)} is not a number, but a bound, which no target may be"
            raise ValueError(f"{problem}; {numbers.as_missing(cell)}")
        if words.is_numeral(word) and not lab.is_pressure(form.first):
            form = form._replace(first="")  # so it is no column of categories
        number = partial(self._number, name, cell)
        try:
            reading = lab.read_text(self.model_name(name), cell, form, number)
        except FeatureError as error:
            raise ValueError(_with_flag(str(error), name)) from None
        if reading is not None:
            return self._keep(name, reading)
        if words.parse_number(word):  # an infinity, which is for the model to refuse
            return self._number(name, cell, word)
        raise ValueError(numbers.not_a_number(cell, word, name, is_target=name == self.target))

    def _number(self, name: str, cell: str, digits: str) -> float | None:
        number = self._read_digits(name, cell, digits)
        if _CODE.fullmatch(cell.strip()):
            advice = f"if it is a code, start again with --nominal {name}"
            self.notice(
                name, "code", f"{_where(name, cell)} is read as the number {number:.15g}; {advice}"
            )
        return None if number in self.missing.numbers else number

    def _read_digits(self, name: str, cell: str, digits: str) -> float:
        """Return the value of a cell's digits, and learn the input's decimal mark from them."""
        where, readings = _where(name, cell), words.parse_number(digits)
        if self._is_typed and words.is_numeral(cell) and "," not in cell:
            number = float(cell)
        else:
            number, mark = lab.read_digits(
                digits, where, self.decimal, point_may_group=self._point_may_group
            )
            if mark != self.decimal:
                self._will_change()
                self.decimal = mark
        is_in_doubt = len(set(readings.values())) > 1 and (self.decimal or ".") not in digits
        if is_in_doubt or (math.isfinite(number) and not words.is_numeral(digits)):
            self.notice(name, "thousands", f"{where} is read as the number {number:.15g}")
        return number

    def _list(self, name: str, texts: list[Any]) -> dict[str, float]:
        is_free = not self._holds_numbers(name) and self.kinds.get(name, LIST) == LIST
        if not (is_free and lab.is_word_list(texts)):
            advice = f"; leave it out with --ignore {name}" * (name != self.target)
            raise ValueError(
                f"column {show(name)} must hold single values, or else only lists of words{advice}"
            )
        if name not in self.kinds:
            self._set_kind(name, LIST)
        return self._keep(name, lab.read_list(name, texts, self.forms.get(name, lab.Form())))

    def _keep(self, name: str, reading: lab.Reading) -> Any:
        """Return a reading's value, keep the form that it shows, and give its notice."""
        if reading.form != self.forms.get(name, lab.Form()):
            self._will_change()
            self.forms[name] = reading.form
        if reading.notice:
            self.notify(_with_flag(f"column {reading.notice}", name))
        return reading.value

    def _category(self, name: str, cell: str, word: str) -> Any:
        kind = self.kinds[name]
        if kind == FLAG and (side := words.truth(words.label_key(word))) is not None:
            return float(side)
        if name not in self.nominal and words.is_numeral(word):
            raise ValueError(numbers.among_words(cell, name, kind, self._first.get(name)))
        key = self._category_key(name, cell, is_code=self.exact_codes)
        category = self._watch_case(name, cell, self._categories.get(name, {}).get(key, key))
        if kind == FLAG:
            other = lab.part_name(self.model_name(name), "other")
            self.notice(
                name,
                "other",
                f"column {show(name)} has {show(category)} besides yes and no; such words are "
                f"learned as the categories of {show(other)}",
            )
            return {other: category}
        if len(self._written[name]) == _MANY_CATEGORIES:
            self.notice(
                name,
                "many",
                f"column {show(name)} has over {_MANY_CATEGORIES - 1} categories; if it holds "
                "dates, names or free text, leave it out with --ignore",
            )
        return category

    def _watch_case(self, name: str, cell: str, value: Any) -> Any:
        """Return a category or a label, and say so if it was written in another case before."""
        written, text = self._written[name], words.fold(cell, keep_case=True)
        if len(written) < _MANY_CATEGORIES:
            written.setdefault(value, text)
        first = written.get(value, text)
        if first != text and first.casefold() == text.casefold() and words.truth(text) is None:
            said = sum(column == name for column, _ in self._noticed)
            if said < _MAX_MERGERS:
                self.notice(
                    name,
                    f"case of {text}",
                    f"{_where(name, text)} is read as the same as {show(first)}; "
                    f"to keep them apart, start again with --keep-case {name}",
                )
        return value


def _where(name: str, cell: str) -> str:
    return f"{show(cell)} in column {show(name)}"


def _with_flag(message: str, name: str) -> str:
    return message.replace(lab.AS_NOMINAL, f"give --nominal {name}")


def _as_list(cell: str) -> list[str] | None:
    """Return the words of a JSON list that is written in a table's cell; None for other text."""
    if cell == "[]" or cell.startswith('["'):
        with contextlib.suppress(ValueError, RecursionError):
            return texts if lab.is_word_list(texts := json.loads(cell)) else None
    return None
