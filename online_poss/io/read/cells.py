"""What each column holds, and so what each of its cells means."""

import collections
import contextlib
import copy
import json
import math
import re
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any, Self

from online_poss.features import lab, words
from online_poss.features.kinds import Nominal, Numeric
from online_poss.features.lab_events import LabValues
from online_poss.features.values import FeatureError, show
from online_poss.io.read import numbers
from online_poss.io.read.labels import Labels
from online_poss.io.read.names import MAX_COLUMNS

NUMBER, FLAG, TEXT, DATE, LIST = "numbers", "yes and no", "text", "dates", "lists"
_MANY_CATEGORIES = 500  # more than any clinic's wards or common diagnoses
_MAX_MERGERS = 5  # notices for one column, after which the user has seen the point
_CODE = re.compile(r"0\d[\d.]*|\d+E\d+|\d{16,}")  # which a number would not give back
_WHOLE = re.compile(r"-?+(?:[1-9][0-9]{0,14}+|0)")  # a plain number, which no code looks like
_DECIMAL = re.compile(_WHOLE.pattern + r"(?:\.[0-9]++)?+")
_MEMO_CELLS, _MEMO_LENGTH = 100_000, 100  # which keeps the memo under about 30 MB
_NEW = object()

Counts = dict[str, collections.Counter[str]]  # how often each column has each cell
Place = tuple[int, str, str]  # a column's position in a record, its key, and its name in the model


