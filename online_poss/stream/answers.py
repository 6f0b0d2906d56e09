"""What is said about one case, by a classifier or by a regressor."""

import dataclasses
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from river import base

from online_poss.base.classifier import classes_of
from online_poss.base.learner import schema_of
from online_poss.base.persistent import Persistent
from online_poss.base.receipt import Receipt
from online_poss.decision.abstain import Abstain
from online_poss.decision.unwrap import has_pipeline, layers
from online_poss.features.schema import Schema

ALPHA = 0.1  # the cut that is a 90% interval


@dataclasses.dataclass(slots=True)
class Opinion:
    """All that a model said about one case. It is kept with the case until the label comes.

    Attributes
    ----------
    event, id, reason, uncertainty, probability, interval, unfamiliar, patient, time
        As in `Answer`.
    guess
        The best prediction, even if there is a reason to withhold it.
    about, chance
        The class whose probability is scored, and that probability.
    receipt
        What the model needs to know of its own answer when it learns the label.
    label, probabilities
        The class that the quadruple is about, and the probability of each class.
    noticed
        The unfamiliar values that the monitor counts. There are none during its warm-up.
    group
        The value by which the case's scores are also kept.
    wants_label
        False if an active learner has not asked for the label.
    """

    event: int
    guess: Any = None
    reason: str | None = None
    about: Hashable = None
    chance: float | None = None
    uncertainty: Any = None
    receipt: Receipt | None = None
    id: Any = None
    label: Hashable = None
    probability: float | None = None
    probabilities: Mapping[Any, float] | None = None
    interval: Any = None
    unfamiliar: dict[Hashable, str] | None = None
    noticed: dict[Hashable, str] | None = None
    group: Hashable = None
    wants_label: bool = True
    patient: Hashable = None
    time: Any = None

    @property
    def prediction(self) -> Any:
        return None if self.reason else self.guess

    def export(self) -> list[Any]:
        """Return what learning and scoring need, as a flat list."""
        receipt = tuple(self.receipt) if self.receipt and any(self.receipt) else None
        chance = self.probability if self.about is None else self.chance
        return [self.event, self.guess, self.reason, self.about, chance, *self.uncertainty, receipt]

    @classmethod
    def restored(cls, values: Sequence[Any]) -> Self:
        event, guess, reason, about, chance, *parts, receipt = values
        opinion = cls(event, guess, reason, about, chance, parts, receipt and Receipt(*receipt))
        if about is None:  # no class is scored, and the probability is that of the guess
            opinion.chance, opinion.probability = None, chance
        return opinion


class Detailed:
    """Gives a named tuple attributes beyond its fields, which `_replace` and `_asdict` keep."""

    def __new__(cls, *values: Any, **named: Any) -> Self:
        details = {name: named.pop(name) for name in list(named) if name in cls.__annotations__}
        self = super().__new__(cls, *values, **named)
        vars(self).update(details)
        return self

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | vars(self)  # type: ignore[misc]

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**self._asdict() | changes)

    __replace__ = _replace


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


class Answer(Detailed, _Fields):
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
    patient, time
        As the row gave them, if the stream has them.
    """

    probability: float | None = None
    interval: Any = None
    unfamiliar: dict[Hashable, str] | None = None
    patient: Hashable = None
    time: Any = None


def core(model: Any) -> Any:
    """Return the outermost layer of a model that is not an `Abstain`."""
    return next(layer for layer, _ in layers(model) if not isinstance(layer, Abstain))


def is_regressor(model: Any) -> bool:
    return isinstance(model, Persistent) and isinstance(model, base.Regressor)


def labels_of(model: Any) -> list[Hashable]:
    """Return the labels that a classifier has learned, inside any wrappers."""
    return [] if is_regressor(learner(model)) else list(classes_of(learner(model)).labels)


def features_of(model: Any) -> list[Any]:
    """Return the features that a model has met, inside any wrappers."""
    schema = schema_of(learner(model))
    return list(schema.features) if schema else []


def input_schema(model: Any) -> Schema | None:
    """Return the schema that reads a stream's columns; None if a pipeline changes them first."""
    return None if has_pipeline(model) else schema_of(learner(model))


def forms_of(model: Any) -> list[list[Any]]:
    """Return what a model knows of the units of its features, as `LabValues` takes it."""
    reader = _reader_of(model)
    return [] if reader is None else reader.lab.export()


def is_numeric_in(model: Any, name: Hashable) -> bool | None:
    """Return whether a model takes a feature for numeric; None if that is not settled.

    A pipeline gets False, so that text reaches it as it is.
    """
    reader = _reader_of(model)
    return False if reader is None else reader.is_numeric(name)


def _reader_of(model: Any) -> Any:
    """Return the schema, or a sparse model's vocabulary, that reads a stream's columns."""
    vocabulary = None if has_pipeline(model) else getattr(learner(model), "_vocabulary", None)
    return input_schema(model) or vocabulary


def learner(model: Any) -> Any:
    """Return the model that does the learning, inside any wrappers."""
    *_, (innermost, _) = layers(model)
    return innermost
