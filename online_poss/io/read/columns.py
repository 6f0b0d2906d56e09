"""From records to events: which columns are read, and under which names."""

import collections
import contextlib
import copy
import itertools
import re
from collections.abc import Callable, Collection
from operator import call
from typing import Any, NamedTuple

from online_poss.features import lab, words
from online_poss.features.values import show
from online_poss.io.read import numbers
from online_poss.io.read.cells import DATE, LIST, NUMBER, TEXT, Cells
from online_poss.io.read.delimited import Dashes, Remarked, Sentence
from online_poss.io.read.names import Name, families
from online_poss.io.read.records import Record

_MEMO_CELLS, _MEMO_LENGTH = 100_000, 100  # which keeps the memo under about 30 MB
_TOTALS = ("total", "totals", "grand total")
_WHOLE, _FRACTION = r"-?+(?:[1-9][0-9]{0,14}+|0)", r"(?:\.[0-9]++)?+"  # which no code looks like
_is_plain_number = re.compile(_WHOLE + _FRACTION).fullmatch

Reader = Callable[[Any], Any]


class Layout(NamedTuple):
    """How to read the records that have the same names.

    `keys` are the model's names for the `columns`, and "" for those that are left out.
    `readers_for` gives a reader for each of a record's cells.
    """

    names: tuple[Name, ...] | None
    columns: tuple[str, ...]
    keys: list[str]
    readers_for: Callable[[list[Any]], list[Reader]]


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
        self._numbers_below: set[str] = set()  # columns in which this input's first rows have them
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

    def begin(
        self,
        separator: str | None,
        decimal: str | None,
        preview: list[Record],
        *,
        is_typed: bool = False,
    ) -> None:
        """Prepare for an input. One that `is_typed` stores numbers as such, and not as text.

        Its first records settle what a single cell cannot: whether "<5" at the top of a column is
        a category or a number, whether "-" is a result or a gap, and what "1,234" means.
        """
        self.decimal, self._is_typed = "." if separator is None else decimal, is_typed
        self._point_may_group = separator == ";"  # as it does in the countries that use semicolons
        others = self.roles - {self.target if self.numeric_target else None}
        surveys, self._numbers_below = [], set()
        for name, values in self._count(preview).items():
            if any(words.is_plus(words.fold(text)) for text in values if len(text) < 8):
                self._signed.add(name)
            is_text = name in self.nominal or self.kinds.get(name) == TEXT
            if name and not (is_text or name in others or name in self.ignored):
                surveys.append(survey := numbers.survey(values, self.missing, is_typed=is_typed))
                if survey.has_numerals:
                    self._numeric.add(name)
                    self._numbers_below.add(name)
                    if name not in self.kinds and numbers.may_be_dates(values):
                        self.notify(
                            f"column {show(name)} is read as numbers, but may hold a spreadsheet's "
                            f"dates; if it does, leave it out with --ignore {name}"
                        )
                elif survey.typical is not None:
                    self._typical[name] = survey.typical
        # Plain numbers speak first, unless their point is only how a stored number is given.
        surveys.sort(key=lambda survey: survey.mark != "," if is_typed else not survey.has_numerals)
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
        captions = [word for name, word in filled.items() if name in self._numbers_below]
        return len(captions) > is_labelled and not any(map(numbers.may_be_value, captions))

    def read(self, names: tuple[Name, ...], cells: list[Any]) -> dict[str, Any] | None:
        """Return a record's event and label; None if it is not data, which a notice then says."""
        self._before = None
        if type(cells) is not list and not self._is_data(names, cells):
            return None
        if self.long:
            names, cells = self._widen(names, cells)
        if names is not self._layout.names:
            self._arrange(names)
        if cells and cells[0][:5] in ("Total", "TOTAL", "total", "Grand") and self._is_total(cells):
            return None
        _, _, keys, readers_for = self._layout
        row = dict(zip(keys, map(call, readers_for(cells), cells)))  # noqa: B905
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

    def _is_data(self, names: tuple[Name, ...], cells: list[str]) -> bool:
        """Return whether a row about which the parser had doubts is a case, and voice them."""
        if isinstance(cells, Sentence):
            key = next(key for key, cell in zip(self.keys(names), cells, strict=True) if cell)
            if key not in {*self.roles, *self._numeric} and self.kinds.get(key, TEXT) == TEXT:
                return True
        if isinstance(cells, Remarked):
            self._notice("", cells.remark, cells.remark)
            return bool(cells) and not isinstance(cells, Sentence)
        firsts = [words.fold(text) for text in self._first.values()]
        is_labelled = self.labels.has("+") or self.labels.has("-")
        if self._signed or is_labelled or "-" in firsts or any(map(words.is_plus, firsts)):
            return True
        advice = "name the other class with --positive +, and their columns with --nominal"
        self._notice("", "-", f"a row of dashes is passed over; if its '-' are results, {advice}")
        return False

    def _is_total(self, cells: list[Any]) -> bool:
        """Return whether a row sums up the others, and say so."""
        row = dict(zip(self._layout.columns, cells, strict=True))
        first, label = self._layout.columns[0], words.fold(str(row.get(self.target, "")))
        is_case = label not in self.missing and self.kinds.get(first) != NUMBER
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
        self._layouts: dict[tuple[Name, ...], Layout] = {}
        self._layout = Layout(None, (), [], list)
        self._narrow = (), []

    def _arrange(self, names: tuple[Name, ...]) -> None:
        if names not in self._layouts:
            if len(self._layouts) * len(names) >= _MEMO_CELLS:
                self._layouts.clear()
            columns = self.keys(names)
            keys = ["" if self._is_left_out(name) else self._key(name) for name in columns]
            readers = [self._reader(name) for name in columns]
            plain = [self._is_plain(name) and not self.missing.numbers for name in columns]
            readers_for = _with_shortcut(readers, plain, has_points=self.decimal == ".")
            self._layouts[names] = Layout(names, columns, keys, readers_for)
        self._layout = self._layouts[names]._replace(names=names)

    def _is_plain(self, name: str) -> bool:
        """Return whether a plain number in a column is that number, with nothing to note."""
        form = self.forms.get(name, lab.Form())
        is_settled = not form.first and ("unit" in form.noticed or not form.unit)
        is_read = name not in self.ignored and name not in (self.id, self.patient, self.time)
        return is_read and is_settled and self.kinds.get(name) == NUMBER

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
        memo, codes = self._memo, self.missing.numbers
        has_points = self.decimal == "." and self._is_plain(name)

        def read(cell: Any) -> Any:
            if type(cell) is list:
                self._compound.add(self._key(name))
                return self._list(name, cell)
            if has_points and _is_plain_number(cell) and (number := float(cell)) not in codes:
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


def _with_shortcut(
    readers: list[Reader], plain: list[bool], *, has_points: bool
) -> Callable[[list[Any]], list[Reader]]:
    """Return what gives a row's readers: quicker ones if its `plain` columns hold plain numbers.

    One test of all those cells is far quicker than a test for each.
    """
    number = f"(?:{_WHOLE}{_FRACTION * has_points})?+"
    matches = re.compile(rf"{number}(?:,{number}){{{max(sum(plain) - 1, 0)}}}+").fullmatch
    with_gaps, without_gaps = (
        [quick if is_plain else read for is_plain, read in zip(plain, readers, strict=True)]
        for quick in (lambda cell: float(cell) if cell else None, float)
    )

    def readers_for(cells: list[Any]) -> list[Reader]:
        try:
            if not matches(",".join(itertools.compress(cells, plain))):
                return readers
        except TypeError:  # a list
            return readers
        return with_gaps if "" in cells else without_gaps

    return readers_for
