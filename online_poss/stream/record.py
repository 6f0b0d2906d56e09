"""The scores of a stream: over all, by group, and by uncertainty."""

import collections
import dataclasses
import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from online_poss._state import Stateful
from online_poss.metrics.rejection import RankedLosses, log_odds
from online_poss.metrics.scores import Scores, figures, scored_class
from online_poss.metrics.tally import Tally
from online_poss.stream.answers import Opinion
from online_poss.stream.history import History

MAX_GROUPS = 50
OTHER_GROUPS = "(others)"
_MAX_WAITING = 256  # answers, or outcomes, that have yet to be counted


@dataclasses.dataclass
class Errors(Stateful):
    """A regressor's errors, and how many of its intervals `covered` the truth."""

    scored: int = 0
    covered: int = 0
    absolute: float = 0.0
    norm: float = 0.0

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


@dataclasses.dataclass
class LastLabel(Stateful):
    """How often a label has been the same as the one before it."""

    label: Any = None
    tries: int = 0
    hits: int = 0

    def add(self, y: Any) -> None:
        self.compare(self.label, y)
        self.label = y

    def compare(self, before: Any, y: Any) -> None:
        self.tries += before is not None
        self.hits += bool(y == before)


class Record(Stateful):
    """The scores and history of a stream. Only its count of events affects later answers.

    Answers and outcomes wait in two lists until `catch_up`, which must come before any reading.
    Counting them between the model's calls made a logistic stream about a tenth slower.

    Attributes
    ----------
    events
        How many cases have been answered.
    overall, groups
        A `Tally` for a classifier, or `Errors` for a regressor.
    ranked
        The losses of the best guesses, withheld or not, by total uncertainty.
    since
        How many cases were scored by a version that kept only accuracy and coverage.
    """

    _SAVED = "overall", "groups", "ranked", "history", "since", "last_label"

    def __init__(self, *, numeric: bool, grouped: bool, events: int = 0) -> None:
        self.events, self._grouped = events, grouped
        self._answers: list[Opinion] = []
        self._outcomes: list[tuple[Opinion, Any, int]] = []
        self._kind = Errors if numeric else Tally
        self.overall: Any = self._kind()
        self.groups: dict[Hashable, Any] = collections.defaultdict(self._kind)
        self.ranked = RankedLosses()
        self.history = History(events)
        self.since, self.last_label = 0, LastLabel()

    def add_answer(self, opinion: Opinion) -> None:
        """Count a case that has been answered."""
        self.events = opinion.event
        self._answers.append(opinion)
        if len(self._answers) >= _MAX_WAITING:
            self.catch_up()

    def add_outcome(self, opinion: Opinion, y: Any, repeats: int = 0) -> None:
        """Score an earlier answer against its label, if it has one."""
        if y is not None:
            self._outcomes.append((opinion, y, repeats))
        if len(self._outcomes) >= _MAX_WAITING:
            self.catch_up()

    def catch_up(self) -> None:
        """Add the waiting answers and outcomes to the history and the scores."""
        self.history.add(self._answers)
        if self._outcomes:
            opinions, ys, repeats = zip(*self._outcomes, strict=True)
            score = self._score_number if self._kind is Errors else self._score_class
            cases, losses = zip(*map(score, opinions, ys, repeats), strict=True)
            totals = np.array([said.uncertainty[2] + said.uncertainty[3] for said in opinions])
            with np.errstate(all="ignore"):  # a regressor's uncertainty may be 0 or infinite
                self.ranked.add((np.log if self._kind is Errors else log_odds)(totals), losses)
            self.overall.update(cases)
            for said, case in zip(opinions, cases, strict=True) if self._grouped else ():
                has_room = said.group in self.groups or len(self.groups) < MAX_GROUPS
                self.groups[said.group if has_room else OTHER_GROUPS].update([case])
        self._answers.clear()
        self._outcomes.clear()

    def scores(self, counts: Tally, positive: Hashable) -> Scores:
        """Return a classifier's scores, over all or in a group. All are about the same class."""
        return Scores(counts, scored_class(self.overall, positive))

    def figures(self, counts: Any, positive: Hashable) -> dict[str, Any]:
        found = counts.figures() if self._kind is Errors else figures(self.scores(counts, positive))
        return {"scored": counts.scored, **found}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.events = self.history.events

    def _score_class(self, opinion: Opinion, y: Any, repeats: int) -> tuple[Any, float]:
        """Add a case to the history. Return the case for `Tally.update`, and its guess's loss."""
        prediction, loss = opinion.prediction, 0.0 if opinion.guess == y else 1.0
        self.history.add_outcome(opinion.event, y, y, None if prediction is None else loss)
        self.last_label.add(y)
        return (y, prediction, opinion.about, opinion.chance, repeats), loss

    def _score_number(self, opinion: Opinion, y: Any, repeats: int) -> tuple[Any, float]:
        y, (lower, upper, _, _) = float(y), opinion.uncertainty
        loss = abs(y - opinion.guess)
        self.history.add_outcome(opinion.event, y, None, loss)
        return (loss, lower <= y <= upper), loss
