"""Many classes from a binary model."""

import copy
from collections.abc import Hashable, Iterator
from typing import Any

from online_poss.base.classifier import Classifier
from online_poss.base.learner import check_frame, schema_of
from online_poss.decision.delegate import Delegate, WrappingClassifier
from online_poss.decision.unwrap import layers, nominal_attributes_of
from online_poss.ensemble.tournament import Tournament
from online_poss.features import ranges
from online_poss.features.classes import Classes
from online_poss.features.frames import Frame
from online_poss.features.notices import FeatureWarning, gathered_warnings, warn
from online_poss.features.schema import Schema, with_marked_categories
from online_poss.features.values import Code, Event, check_event, show
from online_poss.linear.logistic import BaseLogistic, LogisticRegression
from online_poss.linear.width import too_wide
from online_poss.possibility.quadruple import IGNORANCE, Quadruple, likelihood_cut, widened
from online_poss.sparse.logistic import SparseLogisticRegression, nominal_names

MAX_CLASSES = 50  # which need 1,275 copies of the model
_WIDE = "wide"  # among the warnings given


class Pairwise(WrappingClassifier):
    """Many classes from a binary model, with one copy of it for each pair of classes.

    Each class also keeps a copy that has learned that class alone. A pair starts from it when its
    second class appears, so no early event is lost.

    Against the rest, a class is as plausible as it is against its strongest rival, and the rest are
    as plausible as their most plausible member is against it. At a threshold other than ½ the
    question is about the class's probability among all classes.

    Parameters
    ----------
    model
        One of our classifiers, as a template; put any pipeline around the `Pairwise`. Its
        `max_size` and `half_life` apply to each copy, which counts only its own classes' events.
        `Abstain` and `Threshold` go around it too: inside it, they do not decide its answers.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> model = Pairwise(LogisticRegression())
    >>> segments = datasets.ImageSegments().take(300)
    >>> evaluate.progressive_val_score(segments, model, metrics.Accuracy())
    Accuracy: 85.95%

    References
    ----------
    D. Price, S. Knerr, L. Personnaz and G. Dreyfus, "Pairwise neural network classifiers with
    probabilistic outputs", NIPS 1994.
    """

    def __init__(self, model: Any) -> None:
        if Classifier not in type(model).__mro__:
            raise TypeError(
                f"Pairwise needs a classifier of online_poss; got {type(model).__name__}. "
                "A pipeline goes around it: transformer | Pairwise(model)"
            )
        _check_labels_inside(model)
        self._template = model
        self._classes = Classes()
        # The schema reads each event first, so that no copy refuses what another has learned. Its
        # cost grows with all the features ever met, so sparse copies check an event themselves.
        nominal, half_life = nominal_attributes_of(model), getattr(model, "half_life", None)
        is_sparse = isinstance(_unwrapped(model), SparseLogisticRegression)
        self._schema: Any = None if is_sparse else Schema(nominal, half_life=half_life)
        self._alone: list[Classifier] = []
        self._pairs: dict[tuple[int, int], Classifier] = {}  # True is the earlier class
        self._warned: list[str] = []
        self._settings: dict[str, Any] = {}  # the mutable options that the copies have

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": LogisticRegression()}

    @property
    def model(self) -> Any:
        """The template. Its mutable options can be changed, and the copies follow."""
        return self._template

    @model.setter
    def model(self, model: Any) -> None:
        if self._classes.labels:
            raise ValueError("a Pairwise that has learned keeps its model; only options can change")
        Pairwise.__init__(self, model)

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"model"}

    @property
    def _wrapped_model(self) -> Any:
        return self.model

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Event, y: Any, *, w: float = 1.0, **kwargs: Any) -> None:
        if kwargs:  # River asks wrappers to take them, but none of our models has any
            raise TypeError(f"learn_one got unexpected arguments: {', '.join(kwargs)}")
        super().learn_one(x, y, w=w)

    def _learn(self, x: Event, y: Any, w: float) -> None:
        if (number := self._classes.find(y)) is None:
            self._check_room([y])
        schema, event = self._schema, self._read(x)[0]
        for model in () if schema else self._alone:
            model.learn_one(event, True, w=0.0)
        if not w:
            return
        with self._changing():
            if schema:
                revision = schema.revision
                packed = schema.learn(x, w)  # which may replace the ranges
                schema.ranges.observe(packed, w)
                if number is None or schema.revision != revision:
                    self._warn_of_width()
                    event = self._read(x)[0]
            with gathered_warnings() as warnings:
                self._teach(event, self._meet(y) if number is None else number, w)
            # Each copy has the same to say, and our own schema has spoken for theirs.
            for warning in warnings:
                is_said = schema and isinstance(warning, FeatureWarning)
                if not (is_said or str(warning) in self._warned):
                    self._warned.append(str(warning))
                    warn(warning)

    def _predict(self, x: Event) -> Any:
        tournament, labels = self._tournament(x)[0], self._classes.by_number
        return labels[tournament.leader()] if labels else None

    def _proba(self, x: Event) -> dict[Any, float]:
        shares = self._tournament(x)[0].probabilities()
        return {label: shares[number] for label, number in self._classes.known.items()}

    def _quadruple(self, x: Event, label: Hashable, threshold: float) -> Quadruple:
        tournament, novelty = self._tournament(x)
        if not self._classes.labels:
            return IGNORANCE
        return widened(tournament.against_rest(label, threshold), novelty)

    def _interval(self, x: Event, label: Hashable, level: float) -> tuple[float, float]:
        tournament, novelty = self._tournament(x)
        if not self._classes.labels or novelty >= likelihood_cut(level):
            return 0.0, 1.0
        return tournament.interval(label, level)

    def _compare(self, x: Event, pairs: list[tuple[Any, Any]]) -> list[Quadruple]:
        (tournament, novelty), number = self._tournament(x), self._classes.known
        return [widened(tournament.duel(number[a], number[b]), novelty) for a, b in pairs]

    def _unfamiliar(self, x: Event) -> dict[Hashable, str]:
        if self._schema:
            return super()._unfamiliar(x)
        event = self._read(x)[0]
        first, *others = (model.unfamiliar_one(event) for model in self._alone or [self.model])
        return {name: why for name, why in first.items() if all(name in found for found in others)}

    def _tournament(self, x: Event) -> tuple[Tournament, float]:
        """Return the copies' answers about an event, and its novelty."""
        event, novelty = self._read(x)
        return Tournament(event, self._classes, self._judge), novelty

    def _judge(self, a: int, b: int) -> Classifier | None:
        """Return the copy for two classes, in which True is the earlier; None if both are new."""
        first, second = (a, b) if a < b else (b, a)
        if first >= len(self._alone):
            return None
        return self._pairs.get((first, second), self._alone[first])

    def _read(self, x: Event) -> tuple[Event, float]:
        """Check an event, and give it as the copies take it, with its novelty.

        Its categories are all written as text, since a copy that first met a number among a
        feature's categories would take the feature for numeric.
        """
        self._follow_template()
        if schema := self._schema:
            packed = schema.read(x)
            trusted = getattr(self.model, "extrapolate", True)
            return schema.for_members(x), 0.0 if trusted else schema.ranges.novelty(packed)
        check_event(x)
        if len(self._alone) < 2:  # then an answer may ask no copy, which would check the event
            self.model.unfamiliar_one(x)
        nominal = {name for name in x if isinstance(x[name], Code)}
        for model in self._alone:
            nominal.update(filter(x.__contains__, nominal_names(_unwrapped(model))))
        return with_marked_categories(x, nominal), 0.0

    def _follow_template(self) -> None:
        """Pass on any option that has been changed in the template."""
        settings = _settings_of(self.model)
        if isinstance(self.model, BaseLogistic):
            settings["extrapolate"] = True  # a value is strange only if no class has had its like
        if settings != self._settings:
            for model in [*self._alone, *self._pairs.values()]:
                model.mutate(settings)
            self._settings = settings

    def _meet(self, y: Any) -> int:
        number = self._classes.add(y)
        for earlier, alone in enumerate(self._alone):
            self._pairs[earlier, number] = copy.deepcopy(alone)
        self._alone.append(self.model.clone())
        self._alone[-1].mutate(self._settings)
        return number

    def _teach(self, x: Event, number: int, w: float) -> None:
        self._alone[number].learn_one(x, True, w=w)
        for other in range(len(self._alone)):
            if other != number:
                self._pairs[min(number, other), max(number, other)].learn_one(
                    x, number < other, w=w
                )

    def _warn_of_width(self) -> None:
        if not isinstance(self.model, BaseLogistic) or _WIDE in self._warned:
            return
        if reason := too_wide(self._schema, len(self._classes) + 1):
            self._warned.append(_WIDE)
            warn(
                FeatureWarning(
                    f"{reason}, once for each class; for words and other wide input, use "
                    "Pairwise(SparseLogisticRegression())"
                )
            )

    def _check_room(self, labels: list[Any]) -> None:
        met = list(dict.fromkeys([*self._classes.labels, *labels]))
        if len(met) > MAX_CLASSES:
            raise ValueError(
                f"the label {show(met[MAX_CLASSES])} is past Pairwise's limit of {MAX_CLASSES} "
                "classes, as it keeps a model for each pair; a tree takes more"
            )

    def _check_frame(self, frame: Frame, labels: list[Any]) -> None:
        super()._check_frame(frame, labels)
        self._check_room(labels)
        for model in () if self._schema else self._alone or [self.model]:
            check_frame(model, frame, [])

    def _export(self) -> dict[str, Any]:
        return {
            "schema": self._schema and self._schema.export(),
            "classes": self._classes.labels,
            "alone": self._alone,
            "warned": self._warned,
            "pairs": [[a, b, model] for (a, b), model in self._pairs.items()],
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._classes = Classes(state["classes"])
        self._alone, self._warned = list(state["alone"]), list(state["warned"])
        self._pairs = {(a, b): model for a, b, model in state["pairs"]}
        if self._schema:
            self._schema.restore(state["schema"])
            if state["schema"]["ranges"] is None:  # format 1 had none
                self._pool_ranges()

    def _pool_ranges(self) -> None:
        """Take the ranges from the copies that have each learned one class."""
        ours = self._schema.ranges.table
        for schema in filter(None, map(schema_of, self._alone)):
            for name in schema.positions.keys() & self._schema.positions.keys():
                theirs = schema.ranges.table[:, schema.positions[name]]
                ranges.pool(ours[:, self._schema.positions[name]], theirs)


def _settings_of(model: Any) -> dict[str, Any]:
    """Return the mutable options of a model, and those of any model inside it, for `mutate`."""
    values = [(name, getattr(model, name)) for name in model._mutable_attributes]
    # A `Threshold` gives up its risk only once it has a sensitivity, so None comes last.
    values.sort(key=lambda pair: pair[1] is None)
    return {name: _settings_of(value) if name == "model" else value for name, value in values}


def _check_labels_inside(model: Any) -> None:
    """Refuse a `Threshold` on a named class of a binary model, which could learn no pair."""
    for layer, _ in layers(model):
        if getattr(layer, "label", None) not in (None, False, True) and not layer._multiclass:
            raise TypeError(
                "put the Threshold outside Pairwise: the models inside know their two classes as "
                f"True and False, and never meet {show(layer.label)}"
            )


def _unwrapped(model: Any) -> Any:
    """Return the model inside any decision wrappers."""
    return _unwrapped(model.model) if Delegate in type(model).__mro__ else model
