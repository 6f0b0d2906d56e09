"""The coin."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from online_poss._jit import Floats, Ints
from online_poss.counting.counter import CellClassifier, Counts, Prior, faded, tallied
from online_poss.features.classes import Classes
from online_poss.features.frames import Frame
from online_poss.features.schema import Row, Schema
from online_poss.features.values import Event


class _NoFeatures(Schema):
    """The schema of a model that never looks at events. It is false, like the lack of one."""

    def __bool__(self) -> bool:
        return False

    def read(self, x: Event, if_settled: bool = False) -> Row:
        return b""


class Coin(CellClassifier, model_name="coin"):
    """Counts outcomes, of any number of classes, and never looks at `x`.

    Parameters
    ----------
    prior
        A Dirichlet prior: one pseudo-count for every class, or a dict of them by class.
    half_life
        An event's weight halves every so many events. The prior does not fade.

    Examples
    --------
    >>> coin = Coin()
    >>> coin.predict_quadruple_one({})
    Quadruple(positive=0.0, negative=0.0, aleatoric=0.0, epistemic=1.0)
    >>> for flip in [True, False] * 540:
    ...     coin.learn_one({}, flip)
    >>> [round(part, 2) for part in coin.predict_quadruple_one({})]
    [0.0, 0.0, 0.93, 0.07]

    References
    ----------
    R. Senge et al., "Reliable classification: learning classifiers that distinguish aleatoric and
    epistemic uncertainty", Information Sciences, 2014.
    """

    def __init__(self, *, prior: Prior = 0.0, half_life: float | None = None) -> None:
        super().__init__(prior, half_life)
        self._schema = _NoFeatures()
        self._tally: list[float] = []

    def merge(self, other: "Coin") -> None:
        """Take in what another coin has learned, in place."""
        other = self._check_mergeable(other)
        with self._lock, self._changing():
            self._classes.check(other._classes.labels)
            numbers = [self._classes.add(label) for label in other._classes.labels]
            for number, count in zip(numbers, other._tally, strict=False):
                self._tally = tallied(self._tally, number, count)

    def _update(self, row: Row, number: int, w: float) -> None:
        if self._decay == 1.0 and number < len(self._tally):
            self._tally[number] += w
        else:
            self._tally = tallied(faded(self._tally, self._decay), number, w)

    def _counts(self, row: Row) -> Sequence[float]:
        return self._with_prior(self._tally)

    def _cells_of(self, frame: Frame) -> tuple[list[Counts], Ints]:
        return [self._tally], np.zeros(len(frame), dtype=int)

    def _learn_frame(self, frame: Frame, labels: list[Any], weights: Floats) -> None:
        if self._decay < 1.0:
            super()._learn_frame(frame, labels, weights)
            return
        numbers = self._classes.add_all(labels)
        counts = np.zeros(len(self._classes))
        counts[: len(self._tally)] = self._tally
        np.add.at(counts, numbers, weights)
        self._tally = counts.tolist()

    def _export(self) -> dict[str, Any]:
        return {"classes": self._classes.labels, "counts": list(self._tally)}

    def _restore(self, state: dict[str, Any]) -> None:
        self._classes = Classes(state["classes"])
        self._tally = list(state["counts"])
