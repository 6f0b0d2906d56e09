"""The one path of an event: it is answered, and once its label is known, learned and scored."""

import math
from collections.abc import Collection, Hashable
from typing import Any, Protocol

from river.active.base import ActiveLearningClassifier

from online_poss.base.classifier import Classifier, classes_of
from online_poss.decision.abstain import Abstain
from online_poss.decision.delegate import Decider, prediction_of, probabilities_of
from online_poss.decision.late import receipt_of, teach
from online_poss.decision.sampler import EpistemicSampler
from online_poss.decision.unwrap import is_pipeline, layers, refusing
from online_poss.features.classes import LabelError
from online_poss.features.lab_events import RowValues
from online_poss.features.notices import FeatureWarning, gathered_warnings, warn
from online_poss.features.values import Event, read_number, show
from online_poss.metrics.tally import forecast
from online_poss.network.detector import PiNetwork
from online_poss.possibility.gaussian import Mood
from online_poss.possibility.quadruple import IGNORANCE
from online_poss.stream.answers import (
    ALPHA,
    Band,
    Opinion,
    forms_of,
    is_numeric_in,
    is_regressor,
    learner,
)
from online_poss.stream.extras import named_label
from online_poss.stream.monitor import InputMonitor
from online_poss.stream.subject import Subject
from online_poss.stream.troubles import Troubles


class Scorer(Protocol):
    """What keeps the results of a loop."""

    events: int

    def add_answer(self, opinion: Opinion) -> None:
        """Count a case that has been answered."""

    def add_outcome(self, opinion: Opinion, y: Any, repeats: int = 0) -> None:
        """Score an earlier answer against its label, which is None if it will never have one.

        `repeats` counts the patient's earlier answers that had this label.
        """


