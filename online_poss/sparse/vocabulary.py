"""The keys that a sparse model has met, and the reading of an event against them."""

import itertools
import math
import struct
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from online_poss.features.kinds import IDENTIFIER_EVIDENCE, Nominal, restore_feature
from online_poss.features.lab_events import TEXT_IS_VETTED, LabValues
from online_poss.features.values import (
    Code,
    Event,
    check_event,
    is_missing,
    is_text,
    plain,
    read_category,
    read_number,
    show,
    sort_key,
)

_KEY_BYTES = 300  # what a key costs in the dict and the table, besides its own text
_NUMBERS = frozenset([int, float, bool, np.int64, np.float64])
_TEXT = str, bytes
_NO_ROW = -1.0
_CATEGORY = "\0category"  # starts the key of a category: (this, name, category)


class Vocabulary:
    """Gives each name of a number, and each category of a name, a row from 1 on.

    Attributes
    ----------
    rows
        The row of each key, as the float that it is packed as.
    nominal
        The names whose values are categories. One that may yet turn out to be an identifier, or
        numbers written as text, has its first categories here.
    """

    def __init__(self, declared: Iterable[Hashable] | None) -> None:
        self._declared = list(declared or ())
        self.rows: dict[Hashable, float] = {}
        self.nominal: dict[Hashable, Nominal | None] = dict.fromkeys(self._declared)
        self.nbytes, self.lab = 0, LabValues()
        # An event is usually answered and then learned, so the last is kept with its rows.
        self._last: tuple[dict[Hashable, Any], list[float], bytes] = {}, [], b""

    def read(self, x: Event) -> Mapping[Hashable, Any]:
        """Return an event as finite numbers by key. Nothing changes."""
        if type(x) is not dict:
            check_event(x)
        has_nominal = self.nominal and not self.nominal.keys().isdisjoint(x.keys())
        if not has_nominal and _NUMBERS.issuperset(map(type, x.values())):
            try:
                if math.isfinite(sum(x.values(), 0.0)):
                    return x
            except OverflowError:
                pass  # the loop below names it
        numbers: dict[Hashable, float] = {}
        others = {}
        for name, value in x.items():
            if type(value) is float and math.isfinite(value) and name not in self.nominal:
                numbers[name] = value
            elif value is not None:
                others[name] = value
        for name, value in self.lab.read(others, self.is_numeric)[0].items():
            if type(value) is not str and is_missing(value):
                continue
            if name in self.nominal or (
                name not in self.rows and (isinstance(value, Code) or is_text(plain(value)))
            ):
                category = value if type(value) is str else read_category(name, value)
                numbers[_CATEGORY, plain(name), category] = 1.0
            else:
                numbers[name] = read_number(name, value)
        return numbers

    def is_numeric(self, name: Hashable) -> bool | None:
        """Return whether a feature is numeric; None if that is not settled."""
        return False if name in self.nominal else name in self.rows or None

    def pack(self, numbers: Mapping[Hashable, Any]) -> bytes:
        """Pack the rows of the keys, and then their values, as the kernels take them."""
        if numbers != self._last[0]:
            rows = [*map(self.rows.get, numbers, itertools.repeat(_NO_ROW))]
            packed = struct.pack(f"{2 * len(rows)}d", *rows, *numbers.values())
            self._last = {**numbers}, rows, packed
        return self._last[2]

    @property
    def has_new_keys(self) -> bool:
        """Whether the event that was last packed has a key without a row. A zero needs none."""
        numbers, rows, _ = self._last
        return _NO_ROW in rows and _NO_ROW in itertools.compress(rows, numbers.values())

    def learn(self, numbers: Mapping[Hashable, Any]) -> bytes:
        """Give each new key a row, in an order that does not depend on the event's, and `pack`.

        Cut at any point, this leaves the vocabulary usable.
        """
        self.pack(numbers)
        numbers, rows, packed = self._last
        if not self.has_new_keys:
            return packed
        self._last = {}, [], b""
        new: dict[Any, int] = {k: i for i, k in enumerate(numbers) if rows[i] < 0.0 and numbers[k]}
        for key in sorted(new, key=None if {str}.issuperset(map(type, new)) else sort_key):
            rows[new[key]] = self._add(key if type(key) is str else plain(key))
        return struct.pack(f"{len(rows)}d", *rows) + packed[8 * len(rows) :]

    def _add(self, key: Hashable) -> float:
        name, category = split_key(key) if type(key) is tuple else (key, None)
        if category is not None and name not in self.nominal:
            self.nominal[name] = Nominal(name, numerals=None if TEXT_IS_VETTED.get() else 0)
        self.nbytes += _size_of(key)
        row = self.rows[key] = len(self.rows) + 1.0
        return row

    def watch(self, numbers: Mapping[Hashable, Any], w: float) -> list[str]:
        """Follow the categories of an event that was learned; give the warnings that are due."""
        if not self.nominal:
            return []
        concerns = []
        for name, category in map(split_key, numbers):
            if category is None or (feature := self.nominal.get(name)) is None:
                continue
            if category not in feature.codes:
                feature.add(category)
            feature.count(category, w)
            if feature.watch():
                concerns.append(
                    f"feature {show(name)} has only had numbers written as text, and each is "
                    "learned as a category; convert them, or name it in nominal_attributes"
                )
            if len(feature.categories) >= IDENTIFIER_EVIDENCE:
                self.nominal[name] = None
                if feature.is_identifier:
                    concerns.append(
                        f"feature {show(name)} looks like an identifier, so each value is a new "
                        "key; leave it out or, if it is free text, put BagOfWords in front"
                    )
        return sorted(concerns)

    def keep(self, keys: Iterable[Hashable]) -> None:
        """Forget all but these keys, which get rows in this order."""
        self._last = {}, [], b""
        self.rows = dict(zip(keys, itertools.count(1.0)))
        self.nbytes = sum(map(_size_of, self.rows))
        compound = (key for key in self.rows if type(key) is tuple)
        names = (name for name, category in map(split_key, compound) if category is not None)
        self.nominal = dict.fromkeys([*self._declared, *names])

    def export(self) -> dict[str, Any]:
        watched = [feature.export() for feature in self.nominal.values() if feature]
        return {
            "keys": list(self.rows),
            "forms": self.lab.export(),
            "watched": sorted(watched, key=lambda f: sort_key(f["name"])),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.keep(state["keys"])
        self.lab = LabValues(state["forms"])
        for feature in map(restore_feature, state["watched"]):
            assert isinstance(feature, Nominal)
            self.nominal[feature.name] = feature


def split_key(key: Any) -> tuple[Hashable, Hashable]:
    """Return the name behind a key, and its category; None for a number."""
    return key[1:] if type(key) is tuple and key[:1] == (_CATEGORY,) else (key, None)


def _size_of(key: Any) -> int:
    if type(key) is tuple:
        return _KEY_BYTES + sum(60 + len(part) for part in key if isinstance(part, _TEXT))
    return _KEY_BYTES + (len(key) if isinstance(key, _TEXT) else 0)
