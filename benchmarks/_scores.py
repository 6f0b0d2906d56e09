"""Prequential scores that treat our models and River's alike."""

import math
import statistics

from benchmarks._common import Stream
from online_poss import evaluate


def log_loss(model, stream: Stream) -> float:
    losses = []
    for x, y in stream:
        losses.append(-math.log(max(model.predict_proba_one(x).get(y, 0.0), 1e-15)))
        model.learn_one(x, y)
    return statistics.mean(losses)


def rejection_curve(model, stream: Stream) -> evaluate.RejectionCurve:
    """Ours are ranked by total uncertainty and River's by probability. No answer is an error."""
    curve = evaluate.RejectionCurve()
    for x, y in stream:
        if hasattr(model, "predict_quadruple_one"):
            doubt = model.predict_quadruple_one(x)
        else:
            doubt = 1.0 - min(max(model.predict_proba_one(x).values(), default=0.0), 1.0)
        curve.update(doubt, model.predict_one(x) == y)
        model.learn_one(x, y)
    return curve
