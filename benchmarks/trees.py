"""How accurate the Π-tree is, and how far its leaves can be trusted."""

import statistics
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from river import tree as river_tree
from river.datasets import synth
from scipy import special, stats
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from benchmarks._common import Stream, data_sets, one_hot, shuffled, table, with_means
from online_poss import PiTreeClassifier

PUBLISHED = {"significance": None, "revisit": None, "ranking": "possibilistic"}
PUBLISHED |= {"softness": 0, "extrapolate": True}
NOMINAL_SETS = {"soybean", "lymph", "zoo"}
STREAMS = {
    "Agrawal": synth.Agrawal(classification_function=2, perturbation=0.05, seed=1),
    "RandomRBF": synth.RandomRBF(seed_model=1, seed_sample=1),
    "Hyperplane": synth.Hyperplane(seed=1),
    "SEA": synth.SEA(noise=0.1, seed=1),
    "Waveform": synth.Waveform(seed=1),
}


def run(data: Path) -> None:
    warnings.simplefilter("ignore")
    sets = data_sets(data, "trees")
    print_folds(sets)
    print_prequential(sets)
    print_trust(sets)


def print_folds(sets: dict[str, Stream]) -> None:
    results = {name: cross_validate(stream) for name, stream in sets.items()}
    results["**Mean**"] = np.mean(list(results.values()), axis=0)
    header = ("Set", "Online", "Batch", "Published rule", "scikit-learn", "scikit-learn, pruned")
    rows = ((name, *(f"{a:.2f} ({n:.0f})" for a, n in found)) for name, found in results.items())
    table("Accuracy in 10 folds, % (leaves)", header, rows)


def print_prequential(sets: dict[str, Stream]) -> None:
    header = ("Set", "Π-tree", "Hoeffding", "EFDT, first shuffle")
    # The Hoeffding tree's accuracy swings by points from one order of the rows to another.
    runs = {
        name: np.array([prequential(shuffled(stream, seed)) for seed in range(10)])
        for name, stream in sets.items()
    }
    for title, nominal in ("mostly numeric", False), ("nominal", True):
        names = [name for name in sets if (name in NOMINAL_SETS) == nominal]
        rows = ((name, *runs[name].mean(0).tolist(), efdt(shuffled(sets[name]))) for name in names)
        table(f"Prequential accuracy on the {title} sets, %", header, with_means(rows))
        leads = np.mean([runs[name] for name in names], axis=0) @ [1, -1]
        print(
            f"\nThe lead is {leads.mean():.2f}: {leads.min():.1f} to {leads.max():.1f} by shuffle."
        )
    rows = ((name, *prequential(list(s.take(100_000)))) for name, s in STREAMS.items())
    table("Prequential accuracy on 100,000 synthetic events, %", header[:3], rows)


def print_trust(sets: dict[str, Stream]) -> None:
    header = ("Positives", "Median leaves", "Most leaves")
    table("20,000 rows of noise with 10 features, 20 seeds", header, map(noise, (0.5, 0.1)))
    header = ("Truth", "Events", "Holds it, %", "Width", "Holds it, hard", "Width, hard")
    rows = (coverage(truth, n) for truth in (flat, steps, smooth) for n in (200, 2000, 20_000))
    table("95% intervals and the event's true probability, 20 seeds", header, rows)
    header = ("Rank correlation of test error with", "Across sets", "Within a set, mean")
    table("The tree's entropy as a measure of quality", header, entropy_claim(sets))


def as_frame(stream: Stream) -> tuple[pd.DataFrame, np.ndarray]:
    return pd.DataFrame([x for x, _ in stream]), np.array([y for _, y in stream])


def cross_validate(stream: Stream) -> np.ndarray:
    """Accuracy and leaves for each model. The online trees make one pass, in random order."""
    (X, y), (dense, _) = as_frame(stream), as_frame(one_hot(stream))
    repeats = 3 if len(y) < 1000 else 1  # the small sets are the noisy ones
    folds, found = RepeatedStratifiedKFold(n_splits=10, n_repeats=repeats, random_state=0), []
    for fold, (train, test) in enumerate(folds.split(X, y)):
        train = np.random.default_rng(fold).permutation(train)
        online, batch, published = (PiTreeClassifier(**o) for o in ({}, {}, PUBLISHED))
        online.learn_many(X.iloc[train], y[train])
        batch.fit_many(X.iloc[train], y[train])
        published.learn_many(X.iloc[train], y[train])
        row = [
            (100 * np.mean(tree.predict_many(X.iloc[test]) == y[test]), tree.n_leaves)
            for tree in (online, batch, published)
        ]
        for tree in scikit_trees(dense.values[train], y[train]):
            row.append((100 * tree.score(dense.values[test], y[test]), tree.get_n_leaves()))
        found.append(row)
    return np.mean(found, axis=0)


