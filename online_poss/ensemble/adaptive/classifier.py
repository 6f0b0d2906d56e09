"""The classifier that follows change."""

import array
from collections.abc import Hashable
from typing import Any

import numpy as np

from online_poss._jit import Floats, binder
from online_poss.base.classifier import Classifier, classes_of
from online_poss.base.guard import locked
from online_poss.base.learner import check_frame, schema_of
from online_poss.base.receipt import Receipt
from online_poss.decision.delegate import Delegate
from online_poss.decision.unwrap import nominal_attributes_of
from online_poss.ensemble.adaptive import mix, supmin
from online_poss.ensemble.adaptive.calibration import Mixer, calibrate, fill_forecast
from online_poss.ensemble.adaptive.expert import RestartSchedule
from online_poss.ensemble.adaptive.model import AdaptiveModel, Question
from online_poss.features.classes import Classes
from online_poss.features.frames import Frame
from online_poss.features.schema import Schema
from online_poss.features.values import MISSING, Event, is_missing
from online_poss.possibility.quadruple import Quadruple, likelihood_cut, to_parts, widened

_GAP = array.array("d", [MISSING]).tobytes()


class Adaptive(AdaptiveModel, Classifier, model_name="adaptive"):
    """Follows a changing world with no setting, and admits the change.

    It keeps members that differ in memory and in model, and weighs them by their likelihood on
    recent events. Probabilities are their weighted mean. The quadruple is the sup–min over them,
    so plausible members that disagree, or a short memory that takes over, show as epistemic.

    Parameters
    ----------
    model
        One of our classifiers, or a list of them, as templates. By default it mixes forests, a
        stump, nearest neighbours, and the logistic regression that suits the stream's width.
    seed
        Fixes the members' random choices.

    Attributes
    ----------
    drift_detected
        Whether the last call that learned showed a change.

    Examples
    --------
    >>> from online_poss import Coin
    >>> coin, changes = Adaptive(Coin()), []
    >>> for event, flip in enumerate([True] * 1000 + [False] * 30):
    ...     coin.learn_one({}, flip)
    ...     changes += [event] * coin.drift_detected
    >>> coin.predict_one({}), changes
    (False, [1005])

    References
    ----------
    M. Herbster and M. Warmuth, "Tracking the best expert", Machine Learning, 1998.

    E. Page, "Continuous inspection schemes", Biometrika, 1954.
    """

    def __init__(self, model: Any = None, *, seed: int | None = None) -> None:
        self.model = list(model) if isinstance(model, tuple) else model
        self.seed = seed
        self._templates = _templates(self.model)
        blanks = [template.clone() for template in self._templates]
        self._classes = Classes(
            (label for blank in blanks for label in classes_of(blank).labels),  # those of a prior
            binary=any(classes_of(blank).binary for blank in blanks),
        )
        inner = [getattr(template, "model", template) for template in self._templates]
        nominal = nominal_attributes_of(self)
        # It reads each event first, and remembers the ranges that short memories would forget.
        self._schema: Any = Schema(nominal) if not inner or any(map(schema_of, inner)) else None
        self._extrapolates = bool(inner) and all(getattr(m, "extrapolate", True) for m in inner)
        self._shape = None if inner else mix.shape_of(self._schema, 0)
        super().__init__(self._plan(), seed)
        powers = np.ones(len(self._pool.experts))  # given models are not calibrated
        self._mixer = Mixer(self._pool.standings, powers, 0.0 * powers, np.empty((0, 0)))
        self._follow_classes()

    @locked
    def receipt_one(self, x: Event, *, awaited: bool = True) -> Receipt:
        """Return the members' forecasts, by which a late label will score them."""
        forecast = self._ask(x).forecast[:-1]
        with np.errstate(divide="ignore"):
            packed = np.log(forecast).astype("<f2").tobytes()
        return Receipt(forecast=(self._pool.clock, forecast.shape[1], packed))

    def _learn_answered(
        self, x: Event, question: Question, y: Any, w: float, earlier: tuple[float, Floats] | None
    ) -> None:
        number, pool = self._classes.find(y), self._pool
        if question.forecast is None:  # asking has each member check the event
            question = self._ask(x)
        if self._templates and (earlier or number is None):  # the default mix takes any label
            for member in pool.members.values():
                member.model.learn_one(question.x, y, w=0.0)
        if not w:
            return
        answered, forecast = earlier or (pool.clock, question.forecast)
        with self._changing() as warnings:
            self._last, self.drift_detected = None, False
            if number is not None and number < forecast.shape[1]:
                evidence = pool.evidence(w)
                if not self._templates:
                    self._kernel(calibrate)(forecast.tobytes(), forecast.shape[1], number, evidence)
                self.drift_detected = pool.score(forecast[:, number], evidence, answered)
            if question.is_settled and number is not None:
                self._schema.ranges.observe(question.row, w)
            else:
                question.x = self._take_in(x, y, w)
            n_own = len(warnings)
            pool.learn(question.x, y, w, self._schema, warnings)
            if warnings:
                if self._schema and not self._templates:  # theirs concern options that nobody chose
                    del warnings[n_own:]
                warnings[:] = {str(warning): warning for warning in warnings}.values()

    def _take_in(self, x: Event, y: Any, w: float) -> Event:
        """Note an event's features and label, and fit the mix to them. Return the members' form."""
        schema, classes = self._schema, self._classes
        before = len(classes.labels), schema and schema.revision
        classes.add(y)
        if schema:
            row = schema.learn(x, w)  # which may replace the ranges
            schema.ranges.observe(row, w)
        if before != (len(classes.labels), schema and schema.revision):
            self._follow_classes()
            if self._shape and (shape := mix.shape_of(schema, len(classes))) != self._shape:
                self._shape = shape
                self._schema = None if shape in mix.WORDS else schema or Schema()
                for places in self._pool.follow(self._plan()):
                    self._mixer.powers[places], self._mixer.information[places] = 1.0, 0.0
        return self._schema.for_members(x) if self._schema else x

    def _follow_classes(self) -> None:
        """Give the forecast a column for each known class."""
        if self._mixer.forecast.shape != (shape := (self._pool.n_rows, len(self._classes.known))):
            self._mixer = self._mixer._replace(forecast=np.zeros(shape))
            self._kernel = binder(self._mixer)

    def _ask_members(self, question: Question) -> Floats:
        """Return the probability of each class, by its number, in each row of a forecast.

        The next question overwrites it.
        """
        labels, row = self._classes.by_number, question.row if question.is_settled else None
        chances: list[float] = []
        for member in self._pool.members.values():
            chances += member.probabilities(question.x, labels, self._schema, row)
        self._kernel(fill_forecast)(array.array("d", chances).tobytes())
        return self._mixer.forecast

    def _unpack(self, n_columns: int, packed: bytes) -> Floats:
        logs, n_rows = np.frombuffer(packed, "<f2"), self._pool.n_rows - 1
        if len(logs) != n_columns * n_rows:  # another mix gave it, so it scores no class
            return np.empty((n_rows, 0))
        return np.exp(logs.astype(float)).reshape(n_rows, n_columns)

    def _predict(self, x: Event) -> Any:
        return _most_probable(self._answer(x))

    def _proba(self, x: Event) -> dict[Any, float]:
        return self._answer(x) or dict.fromkeys(self._probable_labels(), 0.5)

    def _answer(self, x: Event) -> dict[Any, float]:
        """Return the probabilities for an event whose label may come late, with no receipt."""
        question = self._ask(x)
        self._questions.note(question.key, self._pool.clock, question.forecast.copy())
        return self._chances(question)

    def _quadruple(self, x: Event, label: Hashable, threshold: float) -> Quadruple:
        question, ranked = self._ask(x), self._pool.plausible()
        label, chance = self._subject(question, label)
        plus, minus = supmin.plausibilities(ranked, question.x, label, chance, threshold)
        return widened(to_parts(plus, minus), self._novelty(question))

    def _interval(self, x: Event, label: Hashable, level: float) -> tuple[float, float]:
        question, cut = self._ask(x), likelihood_cut(level)
        label, chance = self._subject(question, label)
        if self._novelty(question) >= cut:
            return 0.0, 1.0
        return supmin.interval(self._pool.plausible(cut), question.x, label, chance, level)

    def _compare(self, x: Event, pairs: list[tuple[Any, Any]]) -> list[Quadruple]:
        if len(pairs) == 1:
            return [self._quadruple(x, pairs[0][0], 0.5)]
        question = self._ask(x)
        duels = supmin.duels(self._pool.plausible(), question.x, pairs, self._chances(question))
        novelty = self._novelty(question)
        return [widened(to_parts(plus, minus), novelty) for plus, minus in duels]

    def _unfamiliar(self, x: Event) -> dict[Hashable, str]:
        if self._schema:
            return dict(self._schema.unfamiliar(x))
        # The first member has all events, or all since they proved to be words.
        return dict(self._pool.members[min(self._pool.members)].model.unfamiliar_one(x))

    def _chances(self, question: Question) -> dict[Any, float]:
        """Return the weighted mean of the members' probabilities."""
        mean = question.forecast[-1].tolist()
        return {label: mean[number] for label, number in self._classes.known.items()}

    def _subject(self, question: Question, label: Hashable) -> tuple[Hashable, float]:
        """Return the class that a question is about, and its probability."""
        chances = self._chances(question)
        if label is None and (label := self._classes.default) is None:
            label = _most_probable(chances)
        return label, chances.get(label, 0.0)

    def _novelty(self, question: Question) -> float:
        """Return how possible any answer is for an event, because it is unlike those seen."""
        if not self._schema or self._extrapolates:
            return 0.0
        ranges, x, row = self._schema.ranges, question.x, question.row
        novelty, has_gap = float(ranges.novelty(row)), row.find(_GAP) >= 0
        if self._shape and has_gap and any(is_missing(x.get(n)) for n in ranges.reasons(row, x)):
            # A sparse member would read the gap as a zero, so here it knows nothing.
            blind = (r for r, member in self._pool.plausible() if not schema_of(member.model))
            novelty = max(novelty, next(blind, 0.0))
        return novelty

    def _plan(self) -> list[RestartSchedule]:
        return mix.around(self._templates) if self._shape is None else mix.default(self._shape)

    def _check_frame(self, frame: Frame, labels: list[Any]) -> None:
        super()._check_frame(frame, labels)
        if self._templates:
            for expert in self._pool.experts:
                if expert.model is not None and not expert.born:
                    check_frame(expert.model, frame, labels)
        elif not self._schema:
            frame.check(Schema())

    def _export(self) -> dict[str, Any]:
        return {
            "schema": self._schema and self._schema.export(),
            "classes": self._classes.labels,
            "shape": self._shape,
            "pool": self._pool.export(),
            "powers": self._mixer.powers,
            "information": self._mixer.information,
            "drift_detected": self.drift_detected,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        if state["schema"] is None:
            self._schema = None
        else:
            self._schema.restore(state["schema"])
        self._classes = Classes(state["classes"], binary=self._classes.binary)
        self._shape, self.drift_detected = state["shape"], state["drift_detected"]
        self._mixer.powers[:], self._mixer.information[:] = state["powers"], state["information"]
        self._follow_classes()
        self._pool.follow(self._plan())
        self._pool.restore(state["pool"])


def _templates(model: Any) -> list[Any]:
    models = [] if model is None else model if isinstance(model, list) else [model]
    if model is not None and not models:
        raise ValueError("Adaptive needs at least one model in its list, or None for the default")
    for template in models:
        kinds = type(template).__mro__  # to isinstance, a River pipeline passes as its last step
        if Classifier not in kinds or Delegate in kinds or Adaptive in kinds:
            raise TypeError(
                f"Adaptive needs classifiers of online_poss; got {type(template).__name__}. "
                "A pipeline, Abstain or Threshold goes around it: Abstain(Adaptive(model))"
            )
    return models


def _most_probable(chances: dict[Any, float]) -> Any:
    return max(chances, key=chances.__getitem__, default=None)
