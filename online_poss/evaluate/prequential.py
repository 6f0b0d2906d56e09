"""Predict, then learn, one event at a time."""

import datetime
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sized
from typing import Any

import numpy as np

from online_poss.decision.unwrap import layers, nominal_attributes_of, unwrap
from online_poss.evaluate.steps import Run, Step, StepQueue
from online_poss.features.values import Event, is_missing, plain
from online_poss.stream.answers import is_regressor, learner
from online_poss.stream.extras import read_extras
from online_poss.stream.loop import Loop
from online_poss.stream.patients.keys import KeyFinder
from online_poss.stream.patients.options import PatientOptions
from online_poss.stream.patients.ward import StayTracker
from online_poss.stream.troubles import Troubles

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
    patient: Hashable = None,
    time: Hashable = None,
    outcome: str = "stay",
    horizon: Any = None,
    long: tuple[Hashable, Hashable] | None = None,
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
    patient, time, outcome, horizon, long
        Keys of `x`, and the kind of label, as in `LiveStream`. A step comes once its label is
        known, with that label as its `y`; or with None if it cannot be scored. A row that only
        brings an outcome gives no step. `Run.summary()` has the scores by patient.

    Examples
    --------
    >>> from online_poss import Abstain, TableClassifier, datasets
    >>> prequential(datasets.ChestPain(seed=1), Abstain(TableClassifier()), delay=30).finish()
    Accuracy 93.11% at coverage 84.74%, over 1,199 labelled events
    """
    if is_regressor(unwrap(model)[0]) and label is None:
        raise TypeError(
            "prequential scores classes; for a regressor's errors, use LiveStream or River's "
            "progressive_val_score"
        )
    if progress:
        stream = _with_progress_bar(stream)
    names = read_extras(extras) or []
    queue = StepQueue(names)
    loop = Loop(model, label, Troubles(), queue, extras=names)
    loop.subject.settled = True
    columns = PatientOptions(patient, time, outcome, horizon, long)
    columns.check()
    ward = None if patient is None else StayTracker(loop, columns, math.inf, keeps_all=True)
    if ward is None or outcome == "row":
        return Run(_steps(stream, loop, ward, queue, moment, delay), extras=names, ward=ward)
    if delay is not None:
        raise ValueError("a stay's labels come when it ends, so a delay needs outcome='row'")
    return Run(_steps_of_stays(stream, loop, ward, queue), extras=names, ward=ward)


def _steps(
    stream: Stream, loop: Loop, ward: StayTracker | None, queue: StepQueue, moment: Any, delay: Any
) -> Iterator[Step]:
    """Replay events that each have their own label."""
    from river.stream import simulate_qa  # slow to import

    # The replay marks a question by a label of None, so each true label travels in a box.
    boxed = ((x, (y, *arguments)) for x, y, *arguments in stream)
    wait = (lambda x, box: delay(x, box[0])) if callable(delay) else delay
    waiting, clocks, keys, awaited = dict[int, Any](), None, KeyFinder(), delay is not None
    x: Any
    opinion: Any
    for event, given, box in simulate_qa(boxed, moment, wait):
        if box is None:
            x, case = dict(given), (event, given)
            visit = ward and ward.read(x)
            clocks = _clocks(loop.model, x, moment, delay) if clocks is None else clocks
            x = {name: x[name] for name in x if name not in clocks} if clocks else x
            if ward and visit:
                x, opinion = ward.process(visit, x, None, case, awaited=awaited)
            else:
                x, opinion = loop.process(x, None, case, awaited=awaited)
            if awaited:
                loop.hold(x, opinion)
            waiting[event] = x, opinion
            continue
        (x, opinion), (y, *arguments) = waiting.pop(event), box
        if is_missing(y):
            queue.add_outcome(opinion, y := None)
        else:
            (ward or loop).conclude(x, y, opinion, **dict(*arguments))
        if not ward and (hint := keys.add(x, y)):
            loop.troubles.notify(hint)
        yield from queue.drain()
    loop.subject.check_met()


def _steps_of_stays(
    stream: Stream, loop: Loop, ward: StayTracker, queue: StepQueue
) -> Iterator[Step]:
    """Replay rows whose labels come from their stays."""
    for event, (given, y, *arguments) in enumerate(stream):
        if dict(*arguments):
            raise ValueError(f"a stay weighs its own rows, so they take no arguments: {arguments}")
        visit = ward.read(x := dict(given))
        ward.process(visit, x, None if is_missing(y) else plain(y), (event, given))
        yield from queue.drain()
    ward.finish()
    for hint in ward.hints():
        loop.troubles.notify(hint)
    ward.abandon()
    yield from queue.drain()
    loop.subject.check_met()


def _clocks(model: Any, x: Event, moment: Any, delay: Any) -> set[Hashable]:
    """Return the dates and durations that only time the replay, which the model would refuse."""
    now = moment(x) if callable(moment) else None
    named = [name for name in (moment, delay) if isinstance(name, str)]
    names = {n for n in x if isinstance(x[n], _TIMES) and (n in named or x[n] is now)}
    if not names:
        return names
    names -= set(nominal_attributes_of(learner(model)))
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
