"""How far each expert is believed: fixed share (Herbster and Warmuth, 1998), under several rules.

A forecast has a row for each expert, then one for each rule's weighted mean, and last the mean of
those. An expert that said nothing has a row of zeros.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from online_poss._jit import Floats, allocating, kernel, routine

# A rule raises each likelihood to a power, and then hands round a share of all weight. The rules
# are weighed by their own likelihood, so nobody has to know how fast the world changes. The shares
# suit a change in 100,000 events to one in 20. The small powers average rather than choose.
RULES = np.array([(1.0, 1e-5), (1.0, 1e-3), (1.0, 1e-2), (1.0, 5e-2), (0.2, 1e-5), (0.04, 1e-5)])
_RULE_SHARE = 1e-5  # the least of the shares above: the pace of change seldom changes itself


class Weights(NamedTuple):
    """The weights of the experts under each rule, of the rules, and of the experts overall.

    Each row sums to 1. The arrays are changed in place, since kernels are bound to them.
    """

    by_rule: Floats
    of_rules: Floats
    overall: Floats

    @classmethod
    def even(cls, awake: Floats) -> Self:
        """Return equal weights for the rules, and for the experts that are marked with a 1."""
        shares = awake / awake.sum()
        return cls(np.tile(shares, (len(RULES), 1)), np.ones(len(RULES)) / len(RULES), shares)

    def move(self, source: int, target: int) -> None:
        """Hand all of one expert's weight to another."""
        self.by_rule[:, target] += self.by_rule[:, source]
        self.by_rule[:, source] = 0.0
        average(self)


@kernel
def average(weights: Weights) -> None:
    """Write each expert's overall weight, which is its mean weight under the rules."""
    by_rule, of_rules, overall = weights
    for i in range(len(overall)):
        overall[i] = 0.0
        for rule in range(len(of_rules)):
            overall[i] += of_rules[rule] * by_rule[rule, i]


@kernel
def fill_means(by_rule: Floats, of_rules: Floats, forecast: Floats) -> None:
    """Add the weighted means to a forecast that has only the experts' rows."""
    n_experts = by_rule.shape[1]
    for rule in range(len(of_rules)):
        for column in range(forecast.shape[1]):
            for i in range(n_experts):
                forecast[n_experts + rule, column] += by_rule[rule, i] * forecast[i, column]
            forecast[-1, column] += of_rules[rule] * forecast[n_experts + rule, column]


@allocating
def reweigh(weights: Weights, likelihoods: Floats, awake: Floats, w: float, delay: float) -> None:
    """Weigh by the likelihood that each row of a forecast gave to a label, `delay` events later."""
    (by_rule, of_rules, _), n_experts = weights, len(awake)
    logs, scores = np.empty(len(likelihoods)), np.empty(n_experts)
    for i in range(len(logs)):
        logs[i] = math.log(likelihoods[i]) if likelihoods[i] else -math.inf
    for rule in range(len(of_rules)):
        for i in range(n_experts):  # an expert that said nothing neither gains nor loses
            scores[i] = logs[i if likelihoods[i] else n_experts + rule]
        _step(by_rule[rule], scores, w * RULES[rule, 0], min(w, 1.0) * RULES[rule, 1], awake)
    # While a label is awaited, others bring much the same news, and each would be acted on.
    power = w / math.sqrt(1.0 + delay)
    _step(of_rules, logs[n_experts:], power, min(w, 1.0) * _RULE_SHARE, np.ones(len(of_rules)))
    average(weights)


@routine
def _step(weights: Floats, scores: Floats, power: float, share: float, awake: Floats) -> None:
    """Take one step of fixed share, from log-likelihoods."""
    best, total, n_awake = -math.inf, 0.0, 0.0
    for i in range(len(weights)):
        if weights[i]:
            best = max(best, scores[i])
    for i in range(len(weights)):
        if weights[i]:
            weights[i] *= math.exp(power * (scores[i] - best))
        total += weights[i]
        n_awake += awake[i]
    for i in range(len(weights)):
        weights[i] = (1.0 - share) * weights[i] / total + share * awake[i] / n_awake
