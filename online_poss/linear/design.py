"""Changes to the columns: new features and categories, new units, and another model's columns."""

import copy
import itertools
import math
from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np

from online_poss._jit import Floats, Ints
from online_poss.features.kinds import Nominal
from online_poss.features.schema import Schema
from online_poss.linear.columns import (
    ABSENCE,
    CATEGORY,
    COLUMN,
    CURVE,
    FAR,
    INTERCEPT,
    NUMBER,
    offset,
)
from online_poss.linear.cosines import SHAPE

Key = tuple[int, Hashable, Hashable]  # kind, feature name, and category or number of a term
Entry = tuple[int, int, float]  # of a transfer: an old column, a new one, and the factor

_FEW = 8  # up to so many categories are quicker to multiply than to look up


class Design:
    """The columns, each under a key that means the same in any model.

    Attributes
    ----------
    places
        The number of each key's column.
    dense, width
        The numbers of the dense columns, and the length of a stored row, as of `lay_out`.
    widest
        A mask of the columns of the feature with the most categories, if those are many.
    curves
        The curve of each feature, as `cosines` describes it. The array is replaced, never changed.
    refused
        The names of the features that were left short of a column by the limit.
    """

    def __init__(self, schema: Schema, columns: np.ndarray) -> None:
        self._schema = schema
        self.columns = columns.copy()
        self.places = {
            self._key(*column): j
            for j, column in enumerate(columns[["kind", "feature", "origin"]].tolist())
        }
        self.refused: list[Hashable] = []
        self.curves: Floats = np.zeros((0, *SHAPE))
        self.lay_out()

    def draft(self) -> Self:
        """Return a copy to make changes in."""
        draft = copy.copy(self)
        draft.columns, draft.places, draft.refused = self.columns.copy(), dict(self.places), []
        return draft

    def lay_out(self) -> None:
        """Give each column its slot in a stored row."""
        columns, nominal = self.columns, self.columns["kind"] == CATEGORY
        sizes = np.bincount(columns["feature"], nominal)
        columns["listed"] = listed = nominal & (sizes[columns["feature"]] > _FEW)
        self.dense: Ints = np.flatnonzero(~listed).copy()
        features, ranks = np.unique(columns["feature"][listed], return_inverse=True)
        columns["slot"][self.dense] = np.arange(len(self.dense))
        columns["slot"][listed] = len(self.dense) + ranks
        self.width = len(self.dense) + len(features)
        self.widest = listed & (columns["feature"] == sizes.argmax())

    def make_room(self, values: Floats, limit: int) -> None:
        """Add and rescale columns until they can store this row, or `limit` is reached."""
        for feature, value in zip(self._schema.features, values.tolist(), strict=False):
            name = feature.name
            if isinstance(feature, Nominal):
                if value >= 0:
                    self._add((CATEGORY, name, feature.categories[int(value)]), value, limit)
            elif (NUMBER, name, None) in self.places:
                self._stretch(name, value)
            elif not math.isnan(value):
                self._add((NUMBER, name, None), value, limit)

    def flag_late_features(self, old: "Design") -> None:
        """Add a gap indicator for each number that `old` lacks, as all its rows lacked it."""
        for kind, name, _ in [key for key in self.places if key[0] == NUMBER]:
            if (kind, name, None) not in old.places:
                self._stretch(name, math.nan)

    def drop_identifiers(self) -> None:
        """Drop the columns of an identifier's values that never recurred: they count as missing."""
        features = self._schema.features
        suspects = {f.name: f for f in features if isinstance(f, Nominal) and f.is_identifier}
        if not suspects:
            return
        kept = [name not in suspects or c in suspects[name].recurring for _, name, c in self.places]
        self.keep(np.array(kept))

    def recentre(self) -> None:
        """Move the origins that fading has left far from the data, where digits would be lost."""
        for j in np.flatnonzero(off_centre(self.columns)).tolist():
            column = self.columns[j]
            origin = column["origin"] + 2 * column["average"] * column["unit"]
            self._reframe(j, origin, column["unit"])

    def unite(self, other: "Design", limit: int) -> None:
        """Take in another model's columns and moments. The schema must hold its features."""
        for key, theirs in zip(other.places, other.columns, strict=True):
            kind, name, category = key
            position = self._schema.positions.get(name)
            feature = None if position is None else self._schema.features[position]
            if kind == INTERCEPT:
                self.columns["weight"][0] += theirs["weight"]
            elif kind == CATEGORY and isinstance(feature, Nominal) and category in feature.codes:
                if self._add(key, feature.codes[category], limit):
                    self.columns["weight"][self.places[key]] += theirs["weight"]
            elif kind == NUMBER and feature and self._add(key, theirs["origin"], limit):
                self._pool(self.places[key], theirs)
                if theirs["absence"]:
                    self._stretch(name, math.nan)

    def transfer(self, old: "Design", *, curves: bool = True) -> Any:
        """Return the sparse T for which `old_rows @ T` are the same full rows in these columns."""
        from scipy import sparse  # slow to import

        entries = [(old.places[key], j, 1.0) for key, j in self.places.items() if _kept(key, old)]
        for (kind, name, _), j in self.places.items():
            source = old.places.get((NUMBER, name, None))
            if kind == ABSENCE and source is None:
                entries.append((0, j, 1.0))
            elif kind == NUMBER and source is not None:
                before = old.columns[source]
                scale, shift = _conversion(before, self.columns[j])
                entries += [(source, j, scale), (0, j, shift)]
                if before["absence"]:
                    entries.append((before["absence"], j, -shift))
        entries += self._curve_entries(old) if curves else ()
        sources, targets, values = zip(*entries, strict=True)
        shape = len(old.columns), len(self.columns)
        return sparse.csc_array((values, (sources, targets)), shape=shape)

    def restate(self, old: "Design", rows: Floats) -> Floats:
        """Return rows that were stored for `old`, as these columns store them."""
        restated, n_dense = np.zeros((len(rows), self.width)), len(old.dense)
        dense_transfer = self.transfer(old, curves=False)[:, self.dense].tocsr()[old.dense]
        restated[:, : len(self.dense)] = rows[:, :n_dense] @ dense_transfer + 0.0
        renumbered = np.array([self.places.get(key, 0) for key in old.places])
        slots, listed = self.columns["slot"], self.columns["listed"] == 1
        for entries in rows.T[n_dense:]:
            numbers = renumbered[entries.astype(int)]
            held, numbers = np.flatnonzero(numbers), numbers[numbers > 0]
            restated[held, slots[numbers]] = np.where(listed[numbers], numbers, 1.0)
        for entries, j in zip(rows.T, renumbered[old.dense], strict=False):
            if listed[j]:  # its feature has outgrown the dense columns
                restated[entries == 1.0, slots[j]] = j
        return restated

    def read_back(self, rows: Floats) -> Floats:
        """Return the schema's rows from which stored ones were made, up to rounding."""
        values = np.full((len(rows), len(self._schema.features)), math.nan)
        for (kind, _, _), j in self.places.items():
            if kind == CATEGORY:
                column = self.columns[j]
                has_it = rows[:, column.slot] == (j if column.listed else 1)
                values[has_it, column.feature] = column.origin
            elif kind == NUMBER:
                column = self.columns[j]
                numbers = 2 * (0.5 * column.origin + rows[:, column.slot] * column.unit)
                numbers[abs(numbers) < 1e-14 * abs(column.origin)] = 0.0  # not just above zero
                if column.absence:
                    numbers[rows[:, self.columns[column.absence].slot] == 1.0] = math.nan
                values[:, column.feature] = numbers
        return values

    def only_extends(self, old: "Design") -> bool:
        """Return whether the old columns still come first, and hold what they held."""
        before, after = old.columns, self.columns[: len(old.columns)]
        return list(self.places)[: len(before)] == list(old.places) and bool(
            np.all(after["origin"] == before["origin"])
            and np.all((after["unit"] == before["unit"]) | (before["unit"] == 0))
        )

    def keep(self, kept: np.ndarray) -> None:
        """Drop the columns that a mask leaves out."""
        self.columns["absence"] = (np.cumsum(kept) - 1)[self.columns["absence"]]
        self.columns = self.columns[kept]
        self.places = {key: j for j, key in enumerate(itertools.compress(self.places, kept))}

    def _curve_entries(self, old: "Design") -> Iterable[Entry]:
        """Return the entries of `transfer` that lead to the terms of curves."""
        return ()

    def _key(self, kind: int, position: int, origin: float) -> Key:
        if kind == INTERCEPT:
            return kind, None, None
        feature = self._schema.features[position]
        if kind == CURVE:
            return kind, feature.name, int(origin)
        category = feature.categories[int(origin)] if isinstance(feature, Nominal) else None
        return kind, feature.name, category

    def _add(self, key: Key, origin: float, limit: float) -> bool:
        if key not in self.places:
            kind, name, _ = key
            # A number's gap indicator cannot be refused later, so it has its place from the start.
            kinds = self.columns["kind"]
            taken = len(kinds) + np.sum(kinds == NUMBER) - np.sum(kinds == ABSENCE)
            if taken + 1 + (kind == NUMBER) > limit:
                self.refused.append(name)
                return False
            self.places[key] = len(self.columns)
            columns = np.zeros(len(self.columns) + 1, COLUMN)
            columns[:-1], column = self.columns, columns[-1]
            column["kind"], column["origin"] = kind, origin
            column["feature"] = self._schema.positions[name]
            self.columns = columns
        return True

    def _stretch(self, name: Hashable, value: float) -> None:
        """Let a number's columns store this value."""
        j = self.places[NUMBER, name, None]
        if math.isnan(value):
            self._add((ABSENCE, name, None), 0.0, math.inf)
            self.columns["absence"][j] = self.places[ABSENCE, name, None]
            return
        origin, unit = self.columns[["origin", "unit"]][j].tolist()
        distance = abs(offset(value, origin))
        if distance and distance / FAR >= 0.5 * unit:
            self._reframe(j, origin, distance)

    def _reframe(self, j: int, origin: float, unit: float) -> None:
        column = self.columns[j]
        before = column.copy()
        column["origin"], column["unit"] = origin, unit
        scale, shift = _conversion(before, column)
        column["average"] = scale * before["average"] + shift
        column["variance"] = scale**2 * before["variance"]

    def _pool(self, j: int, theirs: np.void) -> None:
        mine = self.columns[j]
        gap = abs(offset(theirs["origin"], mine["origin"]))
        self._reframe(j, mine["origin"], max(mine["unit"], theirs["unit"], gap))
        scale, shift = _conversion(theirs, mine)
        mine["weight"] += theirs["weight"]
        share = theirs["weight"] / mine["weight"] if mine["weight"] else 0.0
        step = scale * theirs["average"] + shift - mine["average"]
        mine["average"] += share * step
        mine["variance"] = (1 - share) * (mine["variance"] + share * step**2)
        mine["variance"] += share * scale**2 * theirs["variance"]


def off_centre(columns: np.ndarray) -> np.ndarray:
    """Return which columns have their mean very many deviations from their origin."""
    return columns["average"] ** 2 > 1e6 * columns["variance"] + 1e-24


def _kept(key: Key, old: Design) -> bool:
    """Return whether a column is an indicator that `old` has too."""
    return key[0] not in (NUMBER, CURVE) and key in old.places


def _conversion(old: np.void, new: np.void) -> tuple[float, float]:
    """Return the scale and shift that convert a number from one column's unit to another's."""
    if not new["unit"]:
        return 0.0, 0.0
    return old["unit"] / new["unit"], offset(old["origin"], new["origin"]) / new["unit"]
