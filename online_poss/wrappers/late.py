"""Late labels, for the models that steer by the answer that each case really got."""

from typing import Any

from online_poss.base.learner import Learner, first_answer, recall
from online_poss.features.values import Event
from online_poss.wrappers.unwrap import layers


def first_answers(model: Any, x: Event) -> list[Any] | None:
    """What to keep with a case for `learn_late`, as plain data; None if nothing is needed.

    Call it just after the case's prediction, before anything else is learned.
    """
    answers = [first_answer(*layer) for layer in layers(model, x) if isinstance(layer[0], Learner)]
    return answers if any(answer is not None for answer in answers) else None


def learn_late(model: Any, x: Event, y: Any, answers: list[Any] | None, **kwargs: Any) -> None:
    """`learn_one` for a case whose `first_answers` were kept."""
    pairs = []
    if answers:
        learners = [layer for layer, _ in layers(model) if isinstance(layer, Learner)]
        # An `Abstain` may have been put on or taken off since, so match them from the inside.
        pairs = list(zip(reversed(learners), reversed(answers), strict=False))[::-1]
    recall(pairs, lambda: model.learn_one(x, y, **kwargs))
