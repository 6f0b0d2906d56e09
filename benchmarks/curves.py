"""The additive model: its log loss, the coverage of its intervals, and the test of fit."""

import math
import statistics
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold

from benchmarks._common import Stream, as_boolean, data_sets, shuffled, table, with_means
from benchmarks._shapes import SHAPES, shaped
from online_poss import AdditiveLogisticRegression, LogisticRegression
from online_poss.stream import LiveStream

MODELS = {"Linear": LogisticRegression, "Additive": AdditiveLogisticRegression}
RUNS = {100: 40, 1_000: 20, 10_000: 6}  # by size: the patients of one run share their model's luck
ASKED = 100  # new patients in each run


def run(data: Path) -> None:
    warnings.simplefilter("ignore")
    header = ("Set", *MODELS, "EBM", "Boosting", "Linear, in a stream", "Additive, in a stream")
    table("Log loss", header, with_means(losses(data)))
    header = ("Shape", "Features", "Model", *(f"{size:,} events" for size in RUNS))
    table("Coverage of 95% intervals, % (mean width)", header, coverage())
    header = ("Shape", "Model", "Streams", "Events", "Findings", "Right", "Median event", "Latest")
    table("The test of fit", header, findings())


def losses(data: Path) -> Iterator[tuple]:
    for name, stream in data_sets(data, "binary", "patients", "trees", "streams").items():
        if len({y for _, y in stream}) == 2 and name != "elec2":  # elec2_6 has the same rows
            stream = shuffled(as_boolean(stream))
            in_turn = [prequential_loss(kind(), stream) for kind in MODELS.values()]
            yield name, *cross_validated(stream), *in_turn


def cross_validated(stream: Stream) -> list[float]:
    """Return the log loss of our two models and of two batch peers, over five folds."""
    from interpret.glassbox import ExplainableBoostingClassifier

    X, y = pd.DataFrame([x for x, _ in stream]), np.array([y for _, y in stream])
    dummies, found = pd.get_dummies(X, dtype=float).to_numpy(float), np.zeros((4, len(y)))
    for train, test in StratifiedKFold(5).split(X, y):
        for row, kind in enumerate(MODELS.values()):
            model = kind()
            model.learn_many(X.iloc[train], y[train])
            found[row, test] = model.predict_proba_many(X.iloc[test])[True]
        ebm = ExplainableBoostingClassifier(interactions=0, outer_bags=2, n_jobs=1, random_state=0)
        boosting = HistGradientBoostingClassifier(early_stopping=True, random_state=0)
        for row, peer in enumerate([ebm, boosting], 2):
            found[row, test] = peer.fit(dummies[train], y[train]).predict_proba(dummies[test])[:, 1]
    return [log_loss(y, probabilities) for probabilities in found]


def prequential_loss(model, stream: Stream) -> float:
    total = 0.0
    for x, y in stream:
        total -= math.log(model.predict_proba_one(x)[y])
        model.learn_one(x, y)
    return total / len(stream)


def coverage() -> Iterator[tuple]:
    for shape in SHAPES:
        for features, name in (5, "Linear"), (5, "Additive"), (1, "Additive"):
            if (shape, features) != ("Product", 1):
                cells = (held(MODELS[name], shape, features, size) for size in RUNS)
                yield shape, features, name, *cells


def held(kind, shape: str, features: int, size: int) -> str:
    hits, widths = [], []
    for seed in range(RUNS[size]):
        (stream, risks), model = shaped(shape, size + ASKED, features, 1_000 + seed), kind()
        for x, y in stream[:size]:
            model.learn_one(x, y)
        for (x, _), risk in zip(stream[size:], risks[size:], strict=True):
            interval = model.predict_interval_one(x)
            hits.append(interval.lower <= risk <= interval.upper)
            widths.append(interval.upper - interval.lower)
    return f"{100 * statistics.fmean(hits):.0f} ({statistics.fmean(widths):.2f})"


def findings() -> Iterator[tuple]:
    """Five features. A finding is right if it names just the features that the shape involves."""
    for shape, name, streams, size, features in [
        ("U", "Linear", 20, 2_000, ["x0"]),
        ("Product", "Linear", 20, 2_000, ["x0", "x1"]),
        ("Product", "Additive", 20, 2_000, ["x0", "x1"]),
        ("Straight", "Linear", 20, 100_000, None),
        ("U", "Additive", 10, 100_000, None),
    ]:
        found = []
        for seed in range(streams):
            stream = LiveStream(MODELS[name](tol=0.1), target="y")
            stream.notify = lambda message: None
            for x, y in shaped(shape, size, 5, seed)[0]:
                stream.process(x | {"y": y})
            found += stream.summary()["misfit"]
        events = [f["event"] for f in found if f["features"] == features]
        times = (round(statistics.median(events)), max(events)) if events else ("", "")
        yield shape, name, streams, size, len(found), len(events), *times
