"""How often do the 95% intervals hold the true risk of a synthetic patient?"""

import warnings
from pathlib import Path

import numpy as np
from scipy import special

from benchmarks._common import table
from online_poss import (
    Adaptive,
    Coin,
    LogisticRegression,
    PiForestClassifier,
    PiTreeClassifier,
    SparseLogisticRegression,
    TableClassifier,
)

SIZES = 100, 1_000, 10_000
# Each model, and the number of runs: the patients of one run share their model's luck.
MODELS = {
    "Coin": (lambda seed: Coin(), 200),
    "Table": (lambda seed: TableClassifier(), 20),
    "Logistic": (lambda seed: LogisticRegression(), 20),
    "Sparse": (lambda seed: SparseLogisticRegression(), 20),
    "Tree": (lambda seed: PiTreeClassifier(), 10),
    "Forest": (lambda seed: PiForestClassifier(seed=seed), 4),
    "Adaptive": (lambda seed: Adaptive(seed=seed), 4),
}
EFFECTS = np.array([1.0, 0.8, -0.6, 0.4, 0.0])


def alike(rng, size: int):
    """No features, and one risk for all."""
    return np.empty((size, 0)), np.full(size, -1.5)


def findings(rng, size: int):
    """Five yes/no findings, which add up in the logit."""
    X = rng.random((size, 5)) < 0.4
    return X, X @ (1.5 * EFFECTS) - 2.0


def measurements(rng, size: int):
    """Five Gaussian measurements, which add up in the logit."""
    X = rng.normal(size=(size, 5))
    return X, X @ EFFECTS - 1.5


def curved(rng, size: int):
    """The same, but the first measurement is a risk both when high and when low."""
    X, logits = measurements(rng, size)
    return X, logits - X[:, 0] + 1.5 * np.abs(X[:, 0]) - 1.0


def run(data: Path) -> None:
    warnings.simplefilter("ignore")
    pairs = [(alike, "Coin"), (findings, "Table")]
    pairs += [(kind, name) for kind in (findings, measurements, curved) for name in [*MODELS][2:]]
    rows = ((kind.__name__, name, *coverage(kind, *MODELS[name])) for kind, name in pairs)
    header = ("Patients", "Model", *(f"{size:,} events" for size in SIZES))
    table("Intervals that hold the true risk, in percent (and their mean width)", header, rows)


def coverage(kind, make, runs: int) -> list[str]:
    held, widths = np.mean([one_run(kind, make(seed), seed) for seed in range(runs)], axis=0).T
    return [f"{100 * share:.0f} ({width:.2f})" for share, width in zip(held, widths, strict=True)]


def one_run(kind, model, seed: int) -> list[tuple[float, float]]:
    rng, results = np.random.default_rng(seed), []
    for more in np.diff([0, *SIZES]):
        X, logits = kind(rng, more)
        for row, y in zip(X.tolist(), rng.random(more) < special.expit(logits), strict=True):
            model.learn_one(dict(enumerate(row)), bool(y))
        X, logits = kind(rng, 200)
        intervals = [model.predict_interval_one(dict(enumerate(row))) for row in X.tolist()]
        low, high = np.array([(interval.lower, interval.upper) for interval in intervals]).T
        risks = special.expit(logits)
        results.append((np.mean((low <= risks) & (risks <= high)), np.mean(high - low)))
    return results
