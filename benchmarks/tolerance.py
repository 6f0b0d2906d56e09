"""How far the logistic plausibilities are from exact: by the shortcuts, and by folding rows."""

import warnings
from pathlib import Path

import numpy as np

from benchmarks._common import Stream, as_boolean, data_sets, load, shuffled, table
from benchmarks._streams import gaussian
from online_poss import LogisticRegression

THRESHOLDS = 0.001, 0.01, 0.05, 0.2, 0.8, 0.95, 0.999


def run(data: Path) -> None:
    warnings.simplefilter("ignore")
    sets = {name: as_boolean(s) for name, s in data_sets(data, "binary", "patients").items()}
    wide = {
        "airlines": as_boolean(load(data / "wide" / "airlines.csv.gz")),
        "Synthetic, 100 features": gaussian(20_000, 100),
    }
    cases = {n: [s, shuffled(s)] for n, s in sets.items()} | {n: [s] for n, s in wide.items()}
    header = ("Set", "Threshold ½, 99%", "Worst", "Others, 99%", "Worst", "Interval, 99%", "Worst")
    rows = ((name, *shortcut_errors(streams)) for name, streams in cases.items())
    table("Error as a multiple of tol = 0.005", header, rows)

    header = ("Stream", "max_size", "Rows kept", "Mean error", "Worst")
    streams = {"rhc": shuffled(sets["rhc"]), "Synthetic, 10 features": gaussian(60_000)}
    rows = (
        (name, str(size), *merge_errors(stream, size))
        for name, stream in streams.items()
        for size in (100, 4, 1)
    )
    table("Four merged sites against one model that keeps all rows, at tol = 0", header, rows)


def error(
    model: LogisticRegression, exact: LogisticRegression, x: dict, threshold: float = 0.5
) -> float:
    ours, truth = (m.predict_quadruple_one(x, threshold=threshold) for m in (model, exact))
    return max(
        abs(ours.positive_plausibility - truth.positive_plausibility),
        abs(ours.negative_plausibility - truth.negative_plausibility),
    )


def interval_error(model: LogisticRegression, exact: LogisticRegression, x: dict) -> float:
    ours, truth = model.predict_interval_one(x), exact.predict_interval_one(x)
    return max(abs(ours.lower - truth.lower), abs(ours.upper - truth.upper))


def shortcut_errors(streams: list[Stream]) -> list[float]:
    """The first 200 events are asked about, and 200 or more that are spread over the rest."""
    even, others, intervals = [], [], []
    for stream in streams:
        model, exact = (LogisticRegression(tol=tol, extrapolate=True) for tol in (0.005, 0))
        for event, (x, y) in enumerate(stream):
            if event < 200 or event % max(len(stream) // 200, 1) == 0:
                even.append(error(model, exact, x))
                others.append(error(model, exact, x, THRESHOLDS[len(even) % len(THRESHOLDS)]))
                intervals.append(interval_error(model, exact, x))
            model.learn_one(x, y)
            exact.learn_one(x, y)
    errors = even, others, intervals
    return [float(np.quantile(found, q)) / 0.005 for found in errors for q in (0.99, 1)]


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
