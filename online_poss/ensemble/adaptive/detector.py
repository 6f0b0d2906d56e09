"""When to say that the world has changed: Page's CUSUM, of short memories against long ones."""

import dataclasses
import math

from online_poss._jit import Floats, routine

# These were chosen so that the benchmark's 55,000 shuffled events raise no alarm.
_EVIDENCE = math.log(1e6)  # the log-likelihood ratio that raises the alarm
_ALLOWANCE = 0.02  # nats an event: a smaller lead is put down to the models, not to the world
_LONG = 512.0  # the least memory that is long; soon after a change, a quarter of the time since
_SETTLING = 256  # events after an alarm, by which members of the new world have been started


@dataclasses.dataclass
class Detector:
    """Sums the `evidence` that short memories predict better, from the clock `settled` on."""

    evidence: float = 0.0
    settled: float = 0.0

    def update(self, lead: float, w: float, clock: float) -> bool:
        """Add the lead on one event, and return whether the sum now shows a change."""
        self.evidence = max(self.evidence + min(w, 1.0) * (lead - _ALLOWANCE), 0.0)
        if self.evidence < _EVIDENCE:
            return False
        self.evidence, self.settled = 0.0, clock + _SETTLING
        return True


@routine
def short_lead(likelihoods: Floats, weights: Floats, memories: Floats, age: float) -> float:
    """Return the short memories' lead in log-likelihood, `age` events after the last change."""
    long = min(age / 4, _LONG)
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
