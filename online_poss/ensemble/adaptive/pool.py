"""The members together: how they are weighed, and how they come and go."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from online_poss._jit import Bound, Floats, binder, kernel, routine
from online_poss.base.rows import Shortcut
from online_poss.ensemble.adaptive.detector import Detector, short_lead
from online_poss.ensemble.adaptive.expert import Expert, RestartSchedule, promote
from online_poss.ensemble.adaptive.weights import RULES, Weights, average, reweigh
from online_poss.features.schema import Schema
from online_poss.features.values import Event

_RECENT = 128.0  # events over which a member may prove hopeless: half of its first trial


class Standings(NamedTuple):
    """What the kernels know of the experts. Each array has an entry for each."""

    weights: Weights
    awake: Floats  # 1 if it has a member that is not resting
    memories: Floats  # how many events its member remembers
    spans: Floats  # the most that it can remember
    limits: Floats  # the age at which it moves up or leaves
    leads: Floats  # in log-likelihood, over its rival


class Pool:
    """Experts with their weights. It knows members only by the likelihoods that they earn.

    Attributes
    ----------
    clock
        The sum of the weights of the events learned, each cut off at 1.
    members
        The members that are not resting, by the numbers of their experts.
    n_rows
        How many rows a forecast has.
    """

    _newborn: list[Expert]
    _next_turn: float

    def __init__(self, plan: list[RestartSchedule], seed: int) -> None:
        self.experts = [expert for schedule in plan for expert in schedule.experts()]
        ends = itertools.accumulate((len(schedule.limits) for schedule in plan), initial=0)
        self._schedules = [slice(*pair) for pair in itertools.pairwise(ends)]
        self.clock, self._seed, self._total_weight = 0.0, seed, 0.0
        self.n_rows, self._detector = len(self.experts) + len(RULES) + 1, Detector()
        firsts = [self.experts[places.start] for places in self._schedules]
        starts = np.array([e in firsts and e.template is not None for e in self.experts], float)
        self.standings = Standings(Weights.even(starts), *np.zeros((5, len(self.experts))))
        self._kernel = binder(self.standings)
        self._fill()

    def plausible(self, least: float = 0.0) -> list[tuple[float, Shortcut]]:
        """Return each member whose weight over the largest, R, is at least `least`, best first."""
        weights = self.standings.weights.overall.tolist()
        ranked = sorted(self.members, key=weights.__getitem__, reverse=True)
        top = weights[ranked[0]]
        return [(weights[i] / top, self.members[i]) for i in ranked if weights[i] >= least * top]

    def evidence(self, w: float) -> float:
        """Return what an event of weight `w` counts for in the choice among members.

        Weights above 1 count relative to their mean, or they would make every event decisive.
        """
        return w / max((self._total_weight + w) / (self.clock + min(w, 1.0)), 1.0)

    def score(self, likelihoods: Floats, w: float, answered: float) -> bool:
        """Weigh by the likelihoods of a forecast made at the clock `answered`.

        `w` is the event's `evidence`. Return whether they show a change.
        """
        age = answered - self._detector.settled
        lead = self._kernel(_score)(likelihoods.tobytes(), w, self.clock - answered, age)
        return self._detector.update(lead, w, self.clock)

    def learn(
        self, x: Event, y: Any, w: float, schema: Schema | None, warnings: list[Warning]
    ) -> None:
        """Teach the members, and restart those that are due.

        Their `warnings` are being gathered. Those of restarted members are dropped, because each
        fresh copy would repeat them.
        """
        kept = len(warnings)
        for i, member in self.members.items():
            member.learn(x, y, w)
            if len(warnings) > kept:
                kept = len(warnings) if slice(i, i + 1) in self._schedules else kept
                del warnings[kept:]
        for expert in self._newborn:
            expert.inherit_ranges(schema)
        self._newborn = []
        self._kernel(_grow_older)(step := min(w, 1.0))
        self.clock, self._total_weight = self.clock + step, self._total_weight + w
        if self._send_to_rest() or self.clock >= self._next_turn:
            self._promote()

    def follow(self, plan: list[RestartSchedule]) -> list[slice]:
        """Change to a plan with the same places. Return the places that now have another model."""
        changed = []
        for places, schedule in zip(self._schedules, plan, strict=True):
            if self.experts[places.start].template is not schedule.model:
                self.experts[places], self.standings.leads[places] = schedule.experts(), 0.0
                changed.append(places)
        self._fill()
        for i in np.flatnonzero(self.standings.awake == 0.0).tolist():
            self._hand_over(i, min(self.members))
        return changed

    def export(self) -> dict[str, Any]:
        by_rule, of_rules, _ = self.standings.weights
        return {
            "experts": [(expert.model, expert.born, expert.wakes) for expert in self.experts],
            "leads": self.standings.leads,
            "clock": self.clock,
            "seed": self._seed,
            "total_weight": self._total_weight,
            "weights": {"by_rule": by_rule, "of_rules": of_rules},
            "detector": vars(self._detector),
        }

    def restore(self, state: dict[str, Any]) -> None:
        for expert, saved in zip(self.experts, state["experts"], strict=True):
            expert.model, expert.born, expert.wakes = saved
        self.clock, self._seed = float(state["clock"]), state["seed"]
        self._total_weight, self._detector = state["total_weight"], Detector(**state["detector"])
        self.standings.leads[:] = state["leads"]
        for name, saved in state["weights"].items():
            getattr(self.standings.weights, name)[:] = saved
        average(self.standings.weights)
        self._fill()

    def _send_to_rest(self) -> bool:
        """Rest a hopeless member, and hand its weight to the leader. Return whether one rests."""
        for i in self._may_rest:
            if self.experts[i].rest_if_hopeless(self.standings.leads.item(i), self.clock):
                others = [j for j in self.members if j != i]
                self._hand_over(i, max(others, key=self.standings.weights.overall.item))
                return True
        return False

    def _promote(self) -> None:
        for places in self._schedules:
            leads = self.standings.leads[places].tolist()
            for i in promote(self.experts[places], leads, self.clock):
                self._hand_over(places.start + i, places.start + i + 1)
        self._fill()

    def _hand_over(self, source: int, target: int) -> None:
        self.standings.weights.move(source, target)
        self.standings.leads[source] = 0.0

    def _fill(self) -> None:
        """Start a member in each schedule's first place if it is empty, and list what follows."""
        experts, clock = self.experts, self.clock
        firsts = [experts[places.start] for places in self._schedules]
        for number, expert in enumerate(firsts):
            if expert.model is None and expert.template is not None:
                expert.start(clock, self._seed + number)
        self.members = {
            i: Shortcut(expert.model, expert.by_rows)
            for i, expert in enumerate(experts)
            if expert.model is not None and expert.wakes <= clock
        }
        _, awake, memories, spans, limits, _ = self.standings
        for i, expert in enumerate(experts):
            awake[i], memories[i] = i in self.members, expert.memory(clock)
            spans[i], limits[i] = expert.span, expert.limit
        self._may_rest = [i for i in self.members if experts[i].may_rest]
        self._newborn = [e for e in firsts if 0 < e.born == clock and not e.wakes]
        turns = [expert.born + expert.limit for expert in firsts if expert.model is not None]
        self._next_turn = min(turns + [e.wakes for e in experts if e.wakes > clock])


