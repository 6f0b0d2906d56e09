"""Classes from the counts in leaves, which the tree and the forest share."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from online_poss._jit import Floats, Ints, direct
from online_poss.base.classifier import Classifier
from online_poss.features.classes import Classes
from online_poss.features.frames import Frame
from online_poss.features.values import Event, read_weight
from online_poss.possibility.counts import MEMO
from online_poss.possibility.quadruple import Quadruple
from online_poss.tree import answers
from online_poss.tree.answers import LEADER, REST, UNMET
from online_poss.tree.model import TreeModel

_leader, _leader_many = direct(answers.leader), direct(answers.leader_many)
_parts, _parts_many = direct(answers.parts, Quadruple), direct(answers.parts_many)
_probabilities = direct(answers.probabilities)
_probabilities_many = direct(answers.probabilities_many)


class VotingTrees(TreeModel, Classifier):
    """A classifier made of one or more Π-trees."""

    def learn_one(self, x: Event, y: Any, *, w: float = 1.0) -> None:
        w, number = read_weight(w), self._classes.find(y)
        if not w:
            self._schema.read(x)
            return
        row = self._schema.learn(x, w)
        if number is None:
            number = self._classes.add(y)
            self._follow_classes()
        self._grove.learn(row, number, w)

    def predict_one(self, x: Event, **kwargs: Any) -> Any:
        query = self._query(x)
        return self._labels[_leader(*query, self._order, MEMO)] if self._labels else None

    def predict_proba_one(self, x: Event, **kwargs: Any) -> dict[Any, float]:
        chances = _probabilities(*self._query(x), len(self._labels)).tolist()
        return {label: chances[number] for label, number in self._classes.known.items()}

    def predict_quadruple_one(self, x: Event, label: Hashable = None) -> Quadruple:
        grove, schema, trees = self._grove, self._schema, self._trees
        row = schema.read(x)
        number = self._default if label is None else self._number(label)
        if trees > 1 and number == LEADER:
            number = _leader(grove.nodes, grove.stats, trees, row, self._order, MEMO)
        return _parts(grove.nodes, grove.stats, trees, row, number, REST, MEMO)

    def _compare(self, x: Event, pairs: list[tuple[Any, Any]]) -> list[Quadruple]:
        query, number = self._query(x), self._classes.known
        return [_parts(*query, number[a], number[b], MEMO) for a, b in pairs]

    def _predict_frame(self, frame: Frame) -> list[Any]:
        query = self._query_frame(frame)
        if not self._labels:
            return [None] * len(frame)
        return [self._labels[i] for i in _leader_many(*query, self._order, MEMO).tolist()]

    def _proba_frame(self, frame: Frame) -> Floats:
        chances = _probabilities_many(*self._query_frame(frame), len(self._labels))
        return chances[:, self._order]

    def _quadruple_frame(self, frame: Frame, label: Hashable, threshold: float) -> Floats:
        query, number = self._query_frame(frame), self._number(label)
        if number == LEADER and self._trees > 1:
            return _parts_many(*query, _leader_many(*query, self._order, MEMO), MEMO)
        return _parts_many(*query, np.full(len(frame), number), MEMO)

    def _query(self, x: Event) -> tuple[Any, Floats, int, bytes]:
        grove, schema = self._grove, self._schema
        return grove.nodes, grove.stats, self._trees, schema.read(x)

    def _query_frame(self, frame: Frame) -> tuple[Any, Floats, int, Floats]:
        return self._grove.nodes, self._grove.stats, self._trees, frame.read(self._schema)

    def _number(self, label: Hashable) -> int:
        """The number of the class that a quadruple is about."""
        if label is None and (label := self._classes.default) is None:
            return LEADER
        return self._classes.known.get(label, UNMET)

    def _check_frame(self, frame: Frame, labels: list[Any]) -> None:
        self._classes.check(labels)
        frame.check(self._schema)

    def _encode(self, targets: list[Any]) -> Ints:
        numbers = self._classes.add_all(targets)
        self._follow_classes()
        return numbers

    def _follow_classes(self) -> None:
        known = self._classes.known
        self._labels = sorted(known, key=known.__getitem__)
        self._order = np.array([*known.values()], dtype=np.int64)
        self._default = self._number(None)
        self._grove.fit_classes(len(known))

    def _reset(self) -> None:
        super()._reset()
        self._trees = len(self._grove.links)
        self._classes = Classes()
        self._follow_classes()

    def _export(self) -> dict[str, Any]:
        return {"classes": self._classes.labels, **super()._export()}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._classes = Classes(state["classes"])
        self._follow_classes()