class Cells:
    """Gives the values of cells, and remembers what the cells of each column have shown.

    A column's first value settles its kind: numbers, yes and no, text, dates or lists.

    Attributes
    ----------
    nominal, keep_case
        The columns whose numbers are codes, and those in which "Aa" and "AA" differ.
    exact_codes
        Whether the codes "2" and "2.0" differ. In a state from before format 3 they do not.
    missing
        What stands for a missing value.
    surveys
        What the first rows of an input have shown of each column that may hold numbers.
    decimal
        The decimal mark of the input being read; None until a number has shown it.
    """

    def __init__(self, target: str, *, numeric_target: bool) -> None:
        self.target, self.numeric_target = target, numeric_target
        self.nominal: set[str] = set()
        self.keep_case: set[str] = set()
        self.exact_codes = True
        self.missing = numbers.MissingCodes()
        self.kinds: dict[str, str] = {}
        self.forms: dict[str, lab.Form] = {}
        self.labels = Labels()
        self.surveys: dict[str, numbers.Survey] = {}
        self.decimal: str | None = None
        self.notify: Callable[[str], None] = lambda message: None
        self._first: dict[str, str] = {}  # of each text column, to show when a number turns up
        self._point_may_group = False
        self._is_typed = False  # whether the input stores numbers as such, as JSON does
        self._signed: set[str] = set()  # columns that are known to hold "+", and so "-"
        self._dashed: set[str] = set()  # those whose "-" was taken for a gap before any value
        self._learned: dict[str, Numeric | Nominal] = {}  # the features of a loaded model
        self._categories: dict[str, dict[str, Any]] = {}  # and how it spells their categories
        self._written: dict[str, dict[Any, str]] = collections.defaultdict(dict)
        self._noticed: set[tuple[str, str]] = set()
        self._before: tuple[dict[str, Any], str | None] | None = None
        self._forget()

    @property
    def familiar(self) -> set[str]:
        """The keys of the feature columns that have been met."""
        return {*self.kinds, *self._learned} - {self.target}

    @property
    def has_signs(self) -> bool:
        """Whether "+" or "-" is known to be a label, or a result in some column."""
        firsts = [words.fold(text) for text in self._first.values()]
        is_label = self.labels.has("+") or self.labels.has("-")
        return bool(self._signed) or is_label or "-" in firsts or any(map(words.is_plus, firsts))

    def model_name(self, name: str) -> str:
        """Return a column's name as the model spells it."""
        return str(self._learned[name].name) if name in self._learned else name

    def is_numeric(self, name: str) -> bool:
        """Return whether the model or the first rows show that a column does not hold text."""
        is_learned = isinstance(self._learned.get(name), Numeric)
        return is_learned or self.surveys.get(name, numbers.Survey()).has_numerals

    def declare_values(
        self, nominal: Collection[str], missing: Collection[str], keep_case: Collection[str]
    ) -> None:
        """Add to the nominal columns, the missing codes, and the columns that keep their case."""
        for name in nominal:
            if self.is_numeric(name) or self.kinds.get(name, TEXT) not in (TEXT, DATE):
                raise ValueError(
                    f"column {show(name)} has been learned as numbers; to read it as nominal, "
                    "start a new state"
                )
        for name in {*keep_case} - self.keep_case:
            if name in self._first or (name == self.target and self.labels.spellings):
                raise ValueError(
                    f"column {show(name)} has been learned in lower case; to keep its case, "
                    "start a new state"
                )
        self.nominal.update(nominal)
        self.keep_case.update(keep_case)
        self.labels.keep_case = self.target in self.keep_case
        self.kinds |= dict.fromkeys(nominal, TEXT)
        self.missing = numbers.MissingCodes({*self.missing.codes, *missing})

    def adopt(
        self, features: Iterable[Numeric | Nominal], labels: Iterable[Any], forms: list[Any]
    ) -> None:
        """Take on the names, categories, labels and units of a model that has learned."""
        for name, form in lab.restore_forms(forms).items():
            self.forms.setdefault(words.column_key(str(name)), form)
            self.kinds.setdefault(words.column_key(str(name)), NUMBER)
        self.labels.adopt(labels)
        for feature in features:
            if not isinstance(feature.name, str) or lab.is_part(feature.name):
                continue
            name = words.column_key(feature.name)
            self._learned[name] = feature
            if isinstance(feature, Numeric):
                continue
            if name not in self.kinds:  # a model without a state shows only how it was taught
                texts = {value for value in feature.categories if isinstance(value, str)}
                if len(set(map(str.casefold, texts))) < len(texts):
                    self.keep_case.add(name)
                numerals = set(filter(words.is_numeral, texts))
                if numerals and numerals == set(map(words.category_key, numerals)):
                    self.exact_codes = False
            known = self._categories[name] = {}
            for value in feature.categories:
                key = self._category_key(name, str(value), is_code=isinstance(value, str))
                known[key] = value
                if not isinstance(value, str):  # the code 2 may be written "2.0"
                    known[f"{key}.0"] = known[f"{key},0"] = value
            self.kinds.setdefault(name, TEXT)
            if any(map(words.is_numeral, known)):
                self.nominal.add(name)

    def share_units(self, model: LabValues) -> None:
        """Tell a model, which has only been given numbers, what units they were in."""
        model.forms |= {self.model_name(name): f for name, f in self.forms.items() if f.unit}

    def look_over(
        self, counts: Counts, separator: str | None, decimal: str | None, *, is_typed: bool
    ) -> None:
        """Prepare for an input. One that `is_typed` stores numbers as such, and not as text.

        Its first cells settle what a single one cannot: whether "<5" at the top of a column is a
        category or a number, whether "-" is a result or a gap, and what "1,234" means.
        """
        self._is_typed = is_typed
        self._point_may_group = separator == ";"  # as it does in the countries that use semicolons
        surveys = []
        for name, values in counts.items():
            if any(words.is_plus(words.fold(text)) for text in values if len(text) < 8):
                self._signed.add(name)
            if self.kinds.get(name) == TEXT or (name == self.target and not self.numeric_target):
                continue
            survey = self.surveys[name] = numbers.survey(values, self.missing, is_typed=is_typed)
            surveys.append(survey)
            if survey.has_numerals and name not in self.kinds and numbers.may_be_dates(values):
                self.notify(
                    f"column {show(name)} is read as numbers, but may hold a spreadsheet's "
                    f"dates; if it does, leave it out with --ignore {name}"
                )
        # Plain numbers speak first, unless their point is only how a stored number is given.
        surveys.sort(key=lambda survey: survey.mark != "," if is_typed else not survey.has_numerals)
        self.decimal = decimal or next((survey.mark for survey in surveys if survey.mark), None)
        self._forget()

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

    def commit(self) -> None:
        """Keep for good what the records so far have shown."""
        self._before = None

    def undo(self) -> None:
        """Forget what has been shown since the last `commit`, because a record was refused."""
        if self._before is not None:
            self.restore(self._before[0])
            self.decimal, self._before = self._before[1], None

    def copy(self) -> Self:
        """Return a twin that reads as this does, and whose reading leaves this unchanged."""
        twin = copy.copy(self)
        twin.labels, twin.nominal = self.labels.copy(), set(self.nominal)
        twin._noticed, twin._dashed = set(self._noticed), set(self._dashed)
        twin.restore(self.export())
        return twin

    def notice(self, name: str, topic: str, message: str) -> None:
        """Give a notice, unless this column has had one on this topic."""
        if (name, topic) not in self._noticed:
            self._noticed.add((name, topic))
            self.notify(message)

    def export(self) -> dict[str, Any]:
        """Return what the cells have shown, as against what the user has declared."""
        return {
            "kinds": dict(self.kinds),
            "forms": lab.export_forms(self.forms),
            "first": dict(self._first),
            "labels": [list(pair) for pair in self.labels.spellings.items()],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.kinds = state["kinds"] | dict.fromkeys(self.nominal, TEXT)
        self.forms = lab.restore_forms(state["forms"])
        self._first, self.labels.spellings = dict(state["first"]), dict(state["labels"])
        self._forget()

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
        """Return what `_value` gives, and spare later cells that work, which takes up to 30 µs."""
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

    def _forget(self) -> None:
        """Drop the two shortcuts, which hold only while nothing new has been shown."""
        self._memo: dict[tuple[str, str], Any] = {}
        self._plain: set[str] = set()  # columns in which a plain number changes nothing

    def _value(self, name: str, cell: str) -> Any:
        """Return the value of a cell, or a dict of features if it gives other ones than its own."""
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
        numeric = self.is_numeric(name) or name == self.target
        survey = self.surveys.get(name, numbers.Survey())
        # Until a column's kind is settled, "none" may be its first category, but "-" tells nothing.
        is_open = not (kind or numeric or survey.typical)
        is_text = kind == TEXT or (is_open and (word == "none" or name in self._signed))
        if word in words.NUMBER_BLANKS and not is_text:
            if word == "-" and not kind:
                self._dashed.add(name)
            return None
        kind = kind or self._settle(name, cell, survey, numeric)
        if kind == NUMBER:
            return self._measurement(name, cell, word)
        if kind == LIST:
            return self._list(name, [cell])
        return {} if kind == DATE else self._category(name, cell, word)

    def _settle(self, name: str, cell: str, survey: numbers.Survey, numeric: bool) -> str:
        """Give a column its kind, by its first cell and by what the first rows have shown."""
        word = lab.fold(cell)
        typical = word if survey.typical is None else survey.typical
        if word in words.FLAGS and name != self.target:
            return self._set_kind(name, FLAG)
        if numeric or words.is_numeral(word):
            return self._set_kind(name, NUMBER)
        if words.is_date(word):
            self.notify(
                f"column {show(name)} holds dates or times, such as {show(cell)}, and is left out"
            )
            return self._set_kind(name, DATE)
        if lab.is_lab_value(typical):
            self._will_change()
            self.forms[name] = lab.Form(first=typical)
            return self._set_kind(name, NUMBER)
        self._set_kind(name, TEXT)
        self._first[name] = cell
        if survey.units or lab.split_quantity(word):
            units = " and in ".join(map(show, survey.units))
            reason = f"has values in {units}" if units else "is not mostly numbers in a known unit"
            self.notify(
                f"column {show(name)} is read as categories, such as {show(cell)}, "
                f"since it {reason}"
            )
        if words.is_plus(word) and name in self._dashed:
            self.notify(
                f"column {show(name)} has {show(cell)}, so '-' is a category from here on; "
                f"before, it was read as missing, which --nominal {name} prevents"
            )
        return TEXT

    def _set_kind(self, name: str, kind: str) -> str:
        if len(self.kinds) >= MAX_COLUMNS:
            raise ValueError(f"column {show(name)} is past the limit of {MAX_COLUMNS:,} columns")
        self._will_change()
        self.kinds[name] = kind
        return kind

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
        is_free = not self.is_numeric(name) and name != self.target
        if not (lab.is_word_list(texts) and is_free and self.kinds.get(name, LIST) == LIST):
            advice = f"; leave it out with --ignore {name}" * (name != self.target)
            raise ValueError(
                f"column {show(name)} must hold single values, or else only lists of words{advice}"
            )
        if name not in self.kinds:
            self._set_kind(name, LIST)
        return self._keep(name, lab.read_list(name, texts, self.forms.get(name, lab.Form())))

    def _keep(self, name: str, reading: lab.Reading) -> Any:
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

    def _category_key(self, name: str, text: str, *, is_code: bool) -> str:
        word = words.fold(text, keep_case=name in self.keep_case)
        return word if is_code and words.is_numeral(word) else words.category_key(word)

    def _watch_case(self, name: str, cell: str, value: Any) -> Any:
        """Return a category or a label, and say so if it was written in another case before."""
        written, text = self._written[name], words.fold(cell, keep_case=True)
        first = (
            written.setdefault(value, text)
            if len(written) < _MANY_CATEGORIES
            else written.get(value, text)
        )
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

    def _will_change(self) -> None:
        """Keep what `undo` needs, before a cell shows something new."""
        self._before = self._before or (self.export(), self.decimal)
        self._forget()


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
