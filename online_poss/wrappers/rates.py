"""Holding a share of mistakes, by a cutoff that follows recent cases and pays back any excess.

The cutoff is where recent cases would have met the target. Scores drift, so that alone can miss it
for long. Each rule therefore keeps a debt, the mistakes made beyond the target so far, and aims
lower until it is paid.
"""

import bisect
import collections
import math
from array import array
from typing import Any

import numpy as np

_LONGEST = 50_000  # the most cases that are kept


class MissRate:
    """The risk below which cases can be ruled out, so that a share `rate` of the positives is."""

    def __init__(self, rate: float) -> None:
        self.rate, self.debt = rate, 0.0
        self._recent: collections.deque[float] = collections.deque()
        self._sorted: list[float] = []

    @property
    def cutoff(self) -> float | None:
        """None while nobody can be ruled out."""
        places = len(self._sorted) + 1  # where the next positive could fall among these
        aim = self.rate * (1.0 - self.debt / self._most_debt)
        if min(aim, self.rate) * places < 1.0 - 1e-9:
            return None
        return self._sorted[min(int(aim * places + 1e-9), places - 1) - 1]

    @property
    def _most_debt(self) -> float:
        """The debt at which it stops ruling out."""
        return max(100.0 * self.rate, 5.0)

    def record(self, probability: float | None, missed: bool) -> None:
        """Count a positive, with the probability that it was given, if any."""
        self.debt = max(self.debt + missed - self.rate, -0.6 * self._most_debt)
        if probability is not None:
            self._recent.append(probability)
            bisect.insort(self._sorted, probability)
        while len(self._recent) > min(max(500.0, 25.0 / self.rate), _LONGEST):
            del self._sorted[bisect.bisect_left(self._sorted, self._recent.popleft())]

    def aim(self, rate: float) -> None:
        """Hold another rate from now on."""
        if rate != self.rate:
            self.rate, self.debt = rate, 0.0

    def export(self) -> dict[str, Any]:
        return {"debt": self.debt, "probabilities": np.array(self._recent)}

    def restore(self, state: dict[str, Any]) -> None:
        self.debt, self._recent = state["debt"], collections.deque(state["probabilities"].tolist())
        self._sorted = sorted(self._recent)


class ErrorRate:
    """The weakest preference that can be answered, so that a share `rate` of answers is wrong.

    Attributes
    ----------
    cutoff
        That preference; infinite while nothing can be answered.
    """

    _LEAK = 1e-4  # of the debt, for each case withheld: with no answers it could never be paid

    def __init__(self, rate: float) -> None:
        self.rate, self.debt, self.cutoff = rate, 0.0, math.inf
        self._preferences, self._wrong = array("d"), array("b")
        self._unused = 0  # cases since the cutoff was set

    @property
    def lacks_evidence(self) -> bool:
        """Whether there are too few cases to answer any, even if all had been right."""
        return self.rate * (len(self._wrong) + 1) < 1.0

    def record(self, preference: float, wrong: bool, answered: bool) -> None:
        """Count a case, with the preference for its best guess."""
        if answered:
            self.debt = max(self.debt + wrong - self.rate, -10.0)
        elif self.debt > 0.0:
            self.debt *= 1.0 - self._LEAK
        if preference > 0.0:
            self._preferences.append(preference)
            self._wrong.append(wrong)
        self._unused += 1
        if self._unused > len(self._wrong) // 100:  # sorting after every case would be slow
            self._set_cutoff()

    def aim(self, rate: float) -> None:
        """Hold another rate from now on."""
        if rate != self.rate:
            self.rate, self.debt = rate, 0.0
            self._set_cutoff()

    def _set_cutoff(self) -> None:
        kept = int(min(200.0 / self.rate, _LONGEST))  # with about 200 errors among them
        del self._preferences[:-kept], self._wrong[:-kept]
        order = np.argsort(self._preferences)[::-1]
        preferences = np.array(self._preferences)[order]
        errors = np.array(self._wrong)[order].cumsum()
        aim = self.rate * (1.0 - self.debt / 50.0)
        # The next case counts as an error. The loosest of many cutoffs is likely to have been
        # lucky, hence half a standard deviation more.
        allowed = errors + 1.0 + 0.5 * np.sqrt(errors) <= aim * (np.arange(len(order)) + 2.0)
        allowed[:-1] &= preferences[:-1] > preferences[1:]  # equals are answered together
        self.cutoff, self._unused = float(preferences[allowed].min(initial=math.inf)), 0

    def export(self) -> dict[str, Any]:
        return {
            "debt": self.debt,
            "cutoff": self.cutoff,
            "preferences": np.array(self._preferences),
            "wrong": np.array(self._wrong),
            "unused": self._unused,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.debt, self.cutoff, self._unused = state["debt"], state["cutoff"], state["unused"]
        self._preferences = array("d", state["preferences"])
        self._wrong = array("b", state["wrong"])
