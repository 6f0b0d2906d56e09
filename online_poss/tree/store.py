"""One or more trees on one store of rows, whose arrays grow up to a memory limit."""

import math
from typing import Any

import numpy as np

from online_poss._jit import Floats, binder
from online_poss.features.kinds import Nominal
from online_poss.features.schema import MIB, Schema
from online_poss.features.values import MISSING
from online_poss.possibility.counts import blank_memo
from online_poss.tree import builder, update
from online_poss.tree.arrays import MINUS, VISIT, Trees
from online_poss.tree.criterion import NodeStats
from online_poss.tree.nodes import NO_ROW, NODE, NONE, ROOT, TARGET, WEIGHT, relink

# Shares of max_size. The schema has a quarter, and the rest is for scratch space, and for copies
# while arrays grow.
_ROW_SHARE, _NODE_SHARE = 0.35, 0.15
_NODE_BYTES = 120  # besides its stats
_SCRATCH_BYTES = 48  # for each row, while the root is searched
_SURVIVORS = 0.75  # the share of rows that a full store keeps


class TreeStore:
    """Trees that learn from the same rows.

    Its methods take several steps, so a model calls them in `_changing`. Each kernel is one step.

    Attributes
    ----------
    trees
        The present arrays.
    kernel
        Gives a kernel for one event, bound to them.
    params
        The one record of `trees.params`.
    """

    def __init__(
        self,
        schema: Schema,
        stats: NodeStats,
        params: np.ndarray,
        seeds: list[int],
        max_size: float,
    ) -> None:
        self._schema, self._max_bytes, self.params = schema, max_size * MIB, params[0]
        self.params.rate, self.params.allowance = 1.0, update.BUDGET
        nodes, rows, links = _roots(seeds), np.empty((16, 2)), np.zeros((len(seeds), 16), np.int32)
        features = np.zeros(0, dtype=bool), schema.ranges.table
        scratch = np.zeros(0, VISIT), np.zeros((0, 0)), blank_memo(1)
        self.trees = Trees(nodes, stats, rows, links, *features, params, *scratch)
        self._set_nodes(nodes, np.zeros((len(nodes), stats.table.shape[1])))

    def replace(self, **arrays: Any) -> None:
        """Put other arrays in place of some."""
        self.trees = self.trees._replace(**arrays)
        self.kernel = binder(self.trees)

    def finish_growing(self, need: int) -> None:
        """Give the builder the nodes or the room that it needs, and let it finish."""
        while need == builder.NEEDS_NODES:
            self._add_nodes()
            need = self.kernel(builder.grow)()
        if need == builder.NEEDS_ROOM:
            self._make_room()

    def pause_growth(self) -> None:
        """Let the roots gather rows without splitting, until `grow_at_once`."""
        self.trees.nodes["wait"][self._root_places] = math.inf

    def grow_at_once(self, **params: Any) -> None:
        """Grow whole trees from the rows that the roots hold, with some params for this once."""
        nodes, roots = self.trees.nodes, self._root_places
        nodes["wait"][roots], nodes["queued"][roots] = 0.0, roots - 1
        nodes["queued"][NONE] = roots[-1]
        usual = {name: self.params[name] for name in params}
        for name, value in (params | {"budget": math.inf}).items():
            self.params[name] = value
        self.finish_growing(self.kernel(builder.grow)())
        for name, value in usual.items():
            self.params[name] = value

    def fit_features(self) -> None:
        """Take in the schema's new features, which were missing in the rows so far."""
        if len(self.trees.nominal) == len(self._schema.features):
            return
        nominal = np.array([isinstance(f, Nominal) for f in self._schema.features], dtype=bool)
        self.replace(nominal=nominal, ranges=self._schema.ranges.table)
        self.params.categorical = nominal.any()
        columns = _with_slack(len(nominal)) + 2
        if columns > self.trees.rows.shape[1]:
            capacity = min(len(self.trees.rows), self._row_limit(columns))
            while self.params.n_rows >= capacity:
                self._thin()
            self._move_rows(capacity, columns)

    def fit_columns(self, wanted: int) -> None:
        """Make room for so many stats in each node."""
        nodes, table, columns = self.trees.nodes, self.trees.stats.table, _with_slack(wanted)
        if columns <= table.shape[1]:
            return
        table = np.pad(table, [(0, 0), (0, columns - table.shape[1])])
        if len(nodes) > self._node_limit(columns):
            # The trees no longer fit, so they start again from their roots' counts and the rows.
            roots, size = self._root_places, self.params.n_rows
            waits, nodes = nodes["wait"][roots], _roots(nodes["seed"][roots].tolist())
            nodes["wait"][roots] = np.where(waits == math.inf, waits, 0.0)
            nodes["row"][roots] = size - 1
            self.trees.links[:, :size] = np.arange(size) - 1
            table = table[: len(nodes)].copy()
        self._set_nodes(nodes, table)

    def export(self) -> dict[str, Any]:
        nodes, stats, rows, links = self.trees[:4]
        return {
            "nodes": {field: nodes[field] for field in NODE.names or ()},
            "stats": stats.table,
            "rows": rows[: self.params.n_rows],
            "links": links[:, : self.params.n_rows],
            "capacity": len(rows),
            "rate": float(self.params.rate),
            "clock": int(self.params.clock),
        }

    def restore(self, state: dict[str, Any]) -> None:
        nodes, rows = np.zeros(len(state["stats"]), dtype=NODE), state["rows"]
        for field in NODE.names or ():
            nodes[field] = state["nodes"][field]
        self._set_nodes(nodes, np.array(state["stats"], dtype=float, order="C"))
        self.params.clock, self.params.n_rows = state["clock"], len(rows)
        self._set_rate(state["rate"])
        self.replace(rows=rows, links=state["links"])
        self._move_rows(state["capacity"], rows.shape[1])
        self.fit_features()

    def measure_from_rows(self) -> None:
        """Take the ranges and the splits' borders from the stored rows."""
        rows = self.trees.rows[: self.params.n_rows]
        self._schema.ranges.observe_many(rows, rows[:, WEIGHT], quietly=True)
        builder.measure_all(self.trees)

    @property
    def _root_places(self) -> np.ndarray:
        return np.arange(ROOT, ROOT + len(self.trees.links))

    def _set_nodes(self, nodes: np.ndarray, table: Floats) -> None:
        self.params.max_nodes = self._node_limit(table.shape[1])
        memo = blank_memo(min(4 * len(nodes), 4096, int(self._max_bytes) // 4096))
        stats, visits = self.trees.stats._replace(table=table), np.zeros(len(nodes), VISIT)
        leaves = np.zeros((len(nodes), MINUS + 1))
        self.replace(nodes=nodes, stats=stats, visits=visits, leaves=leaves, memo=memo)

    def _set_rate(self, rate: float) -> None:
        # Regrowing from a sample loses counts, so then a standing split gets the benefit of doubt.
        self.params.rate, self.params.hysteresis = rate, 0.0 if rate == 1.0 else 0.1

    def _add_nodes(self) -> None:
        before = len(self.trees.nodes)
        after = min(2 * before + 16, self.params.max_nodes)
        nodes, table = np.zeros(after, NODE), np.zeros((after, self.trees.stats.table.shape[1]))
        nodes[:before], table[:before] = self.trees.nodes, self.trees.stats.table
        nodes["row"][before:] = NO_ROW
        nodes["sibling"][before:-1] = np.arange(before + 1, after)
        nodes["sibling"][-1], nodes["sibling"][NONE] = nodes["sibling"][NONE], before
        self._set_nodes(nodes, table)

    def _make_room(self) -> None:
        before, columns = self.trees.rows.shape
        if (capacity := min(2 * before, self._row_limit(columns))) > before:
            self._move_rows(capacity, columns)
        else:
            self._thin()

    def _thin(self) -> None:
        """Drop rows at random, and store fewer from now on: the rest stay a fair sample."""
        (nodes, _, rows, links), size = self.trees[:4], int(self.params.n_rows)
        chance = np.random.default_rng([int(self.params.clock), size])
        kept = np.sort(chance.permutation(size)[: int(_SURVIVORS * size)])
        renumbered = np.full(size, NO_ROW)
        renumbered[kept] = np.arange(len(kept))
        relink(nodes, links.copy(), renumbered, links)
        for start in range(0, len(kept), step := len(kept) // 8 + 1):  # in pieces, to copy little
            piece = kept[start : start + step]
            rows[start : start + len(piece)] = rows[piece]
        self.params.n_rows = len(kept)
        self._set_rate(self.params.rate * _SURVIVORS)

    def _move_rows(self, capacity: int, columns: int) -> None:
        size, old_links = self.params.n_rows, self.trees.links
        rows, links = np.empty((capacity, columns)), np.zeros((len(old_links), capacity), np.int32)
        old, new, width = self.trees.rows[:size], rows[:size], self.trees.rows.shape[1] - 2
        new[:, :width], new[:, TARGET:] = old[:, :width], old[:, TARGET:]
        new[:, width:TARGET] = MISSING
        links[:, :size] = old_links[:, :size]
        self.replace(rows=rows, links=links)

    def _row_limit(self, columns: int) -> int:
        row_bytes = 8 * columns + 4 * len(self.trees.links) + _SCRATCH_BYTES
        return max(min(int(_ROW_SHARE * self._max_bytes / row_bytes), 2**31 - 1), 4)

    def _node_limit(self, columns: int) -> int:
        return min(int(_NODE_SHARE * self._max_bytes / (_NODE_BYTES + 8 * columns)), 2**31 - 1)


def _roots(seeds: list[int]) -> np.ndarray:
    """Return the nodes of trees that are each an empty leaf."""
    nodes = np.zeros(ROOT + len(seeds), dtype=NODE)
    nodes["row"] = NO_ROW
    nodes["tree"][ROOT:], nodes["seed"][ROOT:] = range(len(seeds)), seeds
    return nodes


def _with_slack(size: int) -> int:
    """Round a size up by under an eighth, so that adding one at a time seldom copies."""
    step = 2 ** max(size.bit_length() - 4, 0)
    return -(-size // step) * step
