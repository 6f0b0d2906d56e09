"""Holding a share of mistakes, by a cutoff that follows recent cases and pays back any excess.

The cutoff is where recent cases would have met the target. Scores drift, so that alone can miss it
for long. Each rule therefore keeps a debt, the mistakes made beyond the target so far, and aims
lower until it is paid.

Cases count by their weight, so that many light rows about one patient are not taken for many
patients. Each rule keeps the mean weight of its recent cases for that.
"""

import math
from array import array
from typing import Any

import numpy as np

from online_poss._jit import Floats
from online_poss._state import Stateful
from online_poss.decision.window import Window

_LONGEST = 50_000  # the most cases that are kept


class MissRate(Stateful):
    """Finds the risk below which to rule cases out, so as to miss a share `rate` of positives."""

    _SAVED = "debt", "_probabilities", "_weight"

    def __init__(self, rate: float) -> None:
        self.rate, self.debt = rate, 0.0
        self._probabilities, self._weight = Window(), 1.0

    @property
    def cutoff(self) -> float | None:
        """The risk below which a case is ruled out, or None while nobody can be."""
        ranked = self._probabilities.ranked
        places = len(ranked) * self._weight + 1  # where the next positive could fall among these
        aim = self.rate * (1.0 - self.debt / self._most_debt)
        if min(aim, self.rate) * places < 1.0 - 1e-9:
            return None
        return ranked[min(int((aim * places - 1.0) / self._weight + 1e-9), len(ranked) - 1)]

    @property
    def _most_debt(self) -> float:
        """The number of misses beyond the target at which nobody is ruled out any more."""
        return max(100.0 * self.rate, 5.0)

    def record(self, probability: float | None, missed: bool, w: float) -> None:
        """Count a positive, with the probability that it was given, if any."""
        self.debt = max(self.debt + w * missed - w * self.rate, -0.6 * self._most_debt)
        if probability is not None:
            self._weight += (w - self._weight) / (len(self._probabilities.ranked) + 1)
            kept = max(500, round(25.0 / self.rate)) / self._weight
            self._probabilities.add(probability, min(kept, _LONGEST))

    def aim(self, rate: float) -> None:
        """Hold another rate from now on."""
        if rate != self.rate:
            self.rate, self.debt = rate, 0.0


class Backlog(Stateful):
    """Keeps a ticket for each of the last `SPAN` cases that was answered and awaits its label.

    Older tickets lapse, so a label that never comes holds nothing up. A question that awaits no
    label does not move the clock, so it must not be held up by the backlog either.
    """

    SPAN = 100

    def __init__(self) -> None:
        self.clock, self.tickets = 0, list[int]()

    def add(self, answered: bool) -> int:
        """Count a case, and return its ticket."""
        self.clock += 1
        while self.tickets and self.tickets[0] <= self.clock - self.SPAN:
            del self.tickets[0]
        if answered:
            self.tickets.append(self.clock)
        return self.clock

    def remove(self, ticket: int) -> None:
        """Note that a case's label has come."""
        if ticket in self.tickets:
            self.tickets.remove(ticket)


class ErrorRate(Stateful):
    """Finds how sure a guess must be to be given, so that a share `rate` of answers is wrong.

    Attributes
    ----------
    cutoff
        That sureness. It is infinite while nothing can be answered.
    backlog
        The answers that await their labels. It gives the tickets that `record` takes.
    """

    _SAVED = "debt", "cutoff", "_cases", "_weight", "_unused", "_coverage", "backlog"
    _MOST_DEBT = 100.0  # at which it aims at no errors at all
    _AT_STAKE = 20.0  # errors beyond the target that may be risked on any run of waiting answers

    def __init__(self, rate: float) -> None:
        self.rate, self.debt, self.cutoff = rate, 0.0, math.inf
        self._cases = array("d")  # how sure each guess was, negated if it was wrong
        self._weight = 1.0
        self._unused = 0  # cases since the cutoff was set
        self._coverage = 0.0  # the share of those cases that reach the cutoff
        self.backlog = Backlog()

    def lacks_evidence(self, awaited: bool) -> bool:
        """Return whether there are too few cases to answer any, or this one would join a surge.

        A model that turns sure of a whole run of cases tends to be wrong about them together, and
        late labels would show that only when the harm is done.
        """
        usual = self._coverage * Backlog.SPAN
        most = max(usual + 2.0 * math.sqrt(usual), self._AT_STAKE - self.debt)
        is_surge = awaited and len(self.backlog.tickets) > most
        return is_surge or self.rate * (len(self._cases) * self._weight + 1) < 1.0

    def record(
        self, sureness: float, wrong: bool, answered: bool, ticket: int | None, w: float = 1.0
    ) -> None:
        """Count a case, with how sure its best guess was."""
        self.backlog.remove(self.backlog.add(answered) if ticket is None else ticket)
        if answered:
            self.debt = max(self.debt + w * wrong - w * self.rate, -0.25 * self._MOST_DEBT)
        if sureness > 0.0:
            self._cases.append(-sureness if wrong else sureness)
            self._weight += (w - self._weight) / len(self._cases)
        self._unused += 1
        if self._unused > len(self._cases) // 100:  # sorting after every case would be slow
            self._set_cutoff()

    def aim(self, rate: float) -> None:
        """Hold another rate from now on."""
        if rate != self.rate:
            self.rate, self.debt = rate, 0.0
            self._set_cutoff()

    def _set_cutoff(self) -> None:
        # So many cases are kept that a burst of errors cannot outweigh the rest.
        kept = int(min(500.0 / self.rate / self._weight, _LONGEST))
        del self._cases[:-kept]
        cases = np.array(self._cases)
        aim = self.rate * (1.0 - self.debt / self._MOST_DEBT)
        cutoffs, spare = _errors_to_spare(cases, self._weight, aim)
        self.cutoff = float(cutoffs[spare >= 0.0].min(initial=math.inf))
        if self.cutoff == math.inf and self.debt > 0.0:
            self.cutoff = self._repaying_cutoff(cases, kept // 10)
        self._coverage = int(np.sum(np.abs(cases) >= self.cutoff)) / max(len(cases), 1)
        self._unused = 0

    def _repaying_cutoff(self, cases: Floats, recent: int) -> float:
        """Return the cutoff that pays a debt back fastest, if it has held on the `recent` cases.

        With no answers, a debt could never be paid.
        """
        cutoffs, spare = _errors_to_spare(cases, self._weight, self.rate)
        if spare.max(initial=0.0) <= 0.0:
            return math.inf
        cutoff, latest = float(cutoffs[spare.argmax()]), cases[-recent:]
        wrong = latest[np.abs(latest) >= cutoff] < 0.0
        return cutoff if wrong.sum() <= self.rate * len(wrong) else math.inf

    def export(self) -> dict[str, Any]:
        return super().export() | {"cases": np.array(self._cases)}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state | {"cases": array("d", state["cases"])})


def _errors_to_spare(cases: Floats, w: float, aim: float) -> tuple[Floats, Floats]:
    """Return each cutoff, and how many more errors the aim allows among the cases that reach it."""
    cases = cases[np.argsort(-np.abs(cases))]
    cutoffs, errors = np.abs(cases), w * np.cumsum(cases < 0.0)
    # The next case counts as an error. The best of many cutoffs is likely to have been lucky, hence
    # a quarter of a standard deviation more.
    spare = aim * (w * np.arange(1, len(cases) + 1) + 1.0) - (errors + 1.0 + 0.25 * np.sqrt(errors))
    is_last = np.diff(cutoffs, append=0.0) < 0.0  # equals are answered together
    return cutoffs[is_last], spare[is_last]
