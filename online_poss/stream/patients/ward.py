"""The open stays of a stream, and the way of each row through them."""

import collections
import copy
import functools
import math
from collections.abc import Hashable
from typing import Any

from online_poss._state import Stateful
from online_poss.base.learner import schema_of
from online_poss.decision.unwrap import nominal_attributes_of
from online_poss.features.kinds import Nominal
from online_poss.features.notices import warn
from online_poss.features.values import Event, is_missing, show
from online_poss.stream.answers import Opinion, features_of, forms_of, learner
from online_poss.stream.loop import Loop
from online_poss.stream.patients.chart import Entries, Kinds
from online_poss.stream.patients.ended import EndedStays
from online_poss.stream.patients.evidence import Silences
from online_poss.stream.patients.labels import HorizonLabels, StayLabels, VisitLabels
from online_poss.stream.patients.options import PatientOptions, Visit, patient_key
from online_poss.stream.patients.scores import StayScores
from online_poss.stream.patients.stay import OpenStay, Stay
from online_poss.stream.patients.teaching import Teacher
from online_poss.stream.patients.times import Clock
from online_poss.stream.patients.traces import Traces

_MANY_STAYS = 20  # with fewer, it is plain that the model has had little to learn from


class StayTracker(Stateful):
    """Keeps a chart for each open stay, and holds its answers until their labels are known.

    No answer is scored once the model has learned its stay's outcome. Each row is learned with the
    weight 1/D, where D is the `DesignEffect`.

    Parameters
    ----------
    max_stays
        Past this many open stays, the one that has been silent longest is dropped.
    keeps_all
        Whether each answer comes back to the scorer by itself, however long its stay.

    Attributes
    ----------
    stays
        The open stays by patient, the one that has been silent longest first.
    scores
        The scores by patient, of the stays that have ended.
    """

    _SAVED = "scores", "design", "_silences", "_ended"

    def __init__(
        self, loop: Loop, options: PatientOptions, max_stays: float, *, keeps_all: bool = False
    ) -> None:
        if options.horizon is not None and loop.is_numeric:
            raise ValueError("a horizon makes labels of yes and no, so it needs a classifier")
        self.options, self.clock, self.traces = options, Clock(options.time), Traces(loop.model)
        self.stays: collections.OrderedDict[Hashable, Stay] = collections.OrderedDict()
        self._loop, self._troubles, self._max_stays = loop, loop.troubles, max_stays
        self._learner, loop.extras = learner(loop.model), {*loop.extras, "unfamiliar"}
        kind = VisitLabels if options.outcome == "row" else StayLabels
        self._labels = (kind if options.horizon is None else HorizonLabels)(loop)
        self._teacher = Teacher(loop, self._labels, keeps_all=keeps_all)
        self.design = self._teacher.design
        codes = nominal_attributes_of(self._learner)
        self._kinds = Kinds(dict.fromkeys(codes, "code"), forms_of(loop.model))
        for feature in features_of(loop.model):
            self._kinds[feature.name] = "code" if isinstance(feature, Nominal) else "number"
        self._silences, self.scores = Silences(), StayScores()
        self._ending: collections.OrderedDict[Hashable, None] = collections.OrderedDict()
        self._ended = EndedStays(has_horizon=options.horizon is not None)

    def read(self, row: dict[Any, Any]) -> Visit:
        """Take the patient and the time out of a row, and leave its measurements as features."""
        visit, horizon = self.options.read(row, self.clock), self.options.horizon
        if horizon is not None and visit.reading is not None:
            visit.clock.span(horizon)  # which refuses times that the horizon does not fit
        elif horizon is not None and visit.patient is not None and not self._find(visit).seen:
            raise ValueError(f"a horizon needs times, but {show(visit.name)} starts without")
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
        opinion.patient, opinion.time = visit.name, visit.time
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
    ) -> tuple[Event, Opinion | None]:
        """Use a row. Return the chart, and the opinion unless the row has only an outcome."""
        stay, is_own = self._find(visit), self.options.outcome == "row"
        if y is not None and not is_own and all(map(is_missing, row.values())):
            self._take_outcome(stay, visit, y)
            return row, None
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
            problem = f"a row without {show(self.options.patient)} is only answered"
            self._troubles.count("keyless", problem)
            return chart.x, opinion
        stay.chart = chart
        stay.group = opinion.group = stay.group if group is None else group
        self.traces.add(stay, opinion)
        if not is_own:
            self._hold(stay, visit, opinion, y)
        elif y is not None:
            self.conclude(chart.x, y, opinion)
        self._tidy()
        return chart.x, opinion

    def conclude(self, x: Event, y: Any, opinion: Opinion, w: float = 1.0) -> None:
        """Learn and score a row that has its own label."""
        patient = patient_key(opinion.patient)
        stay = self.stays.get(patient) or Stay(patient)
        before = stay.last and stay.last[0]
        self._teacher.conclude(stay, x, y, opinion, w)
        self.scores.last_label.compare(before, y)

    def finish(self) -> None:
        """Learn and score the rows whose label is known, and end the stays that have an outcome.

        Under a horizon no label says that a stay is over, so the next input may go on with it.
        """
        for stay in [self.stays[patient] for patient in self._ending]:
            if isinstance(self._labels, HorizonLabels):
                self._teacher.release(stay, functools.partial(self._labels.is_known, stay))
            else:
                self.scores.unfinished += not stay.is_learned
                self._end(stay)

    def abandon(self) -> None:
        """End all stays, with or without an outcome."""
        for stay in list(self.stays.values()):
            self._end(stay)

    def views(self, finding: Hashable) -> list[OpenStay]:
        """Return the open stays that have been answered."""
        return [s.view(finding, self._loop.is_numeric) for s in self.stays.values() if s.rows]

    def examples(self, finding: Hashable) -> list[tuple[OpenStay, Any]]:
        """Return a few of the latest stays that were scored, each with its last scored label."""
        shown = self.traces.examples_with(self.stays.values())
        return [(stay.view(finding, self._loop.is_numeric), stay.last[0]) for stay in shown]

    def summary(self, finding: Hashable) -> dict[str, Any]:
        """Return the design effect and the scores by patient, with open stays as they stand."""
        scores = copy.deepcopy(self.scores)
        for stay in self.stays.values():
            self._add_to(scores, stay)
        figures = scores.figures(finding, self.clock.kind is not None, self.clock.seconds_per_unit)
        return {"design effect": self.design.value, "stays": {"open": len(self.stays), **figures}}

    def hints(self) -> list[str]:
        """Return what the stays so far suggest is wrong with the input or the options."""
        hints, scores = [], self.scores
        if alone := [stay.patient for stay in self.stays.values() if not stay.rows]:
            hints.append(
                f"the outcomes of {len(alone):,} of the patients, such as {show(alone[0])}, are "
                "not used, because no measurement has come under their key"
            )
        if self._loop.learns and scores.unfinished >= max(_MANY_STAYS, scores.stays / 2):
            hints.append(
                f"{scores.unfinished:,} of {scores.stays:,} stays were learned only when the input "
                "ended, so the scores are those of a model that had learned little. Put each "
                "stay's rows together or, if each patient has one row, use --outcome row"
            )
        return hints

    def exclude_learned(self, teacher: "StayTracker") -> None:
        """Treat the stays that the model has learned through another tracker as ended."""
        if teacher._ended.has_horizon == self._ended.has_horizon and self.options.outcome != "row":
            self._ended.restore(copy.deepcopy(teacher._ended.export()))
            for stay in teacher.stays.values() if teacher.options.horizon is not None else ():
                self._ended.add(stay, was_labelled=True)

    def forget_scores(self) -> None:
        self.scores, self.traces.examples = StayScores(), []

    def export(self) -> dict[str, Any]:
        return super().export() | {
            "stays": [stay.export() for stay in self.stays.values()],
            "shown": [stay.export() for stay in self.traces.examples],
            "ending": list(self._ending),
            "clock": tuple(self.clock),
            "kinds": dict(self._kinds),
            "forms": self._kinds.lab.export(),
            "labels": {name: kept for name, kept in vars(self._labels).items() if name[0] != "_"},
        }

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.stays.update((saved["patient"], Stay.restored(saved)) for saved in state["stays"])
        self._ending.update(dict.fromkeys(state["ending"]))
        self.traces.examples = [Stay.restored(saved) for saved in state["shown"]]
        self.clock, self._kinds = Clock(*state["clock"]), Kinds(state["kinds"], state["forms"])
        vars(self._labels).update(state["labels"])

    def _find(self, visit: Visit) -> Stay:
        """Return a patient's open stay, or a new one that is not yet among them."""
        return self.stays.get(visit.patient) or self._ended.resumed(visit.patient)

    def _time_of(self, stay: Stay, visit: Visit) -> float:
        """Return a row's time. Without one, it comes after the patient's other rows."""
        if visit.reading is not None:
            return visit.reading
        return max(stay.clock + 1.0, 0.0) if self.options.time is None else stay.clock

    def _open(self, stay: Stay, visit: Visit, event: int) -> None:
        """Count a row in its stay, and move the clocks on."""
        time = self._time_of(stay, visit)
        if stay.seen:
            step = time - stay.clock if stay.clock > -math.inf else 0.0
            self._silences.note_return(event - stay.seen, step)
        if visit.reading is not None:
            self._silences.note_time(event, time)
        if not stay.rows:
            self.design.stays += stay.learned_until is None
            self.traces.begin(stay, self.design.stays)
            self._ended.note_return(stay.patient)
        self.design.rows += 1
        stay.rows, stay.seen, stay.is_closed = stay.rows + 1, event, False
        self._move_clock(stay, visit, time)
        self.stays[stay.patient] = stay
        self.stays.move_to_end(stay.patient)

    def _take_clock(self, visit: Visit) -> None:
        """Adopt the clock of an accepted row, and convert the horizon to that clock's unit."""
        self.clock = visit.clock
        if self.options.horizon is not None and self.clock.kind and not self._labels.span:
            self._labels.span = self.clock.span(self.options.horizon)

    def _move_clock(self, stay: Stay, visit: Visit, time: float) -> None:
        self._take_clock(visit)
        if time > -math.inf:
            stay.start = min(stay.start, time)
        if visit.time is not None and (time >= stay.clock or stay.time is None):
            stay.time = visit.time
        stay.clock = max(stay.clock, time)

    def _hold(self, stay: Stay, visit: Visit, opinion: Opinion, y: Any) -> None:
        """Keep an answer until its label is known, and let go of those whose label now is."""
        if stay.is_learned:
            self._loop.scorer.add_outcome(opinion, None)
            self._count_late(stay, "it is answered, but not scored")
        else:
            self._note_label(stay, visit, y)
            self._teacher.release(
                stay, lambda clock: self._labels.is_due(stay, clock, y is not None)
            )
            self._labels.note_answer(stay, opinion.prediction)
            self._teacher.hold(stay, opinion)
        if stay.outcome is not None:
            self._ending[stay.patient] = None
            self._ending.move_to_end(stay.patient)

    def _take_outcome(self, stay: Stay, visit: Visit, y: Any) -> None:
        """Take a row that has an outcome and no measurement, which as a rule ends the stay."""
        self._labels.check(stay, stay.chart.x, y)
        if visit.patient is None:
            problem = f"an outcome without {show(self.options.patient)} is not used"
            self._troubles.count("keyless", problem)
        elif stay.is_learned:
            if y != stay.outcome:
                self._count_late(stay, "its label is not used")
        elif not stay.rows:  # the outcome has come first, and waits for the measurements
            self._take_clock(visit)
            self._note_label(stay, visit, y)
            self.stays[stay.patient] = stay
            self._tidy()
        else:
            was_labelled, stay.is_closed = stay.outcome is not None, True
            self._move_clock(stay, visit, stay.clock if visit.reading is None else visit.reading)
            self._note_label(stay, visit, y)
            if not (was_labelled and self._ended.has_empty_rows):
                self._end(stay, was_labelled=was_labelled)

    def _note_label(self, stay: Stay, visit: Visit, y: Any) -> None:
        """Take in a row's label, if it has one, and count the row if it is too late for that."""
        time = stay.clock if visit.reading is None else visit.reading
        if self._labels.is_unordered(stay, time, y):
            self._troubles.count(
                "unordered",
                f"a row of patient {show(stay.patient)} came after rows of a later time, so that "
                "labels within the horizon may be wrong or lost; sort the rows by time",
            )
        if y is not None:
            self._labels.note_label(stay, y, time, self.scores)

    def _count_late(self, stay: Stay, consequence: str) -> None:
        self._troubles.count(
            "late",
            f"a row of patient {show(stay.patient)} came after the stay had ended and been "
            f"learned: {consequence}",
        )

    def _tidy(self) -> None:
        """End the stays that have gone quiet, and drop those past the limit."""
        while self._ending:
            stay = self.stays[next(iter(self._ending))]
            if not self._silences.is_quiet(stay, self._loop.scorer.events, self._labels.span):
                break
            self._end(stay)
        while len(self.stays) > self._max_stays:
            stay = next(iter(self.stays.values()))
            self._end(stay)
            self._troubles.count(
                "dropped",
                f"the limit of {self._max_stays:,} open stays is reached: the one that has been "
                f"silent longest, patient {show(stay.patient)}, is dropped",
            )

    def _end(self, stay: Stay, *, was_labelled: bool = True) -> None:
        """Learn and score a stay's rows that have a label, and remember that it has ended.

        It `was_labelled` if it had a label before the closing row, if any, that ends it.
        """
        self._teacher.release(stay, lambda clock: True)
        if stay.last and isinstance(self._labels, StayLabels):
            stay.last = stay.last[0], *self.traces.last_forecast(stay), 0  # not one of a sample
        self._add_to(self.scores, stay)
        del self.stays[stay.patient]
        self._ending.pop(stay.patient, None)
        if self.options.outcome != "row":
            self._ended.add(stay, was_labelled=was_labelled)
        self.traces.examples = self.traces.examples_with([stay])

    def _add_to(self, scores: StayScores, stay: Stay) -> None:
        if stay.scored:
            scores.stays += 1
            scores.time += max(stay.clock - stay.start, 0.0)
            if not self._loop.is_numeric:
                scores.last.update([stay.last])
            self._labels.add_alarms(stay, scores)
