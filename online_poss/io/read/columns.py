"""From records to events: what each column holds, and so what each cell means."""

import collections
import contextlib
import copy
import itertools
import re
from collections.abc import Callable, Collection, Iterable
from operator import call
from typing import Any

from online_poss.features import words
from online_poss.features.kinds import Nominal, Numeric
from online_poss.features.values import show
from online_poss.io.read import numbers
from online_poss.io.read.delimited import Dashes
from online_poss.io.read.labels import Labels
from online_poss.io.read.names import MAX_COLUMNS, Name, Names, families
from online_poss.io.read.records import Record

NUMBER, FLAG, TEXT, DATE = "numbers", "yes and no", "text", "dates"
_OTHER = " (other)"  # no column's key has a space, so this makes a name of its own
_MEMO_CELLS, _MEMO_LENGTH = 100_000, 100  # which keeps the memo under about 30 MB
_MANY_CATEGORIES = 500  # more than any clinic's wards or common diagnoses
_TOTALS = ("total", "totals", "grand total")
_PLAIN_NUMBER = re.compile(r"-?\d++\.?\d*+").fullmatch


class Columns:
    """Turns records into dicts for a `LiveStream`.

    A column's first value settles whether it holds numbers, yes and no, text or dates. Names and
    categories are folded to lower case. A cell's meaning is worked out once and then looked up.

    Attributes
    ----------
    ignored, nominal
        The columns to leave out, and those whose numbers are codes.
    missing
        What stands for a missing value.
    group
        A column that the stream needs even if it is ignored.
    awaited
        Columns that a flag has named, and that have yet to be met.
    decimal
        The decimal mark of the input being read; None until a number has shown it.
    """

    def __init__(self, target: str, id: str | None, *, numeric_target: bool = False) -> None:
        self.target, self.id, self.numeric_target = target, id, numeric_target
        self.ignored: set[str] = set()
        self.nominal: set[str] = set()
        self.missing = numbers.MissingCodes()
        self.group: str | None = None
        self.awaited: set[str] = set()
        self.kinds: dict[str, str] = {}
        self.labels = Labels()
        self.decimal: str | None = None
        self.notify: Callable[[str], None] = lambda message: None
        self._first: dict[str, str] = {}  # of each text column, to show when a number turns up
        self._separator: str | None = None
        self._numeric: set[str] = set()  # columns that are known not to be text
        self._signed: set[str] = set()  # those that are known to hold "+", and so "-"
        self._dashed: set[str] = set()  # those whose "-" was taken for a gap before any value
        self._names = Names({})
        self._spellings: dict[str, str] = {}  # a loaded model's own
        self._categories: dict[str, dict[str, Any]] = {}
        self._noticed: set[str] = set()
        self._before: tuple[dict[str, Any], str | None] | None = None
        self._compound: set[str] = set()  # keys whose cells may give features of other names
        self._forget()

    def adopt(self, features: Iterable[Numeric | Nominal], labels: Iterable[Any]) -> None:
        """Spell names, categories and labels as a model that has learned already does."""
        self.labels.adopt(labels)
        for feature in features:
            if not isinstance(feature.name, str) or feature.name.endswith(_OTHER):
                continue
            name = words.column_key(feature.name)
            self._spellings[name] = feature.name
            if isinstance(feature, Numeric):
                self._numeric.add(name)
                continue
            keys = [words.category_key(words.fold(str(value))) for value in feature.categories]
            self._categories[name] = dict(zip(keys, feature.categories, strict=True))
            self.kinds.setdefault(name, TEXT)
            if any(map(words.is_numeral, keys)):
                self.nominal.add(name)

    def declare(
        self, ignored: Collection[str], nominal: Collection[str], missing: Collection[str] = ()
    ) -> None:
        """Add to the columns that are left out or nominal, and to the codes for a missing value."""
        for name in {*ignored, *nominal} & {self.target, self.id}:
            raise ValueError(f"column {show(name)} is the target or the id, and so not a feature")
        for name in nominal:
            if name in self._numeric or self.kinds.get(name) in (NUMBER, FLAG):
                raise ValueError(
                    f"column {show(name)} has been learned as numbers; to read it as nominal, "
                    "start a new state"
                )
        self.ignored.update(ignored)
        self.nominal.update(nominal)
        self.kinds |= dict.fromkeys(nominal, TEXT)
        self.missing = numbers.MissingCodes({*self.missing.codes, *missing})

    @property
    def familiar(self) -> set[str]:
        """The keys of the feature columns that have been met."""
        return {*self.kinds, *self._spellings} - {self.target}

    def keys(self, names: tuple[Name, ...]) -> tuple[str, ...]:
        """Return each column's key. A flag that names a column also means its twins and parts."""
        keys = list(self._names.keys(names, (self.target, self.id), self.notify))
        self.awaited.difference_update(keys)
        for i, name in enumerate(names):
            if (len(name) > 1 or "#" in keys[i]) and keys[i] not in (self.target, self.id):
                self.awaited.difference_update(wider := families(name))
                if ignored := self.ignored.intersection(wider):
                    keys[i] = min(ignored)
                elif self.nominal.intersection(wider):
                    self.declare((), [keys[i]])
        return tuple(keys)

    def begin(self, separator: str | None, decimal: str | None, preview: list[Record]) -> None:
        """Prepare for an input.

        Its first records settle what a single cell cannot: whether "<5" at the top of a column is
        a category or a damaged number, whether "-" is a result or a gap, and what "1,234" means.
        """
        self._separator, self.decimal = separator, "." if separator is None else decimal
        for name, values in self._count(preview).items():
            if any(words.is_plus(words.fold(text)) for text in values if len(text) < 8):
                self._signed.add(name)
            is_label = name == self.target and not self.numeric_target
            if name and not is_label and name not in (self.id, *self.ignored, *self.nominal):
                is_numeric, mark = numbers.survey(values, self.missing)
                if is_numeric:
                    self._numeric.add(name)
                    self.decimal = self.decimal or mark
        self._forget()

    def labels_in(self, preview: list[Record]) -> list[str]:
        """Return the labels in some records, the commonest first."""
        common = self._count(preview, only=self.target)[self.target].most_common()
        return [text for text, _ in common if words.fold(text) not in self.missing]

    def read(self, names: tuple[Name, ...], cells: list[Any]) -> dict[str, Any] | None:
        """Return a record's event and label; None for a row of dashes that is only a rule."""
        self._before = None
        if type(cells) is Dashes and not self._has_signs():
            self._notice(
                "-",
                "a row of dashes is passed over; if its '-' are results, name the other class "
                "with --positive +, and their columns with --nominal",
            )
            return None
        if names is not self._layout:
            self._arrange(names)
        row = dict(zip(self._keys, map(call, self._readers, cells)))  # noqa: B905
        row.pop("", None)
        for key in self._compound:
            if type(row.get(key)) is dict:
                row |= row.pop(key)
        first = self._columns[0] if cells else ""
        is_case = row.get(self.target) is not None or not first or first in self.nominal
        if not is_case and words.fold(str(cells[0])) in _TOTALS:
            raise ValueError(
                f"{show(cells[0])} in column {show(first)} seems to start a row of totals; "
                f"if it is a category, give --nominal {first}"
            )
        if self._before is not None:
            self._forget()
        return row

    def undo(self) -> None:
        """Forget what the last record showed, since it was refused."""
        if self._before is not None:
            self.restore(self._before[0])
            self.decimal, self._before = self._before[1], None

    def export_flags(self) -> dict[str, list[str]]:
        return {
            "ignored": sorted(self.ignored),
            "nominal": sorted(self.nominal),
            "missing": sorted(self.missing.codes),
        }

    def restore_flags(self, state: dict[str, Any]) -> None:
        self.ignored, self.nominal = set(state["ignored"]), set(state["nominal"])
        self.missing = numbers.MissingCodes(state["missing"])

    def export(self) -> dict[str, Any]:
        """Return what the cells have shown. `export_flags` has what the user declared."""
        return {
            "kinds": dict(self.kinds),
            "first": dict(self._first),
            "twins": Names(self._names.twins).twins,
            "labels": [list(pair) for pair in self.labels.spellings.items()],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.kinds = state["kinds"] | dict.fromkeys(self.nominal, TEXT)
        self._first, self._names = dict(state["first"]), Names(state["twins"])
        self.labels.spellings = dict(state["labels"])
        self._forget()

    def copy(self) -> "Columns":
        """Return columns that read as these do, and whose reading leaves these unchanged."""
        twin = copy.copy(self)
        twin.labels, twin.nominal = self.labels.copy(), set(self.nominal)
        twin._noticed, twin._dashed = set(self._noticed), set(self._dashed)
        twin.restore(self.export())
        return twin

    def _count(
        self, preview: list[Record], only: str | None = None
    ) -> dict[str, collections.Counter[str]]:
        values: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
        rows = (record for record in preview if type(record[1]) is not Dashes)
        for names, records in itertools.groupby(rows, key=lambda record: record[0]):
            columns = zip(*(cells for _, cells in records), strict=True)
            with contextlib.suppress(ValueError):  # reported when its turn comes
                for name, column in zip(self.keys(names), columns, strict=True):
                    if only in (None, name):
                        values[name].update([cell for cell in column if type(cell) is str])
        return values

    def _has_signs(self) -> bool:
        firsts = [words.fold(text) for text in self._first.values()]
        is_labelled = self.labels.has("+") or self.labels.has("-")
        return bool(self._signed) or is_labelled or "-" in firsts or any(map(words.is_plus, firsts))

    def _forget(self) -> None:
        self._memo: dict[tuple[str, Any], Any] = {}
        self._distinct = collections.Counter[str]()
        self._layout: tuple[Name, ...] | None = None

    def _arrange(self, names: tuple[Name, ...]) -> None:
        self._columns = self.keys(names)
        self._keys = ["" if self._is_left_out(name) else self._key(name) for name in self._columns]
        self._readers = [self._reader(name) for name in self._columns]
        self._layout = names

    def _key(self, name: str) -> str:
        return self._spellings.get(name, name)

    def _is_left_out(self, name: str) -> bool:
        return (name in self.ignored and name != self.group) or self.kinds.get(name) == DATE

    def _reader(self, name: str) -> Callable[[Any], Any]:
        """Return the function that gives the value of a cell in this column."""
        if not name:
            notice = "a column without a name is left out"
            return lambda cell: self._notice(name, notice) if cell else None
        if self._is_left_out(name):
            return len  # takes any cell, and is quick
        has_points = self.kinds.get(name) == NUMBER and self.decimal == "."
        memo, codes = self._memo, self.missing.numbers

        def read(cell: Any) -> Any:
            if type(cell) is list:
                is_feature = name not in (self.target, self.id)
                advice = f"; leave it out with --ignore {name}" * is_feature
                raise ValueError(f"column {show(name)} must hold single values, not a list{advice}")
            if has_points and _PLAIN_NUMBER(cell) and (number := float(cell)) not in codes:
                return number
            if name == self.id:
                return cell.strip() or None
            return memo[name, cell] if (name, cell) in memo else self._read_new(name, cell)

        return read

    def _read_new(self, name: str, cell: str) -> Any:
        value, kind = self._value(name, cell), self.kinds.get(name)
        if kind == FLAG and isinstance(value, str):
            other = self._key(name) + _OTHER
            self._notice(
                name,
                f"column {show(name)} has {show(value)} besides yes and no; such words are learned "
                f"as the categories of {show(other)}",
            )
            value = {other: value}
            self._compound.add(self._key(name))
        if len(self._memo) >= _MEMO_CELLS:
            self._memo.clear()
        if len(cell) <= _MEMO_LENGTH:
            self._memo[name, cell] = value
        self._distinct[name] += 1
        if self._distinct[name] == _MANY_CATEGORIES and kind == TEXT:
            self._notice(
                name,
                f"column {show(name)} has over {_MANY_CATEGORIES - 1} categories; if it holds "
                "dates, names or free text, leave it out with --ignore",
            )
        return None if kind == DATE else value

    def _value(self, name: str, cell: str) -> Any:
        word = words.fold(cell)
        if word in self.missing:
            if name == self.target and self.missing.is_code(word):
                self._notice(name, f"{show(cell)} in column {show(name)} is read as no label")
            return None
        if name in self.ignored:  # the group
            return words.category_key(word)
        if words.is_failure(word) and self.kinds.get(name) != TEXT:
            raise ValueError(numbers.not_a_number(cell, word, name, is_target=False))
        if name == self.target and not self.numeric_target:
            if self.labels.find(cell) not in self.labels.spellings:
                self._will_change()
            return self.labels.read(cell)
        kind = self.kinds.get(name)
        numeric = name in self._numeric or name == self.target
        # Until a column's kind is settled, "none" may be its first category, but "-" tells nothing.
        is_text = kind == TEXT or (word == "none" and not (kind or numeric))
        is_text |= word != "none" and name in self._signed and not (kind or numeric)
        if word in words.NUMBER_BLANKS and not is_text:
            if word == "-" and not kind:
                self._dashed.add(name)
            return None
        kind = kind or self._settle(name, cell, word, numeric)
        if kind == NUMBER:
            return self._number(name, cell, word)
        if kind == FLAG and (side := words.truth(words.label_key(word))) is not None:
            return float(side)
        if kind != DATE and name not in self.nominal and words.is_numeral(word):
            raise ValueError(self._number_among_words(name, kind, cell))
        category = words.category_key(word)
        return self._categories.get(name, {}).get(category, category)

    def _number_among_words(self, name: str, kind: str, cell: str) -> str:
        first = self._first.get(name)
        problem = f"column {show(name)} has held {kind}{f', such as {show(first)}' * bool(first)}"
        advice = f"correct one of them, or read both as categories with --nominal {name}"
        if first and words.parse_number(words.fold(first)):
            advice = f"start a new state with --missing {first.strip()}"
        return f"{problem}, but {show(cell)} is a number; {advice}"

    def _settle(self, name: str, cell: str, word: str, numeric: bool) -> str:
        if len(self.kinds) >= MAX_COLUMNS:
            raise ValueError(f"column {show(name)} is past the limit of {MAX_COLUMNS:,} columns")
        self._will_change()
        if word in words.FLAGS and name != self.target:
            kind = FLAG
        elif numeric or words.is_numeral(word):
            kind = NUMBER
        elif words.is_date(word):
            kind = DATE
            self.notify(
                f"column {show(name)} holds dates or times, such as {show(cell)}, and is left out"
            )
        else:
            kind, self._first[name] = TEXT, cell
            if words.is_quantity(word):
                self.notify(
                    f"column {show(name)} is read as categories, since {show(cell)} is not a "
                    "plain number"
                )
            if words.is_plus(word) and name in self._dashed:
                self.notify(
                    f"column {show(name)} has {show(cell)}, so '-' is a category from here on; "
                    f"before, it was read as missing, which --nominal {name} prevents"
                )
        self.kinds[name] = kind
        return kind

    def _number(self, name: str, cell: str, word: str) -> float:
        if (parsed := words.parse_number(word)) is None:
            raise ValueError(numbers.not_a_number(cell, word, name, is_target=name == self.target))
        where = f"{show(cell)} in column {show(name)}"
        decimal = numbers.check_mark(word, parsed[1], where, self.decimal, self._separator)
        if decimal != self.decimal:
            self._will_change()
            self.decimal = decimal
        return parsed[0]

    def _will_change(self) -> None:
        if self._before is None:
            self._before = self.export(), self.decimal

    def _notice(self, name: str, message: str) -> None:
        if name not in self._noticed:
            self._noticed.add(name)
            self.notify(message)
