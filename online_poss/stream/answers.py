"""What is said about one case, by a classifier or by a regressor."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from river import base

from online_poss.base.classifier import classes_of
from online_poss.base.learner import schema_of
from online_poss.base.persistent import Persistent
from online_poss.decision.abstain import Abstain
from online_poss.decision.delegate import Delegate
from online_poss.decision.late import learn_late
from online_poss.evaluate.extras import known_probabilities
from online_poss.features.classes import LabelError, read_label
from online_poss.features.values import Event, show
from online_poss.features.words import truth
from online_poss.metrics.tally import NO_FORECAST, Forecast, forecast
from online_poss.possibility.gaussian import Mood

ALPHA = 0.1  # the cut that is a 90% interval
_OPPOSITES = {"no": "yes", "n": "y", "false": "true", "0": "1"}


class Band(NamedTuple):
    """The 90% interval of a numeric target, and both uncertainties in the target's units."""

    lower: float
    upper: float
    aleatoric: float
    epistemic: float


class _Fields(NamedTuple):
    event: int
    id: Hashable
    prediction: Any
    uncertainty: Any
    reason: str | None


class Answer(_Fields):
    """The answer to one case, given before its label was used.

    It unpacks as the first five of its attributes.

    Attributes
    ----------
    event
        How many cases have been answered, this one included.
    id
        The case's id, if the stream has ids.
    prediction
        None if the model abstains, or knows no class yet.
    uncertainty
        The `Quadruple` of a classifier, or the `Band` of a regressor.
    reason
        Why the model abstains, "epistemic" or "aleatoric"; None if it does not.
    probability
        Of the class that the quadruple is about. None until the model knows it and one other.
    interval, unfamiliar
        From `predict_interval_one` and `unfamiliar_one`, if they are among the stream's `extras`.
    """

    probability: float | None = None
    interval: Any = None
    unfamiliar: dict[Hashable, str] | None = None


# The best guess, which stands even if it is withheld; the uncertainty; the reason to withhold it;
# the probability that goes with the uncertainty; and what is scored of the probabilities.
Verdict = tuple[Any, Any, str | None, float | None, Forecast]


def core(model: Any) -> Any:
    """The model that gives the predictions and the quadruples: all but the `Abstain`."""
    while isinstance(model, Abstain):
        model = model.model
    return model


def is_regressor(model: Any) -> bool:
    return isinstance(model, Persistent) and isinstance(model, base.Regressor)


def labels_of(model: Any) -> list[Hashable]:
    """The labels that a classifier has learned, inside any wrappers."""
    return [] if is_regressor(model) else list(classes_of(learner(model)).labels)


def features_of(model: Any) -> list[Any]:
    """The features that a model has met, inside any wrappers."""
    schema = schema_of(learner(model))
    return list(schema.features) if schema else []


def learner(model: Any) -> Any:
    """The model that does the learning, inside any wrappers."""
    return learner(model.model) if Delegate in type(model).__mro__ else model


class Regression:
    """Asks a regressor for its prediction and its band."""

    positive = None

    def __init__(self, model: Any) -> None:
        self._model = model

    def judge(self, x: Event) -> Verdict:
        possibility = self._model.predict_possibility_one(x)
        lower, upper = Mood.cut(possibility, ALPHA)  # as a pair: River's Interval is slow to import
        band = Band(*map(float, (lower, upper, possibility.aleatoric, possibility.epistemic)))
        return float(possibility.mean), band, None, None, NO_FORECAST

    def learn(self, x: Event, y: Any, first: Any) -> None:
        self._model.learn_one(x, y)


