"""The nearest of the last few events, as a member of the default mix."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from online_poss._jit import Floats, Ints, allocating, kernel, vector_kernel
from online_poss.base.classifier import Classifier
from online_poss.features.classes import Classes
from online_poss.features.kinds import Nominal
from online_poss.features.schema import Schema
from online_poss.features.values import MISSING, Event
from online_poss.possibility.counts import count_interval, count_parts
from online_poss.possibility.quadruple import Quadruple, likelihood_cut

COUNT, MEAN, SPREAD, NOMINAL = range(4)  # the columns of `scales`, which has a row for each feature

_NEAREST = 8
_SMOOTHING = 0.2  # as a weight of events, for probabilities only
_HORIZON = 512.0  # events over which a feature's spread is averaged
_APART = 1.5  # in spreads: two different categories, or a value and a gap
_FURTHEST = 20.0  # in spreads: no one feature counts for more


class Neighbours(Classifier):
    """Counts the labels of the nearest among the last `memory` events: a Parzen window.

    Distances are sums over the features, each in its mean absolute deviations. The nearest event
    counts fully, and the others less and less (Dudani, 1976). It leaves it to `Adaptive` to doubt
    numbers that are out of range.
    """

    def __init__(self, *, memory: int = 512) -> None:
        self.memory = memory
        self._classes, self._schema = Classes(), Schema()
        self._values = np.empty((0, memory))  # a ring of events, one to a column
        self._labels, self._weights = np.zeros(memory, np.int64), np.zeros(memory)
        self._scales = np.zeros((0, 4))
        self._clock = 0

    def _learn(self, x: Event, y: Any, w: float) -> None:
        self._classes.find(y)
        if not w:
            self._schema.read(x)
            return
        with self._changing(brief=True):
            row, place = np.frombuffer(self._schema.learn(x, w)), self._clock % self.memory
            if new := self._schema.features[len(self._scales) :]:
                gaps = np.full((len(new), self.memory), MISSING)
                scales = [(0.0, 0.0, 0.0, isinstance(feature, Nominal)) for feature in new]
                self._values = np.vstack([self._values, gaps])
                self._scales = np.vstack([self._scales, scales])
            _store(row, place, self._values, self._scales)
            self._labels[place], self._weights[place] = self._classes.add(y), w
            self._clock += 1

    def _predict(self, x: Event) -> Any:
        chances = self._proba(x)
        return max(chances, key=chances.__getitem__, default=None)

    def _proba(self, x: Event) -> dict[Any, float]:
        counts, known = self._counts(x), self._classes.known
        total = sum(counts) + _SMOOTHING
        return {
            y: (counts[number] + _SMOOTHING / len(known)) / total for y, number in known.items()
        }

    def _quadruple(self, x: Event, label: Hashable, threshold: float) -> Quadruple:
        return Quadruple(*count_parts(*self._against_rest(x, label), threshold))

    def _interval(self, x: Event, label: Hashable, level: float) -> tuple[float, float]:
        return count_interval(*self._against_rest(x, label), likelihood_cut(level))

    def _compare(self, x: Event, pairs: list[tuple[Any, Any]]) -> list[Quadruple]:
        counts, number = self._counts(x), self._classes.known
        return [
            Quadruple(*count_parts(counts[number[a]], counts[number[b]], 0.5)) for a, b in pairs
        ]

    def _against_rest(self, x: Event, label: Hashable) -> tuple[float, float]:
        if label is None and (label := self._classes.default) is None:
            label = self._predict(x)
        counts, number = self._counts(x), self._classes.known.get(label)
        return (0.0 if number is None else counts.pop(number)), sum(counts, 0.0)

    def _counts(self, x: Event) -> list[float]:
        """The weight of each class among the neighbours, by its number."""
        row, size = np.frombuffer(self._schema.read(x)), min(self._clock, self.memory)
        counts = np.zeros(len(self._classes.known))
        if size:
            _count(row, size, self._values, self._scales, self._labels, self._weights, counts)
        return list(counts.tolist())

    def _export(self) -> dict[str, Any]:
        return {
            "schema": self._schema.export(),
            "classes": self._classes.labels,
            "values": self._values,
            "labels": self._labels,
            "weights": self._weights,
            "scales": self._scales,
            "clock": self._clock,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._schema.restore(state["schema"])
        self._classes, self._clock = Classes(state["classes"]), state["clock"]
        self._values, self._scales = np.array(state["values"]), np.array(state["scales"])
        self._labels, self._weights = np.array(state["labels"]), np.array(state["weights"])


@kernel
def _store(row: Floats, place: int, values: Floats, scales: Floats) -> None:
    for j in range(len(values)):
        values[j, place] = row[j]
        if not math.isnan(row[j]):
            scale = scales[j]
            scale[COUNT] = min(scale[COUNT] + 1.0, _HORIZON)
            gap = min(max(row[j], -1e300), 1e300) - scale[MEAN]
            if scale[COUNT] == _HORIZON and scale[SPREAD]:  # a wild number must not swamp the rest
                gap = min(max(gap, -_FURTHEST * scale[SPREAD]), _FURTHEST * scale[SPREAD])
            scale[MEAN] += gap / scale[COUNT]
            if scale[COUNT] > 1.0:
                scale[SPREAD] += (abs(gap) - scale[SPREAD]) / scale[COUNT]


@vector_kernel
def _count(
    row: Floats,
    size: int,
    values: Floats,
    scales: Floats,
    labels: Ints,
    weights: Floats,
    counts: Floats,
) -> None:
    distances, lacking = np.zeros(size), 0.0
    for j in range(len(values)):
        value, column = row[j], values[j]
        if math.isnan(value):
            present = 0.0
            for i in range(size):
                distances[i] += 0.0 if math.isnan(column[i]) else _APART
                present += 0.0 if math.isnan(column[i]) else 1.0
            lacking += present == size
        elif scales[j, NOMINAL] or scales[j, SPREAD] < 1e-300:
            for i in range(size):
                distances[i] += 0.0 if column[i] == value else _APART
        else:
            unit = 1.0 / scales[j, SPREAD]
            for i in range(size):
                distance = abs(column[i] - value) * unit
                capped = distance if distance < _FURTHEST else _FURTHEST
                distances[i] += _APART if math.isnan(column[i]) else capped
    nearest = _smallest(distances, min(_NEAREST, size))
    least, reach = nearest[0], nearest[-1]
    for i in range(size):
        if distances[i] <= reach:
            closeness = (reach - distances[i]) / (reach - least) if reach > least else 1.0
            counts[labels[i]] += weights[i] * closeness
    if lacking:  # the true neighbours may be others, so these count for less than one event
        total = counts.sum()
        for label in range(len(counts)):
            counts[label] *= (1.0 - lacking / len(values)) / max(total, 1.0)


@allocating
def _smallest(values: Floats, k: int) -> Floats:
    """The k smallest values, in order."""
    found = np.full(k, math.inf)
    for value in values:
        place = k - 1
        if value < found[place]:
            while place and value < found[place - 1]:
                found[place] = found[place - 1]
                place -= 1
            found[place] = value
    return found
