"""From records to events: which columns are read, and under which names."""

import collections
import contextlib
import itertools
import re
from typing import Any, NamedTuple

from online_poss.features import lab, words
from online_poss.features.values import show
from online_poss.io.read import numbers
from online_poss.io.read.cells import Cells, Place
from online_poss.io.read.delimited import Dashes, Remarked, Sentence
from online_poss.io.read.kinds import DATE, NUMBER, TEXT, Counts
from online_poss.io.read.names import Name, Record, column_keys, families

_MAX_PLACES = 100_000  # in all layouts together, since each row of JSON may have other keys
_SUMMARY = re.compile(r"(?i)(?:(?:grand )?(total)s?|sum|mean|average|median):? *")


class Layout(NamedTuple):
    """How to read the records that have the same names.

    Attributes
    ----------
    columns
        The key of each column.
    measured, others
        The columns that `Cells` reads; and those that say what a row is about, or have no name.
    """

    columns: tuple[str, ...]
    measured: list[Place]
    others: list[Place]


class Columns(Cells):
    """Turns records into dicts for a `LiveStream`, with names and categories in lower case.

    Attributes
    ----------
    id, patient, time
        The columns that say what a row is about. Their cells are handed on as text.
    long
        The columns of a test's name and its value. The value is read as a cell of that test.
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
        self.group: str | None = None
        self.awaited: set[str] = set()
        self._layouts: dict[tuple[Name, ...], Layout] = {}

    @property
    def roles(self) -> set[str]:
        """The keys of the columns that are not features."""
        return {self.target, self.id, self.patient, self.time, *(self.long or ())} - {None}  # type: ignore[return-value]

    def keys(self, names: tuple[Name, ...]) -> tuple[str, ...]:
        """Return each column's key. A flag that names a column also means its twins and parts."""
        roles, keys = self.roles, column_keys(names, self.twins, self._is_unique, self.notify)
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
        """Prepare for an input, by looking over its first records."""
        unread = {"", *self.ignored, *self.roles} - {self.target}
        counts = {name: cells for name, cells in self._count(preview).items() if name not in unread}
        self.look_over(counts, separator, decimal, is_typed=is_typed)
        self._layouts = {}

    def labels_in(self, preview: list[Record]) -> list[str]:
        """Return the labels in some records, the commonest first."""
        common = self._count(preview, only=self.target)[self.target].most_common()
        return [text for text, _ in common if words.fold(text) not in self.missing]

    def times_in(self, preview: list[Record]) -> list[str]:
        """Return the distinct times in some records."""
        texts = self._count(preview, only=self.time)[self.time] if self.time else ()
        return [time for time in map(_time, texts) if time]

    def is_second_header(self, record: Record) -> bool:
        """Return whether the row under the header gives units or captions, and is not a case."""
        cells = dict(zip(self.keys(record[0]), map(words.fold, record[1]), strict=True))
        filled = {name: word for name, word in cells.items() if word not in self.missing}
        is_labelled = self.target in filled
        units = [word for word in filled.values() if lab.is_unit(word.strip("()"))]
        is_plain = len(units) > 1 or re.search("[/%°]", "".join(units))  # "day" may be a shift
        if is_plain and len(units) == len(filled) and self.target in cells:
            return True
        numeric = {name for name, survey in self.surveys.items() if survey.has_numerals}
        captions = [word for name, word in filled.items() if name in numeric]
        return len(captions) > is_labelled and not any(map(numbers.may_be_value, captions))

    def read(self, names: tuple[Name, ...], cells: list[Any]) -> dict[str, Any] | None:
        """Return a record's event and label; None if it is not data, which a notice then says."""
        self._before = None
        if type(cells) is not list and not self._is_data(names, cells):
            return None
        if self.long:
            names, cells = self._widen(names, cells)
        columns, measured, others = self._layouts.get(names) or self._arrange(names)
        if self._is_summary(columns, cells):
            return None
        row = self.values(measured, cells)
        for position, name, key in others:
            if name:
                row[key] = self._role(name, cells[position])
            elif cells[position]:
                self.notice("", "name", "a column without a name is left out")
        return row

    def restore(self, saved: dict[str, Any]) -> None:
        super().restore(saved)
        self._layouts = {}

    def _is_unique(self, key: str) -> bool:
        """Return whether a column has a role, or has been learned without a twin's number."""
        is_learned = key not in self.twins and key in self.familiar - self.nominal
        return is_learned or key in self.roles

    def _count(self, preview: list[Record], only: str | None = None) -> Counts:
        values: Counts = collections.defaultdict(collections.Counter)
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
        """Return whether a row that the parser has marked is a case, and give any notice."""
        if isinstance(cells, Sentence):
            key = next(key for key, cell in zip(self.keys(names), cells, strict=True) if cell)
            is_text = self.kinds.get(key, TEXT) == TEXT and not self.is_numeric(key)
            if is_text and key not in self.roles:
                return True
        if isinstance(cells, Remarked):
            self.notice("", cells.remark, cells.remark)
            return bool(cells) and not isinstance(cells, Sentence)
        if self.has_signs:
            return True
        advice = "name the other class with --positive +, and their columns with --nominal"
        self.notice("", "-", f"a row of dashes is passed over; if its '-' are results, {advice}")
        return False

    def _is_summary(self, columns: tuple[str, ...], cells: list[Any]) -> bool:
        """Return whether a row sums up the others, by a first word such as "Total", and say so."""
        i = int(len(cells) > 1 and not (columns[0] or cells[0]))  # a sheet may have an empty margin
        if not (cells and type(cells[i]) is str and (found := _SUMMARY.fullmatch(cells[i]))):
            return False
        name, is_total = columns[i], bool(found[1])
        has_no_words = self.kinds.get(name) in (NUMBER, DATE) or name in ("", self.time)
        may_be_category = not has_no_words or self.forms.get(name, lab.Form()).first
        if name in self.nominal or (may_be_category and not is_total):
            return False
        where = f"{show(cells[i])} in column {show(name)}"
        label = dict(zip(columns, cells, strict=True)).get(self.target, "")
        is_labelled = words.fold(str(label)) not in self.missing
        if is_labelled and not (has_no_words or name in (self.id, self.patient)):
            self.notice(name, "total", f"{where} is read as a case; remove any row of totals")
            return False
        advice = f"; if it is a category, give --nominal {name}" * (name not in {"", *self.roles})
        self.notify(f"{where} seems to start a row of totals, which is set aside{advice}")
        return True

    def _widen(self, names: tuple[Name, ...], cells: list[Any]) -> Record:
        """Return a record of long input as one with a column for its test."""
        columns = (self._layouts.get(names) or self._arrange(names)).columns
        places = [columns.index(key) for key in self.long or () if key in columns]
        if len(places) < 2:
            return names, cells
        test, value = (cells[i] for i in places)
        if type(test) is list or (value and not test.strip()):
            raise ValueError(f"the value {show(value)} has no single name of a test beside it")
        # The outcome may have a column of its own as well as rows that name it.
        key = words.column_key(test)
        kept = [i for i in range(len(names)) if i not in places and (cells[i] or columns[i] != key)]
        return (*[names[i] for i in kept], (test,)), [*[cells[i] for i in kept], value]

    def _arrange(self, names: tuple[Name, ...]) -> Layout:
        if len(self._layouts) * len(names) >= _MAX_PLACES:
            self._layouts.clear()
        layout = self._layouts[names] = Layout(self.keys(names), [], [])
        for position, name in enumerate(layout.columns):
            place = position, name, self.model_name(name)
            is_group_only = name == self.group and name in self.ignored
            if name in ("", self.id, self.patient, self.time) or is_group_only:
                layout.others.append(place)
            elif name not in self.ignored:
                layout.measured.append(place)
        return layout

    def _role(self, name: str, cell: Any) -> str | None:
        """Return a row's id, patient, time or group."""
        if type(cell) is list:
            raise ValueError(f"column {show(name)} must hold single values, not a list")
        if name == self.time:
            return _time(cell)
        if name in (self.id, self.patient):
            return cell.strip() or None
        return None if (word := words.fold(cell)) in self.missing else words.category_key(word)


def _time(cell: str) -> str | None:
    if (word := words.fold(cell)) in words.BLANKS:
        return None
    return word.replace(",", ".") if words.is_numeral(word) else cell.strip()
