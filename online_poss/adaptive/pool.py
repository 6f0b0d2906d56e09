"""The members together: what they forecast, how they are weighed, and how they come and go."""

import itertools
import math
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from online_poss._jit import Floats, kernel
from online_poss.adaptive.detector import Detector
from online_poss.adaptive.ladder import Seat, promote
from online_poss.adaptive.mix import Plan
from online_poss.adaptive.weights import RULES, Weights
from online_poss.features.classes import Classes
from online_poss.features.notices import gathered_warnings
from online_poss.features.schema import Schema
from online_poss.features.values import Event

_ZEROS = itertools.repeat(0.0)


class Pool:
    """Members in their seats, each with a weight.

    Attributes
    ----------
    clock
        How many events have been learned.
    members
        The number of each taken seat, and its member.
    n_scored
        How many rows of a forecast `score` needs.
    memories
        How many events the member in each seat remembers.
    """

    _last: tuple[list[Any], Floats | None]  # an event's keys and values, and its forecast

    def __init__(self, plan: Plan, seed: int) -> None:
        self.seats = [Seat(model, limit) for model, limits in plan for limit in limits]
        ends = itertools.accumulate((len(limits) for _, limits in plan), initial=0)
        self._ladders = [slice(*pair) for pair in itertools.pairwise(ends)]
        self.clock, self._seed, self._total_weight = 0, seed, 0.0
        self._limits = np.array([float(seat.limit) for seat in self.seats])
        self._leads = np.zeros(len(self.seats))
        self._fill()
        self.weights, self._detector = Weights(self._taken), Detector()
        self.n_scored = len(self.seats) + len(RULES)

    def forecast(self, x: Event, classes: Classes) -> Floats:
        """The probability of each class, by its number, from each seat and then from each rule.

        That of the last event is kept, as its prediction, quadruple and label all need it.
        """
        parts = [*x, *x.values()] if isinstance(x, dict | Mapping) else [x]
        asked, forecast = self._last
        if forecast is None or len(parts) != len(asked) or any(map(operator.is_not, parts, asked)):
            labels = sorted(classes.known, key=classes.known.__getitem__)
            chances: list[float] = []
            for _, member in self.members:
                said = member.predict_proba_one(x)
                chances += map(said.get, labels, _ZEROS)
            forecast = self.weights.forecast(np.array(chances), self.memories, self._taken)
            self._last = parts, forecast
        return forecast

    def plausible(self, least: float = 0.0) -> list[tuple[float, Any]]:
        """Each member whose weight over the largest, R, is at least `least`; the leader first."""
        weights = self.weights.overall.tolist()
        top = max(weights)
        found = [(weights[i] / top, m) for i, m in self.members if weights[i] >= least * top]
        return sorted(found, key=operator.itemgetter(0), reverse=True)

    def score(self, likelihoods: Floats, w: float, answered: int) -> bool:
        """Weigh by what was forecast for a label when the clock was at `answered`.

        True if that shows a change.
        """
        # Only relative weights count, or large ones would make every event decisive.
        power = w * (self.clock + 1) / (self._total_weight + w)
        has_changed = self._detector.update(
            likelihoods, self.weights.overall, self.memories, min(power, 1.0), answered, self.clock
        )
        self.weights.update(likelihoods, self._taken, power, self.clock - answered)
        _compare_rungs(self._leads, self._limits, likelihoods, power)
        return has_changed

    def learn(self, x: Event, y: Any, w: float, schema: Schema | None) -> list[Warning]:
        """Teach every member, and move up those that have reached their limit.

        It gives the warnings of the lifelong members, which each fresh copy would only repeat.
        """
        with gathered_warnings() as warnings:
            for i, member in self.members:
                so_far = len(warnings)
                member.learn_one(x, y, w=w)
                if len(warnings) > so_far and slice(i, i + 1) not in self._ladders:
                    del warnings[so_far:]
        if schema and self._newborn:
            for seat in self._newborn:
                seat.inherit_ranges(schema)
        self.clock, self._total_weight = self.clock + 1, self._total_weight + w
        self._newborn: list[Seat] = []
        if self.clock >= self._next_turn:
            for rungs in self._ladders:
                for rung in promote(self.seats[rungs], self._leads[rungs].tolist(), self.clock):
                    self.weights.move(rungs.start + rung, rungs.start + rung + 1)
                    self._leads[rungs.start + rung] = 0.0
            self._fill()
        else:
            _age(self.memories, self._spans)
            self._last = [], None
        return warnings

    def follow(self, plan: Plan) -> None:
        """Replace the members whose model a new plan for the same seats has changed."""
        for rungs, (template, limits) in zip(self._ladders, plan, strict=True):
            if self.seats[rungs.start].template is not template:
                self.seats[rungs] = [Seat(template, limit) for limit in limits]
        self._fill()
        for i in np.flatnonzero(self._taken == 0.0).tolist():
            self.weights.move(i, self.members[0][0])

    def export(self) -> dict[str, Any]:
        return {
            "members": [seat.model for seat in self.seats],
            "born": [seat.born for seat in self.seats],
            "leads": self._leads,
            "clock": self.clock,
            "seed": self._seed,
            "total_weight": self._total_weight,
            "weights": self.weights.export(),
            "detector": self._detector.export(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        for seat, model, born in zip(self.seats, state["members"], state["born"], strict=True):
            seat.model, seat.born = model, born
        self.clock, self._seed = state["clock"], state["seed"]
        self._total_weight, self._leads = state["total_weight"], np.array(state["leads"])
        self.weights.restore(state["weights"])
        self._detector.restore(state["detector"])
        self._fill()

    def _fill(self) -> None:
        """Start a member on each empty lowest rung, and rebuild what follows from the seats."""
        lowest = [self.seats[rungs.start] for rungs in self._ladders]
        for number, seat in enumerate(lowest):
            if seat.model is None and seat.template is not None:
                seat.start(self.clock, self._seed + number)
        self.members = [(i, s.model) for i, s in enumerate(self.seats) if s.model is not None]
        self._taken = np.array([float(seat.model is not None) for seat in self.seats])
        self.memories = np.array([float(min(self.clock - s.born, s.span)) for s in self.seats])
        self._spans = np.array([float(seat.span) for seat in self.seats])
        self._newborn = [seat for seat in lowest if 0 < seat.born == self.clock]
        self._next_turn = min(s.born + s.limit for s in lowest if s.model is not None)
        self._last = [], None


@kernel
def _compare_rungs(leads: Floats, limits: Floats, likelihoods: Floats, power: float) -> None:
    """Sum each member's log-likelihood over that of the one above, fading within its limit."""
    for i in range(len(leads) - 1):
        if limits[i] < math.inf and likelihoods[i] and likelihoods[i + 1]:
            lead = math.log(likelihoods[i]) - math.log(likelihoods[i + 1])
            leads[i] = (1.0 - 4.0 / limits[i]) * leads[i] + power * lead


@kernel
def _age(memories: Floats, spans: Floats) -> None:
    for i in range(len(memories)):
        memories[i] = min(memories[i] + 1.0, spans[i])
