"""Counting unfamiliar values, shifted columns and drift, with a limited number of notices."""

from collections.abc import Hashable
from typing import Any

from online_poss._state import Stateful
from online_poss.base.classifier import classes_of
from online_poss.base.learner import schema_of
from online_poss.features.values import Event, is_number, plain, show
from online_poss.linear.logistic import BaseLogistic, LogisticRegression
from online_poss.linear.misfit import MisfitTest
from online_poss.stream.answers import Opinion, features_of, learner
from online_poss.stream.shifts import Shifts
from online_poss.stream.troubles import Troubles

WARM_UP = 30  # until a model has learned so many cases, too much is new to be worth a word
_MAX_COUNTED = 1_000  # features
_MAX_CHANGES = 50
_MAX_NAMED = 3  # features in one notice
_FIRST_PAUSE, _LONGEST_PAUSE = 100, 100_000  # events between two notices about the same thing
_BURST, _PACE = 5, 200  # so many notices of unfamiliar values at once, then one in so many events


class InputMonitor(Stateful):
    """Counts what is odd in a stream, and now and then gives a notice about it.

    Attributes
    ----------
    warm_up
        How many more cases the model must learn before unfamiliar values count.
    unfamiliar_cases
        How many cases had an unfamiliar value.
    unfamiliar, shifted
        By feature: how many unfamiliar values, and how many shifts.
    drifts
        How often the model has detected drift.
    changes
        The latest shifts and drifts, each as the number of its event and a sentence.
    misfit
        For a logistic model, the test of its shape. For any other it is None.
    told
        For each subject of a notice: the event of the last one, and the pause before the next.
    spent
        Each notice of unfamiliar values moves this event on, and they stop while it is far ahead.
        Numbers have their own count, so that a run of new categories cannot hide a 9999.
    """

    _SAVED = (
        *("warm_up", "unfamiliar_cases", "unfamiliar", "shifts", "shifted"),
        *("drifts", "changes", "told", "spent"),
    )

    def __init__(self, model: Any, troubles: Troubles) -> None:
        self.warm_up: float = 0 if features_of(model) else WARM_UP
        self.shifts = Shifts()
        self.unfamiliar_cases = self.drifts = 0
        self.unfamiliar: dict[Hashable, int] = {}
        self.shifted: dict[Hashable, int] = {}
        self.changes: list[tuple[int, str]] = []
        self.told: dict[Hashable, tuple[int, int]] = {}
        self.spent = {"number": 0, "other": 0}
        self._learner, self._troubles = learner(model), troubles
        self.misfit: MisfitTest | None = None
        if isinstance(self._learner, BaseLogistic) and (schema := schema_of(self._learner)):
            is_linear = isinstance(self._learner, LogisticRegression)
            self.misfit = MisfitTest(schema, has_curves=not is_linear)

    @property
    def counts_unfamiliar(self) -> bool:
        """Whether the warm-up is over and the model has columns, unlike a coin or a sparse one."""
        return not self.warm_up and schema_of(self._learner) is not None

    def note_case(self, x: Event, opinion: Opinion, firsts: Event | None) -> None:
        """Take in a case that has been answered. The arguments are those of `Loop.count`."""
        if opinion.noticed:
            self._note_unfamiliar(opinion.event, x, opinion.noticed)
        if schema_of(self._learner) is None:
            return
        if shifts := self.shifts.add(x) if firsts is None else self.shifts.add_apart(firsts):
            self._note_shifts(opinion.event, dict(shifts))

    def note_label(self, event: int, w: float) -> None:
        """Take note that the model has just learned a case of this weight."""
        self.warm_up = self.warm_up and max(self.warm_up - w, 0)
        if getattr(self._learner, "drift_detected", False):
            self.drifts += 1
            text = "the model detected a change: recent labels no longer follow the older ones"
            self._add_change(event, text)
            if self._is_due(event, "drift", None):
                self._troubles.notify(text)

    def test_fit(self, event: int, x: Event, y: Any, opinion: Opinion, w: float) -> None:
        """Judge a logistic model's shape by a case that it has just learned, and its answer."""
        if not (self.misfit and w):
            return
        first, p = classes_of(self._learner).labels[0], opinion.chance
        p = p if p is None or opinion.about == first else 1.0 - p
        found = self.misfit.add(x, y == first, p, w, opinion.event, event)
        if found and len(found) == len(self.misfit.findings):  # only the first are told
            self._troubles.notify(_first_few([finding["message"] for finding in found]))

    def export(self) -> dict[str, Any]:
        return super().export() | {"misfit": self.misfit and self.misfit.export()}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        if self.misfit and state["misfit"]:
            self.misfit.restore(state["misfit"])

    def _note_unfamiliar(self, event: int, x: Event, reasons: dict[Hashable, str]) -> None:
        self.unfamiliar_cases += 1
        counts = self.unfamiliar
        for name in reasons:
            if name in counts or len(counts) < _MAX_COUNTED:
                counts[name] = counts.get(name, 0) + 1
        kind = "number" if any(is_number(plain(x.get(name))) for name in reasons) else "other"
        if self.spent[kind] > event + (_BURST - 1) * _PACE:
            return
        if due := [name for name in reasons if name in counts and self._is_due(event, kind, name)]:
            self.spent[kind] = max(self.spent[kind], event) + _PACE
            named = [
                f"{show(name)}: {reasons[name]}"
                + f" ({counts[name]:,} so far)" * (counts[name] > 1)
                for name in due
            ]
            self._troubles.notify("unfamiliar " + _first_few(named))

    def _note_shifts(self, event: int, shifts: dict[Hashable, str]) -> None:
        texts = {name: f"{show(name)} has shifted: {how}" for name, how in shifts.items()}
        for name in shifts:
            self.shifted[name] = self.shifted.get(name, 0) + 1
        self._add_change(event, _first_few([*texts.values()]))
        if due := [text for name, text in texts.items() if self._is_due(event, "shift", name)]:
            self._troubles.notify(_first_few(due))

    def _add_change(self, event: int, text: str) -> None:
        self.changes = [*self.changes, (event, text)][-_MAX_CHANGES:]

    def _is_due(self, event: int, kind: str, name: Hashable) -> bool:
        """Return whether a notice is due. The pause between notices grows while they recur."""
        told, pause = self.told.get((kind, name), (0, 0))
        if event < told + pause:
            return False
        is_lasting = event < told + 10 * pause
        pause = min(10 * pause, _LONGEST_PAUSE) if is_lasting else _FIRST_PAUSE
        self.told[kind, name] = event, pause
        return True


def _first_few(texts: list[str]) -> str:
    more = len(texts) - _MAX_NAMED
    return "; ".join(texts[:_MAX_NAMED]) + f"; and {more:,} more" * (more > 0)
