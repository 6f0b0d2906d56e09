"""A single tree, made readable."""

import abc
import collections
import importlib
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from online_poss._options import check_integer
from online_poss.features.kinds import Nominal
from online_poss.features.values import Event
from online_poss.tree.model import TreeModel
from online_poss.tree.nodes import COUNT, NO_CATEGORY, NONE, ROOT, step


class SingleTree(TreeModel):
    """The ways of looking into a tree that River's users know."""

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return len(self._leaves())

    @property
    def height(self) -> int:
        """The number of nodes on the longest path, as in River: 1 for a single leaf."""
        return 1 + int(self._grove.nodes["depth"][self._leaves()].max())

    @property
    def summary(self) -> dict[str, Any]:
        """The size of the tree, and of the evidence behind it."""
        n_nodes, n_leaves = sum(1 for _ in self._walk()), self.n_leaves
        return {
            "n_nodes": n_nodes,
            "n_branches": n_nodes - n_leaves,
            "n_leaves": n_leaves,
            "height": self.height,
            "total_observed_weight": self._weight(ROOT),
            "n_stored_rows": self._grove.size,
        }

    def debug_one(self, x: Event) -> str:
        """The path of an event as text, with the evidence and the gain at each step."""
        path, lines = self._path(x), []
        nodes = self._grove.nodes
        for parent, child in itertools.pairwise(path):
            test = self._test(parent, child)
            lines.append(f"{test}  [{self._evidence(parent)}; gain {nodes['gain'][parent]:.3g}]")
        if nodes["first"][path[-1]] != NONE:
            lines.append(f"{self._feature(path[-1]).name} is missing, so this node answers")
        return "\n".join([*lines, f"Evidence: {self._evidence(path[-1])}", *self._verdict(x)])

    def to_dataframe(self) -> Any:
        """A pandas frame with a row for each node, parents first."""
        pandas, nodes = _require("pandas", "pip install pandas"), self._grove.nodes
        records: list[dict[str, Any]] = []
        position = {NONE: pandas.NA}
        for parent, i in self._walk():
            position[i], is_leaf = len(records), nodes["first"][i] == NONE
            is_cut = not (is_leaf or nodes["nominal"][i])
            records.append(
                {
                    "parent": position[parent],
                    "is_leaf": bool(is_leaf),
                    "depth": int(nodes["depth"][i]),
                    "condition": self._test(parent, i) if parent != NONE else None,
                    "feature": None if is_leaf else self._feature(i).name,
                    "threshold": nodes["threshold"][i] if is_cut else np.nan,
                    "gain": np.nan if is_leaf else nodes["gain"][i],
                    "weight": self._weight(i),
                    **self._details(i),
                }
            )
        frame = pandas.DataFrame(records).astype({"parent": "Int64"}).rename_axis("node")
        frame["feature"] = pandas.Series([r["feature"] for r in records], dtype=object)
        return frame

    def draw(self, max_depth: int | None = None) -> Any:
        """A `graphviz.Digraph` of the tree, down to `max_depth` splits."""
        check_integer("max_depth", max_depth, 0, optional=True)
        graphviz = _require("graphviz", "pip install 'online_poss[plot]'")
        graph, nodes = graphviz.Digraph(node_attr={"shape": "box"}), self._grove.nodes
        for parent, i in self._walk():
            if max_depth is not None and nodes["depth"][i] > max_depth:
                break
            is_leaf = nodes["first"][i] == NONE
            remark = self._remark(i) if is_leaf else f"gain {nodes['gain'][i]:.3g}"
            label = graphviz.escape(f"{self._evidence(i)}\n{remark}")
            graph.node(str(i), label, style="rounded" if is_leaf else "solid")
            if parent != NONE:
                graph.edge(str(parent), str(i), graphviz.escape(self._test(parent, i)))
        return graph

    @abc.abstractmethod
    def _evidence(self, i: int) -> str:
        """What node i has observed, in a few words."""

    @abc.abstractmethod
    def _remark(self, i: int) -> str:
        """How uncertain leaf i is, in a few words."""

    @abc.abstractmethod
    def _details(self, i: int) -> dict[str, Any]:
        """The model's own columns of `to_dataframe`."""

    @abc.abstractmethod
    def _verdict(self, x: Event) -> list[str]:
        """The last lines of `debug_one`."""

    def _walk(self) -> Iterator[tuple[int, int]]:
        """Each node after its parent, level by level."""
        first, sibling = self._grove.nodes["first"], self._grove.nodes["sibling"]
        waiting = collections.deque([(NONE, ROOT)])
        while waiting:
            parent, i = waiting.popleft()
            yield parent, i
            child = int(first[i])
            while child != NONE:
                waiting.append((i, child))
                child = int(sibling[child])

    def _leaves(self) -> list[int]:
        first = self._grove.nodes["first"]
        return [i for _, i in self._walk() if first[i] == NONE]

    def _path(self, x: Event) -> list[int]:
        row, path = np.frombuffer(self._schema.read(x)), [ROOT]
        while (following := step(self._grove.nodes, path[-1], row)) != path[-1]:
            path.append(following)
        return path

    def _weight(self, i: int) -> float:
        stats = self._grove.stats[i]
        return float(stats[COUNT] if self._regression else stats.sum())

    def _feature(self, i: int) -> Any:
        return self._schema.features[self._grove.nodes["feature"][i]]

    def _test(self, parent: int, child: int) -> str:
        """What holds for the events that go from a parent to this child."""
        node, feature = self._grove.nodes[parent], self._feature(parent)
        if child == NONE:
            return f"{feature.name} has a value that this split never saw"
        if isinstance(feature, Nominal):
            code = self._grove.nodes["category"][child]
            if code == NO_CATEGORY:
                return f"{feature.name} is missing"
            return f"{feature.name} = {feature.categories[code]}"
        if node["threshold"] == np.inf:
            return f"{feature.name} is {'missing' if child == node['missing'] else 'present'}"
        test = f"{feature.name} {'≤' if child == node['first'] else '>'} {node['threshold']:.10g}"
        return f"{test} or missing" if child == node["missing"] else test


def _require(module: str, remedy: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ImportError(f"this needs {module}: {remedy}") from None
