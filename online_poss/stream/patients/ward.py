"""The open stays of a stream, and the way of each row through them."""

import collections
import copy
import dataclasses
import math
from collections.abc import Callable, Hashable
from typing import Any

from online_poss.base.learner import schema_of
from online_poss.features.kinds import Nominal
from online_poss.features.notices import warn
from online_poss.features.values import Event, is_missing, show
from online_poss.stream.answers import Opinion, features_of, forms_of, learner
from online_poss.stream.loop import Loop
from online_poss.stream.patients.chart import Entries, Kinds
from online_poss.stream.patients.evidence import DesignEffect, Silences
from online_poss.stream.patients.labels import HorizonLabels, StayLabels, VisitLabels
from online_poss.stream.patients.options import PatientOptions, Visit
from online_poss.stream.patients.scores import StayScores
from online_poss.stream.patients.stay import OpenStay, Stay, Waiting, offer
from online_poss.stream.patients.times import Clock
from online_poss.stream.patients.traces import Traces

_MAX_ANSWERS = 64  # that wait in a stay; a longer one is scored from a sample of its answers
_MAX_EXAMPLES = 8  # rows of a stay that are learned: a few teach about as well as all
_MAX_WORTH = 3.0  # in independent rows, however long a stay with one outcome is
_MAX_ENDED = 100_000  # stays whose end is remembered


