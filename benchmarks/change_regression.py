"""AdaptiveRegressor against River's adaptive random forest, on drifting and on real streams."""

import itertools
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from river import datasets, evaluate, forest, metrics, preprocessing

from benchmarks._common import Stream, data_sets, table, with_means
from benchmarks._prequential import for_peers
from online_poss import AdaptiveRegressor

WARM_UP = 30  # events left out of the coverage, as the first intervals are endless
CHANGES = {"lea": (2000, 4000, 6000), "gra": (3000, 6000), "gsg": (3000, 6000)}


def run(data: Path) -> None:
    warnings.simplefilter("ignore")
    streams = {f"Friedman, {kind}": friedman(kind) for kind in CHANGES}
    streams |= data_sets(data, "regression")
    streams |= {"chick weights": [*datasets.ChickWeights()], "polls": [*datasets.TrumpApproval()]}
    streams["water flow"] = [
        ({"hour": x["Time"].hour, "day": x["Time"].weekday()}, y) for x, y in datasets.WaterFlow()
    ]
    runs = {name: ours(stream) for name, stream in streams.items()}

    def row(name: str) -> tuple[Any, ...]:
        found, plain, arf = runs[name], for_peers(streams[name]), forest.ARFRegressor(seed=1)
        peers = [arf.clone(), preprocessing.StandardScaler() | arf.clone()]
        error, their_error = found[:, 0].mean(), min(mean_error(peer, plain) for peer in peers)
        slower = seconds(AdaptiveRegressor(), streams[name]) / seconds(arf, plain)
        return (
            name,
            error,
            their_error,
            error / their_error,
            100 * found[WARM_UP:, 1].mean(),
            slower,
        )

    header = ["Stream", "MAE", "ARF's, scaled if better", "Ratio", "Held, %", "Time over ARF's"]
    table("Errors and 90% intervals", header, with_means(map(row, streams)))

    def change(kind: str, at: int) -> tuple[Any, ...]:
        found = runs[f"Friedman, {kind}"]
        before, after = found[at - 500 : at].mean(axis=0), found[at : at + 500].mean(axis=0)
        return kind, at, 100 * after[1], *(after[2:] / before[2:])

    changes = [(kind, at) for kind, places in CHANGES.items() for at in places]
    header = ["Drift", "At", "Held, %", "Width over that before", "Epistemic over that before"]
    table("The 500 events after a change", header, itertools.starmap(change, changes))


def friedman(kind: str) -> Stream:
    source = datasets.synth.FriedmanDrift(kind, CHANGES[kind], transition_window=500, seed=1)
    return list(source.take(8000))


def ours(stream: Stream) -> np.ndarray:
    """Return each event's error, whether the interval held it, its width, and epistemic."""
    model, found = AdaptiveRegressor(), []
    for x, y in stream:
        pi = model.predict_possibility_one(x)
        cut = pi.cut(0.1)
        is_held = cut.lower <= y <= cut.upper
        found.append((abs(y - pi.mean), is_held, cut.upper - cut.lower, pi.epistemic))
        model.learn_one(x, y)
    return np.array(found)


def mean_error(model: Any, stream: Stream) -> float:
    return evaluate.progressive_val_score(stream, model, metrics.MAE()).get()


def seconds(model: Any, stream: Stream, size: int = 1000) -> float:
    start = time.process_time()
    mean_error(model, stream[:size])
    return time.process_time() - start
