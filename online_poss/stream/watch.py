"""Unfamiliar values, shifted columns and drift: counted, and told without flooding."""

import collections
from collections.abc import Hashable
from typing import Any, NamedTuple

from online_poss.features.values import Event, is_number, plain, show
from online_poss.stream.shifts import Shifts

NOVICE = 30  # until a model has learned so many cases, too much is new to be worth a word
_MAX_COUNTED = 1_000  # features
_MAX_CHANGES = 50
_MAX_NAMED = 3  # features in one notice
_FIRST_PAUSE, _LONGEST_PAUSE = 100, 100_000  # events between two notices about the same thing
_BURST, _PACE = 5, 200  # so many notices of unfamiliar values at once, then one in so many events


class Change(NamedTuple):
    """A change that was noticed, and how many cases had been answered by then."""

    event: int
    text: str


class Watch:
    """Each method counts what it is told, and gives the notice for it, or None to keep quiet.

    Attributes
    ----------
    novice
        How many more cases the model must learn before unfamiliar values count.
    unfamiliar_cases
        How many cases had an unfamiliar value.
    unfamiliar, shifted
        By feature: how many unfamiliar values, and how many shifts.
    drifts
        How often the model has detected drift.
    changes
        The latest shifts and drifts.
    """

    def __init__(self, novice: int) -> None:
        self.novice = novice
        self.shifts = Shifts()
        self.unfamiliar_cases = self.drifts = 0
        self.unfamiliar: dict[Hashable, int] = {}
        self.shifted: dict[Hashable, int] = {}
        self.changes: collections.deque[Change] = collections.deque(maxlen=_MAX_CHANGES)
        self._told: dict[Hashable, tuple[int, int]] = {}  # by subject: when, and the pause since
        # The event by which notices are paid for. A run of new categories must not hide a 9999.
        self._spent = {"number": 0, "other": 0}

    def note_unfamiliar(self, event: int, x: Event, reasons: dict[Hashable, str]) -> str | None:
        self.unfamiliar_cases += 1
        counts = self.unfamiliar
        for name in reasons:
            if name in counts or len(counts) < _MAX_COUNTED:
                counts[name] = counts.get(name, 0) + 1
        kind = "number" if any(is_number(plain(x.get(name))) for name in reasons) else "other"
        if self._spent[kind] > event + (_BURST - 1) * _PACE:
            return None
        due = [name for name in reasons if name in counts and self._is_due(event, kind, name)]
        if not due:
            return None
        self._spent[kind] = max(self._spent[kind], event) + _PACE
        named = [
            f"{show(name)}: {reasons[name]}" + f" ({counts[name]:,} so far)" * (counts[name] > 1)
            for name in due[:_MAX_NAMED]
        ]
        return "unfamiliar " + _and_more(named, len(due))

    def note_shifts(self, event: int, shifts: dict[Hashable, str]) -> str | None:
        texts = {name: f"{show(name)} has shifted: {how}" for name, how in shifts.items()}
        for name in shifts:
            self.shifted[name] = self.shifted.get(name, 0) + 1
        self.changes.append(Change(event, _and_more([*texts.values()][:_MAX_NAMED], len(texts))))
        due = [text for name, text in texts.items() if self._is_due(event, "shift", name)]
        return _and_more(due[:_MAX_NAMED], len(due)) if due else None

    def note_drift(self, event: int) -> str | None:
        self.drifts += 1
        text = "the model detected a change: recent labels no longer follow the older ones"
        self.changes.append(Change(event, text))
        return text if self._is_due(event, "drift", None) else None

    def export(self) -> dict[str, Any]:
        return {
            "novice": self.novice,
            "shifts": self.shifts.export(),
            "unfamiliar_cases": self.unfamiliar_cases,
            "unfamiliar": dict(self.unfamiliar),
            "shifted": dict(self.shifted),
            "drifts": self.drifts,
            "changes": [list(change) for change in self.changes],
            "told": dict(self._told),
            "spent": dict(self._spent),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.novice = state["novice"]
        self.shifts.restore(state["shifts"])
        self.unfamiliar_cases, self.drifts = state["unfamiliar_cases"], state["drifts"]
        self.unfamiliar, self.shifted = dict(state["unfamiliar"]), dict(state["shifted"])
        self.changes.extend(Change(*change) for change in state["changes"])
        self._told, self._spent = dict(state["told"]), dict(state["spent"])

    def _is_due(self, event: int, kind: str, name: Hashable) -> bool:
        """Whether to speak of this now. The pause grows while a thing keeps happening."""
        told, pause = self._told.get((kind, name), (0, 0))
        if event < told + pause:
            return False
        is_lasting = event < told + 10 * pause
        pause = min(10 * pause, _LONGEST_PAUSE) if is_lasting else _FIRST_PAUSE
        self._told[kind, name] = event, pause
        return True


def _and_more(texts: list[str], total: int) -> str:
    more = total - len(texts)
    return "; ".join(texts) + f"; and {more:,} more" * (more > 0)
