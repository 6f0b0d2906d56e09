"""Noticing a patient's key in a stream that was not told of one."""

import collections
import dataclasses
import itertools
import statistics
from collections.abc import Hashable
from typing import Any

from online_poss._state import Stateful
from online_poss.features.values import Event, is_missing, plain, show, sort_key

ADVICE = (
    "If so, name it with --patient (patient= in Python). Otherwise each row counts as a new "
    "patient, and the scores and intervals are far better than new patients will find them"
)
_MAX_ROWS, _MAX_COLUMNS = 20_000, 100
_LEAST_VALUES, _LEAST_SCATTERED = 8, 30  # that recur, in runs and otherwise
_LEAST_OF_A_LABEL = 5  # values, so that a rare label does not make any column look like a key
# By so many rows a column's values must have begun to recur: fractions, and what keys mostly are.
_TRIAL, _LONG_TRIAL = 200, 5_000


@dataclasses.dataclass
class KeyFinder(Stateful):
    """Looks for a column whose values recur, each with one label.

    Attributes
    ----------
    columns
        The columns that could be such a key. For each of their values: its first row, its last
        row, its label if it has had one, and how many rows had that label.
    """

    rows: int = 0
    columns: dict[Hashable, dict[Hashable, list[Any]]] = dataclasses.field(default_factory=dict)

    def add(self, x: Event, y: Any) -> str | None:
        """Take a row. Once a column looks like a key, return the one notice about it."""
        if not self.rows:
            self.columns = {plain(name): {} for name in sorted(x, key=sort_key)[:_MAX_COLUMNS]}
        elif not self.columns:
            return None
        self.rows += 1
        self.columns = {
            name: values
            for name, values in self.columns.items()
            if self.rows < _MAX_ROWS and self._follow(values, plain(x.get(name)), y)
        }
        if self.rows % (20 if self.rows < 1_000 else 500):  # a look takes longer as rows go by
            return None
        keys = [n for n, v in self.columns.items() if self._comes_in_runs(v) or _is_arbitrary(v)]
        if not keys:
            return None
        key, self.columns = max(keys, key=lambda name: len(self.columns[name])), {}
        return (
            f"{show(key)} looks like a patient's key: its values recur, each with one label. "
            f"{ADVICE}"
        )

    def _follow(self, values: dict[Hashable, list[Any]], value: Any, y: Any) -> bool:
        """Take one value, and return whether its column could still be a key."""
        if type(value) not in (str, int, float) or is_missing(value):
            return False
        first, _, label, labelled = values.get(value, (self.rows, 0, None, 0))
        label = y if label is None else label
        values[value] = [first, self.rows, label, labelled + (y is not None)]
        trial = _LONG_TRIAL if type(value) is not float or value.is_integer() else _TRIAL
        recurs = self.rows < trial or self.rows > 1.2 * len(values)
        return recurs and (y is None or bool(y == label))

    def _comes_in_runs(self, values: dict[Hashable, list[Any]]) -> bool:
        """Return whether values come in short runs with mixed labels, as no real feature's do."""
        spans = [last - first for first, last, *_ in values.values() if last > first]
        labels = [y for _, _, y, _ in values.values() if y is not None]
        return (
            min(len(spans), len(labels)) >= max(_LEAST_VALUES, len(values) // 2)
            and statistics.median(spans) < self.rows / 6
            and sum(a != b for a, b in itertools.pairwise(labels)) > len(set(labels))
        )


def _is_arbitrary(values: dict[Hashable, list[Any]]) -> bool:
    """Return whether many values keep to their labels, in an order that tells nothing."""
    recurring = sorted((value for value, seen in values.items() if seen[3] > 1), key=sort_key)
    labels = [values[value][2] for value in recurring]
    sizes = sorted(collections.Counter(labels).values())
    return (
        len(labels) >= _LEAST_SCATTERED
        and len(sizes) > 1
        and sizes[-2] >= _LEAST_OF_A_LABEL
        and sum(a != b for a, b in itertools.pairwise(labels)) > len(sizes) + _LEAST_OF_A_LABEL
    )