@kernel
def _score(
    bound: Bound[Standings], likelihoods: Floats, w: float, delay: float, age: float
) -> float:
    """Update the weights and the leads, and return the lead of the short memories."""
    weights, awake, memories, _, limits, leads = bound.arrays
    lead = short_lead(likelihoods, weights.overall, memories, age)
    reweigh(weights, likelihoods, awake, w, delay)
    _compare(leads, limits, awake, likelihoods, w)
    return lead


@kernel
def _grow_older(bound: Bound[Standings], step: float) -> None:
    """Add one event to each member's memory, as far as its span allows."""
    memories, spans = bound.arrays.memories, bound.arrays.spans
    for i in range(len(memories)):
        memories[i] = min(memories[i] + step, spans[i])


@routine
def _compare(leads: Floats, limits: Floats, awake: Floats, likelihoods: Floats, w: float) -> None:
    """Add to each member's lead in log-likelihood over the next older one, and let it fade.

    The rival of the oldest is the first rule, which stays with the best single member.
    """
    for i in range(len(leads)):
        rival, span = (i + 1, limits[i] / 4) if limits[i] < math.inf else (len(leads), _RECENT)
        if awake[i] and likelihoods[i] and likelihoods[rival]:
            lead = math.log(likelihoods[i]) - math.log(likelihoods[rival])
            leads[i] += w * lead - min(w, 1.0) * leads[i] / span
