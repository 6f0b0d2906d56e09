"""A design with curves: where their knots go, and how evidence passes from one basis to another."""

import math
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from online_poss._jit import Floats, as_floats
from online_poss.linear.columns import COLUMN, CURVE, NUMBER, offset
from online_poss.linear.cosines import (
    AMPLITUDES,
    CENTRES,
    KNOTS,
    MAX_TERMS,
    POSITIONS,
    SHAPE,
    write_rows,
)
from online_poss.linear.design import Design, Entry

# These three were chosen for the coverage of intervals on synthetic shapes (benchmarks/curves.py).
_DECAY = 1.25  # the prior deviation of term k is s·√2 / k^_DECAY
_TAIL = 0.002  # the share of the values that lies beyond each outer knot
_EVENNESS = 0.25  # a position is a value's rank, blended with so much of its plain distance

_LEAST_DISTINCT = 6  # a feature with fewer values, such as a flag, stays straight
_SKETCH_SIZE = 128  # enough for quantiles to within 1% of rank


class Distribution(NamedTuple):
    """The distinct values of a number in rising order, and the weight of each."""

    values: Floats
    weights: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> Self:
        """Return the distribution of weighted values, some of which may be missing or equal."""
        present = ~np.isnan(values) & (weights > 0)
        distinct, which = np.unique(values[present], return_inverse=True)
        return cls(distinct, np.bincount(which, weights[present]).astype(float))

    def pooled(self, other: "Distribution") -> Self:
        """Return this distribution and another together."""
        return self.of(*np.hstack([self, other]))

    def quantiles(self, shares: Any) -> Floats:
        """Return the least values below or at which these shares of the weight lie."""
        totals = self.weights.cumsum()
        return self.values[totals.searchsorted(np.multiply(shares, (1 - 1e-12) * totals[-1]))]

    def sketch(self) -> Self:
        """Return a distribution of few values and of weight 1 that has about the same quantiles."""
        edges = _denser_at_the_ends(_SKETCH_SIZE + 1)
        return self.of(self.quantiles(0.5 * (edges[1:] + edges[:-1])), np.diff(edges))


def make_curve(distribution: Distribution, n_terms: int, scale: float, l2: float) -> Floats | None:
    """Return a curve over these values whose prior has this scale; None if the values are few."""
    if len(distribution.values) < _LEAST_DISTINCT:
        return None
    shares = _TAIL + (1 - 2 * _TAIL) * _denser_at_the_ends(MAX_TERMS + 1)
    knots = distribution.quantiles(shares)
    # Knots that tie, up to rounding, all get the middle of their ranks.
    is_new = np.diff(0.5 * knots) > 1e-12 * np.abs(knots[1:])
    group = np.append(0, is_new.cumsum())
    if group[-1] < 2:
        return None
    ranks = shares[group.searchsorted(group)] + shares[group.searchsorted(group, "right") - 1]
    curve = np.zeros(SHAPE)
    curve[KNOTS] = knots
    curve[POSITIONS] = (1 - _EVENNESS) * _to_unit(ranks) + _EVENNESS * _to_unit(0.5 * knots)
    curve[AMPLITUDES, 1 : n_terms + 1] = 1.0
    centres = terms(distribution.quantiles(np.linspace(0.01, 0.99, 50)), curve).mean(axis=0)
    curve[CENTRES, 1 : n_terms + 1] = centres
    curve[AMPLITUDES, 1:] *= scale * math.sqrt(2 * l2) / np.arange(1, MAX_TERMS + 1) ** _DECAY
    curve[AMPLITUDES, 0] = scale
    return curve


def terms(values: Floats, curve: Floats) -> Floats:
    """Return a row of a curve's terms for each value, which are 0 where it is missing."""
    rows = np.zeros((len(values), np.count_nonzero(curve[AMPLITUDES, 1:])))
    write_rows(as_floats(values)[0], curve, rows, 0)
    return rows


