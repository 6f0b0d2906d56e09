"""Late labels, for the models that steer by the answer that each case really got."""

from typing import Any

from online_poss.base.learner import Learner, first_answer, recall
from online_poss.decision.unwrap import layers
from online_poss.features.values import Event


def first_answers(model: Any, x: Event) -> list[Any] | None:
    """What to keep with a case for `learn_late`, as plain data; None if nothing is needed.

    Call it once, just after the case's prediction, and both through `awaiting_label`.
    """
    answers = [
        (type(layer).__name__, first_answer(layer, event))
        for layer, event in layers(model, x)
        if isinstance(layer, Learner)
    ]
    while answers and answers[-1][1] is None:
        answers.pop()
    return answers or None


def learn_late(model: Any, x: Event, y: Any, answers: list[Any] | None, **kwargs: Any) -> None:
    """`learn_one` for a case whose `first_answers` were kept.

    Wrappers may have been put on or taken off since, so each answer goes to one of its own kind.
    """
    unclaimed, pairs = list(answers or ()), []
    for layer, _ in layers(model) if unclaimed else ():
        kinds = [kind for kind, _ in unclaimed]
        if type(layer).__name__ in kinds:
            pairs.append((layer, unclaimed.pop(kinds.index(type(layer).__name__))[1]))
    recall(pairs, lambda: model.learn_one(x, y, **kwargs))
