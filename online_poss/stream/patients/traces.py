"""Each stay's risk over time, for a screen or a report."""

import math
from collections.abc import Iterable
from typing import Any

from online_poss.decision.unwrap import predict_interval_one
from online_poss.stream.answers import Opinion
from online_poss.stream.patients.stay import Stay, offer

_MAX_POINTS = 48  # two days of hourly rows
# Intervals for one stay in ten took a fifth of a long run's time, so they become rarer.
_BANDED = {10: 1, 300: 10, math.inf: 100}  # up to this stay, one in so many gets intervals
_SHOWN = 3  # for each label


class Traces:
    """Adds each answer to its stay's trace, and keeps a few stays that have ended as examples.

    Attributes
    ----------
    bands_all
        Whether every stay's answers get intervals. They cost time, so by default few do.
    examples
        The latest stays that ended with intervals, and with a label.
    """

    def __init__(self, model: Any) -> None:
        self.bands_all, self.examples, self._model = False, list[Stay](), model

    def begin(self, stay: Stay, number: int) -> None:
        """Decide whether the stream's stay of this number gets intervals."""
        stay.is_banded = not number % next(step for last, step in _BANDED.items() if number <= last)

    def add(self, stay: Stay, opinion: Opinion) -> None:
        """Keep a stay's latest answer, and perhaps add it to the trace."""
        entry, stay.about = offer(stay.trace, _MAX_POINTS, opinion.event), opinion.about
        interval = self._interval(stay, opinion, self.bands_all or bool(entry and stay.is_banded))
        band = (interval.lower, interval.upper) if interval else (None, None)
        point = stay.clock, opinion.chance, *band
        if entry:
            entry[1] = point
        shown = opinion.interval or (None if opinion.label is None else interval)
        answer = opinion.event, opinion.id, opinion.prediction, tuple(opinion.uncertainty)
        ends = shown and (shown.lower, shown.upper)
        stay.latest = *answer, opinion.reason, opinion.probability, ends, opinion.unfamiliar, point

    def last_forecast(self, stay: Stay) -> tuple[Any, ...]:
        """Return the prediction of a stay's latest answer, the class of its risk, and that risk."""
        _, _, prediction, *_, (_, risk, _, _) = stay.latest
        return prediction, stay.about, risk

    def examples_with(self, stays: Iterable[Stay]) -> list[Stay]:
        """Return the examples as they would be if these stays ended now."""
        examples = list(self.examples)
        for stay in stays:
            if stay.is_banded and stay.last:
                alike = [other for other in examples if other.last[0] == stay.last[0]]
                if len(alike) >= _SHOWN or len(examples) >= 2 * _SHOWN:
                    examples.remove((alike or examples)[0])
                examples.append(stay)
        return examples

    def _interval(self, stay: Stay, opinion: Opinion, is_wanted: bool) -> Any:
        """Return the interval of an answer's risk. It is computed only if it `is_wanted`."""
        if opinion.about is None:
            return None
        # Without a label the answer's own is about the predicted class, but 0 to 1 suits either.
        if (own := opinion.interval) and (opinion.label is not None or own.width == 1.0):
            return own
        return predict_interval_one(self._model, stay.chart.x, opinion.about) if is_wanted else None
