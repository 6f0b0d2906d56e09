"""The members together: what they forecast, how they are weighed, and how they come and go."""

import itertools
import math
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from online_poss._jit import Floats, kernel
from online_poss.ensemble.adaptive.calibration import Calibration
from online_poss.ensemble.adaptive.detector import Detector
from online_poss.ensemble.adaptive.ladder import Seat, promote
from online_poss.ensemble.adaptive.mix import Ladder, Plan
from online_poss.ensemble.adaptive.weights import RULES, Weights
from online_poss.features.classes import Classes
from online_poss.features.notices import gathered_warnings
from online_poss.features.schema import Schema
from online_poss.features.values import Event

_ZEROS = itertools.repeat(0.0)
_RECENT = 128.0  # events over which a member on a top rung is compared with the others


class Pool:
    """Members in their seats, each with a weight.

    Attributes
    ----------
    clock
        How many events have been learned.
    members
        The number of each taken seat, and its member, unless that is resting.
    n_scored
        How many rows of a forecast `score` needs.
    """

    _last: tuple[list[Any], Floats | None]  # an event's keys and values, and its forecast

    def __init__(self, plan: Plan, seed: int, *, calibrates: bool) -> None:
        self.seats = [seat for ladder in plan for seat in _seats(ladder)]
        ends = itertools.accumulate((len(ladder.limits) for ladder in plan), initial=0)
        self._ladders = [slice(*pair) for pair in itertools.pairwise(ends)]
        self.clock, self._seed, self._total_weight = 0, seed, 0.0
        self._limits = np.array([float(seat.limit) for seat in self.seats])
        self._leads = np.zeros(len(self.seats))
        self._fill()
        self.weights, self._detector = Weights(self._taken), Detector()
        self._calibrates, self._calibration = calibrates, Calibration(len(self.seats))
        self.n_scored = len(self.seats) + len(RULES)

    def forecast(self, x: Event, classes: Classes) -> Floats:
        """The probability of each class, by its number, from each seat and then from each rule.

        That of the last event is kept, as its prediction, quadruple and label all need it.
        """
        parts = [*x, *x.values()] if isinstance(x, dict | Mapping) else [x]
        asked, forecast = self._last
        if forecast is None or len(parts) != len(asked) or any(map(operator.is_not, parts, asked)):
            chances: list[float] = []
            for _, member in self.members:
                said = member.predict_proba_one(x)
                chances += map(said.get, classes.by_number, _ZEROS)
            forecast = self.weights.forecast(
                np.array(chances), self._calibration.powers, self._memories, self._taken
            )
            self._last = parts, forecast
        return forecast

    def plausible(self, least: float = 0.0) -> list[tuple[float, Any]]:
        """Each member whose weight over the largest, R, is at least `least`; the leader first."""
        weights = self.weights.overall.tolist()
        top = max(weights)
        found = [(weights[i] / top, m) for i, m in self.members if weights[i] >= least * top]
        return sorted(found, key=operator.itemgetter(0), reverse=True)

    def score(self, forecast: Floats, label: int, w: float, answered: int) -> bool:
        """Weigh by a label, and the forecast that was made when the clock was at `answered`.

        True if that shows a change.
        """
        # Only relative weights count, or large ones would make every event decisive.
        power = w * (self.clock + 1) / (self._total_weight + w)
        likelihoods = forecast[:, label].copy()
        if self._calibrates:
            self._calibration.update(forecast, label, min(power, 1.0))
        has_changed = self._detector.update(
            likelihoods, self.weights.overall, self._memories, min(power, 1.0), answered, self.clock
        )
        self.weights.update(likelihoods, self._taken, power, self.clock - answered)
        _compare(self._leads, self._limits, self._taken, likelihoods, power)
        return has_changed

    def learn(
        self, x: Event, y: Any, w: float, schema: Schema | None, warnings: gathered_warnings
    ) -> None:
        """Teach every member that is awake, and move up those that have reached their limit.

        Only lifelong members add to the `warnings`, which each fresh copy would repeat.
        """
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
        if self._send_to_rest() or self.clock >= self._next_turn:
            self._promote()
            self._fill()
        else:
            _age(self._memories, self._spans)
            self._last = [], None

    def follow(self, plan: Plan) -> None:
        """Replace the members whose model a new plan for the same seats has changed."""
        for rungs, ladder in zip(self._ladders, plan, strict=True):
            if self.seats[rungs.start].template is not ladder.model:
                self.seats[rungs], self._leads[rungs] = _seats(ladder), 0.0
                self._calibration.reset(rungs)
        self._fill()
        for i in np.flatnonzero(self._taken == 0.0).tolist():
            self.weights.move(i, self.members[0][0])

    def export(self) -> dict[str, Any]:
        return {
            "members": [seat.model for seat in self.seats],
            "born": [seat.born for seat in self.seats],
            "wakes": [seat.wakes for seat in self.seats],
            "leads": self._leads,
            "clock": self.clock,
            "seed": self._seed,
            "total_weight": self._total_weight,
            "weights": self.weights.export(),
            "calibration": self._calibration.export(),
            "detector": self._detector.export(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        saved = zip(self.seats, state["members"], state["born"], state["wakes"], strict=True)
        for seat, model, born, wakes in saved:
            seat.model, seat.born, seat.wakes = model, born, wakes
        self.clock, self._seed = state["clock"], state["seed"]
        self._total_weight, self._leads = state["total_weight"], np.array(state["leads"])
        self.weights.restore(state["weights"])
        self._calibration.restore(state["calibration"])
        self._detector.restore(state["detector"])
        self._fill()

    def _send_to_rest(self) -> bool:
        """Let a hopeless member rest, and hand its weight to the leader; true if there was one."""
        for i in self._on_trial:
            if self.seats[i].rest_if_hopeless(self._leads[i], self.clock):
                others = [j for j, _ in self.members if j != i]
                self.weights.move(i, max(others, key=self.weights.overall.item))
                self._leads[i] = 0.0
                return True
        return False

    def _promote(self) -> None:
        for rungs in self._ladders:
            for rung in promote(self.seats[rungs], self._leads[rungs].tolist(), self.clock):
                self.weights.move(rungs.start + rung, rungs.start + rung + 1)
                self._leads[rungs.start + rung] = 0.0

    def _fill(self) -> None:
        """Start a member on each empty lowest rung, and rebuild what follows from the seats."""
        lowest = [self.seats[rungs.start] for rungs in self._ladders]
        for number, seat in enumerate(lowest):
            if seat.model is None and seat.template is not None:
                seat.start(self.clock, self._seed + number)
        awake = [seat.model is not None and seat.wakes <= self.clock for seat in self.seats]
        self.members = [(i, seat.model) for i, seat in enumerate(self.seats) if awake[i]]
        self._on_trial = [i for i, _ in self.members if self.seats[i].may_rest]
        self._taken = np.array(awake, float)
        self._memories = np.array([seat.memory(self.clock) for seat in self.seats], float)
        self._spans = np.array([seat.span for seat in self.seats], float)
        self._newborn = [seat for seat in lowest if 0 < seat.born == self.clock and not seat.wakes]
        turns = [seat.born + seat.limit for seat in lowest if seat.model is not None]
        self._next_turn = min(turns + [s.wakes for s in self.seats if s.wakes > self.clock])
        self._last = [], None


def _seats(ladder: Ladder) -> list[Seat]:
    return [Seat(ladder.model, limit, ladder.may_rest) for limit in ladder.limits]


@kernel
def _compare(
    leads: Floats, limits: Floats, taken: Floats, likelihoods: Floats, power: float
) -> None:
    """Sum each member's recent log-likelihood over that of the one above it.

    On a top rung the rival is the first rule, which stays with the best single member.
    """
    for i in range(len(leads)):
        rival, span = (i + 1, limits[i] / 4) if limits[i] < math.inf else (len(leads), _RECENT)
        if taken[i] and likelihoods[i] and likelihoods[rival]:
            lead = math.log(likelihoods[i]) - math.log(likelihoods[rival])
            leads[i] = (1.0 - 1.0 / span) * leads[i] + power * lead


@kernel
def _age(memories: Floats, spans: Floats) -> None:
    for i in range(len(memories)):
        memories[i] = min(memories[i] + 1.0, spans[i])
