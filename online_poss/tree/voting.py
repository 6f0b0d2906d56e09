"""The base of the tree and the forest, which predict classes from the counts in leaves."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from online_poss._jit import Floats, Ints
from online_poss._options import check_number
from online_poss.base.guard import locked
from online_poss.base.rows import RowClassifier
from online_poss.features.classes import PREDICTED, Classes
from online_poss.features.frames import Frame
from online_poss.features.schema import Row
from online_poss.possibility.quadruple import Parts
from online_poss.tree import answers
from online_poss.tree.answers import REST, parts_one
from online_poss.tree.class_criterion import ClassCounts
from online_poss.tree.model import TreeModel


class VotingTrees(TreeModel, RowClassifier):
    """A classifier made of one or more Π-trees."""

    def __init__(self, *, softness: float, **options: Any) -> None:
        super().__init__(**options)
        self.softness, self._self_contained = softness, True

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

    def _make_room(self, row: Row) -> None:
        self._store.fit_features()
        if self._labels is not self._classes.by_number:
            self._follow_classes()

    def _leader(self, row: Row) -> int:
        return int(self._store.kernel(answers.predict_one)(row))

    def _probabilities(self, row: Row) -> list[float]:
        self._store.kernel(answers.probabilities_one)(row)
        return self._store.trees.stats.chances.tolist()

    def _parts(self, row: Row, number: int, threshold: float) -> Parts:
        number = self._leader(row) if number == PREDICTED else number
        return self._store.kernel(parts_one)(row, number, REST, threshold)

    def _duel(self, row: Row, a: int, b: int) -> Parts:
        return self._store.kernel(parts_one)(row, a, b, 0.5)

    def _bounds(self, row: Row, number: int, cut: float) -> tuple[float, float]:
        """Average the trees' intervals, and stretch the result to meet any that lie outside it.

        A share s of sure dissenters gives an epistemic uncertainty of 2·s, so they count from half
        the cut on.
        """
        ends = self._store.kernel(answers.intervals_one)(row, number, cut)
        lows, highs = map(sorted, ends.T.tolist())
        rank = math.ceil(0.5 * cut * len(ends))
        low, high = math.fsum(lows) / len(ends), math.fsum(highs) / len(ends)
        return min(low, highs[rank - 1]), max(high, lows[-rank])

    def _predict_frame(self, frame: Frame) -> list[Any]:
        rows = frame.read(self._schema)
        if not self._labels:
            return [None] * len(frame)
        return [self._labels[i] for i in answers.predict_many(self._store.trees, rows).tolist()]

    def _proba_frame(self, frame: Frame) -> Floats:
        trees = self._store.trees
        return answers.probabilities_many(trees, frame.read(self._schema))[:, trees.stats.order]

    def _quadruple_frame(self, frame: Frame, label: Hashable, threshold: float) -> Floats:
        rows = frame.read(self._schema)
        return answers.parts_many(self._store.trees, rows, self._classes.subject(label), threshold)

    def _encode(self, targets: list[Any]) -> Ints:
        before, numbers = len(self._classes), self._classes.add_all(targets)
        if len(self._classes) > before:
            self._follow_classes()
        return numbers

    def _follow_classes(self) -> None:
        known, store = self._classes.known, self._store
        self._labels = self._classes.by_number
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
