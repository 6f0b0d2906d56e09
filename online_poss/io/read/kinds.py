"""What each column holds: by the user's flags, by a loaded model, and by its first cells."""

import collections
import copy
from collections.abc import Callable, Collection, Iterable
from typing import Any, Self

from online_poss.features import lab, words
from online_poss.features.kinds import Nominal, Numeric
from online_poss.features.lab_events import LabValues
from online_poss.features.values import show
from online_poss.io.read import numbers
from online_poss.io.read.labels import Labels
from online_poss.io.read.names import MAX_COLUMNS

NUMBER, FLAG, TEXT, DATE, LIST = "numbers", "yes and no", "text", "dates", "lists"

Counts = dict[str, collections.Counter[str]]  # how often each column has each cell


class ColumnKinds:
    """Remembers what is known of each column.

    A column's first value settles its kind: numbers, yes and no, text, dates or lists.

    Attributes
    ----------
    ignored, nominal, keep_case
        The columns to leave out, those whose numbers are codes, and those where "Aa" is not "AA".
    exact_codes
        Whether the codes "2" and "2.0" differ. In a state from before format 3 they do not.
    missing
        What stands for a missing value.
    twins
        For each key that several columns share, how their names are written.
    surveys
        What the first rows of an input have shown of each column that may hold numbers.
    decimal
        The decimal mark of the input being read; None until a number has shown it.
    """

    def __init__(self, target: str, *, numeric_target: bool) -> None:
        self.target, self.numeric_target = target, numeric_target
        self.ignored: set[str] = set()
        self.nominal: set[str] = set()
        self.keep_case: set[str] = set()
        self.exact_codes = True
        self.missing = numbers.MissingCodes()
        self.kinds: dict[str, str] = {}
        self.forms: dict[str, lab.Form] = {}
        self.twins: dict[str, list[str]] = {}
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
        self._noticed: set[tuple[str, str]] = set()
        self._before: tuple[dict[str, Any], str | None] | None = None  # what `undo` goes back to

    @property
    def familiar(self) -> set[str]:
        """The keys of the feature columns that have been met."""
        return {*self.kinds, *self._learned} - {self.target}

    @property
    def has_signs(self) -> bool:
        """Whether "+" or "-" is known to be a label, or a result in some column."""
        firsts = [words.fold(text) for text in self._first.values()]
        is_label = "+" in self.labels.known or "-" in self.labels.known
        return bool(self._signed) or is_label or "-" in firsts or any(map(words.is_plus, firsts))

    def model_name(self, name: str) -> str:
        """Return a column's name as the model spells it."""
        return str(self._learned[name].name) if name in self._learned else name

    def is_numeric(self, name: str) -> bool:
        """Return whether the model or the first rows show that a column does not hold text."""
        return isinstance(self._learned.get(name), Numeric) or self._survey(name).has_numerals

    def declare(
        self,
        ignored: Collection[str],
        nominal: Collection[str],
        missing: Collection[str] = (),
        keep_case: Collection[str] = (),
    ) -> None:
        """Add to the columns that are left out, nominal or of exact case, and to missing codes."""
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
        self.ignored.update(ignored)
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
        """Give a model the units of its columns, which were taken off before it saw the numbers."""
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
            short = (text for text in values if len(text) < 8 and not text[-1:].isdecimal())
            if any(map(words.is_plus, map(words.fold, short))):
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
        self._clear_memos()

    def undo(self) -> None:
        """Forget what the last record has shown, because it was refused."""
        if self._before is not None:
            self.restore(self._before[0])
            self.decimal, self._before = self._before[1], None

    def copy(self) -> Self:
        """Return a copy that reads as this does, and whose reading leaves this unchanged."""
        other = copy.copy(self)
        other.labels, other.nominal = copy.copy(self.labels), set(self.nominal)
        other._noticed, other._dashed = set(self._noticed), set(self._dashed)
        other.restore(self.export())
        return other

    def notice(self, name: str, topic: str, message: str) -> None:
        """Give a notice, unless this column has had one on this topic."""
        if (name, topic) not in self._noticed:
            self._noticed.add((name, topic))
            self.notify(message)

    def export_flags(self) -> dict[str, Any]:
        """Return what the user has declared."""
        return {
            "ignored": sorted(self.ignored),
            "nominal": sorted(self.nominal),
            "missing": sorted(self.missing.codes),
            "keep_case": sorted(self.keep_case),
            "exact_codes": self.exact_codes,
        }

    def restore_flags(self, saved: dict[str, Any]) -> None:
        self.declare(saved["ignored"], saved["nominal"], saved["missing"], saved["keep_case"])
        self.exact_codes = saved["exact_codes"]

    def export(self) -> dict[str, Any]:
        """Return what the names and the cells have shown."""
        return {
            "kinds": dict(self.kinds),
            "forms": lab.export_forms(self.forms),
            "first": dict(self._first),
            "labels": [list(pair) for pair in self.labels.spellings.items()],
            "twins": dict(self.twins),
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self.kinds = saved["kinds"] | dict.fromkeys(self.nominal, TEXT)
        self.forms, self.twins = lab.restore_forms(saved["forms"]), dict(saved["twins"])
        self._first, self.labels.spellings = dict(saved["first"]), dict(saved["labels"])
        self._clear_memos()

    def _survey(self, name: str) -> numbers.Survey:
        return self.surveys.get(name, numbers.Survey())

    def _holds_numbers(self, name: str) -> bool:
        return name == self.target or self.is_numeric(name)

    def _is_gap(self, name: str, word: str) -> bool:
        """Return whether a word such as "none" or "-" is a missing value, and not a category."""
        if name in self.kinds:
            return self.kinds[name] != TEXT
        # Until a column's kind is settled, "none" may be its first category, but "-" tells nothing.
        is_open = not self._holds_numbers(name) and not self._survey(name).typical
        if is_open and (word == "none" or name in self._signed):
            return False
        if word == "-":
            self._dashed.add(name)
        return True

    def _settle(self, name: str, cell: str) -> str:
        """Give a column its kind, by its first cell and by what the first rows have shown."""
        word, survey = lab.fold(cell), self._survey(name)
        typical = word if survey.typical is None else survey.typical
        if word in words.FLAGS and name != self.target:
            return self._set_kind(name, FLAG)
        if self._holds_numbers(name) or words.is_numeral(word):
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

    def _category_key(self, name: str, text: str, *, is_code: bool) -> str:
        word = words.fold(text, keep_case=name in self.keep_case)
        return word if is_code and words.is_numeral(word) else words.category_key(word)

    def _will_change(self) -> None:
        """Keep a copy for `undo`. Call this before changing a kind, a form, a label or the mark."""
        self._before = self._before or (self.export(), self.decimal)
        self._clear_memos()

    def _clear_memos(self) -> None:
        """Let a subclass drop the results that it has kept, since they may no longer hold."""
