"""The three kinds of label: a stay's outcome, a visit's own, and an event within a horizon."""

import math
from collections.abc import Hashable
from typing import Any

from online_poss.features.classes import LabelError, read_label
from online_poss.features.values import show
from online_poss.features.words import fold, truth
from online_poss.stream.loop import Loop
from online_poss.stream.patients.scores import StayScores
from online_poss.stream.patients.stay import Stay
from online_poss.stream.subject import opposite_word

_ROUNDING = 1e-9  # of a horizon, so that 0.1 and 0.2 make 0.3


class VisitLabels:
    """Each row has its own label, so no answer waits for the stay. The other kinds build on it.

    Attributes
    ----------
    span
        The horizon, in the unit of the clock; 0 if there is none.
    """

    span = 0.0

    def __init__(self, loop: Loop) -> None:
        self._loop = loop

    def check(self, stay: Stay, x: dict[Hashable, Any], y: Any) -> None:
        """Refuse a label that could not be learned when its time comes. Nothing changes."""
        self._loop.check_label(x, y)

    def note_label(self, stay: Stay, y: Any, clock: float, scores: StayScores) -> None:
        """Take in the label of a row, before that row's answer."""
        stay.outcome = y
        if not self._loop.is_numeric:
            self._loop.subject.meet(y)

    def is_unordered(self, stay: Stay, clock: float, y: Any) -> bool:
        """Return whether a row of this time has come too late for the labels to be right."""
        return False

    def note_answer(self, stay: Stay, prediction: Any) -> None:
        """Follow the alarms of a stay whose answers will be scored."""

    def is_due(self, stay: Stay, clock: float, is_labelled: bool) -> bool:
        """Return whether a row of this time has its label, although the stay goes on."""
        return False

    def label(self, stay: Stay, clock: float) -> Any:
        """Return the label of a row that is due or whose stay has ended; None if it has none."""
        return stay.outcome

    def add_alarms(self, stay: Stay, scores: StayScores) -> None:
        """Count a stay's alarms in the scores. The stay is left as it is."""


class StayLabels(VisitLabels):
    """All rows have the stay's outcome as their label."""

    def check(self, stay: Stay, x: dict[Hashable, Any], y: Any) -> None:
        super().check(stay, x, y)
        if stay.outcome is not None and y != stay.outcome:
            raise LabelError(
                f"the outcome of patient {show(stay.patient)} changes from {show(stay.outcome)} to "
                f"{show(y)}, but a stay has only one. If each row has its own label, use "
                "outcome='row' (--outcome row). If the label marks an event as it happens, give a "
                "horizon (--horizon). A new stay needs a key of its own"
            )

    def note_answer(self, stay: Stay, prediction: Any) -> None:
        if prediction not in (None, stay.prediction) and not self._loop.is_numeric:
            stay.alarms.setdefault(prediction, [0, stay.clock])[0] += 1
        stay.prediction = prediction

    def add_alarms(self, stay: Stay, scores: StayScores) -> None:
        for label in () if self._loop.is_numeric else dict.fromkeys([stay.outcome, *stay.alarms]):
            count, first = stay.alarms.get(label, (0, 0.0))
            if had_event := label == stay.outcome:
                lead = max(stay.clock - max(first, stay.start), 0.0) if count else None
                scores.alarms[label].add_event(lead)
            scores.alarms[label].add_stay(had_event, 0 if had_event else count)


