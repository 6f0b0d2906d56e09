"""The additive model: its log loss, the coverage of its intervals, and the test of fit."""

import itertools
import math
import statistics
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold

from benchmarks._common import (
    Stream,
    as_boolean,
    data_sets,
    load,
    river_logistic,
    shuffled,
    table,
    with_means,
)
from benchmarks._shapes import SHAPES, shaped
from benchmarks._streams import gaussian
from benchmarks.patients import last_auc, play, read_stays, rows_of, ward
from benchmarks.tolerance import THRESHOLDS, error, interval_error
from online_poss import AdditiveLogisticRegression, LogisticRegression
from online_poss.stream import LiveStream

MODELS = {"Linear": LogisticRegression, "Additive": AdditiveLogisticRegression}
RUNS = {100: 40, 1_000: 20, 10_000: 6}  # by size: the patients of one run share their model's luck
BANDS = {"Temp": [30, 36, 36.5, 37.4, 38, 42], "Na": [100, 132, 136, 142, 146, 180]}
ASKED = 100  # new patients in each run


def run(data: Path) -> None:
    warnings.simplefilter("ignore")
    header = ("Set", *MODELS, "EBM", "Boosting", "Linear, in a stream", "Additive, in a stream")
    table("Log loss", header, with_means(losses(data)))
    table("Log loss in a stream, shuffled", ("Set", *MODELS), with_means(stream_losses(data)))
    header = ("Shape", "Features", "Model", *(f"{size:,} events" for size in RUNS))
    table("Coverage of 95% intervals, % (mean width)", header, coverage())
    header = ("Shape", "Model", "Streams", "Events", "Findings", "Right", "Median event", "Latest")
    table("The test of fit", header, findings())
    header = (
        "Stream",
        "Threshold ½, 99%",
        "Worst",
        "Others, 99%",
        "Worst",
        "Interval, 99%",
        "Worst",
    )
    table("Error as a multiple of tol = 0.005", header, exactness(data))
    header = ("Stream", "Events", "Ours, µs", "River, µs", "Ratio", "Slowest update, s")
    table("A quadruple and an update, with 10 features", header, speed())
    stays = read_stays(data / "wards" / "icu_a.csv.gz")
    models = {name: kind(tol=0.7) for name, kind in MODELS.items()}  # tol does not move the AUC
    table("icu_a", ("Model", "AUC"), ((n, ward_auc(m, stays)) for n, m in models.items()))
    header = ("Stay's mean", "Stays", "Died, %", "Raw odds ratio", "Curve alone", "Curve, adjusted")
    for name, edges in BANDS.items():
        table(name, header, against_raw_rates(models["Additive"], stays, name, edges))


def losses(data: Path) -> Iterator[tuple]:
    for name, stream in data_sets(data, "binary", "patients", "trees").items():
        if len({y for _, y in stream}) == 2:
            stream = shuffled(as_boolean(stream))
            in_turn = [prequential_loss(kind(), stream) for kind in MODELS.values()]
            yield name, *cross_validated(stream), *in_turn


def stream_losses(data: Path) -> Iterator[tuple]:
    for name in "chess", "elec2_6", "ozone", "weather":
        stream = shuffled(as_boolean(load(data / "streams" / f"{name}.csv.gz")))
        yield name, *(prequential_loss(kind(), stream) for kind in MODELS.values())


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
        ebm = ExplainableBoostingClassifier(
            interactions=0, outer_bags=1, learning_rate=0.1, n_jobs=1, random_state=0
        )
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
    for seed in range(RUNS[size] * (3 if features == 1 else 1)):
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


def exactness(data: Path) -> Iterator[tuple]:
    """Each answer is compared with that of a copy at tol = 0, which has the same basis."""
    streams = {
        name: as_boolean(load(data / folder / f"{name}.csv.gz"))
        for folder, name in [("patients", "heart_four_sites"), ("trees", "diabetes")]
    }
    for name, stream in (streams | {"Synthetic U": shaped("U", 10_000, 10, 0)[0]}).items():
        model, errors = AdditiveLogisticRegression(extrapolate=True), []
        for event, (x, y) in enumerate(stream):
            if event < 200 or event % (len(stream) // 200) == 0:
                exact, saved = model.clone(), model.__getstate__()
                exact.__setstate__(saved | {"options": saved["options"] | {"tol": 0}})
                thresholds = 0.5, THRESHOLDS[len(errors) % len(THRESHOLDS)]
                found = [error(model, exact, x, threshold) for threshold in thresholds]
                errors.append([*found, interval_error(model, exact, x)])
            model.learn_one(x, y)
        yield name, *(np.quantile(errors, [0.99, 1], axis=0).T.ravel() / 0.005).tolist()


def speed() -> Iterator[tuple]:
    """In processor time. The two take turns of 500 events."""
    for name, stream in ("Straight", gaussian(60_000)), ("U", shaped("U", 60_000, 10, 0)[0]):
        timed(AdditiveLogisticRegression(), "predict_quadruple_one", stream[:4_000])  # compiles
        model, peer = AdditiveLogisticRegression(), river_logistic()
        for start, end in (0, 20_000), (20_000, 60_000):
            ours, rivers = [], []
            for turn in range(start, end, 500):
                ours += timed(model, "predict_quadruple_one", stream[turn : turn + 500])
                rivers += timed(peer, "predict_proba_one", stream[turn : turn + 500])
            means = [1e6 * sum(times) / (end - start) for times in (ours, rivers)]
            yield name, f"{start + 1:,} to {end:,}", *means, means[0] / means[1], max(ours)


def timed(model, method: str, stream: Stream) -> list[float]:
    """Return the seconds for each run of 20 events, which bound those of the slowest update."""
    predict, times = getattr(model, method), []
    for start in range(0, len(stream), 20):
        before = time.process_time()
        for x, y in stream[start : start + 20]:
            predict(x)
            model.learn_one(x, y)
        times.append(time.process_time() - before)
    return times


def ward_auc(model, stays) -> float:
    """Return the AUC of the last answers to the second half of the stays, in one pass."""
    stream = ward(model)
    stream.notify = lambda message: None
    risks = {answer.patient: answer.probability for answer in play(stream, rows_of(stays))}
    return last_auc(stays[len(stays) // 2 :], risks)


def against_raw_rates(model, stays, name: str, edges: list[float]) -> Iterator[tuple]:
    """Set the death rate in bands of a stay's mean beside two curves, against the middle band."""
    means, died = np.array(
        [
            (statistics.fmean(values), own[0]["died"] == "yes")
            for own in stays
            if (values := [row[name] for row in own if row.get(name, 0) > edges[0]])
        ]
    ).T
    alone = AdditiveLogisticRegression()
    alone.learn_many(pd.DataFrame({name: means}), died == 1)
    curves = alone.curve(name), model.curve(name, together=f"{name} (mean)")
    bands = [(low <= means) & (means < high) for low, high in itertools.pairwise(edges)]
    odds = [died[band].mean() / (1 - died[band].mean()) for band in bands]
    for band, own in zip(bands, odds, strict=True):
        at = float(np.median(means[band]))
        ends = [[np.interp(at, c["value"], c[part]) for part in c.columns[1:]] for c in curves]
        cells = ["{:.2f} ({:.2f} to {:.2f})".format(*found) for found in ends]
        yield f"{at:.1f}", int(band.sum()), 100 * float(died[band].mean()), own / odds[2], *cells
