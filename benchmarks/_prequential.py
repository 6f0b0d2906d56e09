"""Accuracy and log loss of any River classifier, with prompt or late labels."""

import math
from typing import Any

from river.stream import simulate_qa

from benchmarks._common import Stream

LEAST = 1e-3  # where the log loss cuts off a probability, as peers give 0 to a new class


def score(model: Any, stream: Stream, delay: int | None = None) -> tuple[float, float]:
    """Accuracy in percent, where no answer is a wrong one, and log loss."""
    said, right, loss = {}, 0, 0.0
    for i, x, y in simulate_qa(stream, None, delay):
        if y is None:
            said[i] = model.predict_one(x), model.predict_proba_one(x)
            continue
        prediction, probabilities = said.pop(i)
        right += prediction == y
        loss -= math.log(max(probabilities.get(y, 0.0), LEAST))
        model.learn_one(x, y)
    return 100 * right / len(stream), loss / len(stream)


def without_gaps(stream: Stream) -> Stream:
    """Missing values as absent keys, which is how River's trees take them."""
    return [({name: v for name, v in x.items() if v is not None}, y) for x, y in stream]
