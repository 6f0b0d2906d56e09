"""A stream over time, in a memory that does not grow with it."""

import dataclasses
import math
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from online_poss._state import Stateful
from online_poss.features.classes import MAX_CLASSES
from online_poss.stream.answers import Opinion

_MAX_PERIODS = 200
_LEAST_KNOWN = 20
_MAX_BLOCK = 5_000  # events


@dataclasses.dataclass(slots=True)
class Period:
    """Sums over the cases that were answered in one stretch of the stream.

    Attributes
    ----------
    bounded
        The cases with a finite uncertainty, over which `aleatoric` and `epistemic` are summed.
    unfamiliar
        The cases with an unfamiliar value.
    losses
        By true label (None for a regressor): the predictions that were scored, and their loss.
    """

    bounded: float = 0.0
    aleatoric: float = 0.0
    epistemic: float = 0.0
    unfamiliar: float = 0.0
    losses: dict[Hashable, list[float]] = dataclasses.field(default_factory=dict)

    def include(self, other: "Period") -> None:
        self.bounded += other.bounded
        self.aleatoric += other.aleatoric
        self.epistemic += other.epistemic
        self.unfamiliar += other.unfamiliar
        for y, (count, loss) in other.losses.items():
            sums = self.losses.setdefault(y, [0.0, 0.0])
            sums[0] += count
            sums[1] += loss


class Case(NamedTuple):
    """A case as the report lists it. Its outcome is None while that is not known."""

    event: int
    id: Hashable
    prediction: Any
    uncertainty: tuple[float, ...]
    reason: str | None
    probability: float | None
    unfamiliar: dict[Hashable, str]
    outcome: Any


class History(Stateful):
    """Uncertainty and losses by period, and the recent cases with most epistemic uncertainty.

    Those cases are picked within blocks of events, of which the last two are kept. A block is an
    eighth of the stream so far, up to a limit.

    Attributes
    ----------
    events
        How many cases have been answered.
    """

    _SAVED = "events", "_span", "_block_end", "_entry"

    def __init__(self, events: int = 0) -> None:
        self.events = events
        self._span = 1
        self._periods: dict[int, Period] = {}
        self._earlier: dict[int, Case] = {}
        self._latest: dict[int, Case] = {}
        self._block_end = events
        self._entry = -math.inf  # the epistemic uncertainty that it takes to be among the latest

    def add(self, opinions: Iterable[Opinion]) -> None:
        """Count the next answers in their periods, and list the least known among them."""
        for opinion in opinions:
            self.events = event = opinion.event
            _, _, aleatoric, epistemic = opinion.uncertainty
            period = self._periods.get((event - 1) // self._span) or self._open_period(event)
            if epistemic < math.inf:
                period.bounded += 1.0
                period.aleatoric += aleatoric
                period.epistemic += epistemic
            if opinion.noticed:
                period.unfamiliar += 1.0
            if event > self._block_end:
                self._earlier, self._latest, self._entry = self._latest, {}, -math.inf
                self._block_end += min(max(event // 8, _LEAST_KNOWN), _MAX_BLOCK)
            if epistemic > self._entry:
                self._list(opinion)

    def add_outcome(self, event: int, y: Any, key: Hashable, loss: float | None) -> None:
        """Record an earlier event's outcome. If it has a loss, add that to the sums of `key`."""
        for listed in self._earlier, self._latest:
            if event in listed:
                listed[event] = listed[event]._replace(outcome=y)
        if loss is None:
            return
        period = self._periods.get((event - 1) // self._span) or self._open_period(event)
        if sums := period.losses.get(key):
            sums[0] += 1.0
            sums[1] += loss
        elif len(period.losses) < MAX_CLASSES:
            period.losses[key] = [1.0, loss]

    def timeline(self, size: int) -> list[tuple[int, Period]]:
        """Return the stream in up to `size` periods of equal length, each with its last event."""
        factor = math.ceil((max(self._periods, default=0) + 1) / size)
        return [
            (min((place + 1) * factor * self._span, self.events), period)
            for place, period in sorted(_joined(self._periods, factor).items())
        ]

    def least_known(self) -> list[Case]:
        """Return the recent cases of highest epistemic uncertainty; on a tie, the latest first."""
        cases = [*self._earlier.values(), *self._latest.values()]
        return sorted(cases, key=_ignorance, reverse=True)[:_LEAST_KNOWN]

    def export(self) -> dict[str, Any]:
        return super().export() | {
            "periods": [
                [place, p.bounded, p.aleatoric, p.epistemic, p.unfamiliar, p.losses]
                for place, p in self._periods.items()
            ],
            "earlier": [list(case) for case in self._earlier.values()],
            "latest": [list(case) for case in self._latest.values()],
        }

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._periods = {place: Period(*sums) for place, *sums in state["periods"]}
        self._earlier = {case[0]: Case(*case) for case in state["earlier"]}
        self._latest = {case[0]: Case(*case) for case in state["latest"]}

    def _open_period(self, event: int) -> Period:
        while self.events > _MAX_PERIODS * self._span:
            self._periods, self._span = _joined(self._periods, 2), 2 * self._span
        return self._periods.setdefault((event - 1) // self._span, Period())

    def _list(self, opinion: Opinion) -> None:
        latest, parts = self._latest, tuple(opinion.uncertainty)
        answer = opinion.event, opinion.id, opinion.prediction, parts, opinion.reason
        latest[opinion.event] = Case(
            *answer, opinion.probability, dict(opinion.noticed or {}), None
        )
        if len(latest) > _LEAST_KNOWN:
            dropped, least, *_ = sorted(latest.values(), key=_ignorance)
            del latest[dropped.event]
            self._entry = least.uncertainty[3]


def _ignorance(case: Case) -> tuple[float, int]:
    return case.uncertainty[3], case.event


def _joined(periods: dict[int, Period], factor: int) -> dict[int, Period]:
    """Return new periods, each of which is the sum of `factor` old ones."""
    joined: dict[int, Period] = {}
    for place, period in periods.items():
        joined.setdefault(place // factor, Period()).include(period)
    return joined
