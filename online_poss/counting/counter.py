"""What the coin and the table share: a prior, fading, and answers for whole frames."""

import abc
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from online_poss._jit import Floats, Ints
from online_poss._options import check_number
from online_poss.base.counts import CountingClassifier
from online_poss.features.classes import Classes, read_label
from online_poss.features.frames import Frame
from online_poss.features.schema import Row
from online_poss.features.values import sort_key
from online_poss.possibility.counts import count_parts_many

Counts = Sequence[float]  # by class number; zeros at the end may be left out
Prior = float | Mapping[Any, float]


class CellClassifier(CountingClassifier):
    """A classifier that puts each event in one cell, and counts the outcomes in each cell."""

    def __init__(self, prior: Prior, half_life: float | None) -> None:
        super().__init__()
        self._self_contained = True
        check_number("half_life", half_life, "(0, inf)", optional=True)
        if isinstance(prior, Mapping):
            for label, count in prior.items():
                check_number(f"prior[{label!r}]", count, "[0, 1e100]")
            prior = {
                read_label(label): float(prior[label]) for label in sorted(prior, key=sort_key)
            }
            self._classes = Classes(prior)
        else:
            check_number("prior", prior, "[0, 1e100]")
            self._unmet_count = float(prior)
        self.prior = prior
        self.half_life = half_life
        self._has_prior = bool(prior)
        self._decay = 1.0 if half_life is None else 0.5 ** (1.0 / float(half_life))

    @abc.abstractmethod
    def _cells_of(self, frame: Frame) -> tuple[list[Counts], Ints]:
        """Return the faded counts of the cells that a frame's rows are in, and each row's cell."""

    def _novelty(self, row: Row) -> float:
        """Return 0: a cell's evidence is about its very values, however strange they are."""
        return 0.0

    def _predict_frame(self, frame: Frame) -> list[Any]:
        (cells, which), known = self._cells_of(frame), self._classes.known
        leaders = [
            max(known, key=lambda label: counts[known[label]], default=None)
            for counts in map(self._with_prior, cells)
        ]
        return [leaders[i] for i in which.tolist()]

    def _proba_frame(self, frame: Frame) -> Floats:
        (cells, which), order = self._cells_of(frame), list(self._classes.known.values())
        if len(order) < 2:
            return np.ones((len(frame), len(order)))
        return np.array([self._smoothed(self._with_prior(c)) for c in cells])[:, order][which]

    def _quadruple_frame(self, frame: Frame, label: Hashable, threshold: float) -> Floats:
        (cells, which), number = self._cells_of(frame), self._classes.subject(label)
        sides = np.array([self._against_rest(self._with_prior(c), number) for c in cells])
        return count_parts_many(sides[:, 0].copy(), sides[:, 1].copy(), threshold)[which]

    def _with_prior(self, counts: Sequence[float]) -> Sequence[float]:
        """Return a count for every known class, with the prior's pseudo-counts added."""
        if absent := len(self._classes.known) - len(counts):
            counts = [*counts, *[0.0] * absent]
        if not self._has_prior:
            return counts
        if not isinstance(self.prior, Mapping):
            return [count + self._unmet_count for count in counts]
        # The classes of such a prior are the first to be numbered.
        given = [count + extra for count, extra in zip(counts, self.prior.values(), strict=False)]
        return [*given, *counts[len(given) :]]


def faded(counts: Counts, factor: float) -> list[float]:
    """Return the counts, each multiplied by a factor."""
    return [count * factor for count in counts]


def tallied(counts: Counts, number: int, weight: float) -> list[float]:
    """Return the counts with more weight for one class, whose number may be past their end."""
    more = [*counts, *[0.0] * (number + 1 - len(counts))]
    more[number] += weight
    return more
