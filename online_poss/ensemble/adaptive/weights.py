"""How far each member is believed: fixed share (Herbster and Warmuth, 1998), at several rates."""

import math
from typing import Any

import numpy as np

from online_poss._jit import Floats, kernel, routine
from online_poss.ensemble.adaptive.calibration import sharpen

# A rule raises each likelihood to a power, and then hands round a share of all weight. The rules
# are weighed in turn by their own likelihood, so nobody has to know how fast the world changes.
RULES = np.array([(1.0, 1e-5), (1.0, 1e-3), (1.0, 1e-2), (1.0, 5e-2), (0.2, 1e-5), (0.04, 1e-5)])
_RULE_SHARE = 1e-5


class Weights:
    """A weight for each seat, under each rule. An empty seat has none.

    Attributes
    ----------
    overall
        The mean over the rules, which sums to 1.
    """

    def __init__(self, taken: Floats) -> None:
        self._by_rule = np.tile(taken / taken.sum(), (len(RULES), 1))
        self._of_rules = np.full(len(RULES), 1 / len(RULES))
        self._combine()

    def forecast(self, chances: Floats, powers: Floats, memories: Floats, taken: Floats) -> Floats:
        """A row for each seat, then for each rule's mean, and last for the mean of those.

        `chances` has the members' probabilities, end to end, and is sharpened by the `powers`.
        """
        return _forecast(chances, powers, memories, taken, self._by_rule, self._of_rules)

    def update(self, likelihoods: Floats, taken: Floats, power: float, delay: int) -> None:
        """Weigh by the column of a forecast that came true, `delay` labels after it was made."""
        # While a label is awaited, others bring much the same news, and each would be acted on.
        pace = 1.0 / math.sqrt(1.0 + delay)
        self.overall = _update(self._by_rule, self._of_rules, likelihoods, taken, power, pace)

    def move(self, source: int, target: int) -> None:
        """Hand all of one seat's weight to another."""
        self._by_rule[:, target] += self._by_rule[:, source]
        self._by_rule[:, source] = 0.0
        self._combine()

    def export(self) -> dict[str, Any]:
        return {"by_rule": self._by_rule, "of_rules": self._of_rules}

    def restore(self, state: dict[str, Any]) -> None:
        self._by_rule, self._of_rules = np.array(state["by_rule"]), np.array(state["of_rules"])
        self._combine()

    def _combine(self) -> None:
        self.overall = _mean(self._by_rule, self._of_rules)


@kernel
def _mean(by_rule: Floats, of_rules: Floats) -> Floats:
    mean = np.zeros(by_rule.shape[1])
    for rule in range(len(of_rules)):
        for seat in range(len(mean)):
            mean[seat] += of_rules[rule] * by_rule[rule, seat]
    return mean


@kernel
def _forecast(
    chances: Floats,
    powers: Floats,
    memories: Floats,
    taken: Floats,
    by_rule: Floats,
    of_rules: Floats,
) -> Floats:
    seats, n_classes, start = len(taken), len(chances) // int(taken.sum()), 0
    out = np.zeros((seats + len(of_rules) + 1, n_classes))
    for seat in range(seats):
        if not taken[seat]:
            continue
        sharpen(chances[start : start + n_classes], powers[seat])
        # Half an event, spread evenly, keeps a young member off 0 and 1, even for a class that it
        # has not seen.
        trust, total = (memories[seat] + 0.5) / (memories[seat] + 1.0), 0.0
        for label in range(n_classes):
            total += trust * chances[start + label]
        for label in range(n_classes):
            out[seat, label] = trust * chances[start + label] + (1.0 - total) / n_classes
            for rule in range(len(of_rules)):
                out[seats + rule, label] += by_rule[rule, seat] * out[seat, label]
        start += n_classes
    for rule in range(len(of_rules)):
        for label in range(n_classes):
            out[-1, label] += of_rules[rule] * out[seats + rule, label]
    return out


@kernel
def _update(
    by_rule: Floats, of_rules: Floats, likelihoods: Floats, taken: Floats, power: float, pace: float
) -> Floats:
    """One step of each rule, and of the rules' own weights. It gives the new `_mean`."""
    seats = len(taken)
    scores = np.empty(max(seats, len(of_rules)))
    for rule in range(len(of_rules)):
        for seat in range(seats):
            # A seat that was empty then said nothing, and so neither gains nor loses.
            scores[seat] = math.log(likelihoods[seat] or likelihoods[seats + rule])
        _reweigh(by_rule[rule], scores, power * RULES[rule, 0], RULES[rule, 1], taken)
    for rule in range(len(of_rules)):
        scores[rule] = math.log(likelihoods[seats + rule])
    _reweigh(of_rules, scores, power * pace, _RULE_SHARE, np.ones(len(of_rules)))
    return _mean(by_rule, of_rules)


@routine
def _reweigh(weights: Floats, scores: Floats, power: float, share: float, taken: Floats) -> None:
    """One step of fixed share, from log-likelihoods."""
    best, total, sharers = -math.inf, 0.0, 0.0
    for i in range(len(weights)):
        if weights[i]:
            best = max(best, scores[i])
    for i in range(len(weights)):
        if weights[i]:
            weights[i] *= math.exp(power * (scores[i] - best))
        total += weights[i]
        sharers += taken[i]
    for i in range(len(weights)):
        weights[i] = (1.0 - share) * weights[i] / total + share * taken[i] / sharers
