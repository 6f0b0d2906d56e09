"""A model at work on a stream: it answers, holds the case, and learns when the label comes."""

import copy
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from online_poss._options import check_integer
from online_poss.base.classifier import Classifier
from online_poss.base.guard import locked
from online_poss.base.persistent import Persistent, options_of
from online_poss.decision.delegate import Decider
from online_poss.decision.unwrap import is_pipeline
from online_poss.features.lab_events import RowValues
from online_poss.features.values import Event, show
from online_poss.metrics.scores import scored_class
from online_poss.network.detector import PiNetwork
from online_poss.stream.answers import (
    Answer,
    Opinion,
    is_regressor,
    labels_of,
)
from online_poss.stream.extras import named_label, read_extras
from online_poss.stream.held import HeldCases
from online_poss.stream.loop import Loop
from online_poss.stream.monitor import InputMonitor
from online_poss.stream.patients.options import PatientOptions
from online_poss.stream.patients.stay import OpenStay
from online_poss.stream.patients.ward import StayTracker
from online_poss.stream.record import LastLabel, Record
from online_poss.stream.routing import Router
from online_poss.stream.troubles import Troubles

MAX_HELD = 100_000


class LiveStream(Persistent):
    """Predicts, then learns, row by row, and waits for labels that come late.

    A row is a dict of features, with or without its label. With `id`, a row that has no label is
    answered and held. A later row with that id and a label teaches the model from the held
    features, and is scored against the first answer. An id teaches at most once.

    With `patient`, rows are measurements of patients over time. The model sees each patient's
    chart, learns a stay only once its answers can be scored, and weighs each row by its worth.

    Repeated ids, unknown ids, cases dropped at the limit, unfamiliar values, shifted columns and
    drift are counted in `summary()`, and logged as warnings by the logger "online_poss"; the last
    three only now and then. `save` and `load` keep the whole stream.

    Threads take turns. Ctrl-C waits for the end of the row.

    Parameters
    ----------
    model
        A classifier or regressor of this package, alone or in `Threshold`, `Abstain` or a pipeline.
    target
        The key of the label.
    id
        The key of the case's id, which is not a feature.
    positive
        The class that all quadruples are about. By default it is a `Threshold`'s label, or the
        obvious one of yes/no, true/false and 1/0; with other labels, each case's predicted class.
    max_held
        Past this many held cases or open stays, the oldest is dropped. As many labelled ids are
        remembered, to notice repeats.
    learn
        If false, labels are scored, and the model stays as it is.
    extras
        Any of "probability", "interval" and "unfamiliar": further output columns. An answer has
        the last two only if they are named here.
    group
        The key whose values the scores are also kept by, up to 50 of them.
    group_is_feature
        If false, the model does not see that key.
    patient
        The key of the patient, or of the stay.
    time
        The key of a row's time: a number, or a date and time. Without it, rows count as in order.
    outcome
        "stay" if the target says how the stay ends, or "row" if each row has its own label.
    horizon
        Forecast whether an event follows within this time: a number in the unit of the times, a
        `timedelta`, or text such as "6h". The target then says whether the event happens now.
    long
        For rows of one measurement each: the keys of the test's name and of its value.
    network
        A `PiNetwork`, which learns the cases that the model learns. A case whose values do not fit
        together is then answered with ignorance, and the reason joins `unfamiliar`.

    Examples
    --------
    >>> from online_poss import TableClassifier
    >>> stream = LiveStream(TableClassifier(), target="disease", id="case")
    >>> stream.process({"case": "A", "pain": "on exercise"}).uncertainty
    Quadruple(positive=0.0, negative=0.0, aleatoric=0.0, epistemic=1.0)
    >>> stream.process({"case": "A", "disease": "yes"})
    >>> stream.process({"case": "B", "pain": "on exercise"}).prediction
    'yes'
    >>> stream.summary()["held"]
    1
    """

    def __init__(
        self,
        model: Any,
        *,
        target: Hashable,
        id: Hashable = None,
        positive: Hashable = None,
        max_held: int = MAX_HELD,
        learn: bool = True,
        extras: Iterable[str] | None = None,
        group: Hashable = None,
        group_is_feature: bool = True,
        patient: Hashable = None,
        time: Hashable = None,
        outcome: str = "stay",
        horizon: Any = None,
        long: tuple[Hashable, Hashable] | None = None,
        network: PiNetwork | None = None,
    ) -> None:
        check_integer("max_held", max_held, 1)
        self.model = model
        self.target = target
        self.id = id
        self.positive = positive
        self.max_held = max_held
        self.learn = learn
        self.extras = read_extras(extras)
        self.group = group
        self.group_is_feature = group_is_feature
        self.patient = patient
        self.time = time
        self.outcome = outcome
        self.horizon = horizon
        self.long = tuple(long) if isinstance(long, list) else long
        self.network = network
        self._check_options()
        columns = PatientOptions(patient, time, outcome, horizon, self.long)
        columns.check([target, id] if patient is not None else ())
        self._held, self._troubles = HeldCases(max_held), Troubles()
        self._record = Record(numeric=is_regressor(model), grouped=group is not None)
        self.monitor = InputMonitor(model, self._troubles)
        self._loop = loop = Loop(
            model,
            positive,
            self._troubles,
            self._record,
            self.monitor,
            extras=self.extras or (),
            learns=learn,
            network=network,
            group=group,
        )
        loop.subject.expect(labels_of(model))
        for label in labels_of(model):
            loop.subject.meet(label)
        self.ward = None if patient is None else StayTracker(loop, columns, max_held)
        self._router = Router(self, loop, self.ward, self._held)

    @locked
    def process(self, row: Event) -> Answer | None:
        """Return the answer to a case; None for a row that only brings a label.

        A row that the model refuses raises its error, and changes nothing.
        """
        x = dict(row)
        with self._changing():
            return self.consume(x)

    @locked
    def predict(self, row: Event) -> Answer:
        """Return the answer that a row would get. Nothing is held, learned or counted."""
        return self._as_answer(self._router.ask(dict(row)))

    @locked
    def finish(self) -> None:
        """Learn and score all rows whose label is known, as at the end of a file.

        A stay with an outcome ends. Under a horizon, stays remain open for the rows to come.
        """
        if self.ward:
            with self._changing():
                self.ward.finish()

    @locked
    def stays(self) -> list[OpenStay]:
        """Return the open stays, each with its chart, its latest answer and its risk over time."""
        return self.ward.views(self.finding) if self.ward else []

    @locked
    def summary(self) -> dict[str, Any]:
        """Return counts and scores so far, and the class that quadruples are about."""
        record, monitor, positive = self.record, self.monitor, self.subject
        last = self.last_label
        return {
            "events": record.events,
            **record.figures(record.overall, positive),
            "positive": positive,
            "held": len(self._held),
            **self._troubles.counts,
            "unfamiliar": dict(monitor.unfamiliar),
            "shifted": dict(monitor.shifted),
            "drifts": monitor.drifts,
            "misfit": copy.deepcopy(monitor.misfit.findings) if monitor.misfit else [],
            "groups": {key: record.figures(kept, positive) for key, kept in record.groups.items()},
            "hints": [*self._troubles.hints.values(), *(self.ward.hints() if self.ward else ())],
            **({"last label": last.hits / last.tries} if last.tries else {}),
            **(self.ward.summary(self.finding) if self.ward else {}),
        }

    def __setattr__(self, name: str, value: Any) -> None:
        """Pass an option that is changed between rows on to the part that applies it."""
        super().__setattr__(name, value)
        if name in ("learn", "extras", "max_held") and hasattr(self, "_router"):
            self._loop.learns, self._held.limit = self.learn, self.max_held
            self._loop.extras = [*(self.extras or ()), *(["unfamiliar"] if self.ward else ())]

    @property
    def events(self) -> int:
        """How many cases have been answered."""
        return self._record.events

    @property
    def subject(self) -> Hashable:
        """The class that quadruples are about; None for each case's predicted class."""
        return self._loop.subject.positive

    @property
    def finding(self) -> Hashable:
        """The class that is scored against the rest; None if there is no such class."""
        return None if self._loop.is_numeric else scored_class(self.record.overall, self.subject)

    @property
    def last_label(self) -> LastLabel:
        """How well repeating the last label, or each patient's last label, would have done."""
        return self.ward.scores.last_label if self.ward else self.record.last_label

    @property
    @locked
    def record(self) -> Record:
        """The stream's scores and history, for reading only."""
        with self._changing():
            self._record.catch_up()
        return self._record

    @property
    def notify(self) -> Callable[[str], None]:
        """What takes the stream's notices. Assign a function to send them elsewhere."""
        return self._troubles.notify

    @notify.setter
    def notify(self, notify: Callable[[str], None]) -> None:
        self._troubles.notify = notify

    def expect_labels(self, labels: list[Hashable]) -> None:
        """Check and settle a classifier's positive class, from labels that are known to come."""
        if not self._loop.is_numeric:
            self._loop.subject.expect(labels)

    def expect_times(self, times: Iterable[Any]) -> None:
        """Settle whether dates have their day or their month first, from times that will come."""
        if self.ward:
            self.ward.clock = self.ward.clock.expecting(times)

    def exclude_learned_stays(self, teacher: "LiveStream") -> None:
        """Keep out of the scores those stays that the model has learned in another stream."""
        if self.ward and teacher.ward:
            self.ward.exclude_learned(teacher.ward)

    def draw_all_bands(self) -> None:
        """From now on, give every open stay's answers their intervals, as a screen needs."""
        if self.ward:
            self.ward.traces.bands_all = True

    def forget_scores(self) -> None:
        """Drop the scores and the history. Later answers and notices are not affected."""
        if self.ward:
            self.ward.forget_scores()
        self._loop.scorer = self._record = Record(
            numeric=self._loop.is_numeric, grouped=self.group is not None, events=self.events
        )

    def with_options(self, **options: Any) -> "LiveStream":
        """Return the stream as it stands, under other options. The two share their model."""
        changed = LiveStream(**options_of(self) | options)
        changed._restore(copy.deepcopy(self._export()))
        if changed.group != self.group:
            changed._record.groups.clear()
            if not self.group_is_feature:
                changed._held.drop_feature(self.group)
        return changed

    def consume(self, row: dict[Any, Any]) -> Answer | None:
        """Do what `process` does, for a sole user of the stream who stops only between rows.

        It takes no lock, does not guard against Ctrl-C, and keeps the dict that it is given.
        """
        opinion = self._router.route(row)
        return None if opinion is None else self._as_answer(opinion)

    def _check_options(self) -> None:
        if not isinstance(self.network, PiNetwork | None):
            raise TypeError(f"network must be a PiNetwork, or None; got {show(self.network)}")
        model = inner = self.model
        while is_pipeline(inner) or Decider in type(inner).__mro__:
            inner = inner[-1] if is_pipeline(inner) else inner.model
        if not (is_regressor(inner) or Classifier in type(inner).__mro__):
            raise TypeError(
                "model must be a classifier or regressor of online_poss, alone or in Threshold, "
                f"Abstain or a pipeline; got {type(inner).__name__}"
            )
        if self.id == self.target:
            raise ValueError(f"{show(self.id)} cannot be both the target and the id")
        if self.group is not None and self.group in (self.target, self.id):
            raise ValueError(f"the group {show(self.group)} cannot be the target or the id")
        if is_regressor(model):
            if self.positive is not None:
                raise ValueError("a regressor has no positive class")
            if self.extras not in (None, ["unfamiliar"]):
                raise ValueError("a regressor has no probability, and always gives its interval")
        elif len({self.positive, named_label(model)} - {None}) > 1:
            raise ValueError(
                f"the positive class is {show(self.positive)}, but the Threshold is about "
                f"{show(named_label(model))}"
            )

    def _as_answer(self, opinion: Opinion) -> Answer:
        fields = opinion.event, opinion.id, opinion.prediction, opinion.uncertainty, opinion.reason
        answer = Answer._make(fields)
        answer.probability = opinion.probability
        for name in self.extras or ():
            setattr(answer, name, getattr(opinion, name))
        if self.ward:
            answer.patient, answer.time = opinion.patient, opinion.time
        return answer

    def _export(self) -> dict[str, Any]:
        return {
            "held": self._held.export(),
            "labelled": list(self._held.labelled),
            "troubles": self._troubles.counts,
            "subject": self._loop.subject.export(),
            "record": self.record.export(),
            "monitor": self.monitor.export(),
            "ward": self.ward and self.ward.export(),
            "keys": self._router.keys.export(),
            "hints": self._troubles.hints,
            "forms": self._loop.lab.export(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._held.restore(state["held"])
        self._loop.lab = RowValues(state["forms"])
        self._held.labelled.update(dict.fromkeys(state["labelled"]))
        self._troubles.counts |= state["troubles"]
        self._troubles.hints = state["hints"]
        self._loop.subject.restore(state["subject"])
        self._record.restore(state["record"])
        self.monitor.restore(state["monitor"])
        self._router.keys.restore(state["keys"])
        if self.ward and state["ward"]:
            self.ward.restore(state["ward"])
