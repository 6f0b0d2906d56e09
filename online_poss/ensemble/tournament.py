"""The answers of a binary model for each pair of classes, combined for one event."""

import itertools
import math
from collections.abc import Callable, Hashable

import numpy as np

from online_poss.base.classifier import Classifier
from online_poss.features.classes import PREDICTED, Classes
from online_poss.features.values import Event
from online_poss.possibility.quadruple import IGNORANCE, Parts, Quadruple, opposite, to_parts


class Tournament:
    """Sets the classes against each other, two at a time. It knows them by their numbers.

    Parameters
    ----------
    x
        The event.
    classes
        The classes that have been met.
    judge
        Returns the model for two classes, in which True is the earlier; None if both are new.
    """

    def __init__(
        self, x: Event, classes: Classes, judge: Callable[[int, int], Classifier | None]
    ) -> None:
        self._x, self._classes, self._judge = x, classes, judge
        self._duels: dict[tuple[int, int], Quadruple] = {}

    def duel(self, a: int, b: int) -> Quadruple:
        """Return the quadruple of class `a` against class `b`, which is worked out only once."""
        if a > b:
            return opposite(self.duel(b, a))
        if (a, b) not in self._duels:
            self._duels[a, b] = self._ask(a, b, 0.5)
        return self._duels[a, b]

    def probabilities(self) -> list[float]:
        """Return the probability of each class, by the rule of Price et al."""
        totals = [1.0] * len(self._classes.known)
        for a, b in itertools.combinations(range(len(totals)), 2):
            odds = self._odds_against(a, b)
            totals[a] += odds
            totals[b] += 1.0 / odds
        shares = [1.0 / total for total in totals]
        whole = math.fsum(shares)
        return [share / whole for share in shares]

    def leader(self) -> int:
        """Return the class that does best against its strongest rival, or else the most probable.

        A likely winner is tried first, because most others are then out after one duel with it.
        """
        numbers, favourite = self._classes.known.values(), 0
        for rival in range(1, len(numbers)):
            if self._odds_against(favourite, rival) > 1.0:
                favourite = rival
        order = sorted(numbers, key=lambda number: number != favourite)
        best, worst = -math.inf, dict.fromkeys(order, 1.0)
        for number in order:
            for rival in order:
                if rival != number and worst[number] >= best:
                    q = self.duel(number, rival)
                    worst[number] = min(worst[number], q.positive - q.negative)
            best = max(best, worst[number])
        leaders = [number for number in numbers if worst[number] == best]
        return max(leaders, key=self.probabilities().__getitem__) if leaders[1:] else leaders[0]

    def against_rest(self, label: Hashable, threshold: float) -> Parts:
        """Return the quadruple for "this class's probability among all is above the threshold"."""
        number, rivals = self._sides(label)
        if threshold == 0.5:
            found = [self.duel(number, rival) for rival in rivals]
        else:
            threshold = self._pair_threshold(number, rivals, threshold)
            found = [self._ask(number, rival, threshold) for rival in rivals]
        plus = min(q.positive_plausibility for q in found)
        minus = max(q.negative_plausibility for q in found)
        return to_parts(min(plus, 1.0), min(minus, 1.0))

    def interval(self, label: Hashable, level: float) -> tuple[float, float]:
        """Return the pairs' intervals for a class, combined as their probabilities are."""
        number, rivals = self._sides(label)
        ends = []
        for rival in rivals:
            if not (model := self._judge(number, rival)):
                return 0.0, 1.0
            interval = model.predict_interval_one(self._x, number < rival, level=level)
            ends.append((interval.lower, interval.upper))
        with np.errstate(divide="ignore", over="ignore"):
            low, high = (1 / (1 + np.sum(1 / np.array(ends) - 1, axis=0))).tolist()
        if len(rivals) > 1 and number < len(self._classes):
            # Pairs that disagree can move the normalised probability outside.
            probability = self.probabilities()[number]
            low, high = min(low, probability), max(high, probability)
        return low, high

    def _sides(self, label: Hashable) -> tuple[int, list[int]]:
        """Return the class that a question is about, and its rivals."""
        classes = self._classes
        if (number := min(classes.subject(label), len(classes))) == PREDICTED:
            number = self.leader()
        return number, [rival for rival in range(max(len(classes), 2)) if rival != number]

    def _pair_threshold(self, number: int, rivals: list[int], threshold: float) -> float:
        """Turn a threshold among all classes into one against the strongest rival alone."""
        odds = [self._odds_against(number, rival) for rival in rivals]
        scaled = threshold * (sum(odds) / max(odds))
        return threshold if len(odds) == 1 else min(scaled / (scaled + 1 - threshold), 1 - 1e-15)

    def _ask(self, a: int, b: int, threshold: float) -> Quadruple:
        if not (model := self._judge(a, b)):
            return IGNORANCE
        return model.predict_quadruple_one(self._x, a < b, threshold=threshold)

    def _odds_against(self, a: int, b: int) -> float:
        p = model.predict_proba_one(self._x) if (model := self._judge(a, b)) else {}
        return p.get(a > b, 0.5) / p.get(a < b, 0.5)
