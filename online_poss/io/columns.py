"""From records to events: what each column holds, and so what each cell means."""

import collections
import itertools
from collections.abc import Callable, Collection, Iterable
from operator import call
from typing import Any

from online_poss.features import words
from online_poss.features.kinds import Nominal, Numeric
from online_poss.features.values import show
from online_poss.io.labels import Labels
from online_poss.io.records import MAX_COLUMNS, Record

NUMBER, FLAG, TEXT, DATE = "numbers", "yes and no", "text", "dates"
_OTHER = " (other)"  # no column's key has a space, so this makes a name of its own
_MEMORY = 1_000_000  # cells whose meaning is kept at hand, over all columns
_MANY_CATEGORIES = 500
_TOTALS = ("total", "totals", "grand total")


Reader = Callable[[Any], Any]  # gives a cell's value, or raises if that takes a closer look


class Columns:
    """Turns records into dicts for a `LiveStream`.

    A column's first value settles whether it holds numbers, yes and no, text or dates. Names and
    categories are folded to lower case. Every cell's meaning is worked out once and then looked up.

    Attributes
    ----------
    ignored, nominal
        The columns to leave out, and those whose numbers are codes.
    decimal
        The decimal mark of the input being read; None until a number has shown it.
    """

    def __init__(self, target: str, id: str | None, *, numeric_target: bool = False) -> None:
        self.target, self.id, self.numeric_target = target, id, numeric_target
        self.ignored: set[str] = set()
        self.nominal: set[str] = set()
        self.kinds: dict[str, str] = {}
        self.labels = Labels()
        self.decimal: str | None = None
        self.notify: Callable[[str], None] = lambda message: None
        self._first: dict[str, str] = {}  # of each text column, to show when a number turns up
        self._separator: str | None = None
        self._numeric: set[str] = set()  # columns that are known not to be text
        self._names: dict[str, str] = {}  # a loaded model's own spellings
        self._categories: dict[str, dict[str, Any]] = {}
        self._noticed: set[str] = set()
        self._before: tuple[dict[str, Any], str | None] | None = None
        self._forget()

    def adopt(self, features: Iterable[Numeric | Nominal], labels: Iterable[Any]) -> None:
        """Spell names, categories and labels as a model that has learned already does."""
        self.labels.adopt(labels)
        for feature in features:
            if not isinstance(feature.name, str) or feature.name.endswith(_OTHER):
                continue
            name = words.column_key(feature.name)
            self._names[name] = feature.name
            if isinstance(feature, Numeric):
                self._numeric.add(name)
                continue
            keys = [words.category_key(words.fold(str(value))) for value in feature.categories]
            self._categories[name] = dict(zip(keys, feature.categories, strict=True))
            self.kinds.setdefault(name, TEXT)
            if any(map(words.is_number, keys)):
                self.nominal.add(name)

    def declare(self, ignored: Collection[str], nominal: Collection[str]) -> None:
        """Add to the columns that are left out, and to those whose numbers are codes."""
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

    @property
    def familiar(self) -> set[str]:
        """The feature columns that have been met."""
        return {*self.kinds, *self._names} - {self.target}

    def begin(self, separator: str | None, decimal: str | None, preview: list[Record]) -> list[str]:
        """Prepare for an input, and give the labels in its first records, the commonest first.

        The preview settles what a single cell cannot: whether "<5" at the top of a column is a
        category or a damaged number, and what "1,234" means.
        """
        self._separator, self.decimal = separator, "." if separator is None else decimal
        values: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
        for names, records in itertools.groupby(preview, key=lambda record: record[0]):
            columns = zip(*(cells for _, cells in records), strict=True)
            for name, column in zip(names, columns, strict=True):
                values[name].update([cell for cell in column if type(cell) is str])
        labels = collections.Counter() if self.numeric_target else values.pop(self.target, None)
        for name in [name for name in values if name and name not in self._undetected]:
            self._survey(name, values[name])
        self._forget()
        common = labels.most_common() if labels else []
        return [text for text, _ in common if words.fold(text) not in words.BLANKS]

    def read(self, names: tuple[str, ...], cells: list[Any]) -> dict[str, Any]:
        """The event and label of a record."""
        self._before = None
        if names is not self._layout:
            self._arrange(names)
        try:
            row = dict(zip(self._keys, map(call, self._readers, cells), strict=False))
        except (KeyError, ValueError, TypeError):
            return self._read_slowly(names, cells)
        row.pop("", None)
        return row

    def undo(self) -> None:
        """Forget what the last record showed, since it was refused."""
        if self._before is not None:
            self.restore(self._before[0])
            self.decimal, self._before = self._before[1], None

    def export(self) -> dict[str, Any]:
        return {
            "ignored": sorted(self.ignored),
            "nominal": sorted(self.nominal),
            "kinds": dict(self.kinds),
            "first": dict(self._first),
            "labels": [list(pair) for pair in self.labels.spellings.items()],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.ignored, self.nominal = set(state["ignored"]), set(state["nominal"])
        self.kinds, self._first = dict(state["kinds"]), dict(state["first"])
        self.labels.spellings = dict(state["labels"])
        self._forget()

    @property
    def _undetected(self) -> set[str | None]:
        return {self.id, *self.ignored, *self.nominal}

    def _survey(self, name: str, values: collections.Counter[str]) -> None:
        balance, marks = 0, collections.Counter[str | None]()
        for text, count in values.most_common(200):
            word = words.fold(text)
            if words.is_number(word):
                balance += count
                marks[None if words.may_be_thousands(word) else words.decimal_mark(word)] += count
            elif word not in words.BLANKS | words.NUMBER_BLANKS:
                balance -= count
        if marks and balance >= 0:
            self._numeric.add(name)
            if self.decimal is None and marks[","] != marks["."]:
                self.decimal = "," if marks[","] > marks["."] else "."

    def _forget(self) -> None:
        self._meanings: dict[str, dict[str, Any]] = collections.defaultdict(dict)
        self._layout: tuple[str, ...] | None = None
        self._room = _MEMORY

    def _arrange(self, names: tuple[str, ...]) -> None:
        self._keys = [
            "" if self._is_left_out(name) else self._names.get(name, name) for name in names
        ]
        self._readers = [self._reader(name) for name in names]
        self._layout = names

    def _is_left_out(self, name: str) -> bool:
        return not name or name in self.ignored or self.kinds.get(name) == DATE

    def _reader(self, name: str) -> Reader:
        if name and self._is_left_out(name):
            return len  # takes any cell, and is quick
        if name == self.id:
            return lambda cell: str.strip(cell) or None
        meanings = self._meanings[name]
        if self.kinds.get(name) != NUMBER or self.decimal != ".":
            return meanings.__getitem__
        if not meanings:
            return float
        return lambda cell: meanings[cell] if cell in meanings else float(cell)

    def _read_slowly(self, names: tuple[str, ...], cells: list[Any]) -> dict[str, Any]:
        row = {}
        for name, key, reader, cell in zip(names, self._keys, self._readers, cells, strict=True):
            try:
                row[key] = reader(cell)
            except (KeyError, ValueError, TypeError):
                if not self._is_left_out(name):
                    row |= self._read_new(name, key, cell)
                elif not name and cell:
                    self._notice(name, "a column without a name is left out")
        row.pop("", None)
        is_case = row.get(self.target) is not None or names[0] in self.nominal
        if not is_case and words.fold(str(cells[0])) in _TOTALS:
            raise ValueError(
                f"{show(cells[0])} in column {show(names[0])} seems to start a row of totals; "
                f"if it is a category, give --nominal {names[0]}"
            )
        if self._before is not None or self._room <= 0:
            self._forget()
        return row

    def _read_new(self, name: str, key: str, cell: Any) -> dict[str, Any]:
        if type(cell) is not str:
            raise ValueError(f"column {show(name)} must hold single values, not a list or object")
        value = self._value(name, cell)
        if self.kinds.get(name) == FLAG and isinstance(value, str):
            self._notice(
                name,
                f"column {show(name)} has {show(value)} besides yes and no; such words are learned "
                f"as the categories of {show(key + _OTHER)}",
            )
            return {key + _OTHER: value}
        if self.kinds.get(name) == DATE:
            return {}
        meanings = self._meanings[name]
        if not meanings:
            self._layout = None  # the column may need another reader now
        if value not in _TOTALS:  # so that each such row is looked at
            meanings[cell] = value
        self._room -= 1 + len(cell) // 20
        if len(meanings) == _MANY_CATEGORIES and self.kinds.get(name) == TEXT:
            self._notice(
                name,
                f"column {show(name)} has over {_MANY_CATEGORIES - 1} categories; if it holds "
                "dates, names or free text, leave it out with --ignore",
            )
        return {key: value}

    def _value(self, name: str, cell: str) -> Any:
        word = words.fold(cell)
        if word in words.BLANKS:
            return None
        if name == self.target and not self.numeric_target:
            if self.labels.find(cell) not in self.labels.spellings:
                self._will_change()
            return self.labels.read(cell)
        kind = self.kinds.get(name)
        numeric = name in self._numeric or name == self.target
        # Until a column's kind is settled, "none" may be its first category, but "-" tells nothing.
        is_text = kind == TEXT or (word == "none" and not (kind or numeric))
        if word in words.NUMBER_BLANKS and not is_text:
            return None
        kind = kind or self._settle(name, cell, word, numeric)
        if kind == NUMBER:
            return self._number(name, cell, word)
        if kind == FLAG and (side := words.truth(words.label_key(word))) is not None:
            return float(side)
        if kind != DATE and name not in self.nominal and words.is_number(word):
            first = f", such as {show(self._first[name])}" if name in self._first else ""
            raise ValueError(
                f"column {show(name)} has held {kind}{first}, but {show(cell)} is a number; "
                f"correct one of them, or read both as categories with --nominal {name}"
            )
        category = words.category_key(word)
        return self._categories.get(name, {}).get(category, category)

    def _settle(self, name: str, cell: str, word: str, numeric: bool) -> str:
        if len(self.kinds) >= MAX_COLUMNS:
            raise ValueError(f"column {show(name)} is past the limit of {MAX_COLUMNS:,} columns")
        self._will_change()
        if word in words.FLAGS and name != self.target:
            kind = FLAG
        elif numeric or words.is_number(word):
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
        self.kinds[name] = kind
        return kind

    def _number(self, name: str, cell: str, word: str) -> float:
        where = f"{show(cell)} in column {show(name)}"
        if not words.is_number(word):
            codes = "" if name == self.target else f" (for codes, there is --nominal {name})"
            raise ValueError(f"{where} is not a number{codes}")
        mark = words.decimal_mark(word)
        if mark and self.decimal is None:
            # Semicolons come from countries where a point groups the thousands.
            if words.may_be_thousands(word) and (mark == "," or self._separator == ";"):
                raise ValueError(
                    f"{where} may be a decimal or be in thousands; give the decimal mark with "
                    "--decimal, and write thousands without a separator"
                )
            self._will_change()
            self.decimal = mark
        if mark and mark != self.decimal:
            raise ValueError(
                f"{where} has a {mark!r}, but the decimal mark here is {self.decimal!r}; use one "
                "mark, and write thousands without a separator"
            )
        return float(word.replace(",", "."))

    def _will_change(self) -> None:
        if self._before is None:
            self._before = self.export(), self.decimal

    def _notice(self, name: str, message: str) -> None:
        if name not in self._noticed:
            self._noticed.add(name)
            self.notify(message)
