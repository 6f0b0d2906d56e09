"""The experiments of Senge et al. (2014) again. It also redraws the pictures in docs/images."""

import itertools
import random
import statistics
from pathlib import Path

import numpy as np
from matplotlib import pyplot

from benchmarks._common import Stream, as_boolean, data_sets, load, shuffled, table
from online_poss import (
    Coin,
    LogisticRegression,
    Quadruple,
    TableClassifier,
    datasets,
    evaluate,
    plot,
)

IMAGES = Path(__file__).parent.parent / "docs" / "images"
MODELS = {"table": TableClassifier, "logistic": LogisticRegression}
SEEDS = range(10)


def run(data: Path) -> None:
    pyplot.switch_backend("agg")
    IMAGES.mkdir(exist_ok=True)
    coins()
    cross_validation()
    sample_sizes()
    rejection(data)
    hospitals(load(data / "patients" / "heart_four_sites.csv.gz"))


def save(ax, name: str) -> None:
    ax.figure.savefig(IMAGES / f"{name}.png", dpi=90)
    pyplot.close(ax.figure)


def averaged(tables: list[evaluate.Table]) -> evaluate.Table:
    return evaluate.Table(tables[0].columns, np.mean([t.rows for t in tables], axis=0).tolist())


def coins() -> None:
    sizes = [0, 1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000, 3000]
    results = {
        p: averaged(
            [
                evaluate.by_sample_size(
                    Coin(), datasets.CoinFlips(p=p, seed=s), [({}, True)], sizes
                )
                for s in range(200)
            ]
        )
        for p in (0.5, 0.7, 0.9)
    }
    rows = [
        (p, t["epistemic"][5], t["epistemic"][8], t["epistemic"][-1], t["aleatoric"][-1])
        for p, t in results.items()
    ]
    table("Coins", ("p", "Epistemic at 10", "at 100", "at 3,000", "Aleatoric at 3,000"), rows)
    ax = plot.sample_size({f"p = {p},": t for p, t in results.items()})
    ax.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    save(ax, "coins")


def held_out(kind, patients: Stream, repeats: int):
    """Each patient's step from 10-fold cross-validation, and whether the probability was right."""
    for repeat, fold in itertools.product(range(repeats), range(10)):
        order, model = shuffled(patients, repeat), kind()
        for i, (x, y) in enumerate(order):
            if i % 10 != fold:
                model.learn_one(x, y)
        for x, y in order[fold::10]:
            step = evaluate.Step(0, x, y, model.predict_one(x), model.predict_quadruple_one(x))
            yield step, (model.predict_proba_one(x)[True] > 0.5) == y


def cross_validation() -> None:
    names = [
        "Accuracy, plain",
        "Accuracy by strict preference",
        "Spearman: epistemic and group size",
        "Spearman: total and group error rate",
        "Spearman: total and the true probability's doubt",
    ]
    columns, curves = [], {name: evaluate.RejectionCurve() for name in MODELS}
    for name, kind in MODELS.items():
        results = []
        for seed in SEEDS:
            steps, plain = zip(*held_out(kind, list(datasets.ChestPain(seed=seed)), 5), strict=True)
            groups = evaluate.by_group(steps)
            truth = [datasets.ChestPain.probability(step.x) for step in steps]
            results.append(
                [
                    statistics.fmean(plain),
                    statistics.fmean(step.correct for step in steps),
                    evaluate.rank_correlation(groups["epistemic"], groups["size"]),
                    evaluate.rank_correlation(groups["total"], [1 - a for a in groups["accuracy"]]),
                    evaluate.rank_correlation(
                        [s.quadruple for s in steps], truth, probabilities=True
                    ),
                ]
            )
            for step in steps:
                curves[name].update(step.quadruple, step.correct)
        columns.append(np.mean(results, axis=0).tolist())
    table("Synthetic chest pain", ("Measure", *MODELS), zip(names, *columns, strict=True))
    ax = plot.rejection(curves)
    ax.set_title("Synthetic chest-pain patients, cross-validated")
    save(ax, "chest-pain-rejection")


def sample_sizes() -> None:
    sizes, test = (
        [10, 20, 50, 100, 200, 500, 1199],
        list(datasets.ChestPain(n_samples=300, seed=99)),
    )
    results = {
        name: averaged(
            [
                evaluate.by_sample_size(kind(), datasets.ChestPain(seed=s), test, sizes)
                for s in SEEDS
            ]
        )
        for name, kind in MODELS.items()
    }
    rows = [
        (n, t["epistemic"][3], t["epistemic"][-1], t["aleatoric"][-1]) for n, t in results.items()
    ]
    table("Sample size", ("Model", "Epistemic at 100", "at 1,199", "Aleatoric at 1,199"), rows)
    ax = plot.sample_size(results)
    ax.set_title("Synthetic chest-pain patients")
    save(ax, "chest-pain-sizes")


def rejection(data: Path) -> None:
    sets = data_sets(data, "binary") | {"ionosphere": load(data / "trees" / "ionosphere.csv.gz")}
    _, axes = pyplot.subplots(2, (len(sets) + 1) // 2, figsize=(13, 6), layout="constrained")
    rows = []
    for ax, (name, stream) in zip(axes.flat, sets.items(), strict=False):
        curve = evaluate.RejectionCurve()
        for step, _ in held_out(LogisticRegression, as_boolean(stream), 5):
            curve.update(step.quadruple, step.correct)
        plot.rejection({"logistic": curve}, ax=ax).set_title(name)
        rows.append(
            (name, *(float(np.interp(r, *zip(*curve.points(), strict=True))) for r in (0, 0.5)))
        )
    table("Cross-validated accuracy", ("Set", "All answered", "Half rejected"), rows)
    save(ax, "rejection")


def hospitals(stream: Stream) -> None:
    sites = [list(rows) for _, rows in itertools.groupby(stream, lambda row: row[0]["site"])]
    starts = np.cumsum([0, *map(len, sites)])

    def quadruples(seed: int) -> list:
        rng = random.Random(seed)
        order = [row for rows in sites for row in rng.sample(rows, len(rows))]
        run = evaluate.prequential(order, LogisticRegression(), label="present")
        return [step.quadruple for step in run]

    mean = np.mean([quadruples(seed) for seed in range(20)], axis=0)
    rows = [
        (
            rows[0][0]["site"],
            float(mean[start - 10 : start, 3].mean()),
            float(mean[start : start + 10, 3].mean()),
            float(mean[start, 3]),
        )
        for rows, start in zip(sites[1:], starts[1:], strict=False)
    ]
    table("Epistemic uncertainty", ("New hospital", "10 before", "10 after", "First patient"), rows)
    _, ax = pyplot.subplots(figsize=(9.5, 3.3), layout="constrained")
    plot.over_time(map(Quadruple._make, mean), window=2, ax=ax).set_xlabel("Patients")
    for rows, start in zip(sites, starts, strict=False):
        ax.axvline(start, color="black", linewidth=0.8)
        ax.text(start + 4, 1.03, rows[0][0]["site"].replace("_", " ").title())
    save(ax, "hospitals")