class CurvedDesign(Design):
    """A design in which a number may also have the columns of a curve, one after another."""

    def with_curves(self, curves: dict[Hashable, Floats]) -> Self:
        """Return a draft that has these curves, by their features' names, in place of its own."""
        design, positions = self.draft(), self._schema.positions
        design.keep(design.columns["kind"] != CURVE)
        design.curves = np.zeros((len(positions), *SHAPE))
        keys = []
        for name, curve in curves.items():
            design.curves[positions[name]] = curve
            keys += [(CURVE, name, k + 1) for k in curve[AMPLITUDES, 1:].nonzero()[0].tolist()]
        added = np.zeros(len(keys), COLUMN)
        added["kind"], added["origin"] = CURVE, [k for _, _, k in keys]
        added["feature"] = [positions[name] for _, name, _ in keys]
        design.places |= {key: j for j, key in enumerate(keys, len(design.columns))}
        design.columns = np.concatenate([design.columns, added], dtype=COLUMN)
        return design

    def numbers(self) -> dict[Hashable, int]:
        """Return the position in the schema of each number that has a column."""
        positions = self._schema.positions
        return {name: positions[name] for kind, name, _ in self.places if kind == NUMBER}

    def curve(self, name: Hashable) -> Floats | None:
        """Return a feature's curve, which may have no terms, or None if it has no knots either."""
        position = self._schema.positions.get(name, len(self.curves))
        has_knots = position < len(self.curves) and self.curves[position, POSITIONS].any()
        return self.curves[position] if has_knots else None

    def spans(self) -> dict[Hashable, slice]:
        """Return the columns of each curve that has terms."""
        spans: dict[Hashable, slice] = {}
        for (kind, name, _), j in self.places.items():
            if kind == CURVE:
                spans[name] = slice(self.places[CURVE, name, 1], j + 1)
        return spans

    def only_extends(self, old: Design) -> bool:
        return self.curves is old.curves and super().only_extends(old)

    def restate(self, old: Design, rows: Floats) -> Floats:
        restated = super().restate(old, rows)
        values = self.read_back(restated)
        for span in self.spans().values():
            feature, slot = self.columns[["feature", "slot"]][span.start].tolist()
            write_rows(values[:, feature].copy(), self.curves[feature], restated, slot)
        return restated

    def _curve_entries(self, old: Any) -> Iterator[Entry]:
        """Express each term in the old columns of its feature, by least squares."""
        old_spans = old.spans()
        for name, span in self.spans().items():
            targets = range(span.start, span.stop)
            if self.curves is old.curves:
                yield from ((old_spans[name].start + k, j, 1.0) for k, j in enumerate(targets))
            elif (number := old.places.get((NUMBER, name, None))) is not None:
                mine, theirs = self.curves[self._schema.positions[name]], old.curve(name)
                grid = _grid(mine if theirs is None else theirs)
                column = old.columns[number]
                stored = offset(grid, column["origin"]) / (column["unit"] or math.inf)
                known, sources = [np.ones(len(grid)), stored], [0, number]
                if name in old_spans:
                    known += list(terms(grid, theirs).T)
                    sources += range(old_spans[name].start, old_spans[name].stop)
                sizes = np.maximum(np.abs(known).max(axis=1, keepdims=True), 1e-300)
                factors = np.linalg.lstsq((known / sizes).T, terms(grid, mine), 1e-9)[0] / sizes
                if column["absence"]:  # where the value is missing, so is the constant
                    sources, factors = [*sources, column["absence"]], [*factors, -factors[0]]
                for source, row in zip(sources, np.asarray(factors).tolist(), strict=True):
                    yield from zip([source] * len(row), targets, row, strict=True)


def _grid(curve: Floats) -> Floats:
    """Return values that are evenly spread over a curve's positions, and one beyond each end."""
    halves = np.interp(np.linspace(0, 1, 4 * MAX_TERMS), curve[POSITIONS], 0.5 * curve[KNOTS])
    margin = 0.1 * (halves[-1] - halves[0])
    limit = 0.5 * np.finfo(float).max
    return 2 * np.clip([halves[0] - margin, *halves, halves[-1] + margin], -limit, limit)


def _denser_at_the_ends(size: int) -> Floats:
    return 0.5 - 0.5 * np.cos(np.linspace(0, np.pi, size))


def _to_unit(rising: Floats) -> Floats:
    return (rising - rising[0]) / (rising[-1] - rising[0])
