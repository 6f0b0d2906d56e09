"""The scores of a stream: over all, by group, and by uncertainty."""

import itertools
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from online_poss.metrics.rejection import RankedLosses, log_odds
from online_poss.metrics.scores import Scores, figures, scored_class
from online_poss.metrics.tally import Tally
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

    def update(self, cases: Iterable[tuple[float, bool]]) -> None:
        """Count cases, each an absolute error and whether the interval held the truth."""
        for error, is_covered in cases:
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
        self.history.add(self.answers)
        if self.outcomes:
            said, ys, groups = zip(*self.outcomes, strict=True)
            score = self._score_numbers if self._kind is Errors else self._score_classes
            cases = score(list(zip(*said, strict=True)), ys)
            self.overall.update(cases)
            for group, case in zip(groups, cases, strict=True) if self._grouped else ():
                self._counts_of(group).update([case])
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

    def _score_classes(self, said: list[Any], ys: Sequence[Any]) -> list[Any]:
        """Add cases, by column, to the curve and the history; give them as a tally's rows."""
        events, guesses, reasons, abouts, probabilities, _, _, aleatoric, epistemic = said
        losses = [0.0 if guess == y else 1.0 for guess, y in zip(guesses, ys, strict=True)]
        told = [None if reason else guess for guess, reason in zip(guesses, reasons, strict=True)]
        self.ranked.update(log_odds(np.add(aleatoric, epistemic)), losses)
        answered = [prediction is not None for prediction in told]
        self.history.add_losses(itertools.compress(zip(events, ys, losses, strict=True), answered))
        self.history.add_outcomes(dict(zip(events, ys, strict=True)))
        return list(zip(ys, told, abouts, probabilities, strict=True))

    def _score_numbers(self, said: list[Any], ys: Sequence[Any]) -> list[Any]:
        events, guesses, _, _, _, lower, upper, aleatoric, epistemic = said
        truths = np.array(ys, dtype=float)
        with np.errstate(all="ignore"):  # an uncertainty may be 0 or infinite
            losses = np.abs(truths - guesses).tolist()
            self.ranked.update(np.log(np.add(aleatoric, epistemic)), losses)
        self.history.add_losses(zip(events, itertools.repeat(None), losses))
        self.history.add_outcomes(dict(zip(events, truths.tolist(), strict=True)))
        return list(zip(losses, ((truths >= lower) & (truths <= upper)).tolist(), strict=True))

    def _counts_of(self, group: Hashable) -> Any:
        """Past the limit, new groups are counted together."""
        if group not in self.groups:
            group = group if len(self.groups) < MAX_GROUPS else OTHER_GROUPS
            return self.groups.setdefault(group, self._kind())
        return self.groups[group]
