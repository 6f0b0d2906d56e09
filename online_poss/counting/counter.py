"""Predictions from class counts, which the coin and the table share."""

import abc
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from online_poss._jit import Floats
from online_poss._options import check_number
from online_poss.base.classifier import Classifier
from online_poss.features.classes import Classes, read_label
from online_poss.features.frames import Frame
from online_poss.features.values import Event, sort_key
from online_poss.possibility.counts import count_interval, count_parts, count_parts_many
from online_poss.possibility.quadruple import IGNORANCE, Quadruple, as_quadruple, likelihood_cut

Counts = tuple[float, ...]  # tuples of numbers cost the garbage collector nothing
Prior = float | Mapping[Any, float]

_SMOOTHING = 0.5  # Jeffreys' pseudo-count, for probabilities only
_ALMOST_ONE = 1.0 - 2.0**-53


class CountingClassifier(Classifier):
    """A classifier whose evidence about an event is a count for each class."""

    def __init__(self, prior: Prior, half_life: float | None) -> None:
        check_number("half_life", half_life, "(0, inf)", optional=True)
        if isinstance(prior, Mapping):
            for label, count in prior.items():
                check_number(f"prior[{label!r}]", count, "[0, 1e100]")
            prior = {
                read_label(label): float(prior[label]) for label in sorted(prior, key=sort_key)
            }
        else:
            check_number("prior", prior, "[0, 1e100]")
        self.prior = prior
        self.half_life = half_life
        self._classes = Classes(prior if isinstance(prior, dict) else ())
        self._decay = 1.0 if half_life is None else 0.5 ** (1.0 / float(half_life))

    @abc.abstractmethod
    def _observed(self, x: Event) -> Sequence[float]:
        """The faded counts at an event, by class number. Zeros at the end may be left out."""

    @abc.abstractmethod
    def _observed_frame(self, frame: Frame) -> tuple[list[Sequence[float]], np.ndarray]:
        """The distinct results of `_observed` in a frame, and which of them each row has."""

    def _predict(self, x: Event) -> Any:
        return self._leader(self._with_prior(self._observed(x)))

    def _proba(self, x: Event) -> dict[Any, float]:
        return self._smoothed(self._with_prior(self._observed(x)))

    def _quadruple(self, x: Event, label: Hashable, threshold: float) -> Quadruple:
        counts, known = self._observed(x), self._classes.known
        if self.prior or len(counts) != len(known):
            if not (counts or self.prior):
                return IGNORANCE
            counts = self._with_prior(counts)
        number = known.get(self._classes.default if label is None else label)
        if number is not None and len(counts) == 2:  # the usual case, without a further call
            return as_quadruple(count_parts(counts[number], counts[1 - number], threshold))
        k, m = self._against_rest(counts, label)
        return as_quadruple(count_parts(k, m, threshold))

    def _interval(self, x: Event, label: Hashable, level: float) -> tuple[float, float]:
        k, m = self._against_rest(self._with_prior(self._observed(x)), label)
        return count_interval(k, m, likelihood_cut(level))

    def _compare(self, x: Event, pairs: list[tuple[Any, Any]]) -> list[Quadruple]:
        counts, number = self._with_prior(self._observed(x)), self._classes.known
        return [
            Quadruple(*count_parts(counts[number[a]], counts[number[b]], 0.5)) for a, b in pairs
        ]

    def _predict_frame(self, frame: Frame) -> list[Any]:
        distinct, which = self._observed_frame(frame)
        leaders = [self._leader(self._with_prior(counts)) for counts in distinct]
        return [leaders[i] for i in which.tolist()]

    def _proba_frame(self, frame: Frame) -> Floats:
        distinct, which = self._observed_frame(frame)
        return np.array([[*self._smoothed(self._with_prior(c)).values()] for c in distinct])[which]

    def _quadruple_frame(self, frame: Frame, label: Hashable, threshold: float) -> Floats:
        distinct, which = self._observed_frame(frame)
        sides = np.array([self._against_rest(self._with_prior(c), label) for c in distinct])
        return count_parts_many(sides[:, 0].copy(), sides[:, 1].copy(), threshold)[which]

    def _with_prior(self, counts: Sequence[float]) -> Sequence[float]:
        """A count for every known class, pseudo-counts included."""
        if absent := len(self._classes.known) - len(counts):
            counts = [*counts, *[0.0] * absent]
        if not self.prior:
            return counts
        if not isinstance(self.prior, Mapping):
            return [count + float(self.prior) for count in counts]
        # The classes of such a prior are the first to be numbered.
        given = [count + extra for count, extra in zip(counts, self.prior.values(), strict=False)]
        return [*given, *counts[len(given) :]]

    def _against_rest(self, counts: Sequence[float], label: Hashable) -> tuple[float, float]:
        if label is None:
            label = self._classes.default
        number = self._classes.known.get(label)
        if number is not None:
            k = counts[number]
        elif label is None:
            k = max(counts, default=0.0)
        else:
            return self._unmet(), (sum(counts, 0.0) if counts else self._unmet())
        if len(counts) == 2:  # a difference would lose a small count beside a large one
            return k, (min(counts) if number is None else counts[1 - number])
        return k, (sum(counts) - k if len(counts) > 1 else self._unmet())

    def _unmet(self) -> float:
        """The pseudo-count of a class that has not been met."""
        return 0.0 if isinstance(self.prior, Mapping) else float(self.prior)

    def _leader(self, counts: Sequence[float]) -> Any:
        known = self._classes.known
        return max(known, key=lambda label: counts[known[label]], default=None)

    def _smoothed(self, counts: Sequence[float]) -> dict[Any, float]:
        total = sum(counts) + _SMOOTHING * len(counts)
        most = _ALMOST_ONE if len(counts) > 1 else 1.0
        return {
            label: min((counts[number] + _SMOOTHING) / total, most)
            for label, number in self._classes.known.items()
        }

    def _renumber(self, other: "CountingClassifier") -> list[int]:
        """Take in another model's classes, and give our number for each of its own."""
        return [self._classes.add(label) for label in other._classes.labels]


def tallied(counts: Counts, number: int, weight: float) -> Counts:
    """The counts with more for one class, which may be past their end."""
    if number >= len(counts):
        return counts + (0.0,) * (number - len(counts)) + (weight,)
    more = list(counts)
    more[number] += weight
    return tuple(more)
