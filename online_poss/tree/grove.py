"""The owner of the arrays: one or more trees on one store of rows, within a memory limit."""

import math
from typing import Any

import numpy as np

from online_poss._jit import Floats, as_floats, direct
from online_poss.features.kinds import Nominal
from online_poss.features.schema import MIB, Schema
from online_poss.features.values import MISSING
from online_poss.tree.grower import grow
from online_poss.tree.intake import INTAKE, absorb, absorb_many
from online_poss.tree.nodes import NO_ROW, NODE, NONE, ROOT, TARGET, Nodes, relink

# Shares of max_size. The schema has a quarter, and the rest is for copies while arrays grow.
_ROW_SHARE, _NODE_SHARE = 0.35, 0.15
_SCRATCH_BYTES = 48  # for each row, while the root is searched
_SURVIVORS = 0.75  # the share of rows that a full store keeps
_BUDGET = 2.0**24  # values that one update may read; later updates finish its work

_absorb, _absorb_many, _grow = direct(absorb), direct(absorb_many), direct(grow)


class Grove:
    """Trees that learn from the same rows.

    Attributes
    ----------
    nodes, stats, rows, links
        See `nodes.py`.
    """

    nodes: Nodes
    stats: Floats

    def __init__(
        self, schema: Schema, rules: np.ndarray, seeds: list[int], max_size: float
    ) -> None:
        self.schema, self.rules, self.max_bytes = schema, rules, max_size * MIB
        self.regression = bool(rules["regression"][0])
        self.nominal = np.zeros(0, dtype=bool)
        self.rows = np.empty((16, 2))
        self.links = np.zeros((len(seeds), 16), dtype=np.int32)
        self._intake = self._start_intake(rate=1.0)
        self._plant(seeds, 3 if self.regression else 2)
        self._prepare()

    @property
    def size(self) -> int:
        """How many rows are stored."""
        return int(self._intake["size"][0])

    @property
    def rate(self) -> float:
        """The share of all events that is stored."""
        return float(self._intake["rate"][0])

    def learn(self, row: bytes, target: float, weight: float) -> None:
        """Learn one packed row that the schema has just learned."""
        if len(row) != 8 * self._width:
            self._fit_features()
            row = row[: 8 * self._width]  # features past the schema's limit are not learned
        if _absorb(
            self.nodes, self.stats, self.rows, self.links, self._intake, row, target, weight
        ):
            self._tend()

    def learn_many(self, rows: Floats, targets: Any, weights: Floats) -> None:
        """`learn` each row."""
        if rows.shape[1] != self._width:
            self._fit_features()
        block, done = as_floats(rows, targets, weights), 0
        while done < len(rows):
            arrays = self.nodes, self.stats, self.rows, self.links, self._intake
            done = _absorb_many(*arrays, *block, done)
            self._tend()

    def hold(self) -> None:
        """Let the roots gather rows without splitting, until `release`."""
        self.nodes["wait"][ROOT : ROOT + len(self.links)] = math.inf

    def release(self, rules: np.ndarray) -> None:
        """Grow whole trees from the rows that the roots hold, by rules for this one occasion."""
        roots = np.arange(ROOT, ROOT + len(self.links))
        self.nodes["wait"][roots] = 0.0
        self.nodes["queued"][roots] = roots - 1
        self.nodes["queued"][NONE] = roots[-1]
        usual, self.rules = self.rules, rules
        self._grow(math.inf)
        self.rules = usual

    def recount(self, rows: Floats, targets: Any, weights: Floats) -> None:
        """Add rows to the stats alone."""
        arrays = self.nodes, self.stats, self.rows, self.links, self._start_intake(rate=0.0)
        _absorb_many(*arrays, *as_floats(rows, targets, weights), 0)

    def fit_classes(self, n_classes: int) -> None:
        """Make room for the counts of so many classes."""
        columns = _with_slack(n_classes)
        if columns <= self.stats.shape[1]:
            return
        if len(self.nodes) <= self._node_limit(columns):
            self.stats = np.pad(self.stats, [(0, 0), (0, columns - self.stats.shape[1])])
            return
        # The trees no longer fit, so they start again from their roots' counts and the rows.
        roots = slice(ROOT, ROOT + len(self.links))
        counts, waits = self.stats[roots], self.nodes["wait"][roots]
        self._plant(self.nodes["seed"][roots].tolist(), columns)
        self.stats[roots, : counts.shape[1]] = counts
        self.nodes["wait"][roots] = np.where(waits == math.inf, waits, 0.0)
        self.nodes["row"][roots] = self.size - 1
        self.links[:, : self.size] = np.arange(self.size) - 1

    def export(self) -> dict[str, Any]:
        return {
            "nodes": {name: self.nodes[name].copy() for name in NODE.names or ()},
            "stats": self.stats,
            "rows": self.rows[: self.size],
            "links": self.links[:, : self.size].copy(),
            "capacity": len(self.rows),
            "rate": self.rate,
            "clock": int(self._intake["clock"][0]),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.stats = np.array(state["stats"], dtype=float, order="C")
        self.nodes = np.zeros(len(self.stats), dtype=NODE)
        for name, values in state["nodes"].items():
            self.nodes[name] = values
        self.rows, self.links = state["rows"], state["links"]
        self._intake = self._start_intake(state["rate"], state["clock"], len(self.rows))
        self._move_rows(state["capacity"], self.rows.shape[1])
        self._fit_features()

    def _start_intake(self, rate: float, clock: int = 0, size: int = 0) -> np.ndarray:
        return np.array([(clock, size, rate, self.regression)], dtype=INTAKE)

    def _tend(self) -> None:
        self._grow(_BUDGET)
        if self.size == len(self.rows):
            self._make_room()

    def _fit_features(self) -> None:
        """Take in the schema's new features, which were missing in the rows so far."""
        self.nominal = np.array([isinstance(f, Nominal) for f in self.schema.features], dtype=bool)
        columns = _with_slack(len(self.nominal)) + 2
        if columns > self.rows.shape[1]:
            capacity = min(len(self.rows), self._row_limit(columns))
            while self.size >= capacity:
                self._thin()
            self._move_rows(capacity, columns)
        self._prepare()

    def _plant(self, seeds: list[int], columns: int) -> None:
        """Start each tree as an empty leaf."""
        self.nodes = np.zeros(ROOT + len(seeds), dtype=NODE)
        self.nodes["row"] = NO_ROW
        self.nodes["tree"][ROOT:], self.nodes["seed"][ROOT:] = range(len(seeds)), seeds
        self.stats = np.zeros((len(self.nodes), columns))

    def _grow(self, budget: float) -> None:
        while True:
            arrays = self.nodes, self.stats, self.rows, self.links, self.nominal, self.rules
            may_ask = len(self.nodes) < self._node_limit(self.stats.shape[1])
            budget, asks = _grow(*arrays, budget, may_ask)
            if not asks:
                return
            self._add_nodes()

    def _add_nodes(self) -> None:
        before = len(self.nodes)
        after = min(2 * before + 16, self._node_limit(self.stats.shape[1]))
        fresh = np.zeros(after - before, dtype=NODE)
        fresh["row"] = NO_ROW
        fresh["sibling"][:-1] = np.arange(before + 1, after)
        nodes = np.concatenate([self.nodes, fresh], dtype=NODE)
        nodes["sibling"][-1], nodes["sibling"][NONE] = nodes["sibling"][NONE], before
        self.nodes, self.stats = nodes, np.pad(self.stats, [(0, after - before), (0, 0)])

    def _make_room(self) -> None:
        columns = self.rows.shape[1]
        capacity = min(2 * len(self.rows), self._row_limit(columns))
        if capacity > len(self.rows):
            self._move_rows(capacity, columns)
        else:
            self._thin()

    def _thin(self) -> None:
        """Drop rows at random, and store fewer from now on: the rest stay a fair sample."""
        chance = np.random.default_rng([int(self._intake["clock"][0]), self.size])
        kept = np.sort(chance.permutation(self.size)[: int(_SURVIVORS * self.size)])
        renumbered = np.full(self.size, NO_ROW)
        renumbered[kept] = np.arange(len(kept))
        relink(self.nodes, self.links.copy(), renumbered, self.links)
        for start in range(0, len(kept), step := len(kept) // 8 + 1):  # in pieces, to copy little
            piece = kept[start : start + step]
            self.rows[start : start + len(piece)] = self.rows[piece]
        self._intake["size"], self._intake["rate"] = len(kept), self.rate * _SURVIVORS
        self._prepare()

    def _move_rows(self, capacity: int, columns: int) -> None:
        old = self.rows[: self.size]
        rows, links = np.empty((capacity, columns)), np.zeros((len(self.links), capacity), np.int32)
        new, width = rows[: self.size], old.shape[1] - 2
        new[:, :width], new[:, TARGET:] = old[:, :width], old[:, TARGET:]
        new[:, width:TARGET] = MISSING
        links[:, : self.size] = self.links[:, : self.size]
        self.rows, self.links = rows, links  # together, so that an interrupt cannot part them

    def _row_limit(self, columns: int) -> int:
        row_bytes = 8 * columns + 4 * len(self.links) + _SCRATCH_BYTES
        return max(min(int(_ROW_SHARE * self.max_bytes / row_bytes), 2**31 - 1), 4)

    def _node_limit(self, columns: int) -> int:
        return min(int(_NODE_SHARE * self.max_bytes / (NODE.itemsize + 8 * columns + 8)), 2**31 - 1)

    def _prepare(self) -> None:
        """Rebuild what follows from the state."""
        self._width = len(self.nominal)
        self.rules["categorical"] = self.nominal.any()
        # Regrowing from a sample loses counts, so then a standing split gets the benefit of doubt.
        self.rules["loyalty"] = 0.0 if self.rate == 1.0 else 0.1


def _with_slack(size: int) -> int:
    """A size rounded up by under an eighth, so that adding one at a time seldom copies."""
    step = 2 ** max(size.bit_length() - 4, 0)
    return -(-size // step) * step
