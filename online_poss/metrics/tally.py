"""The counts behind a classifier's scores, in a memory that does not grow with the stream."""

import collections
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from online_poss._state import Stateful
from online_poss.features.classes import MAX_CLASSES

# Probabilities are counted between round numbers, which lie closer together near 0 and near 1.
# Saved tallies name a bin by its place here.
_LOW = [digits / 10**places for places in range(7, 2, -1) for digits in range(10, 100)]
_LOW += [step / 200 for step in range(20, 100)]
EDGES = [*_LOW, 0.5, *(round(1 - edge, 7) for edge in reversed(_LOW))]


def forecast(probabilities: Mapping[Any, float], label: Hashable) -> tuple[Hashable, float | None]:
    """Return the class to score and its probability: `label`, or else one class of two."""
    if label is None:
        return next(iter(probabilities.items())) if len(probabilities) == 2 else (None, None)
    return (label, probabilities[label]) if label in probabilities else (None, None)


class Bins(dict[int, list[float]]):
    """The sums that have been counted in each bin, by the bin's number."""

    def export(self) -> np.ndarray:
        """Return a row for each bin, in order: its number, and then its sums."""
        return np.array([[place, *self[place]] for place in sorted(self)], dtype=float)

    def restore(self, rows: np.ndarray) -> None:
        self.update((int(place), sums) for place, *sums in rows.tolist())


class Tally(Stateful):
    """Counts the `scored` cases, those that were `predicted`, and those that were `correct`.

    Attributes
    ----------
    confusion
        For each true label, how often each prediction was made; None is no prediction. Labels past
        the limit on classes are left out.
    forecasts
        For a class and a bin of its probability: the cases, how many were of that class, and the
        sum of their probabilities.
    pairs
        For each true label, the pairs of cases that are rows of one patient.
    """

    def __init__(self) -> None:
        self.scored = self.predicted = self.correct = 0
        self.confusion: dict[Hashable, dict[Hashable, int]] = {}
        self.forecasts: dict[Hashable, Bins] = collections.defaultdict(Bins)
        self.pairs: dict[Hashable, int] = {}

    def update(self, cases: Iterable[tuple[Any, Any, Hashable, float | None, int]]) -> None:
        """Count cases.

        Each is a true label, a prediction, the two parts of a `forecast`, and how many earlier
        cases of the same patient had that label.
        """
        confusion, forecasts = self.confusion, self.forecasts
        for y, prediction, about, probability, repeats in cases:
            self.scored += 1
            if repeats and y in confusion:
                self.pairs[y] = self.pairs.get(y, 0) + repeats
            if prediction is not None:
                self.predicted += 1
                if prediction == y:
                    self.correct += 1
            if y in confusion or len(confusion) < MAX_CLASSES:
                row = confusion.setdefault(y, {})
                if prediction in row or len(row) <= MAX_CLASSES:
                    row[prediction] = row.get(prediction, 0) + 1
            if probability is not None:
                sums = forecasts[about].setdefault(bisect_left(EDGES, probability), [0.0, 0.0, 0.0])
                sums[0] += 1.0
                sums[2] += probability
                if y == about:
                    sums[1] += 1.0
