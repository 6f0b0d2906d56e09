"""Answers that wait for their labels, and the weight with which their rows are then learned."""

import math
from collections.abc import Callable
from typing import Any

from online_poss.features.values import Event
from online_poss.stream.answers import Opinion
from online_poss.stream.loop import Loop
from online_poss.stream.patients.evidence import DesignEffect
from online_poss.stream.patients.labels import StayLabels, VisitLabels
from online_poss.stream.patients.stay import Stay, Waiting, offer

_MAX_ANSWERS = 64  # that wait in a stay; a longer one is scored from a sample of its answers
# Rows that are learned in place of all, since a few teach about as well: of a stay with one
# outcome, and of a horizon, whose labels differ.
_STAY_EXAMPLES, _HORIZON_EXAMPLES = 4, 8
_MAX_WORTH = 3.0  # in independent rows, however long a stay with one outcome is


class Teacher:
    """Scores a stay's answers and teaches its rows, each with the weight 1/D.

    Parameters
    ----------
    keeps_all
        Whether each answer comes back to the scorer by itself, however long its stay.
    """

    def __init__(self, loop: Loop, labels: VisitLabels, *, keeps_all: bool) -> None:
        self.design, self._loop, self._labels = DesignEffect(), loop, labels
        self._max_answers = math.inf if keeps_all else _MAX_ANSWERS
        self._takes_whole_stays = isinstance(labels, StayLabels)
        self._max_examples = _STAY_EXAMPLES if self._takes_whole_stays else _HORIZON_EXAMPLES

    def hold(self, stay: Stay, opinion: Opinion) -> None:
        """Keep a stay's latest answer and chart, if they are drawn, until their label is known."""
        row = Waiting(stay.clock, opinion, stay.group)
        if entry := offer(stay.answers, self._max_answers, opinion.event):
            entry[1] = row
        if self._loop.learns and (entry := offer(stay.examples, self._max_examples, opinion.event)):
            self._loop.hold(stay.chart.x, opinion, awaited=False)
            entry[1] = row._replace(x=stay.chart.x)

    def release(self, stay: Stay, is_due: Callable[[float], bool]) -> None:
        """Score and then learn the waiting rows that are due."""
        worth = 1.0
        if self._takes_whole_stays and stay.rows:
            worth = min(_MAX_WORTH * self.design.value / stay.rows, 1.0)
        while stay.answers and is_due(stay.answers[0][1].clock):
            count, row = stay.answers.pop(0)
            row.opinion.group = stay.group if row.group is None else row.group
            self._score(stay, row.opinion, self._labels.label(stay, row.clock), count, worth)
        while stay.examples and is_due(stay.examples[0][1].clock):
            count, row = stay.examples.pop(0)
            if (y := self._labels.label(stay, row.clock)) is not None:
                self._learn(row.x, y, row.opinion, count * worth)

    def conclude(self, stay: Stay, x: Event, y: Any, opinion: Opinion, w: float) -> None:
        """Learn and score a row that has its own label."""
        self._learn(x, y, opinion, 1.0, w)
        self._score(stay, opinion, y, 1, 1.0)

    def _learn(self, x: Event, y: Any, opinion: Opinion, rows: float, w: float = 1.0) -> None:
        """Teach a chart that stands for so many rows."""
        weight = rows / self.design.value if self._takes_whole_stays else self.design.weigh(rows)
        self._loop.learn(x, y, opinion, w=w * weight)
        self.design.weighed_rows += rows
        self.design.weight += weight

    def _score(self, stay: Stay, opinion: Opinion, y: Any, count: int, worth: float) -> None:
        """Score an answer that stands for `count` rows. Toward D, each counts by its `worth`."""
        if y is None:
            self._loop.scorer.add_outcome(opinion, None)
            return
        if self._loop.is_numeric:
            self.design.add(stay, float(y) - opinion.guess, count * worth)
        elif opinion.chance is not None:
            self.design.add(stay, (y == opinion.about) - opinion.chance, count * worth)
        elif opinion.probability is not None:  # of several classes, none of which is the subject
            self.design.add(stay, (y == opinion.guess) - opinion.probability, count * worth)
        key = None if self._loop.is_numeric else y
        before = stay.scored.get(key, 0)
        for repeats in range(before, before + count):
            self._loop.scorer.add_outcome(opinion, y, repeats)
        stay.scored[key] = before + count
        stay.last = key, opinion.prediction, opinion.about, opinion.chance, 0
