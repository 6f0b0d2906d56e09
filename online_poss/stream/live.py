"""A model at work on a stream: it answers, holds the case, and learns when the label comes."""

import collections
import copy
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from online_poss._options import check_integer
from online_poss.base.classifier import Classifier
from online_poss.base.guard import locked
from online_poss.base.persistent import Persistent, options_of
from online_poss.features.values import Event, is_missing, plain, read_category, show
from online_poss.stream.answers import Answer, Opinion, core, is_regressor, labels_of, learner
from online_poss.stream.extras import named_label, read_extras
from online_poss.stream.held import HeldCases
from online_poss.stream.loop import Loop
from online_poss.stream.monitor import InputMonitor
from online_poss.stream.record import Record
from online_poss.stream.subject import Subject

MAX_HELD = 100_000


class LiveStream(Persistent):
    """Predicts, then learns, row by row, and waits for labels that come late.

    A row is a dict of features, with or without its label. With `id`, a row that has no label is
    answered and held. A later row with that id and a label teaches the model from the held
    features, and is scored against the first answer. An id teaches at most once.

    Repeated ids, unknown ids, cases dropped at the limit, unfamiliar values, shifted columns and
    drift are counted in `summary()`, and logged as warnings by the logger "online_poss"; the last
    three only now and then. `save` and `load` keep the whole stream.

    Threads take turns. Ctrl-C waits for the end of the row.

    Parameters
    ----------
    model
        A classifier or regressor of this package, or a classifier in `Threshold` or `Abstain`.
    target
        The key of the label.
    id
        The key of the case's id, which is not a feature.
    positive
        The class that all quadruples are about. By default it is a `Threshold`'s label, or the
        obvious one of yes/no, true/false and 1/0; with other labels, each case's predicted class.
    max_held
        Past this many held cases, the oldest is dropped. As many labelled ids are remembered, to
        notice repeats.
    learn
        If false, labels are scored, and the model stays as it is.
    extras
        Any of "probability", "interval" and "unfamiliar": further output columns. An answer has
        the last two only if they are named here.
    group
        The key whose values the scores are also kept by, up to 50 of them.
    group_is_feature
        If false, the model does not see that key.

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
        self._check_options()
        self._held = HeldCases()
        self._labelled: collections.OrderedDict[Hashable, None] = collections.OrderedDict()
        self._troubles = dict.fromkeys(["repeated", "unknown", "dropped"], 0)
        self._record = Record(numeric=is_regressor(model), grouped=group is not None)
        self.monitor = InputMonitor(model)
        positive = named_label(model) if positive is None else positive
        self._subject = Subject(model, positive, lambda message: self.notify(message))
        self._subject.expect(labels_of(model))
        for label in labels_of(model):
            self._subject.meet(label)
        self._loop = Loop(
            model, self._subject, self._record, self.monitor, extras=self.extras or (), learns=learn
        )

    @locked
    def process(self, row: Event) -> Answer | None:
        """Return the answer to a case; None for a row that only brings a label.

        A row that the model refuses raises its error, and changes nothing.
        """
        x = dict(row)
        with self._changing():
            return self.consume(x)

    @locked
    def summary(self) -> dict[str, Any]:
        """Return counts and scores so far, and the class that quadruples are about."""
        record, monitor, positive = self.record, self.monitor, self.subject
        return {
            "events": record.events,
            **record.figures(record.overall, positive),
            "positive": positive,
            "held": len(self._held),
            **self._troubles,
            "unfamiliar": dict(monitor.unfamiliar),
            "shifted": dict(monitor.shifted),
            "drifts": monitor.drifts,
            "groups": {key: record.figures(kept, positive) for key, kept in record.groups.items()},
        }

    @property
    def events(self) -> int:
        """How many cases have been answered."""
        return self._record.events

    @property
    def subject(self) -> Hashable:
        """The class that quadruples are about; None for each case's predicted class."""
        return self._subject.positive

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
        return self.monitor.notify

    @notify.setter
    def notify(self, notify: Callable[[str], None]) -> None:
        self.monitor.notify = notify

    def expect_labels(self, labels: list[Hashable]) -> None:
        """Check and settle a classifier's positive class, from labels that are known to come."""
        if not self._loop.is_numeric:
            self._subject.expect(labels)

    def forget_scores(self) -> None:
        """Keep only what later answers and notices depend on."""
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
        """`process`, for a caller that has the stream to itself and stops only between rows.

        It takes no lock, does not guard against Ctrl-C, and keeps the dict that it is given.
        """
        y = row.pop(self.target, None)
        if type(y) is not str:
            y = None if is_missing(y) else plain(y)
        case = None if self.id is None else plain(row.pop(self.id, None))
        if case is None or is_missing(case):
            answer = self._answer(row, None, y)
            if self.id is not None and y is None and self.learn:
                self._trouble("unknown", "a case with neither id nor label cannot be held")
            return answer
        if y is None:
            return self._hold(case, row)
        if case in self._held:
            held, said = self._held.get(case)
            x, group = self._split(held)
            self._loop.conclude(x, y, Opinion.restored(said), group)
            self._held.remove(case)
            self._close(case)
            return None
        only_label = all(map(is_missing, self._split(row)[0].values()))
        if case in self._labelled:
            again = None if only_label else self._answer(row, case, None)
            self._trouble("repeated", f"repeated id {show(case)}: its first label stands")
            return again
        if only_label:
            self._trouble("unknown", f"unknown id {show(case)}: no such case is held for a label")
            return None
        answer = self._answer(row, case, y)
        self._close(case)
        return answer

    def _check_options(self) -> None:
        model, parts = self.model, (core(self.model), learner(self.model))
        # Not isinstance, for which a River pipeline passes as its last step.
        for part in () if is_regressor(model) else parts:
            if not issubclass(type(part), Classifier):
                raise TypeError(
                    "model must be a classifier or regressor of online_poss, or a classifier in "
                    f"Threshold or Abstain; got {type(part).__name__}"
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

    def _split(self, row: Event) -> tuple[Event, Hashable]:
        """The features of a case, and its group."""
        if self.group is None:
            return row, None
        group = read_category(self.group, row.get(self.group))
        if self.group_is_feature:
            return row, group
        return {name: value for name, value in row.items() if name != self.group}, group

    def _answer(self, row: Event, case: Hashable, y: Any, *, awaited: bool = False) -> Answer:
        """Answer a case. Then learn it if it has a label, or hold it if it is new and awaited."""
        loop, (x, group) = self._loop, self._split(row)
        opinion = loop.ask(x, case, awaited=awaited)
        if y is not None:
            loop.conclude(x, y, opinion, group)
        else:
            if awaited and not (case in self._held or case in self._labelled):
                loop.hold(x, opinion)
                self._held.add(case, row, opinion.export())
            loop.count(x, opinion)
        fields = opinion.event, case, opinion.prediction, opinion.uncertainty, opinion.reason
        answer = Answer._make(fields)
        answer.probability = opinion.probability
        for name in self.extras or ():
            setattr(answer, name, getattr(opinion, name))
        return answer

    def _hold(self, case: Hashable, row: Event) -> Answer:
        is_repeat = case in self._held or case in self._labelled
        answer = self._answer(row, case, None, awaited=True)
        if is_repeat:
            self._trouble("repeated", f"repeated id {show(case)}: answered, but not held again")
            return answer
        while len(self._held) > self.max_held:
            self._trouble(
                "dropped",
                f"the limit of {self.max_held:,} held cases is reached: the oldest, "
                f"id {show(self._held.drop_oldest())}, is dropped",
            )
        return answer

    def _close(self, case: Hashable) -> None:
        self._labelled[case] = None
        while len(self._labelled) > self.max_held:
            self._labelled.popitem(last=False)

    def _trouble(self, kind: str, message: str) -> None:
        self._troubles[kind] += 1
        self.notify(message)

    def _export(self) -> dict[str, Any]:
        return {
            "held": self._held.export(),
            "labelled": list(self._labelled),
            "troubles": self._troubles,
            "subject": self._subject.export(),
            "record": self.record.export(),
            "monitor": self.monitor.export(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._held.restore(state["held"])
        self._labelled = collections.OrderedDict.fromkeys(state["labelled"])
        self._troubles = {kind: state["troubles"][kind] for kind in self._troubles}
        self._subject.restore(state["subject"])
        self._record.restore(state["record"])
        self.monitor.restore(state["monitor"])
