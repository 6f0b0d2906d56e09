"""What the classifier, the regressor and the forest share: options, learning and state."""

import abc
import math
import statistics
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from online_poss._jit import Floats, as_floats
from online_poss._options import check_choice, check_flag, check_integer, check_number
from online_poss.base.guard import locked
from online_poss.base.learner import Learner, check_frame
from online_poss.features.frames import Frame
from online_poss.features.schema import Schema, feature_names
from online_poss.possibility.discrete import GAMMA_RANGE
from online_poss.tree.arrays import PARAMS
from online_poss.tree.builder import grow
from online_poss.tree.criterion import NodeStats
from online_poss.tree.store import TreeStore
from online_poss.tree.update import NEEDS_WARNING, recount, update_one

_PATIENCE = 0.2  # a leaf is looked at again when it has grown by this share
_RESOLUTION = 15  # thresholds tried for each feature; the winner's is then found exactly
_BATCH_RESOLUTION = 1024


class TreeModel(Learner):
    """An estimator made of Π-trees."""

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
        extrapolate: bool,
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
        self._params = self._make_params()
        self.extrapolate = extrapolate
        self._reset()

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"extrapolate"}

    @property
    def extrapolate(self) -> bool:
        """The option, which can be changed on a learned model."""
        return bool(self._params[0].extrapolate)

    @extrapolate.setter
    @locked
    def extrapolate(self, extrapolate: bool) -> None:
        check_flag("extrapolate", extrapolate)
        self._params[0].extrapolate = extrapolate

    @locked
    def fit_many(self, X: Any, y: Any, *, w: Any = 1.0) -> None:
        """Forget all, and grow from a whole frame or array. Learning can go on after."""
        frame, targets, weights = Frame(X).examples(y, w)
        check_frame(self.clone(), frame, targets)
        with self._changing():
            self._fit_frame(frame, targets, weights)

    @abc.abstractmethod
    def _blank_stats(self) -> NodeStats:
        """Return the statistics that nodes are to keep, in a table without rows."""

    @abc.abstractmethod
    def _encode(self, targets: list[Any]) -> np.ndarray:
        """Check targets, and return them as the numbers that the store learns."""

    def _seeds(self) -> list[int]:
        """Return a seed for each tree."""
        return [0]

    def _reset(self) -> None:
        fresh = self._make_params()
        fresh[0].extrapolate, fresh[0].softness = self.extrapolate, self._params[0].softness
        self._params, self._schema = fresh, Schema(self.nominal_attributes, self.max_size)
        stats, seeds = self._blank_stats(), self._seeds()
        self._store = TreeStore(self._schema, stats, fresh, seeds, self.max_size)

    def _make_params(self) -> np.ndarray:
        records = np.zeros(1, dtype=PARAMS)
        params, gamma = records[0], float(self.gamma)
        exhaustive = self.significance is None  # as published: every threshold, at every event
        levels = gamma, 1.0 - math.sqrt(1.0 - gamma)
        params.gamma = gamma
        params.z, params.pair_z = (-statistics.NormalDist().inv_cdf(g / 2) for g in levels)
        params.significance = self.significance or math.inf
        params.revisit = self.revisit or math.inf
        params.patience = 0.0 if exhaustive else _PATIENCE
        params.resolution = 2**31 if exhaustive else _RESOLUTION
        params.max_depth = 2**31 if self.max_depth is None else min(self.max_depth, 2**31)
        params.randomised = self._randomised
        params.possibilistic = self.ranking == "possibilistic"
        params.recursive = self.revisit is not None
        return records

    def _update(self, row: bytes, target: float, w: float) -> None:
        """Learn a row whose features are known, and grow the nodes that it makes due."""
        while (need := self._store.kernel(update_one)(row, target, w)) == NEEDS_WARNING:
            self._schema.ranges.warn_of(row)
        if need:
            self._catch_up()

    def _catch_up(self) -> None:
        if need := self._store.kernel(grow)():
            with self._changing():
                self._store.finish_growing(need)

    def _learn_frame(self, frame: Frame, targets: list[Any], weights: Floats) -> None:
        for start, rows in frame.learn(self._schema, weights):
            block = slice(start, start + len(rows))
            self._store.fit_features()
            numbers = self._encode(targets[block]).tolist()
            for row, target, w in zip(rows, numbers, weights[block].tolist(), strict=True):
                self._update(row.tobytes(), target, w)

    def _fit_frame(self, frame: Frame, targets: list[Any], weights: Floats) -> None:
        self._reset()
        store = self._store
        store.pause_growth()
        self._learn_frame(frame, targets, weights)
        store.grow_at_once(
            recursive=True,
            resolution=max(store.params.resolution, _BATCH_RESOLUTION),
            significance=2.0 * store.params.significance,  # one look gives chance fewer tries
        )
        if store.params.rate < 1.0:  # the splits come from a sample, but the counts need not
            store.trees.stats.table[:] = 0.0
            for start, chunk in frame.chunks():
                block = slice(start, start + len(chunk))
                encoded = self._encode(targets[block])
                recount(store.trees, *as_floats(chunk.read(self._schema), encoded, weights[block]))

    def _export(self) -> dict[str, Any]:
        return {"schema": self._schema.export(), **self._store.export()}

    def _restore(self, state: dict[str, Any]) -> None:
        self._schema.restore(state["schema"])
        self._store.restore(state)
        if state["schema"]["ranges"] is None:  # format 1 had none
            self._store.measure_from_rows()
