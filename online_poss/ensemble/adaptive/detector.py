"""When to say that the world has changed: Page's CUSUM, of short memories against long ones."""

import math
from typing import Any

from online_poss._jit import Floats, kernel

_EVIDENCE = math.log(1e6)  # the likelihood ratio that raises the alarm
_ALLOWANCE = 0.02  # nats an event: a smaller lead is put down to the models, not to the world
_LONG = 512.0  # events; sooner after a change, a quarter of the time since
_SETTLING = 256  # events after an alarm, by which members of the new world have been started


class Detector:
    """Sums the evidence that short memories predict better than long ones."""

    def __init__(self) -> None:
        self._evidence = 0.0
        self._settled = 0  # the clock from which the present world is counted

    def update(
        self,
        likelihoods: Floats,
        weights: Floats,
        memories: Floats,
        power: float,
        answered: int,
        clock: int,
    ) -> bool:
        """Take the members' likelihoods for an event that was `answered` then; true at a change."""
        long = min((answered - self._settled) / 4, _LONG)
        lead = _lead_of_short(likelihoods, weights, memories, long)
        self._evidence = max(self._evidence + power * (lead - _ALLOWANCE), 0.0)
        if self._evidence < _EVIDENCE:
            return False
        self._evidence, self._settled = 0.0, clock + _SETTLING
        return True

    def export(self) -> dict[str, Any]:
        return {"evidence": self._evidence, "settled": self._settled}

    def restore(self, state: dict[str, Any]) -> None:
        self._evidence, self._settled = state["evidence"], state["settled"]


@kernel
def _lead_of_short(likelihoods: Floats, weights: Floats, memories: Floats, long: float) -> float:
    """The log-likelihood ratio of the two groups' weighted means; 0 if either is empty."""
    short_mass = short_sum = long_mass = long_sum = 0.0
    for i in range(len(weights)):
        if likelihoods[i] and memories[i] < long:
            short_mass += weights[i]
            short_sum += weights[i] * likelihoods[i]
        elif likelihoods[i]:
            long_mass += weights[i]
            long_sum += weights[i] * likelihoods[i]
    if not (short_sum and long_sum):
        return 0.0
    lead = math.log(short_sum / short_mass) - math.log(long_sum / long_mass)
    return min(lead, _EVIDENCE / 4)  # one or two wrong labels are not a change
