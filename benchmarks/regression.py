"""The regression Π-tree's errors and intervals, beside River's."""

import statistics
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from river import conf, preprocessing
from river import tree as river_tree
from river.datasets import synth

from benchmarks._common import Stream, data_sets, one_hot, shuffled, table
from online_poss import PiTreeRegressor

SEEDS = range(3)
WARM_UP = 30  # events left out of coverage and width: the first intervals are infinite or absent
NOISES = {
    "Gaussian": lambda rng, n: rng.normal(size=n),
    "Rounded Gaussian": lambda rng, n: rng.normal(size=n).round(),
    "Student's t, 3 degrees": lambda rng, n: rng.standard_t(3, n),
    "Lognormal": lambda rng, n: rng.lognormal(size=n),
    "Bernoulli(0.1)": lambda rng, n: rng.random(n) < 0.1,
}


def run(data: Path) -> None:
    warnings.simplefilter("ignore")
    runs = {
        name: np.hstack([prequential(shuffled(stream, seed)) for seed in SEEDS])
        for name, stream in data_sets(data, "regression").items()
    }
    rows = [(name, *errors(found)) for name, found in runs.items()]
    rows.append(("**Geometric mean**", "", "", statistics.geometric_mean(r[3] for r in rows)))
    runs["Friedman"] = prequential(list(synth.Friedman(seed=1).take(20_000)))
    rows.append(("Friedman, 20,000 synthetic events", *errors(runs["Friedman"])))
    table("Prequential RMSE, three shuffles", ("Set", "Π-tree", "River", "Ratio"), rows)

    stream = uneven(10_000)
    found, calm = prequential(stream), np.array([x["a"] < 0.5 for x, _ in stream])
    runs |= {"Synthetic, where σ = 0.5": found[:, calm], "Synthetic, where σ = 2": found[:, ~calm]}
    header = ("Set", "Π-tree covers, %", "Median width", "Jackknife covers, %", "Median width")
    table("90% intervals", header, ((name, *intervals(found)) for name, found in runs.items()))
    header = ("Noise", "Median leaves", "Most leaves")
    table("20,000 rows of noise with 10 features, 20 seeds", header, map(noise, NOISES))


def river_regressor():
    return preprocessing.StandardScaler() | river_tree.HoeffdingTreeRegressor()


def prequential(stream: Stream) -> np.ndarray:
    """For each event: its number, the target, and each model's prediction and interval."""
    ours, found = PiTreeRegressor(), []
    river = conf.RegressionJackknife(river_regressor(), confidence_level=0.9)
    for i, ((x, y), (dense, _)) in enumerate(zip(stream, one_hot(stream), strict=True)):
        cut = ours.predict_possibility_one(x).cut(0.1)
        band = river.predict_one(dense, with_interval=True)
        mine = ours.predict_one(x), cut.lower, cut.upper
        found.append((i, y, *mine, river.predict_one(dense), band.lower, band.upper))
        ours.learn_one(x, y)
        river.learn_one(dense, y)
    return np.array(found, dtype=float).T


def errors(found: np.ndarray) -> tuple[float, ...]:
    _, y, ours, _, _, river, _, _ = found
    ours, river = (float(np.sqrt(np.mean((y - predicted) ** 2))) for predicted in (ours, river))
    return ours, river, ours / river


def intervals(found: np.ndarray):
    _, y, _, *ours, _, river_low, river_high = found[:, found[0] >= WARM_UP]
    for low, high in ours, (river_low, river_high):
        yield 100 * float(np.mean((low <= y) & (y <= high)))
        yield float(np.median(high - low))


def uneven(size: int) -> Stream:
    """The noise is four times larger in one half of the space, and the mean does not tell which."""
    rng = np.random.default_rng(0)
    return [
        ({"a": a, "b": b}, rng.normal(2 * b, 0.5 if a < 0.5 else 2.0))
        for a, b in rng.random((size, 2)).tolist()
    ]


def noise(name: str) -> tuple:
    leaves = []
    for seed in range(20):
        rng, tree = np.random.default_rng(seed), PiTreeRegressor()
        tree.learn_many(pd.DataFrame(rng.random((20_000, 10))), NOISES[name](rng, 20_000))
        leaves.append(tree.n_leaves)
    return name, f"{statistics.median(leaves):g}", max(leaves)
