"""Logistic regression on wide input, with many classes, and with a rare class."""

import time
import warnings
from pathlib import Path

import numpy as np

from benchmarks._common import Stream, as_boolean, load, river_logistic, table
from benchmarks._streams import gaussian
from online_poss import LogisticRegression, Pairwise


def run(data: Path) -> None:
    warnings.simplefilter("ignore")
    airlines = as_boolean(load(data / "wide" / "airlines.csv.gz"))
    dense, classes = gaussian(22_000, 100), gaussian(21_000, classes=20)
    beside_river(LogisticRegression(), airlines[:300], 0)  # loads the kernels
    rows = (
        (name, *beside_river(model, stream, skip))
        for name, model, stream, skip in [
            ("airlines, all", LogisticRegression(), airlines, 0),
            ("A category of 2,000 values, first 10,000", LogisticRegression(), coded(10_000), 0),
            ("100 features, first 22,000", LogisticRegression(), dense, 0),
            ("100 features, 20,001 to 22,000", LogisticRegression(), dense, 20_000),
            (
                "Pairwise, 20 classes, 20,001 to 21,000",
                Pairwise(LogisticRegression()),
                classes,
                20_000,
            ),
        ]
    )
    table("Quadruple plus update", ("Events", "Ours, µs", "River, µs", "Ratio"), rows)
    header = ("Length of the true coefficients", "Positives", "Worst error at ½", "At 0.01")
    rows = (rare_class(seed, strength) for seed, strength in enumerate((2.0, 1.0, 3.0)))
    table("600,000 rows, 1 in 10,000 positive, against a model that keeps all", header, rows)


def coded(size: int, values: int = 2000) -> Stream:
    """Five Gaussian features, and a category with an effect of its own for each value."""
    rng = np.random.default_rng(0)
    effects, codes = rng.normal(size=values), rng.integers(values, size=size)
    return [
        (x | {"code": f"c{code}"}, bool(x["x0"] + effects[code] + rng.logistic() > 0))
        for (x, _), code in zip(gaussian(size, 5), codes, strict=True)
    ]


def beside_river(model, stream: Stream, skip: int) -> tuple[float, float, float]:
    """CPU time, in turns. River gets each category as a key, and one class against the rest."""
    peer, totals = river_logistic(), np.zeros(2)
    for x, y in stream[:skip]:
        model.learn_one(x, y)
    for start in range(skip, len(stream), 500):
        turn = stream[start : start + 500]
        keyed = [(dict(map(as_key, x.items())), y == 1) for x, y in turn]
        totals += (
            seconds(model.predict_quadruple_one, model.learn_one, turn),
            seconds(peer.predict_proba_one, peer.learn_one, keyed),
        )
    ours, river = (totals * 1e6 / (len(stream) - skip)).tolist()
    return ours, river, ours / river


def as_key(item: tuple) -> tuple:
    return (f"{item[0]}={item[1]}", 1) if isinstance(item[1], str) else item


def seconds(predict, learn, stream: Stream) -> float:
    start = time.process_time()
    for x, y in stream:
        predict(x)
        learn(x, y)
    return time.process_time() - start


def rare_class(seed: int, strength: float, size: int = 600_000) -> tuple:
    """The cases asked about are the 12 riskiest of 20,000, and 8 near a risk of ½."""
    rng = np.random.default_rng(seed)
    direction = rng.normal(size=50)
    direction /= np.linalg.norm(direction)
    X, offset = rng.normal(size=(size + 20_000, 50)), np.log(1e-4) - strength**2 / 2
    logits = strength * X @ direction + offset
    y = (rng.random(len(X)) < 1 / (1 + np.exp(-logits)))[:size]
    extreme = [0.7 * rng.normal(size=(4, 50)) - k * offset / strength * direction for k in (0.8, 1)]
    cases = np.vstack([X[size:][logits[size:].argsort()[-12:]], *extreme])
    answers = []
    for max_size in (100, 2000):
        model = LogisticRegression(max_size=max_size, extrapolate=True)
        model.learn_many(X[:size], y)
        answers.append([model.predict_quadruple_many(cases, threshold=t) for t in (0.5, 0.01)])
    return strength, int(y.sum()), *np.abs(np.subtract(*answers)).max(axis=(1, 2)).tolist()
