"""A synthetic stream, and a loop whose labels come late."""

import collections
import random

from online_poss.decision.backlog import awaiting_label
from online_poss.decision.late import first_answers, learn_late


def graded(size, seed=0):
    """Thirty grades, whose risks rise from nearly none to nearly certain."""
    rng = random.Random(seed)
    grades = [rng.randrange(30) for _ in range(size)]
    return [({"grade": grade}, rng.random() < ((grade + 1) / 31) ** 2) for grade in grades]


def late_run(model, stream, delay):
    """Each prediction with its label, which is learned `delay` events later."""
    held, run = collections.deque(), []
    for x, y in stream:
        run.append((awaiting_label(model.predict_one, x), y))
        held.append((x, y, awaiting_label(first_answers, model, x)))
        if len(held) > delay:
            learn_late(model, *held.popleft())
    return run
