"""The steps of a run, and their scores."""

import collections
import operator
from collections.abc import Hashable, Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Self

from online_poss.features.values import Event
from online_poss.metrics.scores import Scores, figures, scored_class, share
from online_poss.metrics.tally import Tally, forecast
from online_poss.possibility.quadruple import Quadruple
from online_poss.stream.answers import Detailed, Opinion
from online_poss.stream.extras import EXTRAS, read_extras
from online_poss.stream.patients.ward import StayTracker
from online_poss.table import Table


class _Fields(NamedTuple):
    event: int  # its place in the stream, from 0
    x: Event
    y: Any
    prediction: Any
    quadruple: Quadruple


class Step(Detailed, _Fields):
    """One event of a run, with the answer that was given before its label was known.

    It unpacks as `(event, x, y, prediction, quadruple)`. The rest are attributes alone.

    Attributes
    ----------
    label
        The class that the quadruple, the probability and the interval are about; None for the
        predicted class.
    probability, probabilities
        Of that class, and of each class. None and empty until the model knows two classes.
    interval, unfamiliar
        From `predict_interval_one` and `unfamiliar_one`, if they were among the run's `extras`.
    patient, time, repeats
        In a run with patients: the row's own, and how many earlier steps of its stay had its `y`.
    """

    label: Hashable = None
    probability: float | None = None
    probabilities: Mapping[Any, float] = MappingProxyType({})
    interval: Any = None
    unfamiliar: dict[Hashable, str] | None = None
    patient: Hashable = None
    time: Any = None
    repeats: int = 0

    @property
    def correct(self) -> bool | None:
        """Whether the prediction was right; None where there was no answer, or no label."""
        return (
            None if self.prediction is None or self.y is None else bool(self.prediction == self.y)
        )


class StepQueue:
    """Turns the results of a `Loop` into steps. Each opinion's `id` is its place and its `x`."""

    def __init__(self, extras: list[str]) -> None:
        self.events = 0
        self._details = ["label", "probability", "probabilities", "patient", "time", *extras]
        self._steps: collections.deque[Step] = collections.deque()

    def add_answer(self, opinion: Opinion) -> None:
        self.events = opinion.event

    def add_outcome(self, opinion: Opinion, y: Any, repeats: int = 0) -> None:
        step = Step._make((*opinion.id, y, opinion.prediction, opinion.uncertainty))
        for name in self._details:
            if (value := getattr(opinion, name)) is not None:
                setattr(step, name, value)
        if repeats:
            step.repeats = repeats
        self._steps.append(step)

    def drain(self) -> Iterator[Step]:
        """Hand over the steps so far."""
        while self._steps:
            yield self._steps.popleft()


class StepTally(Tally):
    """Counts steps, and keeps the `label` that the latest event's quadruple was about."""

    def __init__(self) -> None:
        super().__init__()
        self.label: Hashable = None
        self._latest = -1

    def add(self, step: Step) -> None:
        if step.event > self._latest:
            self.label, self._latest = step.label, step.event
        if step.y is not None:
            about, chance = forecast(step.probabilities, step.label)
            self.update([(step.y, step.prediction, about, chance, step.repeats)])


class Run:
    """A prequential run, from `prequential`. Iterate over it for its steps, or `finish` it.

    It keeps no steps, so its memory is bounded. Its scores are those of the steps so far.
    """

    def __init__(
        self,
        steps: Iterable[Step],
        *,
        extras: Iterable[str] | None = None,
        ward: StayTracker | None = None,
    ) -> None:
        self._steps, self._ward = iter(steps), ward
        self._columns = [column for name in read_extras(extras) or () for column in EXTRAS[name]]
        self._tally = StepTally()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Step:
        step = next(self._steps)
        self._tally.add(step)
        return step

    def __repr__(self) -> str:
        return (
            f"Accuracy {self.accuracy:.2%} at coverage {self.coverage:.2%}, "
            f"over {self._tally.scored:,} labelled events"
        )

    @property
    def accuracy(self) -> float:
        """The share of the answers that were right."""
        return share(self._tally.correct, self._tally.predicted)

    @property
    def coverage(self) -> float:
        """The share of the labelled events that were answered."""
        return share(self._tally.predicted, self._tally.scored)

    @property
    def scores(self) -> Scores:
        """All the scores: the confusion matrix, sensitivity, AUC, calibration and the rest."""
        return Scores(self._tally, scored_class(self._tally, self._tally.label))

    def summary(self) -> dict[str, Any]:
        """Return the scores as plain data, with the design effect and the scores by patient."""
        scores = self.scores
        by_patient = self._ward.summary(scores.label) if self._ward else {}
        return {"scored": scores.scored, **figures(scores), **by_patient}

    def finish(self) -> Self:
        """Run to the end of the stream."""
        collections.deque(self, maxlen=0)
        return self

    def to_dataframe(self, library: str = "pandas") -> Any:
        """Run to the end, and give the remaining steps as a frame of "pandas" or "polars"."""
        keys = [n for n in ("patient", "time") if self._ward and getattr(self._ward.options, n)]
        fields, extras = ["event", *keys, "y", "prediction"], self._columns
        read = operator.attrgetter(*fields)
        rows = ((*read(s), *s.quadruple, *(cell(s) for _, _, cell in extras)) for s in self)
        columns = [*fields, *Quadruple._fields, *(name for name, _, _ in extras)]
        return Table(columns, rows).to_dataframe(library)
