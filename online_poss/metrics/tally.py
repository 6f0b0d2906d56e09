"""The counts behind a classifier's scores, in a memory that does not grow with the stream."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from online_poss.features.classes import MAX_CLASSES

# Probabilities are counted between round numbers, which lie closer together near 0 and near 1.
# Saved tallies name a bin by its place here.
_LOW = [digits / 10**places for places in range(7, 2, -1) for digits in range(10, 100)]
_LOW += [step / 200 for step in range(20, 100)]
EDGES = [*_LOW, 0.5, *(round(1 - edge, 7) for edge in reversed(_LOW))]

# A class and the probability that it was given, or two Nones.
Forecast = tuple[Hashable, float | None]
NO_FORECAST: Forecast = None, None


def forecast(probabilities: Mapping[Any, float], label: Hashable) -> Forecast:
    """Return the class to score and its probability: `label`, or else one class of two."""
    if label is None:
        return next(iter(probabilities.items())) if len(probabilities) == 2 else NO_FORECAST
    return (label, probabilities[label]) if label in probabilities else NO_FORECAST


class Tally:
    """Of the `scored` cases, some were `predicted`, and some of those were `correct`.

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
        self.forecasts: dict[Hashable, dict[int, list[float]]] = {}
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
                bins = forecasts.setdefault(about, {})
                sums = bins.setdefault(bisect_left(EDGES, probability), [0.0, 0.0, 0.0])
                sums[0] += 1.0
                sums[2] += probability
                if y == about:
                    sums[1] += 1.0

    def export(self) -> dict[str, Any]:
        return {
            "scored": self.scored,
            "predicted": self.predicted,
            "correct": self.correct,
            "confusion": {y: dict(row) for y, row in self.confusion.items()},
            "forecasts": {about: as_rows(bins) for about, bins in self.forecasts.items()},
            "pairs": dict(self.pairs),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.scored, self.predicted = state["scored"], state["predicted"]
        self.correct, self.pairs = state["correct"], dict(state["pairs"])
        self.confusion = {y: dict(row) for y, row in state["confusion"].items()}
        self.forecasts = {
            about: {int(place): sums for place, *sums in rows.tolist()}
            for about, rows in state["forecasts"].items()
        }


def as_rows(bins: dict[int, list[float]]) -> np.ndarray:
    """Return a row for each bin, in order: its place, and then its sums."""
    return np.array([[place, *bins[place]] for place in sorted(bins)], dtype=float)