class HorizonLabels(VisitLabels):
    """The target marks an event as it happens, and a row is positive if one follows in time.

    Positives are known sooner than negatives. Both are held until the horizon has passed, or the
    model would see too many positives.

    Attributes
    ----------
    words
        The negative and the positive label that the model is taught, once they are settled.
    other
        Beside an event such as "died", the one other word that the target has, such as "home".
    """

    words: tuple[Any, Any] | None = None
    other: Any = None

    def check(self, stay: Stay, x: dict[Hashable, Any], y: Any) -> None:
        negative, positive = self._words(y)
        read_label(y)
        if truth(positive) is None and truth(y) == 1:
            raise LabelError(f"the event is called {show(positive)}, so {show(y)} is ambiguous")
        is_free = truth(positive) is None and self.other is None and not self._misspells(y)
        if truth(y) is None and y not in (negative, positive, self.other) and not is_free:
            remedy = "name the event's label as positive (--positive)"
            if truth(positive) is None:
                remedy = f"the labels are {show(positive)} and {show(self.other or negative)}"
            raise LabelError(
                f"with a horizon, the target says whether the event happens now, but {show(y)} is "
                f"neither yes nor no; {remedy}"
            )
        super().check(stay, x, positive if self._is_event(y) else negative)

    def note_label(self, stay: Stay, y: Any, clock: float, scores: StayScores) -> None:
        stay.outcome = y
        if y != self._settle(y)[1] and truth(y) is None:
            self.other = y
        if not self._is_event(y) or clock in stay.events:
            return
        # An event that lasts for several rows counts once, as nothing was forecast in between.
        if stay.first_forecast < clock:
            warnings = [e for e in stay.episodes if e[0] < clock and self._is_within(e[1], clock)]
            scores.alarms[self._words()[1]].add_event(clock - warnings[0][0] if warnings else None)
            for episode in warnings:
                episode[2] = True
        stay.had_event, stay.first_forecast = True, math.inf
        stay.events.append(clock)

    def note_answer(self, stay: Stay, prediction: Any) -> None:
        stay.events = [time for time in stay.events if self._is_within(time, stay.clock)]
        if stay.clock in stay.events:
            return
        positive, stay.first_forecast = self._words()[1], min(stay.first_forecast, stay.clock)
        if prediction == positive:
            if stay.prediction != positive or not stay.episodes:
                stay.episodes.append([stay.clock, stay.clock, False])
            stay.episodes[-1][1] = stay.clock
        stay.prediction = prediction
        while stay.episodes and not self._is_within(stay.episodes[0][1], stay.clock):
            start, _, was_true = stay.episodes.pop(0)
            stay.alarms.setdefault(positive, [0, start])[0] += not was_true

    def is_due(self, stay: Stay, clock: float, is_labelled: bool) -> bool:
        """Return whether a row's horizon has passed. At its very end, that takes a label."""
        return stay.clock - clock > self.span * (1.0 + (-_ROUNDING if is_labelled else _ROUNDING))

    def is_unordered(self, stay: Stay, clock: float, y: Any) -> bool:
        """Return whether a row is an event out of order, or is more than the horizon late."""
        if stay.rows and any(stay.clock < time for time in stay.events):
            return True
        is_event = y is not None and self._is_event(y) and clock not in stay.events
        return clock < stay.clock and (is_event or not self._is_within(clock, stay.clock))

    def is_known(self, stay: Stay, clock: float) -> bool:
        """Return whether a row's label is settled by the stay's rows so far."""
        return any(clock <= t <= stay.clock for t in stay.events) or self.is_due(stay, clock, True)

    def label(self, stay: Stay, clock: float) -> Any:
        negative, positive = self._settle()
        if clock in stay.events:
            return None  # it was no forecast
        if any(clock < time and self._is_within(clock, time) for time in stay.events):
            return positive
        return negative if stay.is_closed or self.is_due(stay, clock, True) else None

    def add_alarms(self, stay: Stay, scores: StayScores) -> None:
        positive = self._words()[1]
        false_alarms = stay.alarms.get(positive, [0])[0] + sum(
            not was_true and (stay.is_closed or self.is_due(stay, start, True))
            for start, _, was_true in stay.episodes
        )
        scores.alarms[positive].add_stay(stay.had_event, false_alarms)

    def _is_within(self, earlier: float, later: float) -> bool:
        return later - earlier <= self.span * (1.0 + _ROUNDING)

    def _is_event(self, y: Any) -> bool:
        positive = self._words(y)[1]
        return bool(y == positive or (truth(y) is not None and truth(y) == truth(positive)))

    def _misspells(self, y: Any) -> bool:
        return fold(str(y)) == fold(str(self._words(y)[1]))

    def _words(self, y: Any = None) -> tuple[Any, Any]:
        """Return the two labels, spelled as the model knows them or else like the target's `y`."""
        if self.words:
            return self.words
        subject = self._loop.subject
        known = [label for label in (*subject.labels, y) if label is not None]
        if (positive := subject.positive) is None:
            guess = next((label for label in known if truth(label) is not None), True)
            spelled = guess if truth(guess) else opposite_word(guess)
            positive = next((label for label in known if truth(label)), spelled)
        others = [label for label in known if label != positive]
        if truth(positive) is not None:
            others = [label for label in others if truth(label) not in (None, truth(positive))]
        return others[0] if others else opposite_word(positive), positive

    def _settle(self, y: Any = None) -> tuple[Any, Any]:
        if not self.words:
            self.words = self._words(y)
            for word in reversed(self.words):
                self._loop.subject.meet(word)
        return self.words