class Classification:
    """Asks a classifier for quadruples, all of them about the same class.

    Attributes
    ----------
    positive
        That class. Unless it is given, the first label settles it: yes, true or 1 if the label is
        one of those or their opposites, and otherwise None, for each case's predicted class.
        Before any label, a model says the same about every class.
    """

    def __init__(self, model: Any, positive: Hashable, notify: Callable[[str], None]) -> None:
        self.positive = positive
        self.chosen = positive is not None
        self.settled = self.chosen
        self._model, self._core, self._notify = model, core(model), notify
        self._labels: dict[Hashable, None] = {}
        self._negative: Hashable = None  # the other class, while there are exactly two

    def expect(self, labels: Iterable[Hashable]) -> None:
        """Settle the positive class from labels that are known to come."""
        labels = list(labels)
        if labels and not self.settled:
            self.settled = True
            sides = {truth(label): label for label in labels}
            if None not in sides and len(sides) == len(set(labels)):
                self.positive = sides[1] if 1 in sides else _opposite(sides[0])

    def judge(self, x: Event) -> Verdict:
        quadruple = self._core.predict_quadruple_one(x, self.positive)
        # Between two classes the prediction follows the preference, so it needs no second call.
        if self._negative is not None and quadruple[0] != quadruple[1]:
            guess = self.positive if quadruple[0] else self._negative
        else:
            guess = self._core.predict_one(x)
        reason = None if self._model is self._core else self._model.decide_one(x).reason
        probabilities = known_probabilities(self._core, x)
        if self.positive is None:
            return guess, quadruple, reason, probabilities.get(guess), forecast(probabilities, None)
        probability = probabilities.get(self.positive)
        return guess, quadruple, reason, probability, (self.positive, probability)

    def learn(self, x: Event, y: Any, first: Any) -> None:
        """Teach the model a case, with its `first_answers` if the label is late."""
        try:
            known = y in self._labels
        except TypeError:
            known = read_label(y) is None  # which raises, and names the label
        if not known:
            self.check([*self._labels, y])
        if first is None:
            self._model.learn_one(x, y)
        else:
            learn_late(self._model, x, y, first)
        if not known:
            self.meet(y)

    def check(self, labels: list[Hashable]) -> None:
        """Refuse labels that leave a binary model no room for the class that was asked for."""
        full = len(labels) == 2 and not self._core._multiclass
        if self.chosen and full and self.positive not in labels:
            raise LabelError(
                f"the positive class {show(self.positive)} is neither of the labels, "
                f"{show(labels[0])} and {show(labels[1])}"
            )

    def meet(self, y: Any) -> None:
        """Take note of a label, which may settle the positive class or how it is spelled."""
        if (y := read_label(y)) in self._labels:
            return
        self.expect([y])
        if not self.chosen and self.positive is not None:
            self._reconsider(y)
        self._labels[y] = None
        self._pair()

    def export(self) -> dict[str, Any]:
        return {"positive": self.positive, "settled": self.settled, "labels": list(self._labels)}

    def restore(self, state: dict[str, Any]) -> None:
        if not self.chosen:
            self.positive, self.settled = state["positive"], state["settled"]
        self._labels = dict.fromkeys(state["labels"])
        self._pair()

    def _reconsider(self, y: Hashable) -> None:
        """Correct the guess that the first label led to, in a way that earlier answers bear out."""
        if truth(y) is not None:
            if truth(y) == 1 and self.positive not in self._labels:
                self.positive = y
        elif list(self._labels) == [self.positive]:
            self.positive = None  # the only class so far was also the predicted one
        elif all(truth(label) is not None for label in self._labels):
            if not self._core._multiclass:
                self.positive = y  # earlier answers were about "the other class", and this is it
            self._notify(
                f"the label {show(y)} is neither yes nor no; quadruples are about "
                f"{show(self.positive)}"
            )

    def _pair(self) -> None:
        labels = labels_of(self._core)
        # A Threshold predicts from the probability, which need not be on the preferred side.
        is_pair = len(labels) == 2 and self.positive in labels and self._core is learner(self._core)
        self._negative = labels[labels[0] == self.positive] if is_pair else None


def _opposite(negative: Any) -> Hashable:
    """What the positive label will most likely be, spelled in the manner of the negative one."""
    if not isinstance(negative, str):
        return type(negative)(1)
    word = _OPPOSITES.get(negative.lower(), "yes")
    return word.upper() if negative.isupper() else word.title() if negative.istitle() else word
