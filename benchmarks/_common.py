"""What the benchmarks share: data, timing and tables."""

import random
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from river import linear_model, preprocessing

Stream = list[tuple[dict[str, Any], Any]]


def data_sets(data: Path, *folders: str) -> dict[str, Stream]:
    """Each NAME.csv.gz of the folders in file order, with the last column as the target."""
    paths = [path for folder in folders for path in sorted((data / folder).glob("*.csv.gz"))]
    if not paths:
        raise SystemExit(f"no data sets in {', '.join(str(data / f) for f in folders)}")
    return {path.name.removesuffix(".csv.gz"): load(path) for path in paths}


def load(path: Path) -> Stream:
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return [(row, row.pop(frame.columns[-1])) for row in rows]


def shuffled(stream: Stream, seed: int = 0) -> Stream:
    return random.Random(seed).sample(stream, len(stream))


def as_boolean(stream: Stream) -> Stream:
    """A binary stream whose rarer class is True."""
    common = statistics.mode(y for _, y in stream)
    return [(x, y != common) for x, y in stream]


def one_hot(stream: Stream) -> Stream:
    """Input for River's numeric models: dense indicators, and the column's mean where missing."""
    frame = pd.get_dummies(pd.DataFrame([x for x, _ in stream]), dtype=float).astype(float)
    rows = frame.fillna(frame.mean()).to_dict("records")
    return [(row, y) for row, (_, y) in zip(rows, stream, strict=True)]


def river_logistic() -> Any:
    return preprocessing.StandardScaler() | linear_model.LogisticRegression()


def time_per_event(model: Any, method: str, stream: Stream) -> float:
    """Return the mean microseconds of processor time for `method` and then `learn_one`."""
    predict, learn = getattr(model, method), model.learn_one
    start = time.process_time()
    for x, y in stream:
        predict(x)
        learn(x, y)
    return (time.process_time() - start) / len(stream) * 1e6


def race(runners: Mapping[str, Callable[[], float]], rounds: int = 3) -> dict[str, float]:
    """Each runner's median time. They take turns, so that a busy machine slows all alike."""
    times = [{name: runner() for name, runner in runners.items()} for _ in range(rounds)]
    return {name: statistics.median(turn[name] for turn in times) for name in runners}


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print a Markdown table, a row at a time. Floats get three significant digits."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)


def with_means(rows: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    """The rows, and then the mean of each column but the first."""
    seen = []
    for row in rows:
        seen.append(row[1:])
        yield row
    yield ("**Mean**", *map(statistics.fmean, zip(*seen, strict=True)))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
