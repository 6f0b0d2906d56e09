"""Noticing a patient's key in a stream that was not told of one."""

import dataclasses
import itertools
import statistics
from collections.abc import Hashable
from typing import Any

from online_poss.features.values import Event, is_missing, plain, show, sort_key

ADVICE = (
    "If so, name it with --patient (patient= in Python). Otherwise each row counts as a new "
    "patient, and the scores and intervals are far better than new patients will find them"
)
_MAX_ROWS, _MAX_COLUMNS, _EVERY = 20_000, 100, 20
_LEAST_VALUES = 8
_TRIAL = 200  # rows, by which a column's values must have begun to recur


@dataclasses.dataclass
class KeyFinder:
    """Looks for a column whose values recur in runs, each with one label.

    Attributes
    ----------
    columns
        Those that could still be such a key. For each of their values: its first row, its last
        row, and its label if it has had one.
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
        if self.rows % _EVERY:
            return None
        keys = [name for name, values in self.columns.items() if self._is_key(values)]
        if not keys:
            return None
        key, self.columns = max(keys, key=lambda name: len(self.columns[name])), {}
        return (
            f"{show(key)} looks like a patient's key: its values recur in runs, each with one "
            f"label. {ADVICE}"
        )

    def _follow(self, values: dict[Hashable, list[Any]], value: Any, y: Any) -> bool:
        """Take one value, and return whether its column could still be a key."""
        if type(value) not in (str, int, float) or is_missing(value):
            return False
        seen = values.setdefault(value, [self.rows, self.rows, y])
        seen[1], seen[2] = self.rows, y if seen[2] is None else seen[2]
        recurs = self.rows < _TRIAL or self.rows > 1.2 * len(values)
        return recurs and (y is None or bool(y == seen[2]))

    def _is_key(self, values: dict[Hashable, list[Any]]) -> bool:
        """A feature that decides the label is spread over the stream, or sorted along with it."""
        spans = [last - first for first, last, _ in values.values() if last > first]
        labels = [y for _, _, y in values.values() if y is not None]
        return (
            min(len(spans), len(labels)) >= max(_LEAST_VALUES, len(values) // 2)
            and statistics.median(spans) < self.rows / 6
            and sum(a != b for a, b in itertools.pairwise(labels)) > len(set(labels))
        )
