"""A model at work on a stream: it answers, holds the case, and learns when the label comes."""

import collections
import logging
from collections.abc import Callable, Hashable
from typing import Any

from online_poss._options import check_integer
from online_poss.base.classifier import Classifier
from online_poss.base.persistent import Persistent
from online_poss.features.values import Event, is_missing, plain, read_number, show
from online_poss.possibility.quadruple import Quadruple
from online_poss.stream.answers import (
    Answer,
    Band,
    Classification,
    Regression,
    as_answer,
    core,
    is_regressor,
    labels_of,
)
from online_poss.stream.scores import ClassScores, History, NumberScores, flatten

MAX_HELD = 100_000


class LiveStream(Persistent):
    """Predicts, then learns, row by row, and waits for labels that come late.

    A row is a dict of features, with or without its label. With `id`, a row that has no label is
    answered and held. A later row with that id and a label teaches the model from the held
    features, and is scored against the first answer. An id teaches at most once.

    Repeated ids, unknown ids and cases dropped at the limit are counted in `summary()`, and logged
    as warnings by the logger "online_poss". `save` and `load` keep the whole stream.

    Parameters
    ----------
    model
        A classifier or regressor of this package, or a classifier in `Abstain`.
    target
        The key of the label.
    id
        The key of the case's id, which is not a feature.
    positive
        The class that all quadruples are about. By default it is the obvious one of yes/no,
        true/false and 1/0; with other labels, each case's predicted class.
    max_held
        Past this many held cases, the oldest is dropped. As many labelled ids are remembered, to
        notice repeats.
    learn
        If false, labels are scored, and the model stays as it is.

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
    ) -> None:
        check_integer("max_held", max_held, 1)
        # Not isinstance, for which a River pipeline passes as its last step.
        if not (issubclass(type(core(model)), Classifier) or is_regressor(model)):
            raise TypeError(
                "model must be a classifier or regressor of online_poss, or a classifier in "
                f"Abstain; got {type(core(model)).__name__}"
            )
        if id == target:
            raise ValueError(f"{show(id)} cannot be both the target and the id")
        if positive is not None and is_regressor(model):
            raise ValueError("a regressor has no positive class")
        self.model = model
        self.target = target
        self.id = id
        self.positive = positive
        self.max_held = max_held
        self.learn = learn
        self._notify: Callable[[str], None] = logging.getLogger("online_poss").warning
        self._held: collections.OrderedDict[Hashable, tuple[Event, Answer, Any]] = (
            collections.OrderedDict()
        )
        self._labelled: collections.OrderedDict[Hashable, None] = collections.OrderedDict()
        self._troubles = dict.fromkeys(["repeated", "unknown", "dropped"], 0)
        self._history = History()
        self._task: Classification | Regression
        self._scores: ClassScores | NumberScores
        if is_regressor(model):
            self._task, self._scores = Regression(model), NumberScores()
            return
        self._task = Classification(model, positive, lambda message: self._notify(message))
        self._scores = ClassScores()
        labels = labels_of(model)
        self._task.check(labels)
        self._task.expect(labels)
        for label in labels:
            self._task.meet(label)

    def process(self, row: Event) -> Answer | None:
        """The answer to a case; None for a row that only brings a label.

        A row that the model refuses raises its error, and changes nothing.
        """
        return self._consume(dict(row))

    def summary(self) -> dict[str, Any]:
        """Counts and scores so far, and the class that quadruples are about."""
        return {
            "events": self._history.events,
            "scored": self._scores.scored,
            **self._scores.figures(),
            "positive": self._task.positive,
            "held": len(self._held),
            **self._troubles,
        }

    def _consume(self, x: dict[Any, Any]) -> Answer | None:
        """`process` for a dict that is ours to keep."""
        y = x.pop(self.target, None)
        if type(y) is not str and is_missing(y):
            y = None
        case = None if self.id is None else plain(x.pop(self.id, None))
        if case is None or is_missing(case):
            answer = self._answer(x, None, y)[0]
            if self.id is not None and y is None and self.learn:
                self._trouble("unknown", "a case with neither id nor label cannot be held")
            return answer
        if y is None:
            return self._hold(case, x)
        if case in self._held:
            self._score(*self._held[case], y)
            del self._held[case]
            self._close(case)
            return None
        only_label = all(map(is_missing, x.values()))
        if case in self._labelled:
            again = None if only_label else self._answer(x, case, None)[0]
            self._trouble("repeated", f"repeated id {show(case)}: its first label stands")
            return again
        if only_label:
            self._trouble("unknown", f"unknown id {show(case)}: no such case is held for a label")
            return None
        answer = self._answer(x, case, y)[0]
        self._close(case)
        return answer

    def _answer(self, x: Event, case: Hashable, y: Any) -> tuple[Answer, Any]:
        guess, uncertainty, reason = self._task.judge(x)
        prediction = guess if reason is None else None
        answer = as_answer((self._history.events + 1, case, prediction, uncertainty, reason))
        if y is not None:
            self._score(x, answer, guess, y)
        self._history.add(answer, x)
        return answer, guess

    def _score(self, x: Event, answer: Answer, guess: Any, y: Any) -> None:
        if self.learn:
            self._task.learn(x, y)
        elif isinstance(self._task, Classification):
            self._task.meet(y)
        else:
            read_number(self.target, y)
        self._scores.add(answer, guess, y)

    def _hold(self, case: Hashable, x: Event) -> Answer:
        is_repeat = case in self._held or case in self._labelled
        answer, guess = self._answer(x, case, None)
        if is_repeat:
            self._trouble("repeated", f"repeated id {show(case)}: answered, but not held again")
            return answer
        self._held[case] = x, answer, guess
        while len(self._held) > self.max_held:
            oldest, _ = self._held.popitem(last=False)
            self._trouble(
                "dropped",
                f"the limit of {self.max_held:,} held cases is reached: the oldest, "
                f"id {show(oldest)}, is dropped",
            )
        return answer

    def _close(self, case: Hashable) -> None:
        self._labelled[case] = None
        while len(self._labelled) > self.max_held:
            self._labelled.popitem(last=False)

    def _trouble(self, kind: str, message: str) -> None:
        self._troubles[kind] += 1
        self._notify(message)

    def _forget_scores(self) -> None:
        """Keep only what later answers depend on."""
        self._history, self._scores = History(self._history.events), type(self._scores)()

    def _with(self, **options: Any) -> "LiveStream":
        """This stream as it stands, under other options."""
        stream = LiveStream(**self._options() | options)
        stream._restore(self._export())
        return stream

    def _export(self) -> dict[str, Any]:
        return {
            "held": [[x, flatten(answer), guess] for x, answer, guess in self._held.values()],
            "labelled": list(self._labelled),
            "troubles": self._troubles,
            "classes": self._task.export() if isinstance(self._task, Classification) else None,
            "history": self._history.export(),
            "scores": self._scores.export(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        kind = Band if is_regressor(self.model) else Quadruple
        for x, (event, case, prediction, parts, reason), guess in state["held"]:
            self._held[case] = x, Answer(event, case, prediction, kind(*parts), reason), guess
        self._labelled = collections.OrderedDict.fromkeys(state["labelled"])
        self._troubles = dict(state["troubles"])
        if isinstance(self._task, Classification):
            self._task.restore(state["classes"])
        self._history.restore(state["history"])
        self._scores.restore(state["scores"])


def consumer(stream: LiveStream) -> Callable[[dict[Any, Any]], Answer | None]:
    """`process` for a loop that has the stream to itself, and stops only between rows.

    It takes no lock, does not guard against Ctrl-C, and keeps the dict that it is given.
    """
    return stream._consume


def send_notices(stream: LiveStream, notify: Callable[[str], None]) -> Callable[[str], None]:
    """Have the stream's notices go to `notify`, and give back where they went before."""
    before, stream._notify = stream._notify, notify
    return before


def events_of(stream: LiveStream) -> int:
    """How many cases have been answered."""
    return stream._history.events


def positive_of(stream: LiveStream) -> Hashable:
    """The class that quadruples are about; None for each case's predicted class, or a regressor."""
    return stream._task.positive


def expect_labels(stream: LiveStream, labels: list[Hashable]) -> None:
    """Check and settle a classifier's positive class, from labels that are known to come."""
    if isinstance(stream._task, Classification):
        stream._task.check(labels)
        stream._task.expect(labels)


def with_options(stream: LiveStream, **options: Any) -> LiveStream:
    """The stream as it stands, under other options. It takes the place of the old one."""
    return stream._with(**options)
