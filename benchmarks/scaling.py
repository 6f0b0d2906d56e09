"""How the cost of the coin, the table and logistic regression grows."""

import gc
import statistics
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks._common import race, river_logistic, table, time_per_event
from benchmarks._streams import binarised, gaussian
from benchmarks.speed import PROBABILITY, QUADRUPLE, side_by_side
from online_poss import Coin, LogisticRegression, Pairwise, TableClassifier

CHUNK = 20_000


def run(data: Path) -> None:
    warnings.simplefilter("ignore")
    side_by_side(LogisticRegression(), gaussian(300), gaussian(300))  # loads the kernels
    header = ("Model", "Up to event", "Ours, µs", "River, µs", "MiB held")
    table("Events, with 10 features", header, events())
    header = ("Features", "Table, µs", "Logistic, µs", "River, µs", "Logistic, first 5,000, µs")
    table("Features, at events 20,001 to 22,000", header, map(features, (10, 100, 500)))
    header = ("Classes", "Coin, µs", "Table, µs", "Pairwise logistic, µs")
    table("Classes, at events 20,001 to 22,000", header, map(classes, (2, 5, 20)))
    header = ("Model", "learn_many", "predict_many", "predict_proba_many", "predict_quadruple_many")
    models = Coin, TableClassifier, LogisticRegression
    table("Times faster than the row loop, on 100,000 rows", header, map(frames, models))


def events():
    """Fresh rows throughout. River is timed on a tenth of each chunk."""
    models = {"Coin": Coin(), "Table": TableClassifier(), "Logistic": LogisticRegression()}
    peer, times = river_logistic(), {name: [] for name in [*models, "River"]}
    for chunk in range(1, 3_000_000 // CHUNK + 1):
        stream = gaussian(CHUNK, seed=chunk)
        for name, model in models.items():
            rows = binarised(stream) if name == "Table" else stream
            times[name].append(time_per_event(model, QUADRUPLE, rows))
        times["River"].append(time_per_event(peer, PROBABILITY, stream[: CHUNK // 10]))
        if chunk * CHUNK in (1_000_000, 3_000_000):
            means = {name: statistics.mean(t[-1_000_000 // CHUNK :]) for name, t in times.items()}
            for name, model in models.items():
                yield name, chunk * CHUNK, means[name], means["River"], held(model)


def held(model) -> float:
    """The MiB that a model holds. River's own measure counts an array's data twice."""
    seen, pending, size = set(), [model], 0
    while pending:
        item = pending.pop()
        if id(item) not in seen and not callable(item):
            seen.add(id(item))
            size += sys.getsizeof(item)
            pending += gc.get_referents(item)
    return size / 2**20


def features(count: int) -> tuple[float, ...]:
    stream, logistic = gaussian(22_000, count), LogisticRegression()
    early = time_per_event(logistic, QUADRUPLE, stream[:5000])
    for x, y in stream[5000:20_000]:
        logistic.learn_one(x, y)
    ours, river = side_by_side(logistic, stream[20_000:], stream[20_000:])
    return count, late(TableClassifier(), binarised(stream)), ours, river, early


def classes(count: int) -> tuple[float, ...]:
    stream = gaussian(22_000, classes=count)
    pairwise = late(Pairwise(LogisticRegression()), stream)
    return count, late(Coin(), stream), late(TableClassifier(), binarised(stream)), pairwise


def late(model, stream) -> float:
    for x, y in stream[:20_000]:
        model.learn_one(x, y)
    gc.collect()  # or one pause over the whole stream could land in so short a window
    return time_per_event(model, QUADRUPLE, stream[20_000:])


def frames(kind) -> tuple:
    """The loop gets its dicts ready made."""
    stream = binarised(gaussian(100_000)) if kind is TableClassifier else gaussian(100_000)
    X, y = pd.DataFrame([x for x, _ in stream]), pd.Series([y for _, y in stream])
    model = kind()
    model.learn_many(X, y)

    def learn_rows():
        learn = kind().learn_one
        for x, label in stream:
            learn(x, label)

    ratios = [times_faster(lambda: kind().learn_many(X, y), learn_rows)]
    for name in ("predict", "predict_proba", "predict_quadruple"):
        one, many = getattr(model, f"{name}_one"), getattr(model, f"{name}_many")
        ratios.append(times_faster(partial(many, X), lambda one=one: [one(x) for x, _ in stream]))
    return kind.__name__, *ratios


def times_faster(framed, looped) -> float:
    times = race({"frame": partial(seconds, framed), "loop": partial(seconds, looped)}, rounds=5)
    return times["loop"] / times["frame"]


def seconds(function) -> float:
    gc.collect()
    start = time.process_time()
    function()
    return time.process_time() - start
