"""How a stream has gone so far, in a memory that does not grow with it."""

import collections
import heapq
import math
from typing import Any

import numpy as np

from online_poss.features.values import Event
from online_poss.stream.answers import Answer

_MAX_PERIODS = 200
_LEAST_KNOWN = 20
_BINS_PER_DOUBLING = 16
_CLASS_BINS = 1000


class History:
    """Both uncertainties over time, and the cases with the most epistemic uncertainty.

    Attributes
    ----------
    events
        How many cases have been answered.
    """

    def __init__(self, events: int = 0) -> None:
        self.events = events
        self._span = 1
        # For each period of `_span` events: how many were bounded, and the sums of their parts.
        self._periods: list[list[float]] = []
        self._current = [0.0, 0.0, 0.0]
        self._least_known: list[tuple[float, int, list[Any], Event]] = []
        self._entry = -math.inf  # the epistemic uncertainty that it takes to be among those

    def add(self, answer: Answer, x: Event) -> None:
        self.events += 1
        _, _, aleatoric, epistemic = answer[3]
        if epistemic < math.inf:
            current = self._current
            current[0] += 1.0
            current[1] += aleatoric
            current[2] += epistemic
        if epistemic >= self._entry:
            heapq.heappush(self._least_known, (epistemic, answer.event, flatten(answer), x))
            if len(self._least_known) > _LEAST_KNOWN:
                heapq.heappop(self._least_known)
                self._entry = self._least_known[0][0]
        if not self.events % self._span:
            self._close_period()

    def timeline(self) -> list[tuple[int, float, float]]:
        """The last event of each period, and its mean aleatoric and epistemic uncertainty."""
        return [
            (min(i * self._span, self.events), aleatoric / count, epistemic / count)
            for i, (count, aleatoric, epistemic) in enumerate([*self._periods, self._current], 1)
            if count
        ]

    def least_known(self) -> list[tuple[Answer, Event]]:
        """Answers and their events, from the highest epistemic uncertainty; on a tie the latest."""
        return [(Answer(*answer), x) for _, _, answer, x in sorted(self._least_known, reverse=True)]

    def export(self) -> dict[str, Any]:
        return {
            "events": self.events,
            "span": self._span,
            "periods": [*self._periods, self._current],
            "least_known": self._least_known,
            "entry": self._entry,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.events, self._span, self._entry = state["events"], state["span"], state["entry"]
        *self._periods, self._current = map(list, state["periods"])
        self._least_known = list(state["least_known"])

    def _close_period(self) -> None:
        self._periods.append(self._current)
        self._current = [0.0, 0.0, 0.0]
        if len(self._periods) == _MAX_PERIODS:
            pairs = zip(self._periods[::2], self._periods[1::2], strict=True)
            self._periods = [[a + b for a, b in zip(*pair, strict=True)] for pair in pairs]
            self._span *= 2


def flatten(answer: Answer) -> list[Any]:
    """An answer as plain data."""
    return [*answer[:3], tuple(answer.uncertainty), answer.reason]


class _Scores:
    """Scored cases, in bins of total uncertainty. It runs for every event, so it is kept lean."""

    def __init__(self) -> None:
        self.scored = 0
        # For each bin: how many cases, and the sum of their accuracies or errors.
        self._bins: dict[float, list[float]] = collections.defaultdict(lambda: [0.0, 0.0])

    def rejection_curve(self) -> list[tuple[float, float]]:
        """The accuracy or mean error that is left, by the share of uncertain cases rejected."""
        points, kept, total = [], 0.0, 0.0
        for _, (count, part) in sorted(self._bins.items()):
            kept, total = kept + count, total + part
            points.append((1 - kept / self.scored, total / kept))
        return points[::-1]

    def export(self) -> dict[str, Any]:
        totals = {name: value for name, value in vars(self).items() if name != "_bins"}
        rows = [[place, *sums] for place, sums in sorted(self._bins.items())]
        return {"totals": totals, "bins": np.array(rows).reshape(-1, 3)}

    def restore(self, state: dict[str, Any]) -> None:
        for name in vars(self).keys() - {"_bins"}:
            setattr(self, name, state["totals"][name])
        self._bins.update({place: sums for place, *sums in state["bins"].tolist()})


class ClassScores(_Scores):
    """Accuracy and coverage: of the `scored` cases, some were `predicted`, and some `correct`."""

    def __init__(self) -> None:
        super().__init__()
        self.predicted = self.correct = 0

    def add(self, answer: Answer, guess: Any, y: Any) -> None:
        _, _, prediction, (_, _, aleatoric, epistemic), _ = answer
        self.scored += 1
        self.predicted += prediction is not None
        # The root makes the bins finer near 0, where the cases of a good model crowd.
        sums = self._bins[int(math.sqrt(abs(aleatoric + epistemic)) * _CLASS_BINS)]
        sums[0] += 1.0
        if guess == y:
            sums[1] += 1.0
            self.correct += prediction is not None

    def figures(self) -> dict[str, float]:
        """Accuracy over the predictions made, and coverage: how many of the cases got one."""
        accuracy = {"accuracy": self.correct / self.predicted} if self.predicted else {}
        return accuracy | ({"coverage": self.predicted / self.scored} if self.scored else {})


class NumberScores(_Scores):
    """A regressor's errors, and how many of its intervals `covered` the truth."""

    def __init__(self) -> None:
        super().__init__()
        self.covered = 0
        self.absolute = self.norm = 0.0

    def add(self, answer: Answer, guess: Any, y: Any) -> None:
        lower, upper, aleatoric, epistemic = answer.uncertainty
        error = abs(float(y) - guess)
        self.scored += 1
        self.covered += lower <= float(y) <= upper
        self.absolute += error
        self.norm = math.hypot(self.norm, error)
        sums = self._bins[_logarithmic_bin(aleatoric + epistemic)]
        sums[0] += 1.0
        sums[1] += error

    def figures(self) -> dict[str, float]:
        if not self.scored:
            return {}
        return {
            "mean absolute error": self.absolute / self.scored,
            "root mean squared error": self.norm / math.sqrt(self.scored),
            "interval coverage": self.covered / self.scored,
        }


def _logarithmic_bin(total: float) -> float:
    if not 0.0 < total < math.inf:
        return -math.inf if total == 0.0 else math.inf
    return math.floor(_BINS_PER_DOUBLING * math.log2(total))
