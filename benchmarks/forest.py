"""The Π-forest beside River's forests, with ten trees each."""

import math
import time
import warnings
from pathlib import Path

import numpy as np
from river import forest

from benchmarks._common import Stream, data_sets, one_hot, shuffled, table
from benchmarks.trees import nominal_names
from online_poss import PiForestClassifier, evaluate

MEASURES = "Accuracy, %", "Log loss", "Area under the risk–coverage curve", "µs an event"


def run(data: Path) -> None:
    warnings.simplefilter("ignore")
    sets = data_sets(data, "trees")
    score(PiForestClassifier(), shuffled(sets[min(sets)]))  # loads the kernels
    found = {name: compare(shuffled(stream)) for name, stream in sets.items()}
    found["**Mean**"] = np.mean(list(found.values()), axis=0)
    for k, measure in enumerate(MEASURES):
        rows = ((name, *scores[:, k].tolist()) for name, scores in found.items())
        table(f"Prequential. {measure}", ("Set", "Π-forest", "AMF", "ARF"), rows)


def compare(stream: Stream) -> np.ndarray:
    """The Mondrian forest needs numbers, so it gets indicators and imputed means."""
    text = nominal_names(stream)
    present = [({name: v for name, v in x.items() if v is not None}, y) for x, y in stream]
    return np.array(
        [
            score(PiForestClassifier(seed=0), stream),
            score(forest.AMFClassifier(n_estimators=10, seed=0), one_hot(stream)),
            score(forest.ARFClassifier(n_models=10, nominal_attributes=text, seed=0), present),
        ]
    )


def score(model, stream: Stream) -> tuple[float, ...]:
    """One pass for all measures, as the peers are slow.

    The time is of `learn_one` and one answer: our quadruple, or River's probabilities.
    """
    ours = isinstance(model, PiForestClassifier)
    answer = model.predict_quadruple_one if ours else model.predict_proba_one
    curve, hits, loss, seconds = evaluate.RejectionCurve(), 0, 0.0, 0.0
    for x, y in stream:
        start = time.perf_counter()
        said = answer(x)
        seconds += time.perf_counter() - start
        chances = model.predict_proba_one(x) if ours else said
        label = model.predict_one(x) if ours else max(chances, key=chances.get, default=None)
        curve.update(said if ours else max(1.0 - chances.get(label, 0.0), 0.0), label == y)
        hits += label == y
        loss -= math.log(max(chances.get(y, 0.0), 1e-15))
        start = time.perf_counter()
        model.learn_one(x, y)
        seconds += time.perf_counter() - start
    n = len(stream)
    return 100 * hits / n, loss / n, curve.risk_area, 1e6 * seconds / n
