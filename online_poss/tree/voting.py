"""Classes from the counts in leaves, which the tree and the forest share."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from online_poss._jit import Floats, Ints
from online_poss._options import check_number
from online_poss.base.classifier import Classifier
from online_poss.base.guard import locked
from online_poss.features.classes import Classes
from online_poss.features.frames import Frame
from online_poss.features.values import Event
from online_poss.possibility.quadruple import Quadruple, as_quadruple, likelihood_cut
from online_poss.tree import answers
from online_poss.tree.answers import LEADER, REST, UNMET, parts_one
from online_poss.tree.class_criterion import ClassCounts
from online_poss.tree.model import TreeModel


class VotingTrees(TreeModel, Classifier):
    """A classifier made of one or more Π-trees."""

    def __init__(self, *, softness: float, **options: Any) -> None:
        super().__init__(**options)
        self.softness = softness

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"extrapolate", "softness"}

    @property
    def softness(self) -> float:
        """The option, which can be changed on a learned model."""
        return float(self._params[0].softness)

    @softness.setter
    @locked
    def softness(self, softness: float) -> None:
        check_number("softness", softness, "[0, 100]")
        self._params[0].softness = softness

    def _learn(self, x: Event, y: Any, w: float) -> None:
        number = self._classes.find(y)
        if not w:
            self._schema.read(x)
        elif number is None or (row := self._schema.read_settled(x)) is None:
            with self._changing():
                row = self._learn_features(x, w)
                if number is None:
                    number = self._classes.add(y)
                    self._follow_classes()
                self._learn_row(row, number, w)
        else:
            self._learn_row(row, number, w)

    def _predict(self, x: Event) -> Any:
        row = self._schema.read(x)
        return self._labels[self._store.kernel(answers.leader_one)(row)] if self._labels else None

    def _proba(self, x: Event) -> dict[Any, float]:
        self._store.kernel(answers.probabilities_one)(self._schema.read(x))
        chances = self._store.trees.stats.chances.tolist()
        return {label: chances[number] for label, number in self._classes.known.items()}

    def _quadruple(self, x: Event, label: Hashable, threshold: float) -> Quadruple:
        number = self._default if label is None else self._number(label)
        parts = self._store.kernel(parts_one)(self._schema.read(x), number, REST, threshold)
        return as_quadruple(parts)

    def _interval(self, x: Event, label: Hashable, level: float) -> tuple[float, float]:
        """The mean of the trees' intervals, stretched to meet those that lie wholly outside it.

        A share s of sure dissenters gives an epistemic uncertainty of 2·s, so they count from half
        the cut on.
        """
        row, cut = self._schema.read(x), likelihood_cut(level)
        ends = self._store.kernel(answers.intervals_one)(row, self._number(label), cut)
        lows, highs = map(sorted, ends.T.tolist())
        rank = math.ceil(0.5 * cut * len(ends))
        low, high = math.fsum(lows) / len(ends), math.fsum(highs) / len(ends)
        return min(low, highs[rank - 1]), max(high, lows[-rank])

    def _compare(self, x: Event, pairs: list[tuple[Any, Any]]) -> list[Quadruple]:
        row, number = self._schema.read(x), self._classes.known
        parts = self._store.kernel(parts_one)
        return [as_quadruple(parts(row, number[a], number[b], 0.5)) for a, b in pairs]

    def _predict_frame(self, frame: Frame) -> list[Any]:
        rows = frame.read(self._schema)
        if not self._labels:
            return [None] * len(frame)
        return [self._labels[i] for i in answers.leader_many(self._store.trees, rows).tolist()]

    def _proba_frame(self, frame: Frame) -> Floats:
        trees = self._store.trees
        return answers.probabilities_many(trees, frame.read(self._schema))[:, trees.stats.order]

    def _quadruple_frame(self, frame: Frame, label: Hashable, threshold: float) -> Floats:
        rows = frame.read(self._schema)
        return answers.parts_many(self._store.trees, rows, self._number(label), threshold)

    def _number(self, label: Hashable) -> int:
        """The number of the class that a quadruple is about."""
        if label is None and (label := self._classes.default) is None:
            return LEADER
        return self._classes.known.get(label, UNMET)

    def _encode(self, targets: list[Any]) -> Ints:
        before, numbers = len(self._classes), self._classes.add_all(targets)
        if len(self._classes) > before:
            self._follow_classes()
        return numbers

    def _follow_classes(self) -> None:
        known, store = self._classes.known, self._store
        self._labels = self._classes.by_number
        self._default = self._number(None)
        store.fit_columns(len(known))
        order = np.array([*known.values()], dtype=np.int64)
        store.replace(stats=ClassCounts(store.trees.stats.table, order, np.zeros(len(order))))

    def _blank_stats(self) -> ClassCounts:
        return ClassCounts(np.zeros((0, 2)), np.zeros(0, np.int64), np.zeros(0))

    def _reset(self) -> None:
        super()._reset()
        self._classes = Classes()
        self._follow_classes()

    def _export(self) -> dict[str, Any]:
        return {"classes": self._classes.labels, **super()._export()}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._classes = Classes(state["classes"])
        self._follow_classes()
