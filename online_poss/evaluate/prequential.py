"""Predict, then learn, one event at a time."""

import collections
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sized
from typing import Any, NamedTuple, Self

from river.active.base import ActiveLearningClassifier

from online_poss.evaluate.table import Table
from online_poss.features.values import Event, is_missing
from online_poss.possibility.quadruple import Quadruple
from online_poss.wrappers.unwrap import predict_quadruple_one, unwrap

Stream = Iterable[tuple[Any, ...]]


class Step(NamedTuple):
    """One event of a run, with the answer that was given before its label was known."""

    event: int  # its place in the stream, from 0
    x: Event
    y: Any
    prediction: Any
    quadruple: Quadruple

    @property
    def correct(self) -> bool | None:
        """None where there was no answer, or no label."""
        return (
            None if self.prediction is None or self.y is None else bool(self.prediction == self.y)
        )


class Score:
    """Accuracy, never without its coverage."""

    def __init__(self) -> None:
        self.labelled = self.answered = self.right = 0

    def add(self, step: Step) -> None:
        self.labelled += step.y is not None
        self.answered += step.correct is not None
        self.right += bool(step.correct)

    @property
    def accuracy(self) -> float:
        return self.right / self.answered if self.answered else math.nan

    @property
    def coverage(self) -> float:
        return self.answered / self.labelled if self.labelled else math.nan


class Run:
    """A prequential run, from `prequential`. Iterate over it for its steps, or `finish` it.

    It keeps no steps, so its memory is bounded. Its scores are those of the steps so far.
    """

    def __init__(self, steps: Iterable[Step]) -> None:
        self._steps = iter(steps)
        self._score = Score()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Step:
        step = next(self._steps)
        self._score.add(step)
        return step

    def __repr__(self) -> str:
        return (
            f"Accuracy {self.accuracy:.2%} at coverage {self.coverage:.2%}, "
            f"over {self._score.labelled:,} labelled events"
        )

    @property
    def accuracy(self) -> float:
        """The share of the answers that were right."""
        return self._score.accuracy

    @property
    def coverage(self) -> float:
        """The share of the labelled events that were answered."""
        return self._score.coverage

    def finish(self) -> Self:
        """Run to the end of the stream."""
        collections.deque(self, maxlen=0)
        return self

    def to_dataframe(self, library: str = "pandas") -> Any:
        """Run to the end, and give the remaining steps as a frame of "pandas" or "polars"."""
        rows = ((step.event, step.y, step.prediction, *step.quadruple) for step in self)
        return Table(("event", "y", "prediction", *Quadruple._fields), rows).to_dataframe(library)


def prequential(
    stream: Stream,
    model: Any,
    *,
    label: Hashable = None,
    moment: str | Callable[[Any], Any] | None = None,
    delay: Any = None,
    progress: bool = False,
) -> Run:
    """Answer each event, then learn it when its label arrives.

    Parameters
    ----------
    stream
        Pairs `(x, y)`, or triples whose last item holds arguments such as `{"w": 2}`. An event
        whose label is missing is answered, but neither scored nor learned.
    model
        One of our classifiers, or a pipeline or wrapper around one. An active learner gets only the
        labels that it asks for.
    label
        The class that the quadruples are about; by default, the model's own choice.
    moment, delay
        As in River's `progressive_val_score`: when each event happens, and how much later its label
        arrives. Steps come in the order of the labels.
    progress
        Show a progress bar on standard error.

    Examples
    --------
    >>> from online_poss import Abstain, TableClassifier, datasets
    >>> prequential(datasets.ChestPain(seed=1), Abstain(TableClassifier()), delay=30).finish()
    Accuracy 93.11% at coverage 84.74%, over 1,199 labelled events
    """
    unwrap(model)
    if progress:
        stream = _with_progress_bar(stream)
    return Run(_steps(stream, model, label, moment, delay))


def _steps(stream: Stream, model: Any, label: Hashable, moment: Any, delay: Any) -> Iterator[Step]:
    from river.stream import simulate_qa  # slow to import

    # The replay marks a question by a label of None, so each true label travels in a box.
    boxed = ((x, (y, *arguments)) for x, y, *arguments in stream)
    wait = (lambda x, box: delay(x, box[0])) if callable(delay) else delay
    is_active = isinstance(model, ActiveLearningClassifier)
    waiting = {}
    for event, x, box in simulate_qa(boxed, moment, wait):
        if box is None:
            quadruple = predict_quadruple_one(model, x, label)
            answer = model.predict_one(x)
            waiting[event] = quadruple, *(answer if is_active else (answer, True))
            continue
        (quadruple, prediction, wanted), (y, *arguments) = waiting.pop(event), box
        y = None if is_missing(y) else y
        if wanted and y is not None:
            model.learn_one(x, y, **dict(*arguments))
        yield Step(event, x, y, prediction, quadruple)


def _with_progress_bar(stream: Stream) -> Stream:
    from rich.console import Console
    from rich.progress import track

    total = len(stream) if isinstance(stream, Sized) else getattr(stream, "n_samples", None)
    return track(stream, "Events", total=total, console=Console(stderr=True))
