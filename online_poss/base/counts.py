"""The base of classifiers whose evidence about an event is a count for each class."""

import abc
from collections.abc import Sequence

from online_poss.base.rows import RowClassifier
from online_poss.features.classes import PREDICTED
from online_poss.features.schema import Row
from online_poss.possibility.counts import count_interval, count_parts
from online_poss.possibility.quadruple import ALMOST_ONE, Parts


class CountingClassifier(RowClassifier):
    """Gives every kind of answer from class counts. A subclass writes `_update` and `_counts`."""

    _smoothing = 0.5  # Jeffreys' pseudo-count for each class, used for probabilities only
    _unmet_count = 0.0  # the pseudo-count of a class that has not been met

    @abc.abstractmethod
    def _counts(self, row: Row) -> Sequence[float]:
        """Return the weight of evidence for each known class at a row, by class number."""

    def _leader(self, row: Row) -> int:
        return max(self._classes.known.values(), key=self._counts(row).__getitem__)

    def _probabilities(self, row: Row) -> list[float]:
        return self._smoothed(self._counts(row))

    def _parts(self, row: Row, number: int, threshold: float) -> Parts:
        k, m = self._against_rest(self._counts(row), number)
        return count_parts(k, m, threshold)

    def _bounds(self, row: Row, number: int, cut: float) -> tuple[float, float]:
        return count_interval(*self._against_rest(self._counts(row), number), cut)

    def _duel(self, row: Row, a: int, b: int) -> Parts:
        counts = self._counts(row)
        return count_parts(counts[a], counts[b], 0.5)

    def _against_rest(self, counts: Sequence[float], number: int) -> tuple[float, float]:
        """Return the count of one class, and that of all the others together."""
        if number == PREDICTED:
            number = counts.index(max(counts))
        if number >= len(counts):
            return self._unmet_count, (sum(counts, 0.0) if counts else self._unmet_count)
        k = counts[number]
        if len(counts) == 2:  # a difference would lose a small count beside a large one
            return k, counts[1 - number]
        return k, (sum(counts) - k if len(counts) > 1 else self._unmet_count)

    def _smoothed(self, counts: Sequence[float]) -> list[float]:
        total = sum(counts) + self._smoothing * len(counts)
        return [p if (p := (c + self._smoothing) / total) < 1.0 else ALMOST_ONE for c in counts]
