"""The members together: how they are weighed, and how they come and go."""

import itertools
import math
import operator
from typing import Any

import numpy as np

from online_poss._jit import Floats, kernel
from online_poss.ensemble.adaptive.detector import Detector
from online_poss.ensemble.adaptive.expert import Expert, RestartSchedule, promote
from online_poss.ensemble.adaptive.weights import RULES, Weights, reweigh
from online_poss.features.notices import gathered_warnings
from online_poss.features.schema import Schema
from online_poss.features.values import Event

_RECENT = 128.0  # events over which a member may prove hopeless: half of its first trial


class Pool:
    """Experts with their weights. It knows members only by the likelihoods that they earn.

    Attributes
    ----------
    clock
        The sum of the weights of the events learned, each cut off at 1.
    members
        The number and the member of each expert that has one and is not resting.
    awake, memories, overall
        For each expert: 1 if it is among those, how many events it remembers, and its weight.
    n_rows
        How many rows a forecast has.
    """

    memories: Floats
    _spans: Floats
    _newborn: list[Expert]
    _next_turn: float

    def __init__(self, plan: list[RestartSchedule], seed: int) -> None:
        self.experts = [expert for schedule in plan for expert in schedule.experts()]
        ends = itertools.accumulate((len(schedule.limits) for schedule in plan), initial=0)
        self._schedules = [slice(*pair) for pair in itertools.pairwise(ends)]
        self.clock, self._seed, self._total_weight = 0.0, seed, 0.0
        self.n_rows = len(self.experts) + len(RULES) + 1
        self._limits = np.array([float(expert.limit) for expert in self.experts])
        self._leads, self._detector = np.zeros(len(self.experts)), Detector()
        self._fill()
        self.weights = Weights.even(self.awake)
        self.overall = self.weights.overall()

    def plausible(self, least: float = 0.0) -> list[tuple[float, Any]]:
        """Return each member whose weight over the largest, R, is at least `least`, best first."""
        weights = self.overall.tolist()
        top = max(weights)
        found = [(weights[i] / top, m) for i, m in self.members if weights[i] >= least * top]
        return sorted(found, key=operator.itemgetter(0), reverse=True)

    def evidence(self, w: float) -> float:
        """Return what an event of weight `w` counts for in the choice among members.

        Weights above 1 count relative to their mean, or they would make every event decisive.
        """
        return w / max((self._total_weight + w) / (self.clock + min(w, 1.0)), 1.0)

    def score(self, likelihoods: Floats, w: float, answered: float) -> bool:
        """Weigh by the likelihoods of a forecast made at the clock `answered`.

        Return whether they show a change.
        """
        w, detector = self.evidence(w), self._detector
        lead = detector.lead(likelihoods, self.overall, self.memories, answered)
        reweigh(*self.weights, likelihoods, self.awake, w, self.clock - answered)
        _compare(self._leads, self._limits, self.awake, likelihoods, w)
        self.overall = self.weights.overall()
        return detector.update(lead, min(w, 1.0), self.clock)

    def learn(self, x: Event, y: Any, w: float, schema: Schema | None) -> list[Warning]:
        """Teach the members, and restart those that are due. Return lifelong members' warnings."""
        lifelong: list[Warning] = []
        with gathered_warnings() as warnings:
            for i, member in self.members:
                member.learn_one(x, y, w=w)
                if warnings:  # each fresh copy would repeat them
                    lifelong += warnings if slice(i, i + 1) in self._schedules else []
                    warnings.clear()
        for expert in self._newborn:
            expert.inherit_ranges(schema)
        self._newborn = []
        self.clock, self._total_weight = self.clock + min(w, 1.0), self._total_weight + w
        self.memories = np.minimum(self.memories + min(w, 1.0), self._spans)
        if self._send_to_rest() or self.clock >= self._next_turn:
            self._promote()
        return lifelong

    def follow(self, plan: list[RestartSchedule]) -> list[slice]:
        """Change to a plan with the same places. Return the places that now have another model."""
        changed = []
        for places, schedule in zip(self._schedules, plan, strict=True):
            if self.experts[places.start].template is not schedule.model:
                self.experts[places], self._leads[places] = schedule.experts(), 0.0
                changed.append(places)
        self._fill()
        for i in np.flatnonzero(self.awake == 0.0).tolist():
            self._hand_over(i, self.members[0][0])
        return changed

    def export(self) -> dict[str, Any]:
        return {
            "experts": [(expert.model, expert.born, expert.wakes) for expert in self.experts],
            "leads": self._leads,
            "clock": self.clock,
            "seed": self._seed,
            "total_weight": self._total_weight,
            "weights": self.weights._asdict(),
            "detector": vars(self._detector),
        }

    def restore(self, state: dict[str, Any]) -> None:
        for expert, saved in zip(self.experts, state["experts"], strict=True):
            expert.model, expert.born, expert.wakes = saved
        self.clock, self._seed = float(state["clock"]), state["seed"]
        self._total_weight, self._leads = state["total_weight"], np.array(state["leads"])
        self.weights = Weights(**{name: np.array(a) for name, a in state["weights"].items()})
        self.overall, self._detector = self.weights.overall(), Detector(**state["detector"])
        self._fill()

    def _send_to_rest(self) -> bool:
        """Rest a hopeless member, and hand its weight to the leader. Return whether one rests."""
        for i in self._may_rest:
            if self.experts[i].rest_if_hopeless(self._leads.item(i), self.clock):
                others = [j for j, _ in self.members if j != i]
                self._hand_over(i, max(others, key=self.overall.item))
                return True
        return False

    def _promote(self) -> None:
        for places in self._schedules:
            for i in promote(self.experts[places], self._leads[places].tolist(), self.clock):
                self._hand_over(places.start + i, places.start + i + 1)
        self._fill()

    def _hand_over(self, source: int, target: int) -> None:
        self.weights.move(source, target)
        self.overall, self._leads[source] = self.weights.overall(), 0.0

    def _fill(self) -> None:
        """Start a member in each schedule's first place if it is empty, and list what follows."""
        experts, clock = self.experts, self.clock
        firsts = [experts[places.start] for places in self._schedules]
        for number, expert in enumerate(firsts):
            if expert.model is None and expert.template is not None:
                expert.start(clock, self._seed + number)
        self.awake = np.array([e.model is not None and e.wakes <= clock for e in experts], float)
        self.members = [(i, expert.model) for i, expert in enumerate(experts) if self.awake[i]]
        self.memories = np.array([expert.memory(clock) for expert in experts], float)
        self._spans = np.array([expert.span for expert in experts], float)
        self._may_rest = [i for i, _ in self.members if experts[i].may_rest]
        self._newborn = [e for e in firsts if 0 < e.born == clock and not e.wakes]
        turns = [expert.born + expert.limit for expert in firsts if expert.model is not None]
        self._next_turn = min(turns + [e.wakes for e in experts if e.wakes > clock])


@kernel
def _compare(leads: Floats, limits: Floats, awake: Floats, likelihoods: Floats, w: float) -> None:
    """Add to each member's lead in log-likelihood over the next older one, and let it fade.

    The rival of the oldest is the first rule, which stays with the best single member.
    """
    for i in range(len(leads)):
        rival, span = (i + 1, limits[i] / 4) if limits[i] < math.inf else (len(leads), _RECENT)
        if awake[i] and likelihoods[i] and likelihoods[rival]:
            lead = math.log(likelihoods[i]) - math.log(likelihoods[rival])
            leads[i] += w * lead - min(w, 1.0) * leads[i] / span
