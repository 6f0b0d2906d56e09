"""Temperature scaling, one event at a time.

A forest or a `Pairwise` often ranks the classes best, and yet loses by likelihood because its
probabilities are too timid. So each seat's are raised to the power that has fitted it lately.
"""

import math
from typing import Any

import numpy as np

from online_poss._jit import Floats, kernel, routine

_LEAST, _MOST = 1.0, 2.5  # powers
_PRIOR = 10.0  # the information that holds a power back at first
_KEPT = 0.999  # of the information, at each event


class Calibration:
    """The power for each seat, in `powers`."""

    def __init__(self, n_seats: int) -> None:
        self.powers, self._information = np.ones(n_seats), np.zeros(n_seats)

    def update(self, forecast: Floats, label: int, w: float) -> None:
        """Fit the powers to a forecast that was made with them, and its label."""
        _update(self.powers, self._information, forecast, label, w)

    def reset(self, seats: slice) -> None:
        """Start afresh, for another kind of model."""
        self.powers[seats], self._information[seats] = 1.0, 0.0

    def export(self) -> dict[str, Any]:
        return {"powers": self.powers, "information": self._information}

    def restore(self, state: dict[str, Any]) -> None:
        self.powers, self._information = np.array(state["powers"]), np.array(state["information"])


@routine
def sharpen(chances: Floats, power: float) -> None:
    """Raise probabilities to a power in place, and keep their sum."""
    before = after = 0.0
    for label in range(len(chances) if power != 1.0 else 0):
        before += chances[label]
        chances[label] **= power
        after += chances[label]
    for label in range(len(chances) if after else 0):
        chances[label] *= before / after


@kernel
def _update(powers: Floats, information: Floats, forecast: Floats, label: int, w: float) -> None:
    """A Newton step in the logarithm of each power. A seat that said nothing has zeros."""
    for seat in range(len(powers)):
        if not forecast[seat, label]:
            continue
        mean = squares = 0.0  # of ln p, under p
        for p in forecast[seat]:
            log = math.log(p)
            mean, squares = mean + p * log, squares + p * log * log
        information[seat] = _KEPT * information[seat] + w * max(squares - mean * mean, 0.0)
        step = w * (math.log(forecast[seat, label]) - mean) / (information[seat] + _PRIOR)
        powers[seat] = min(max(powers[seat] * math.exp(step), _LEAST), _MOST)
