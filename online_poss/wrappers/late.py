"""Late labels, for the models that steer by the answer that each case really got."""

from collections.abc import Iterator
from typing import Any

from online_poss.base.learner import Learner, first_answer, recall
from online_poss.features.values import Event
from online_poss.wrappers.delegate import Delegate
from online_poss.wrappers.unwrap import unwrap


def first_answers(model: Any, x: Event) -> list[Any] | None:
    """What to keep with a case for `learn_late`, as plain data; None if nothing is needed."""
    answers = [first_answer(layer, event) for layer, event in _layers(model, x)]
    return answers if any(answer is not None for answer in answers) else None


def learn_late(model: Any, x: Event, y: Any, answers: list[Any] | None, **kwargs: Any) -> None:
    """`learn_one` for a case whose `first_answers` were kept."""
    layers = [layer for layer, _ in _layers(model, None)] if answers else []
    # If the wrappers have been changed since, the answers are of no use to them.
    pairs = (
        list(zip(layers, answers, strict=True)) if answers and len(layers) == len(answers) else []
    )
    recall(pairs, lambda: model.learn_one(x, y, **kwargs))


def _layers(model: Any, x: Event | None) -> Iterator[tuple[Learner, Any]]:
    """Our models from the outermost in, each with `x` as it gets it."""
    while True:
        model, x = unwrap(model, x)
        if isinstance(model, Learner):
            yield model, x
        if not isinstance(model, Delegate):
            return
        model = model.model
