"""What the classifier and the regressor that follow change have in common."""

import abc
import operator
import secrets
from collections.abc import Mapping
from typing import Any, NamedTuple

from online_poss._jit import Floats
from online_poss._options import check_integer
from online_poss.base.guard import locked
from online_poss.base.learner import Learner
from online_poss.base.receipt import Receipt
from online_poss.ensemble.adaptive.expert import RestartSchedule
from online_poss.ensemble.adaptive.pool import Pool
from online_poss.ensemble.adaptive.questions import OpenQuestions
from online_poss.features.frames import Frame
from online_poss.features.values import Event, read_weight


class Member(NamedTuple):
    """One member of a mix: its class, how many events it remembers, and its weight."""

    model: str
    memory: int
    weight: float


class AdaptiveModel(Learner):
    """An estimator that weighs the members of a pool by the answers that they gave."""

    def __init__(self, plan: list[RestartSchedule], seed: int | None) -> None:
        check_integer("seed", seed, 0, optional=True)
        self.drift_detected = False
        self._pool = Pool(plan, secrets.randbits(32) if seed is None else int(seed))
        self._questions = OpenQuestions()
        self._last: tuple[list[Any], Any] | None = None  # an event's parts, and its forecast

    @property
    @locked
    def members(self) -> list[Member]:
        """Each member's model, memory and weight, the leader first. One at rest weighs 0."""
        pool = self._pool
        found = [
            Member(_name(expert.model), round(expert.memory(pool.clock)), weight)
            for expert, weight in zip(pool.experts, pool.overall.tolist(), strict=True)
            if expert.model is not None
        ]
        return sorted(found, key=lambda member: -member.weight)

    @locked
    def learn_one(
        self, x: Event, y: Any, *, w: float = 1.0, receipt: Receipt | None = None
    ) -> None:
        """Learn an event. If its label is late, `receipt` says what was forecast for it."""
        w, event = read_weight(w), self._read(x)
        earlier = self._questions.close(self._key(x)) if w else None
        if receipt and receipt.forecast:
            earlier = receipt.forecast[0], self._unpack(*receipt.forecast[1:])
        is_late = earlier is not None and earlier[0] < self._pool.clock
        self._learn_answered(x, event, y, w, earlier if is_late else None)

    @locked
    def learn_many(self, X: Any, y: Any, *, w: Any = 1.0) -> None:
        """Learn each row of a frame or array in turn. One bad row refuses them all."""
        frame, targets, weights = Frame(X).examples(y, w)
        self._check_frame(frame, targets)
        has_changed = False
        for x, target, weight in zip(frame.events(), targets, weights.tolist(), strict=True):
            self.learn_one(x, target, w=weight)
            has_changed = self.drift_detected = has_changed or self.drift_detected

    @abc.abstractmethod
    def _learn_answered(
        self, x: Event, event: Event, y: Any, w: float, earlier: tuple[float, Floats] | None
    ) -> None:
        """Learn `x`, which members take as `event`. A late label has its clock and forecast."""

    @abc.abstractmethod
    def _unpack(self, n_columns: int, packed: bytes) -> Floats:
        """Return the forecast that `receipt_one` packed."""

    @abc.abstractmethod
    def _ask_members(self, event: Event) -> Any:
        """Return what the members say about an event."""

    def _forecast(self, event: Event) -> Any:
        """Ask the members, unless that was just done: an event's answer and label both need it."""
        parts = [*event, *event.values()] if isinstance(event, dict | Mapping) else [event]
        last = self._last
        if not (last and len(parts) == len(last[0]) and all(map(operator.is_, parts, last[0]))):
            last = self._last = parts, self._ask_members(event)
        return last[1]

    def _key(self, x: Event) -> int:
        """Return a number by which a copy of an event is recognised."""
        return hash(self._schema.read(x) if self._schema else frozenset(x or ()))

    def _read(self, x: Event) -> Event:
        """Check an event, and return it in a form that a young member reads as an old one does."""
        if not (schema := self._schema):
            return x
        schema.read(x)
        return schema.for_members(x) if schema.nominal or schema.lab.forms else x


def _name(model: Any) -> str:
    inner = getattr(model, "model", None)
    return type(model).__name__ + ("" if inner is None else f"({_name(inner)})")
