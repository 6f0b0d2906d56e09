"""What the classifier, the regressor and the forest share: options, learning and state."""

import abc
import math
import statistics
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from online_poss._jit import Floats
from online_poss._options import check_choice, check_integer, check_number
from online_poss.base.persistent import Persistent
from online_poss.features.frames import Frame
from online_poss.features.schema import Schema, feature_names
from online_poss.possibility.discrete import GAMMA_RANGE
from online_poss.tree.grove import Grove
from online_poss.tree.rule import RULE

_PATIENCE = 0.2  # a leaf is looked at again when it has grown by this share
_RESOLUTION = 15  # thresholds tried for each feature; the winner's is then found exactly
_BATCH_RESOLUTION = 1024


class TreeModel(Persistent):
    """An estimator made of Π-trees."""

    _regression = False
    _randomised = False

    def __init__(
        self,
        *,
        gamma: float,
        significance: float | None,
        revisit: float | None,
        ranking: str,
        max_depth: int | None,
        max_size: float,
        nominal_attributes: Iterable[Hashable] | None,
    ) -> None:
        check_number("gamma", gamma, GAMMA_RANGE)
        check_number("significance", significance, "(0, inf)", optional=True)
        check_number("revisit", revisit, "(1, inf)", optional=True)
        check_choice("ranking", ranking, ("shannon", "possibilistic"))
        check_integer("max_depth", max_depth, 0, optional=True)
        check_number("max_size", max_size, "[0.05, 1e6]")
        self.gamma = gamma
        self.significance = significance
        self.revisit = revisit
        self.ranking = ranking
        self.max_depth = max_depth
        self.max_size = max_size
        self.nominal_attributes = feature_names(nominal_attributes)
        self._reset()

    def fit_many(self, X: Any, y: Any, *, w: Any = 1.0) -> None:
        """Forget all, and grow from a whole pandas or Polars frame. Learning can go on after."""
        frame, targets, weights = Frame(X).examples(y, w)
        self.clone()._check_frame(frame, targets)
        self._fit_frame(frame, targets, weights)

    @abc.abstractmethod
    def _check_frame(self, frame: Frame, targets: list[Any]) -> None:
        """Raise what learning these rows would raise, and change nothing."""

    @abc.abstractmethod
    def _encode(self, targets: list[Any]) -> np.ndarray:
        """Checked targets as the numbers that the grove learns."""

    def _seeds(self) -> list[int]:
        """One for each tree."""
        return [0]

    def _reset(self) -> None:
        self._schema = Schema(self.nominal_attributes, self.max_size)
        self._grove = Grove(self._schema, self._rule(), self._seeds(), self.max_size)

    def _rule(self) -> np.ndarray:
        rule = np.zeros(1, dtype=RULE)
        exhaustive = self.significance is None  # as published: every threshold, at every event
        rule["gamma"] = self.gamma
        levels = float(self.gamma), 1.0 - math.sqrt(1.0 - float(self.gamma))
        rule["z"], rule["pair_z"] = (-statistics.NormalDist().inv_cdf(g / 2) for g in levels)
        rule["significance"] = self.significance or math.inf
        rule["revisit"] = self.revisit or math.inf
        rule["patience"] = 0.0 if exhaustive else _PATIENCE
        rule["resolution"] = 2**31 if exhaustive else _RESOLUTION
        rule["max_depth"] = 2**31 if self.max_depth is None else min(self.max_depth, 2**31)
        rule["randomised"], rule["regression"] = self._randomised, self._regression
        rule["possibilistic"] = self.ranking == "possibilistic"
        rule["recursive"] = self.revisit is not None
        return rule

    def _learn_frame(self, frame: Frame, targets: list[Any], weights: Floats) -> None:
        for start, rows in frame.learn(self._schema, weights):
            block = slice(start, start + len(rows))
            self._grove.learn_many(rows, self._encode(targets[block]), weights[block])

    def _fit_frame(self, frame: Frame, targets: list[Any], weights: Floats) -> None:
        self._reset()
        self._grove.hold()
        self._learn_frame(frame, targets, weights)
        rule = self._grove.rules.copy()
        rule["recursive"] = True
        rule["resolution"] = np.maximum(rule["resolution"], _BATCH_RESOLUTION)
        rule["significance"] *= 2.0  # one look gives chance fewer tries than a stream of looks
        self._grove.release(rule)
        if self._grove.rate < 1.0:  # the splits come from a sample, but the counts need not
            self._grove.stats[:] = 0.0
            for start, chunk in frame.chunks():
                block = slice(start, start + len(chunk))
                rows = chunk.read(self._schema)[:, : len(self._schema.features)]
                self._grove.recount(rows, self._encode(targets[block]), weights[block])

    def _export(self) -> dict[str, Any]:
        return {"schema": self._schema.export(), **self._grove.export()}

    def _restore(self, state: dict[str, Any]) -> None:
        self._schema.restore(state["schema"])
        self._grove.restore(state)