def scikit_trees(X: np.ndarray, y: np.ndarray) -> tuple[DecisionTreeClassifier, ...]:
    """Unpruned, and pruned at the cost that does best on a held-out quarter of the rows."""
    unpruned = DecisionTreeClassifier(criterion="entropy", random_state=0)
    quarter, rest = np.split(np.arange(len(y)), [len(y) // 4])
    costs = {"ccp_alpha": np.array([2, 5, 12]) / len(y)}
    pruned = GridSearchCV(unpruned, costs, cv=[(rest, quarter)]).fit(X, y).best_estimator_
    return unpruned.fit(X, y), pruned


def nominal_names(stream: Stream) -> list | None:
    """River's trees must be told which features hold text."""
    return sorted({name for x, _ in stream for name, v in x.items() if isinstance(v, str)}) or None


def prequential(stream: Stream) -> list[float]:
    hoeffding = river_tree.HoeffdingTreeClassifier(nominal_attributes=nominal_names(stream))
    return [accuracy(model, stream) for model in (PiTreeClassifier(), hoeffding)]


def efdt(stream: Stream) -> float:
    text = nominal_names(stream)
    return accuracy(river_tree.ExtremelyFastDecisionTreeClassifier(nominal_attributes=text), stream)


def accuracy(model, stream: Stream) -> float:
    hits = 0
    for x, y in stream:
        x = {name: value for name, value in x.items() if value is not None}
        hits += model.predict_one(x) == y
        model.learn_one(x, y)
    return 100 * hits / len(stream)


def noise(share: float) -> tuple:
    leaves = []
    for seed in range(20):
        rng, tree = np.random.default_rng(seed), PiTreeClassifier()
        tree.learn_many(pd.DataFrame(rng.random((20_000, 10))), rng.random(20_000) < share)
        leaves.append(tree.n_leaves)
    return f"{share:.0%}", f"{statistics.median(leaves):g}", max(leaves)


def flat(X: np.ndarray) -> np.ndarray:
    return np.full(len(X), 0.3)


def steps(X: np.ndarray) -> np.ndarray:
    return 0.1 + 0.5 * (X[:, 0] > 0.5) + 0.3 * (X[:, 1] > 0.7)


def smooth(X: np.ndarray) -> np.ndarray:
    return special.expit((X[:, :3] - 0.5) @ [6, 4, 2])


def coverage(truth, size: int) -> tuple:
    """How often a fresh event's interval holds its true probability; also with `softness=0`."""
    found = {1: [], 0: []}
    for seed in range(20):
        rng, tree = np.random.default_rng(seed), PiTreeClassifier()
        X, fresh = rng.random((size, 5)), rng.random((500, 5))
        tree.learn_many(X, rng.random(size) < truth(X))
        for tree.softness, results in found.items():
            for x, p in zip(fresh.tolist(), truth(fresh), strict=True):
                interval = tree.predict_interval_one(dict(enumerate(x)))
                results.append((100 * (p in interval), interval.width))
    return truth.__name__, size, *np.mean([*found.values()], axis=1).ravel().tolist()


def entropy_claim(sets: dict[str, Stream]):
    """Trees of many sizes are fitted to two thirds of each set, and tested on the rest."""
    variants = [{}, *({"max_depth": depth} for depth in (1, 2, 3, 5))]
    variants += [{"significance": level} for level in (0.01, 0.3, 30, None)]
    found = np.empty((len(sets), len(variants), 3))
    for i, stream in enumerate(sets.values()):
        (X, y), cut = as_frame(shuffled(stream)), 2 * len(stream) // 3
        for j, options in enumerate(variants):
            tree = PiTreeClassifier(**options)
            tree.fit_many(X[:cut], y[:cut])
            wrong = tree.predict_many(X) != y
            found[i, j] = tree.entropy, wrong[:cut].mean(), wrong[cut:].mean()
    for k, name in enumerate(("Possibilistic entropy", "Training error")):
        within = [stats.spearmanr(trees[:, k], trees[:, 2]).statistic for trees in found]
        across = stats.spearmanr(found[:, 0, k], found[:, 0, 2]).statistic
        yield name, float(across), float(np.nanmean(within))
