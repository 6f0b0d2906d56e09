"""The scores of a stream: over all, by group, and by uncertainty."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

from online_poss.evaluate.rejection import RankedLosses, odds
from online_poss.evaluate.scores import Scores, figures, scored_class
from online_poss.evaluate.tally import Tally
from online_poss.stream.answers import Answer
from online_poss.stream.history import History

MAX_GROUPS = 50
OTHER_GROUPS = "(others)"

# The event, the best guess, the reason to withhold it, the forecast, and the uncertainty, all flat.
Said = Sequence[Any]


class Errors:
    """A regressor's errors, and how many of its intervals `covered` the truth."""

    def __init__(self) -> None:
        self.scored = self.covered = 0
        self.absolute = self.norm = 0.0

    def add(self, error: float, is_covered: bool) -> None:
        self.scored += 1
        self.covered += is_covered
        self.absolute += error
        self.norm = math.hypot(self.norm, error)

    def figures(self) -> dict[str, float]:
        if not self.scored:
            return {}
        return {
            "mean absolute error": self.absolute / self.scored,
            "root mean squared error": self.norm / math.sqrt(self.scored),
            "interval coverage": self.covered / self.scored,
        }

    def export(self) -> dict[str, Any]:
        return {
            "scored": self.scored,
            "covered": self.covered,
            "absolute": self.absolute,
            "norm": self.norm,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.scored, self.covered = state["scored"], state["covered"]
        self.absolute, self.norm = state["absolute"], state["norm"]


class Record:
    """How a stream has gone. Nothing in it bears on a later answer, but the count of events.

    Answers and outcomes wait in two lists until `catch_up`, which must come before any reading.
    Counting them in batches is quicker than doing so between the model's calls.

    Attributes
    ----------
    events
        How many cases have been answered.
    answers
        Each with what was unfamiliar in its case.
    outcomes
        For each scored case: what was said of it, its label, and its group.
    overall, groups
        A `Tally` for a classifier, or `Errors` for a regressor.
    ranked
        The losses of the best guesses, withheld or not, by total uncertainty.
    since
        How many cases had been scored before more than their totals was kept.
    """

    def __init__(self, *, numeric: bool, grouped: bool, events: int = 0) -> None:
        self.events, self._grouped = events, grouped
        self.answers: list[tuple[Answer, dict[Hashable, str]]] = []
        self.outcomes: list[tuple[Said, Any, Hashable]] = []
        self._kind = Errors if numeric else Tally
        self.overall: Any = self._kind()
        self.groups: dict[Hashable, Any] = {}
        self.ranked = RankedLosses()
        self.history = History(events)
        self.since = 0

    def catch_up(self) -> None:
        """Count what is waiting."""
        for answer, unfamiliar in self.answers:
            self.history.add(answer, unfamiliar)
        score = self._score_number if self._kind is Errors else self._score_class
        for said, y, group in self.outcomes:
            outcome = score(said, y)
            self.overall.add(*outcome)
            if self._grouped:
                self._counts_of(group).add(*outcome)
        self.answers.clear()
        self.outcomes.clear()

    def scores(self, counts: Tally, positive: Hashable) -> Scores:
        """A classifier's scores, over all or in a group. All are about the same class."""
        return Scores(counts, scored_class(self.overall, positive))

    def figures(self, counts: Any, positive: Hashable) -> dict[str, Any]:
        found = counts.figures() if self._kind is Errors else figures(self.scores(counts, positive))
        return {"scored": counts.scored, **found}

    def export(self) -> dict[str, Any]:
        return {
            "overall": self.overall.export(),
            "groups": {value: counts.export() for value, counts in self.groups.items()},
            "ranked": self.ranked.export(),
            "history": self.history.export(),
            "since": self.since,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.overall.restore(state["overall"])
        for value, counts in state["groups"].items():
            self.groups.setdefault(value, self._kind()).restore(counts)
        self.ranked.restore(state["ranked"])
        self.history.restore(state["history"])
        self.events, self.since = self.history.events, state["since"]

    def _score_class(self, said: Said, y: Any) -> tuple[Any, ...]:
        event, guess, reason, about, probability, _, _, aleatoric, epistemic = said
        loss = 0.0 if guess == y else 1.0
        prediction = guess if reason is None else None
        self.ranked.add(odds(aleatoric + epistemic), loss)
        self.history.score(event, y, y, None if prediction is None else loss)
        return y, prediction, about, probability

    def _score_number(self, said: Said, y: Any) -> tuple[Any, ...]:
        event, guess, _, _, _, lower, upper, aleatoric, epistemic = said
        loss = abs(float(y) - guess)
        self.ranked.add(aleatoric + epistemic, loss)
        self.history.score(event, float(y), None, loss)
        return loss, lower <= float(y) <= upper

    def _counts_of(self, group: Hashable) -> Any:
        """Past the limit, new groups are counted together."""
        if group not in self.groups:
            group = group if len(self.groups) < MAX_GROUPS else OTHER_GROUPS
            return self.groups.setdefault(group, self._kind())
        return self.groups[group]
