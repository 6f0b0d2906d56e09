"""The sparse model on wide input: against River, against the exact model, and at scale."""

import collections
import functools
import statistics
import time
import warnings
from pathlib import Path

import numpy as np
from river import feature_extraction, linear_model, metrics, naive_bayes, optim
from scipy import special

from benchmarks._common import Stream, as_boolean, load, race, table
from online_poss import LogisticRegression, SparseLogisticRegression

MODELS = {
    "Ours": SparseLogisticRegression,
    "River's logistic": linear_model.LogisticRegression,
    "River's logistic, rate 0.1": lambda: linear_model.LogisticRegression(optim.SGD(0.1)),
    "River's naive Bayes": naive_bayes.MultinomialNB,
}


def run(data: Path) -> None:
    warnings.simplefilter("ignore")
    texts = [(*x.values(), y) for x, y in as_boolean(load(data / "wide/sms_spam.csv.gz"))]
    times = race({name: lambda name=name: timed(pipeline(name), texts) for name in MODELS})
    peer = times["River's logistic"]
    rows = ((name, *scores(pipeline(name), texts), t, t / peer) for name, t in times.items())
    table("BagOfWords on sms_spam", ("Model", "F1", "Log loss", "µs", "Time ratio"), rows)

    sizes = 1_000, 30_000, 1_000_000
    kinds = {
        "Ours": lambda: SparseLogisticRegression(max_size=400),
        "River's logistic": linear_model.LogisticRegression,
    }
    header = ("Model", *(f"{keys:,} keys" for keys in sizes))
    for title, skewed in [("by Zipf's law, as words are", True), ("evenly", False)]:
        rows = ((name, *at_scale(make, sizes, skewed)) for name, make in kinds.items())
        table(f"µs for synthetic events of 15 keys, drawn {title}", header, rows)

    words = feature_extraction.BagOfWords()
    bags = [(words.transform_one(text), y) for text, y in texts]
    common = [w for w, _ in collections.Counter(w for x, _ in bags for w in x).most_common(200)]
    sets = {"sms_spam, 200 words": [({w: int(w in x) for w in common}, y) for x, y in bags]}
    sets["synthetic, 200 keys"] = [
        ({f"k{j}": x.get(f"k{j}", 0) for j in range(200)}, y) for x, y in documents(5000, 200)
    ]
    sets["airlines"] = as_boolean(load(data / "wide/airlines.csv.gz"))
    sets["rhc"] = as_boolean(load(data / "patients/rhc.csv.gz"))
    header = ("Set", "Mean gap", "95th centile", "Too sure by 0.1 (%)", "Epistemic", "Exact")
    header += ("Log loss", "Exact")
    table("Against the exact model", header, ((name, *gaps(s)) for name, s in sets.items()))


def pipeline(name: str):
    return feature_extraction.BagOfWords() | MODELS[name]()


def timed(model, stream) -> float:
    """Microseconds of processor time to predict probabilities and learn."""
    start = time.process_time()
    for x, y in stream:
        model.predict_proba_one(x)
        model.learn_one(x, y)
    return (time.process_time() - start) / len(stream) * 1e6


def scores(model, stream) -> tuple[float, float]:
    f1, loss = metrics.F1(), metrics.LogLoss()
    for x, y in stream:
        probabilities = model.predict_proba_one(x)
        probability = probabilities.get(True, 0.0) if len(probabilities) == 2 else 0.5
        f1.update(y, probability > 0.5)
        loss.update(y, probability)
        model.learn_one(x, y)
    return f1.get(), loss.get()


def at_scale(make, sizes: tuple[int, ...], skewed: bool) -> list[float]:
    """The time per event of models that hold so many keys."""
    runners = {}
    for keys in sizes:
        model = make()
        for start in range(0, keys, 100):
            model.learn_one({f"k{j}": 1 for j in range(start, start + 100)}, start % 200 == 0)
        runners[keys] = functools.partial(timed, model, documents(10_000, keys, skewed))
    return list(race(runners).values())


def documents(size: int, keys: int, skewed: bool = False) -> Stream:
    rng = np.random.default_rng(0)
    effects, bags = rng.normal(size=keys), rng.integers(keys, size=(size, 15))
    if skewed:
        bags = (keys ** (bags / keys)).astype(int)
    labels = rng.random(size) < special.expit(effects[bags].sum(axis=1))
    return [({f"k{j}": 1 for j in bag}, y) for bag, y in zip(bags, labels.tolist(), strict=True)]


def gaps(stream: Stream) -> tuple[float, ...]:
    """Both models learn all but the last 500 events, and are asked about those."""
    models, asked = (SparseLogisticRegression(), LogisticRegression()), stream[-500:]
    for model in models:
        for x, y in stream[:-500]:
            model.learn_one(x, y)
    ours, exact = (np.array([m.predict_quadruple_one(x) for x, _ in asked]) for m in models)
    gap = np.abs(ours - exact).max(axis=1)
    too_sure = (ours - exact)[:, :2].max(axis=1) > 0.1
    losses = (
        statistics.fmean(-np.log(model.predict_proba_one(x)[y]) for x, y in asked)
        for model in models
    )
    doubts = ours[:, 3].mean(), exact[:, 3].mean()
    return gap.mean(), np.quantile(gap, 0.95), 100 * too_sure.mean(), *doubts, *losses
