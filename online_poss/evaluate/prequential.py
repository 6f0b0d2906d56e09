"""Predict, then learn, one event at a time."""

import datetime
from collections.abc import Callable, Hashable, Iterable, Iterator, Sized
from typing import Any

import numpy as np

from online_poss.decision.unwrap import layers, unwrap
from online_poss.evaluate.steps import Run, Step, StepQueue
from online_poss.features.notices import warn
from online_poss.features.values import Event, is_missing
from online_poss.stream.answers import Opinion
from online_poss.stream.extras import named_label, read_extras
from online_poss.stream.loop import Loop
from online_poss.stream.subject import Subject

Stream = Iterable[tuple[Any, ...]]

_TIMES = datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64


def prequential(
    stream: Stream,
    model: Any,
    *,
    label: Hashable = None,
    moment: str | Callable[[Any], Any] | None = None,
    delay: Any = None,
    progress: bool = False,
    extras: Iterable[str] | None = None,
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
        arrives. Steps come in the order of the labels. A model that steers by its own answers is
        handed the one that the event really got. A date or duration that only serves as the moment
        or the delay is kept from the model.
    progress
        Show a progress bar on standard error.
    extras
        Any of "probability", "interval" and "unfamiliar": further columns of `Run.to_dataframe`.
        A step has the last two only if they are named here.

    Examples
    --------
    >>> from online_poss import Abstain, TableClassifier, datasets
    >>> prequential(datasets.ChestPain(seed=1), Abstain(TableClassifier()), delay=30).finish()
    Accuracy 93.11% at coverage 84.74%, over 1,199 labelled events
    """
    unwrap(model)
    if progress:
        stream = _with_progress_bar(stream)
    names = read_extras(extras) or []
    subject = Subject(model, named_label(model) if label is None else label, warn)
    subject.settled = True
    queue = StepQueue(names)
    loop = Loop(model, subject, queue, extras=names)
    return Run(_steps(stream, loop, queue, moment, delay), extras=names)


def _steps(stream: Stream, loop: Loop, queue: StepQueue, moment: Any, delay: Any) -> Iterator[Step]:
    from river.stream import simulate_qa  # slow to import

    # The replay marks a question by a label of None, so each true label travels in a box.
    boxed = ((x, (y, *arguments)) for x, y, *arguments in stream)
    wait = (lambda x, box: delay(x, box[0])) if callable(delay) else delay
    waiting, clocks = dict[int, Opinion](), None
    for event, given, box in simulate_qa(boxed, moment, wait):
        if clocks is None:
            clocks = _clocks(loop.model, given, moment, delay)
        x = {name: given[name] for name in given if name not in clocks} if clocks else given
        if box is None:
            waiting[event] = opinion = loop.ask(x, awaited=delay is not None)
            if delay is not None:
                loop.hold(x, opinion)
            loop.count(x, opinion)
            continue
        opinion, (y, *arguments) = waiting.pop(event), box
        opinion.id = given
        if is_missing(y):
            queue.add_outcome(opinion, None)
        else:
            loop.conclude(x, y, opinion, **dict(*arguments))
        yield from queue.drain()


def _clocks(model: Any, x: Event, moment: Any, delay: Any) -> set[Hashable]:
    """The features that time the replay, and that the model would get but could not use."""
    now = moment(x) if callable(moment) else None
    named = [name for name in (moment, delay) if isinstance(name, str)]
    names = {n for n in x if isinstance(x[n], _TIMES) and (n in named or x[n] is now)}
    if not names:
        return names
    *_, (learner, _) = layers(model)
    names -= set(getattr(learner, "nominal_attributes", None) or ())
    try:
        *_, (_, x) = layers(model, x)
    except TypeError:  # a transformer cannot use them either
        return names
    return {name for name in names if isinstance(x.get(name), _TIMES)}


def _with_progress_bar(stream: Stream) -> Stream:
    from rich.console import Console
    from rich.progress import track

    total = len(stream) if isinstance(stream, Sized) else getattr(stream, "n_samples", None)
    return track(stream, "Events", total=total, console=Console(stderr=True))
