"""Time for a quadruple plus an update, beside River's probability plus update."""

import time
import warnings
from pathlib import Path

from benchmarks._common import (
    Stream,
    as_boolean,
    load,
    one_hot,
    river_logistic,
    table,
    time_per_event,
)
from benchmarks._streams import binarised, gaussian
from online_poss import Coin, LogisticRegression, TableClassifier, datasets

QUADRUPLE, PROBABILITY = "predict_quadruple_one", "predict_proba_one"


def run(data: Path) -> None:
    warnings.simplefilter("ignore")
    side_by_side(LogisticRegression(), gaussian(300), gaussian(300))  # loads the kernels
    side_by_side(Coin(), gaussian(300), gaussian(300))
    numbers = gaussian(60_000)
    flags = binarised(numbers)
    rows = []
    for name, model, stream in [
        ("Coin", Coin(), numbers),
        ("Table, yes/no features", TableClassifier(), flags),
        ("Table, a new cell at every event", TableClassifier(), numbers),
        ("Logistic, yes/no features", LogisticRegression(), flags),
        ("Logistic, Gaussian features", LogisticRegression(), numbers),
    ]:
        ours, river = median_run(model, stream, stream, skip=20_000)
        rows.append((name, ours, river, river / ours))
    header = ("Model", "Ours, µs", "River, µs", "Times faster")
    table("Events 20,001 to 60,000 of a synthetic stream with 10 features", header, rows)

    rhc = as_boolean(load(data / "patients" / "rhc.csv.gz"))
    ours, river = median_run(LogisticRegression(), rhc, one_hot(rhc))
    header = ("Model", "Ours, µs", "River, µs", "Times slower")
    table("All of rhc", header, [("Logistic", ours, river, ours / river)])

    newton, cma = (chest_pain_quadruple(solver) for solver in ("newton", "cma"))
    header = ("Stream", "Default, µs", "CMA-ES, µs", "Times faster")
    table("One quadruple", header, [("1,199 synthetic patients", newton, cma, cma / newton)])


def median_run(model, ours: Stream, rivers: Stream, skip: int = 0) -> tuple[float, float]:
    """Return the times of the run whose ratio is the median of five. Single runs differ by 10%."""
    runs = [side_by_side(model.clone(), ours, rivers, skip) for _ in range(5)]
    return sorted(runs, key=lambda times: times[0] / times[1])[2]


def side_by_side(model, ours: Stream, rivers: Stream, skip: int = 0) -> tuple[float, float]:
    """Mean microseconds for an event. The two take turns, so that a busy machine slows both."""
    peer, totals = river_logistic(), [0.0, 0.0]
    for start in range(0, len(ours), 500):
        turn = slice(start, start + 500)
        times = (
            time_per_event(model, QUADRUPLE, ours[turn]),
            time_per_event(peer, PROBABILITY, rivers[turn]),
        )
        if start >= skip:
            totals = [total + t * len(ours[turn]) for total, t in zip(totals, times, strict=True)]
    return totals[0] / (len(ours) - skip), totals[1] / (len(ours) - skip)


def chest_pain_quadruple(solver: str) -> float:
    """Mean microseconds for a quadruple along the stream; CMA-ES is asked at every 40th event."""
    model, times = LogisticRegression(solver=solver, seed=0), []
    for event, (x, y) in enumerate(datasets.ChestPain(seed=0)):
        if solver != "cma" or event % 40 == 1:
            start = time.process_time()
            model.predict_quadruple_one(x)
            times.append(time.process_time() - start)
        model.learn_one(x, y)
    times = times[1:]  # the first search imports cma
    return sum(times) / len(times) * 1e6
