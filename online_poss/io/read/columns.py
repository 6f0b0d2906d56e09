"""From records to events: which columns are read, and under which names."""

import collections
import contextlib
import copy
import itertools
import re
from collections.abc import Callable, Collection
from operator import call
from typing import Any

from online_poss.features import lab, words
from online_poss.features.values import show
from online_poss.io.read import numbers
from online_poss.io.read.cells import DATE, LIST, NUMBER, TEXT, Cells
from online_poss.io.read.delimited import Dashes, Remarked
from online_poss.io.read.names import Name, families
from online_poss.io.read.records import Record

_MEMO_CELLS, _MEMO_LENGTH = 100_000, 100  # which keeps the memo under about 30 MB
_TOTALS = ("total", "totals", "grand total")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d++)?").fullmatch

Reader = Callable[[Any], Any]


class Columns(Cells):
    """Turns records into dicts for a `LiveStream`, with names and categories in lower case.

    Attributes
    ----------
    id, patient, time
        The columns that say what a row is about. Their cells are handed on as text.
    long
        The columns of a test's name and its value. The value is read as a cell of that test.
    ignored
        The columns to leave out.
    group
        A column that the stream needs even if it is ignored.
    awaited
        Columns that a flag has named, and that have yet to be met.
    """

    def __init__(self, target: str, id: str | None, *, numeric_target: bool = False) -> None:
        super().__init__(target, numeric_target=numeric_target)
        self.id = id
        self.patient: str | None = None
        self.time: str | None = None
        self.long: tuple[str, str] | None = None
        self.ignored: set[str] = set()
        self.group: str | None = None
        self.awaited: set[str] = set()
        self._narrow: tuple[tuple[Name, ...], list[int]]  # long input's names, and its two places
        self._compound: set[str] = set()  # keys whose cells may give features of other names
        self._forget()

    @property
    def roles(self) -> set[str]:
        """The keys of the columns that are not features."""
        return {self.target, self.id, self.patient, self.time, *(self.long or ())} - {None}  # type: ignore[return-value]

    @property
    def familiar(self) -> set[str]:
        """The keys of the feature columns that have been met."""
        return {*self.kinds, *self._spellings} - {self.target}

    def declare(
        self,
        ignored: Collection[str],
        nominal: Collection[str],
        missing: Collection[str] = (),
        keep_case: Collection[str] = (),
    ) -> None:
        """Add to the columns that are left out, nominal or of exact case, and to missing codes."""
        for name in {*ignored, *nominal} & {self.target, self.id}:
            raise ValueError(f"column {show(name)} is the target or the id, and so not a feature")
        for name in nominal:
            if name in self._numeric or self.kinds.get(name, TEXT) not in (TEXT, DATE):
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

    def keys(self, names: tuple[Name, ...]) -> tuple[str, ...]:
        """Return each column's key. A flag that names a column also means its twins and parts."""
        keys = list(self._names.keys(names, roles := self.roles, self.notify))
        self.awaited.difference_update(keys)
        for i, name in enumerate(names):
            if (len(name) > 1 or "#" in keys[i]) and keys[i] not in roles:
                self.awaited.difference_update(wider := families(name))
                if ignored := self.ignored.intersection(wider):
                    keys[i] = min(ignored)
                elif self.nominal.intersection(wider):
                    self.declare((), [keys[i]])
        return tuple(keys)

    def begin(self, separator: str | None, decimal: str | None, preview: list[Record]) -> None:
        """Prepare for an input.

        Its first records settle what a single cell cannot: whether "<5" at the top of a column is
        a category or a number, whether "-" is a result or a gap, and what "1,234" means.
        """
        self._separator, self.decimal = separator, "." if separator is None else decimal
        others = self.roles - {self.target if self.numeric_target else None}
        surveys = []
        for name, values in self._count(preview).items():
            if any(words.is_plus(words.fold(text)) for text in values if len(text) < 8):
                self._signed.add(name)
            is_text = name in self.nominal or self.kinds.get(name) == TEXT
            if name and not (is_text or name in others or name in self.ignored):
                surveys.append(survey := numbers.survey(values, self.missing))
                if survey.has_numerals:
                    self._numeric.add(name)
                    if name not in self.kinds and numbers.may_be_dates(values):
                        self.notify(
                            f"column {show(name)} is read as numbers, but may hold a spreadsheet's "
                            f"dates; if it does, leave it out with --ignore {name}"
                        )
                elif survey.typical is not None:
                    self._typical[name] = survey.typical
        surveys.sort(key=lambda survey: not survey.has_numerals)  # plain numbers speak first
        self.decimal = self.decimal or next((s.mark for s in surveys if s.mark), None)
        self._forget()

    def labels_in(self, preview: list[Record]) -> list[str]:
        """Return the labels in some records, the commonest first."""
        common = self._count(preview, only=self.target)[self.target].most_common()
        return [text for text, _ in common if words.fold(text) not in self.missing]

    def times_in(self, preview: list[Record]) -> list[str]:
        """Return the distinct times in some records."""
        texts = self._count(preview, only=self.time)[self.time] if self.time else ()
        return [time for time in map(self._time, texts) if time]

    def is_second_header(self, record: Record) -> bool:
        """Return whether the row under the header gives units or captions, and is not a case."""
        cells = dict(zip(self.keys(record[0]), map(words.fold, record[1]), strict=True))
        filled = {name: word for name, word in cells.items() if word not in self.missing}
        is_labelled = self.target in filled
        units = [word for word in filled.values() if lab.is_unit(word.strip("()"))]
        is_plain = len(units) > 1 or re.search("[/%°]", "".join(units))  # "day" may be a shift
        if is_plain and len(units) == len(filled) and self.target in cells:
            return True
        captions = [word for name, word in filled.items() if name in self._numeric]
        is_value = [
            lab.measurement(w) or words.is_failure(w) or w in words.NUMBER_BLANKS for w in captions
        ]
        return len(captions) > is_labelled and not any(is_value)

    def read(self, names: tuple[Name, ...], cells: list[Any]) -> dict[str, Any] | None:
        """Return a record's event and label; None if it is not data, which a notice then says."""
        self._before = None
        if type(cells) is not list and not self._is_data(cells):
            return None
        if self.long:
            names, cells = self._widen(names, cells)
        if names is not self._layout:
            self._arrange(names)
        if cells and cells[0][:5] in ("Total", "TOTAL", "total", "Grand") and self._is_total(cells):
            return None
        row = dict(zip(self._keys, map(call, self._readers, cells)))  # noqa: B905
        row.pop("", None)
        for key in self._compound:
            if type(row.get(key)) is dict:
                row |= row.pop(key)
        if self._before is not None:
            self._forget()
        return row

    def undo(self) -> None:
        """Forget what the last record showed, since it was refused."""
        if self._before is not None:
            self.restore(self._before[0])
            self.decimal, self._before = self._before[1], None

    def export_flags(self) -> dict[str, Any]:
        return {
            "ignored": sorted(self.ignored),
            "nominal": sorted(self.nominal),
            "missing": sorted(self.missing.codes),
            "keep_case": sorted(self.keep_case),
            "exact_codes": self.exact_codes,
        }

    def restore_flags(self, state: dict[str, Any]) -> None:
        self.ignored, self.nominal = set(state["ignored"]), set(state["nominal"])
        self.missing = numbers.MissingCodes(state["missing"])
        self.keep_case, self.exact_codes = set(state["keep_case"]), state["exact_codes"]
        self.labels.keep_case = self.target in self.keep_case

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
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
        rows = (row for row in preview if type(row[1]) is not Dashes and row[1])
        for names, records in itertools.groupby(rows, key=lambda record: record[0]):
            table = [cells for _, cells in records]
            with contextlib.suppress(ValueError):  # reported when its turn comes
                columns = dict(zip(self.keys(names), zip(*table, strict=True), strict=True))
                for name in columns if only is None else columns.keys() & {only}:
                    values[name].update([cell for cell in columns[name] if type(cell) is not list])
                if self.long and columns.keys() >= set(self.long):
                    for test, cell in zip(*map(columns.__getitem__, self.long), strict=True):
                        if list not in (type(test), type(cell)):
                            values[words.column_key(test)][cell] += 1
        return values

    def _is_data(self, cells: list[str]) -> bool:
        """Return whether a row about which the parser had doubts is a case, and voice them."""
        if isinstance(cells, Remarked):
            self._notice("", cells.remark, cells.remark)
            return bool(cells)
        firsts = [words.fold(text) for text in self._first.values()]
        is_labelled = self.labels.has("+") or self.labels.has("-")
        if self._signed or is_labelled or "-" in firsts or any(map(words.is_plus, firsts)):
            return True
        advice = "name the other class with --positive +, and their columns with --nominal"
        self._notice("", "-", f"a row of dashes is passed over; if its '-' are results, {advice}")
        return False

    def _is_total(self, cells: list[Any]) -> bool:
        """Return whether a row sums up the others, and say so."""
        first, label = (
            self._columns[0],
            dict(zip(self._columns, cells, strict=True)).get(self.target),
        )
        is_case = (
            words.fold(str(label or "")) not in self.missing and self.kinds.get(first) != NUMBER
        )
        if is_case or first in self.nominal or words.fold(cells[0]) not in _TOTALS:
            return False
        self.notify(
            f"{show(cells[0])} in column {show(first)} seems to start a row of totals, which is "
            f"set aside; if it is a category, give --nominal {first}"
        )
        return True

    def _widen(self, names: tuple[Name, ...], cells: list[Any]) -> Record:
        """Return a record of long input as one with a column for its test."""
        if names is not self._narrow[0]:
            keys = self.keys(names)
            self._narrow = names, [keys.index(key) for key in self.long or () if key in keys]
        if len(places := self._narrow[1]) < 2:
            return names, cells
        test, value = (cells[i] for i in places)
        if type(test) is list or (value and not test.strip()):
            raise ValueError(f"the value {show(value)} has no single name of a test beside it")
        kept = [i for i in range(len(names)) if i not in places]
        # The outcome may have a column of its own as well as rows that name it.
        key = words.column_key(test)
        kept = [i for i in kept if cells[i] or words.column_key(names[i][-1]) != key]
        return (*[names[i] for i in kept], (test,)), [*[cells[i] for i in kept], value]

    def _forget(self) -> None:
        self._memo: dict[tuple[str, str], Any] = {}
        self._layouts: dict[tuple[Name, ...], tuple[tuple[str, ...], list[str], list[Reader]]] = {}
        self._layout: tuple[Name, ...] | None = None
        self._narrow = (), []

    def _arrange(self, names: tuple[Name, ...]) -> None:
        if names not in self._layouts:
            if len(self._layouts) * len(names) >= _MEMO_CELLS:
                self._layouts.clear()
            columns = self.keys(names)
            keys = ["" if self._is_left_out(name) else self._key(name) for name in columns]
            self._layouts[names] = columns, keys, [self._reader(name) for name in columns]
        self._columns, self._keys, self._readers = self._layouts[names]
        self._layout = names

    def _is_left_out(self, name: str) -> bool:
        is_needed = name == self.group or name in (self.patient, self.time)
        return (name in self.ignored and not is_needed) or self.kinds.get(name) == DATE

    def _reader(self, name: str) -> Reader:
        """Return the function that gives the value of a cell in this column."""
        if not name:
            notice = "a column without a name is left out"
            return lambda cell: self._notice("", "name", notice) if cell else None
        if self._is_left_out(name):
            return len  # takes any cell, and is quick
        if name in (self.id, self.patient, self.time):
            return lambda cell: self._role(name, cell)
        is_plain = self.kinds.get(name) == NUMBER and not self.forms.get(name, lab.Form()).first
        memo, codes, has_points = self._memo, self.missing.numbers, is_plain and self.decimal == "."

        def read(cell: Any) -> Any:
            if type(cell) is list:
                self._compound.add(self._key(name))
                return self._list(name, cell)
            if has_points and _PLAIN_NUMBER(cell) and (number := float(cell)) not in codes:
                return number
            return memo[name, cell] if (name, cell) in memo else self._read_new(name, cell)

        return read

    def _role(self, name: str, cell: Any) -> str | None:
        if type(cell) is list:
            raise ValueError(f"column {show(name)} must hold single values, not a list")
        return self._time(cell) if name == self.time else cell.strip() or None

    def _time(self, cell: str) -> str | None:
        if (word := words.fold(cell)) in words.BLANKS:
            return None
        return word.replace(",", ".") if words.is_numeral(word) else cell.strip()

    def _read_new(self, name: str, cell: str) -> Any:
        if name in self.ignored:  # the group
            value = None if (word := words.fold(cell)) in self.missing else words.category_key(word)
        elif type(value := self._value(name, cell)) is dict:
            self._compound.add(self._key(name))
        if len(self._memo) >= _MEMO_CELLS:
            self._memo.clear()
        if len(cell) <= _MEMO_LENGTH and self.kinds.get(name) != LIST:
            self._memo[name, cell] = value
        return value