class StayTracker:
    """Keeps a chart for each open stay, and holds its answers until their labels are known.

    No answer is scored once the model has learned its stay's outcome. Each row is learned with the
    weight 1/D, where D is the `DesignEffect`.

    Parameters
    ----------
    trouble
        Takes the kind of a problem, and a notice about it.
    max_stays
        Past this many open stays, the one that has been silent longest is dropped.
    keeps_all
        Whether each answer comes back to the scorer by itself, however long its stay.

    Attributes
    ----------
    stays
        The open stays by patient, the one that has been silent longest first.
    """

    def __init__(
        self,
        loop: Loop,
        options: PatientOptions,
        trouble: Callable[[str, str], None],
        max_stays: float,
        *,
        keeps_all: bool = False,
    ) -> None:
        if options.horizon is not None and loop.is_numeric:
            raise ValueError("a horizon makes labels of yes and no, so it needs a classifier")
        self.options, self.clock, self.traces = options, Clock(options.time), Traces(loop.model)
        self.stays: collections.OrderedDict[Hashable, Stay] = collections.OrderedDict()
        self.design = DesignEffect()
        self._loop, self._trouble, self._max_stays = loop, trouble, max_stays
        self._max_answers = math.inf if keeps_all else _MAX_ANSWERS
        self._learner, loop.extras = learner(loop.model), {*loop.extras, "unfamiliar"}
        kind = VisitLabels if options.outcome == "row" else StayLabels
        self._labels = (kind if options.horizon is None else HorizonLabels)(loop)
        codes = getattr(self._learner, "nominal_attributes", None) or ()
        self._kinds = Kinds(dict.fromkeys(codes, "code"), forms_of(loop.model))
        for feature in features_of(loop.model):
            self._kinds[feature.name] = "code" if isinstance(feature, Nominal) else "number"
        self._silences, self._scores = Silences(), StayScores()
        self._ending: collections.OrderedDict[Hashable, None] = collections.OrderedDict()
        self._ended: collections.OrderedDict[Hashable, Any] = collections.OrderedDict()
        self._has_empty_rows = False

    def read(self, row: dict[Any, Any]) -> Visit:
        """Take the patient and the time out of a row, and leave its measurements as features."""
        visit, horizon = self.options.read(row, self.clock), self.options.horizon
        if isinstance(self._labels, HorizonLabels):
            if visit.reading is not None:
                self._labels.span = visit.clock.span(horizon)
            elif visit.patient is not None and visit.patient not in self.stays:
                raise ValueError(f"a horizon needs times, but {show(visit.patient)} starts without")
        return visit

    def ask(
        self, visit: Visit, row: Event, case: Any = None, *, awaited: bool = False
    ) -> tuple[Entries, Opinion]:
        """Return the patient's chart with a row in it, and what the model says. Nothing changes."""
        stay, (values, numbers) = self._find(visit), self._kinds.read(row)
        time = self._time_of(stay, visit)
        chart = stay.chart.updated(values, time, numbers)
        opinion = self._loop.ask(chart.x, case, awaited=awaited)
        # A wrong value would stay in a mean for good.
        if opinion.unfamiliar and (schema := schema_of(self._learner)):
            wrong = opinion.unfamiliar.keys() & schema.positions.keys() & set(numbers)
            if wrong:
                chart = stay.chart.updated(values, time, [n for n in numbers if n not in wrong])
                opinion = self._loop.ask(chart.x, case, awaited=awaited)
        # A value is unfamiliar once, and not for as long as it stays on the chart.
        opinion.noticed = {n: why for n, why in (opinion.noticed or {}).items() if n in values}
        opinion.patient, opinion.time = visit.patient, visit.time
        return chart, opinion

    def process(
        self,
        visit: Visit,
        row: Event,
        y: Any,
        case: Any = None,
        group: Hashable = None,
        *,
        awaited: bool = False,
    ) -> tuple[dict[Hashable, Any], Opinion] | None:
        """Take a row. Return the chart and the opinion; None if the row only brings an outcome."""
        stay, is_own = self._find(visit), self.options.outcome == "row"
        if y is not None and not is_own and all(map(is_missing, row.values())):
            self._take_outcome(stay, visit, y)
            return None
        chart, opinion = self.ask(visit, row, case, awaited=awaited)
        if y is not None:
            self._labels.check(stay, chart.x, y)
        # Only a patient's first value of a feature is independent of those before it.
        firsts = {name: chart.x[name] for name in chart.times if name not in stay.chart.times}
        self._loop.count(chart.x, opinion, firsts)
        for notice in self._kinds.note(firsts, chart.counts):
            warn(notice)
        if visit.patient is not None:
            self._open(stay, visit, opinion.event)
        elif not is_own:
            self._loop.scorer.add_outcome(opinion, None)
            self._trouble("keyless", f"a row without {show(self.options.patient)} is only answered")
            return chart.x, opinion
        stay.chart, stay.group = chart, stay.group if group is None else group
        self.traces.add(stay, opinion)
        if is_own:
            if y is not None:
                self.conclude(visit.patient, chart.x, y, opinion, stay.group)
        else:
            self._hold(stay, visit, opinion, y)
        self._tidy()
        return chart.x, opinion

    def conclude(
        self,
        patient: Hashable,
        x: Event,
        y: Any,
        opinion: Opinion,
        group: Hashable,
        w: float = 1.0,
    ) -> None:
        """Learn and score a row that has its own label."""
        stay = self.stays.get(patient) or Stay(patient)
        self._loop.learn(x, y, opinion, w=w / self.design.value)
        stay.group = group
        self._score(stay, opinion, y, 1, 1.0)

    def finish(self) -> None:
        """End the stays whose outcome is known. The others may yet get theirs."""
        for patient in list(self._ending):
            self._end(self.stays[patient])

    def abandon(self) -> None:
        """End all stays, with or without an outcome."""
        for stay in list(self.stays.values()):
            self._end(stay)

    def views(self, finding: Hashable) -> list[OpenStay]:
        """Return the open stays that have been answered."""
        return [s.view(finding, self._loop.is_numeric) for s in self.stays.values() if s.rows]

    def examples(self, finding: Hashable) -> list[tuple[OpenStay, Any]]:
        """Return a few of the latest stays that have ended, each with its last scored label."""
        return [(s.view(finding, self._loop.is_numeric), s.last[0]) for s in self.traces.examples]

    def summary(self, finding: Hashable) -> dict[str, Any]:
        """Return the design effect and the scores by patient, with open stays as they stand."""
        scores = copy.deepcopy(self._scores)
        for stay in self.stays.values():
            self._add_to(scores, stay, False)
        figures = scores.figures(finding, self.clock.kind is not None, self.clock.seconds_per_unit)
        return {"design effect": self.design.value, "stays": {"open": len(self.stays), **figures}}

    def forget_scores(self) -> None:
        self._scores, self.traces.examples = StayScores(), []

    def export(self) -> dict[str, Any]:
        return {
            "stays": [stay.export() for stay in self.stays.values()],
            "shown": [stay.export() for stay in self.traces.examples],
            "ending": list(self._ending),
            "ended": dict(self._ended),
            "clock": tuple(self.clock),
            "kinds": dict(self._kinds),
            "forms": self._kinds.lab.export(),
            "labels": {name: kept for name, kept in vars(self._labels).items() if name[0] != "_"},
            "design": dataclasses.asdict(self.design),
            "silences": dataclasses.asdict(self._silences),
            "scores": self._scores.export(),
            "has_empty_rows": self._has_empty_rows,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.stays.update((saved["patient"], Stay.restored(saved)) for saved in state["stays"])
        self.traces.examples = [Stay.restored(saved) for saved in state["shown"]]
        self._ending.update(dict.fromkeys(state["ending"]))
        self._ended.update(state["ended"])
        self.clock, self._kinds = Clock(*state["clock"]), Kinds(state["kinds"], state["forms"])
        vars(self._labels).update(state["labels"])
        self.design, self._silences = DesignEffect(**state["design"]), Silences(**state["silences"])
        self._scores.restore(state["scores"])
        self._has_empty_rows = state["has_empty_rows"]

    def _find(self, visit: Visit) -> Stay:
        """Return a patient's open stay, or a new one that is not yet among them."""
        if stay := self.stays.get(visit.patient):
            return stay
        stay = Stay(visit.patient)
        if visit.patient in self._ended:
            outcome, stay.seen, end, _ = self._ended[visit.patient]
            # Under a horizon, what happens after the end of a stay is still unknown to the model.
            if self.options.horizon is None or (visit.reading or 0.0) <= end:
                stay.outcome, stay.is_learned = outcome, True
        return stay

    def _time_of(self, stay: Stay, visit: Visit) -> float:
        """Return a row's time. Without one, it comes after the patient's other rows."""
        if visit.reading is not None:
            return visit.reading
        return float(stay.rows) if self.options.time is None else stay.clock

    def _open(self, stay: Stay, visit: Visit, event: int) -> None:
        """Count a row in its stay, and move the clocks on."""
        time, self.clock = self._time_of(stay, visit), visit.clock
        if stay.seen:
            step = time - stay.clock if stay.rows and stay.clock > -math.inf else 0.0
            self._silences.note_return(event - stay.seen, step)
        if visit.reading is not None:
            self._silences.note_time(event, time)
        if not stay.rows:
            self.design.stays += not stay.is_learned
            self.traces.begin(stay, self.design.stays)
            self._has_empty_rows |= self._ended.get(stay.patient, [False])[-1]
        self.design.rows += 1
        stay.rows, stay.seen = stay.rows + 1, event
        self._move_clock(stay, visit, time)
        self.stays[stay.patient] = stay
        self.stays.move_to_end(stay.patient)

    def _move_clock(self, stay: Stay, visit: Visit, time: float) -> None:
        if time > -math.inf:
            stay.start = min(stay.start, time)
        if time >= stay.clock:
            stay.clock, stay.time = time, stay.time if visit.time is None else visit.time

    def _hold(self, stay: Stay, visit: Visit, opinion: Opinion, y: Any) -> None:
        """Keep an answer until its label is known, and let go of those whose label now is."""
        if stay.is_learned:
            self._loop.scorer.add_outcome(opinion, None)
            self._trouble(
                "late",
                f"a row of patient {show(stay.patient)} came after the stay had ended and been "
                "learned: it is answered, but not scored",
            )
        else:
            if y is not None:
                self._labels.note_label(stay, y, self._time_of(stay, visit), self._scores)
            self._release(stay, lambda clock: self._labels.is_due(stay, clock, y is not None))
            self._labels.note_answer(stay, opinion.prediction)
            if entry := offer(stay.answers, self._max_answers, opinion.event):
                entry[1] = Waiting(stay.clock, opinion)
            if self._loop.learns and (entry := offer(stay.examples, _MAX_EXAMPLES, opinion.event)):
                self._loop.hold(stay.chart.x, opinion, awaited=False)
                entry[1] = Waiting(stay.clock, opinion, stay.chart.x)
        if stay.outcome is not None:
            self._ending[stay.patient] = None
            self._ending.move_to_end(stay.patient)

    def _take_outcome(self, stay: Stay, visit: Visit, y: Any) -> None:
        """Take a row that has an outcome and no measurement, which as a rule ends the stay."""
        self._labels.check(stay, stay.chart.x, y)
        if visit.patient is None:
            self._trouble("keyless", f"an outcome without {show(self.options.patient)} is not used")
        elif not stay.is_learned:
            was_known, self.clock = stay.outcome is not None, visit.clock
            time = stay.clock if visit.reading is None else visit.reading
            self._labels.note_label(stay, y, time, self._scores)
            if not stay.rows:  # the outcome has come first, and waits for the measurements
                self.stays[stay.patient] = stay
                self._tidy()
            elif not (was_known and self._has_empty_rows):
                self._move_clock(stay, visit, time)
                self._end(stay, is_complete=True, may_go_on=was_known)

    def _tidy(self) -> None:
        """End the stays that have gone quiet, and drop those past the limit."""
        while self._ending:
            stay = self.stays[next(iter(self._ending))]
            if not self._silences.is_quiet(stay, self._loop.scorer.events):
                break
            self._end(stay)
        while len(self.stays) > self._max_stays:
            stay = next(iter(self.stays.values()))
            self._end(stay)
            self._trouble(
                "dropped",
                f"the limit of {self._max_stays:,} open stays is reached: the one that has been "
                f"silent longest, patient {show(stay.patient)}, is dropped",
            )

    def _end(self, stay: Stay, *, is_complete: bool = False, may_go_on: bool = False) -> None:
        """Learn and score what can be of a stay, and remember that it has ended.

        An export has its outcome on every row, so there a row without measurements may be only an
        empty hour. If such a stay does go on, later ones are not ended in that way.
        """
        self._release(stay, lambda clock: True, is_complete)
        self._add_to(self._scores, stay, is_complete)
        del self.stays[stay.patient]
        self._ending.pop(stay.patient, None)
        if stay.scored and self.options.outcome != "row":
            self._ended[stay.patient] = stay.outcome, stay.seen, stay.clock, may_go_on
            if len(self._ended) > _MAX_ENDED:
                self._ended.popitem(last=False)
        self.traces.end(stay)

    def _release(
        self, stay: Stay, is_due: Callable[[float], bool], is_complete: bool = False
    ) -> None:
        """Score and then learn the waiting rows that are due."""
        worth = 1.0
        if self.options.horizon is None and stay.rows:
            worth = min(_MAX_WORTH * self.design.value / stay.rows, 1.0)
        while stay.answers and is_due(stay.answers[0][1].clock):
            count, row = stay.answers.pop(0)
            y = self._labels.label(stay, row.clock, is_complete)
            self._score(stay, row.opinion, y, count, worth)
        while stay.examples and is_due(stay.examples[0][1].clock):
            count, row = stay.examples.pop(0)
            if (y := self._labels.label(stay, row.clock, is_complete)) is not None:
                self._loop.learn(row.x, y, row.opinion, w=count * worth / self.design.value)

    def _score(self, stay: Stay, opinion: Opinion, y: Any, count: int, worth: float) -> None:
        """Score an answer that stands for `count` rows. Toward D, each counts by its `worth`."""
        if y is None:
            self._loop.scorer.add_outcome(opinion, None)
            return
        if self._loop.is_numeric:
            self.design.add(stay, float(y) - opinion.guess, count * worth)
        elif opinion.chance is not None:
            self.design.add(stay, (y == opinion.about) - opinion.chance, count * worth)
        elif opinion.probabilities:  # of several classes, none of which is the subject
            self.design.add(stay, (y == opinion.guess) - opinion.probability, count * worth)
        key = None if self._loop.is_numeric else y
        before = stay.scored.get(key, 0)
        for repeats in range(before, before + count):
            self._loop.scorer.add_outcome(opinion, y, stay.group, repeats)
        stay.scored[key] = before + count
        stay.last = key, opinion.prediction, opinion.about, opinion.chance, 0

    def _add_to(self, scores: StayScores, stay: Stay, is_complete: bool) -> None:
        if stay.scored:
            scores.stays += 1
            scores.time += max(stay.clock - stay.start, 0.0)
            if not self._loop.is_numeric:
                scores.last.update([stay.last])
            self._labels.add_alarms(stay, scores, is_complete)
