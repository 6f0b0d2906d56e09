"""The table: a coin for each distinct event."""

import array
import collections
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from online_poss._jit import Floats, Ints
from online_poss._options import check_integer
from online_poss.counting.counter import CellClassifier, Counts, Prior, faded, tallied
from online_poss.features.frames import Frame
from online_poss.features.kinds import Nominal
from online_poss.features.notices import warn
from online_poss.features.schema import MIB, Row, Schema
from online_poss.features.values import MISSING, UNSEEN, group, show
from online_poss.possibility.counts import count_parts
from online_poss.possibility.quadruple import Parts

_MAX_BYTES = 70 * MIB  # with the schema's quarter, under 100 MiB
_UNSEEN, _MINUS_ZERO = (array.array("d", [value]).tobytes() for value in (UNSEEN, -0.0))


class TableClassifier(CellClassifier, model_name="table"):
    """Counts outcomes for each distinct `x`, and assumes nothing about any other.

    It suits a few features with a few values each. Every number is a value of its own, so a
    continuous feature leaves the table ignorant for ever.

    Parameters
    ----------
    prior
        A Dirichlet prior for each cell: one pseudo-count for every class, or a dict by class.
    half_life
        An event's weight halves every so many events. The prior does not fade.
    max_cells
        Past this many cells, or 100 MiB, the cell that has gone longest without a label is
        forgotten, with one warning.

    Examples
    --------
    >>> from river import evaluate, metrics
    >>> from online_poss import datasets
    >>> patients = datasets.ChestPain(seed=1)
    >>> evaluate.progressive_val_score(patients, TableClassifier(), metrics.Accuracy())
    Accuracy: 89.65%

    References
    ----------
    R. Senge et al., "Reliable classification: learning classifiers that distinguish aleatoric and
    epistemic uncertainty", Information Sciences, 2014.
    """

    def __init__(
        self, *, prior: Prior = 0.0, half_life: float | None = None, max_cells: int = 100_000
    ) -> None:
        super().__init__(prior, half_life)
        self._schema = Schema(half_life=half_life)
        check_integer("max_cells", max_cells, 1)
        self.max_cells = max_cells
        # A packed row leads to its counts, and to the clock when they were last faded.
        self._cells: collections.OrderedDict[bytes, tuple[Counts, int]] = collections.OrderedDict()
        self._width, self._room = 0, max_cells
        self._clock = 0  # counts events, but only if they fade
        self._overflowed = False

    def merge(self, other: "TableClassifier") -> None:
        """Take in what another table has learned, in place."""
        other = self._check_mergeable(other)
        with self._lock, self._changing():
            self._merge(other)

    def _make_room(self, row: Row) -> None:
        self._widen()

    def _update(self, row: Row, number: int, w: float) -> None:
        self._schema.ranges.observe(row, w)
        cell = self._cells.get(row)
        if cell and self._decay == 1.0 and type(counts := cell[0]) is list and number < len(counts):
            self._cells.move_to_end(row)
            counts[number] += w
        else:  # the key leaves out any features past the limit
            self._count(_key(row[: 8 * self._width]), number, w)

    def _merge(self, other: "TableClassifier") -> None:
        self._classes.check(other._classes.labels)
        rows = self._schema.merge(other._schema, other._rows())
        numbers = [self._classes.add(label) for label in other._classes.labels]
        self._widen()
        for theirs, key in zip(other._cells, _keys(rows), strict=True):
            if key in self._cells or self._is_complete(key):
                counts = self._faded(key)
                for number, count in zip(numbers, other._faded(theirs), strict=False):
                    counts = tallied(counts, number, count)
                self._cells[key] = counts, self._clock
        self._evict()

    def _counts(self, row: Row) -> Sequence[float]:
        return self._with_prior(self._faded(row if row in self._cells else _key(row)))

    def _parts(self, row: Row, number: int, threshold: float) -> Parts:
        if not self._has_prior:  # the two usual cases take a shorter way to the same answer
            if cell := self._cells.get(row):
                if self._decay == 1.0 and len(counts := cell[0]) == 2 and 0 <= number < 2:
                    return count_parts(counts[number], counts[1 - number], threshold)
            elif row.find(_MINUS_ZERO) < 0:
                return 0.0, 0.0, 0.0, 1.0
        return super()._parts(row, number, threshold)

    def _cells_of(self, frame: Frame) -> tuple[list[Counts], Ints]:
        rows, width = frame.read(self._schema), len(self._schema.features)
        distinct, which = group(_keys(rows[:, :width]))
        which[(rows[:, width:] == UNSEEN).any(axis=1)] = len(distinct)
        return [*map(self._faded, distinct), []], which

    def _learn_frame(self, frame: Frame, labels: list[Any], weights: Floats) -> None:
        numbers = self._classes.add_all(labels)
        for start, rows in frame.learn(self._schema, weights):
            block = slice(start, start + len(rows))
            self._schema.ranges.observe_many(rows, weights[block])
            self._count_many(_keys(rows), numbers[block], weights[block])

    def _count_many(self, keys: list[bytes], numbers: Ints, weights: Floats) -> None:
        """Count many events, a cell at a time if nothing fades or is forgotten meanwhile."""
        self._widen()
        distinct, which = group(keys)
        # A category past the limit always comes in a block of one, which `_count` screens.
        if self._decay < 1.0 or len(self._cells) + len(distinct) > self._room or len(keys) == 1:
            for key, number, w in zip(keys, numbers.tolist(), weights.tolist(), strict=True):
                self._count(key, number, w)
            return
        counts = self._padded(map(self._faded, distinct))
        np.add.at(counts, (which, numbers), weights)
        last = np.zeros(len(distinct), np.int64)
        np.maximum.at(last, which, np.arange(len(keys)))
        totals = counts.tolist()
        for place in last.argsort().tolist():
            self._cells[distinct[place]] = totals[place], self._clock
            self._cells.move_to_end(distinct[place])

    def _padded(self, cells: Iterable[Counts]) -> Floats:
        zeros = [0.0] * len(self._classes)
        padded = [[*cell, *zeros[len(cell) :]] for cell in cells]
        return np.array(padded).reshape(len(padded), len(zeros))

    def _faded(self, key: bytes, clock: int | None = None) -> Counts:
        cell = self._cells.get(key)
        if cell is None:
            return []
        if self._decay == 1.0:
            return cell[0]
        return faded(cell[0], self._decay ** ((clock or self._clock) - cell[1]))

    def _count(self, key: bytes, number: int, w: float) -> None:
        """Count one event, in a single assignment that an interrupt cannot divide."""
        cells, clock = self._cells, self._clock + (self._decay < 1.0)
        if key in cells:
            # With a count for every class, the cell can take the shorter ways from now on.
            counts = tallied(self._faded(key, clock), len(self._classes) - 1, 0.0)
            cells.move_to_end(key)
            cells[key], self._clock = (tallied(counts, number, w), clock), clock
        elif self._schema.nominal and not self._is_complete(key):
            self._clock = clock
        else:
            # A cell that is seen only once stays a tuple, which the garbage collector leaves alone.
            cells[key], self._clock = ((0.0,) * number + (w,), clock), clock
            if len(cells) > self._room:
                self._evict()

    def _is_complete(self, key: bytes) -> bool:
        """Return whether each category has a code. Those past the limit must not share a cell."""
        if _UNSEEN not in key:
            return True
        values = zip(self._schema.features, array.array("d", key), strict=True)
        return not any(isinstance(f, Nominal) and value == UNSEEN for f, value in values)

    def _widen(self) -> None:
        """Follow new features, which were missing in the cells from before, and new classes."""
        if extra := len(self._schema.features) - self._width:
            padding = array.array("d", [MISSING] * extra).tobytes()
            cells = ((key + padding, cell) for key, cell in self._cells.items())
            self._cells, self._width = collections.OrderedDict(cells), self._width + extra
        affordable = _MAX_BYTES // (350 + 8 * self._width + 32 * len(self._classes))
        self._room = min(affordable, self.max_cells)

    def _evict(self) -> None:
        room = self._room
        if len(self._cells) <= room:
            return
        first, self._overflowed = not self._overflowed, True
        variety = [len(np.unique(column)) for column in self._rows().T] if first else []
        while len(self._cells) > room:
            self._cells.popitem(last=False)
        if first:
            name = self._schema.features[int(np.argmax(variety))].name
            warn(
                f"the table is full at {room:,} cells and now forgets the least recent; feature "
                f"{show(name)} has the most values: is it continuous, or an identifier?"
            )

    def _rows(self) -> Floats:
        self._widen()
        return np.frombuffer(b"".join(self._cells)).reshape(len(self._cells), self._width)

    def _export(self) -> dict[str, Any]:
        rows = self._rows()
        counts = self._padded(cell for cell, _ in self._cells.values())
        return super()._export() | {
            "rows": rows,
            "counts": counts,
            "faded_at": np.array([at for _, at in self._cells.values()], dtype=np.int64),
            "clock": self._clock,
            "overflowed": self._overflowed,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        if state["schema"]["ranges"] is None:  # format 1 had none
            weights = state["counts"].sum(axis=1)
            self._schema.ranges.observe_many(state["rows"], weights, quietly=True)
        cells = zip(state["counts"].tolist(), state["faded_at"].tolist(), strict=True)
        self._cells = collections.OrderedDict(zip(_keys(state["rows"]), cells, strict=True))
        self._width = len(self._schema.features)
        self._clock, self._overflowed = state["clock"], state["overflowed"]
        self._widen()


def _key(row: bytes) -> bytes:
    """Return a packed row with any −0.0 turned into 0.0, so that equal rows have equal bytes."""
    if row.find(_MINUS_ZERO) < 0:
        return row
    return array.array("d", [value + 0.0 for value in array.array("d", row)]).tobytes()


def _keys(rows: Floats) -> list[bytes]:
    """Return each row packed, with one form of zero and one of NaN."""
    if not rows.shape[1]:
        return [b""] * len(rows)
    rows = np.ascontiguousarray(np.where(np.isnan(rows), MISSING, rows + 0.0))
    return rows.view(f"V{8 * rows.shape[1]}").ravel().tolist()
