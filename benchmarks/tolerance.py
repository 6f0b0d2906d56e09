"""How far the logistic plausibilities are from exact: by the shortcuts, and by folding rows."""

from pathlib import Path

import numpy as np

from benchmarks._common import Stream, as_boolean, data_sets, shuffled, table
from benchmarks._streams import gaussian
from online_poss import LogisticRegression


def run(data: Path) -> None:
    sets = {name: as_boolean(s) for name, s in data_sets(data, "binary", "patients").items()}
    header = ("Set", "99%, file order", "Worst", "99%, shuffled", "Worst")
    rows = ((name, *shortcut_errors(s), *shortcut_errors(shuffled(s))) for name, s in sets.items())
    table("Error at every event, as a multiple of tol = 0.005", header, rows)

    header = ("Stream", "max_size", "Rows kept", "Mean error", "Worst")
    streams = {"rhc": shuffled(sets["rhc"]), "Synthetic, 10 features": gaussian(60_000)}
    rows = (
        (name, str(size), *merge_errors(stream, size))
        for name, stream in streams.items()
        for size in (100, 4, 1)
    )
    table("Four merged sites against one model that keeps all rows, at tol = 0", header, rows)


def error(model: LogisticRegression, exact: LogisticRegression, x: dict) -> float:
    ours, truth = model.predict_quadruple_one(x), exact.predict_quadruple_one(x)
    return max(
        abs(ours.positive_plausibility - truth.positive_plausibility),
        abs(ours.negative_plausibility - truth.negative_plausibility),
    )


def shortcut_errors(stream: Stream) -> tuple[float, float]:
    model, exact, errors = LogisticRegression(), LogisticRegression(tol=0), []
    for x, y in stream:
        errors.append(error(model, exact, x) / model.tol)
        model.learn_one(x, y)
        exact.learn_one(x, y)
    return float(np.quantile(errors, 0.99)), max(errors)


def merge_errors(stream: Stream, max_size: float) -> tuple[int, str, str]:
    merged, *others = sites = [LogisticRegression(tol=0, max_size=max_size) for _ in range(4)]
    pooled = LogisticRegression(tol=0)
    for event, (x, y) in enumerate(stream[200:]):
        sites[event % 4].learn_one(x, y)
        pooled.learn_one(x, y)
    for other in others:
        merged.merge(other)
    errors = [error(merged, pooled, x) for x, _ in stream[:200]]
    return len(merged._export()["evidence"]["rows"]), f"{np.mean(errors):.0e}", f"{max(errors):.0e}"
