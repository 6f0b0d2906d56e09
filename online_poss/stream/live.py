"""A model at work on a stream: it answers, holds the case, and learns when the label comes."""

import collections
import functools
import logging
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from online_poss._options import check_integer
from online_poss.base.classifier import Classifier
from online_poss.base.guard import locked
from online_poss.base.learner import schema_of
from online_poss.base.persistent import Persistent, options_of
from online_poss.decision.backlog import awaiting_label
from online_poss.decision.late import first_answers
from online_poss.evaluate.extras import named_label, read_extras
from online_poss.features.classes import LabelError
from online_poss.features.values import Event, is_missing, plain, read_category, read_number, show
from online_poss.stream.answers import (
    Answer,
    Classification,
    Regression,
    core,
    features_of,
    is_regressor,
    labels_of,
    learner,
)
from online_poss.stream.held import HeldCases
from online_poss.stream.record import Record
from online_poss.stream.watch import NOVICE, Watch

MAX_HELD = 100_000
_MAX_WAITING = 256  # answers, or outcomes, that the record has yet to count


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
        self._notify: Callable[[str], None] = logging.getLogger("online_poss").warning
        self._held = HeldCases()
        self._labelled: collections.OrderedDict[Hashable, None] = collections.OrderedDict()
        self._troubles = dict.fromkeys(["repeated", "unknown", "dropped"], 0)
        self._record = Record(numeric=is_regressor(model), grouped=group is not None)
        self._learner = learner(model)
        self._detects_drift = hasattr(self._learner, "drift_detected")
        self._watch = Watch(0 if features_of(model) else NOVICE)
        self._task: Classification | Regression = Regression(model)
        if not is_regressor(model):
            positive = named_label(model) if positive is None else positive
            self._task = Classification(model, positive, lambda message: self._notify(message))
            expect_labels(self, labels_of(model))
            for label in labels_of(model):
                self._task.meet(label)

    @locked
    def process(self, row: Event) -> Answer | None:
        """The answer to a case; None for a row that only brings a label.

        A row that the model refuses raises its error, and changes nothing.
        """
        x = dict(row)
        with self._changing():
            return self._consume(x)

    @locked
    def summary(self) -> dict[str, Any]:
        """Counts and scores so far, and the class that quadruples are about, as plain data."""
        record, watch, positive = record_of(self), self._watch, self._task.positive
        return {
            "events": record.events,
            **record.figures(record.overall, positive),
            "positive": positive,
            "held": len(self._held),
            **self._troubles,
            "unfamiliar": dict(watch.unfamiliar),
            "shifted": dict(watch.shifted),
            "drifts": watch.drifts,
            "groups": {key: record.figures(kept, positive) for key, kept in record.groups.items()},
        }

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

    def _consume(self, row: dict[Any, Any]) -> Answer | None:
        """`process` for a dict that is ours to keep."""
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
            held, (*said, first) = self._held.get(case)
            x, group = self._split(held)
            self._teach(x, y, first)
            self._note_outcome(group, said, y)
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

    def _split(self, row: Event) -> tuple[Event, Hashable]:
        """The features of a case, and its group."""
        if self.group is None:
            return row, None
        group = read_category(self.group, row.get(self.group))
        if self.group_is_feature:
            return row, group
        return {name: value for name, value in row.items() if name != self.group}, group

    def _answer(self, row: Event, case: Hashable, y: Any, *, hold: bool = False) -> Answer:
        """Answer a case, and then score it or hold it. Whatever can refuse it comes first."""
        x, group = (row, None) if self.group is None else self._split(row)
        guess, uncertainty, reason, probability, forecast = self._task.judge(x)
        record, watch = self._record, self._watch
        event = record.events + 1
        prediction = guess if reason is None else None
        answer = tuple.__new__(Answer, (event, case, prediction, uncertainty, reason))
        answer.probability = probability
        if self.extras:
            self._add_extras(answer, x)
        has_columns = schema_of(self._learner) is not None  # a coin has none, and nor have words
        unfamiliar = {} if watch.novice or not has_columns else self._learner.unfamiliar_one(x)
        said = event, guess, reason, *forecast, *uncertainty
        if hold:
            self._held.add(case, row, [*said, first_answers(self.model, x)])
        elif y is not None:
            self._teach(x, y, None)
        record.events = event
        record.answers.append((answer, unfamiliar))
        if not event % _MAX_WAITING:
            record.catch_up()
        if y is not None:
            self._note_outcome(group, said, y)
        if unfamiliar:
            self._tell(watch.note_unfamiliar(event, x, unfamiliar))
        if has_columns and (shifts := watch.shifts.add(x)):
            self._tell(watch.note_shifts(event, dict(shifts)))
        return answer

    def _add_extras(self, answer: Answer, x: Event) -> None:
        if "interval" in (extras := self.extras or ()):
            answer.interval = core(self.model).predict_interval_one(x, self._task.positive)
        if "unfamiliar" in extras:
            answer.unfamiliar = self._learner.unfamiliar_one(x)

    def _teach(self, x: Event, y: Any, first: Any) -> None:
        if self.learn:
            self._task.learn(x, y, first)
        elif isinstance(self._task, Classification):
            self._task.meet(y)
        else:
            try:
                read_number(self.target, y)
            except (ValueError, TypeError):
                raise LabelError(f"the target must be a finite number; got {show(y)}") from None

    def _note_outcome(self, group: Hashable, said: Any, y: Any) -> None:
        record, watch = self._record, self._watch
        record.outcomes.append((said, y, group))
        if len(record.outcomes) > _MAX_WAITING:
            record.catch_up()
        if self.learn:
            if watch.novice:
                watch.novice -= 1
            if self._detects_drift and self._learner.drift_detected:
                self._tell(watch.note_drift(record.events))

    def _hold(self, case: Hashable, row: Event) -> Answer:
        is_repeat = case in self._held or case in self._labelled
        ask = functools.partial(self._answer, row, case, None, hold=not is_repeat)
        answer = awaiting_label(ask) if self.learn else ask()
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
        self._notify(message)

    def _tell(self, notice: str | None) -> None:
        if notice:
            self._notify(notice)

    def _export(self) -> dict[str, Any]:
        return {
            "held": self._held.export(),
            "labelled": list(self._labelled),
            "troubles": self._troubles,
            "classes": self._task.export() if isinstance(self._task, Classification) else None,
            "record": record_of(self).export(),
            "watch": self._watch.export(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._held.restore(state["held"])
        self._labelled = collections.OrderedDict.fromkeys(state["labelled"])
        self._troubles = {kind: state["troubles"][kind] for kind in self._troubles}
        if isinstance(self._task, Classification):
            self._task.restore(state["classes"])
        self._record.restore(state["record"])
        self._watch.restore(state["watch"])


def consumer(stream: LiveStream) -> Callable[[dict[Any, Any]], Answer | None]:
    """`process` for a loop that has the stream to itself, and stops only between rows.

    It takes no lock, does not guard against Ctrl-C, and keeps the dict that it is given.
    """
    return stream._consume


def send_notices(stream: LiveStream, notify: Callable[[str], None]) -> Callable[[str], None]:
    """Have the stream's notices go to `notify`, and give back where they went before."""
    before, stream._notify = stream._notify, notify
    return before


def record_of(stream: LiveStream) -> Record:
    """The stream's scores and history, for reading only."""
    record = stream._record
    with stream._lock:
        if record.answers or record.outcomes:
            with stream._changing():
                record.catch_up()
    return record


def watch_of(stream: LiveStream) -> Watch:
    """What the stream has noticed, for reading only."""
    return stream._watch


def events_of(stream: LiveStream) -> int:
    """How many cases have been answered."""
    return stream._record.events


def positive_of(stream: LiveStream) -> Hashable:
    """The class that quadruples are about; None for each case's predicted class, or a regressor."""
    return stream._task.positive


def expect_labels(stream: LiveStream, labels: list[Hashable]) -> None:
    """Check and settle a classifier's positive class, from labels that are known to come."""
    if isinstance(stream._task, Classification):
        stream._task.check(labels)
        stream._task.expect(labels)


def forget_scores(stream: LiveStream) -> None:
    """Keep only what later answers and notices depend on."""
    numeric, grouped = is_regressor(stream.model), stream.group is not None
    stream._record = Record(numeric=numeric, grouped=grouped, events=events_of(stream))


def with_options(stream: LiveStream, **options: Any) -> LiveStream:
    """The stream as it stands, under other options. It takes the place of the old one."""
    changed = LiveStream(**options_of(stream) | options)
    changed._restore(stream._export())
    if changed.group != stream.group:
        changed._record.groups.clear()
        if not stream.group_is_feature:
            changed._held.drop_feature(stream.group)
    return changed