class Loop:
    """A model at work. `LiveStream`, `prequential`, the command and Spark all go through it.

    `process` answers a case, and learns it if it has a label. If the label is awaited, the caller
    gives the `Opinion` to `hold`, keeps it, and hands it to `conclude` when the label comes.

    Parameters
    ----------
    model
        One of our models, in any pipelines and wrappers that have a quadruple.
    positive
        The class that quadruples are about. If it is None, the model or the labels settle it.
    scorer, monitor
        They are told of every answer and every label.
    extras
        "interval" and "unfamiliar", if opinions are to have them.
    learns
        If false, labels are scored, and the model stays as it is.
    network
        It learns the cases that the model learns, and overrules the answer to an odd one.
    group
        The key of the groups, whose text is never read as a lab value.
    """

    def __init__(
        self,
        model: Any,
        positive: Hashable,
        troubles: Troubles,
        scorer: Scorer,
        monitor: InputMonitor | None = None,
        *,
        extras: Collection[str] = (),
        learns: bool = True,
        network: PiNetwork | None = None,
        group: Hashable = None,
    ) -> None:
        positive = named_label(model) if positive is None else positive
        self.model, self.troubles, self.scorer, self.monitor = model, troubles, scorer, monitor
        self.subject, self.lab = Subject(model, positive, troubles), RowValues(forms_of(model))
        self._network, self._group = network, group
        self.extras, self.learns, self.is_numeric = extras, learns, is_regressor(learner(model))
        # River's parts may change the event or the prediction, and a sampler counts each call.
        outer, self._layers = model, []
        while Decider in type(outer).__mro__:
            self._layers.append(outer)
            outer = outer.model
        self._is_direct = Classifier in type(outer).__mro__ or (
            is_regressor(outer) and not is_pipeline(outer) and positive is None
        )
        self._layers.append(outer)
        self._is_bare = self._is_direct and outer is model

    def process(
        self, row: Event, y: Any, case: Any, group: Hashable = None, *, awaited: bool = False
    ) -> tuple[Event, Opinion]:
        """Answer a row, and learn it if `y` is not None. Return its event and the opinion."""
        x, readings = self.lab.read(row, self.takes_numbers)
        opinion = self.ask(x, case, awaited=awaited)
        opinion.group = group
        if y is not None:
            self.learn(x, y, opinion)
        self.count(x, opinion)
        if y is not None:
            self.scorer.add_outcome(opinion, y)
        for notice in self.lab.keep(readings) if readings else ():
            self.troubles.notify(notice)
        return x, opinion

    def takes_numbers(self, name: Hashable) -> bool | None:
        """Return whether a feature's text is read as numbers; None if that is not settled."""
        return name != self._group and is_numeric_in(self.model, name)

    def ask(self, x: Event, case: Any = None, *, awaited: bool = False) -> Opinion:
        """Return what the model says about the next case. It is `awaited` if its label is late."""
        opinion = Opinion(self.scorer.events + 1, id=case)
        odd = self._network and self._network.odd_combinations_one(x)
        model, x = (self.model, x) if self._is_bare else self._ask_layers(opinion, x, awaited)
        if Classifier in type(model).__mro__:
            self._classify(opinion, model, x)
        elif self.is_numeric and self.subject.positive is None:
            opinion.guess, opinion.uncertainty = _estimate(model.predict_possibility_one(x))
        else:
            opinion.uncertainty = model.predict_quadruple_one(x, self.subject.positive)
        if not (opinion.wants_label or opinion.probabilities):
            # River's samplers see no doubt in a model with under two classes, and would never ask.
            opinion.wants_label = not isinstance(self.model, EpistemicSampler)
        is_watched = self.monitor is not None and self.monitor.counts_unfamiliar
        if is_watched or "unfamiliar" in self.extras:
            opinion.unfamiliar = model.unfamiliar_one(x)
            opinion.noticed = opinion.unfamiliar if is_watched else None
        if odd:
            _overrule(opinion, odd)
        return opinion

    def hold(self, x: Event, opinion: Opinion, *, awaited: bool = True) -> None:
        """Add to an opinion what the model will need back with the label."""
        opinion.receipt = receipt_of(self.model, x, awaited=awaited and self.learns)

    def count(self, x: Event, opinion: Opinion, firsts: Event | None = None) -> None:
        """Count an answered case. Call it after every step that could refuse the case.

        Of a patient's chart, only the values that are new on it, `firsts`, are watched for shifts.
        """
        self.scorer.add_answer(opinion)
        if self.monitor:
            self.monitor.note_case(x, opinion, firsts)

    def check_label(self, x: Event, y: Any) -> None:
        """Raise the error that learning this label would raise, given the labels met so far."""
        if self.is_numeric:
            _check_target(y)
        elif self.subject.is_new(y) and self.learns:
            classes_of(learner(self.model)).check([*self.subject.labels, y])
            teach(self.model, x, y, w=0.0)

    def learn(self, x: Event, y: Any, opinion: Opinion, *, w: float = 1.0, **kwargs: Any) -> None:
        """Teach the model a case. A label that it refuses changes nothing."""
        is_new = not self.is_numeric and self.subject.is_new(y)
        if self.learns and opinion.wants_label:
            if self._is_direct:
                teach(self.model, x, y, opinion.receipt, w=w, **kwargs)
            else:
                with refusing(self.model):
                    teach(self.model, x, y, opinion.receipt, w=w, **kwargs)
            if self._network:
                with gathered_warnings() as warnings:
                    self._network.learn_one(x, w=w)
                for warning in warnings:
                    if not isinstance(warning, FeatureWarning):  # the model has given those
                        warn(warning)
            if self.monitor:
                self.monitor.note_label(event := max(self.scorer.events, opinion.event), w)
                if self._is_direct:  # else the model does not see this x
                    self.monitor.test_fit(event, x, y, opinion, w)
        elif self.is_numeric:
            _check_target(y)
        if is_new:
            self.subject.meet(y)

    def conclude(self, x: Event, y: Any, opinion: Opinion, **kwargs: Any) -> None:
        """Learn a case whose label has come late, and score its first answer."""
        self.learn(x, y, opinion, **kwargs)
        self.scorer.add_outcome(opinion, y)

    def _ask_layers(self, opinion: Opinion, x: Event, awaited: bool) -> tuple[Any, Event]:
        """Note what the pipelines and wrappers decide.

        Return the outermost layer that does more than withhold answers, and its event.
        """
        if self._is_direct:
            stack = [(layer, x) for layer in self._layers]
        else:
            with refusing(self.model):
                opinion.guess = self.model.predict_one(dict(x))  # River may change it in place
            if isinstance(self.model, ActiveLearningClassifier):
                guess, opinion.wants_label = opinion.guess
                opinion.guess = None if isinstance(guess, dict) else guess  # River's "no class yet"
            stack = list(layers(self.model, x))
            if isinstance(stack[0][0], Decider):  # River's wrappers answer from probabilities
                opinion.guess = prediction_of(*stack[0])
        for model, x in stack:
            if not {Abstain, EpistemicSampler}.intersection(type(model).__mro__):
                break
            if isinstance(model, Abstain) and (opinion.guess is None or awaited):
                review = model.review_one(x, awaited=awaited and self.learns)
                opinion.reason = opinion.reason or review.reason
        return model, x

    def _classify(self, opinion: Opinion, model: Classifier, x: Event) -> None:
        """Fill in an opinion from a classifier's quadruple and probabilities."""
        classes, label = classes_of(model), self.subject.positive
        if label is None and classes.labels:
            label = classes.default
        opinion.label = label
        opinion.uncertainty = quadruple = model.predict_quadruple_one(x, label)
        if self._is_direct or (opinion.reason and opinion.guess is None):
            # Between two classes the prediction follows the preference, so it needs no second call.
            # A Threshold predicts from the probability, which need not be on the preferred side.
            is_pair = len(classes.labels) == 2 and label in classes.numbers
            if is_pair and model is self._layers[-1] and quadruple[0] != quadruple[1]:
                opinion.guess = (
                    label if quadruple[0] else classes.labels[classes.labels[0] == label]
                )
            else:
                opinion.guess = prediction_of(model, x)
        probabilities = model.predict_proba_one(x) if self._is_bare else probabilities_of(model, x)
        if len(probabilities) > 1 and classes.labels:  # else it has no two classes to choose from
            opinion.probabilities = probabilities
            opinion.probability = probabilities.get(opinion.guess if label is None else label)
            opinion.about, opinion.chance = forecast(probabilities, label)
        if "interval" in self.extras:
            opinion.interval = model.predict_interval_one(x, label)


def _overrule(opinion: Opinion, reasons: dict[Hashable, str]) -> None:
    """Turn an opinion into "I don't know", because the case's values do not fit together."""
    opinion.unfamiliar = opinion.noticed = reasons | (opinion.unfamiliar or {})
    if isinstance(opinion.uncertainty, Band):
        opinion.uncertainty = Band(-math.inf, math.inf, opinion.uncertainty.aleatoric, math.inf)
    else:
        from river import conf  # slow to import

        opinion.uncertainty, opinion.reason = IGNORANCE, "epistemic"
        opinion.interval = conf.Interval(0.0, 1.0)


def _check_target(y: Any) -> None:
    """Refuse a target that a regressor could not learn."""
    try:
        read_number("target", y)
    except (ValueError, TypeError):
        raise LabelError(f"the target must be a finite number; got {show(y)}") from None


def _estimate(possibility: Any) -> tuple[float, Band]:
    lower, upper = Mood.cut(possibility, ALPHA)  # as a pair: River's Interval is slow to import
    parts = lower, upper, possibility.aleatoric, possibility.epistemic
    return float(possibility.mean), Band(*map(float, parts))
