"""Holding a share of mistakes, by a cutoff that follows recent cases and pays back any excess.

The cutoff is where recent cases would have met the target. Scores drift, so that alone can miss it
for long. Each rule therefore keeps a debt, the mistakes made beyond the target so far, and aims
lower until it is paid.
"""

import math
from array import array
from typing import Any

import numpy as np

from online_poss.wrappers.window import Window

_LONGEST = 50_000  # the most cases that are kept


class MissRate:
    """The risk below which cases can be ruled out, so that a share `rate` of the positives is."""

    def __init__(self, rate: float) -> None:
        self.rate, self.debt = rate, 0.0
        self._window = Window()

    @property
    def cutoff(self) -> float | None:
        """None while nobody can be ruled out."""
        places = len(self._window.ranked) + 1  # where the next positive could fall among these
        aim = self.rate * (1.0 - self.debt / self._most_debt)
        if min(aim, self.rate) * places < 1.0 - 1e-9:
            return None
        return self._window.ranked[min(int(aim * places + 1e-9), places - 1) - 1]

    @property
    def _most_debt(self) -> float:
        """The debt at which it stops ruling out."""
        return max(100.0 * self.rate, 5.0)

    def record(self, probability: float | None, missed: bool) -> None:
        """Count a positive, with the probability that it was given, if any."""
        self.debt = max(self.debt + missed - self.rate, -0.6 * self._most_debt)
        if probability is not None:
            self._window.add(probability, min(max(500, round(25.0 / self.rate)), _LONGEST))

    def aim(self, rate: float) -> None:
        """Hold another rate from now on."""
        if rate != self.rate:
            self.rate, self.debt = rate, 0.0

    def export(self) -> dict[str, Any]:
        return {"debt": self.debt, "probabilities": np.array(self._window.recent)}

    def restore(self, state: dict[str, Any]) -> None:
        self.debt, self._window = state["debt"], Window(state["probabilities"].tolist())


class ErrorRate:
    """The weakest preference that can be answered, so that a share `rate` of answers is wrong.

    Attributes
    ----------
    cutoff
        That preference; infinite while nothing can be answered.
    """

    _MOST_DEBT = 100.0  # at which it stops answering
    _LEAK = 5e-5  # of the debt, for each case withheld: with no answers it could never be paid

    def __init__(self, rate: float) -> None:
        self.rate, self.debt, self.cutoff = rate, 0.0, math.inf
        self._cases = array("d")  # the preference for each guess, negated if that was wrong
        self._unused = 0  # cases since the cutoff was set

    @property
    def lacks_evidence(self) -> bool:
        """Whether there are too few cases to answer any, even if all had been right."""
        return self.rate * (len(self._cases) + 1) < 1.0

    def record(self, preference: float, wrong: bool, answered: bool) -> None:
        """Count a case, with the preference for its best guess."""
        if answered:
            self.debt = max(self.debt + wrong - self.rate, -0.25 * self._MOST_DEBT)
        elif self.debt > 0.0:
            self.debt *= 1.0 - self._LEAK
        if preference > 0.0:
            self._cases.append(-preference if wrong else preference)
        self._unused += 1
        if self._unused > len(self._cases) // 100:  # sorting after every case would be slow
            self._set_cutoff()

    def aim(self, rate: float) -> None:
        """Hold another rate from now on."""
        if rate != self.rate:
            self.rate, self.debt = rate, 0.0
            self._set_cutoff()

    def _set_cutoff(self) -> None:
        kept = int(min(500.0 / self.rate, _LONGEST))  # a burst of errors must not fill it
        del self._cases[:-kept]
        cases = np.array(self._cases)
        cases = cases[np.argsort(-np.abs(cases))]
        preferences, errors = np.abs(cases), np.cumsum(cases < 0.0)
        aim = self.rate * (1.0 - self.debt / self._MOST_DEBT)
        # The next case counts as an error. The loosest of many cutoffs is likely to have been
        # lucky, hence a quarter of a standard deviation more.
        allowed = errors + 1.0 + 0.25 * np.sqrt(errors) <= aim * (np.arange(len(cases)) + 2.0)
        allowed[:-1] &= preferences[:-1] > preferences[1:]  # equals are answered together
        self.cutoff, self._unused = float(preferences[allowed].min(initial=math.inf)), 0

    def export(self) -> dict[str, Any]:
        return {
            "debt": self.debt,
            "cutoff": self.cutoff,
            "cases": np.array(self._cases),
            "unused": self._unused,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.debt, self.cutoff, self._unused = state["debt"], state["cutoff"], state["unused"]
        self._cases = array("d", state["cases"])
