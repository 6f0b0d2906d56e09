"""How fast the trees are beside River's, and how their cost grows."""

import gc
import time
import warnings
from pathlib import Path

import numpy as np
from river import tree as river_tree
from river.datasets import synth

from benchmarks._common import Stream, race, table, time_per_event
from benchmarks._streams import gaussian
from benchmarks.regression import river_regressor
from benchmarks.scaling import CHUNK, frames, held
from benchmarks.speed import PROBABILITY, QUADRUPLE
from online_poss import PiForestClassifier, PiTreeClassifier, PiTreeRegressor


def run(data: Path) -> None:
    warnings.simplefilter("ignore")
    side_by_side(gaussian(300))  # loads the kernels
    streams = {
        "Agrawal": synth.Agrawal(seed=1),
        "Agrawal, function 2 with noise": synth.Agrawal(2, perturbation=0.05, seed=1),
        "RandomRBF": synth.RandomRBF(seed_model=1, seed_sample=1),
    }
    header = ("Π-tree, µs", "River, µs", "Ratio")
    rows = ((name, *side_by_side(list(s.take(100_000)))) for name, s in streams.items())
    table("An answer and an update, over 100,000 events", ("Stream", *header), rows)
    table("Regression, over 50,000 of Friedman's events", ("Answer", *header), regression())
    rows = ((d, *side_by_side(gaussian(20_000, features=d), 1)) for d in (10, 100, 500))
    table("Features, over 20,000 events", ("Features", *header), rows)
    rows = ((q, *side_by_side(gaussian(20_000, classes=q), 1)) for q in (2, 5, 20))
    table("Classes, over 20,000 events", ("Classes", *header), rows)

    header = ("Stream", "Up to event", *header[:2], "Slowest update, s", "MiB held", "Leaves")
    rows = (row for case in ((noisy, 3), (ever_growing, 2)) for row in endless(*case))
    table("Events, with 10 features; times are of the last million", header, rows)
    header = ("Model", "learn_many", "predict_many", "predict_proba_many", "predict_quadruple_many")
    rows = map(frames, (PiTreeClassifier, PiForestClassifier))
    table("Times faster than the row loop, on 100,000 rows", header, rows)


def side_by_side(stream: Stream, rounds: int = 5) -> tuple[float, ...]:
    """Our quadruple against the probabilities of River's default tree, which runs in Rust."""
    gc.freeze()  # or the collector walks the stream again and again
    ours, river = race(
        {
            "ours": lambda: time_per_event(PiTreeClassifier(), QUADRUPLE, stream),
            "river": lambda: time_per_event(
                river_tree.HoeffdingTreeClassifier(), PROBABILITY, stream
            ),
        },
        rounds,
    ).values()
    gc.unfreeze()
    return ours, river, ours / river


def regression():
    stream = list(synth.Friedman(seed=1).take(50_000))
    time_per_event(PiTreeRegressor(), "predict_one", stream[:300])
    river = time_per_event(river_regressor(), "predict_one", stream)
    for method in "predict_one", "predict_possibility_one":
        ours = time_per_event(PiTreeRegressor(), method, stream)
        yield f"`{method}`", ours, river, ours / river


def noisy(chunk: int) -> Stream:
    return gaussian(CHUNK, seed=chunk)


def ever_growing(chunk: int) -> Stream:
    """One feature is the time, and all labels are positive in every other 5,000 events."""
    clock = range(chunk * CHUNK, (chunk + 1) * CHUNK)
    return [
        ({**x, "x0": 60.0 * t}, y or t // 5000 % 2 == 1)
        for t, (x, y) in zip(clock, noisy(chunk), strict=True)
    ]


def endless(source, millions: int):
    """River is timed on a tenth of each chunk."""
    tree, peer = PiTreeClassifier(), river_tree.HoeffdingTreeClassifier()
    ours, river, slowest = [], [], 0.0
    for chunk in range(1, millions * 1_000_000 // CHUNK + 1):
        stream, marks = source(chunk), [time.perf_counter()]
        for x, y in stream:
            tree.predict_quadruple_one(x)
            tree.learn_one(x, y)
            marks.append(time.perf_counter())
        ours.append(1e6 * (marks[-1] - marks[0]) / CHUNK)
        river.append(time_per_event(peer, PROBABILITY, stream[: CHUNK // 10]))
        slowest = max(slowest, float(np.diff(marks).max()))
        if chunk * CHUNK in (1_000_000, millions * 1_000_000):
            means = (float(np.mean(t[-1_000_000 // CHUNK :])) for t in (ours, river))
            name = source.__name__.replace("_", "-")
            yield name, chunk * CHUNK, *means, slowest, held(tree), tree.n_leaves
