"""Accuracy and log loss of any River classifier, with prompt or late labels."""

import math
from collections.abc import Mapping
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
        loss += log_loss(probabilities, y)
        model.learn_one(x, y)
    return 100 * right / len(stream), loss / len(stream)


def log_loss(probabilities: Mapping[Any, float], y: Any) -> float:
    return -math.log(max(probabilities.get(y, 0.0), LEAST))


def for_peers(stream: Stream) -> Stream:
    """Gaps as absent keys, and categories as numbers, which keeps River's trees in Rust."""
    texts = sorted({v for x, _ in stream for v in x.values() if isinstance(v, str)})
    codes = {text: code for code, text in enumerate(texts)}
    return [({n: codes.get(v, v) for n, v in x.items() if v is not None}, y) for x, y in stream]
