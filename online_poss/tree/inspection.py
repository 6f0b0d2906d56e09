"""The methods that describe a single tree: as text, as a table and as a picture."""

import abc
import collections
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from online_poss._options import check_integer, require
from online_poss.base.guard import locked
from online_poss.features.kinds import Nominal
from online_poss.features.values import Event, is_missing
from online_poss.tree.model import TreeModel
from online_poss.tree.nodes import NO_CATEGORY, NONE, ROOT, Nodes
from online_poss.tree.routing import NO_PARENT, route_one

_MAX_PATHS = 5  # that `debug_one` lists besides the main one


class Path(NamedTuple):
    """One way of an event from the root to a node that answers."""

    nodes: list[int]
    weight: float
    possibility: float

    @property
    def shares(self) -> str:
        return f"[weight {self.weight:.2f}, possibility {self.possibility:.2f}]"


class SingleTree(TreeModel):
    """A model of one tree, with the ways of inspecting it that River's users know."""

    @property
    @locked
    def n_leaves(self) -> int:
        """The number of leaves."""
        return len(self._leaves())

    @property
    @locked
    def height(self) -> int:
        """The number of nodes on the longest path, as in River: 1 for a single leaf."""
        return 1 + int(self._nodes["depth"][self._leaves()].max())

    @property
    @locked
    def summary(self) -> dict[str, Any]:
        """The size of the tree, and of the evidence behind it."""
        n_nodes, n_leaves = sum(1 for _ in self._walk()), self.n_leaves
        return {
            "n_nodes": n_nodes,
            "n_branches": n_nodes - n_leaves,
            "n_leaves": n_leaves,
            "height": self.height,
            "total_observed_weight": self._weight(ROOT),
            "n_stored_rows": int(self._store.params.n_rows),
        }

    @locked
    def debug_one(self, x: Event) -> str:
        """Explain the answer to an event, as text.

        First comes the event's main path, with the evidence and the gain at each step. Any other
        leaves that it may belong to follow, and any values that are unfamiliar.
        """
        (main, *others), novelty = self._paths(x)
        nodes, lines = self._nodes, []
        for parent, child in itertools.pairwise(main.nodes):
            test = self._step(x, parent, child)
            lines.append(
                f"{test}  [{self._describe_node(parent)}; gain {nodes['gain'][parent]:.3g}]"
            )
        if nodes["first"][end := main.nodes[-1]] != NONE:
            lines.append(f"{self._feature(end).name} is missing, so this node answers")
        lines.append(f"Evidence: {self._describe_node(end)}" + f"  {main.shares}" * bool(others))
        for path in others[:_MAX_PATHS]:
            steps = [pair for pair in itertools.pairwise(path.nodes) if pair[1] not in main.nodes]
            tests = " and ".join(self._condition(*pair) for pair in steps)
            lines.append(f"Or, if {tests}: {self._describe_node(path.nodes[-1])}  {path.shares}")
        if rest := others[_MAX_PATHS:]:
            lines.append(f"Or {len(rest)} more leaves  [weight {sum(p.weight for p in rest):.2f}]")
        lines += [f"Unfamiliar: {name}: {why}" for name, why in self._unfamiliar(x).items()]
        if novelty:
            lines.append(f"So far out, any answer has a possibility of {novelty:.2f}")
        return "\n".join([*lines, *self._describe_answer(x)])

    @locked
    def to_dataframe(self) -> Any:
        """Return a pandas frame with a row for each node, parents first."""
        pandas, nodes = require("pandas", "pip install pandas"), self._nodes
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
                    "condition": self._condition(parent, i) if parent != NONE else None,
                    "feature": None if is_leaf else self._feature(i).name,
                    "threshold": nodes["threshold"][i] if is_cut else np.nan,
                    "gain": np.nan if is_leaf else nodes["gain"][i],
                    "weight": self._weight(i),
                    **self._node_columns(i),
                }
            )
        frame = pandas.DataFrame(records).astype({"parent": "Int64"}).rename_axis("node")
        frame["feature"] = pandas.Series([r["feature"] for r in records], dtype=object)
        return frame

    @locked
    def draw(self, max_depth: int | None = None) -> Any:
        """Return a `graphviz.Digraph` of the tree, down to `max_depth` splits."""
        check_integer("max_depth", max_depth, 0, optional=True)
        graphviz = require("graphviz", "in a clone, run pip install '.[plot]'")
        graph, nodes = graphviz.Digraph(node_attr={"shape": "box"}), self._nodes
        for parent, i in self._walk():
            if max_depth is not None and nodes["depth"][i] > max_depth:
                break
            is_leaf = nodes["first"][i] == NONE
            remark = self._describe_doubt(i) if is_leaf else f"gain {nodes['gain'][i]:.3g}"
            label = graphviz.escape(f"{self._describe_node(i)}\n{remark}")
            graph.node(str(i), label, style="rounded" if is_leaf else "solid")
            if parent != NONE:
                graph.edge(str(parent), str(i), graphviz.escape(self._condition(parent, i)))
        return graph

    @abc.abstractmethod
    def _describe_node(self, i: int) -> str:
        """Say in a few words what node i has observed."""

    @abc.abstractmethod
    def _describe_doubt(self, i: int) -> str:
        """Say in a few words how uncertain leaf i is."""

    @abc.abstractmethod
    def _node_columns(self, i: int) -> dict[str, Any]:
        """Return the model's own columns of `to_dataframe` for node i."""

    @abc.abstractmethod
    def _describe_answer(self, x: Event) -> list[str]:
        """Return the last lines of `debug_one`, which give the answer."""

    def _walk(self) -> Iterator[tuple[int, int]]:
        """Yield the pair of parent and node for each node, level by level."""
        first, sibling = self._nodes["first"], self._nodes["sibling"]
        waiting = collections.deque([(NONE, ROOT)])
        while waiting:
            parent, i = waiting.popleft()
            yield parent, i
            child = int(first[i])
            while child != NONE:
                waiting.append((i, child))
                child = int(sibling[child])

    def _leaves(self) -> list[int]:
        first = self._nodes["first"]
        return [i for _, i in self._walk() if first[i] == NONE]

    def _paths(self, x: Event) -> tuple[list[Path], float]:
        """Return an event's paths to the nodes that answer, heaviest first, and its novelty."""
        size, novelty = self._store.kernel(route_one)(self._schema.read(x))
        visits, paths = self._store.trees.visits[:size], []
        for end in visits[visits["answers"]]:
            nodes, visit = [int(end.node)], end
            while visit.parent != NO_PARENT:
                visit = visits[visit.parent]
                nodes.append(int(visit.node))
            paths.append(Path(nodes[::-1], float(end.weight), float(end.possibility)))
        return sorted(paths, key=lambda path: -path.weight), novelty

    @property
    def _nodes(self) -> Nodes:
        return self._store.trees.nodes

    def _weight(self, i: int) -> float:
        return float(self._store.trees.stats.weight(i))

    def _step(self, x: Event, parent: int, child: int) -> str:
        """Describe one step of a path, and say if it was taken only for want of a value."""
        test, name = self._condition(parent, child), self._feature(parent).name
        is_guess = is_missing(x.get(name)) and child != self._nodes["missing"][parent]
        return f"{name} is missing; if {test}" if is_guess else test

    def _feature(self, i: int) -> Any:
        return self._schema.features[self._nodes["feature"][i]]

    def _condition(self, parent: int, child: int) -> str:
        """Describe the events that go from a parent to this child."""
        node, feature = self._nodes[parent], self._feature(parent)
        if child == NONE:
            return f"{feature.name} has a value that this split never saw"
        if isinstance(feature, Nominal):
            code = self._nodes["category"][child]
            if code == NO_CATEGORY:
                return f"{feature.name} is missing"
            return f"{feature.name} = {feature.categories[code]}"
        if node["threshold"] == np.inf:
            return f"{feature.name} is {'missing' if child == node['missing'] else 'present'}"
        test = f"{feature.name} {'≤' if child == node['first'] else '>'} {node['threshold']:.10g}"
        return f"{test} or missing" if child == node["missing"] else test
