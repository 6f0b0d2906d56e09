"""What the classifier and the regressor that follow change have in common."""

import abc
import dataclasses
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


@dataclasses.dataclass(slots=True)
class Question:
    """An event that has been checked. It is kept, since its answers and its label all need it."""

    parts: list[Any]  # its names and values, by which it is recognised
    x: Event  # as a young member must get it, to read it as an old one does
    row: Any = None  # None without a schema
    is_settled: bool = False  # whether the schema has nothing to learn from it
    forecast: Any = None  # None until the members have been asked

    @property
    def key(self) -> int:
        """A number by which a copy of the event is recognised."""
        return hash(frozenset(self.x or ()) if self.row is None else self.row)


class AdaptiveModel(Learner):
    """An estimator that weighs the members of a pool by the answers that they gave."""

    def __init__(self, plan: list[RestartSchedule], seed: int | None) -> None:
        check_integer("seed", seed, 0, optional=True)
        self.drift_detected = False
        self._pool = Pool(plan, secrets.randbits(32) if seed is None else int(seed))
        self._questions = OpenQuestions()
        self._last: Question | None = None

    @property
    @locked
    def members(self) -> list[Member]:
        """Each member's model, memory and weight, the leader first. One at rest weighs 0."""
        pool, weights = self._pool, self._pool.standings.weights.overall.tolist()
        found = [
            Member(_name(expert.model), round(expert.memory(pool.clock)), weight)
            for expert, weight in zip(pool.experts, weights, strict=True)
            if expert.model is not None
        ]
        return sorted(found, key=lambda member: -member.weight)

    @locked
    def learn_one(
        self, x: Event, y: Any, *, w: float = 1.0, receipt: Receipt | None = None
    ) -> None:
        """Learn an event. If its label is late, `receipt` says what was forecast for it."""
        w, question = read_weight(w), self._read(x)
        earlier = self._questions.close(question.key) if w else None
        if receipt and receipt.forecast:
            earlier = receipt.forecast[0], self._unpack(*receipt.forecast[1:])
        is_late = earlier is not None and earlier[0] < self._pool.clock
        self._learn_answered(x, question, y, w, earlier if is_late else None)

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
        self, x: Event, question: Question, y: Any, w: float, earlier: tuple[float, Floats] | None
    ) -> None:
        """Learn an event that has been read. A late label has its clock and forecast."""

    @abc.abstractmethod
    def _unpack(self, n_columns: int, packed: bytes) -> Floats:
        """Return the forecast that `receipt_one` packed."""

    @abc.abstractmethod
    def _ask_members(self, question: Question) -> Any:
        """Return what the members say about an event."""

    def _ask(self, x: Event) -> Question:
        """Check an event, and get the members' forecast for it."""
        if (question := self._read(x)).forecast is None:
            question.forecast = self._ask_members(question)
        return question

    def _read(self, x: Event) -> Question:
        """Check an event, unless it is the last one again."""
        is_mapping, last = type(x) is dict or isinstance(x, Mapping), self._last
        parts = [*x, *x.values()] if is_mapping else [x]
        if last and len(parts) == len(last.parts) and all(map(operator.is_, parts, last.parts)):
            return last
        question = Question(parts, {**x} if is_mapping else x)
        if schema := self._schema:
            row = schema.read(x, True)
            question.row, question.is_settled = row or schema.read(x), row is not None
            if schema.nominal or schema.lab.forms:
                question.x = schema.for_members(question.x)
        self._last = question
        return question


def _name(model: Any) -> str:
    inner = getattr(model, "model", None)
    return type(model).__name__ + ("" if inner is None else f"({_name(inner)})")
