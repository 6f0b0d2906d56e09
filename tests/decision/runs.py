"""A synthetic stream, and a loop whose labels come late."""

import collections
import random

from online_poss import Abstain
from online_poss.decision.late import receipt_of, teach


def graded(size, seed=0):
    """Thirty grades, whose risks rise from nearly none to nearly certain."""
    rng = random.Random(seed)
    grades = [rng.randrange(30) for _ in range(size)]
    return [({"grade": grade}, rng.random() < ((grade + 1) / 31) ** 2) for grade in grades]


def awaited_prediction(model, x):
    if isinstance(model, Abstain):
        return model.review_one(x, awaited=True).prediction
    return model.predict_one(x)


def late_run(model, stream, delay):
    """Each prediction with its label, which is learned `delay` events later."""
    held, run = collections.deque(), []
    for x, y in stream:
        run.append((awaited_prediction(model, x), y))
        held.append((x, y, receipt_of(model, x)))
        if len(held) > delay:
            teach(model, *held.popleft())
    return run
