"""A live stream: its notices of shifted columns, and the cost of the cases that it holds."""

import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks._common import Stream, data_sets, load, shuffled, table
from online_poss import LogisticRegression
from online_poss.stream import LiveStream
from online_poss.stream.shifts import Shifts

CHANGES: dict[str, Callable[[float, random.Random], float | None]] = {
    "× 38.67": lambda value, _: value * 38.67,
    "÷ 38.67": lambda value, _: value / 38.67,
    "× 2.2": lambda value, _: value * 2.2,
    "Half missing": lambda value, rng: value if rng.random() < 0.5 else None,
}
TRIALS, WITHIN, STILL_EVENTS = 10, 100, 50_000

# It uses the public interface alone, so that it can be run against an earlier version too.
HELD = """
import os, random, sys, time
from online_poss import LogisticRegression, load, save
from online_poss.stream import LiveStream

def mib():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20

rng, names, path = random.Random(0), [f"x{j}" for j in range(20)], sys.argv[1]
stream = LiveStream(LogisticRegression(), target="y", id="id")
for i in range(101_000):
    if i == 1000:
        before = mib()
    y = rng.random() < 0.3 if i < 1000 else None
    stream.process({"id": f"case-{i}", "y": y} | {n: round(rng.gauss(0, 1), 3) for n in names})
memory, start = mib() - before, time.process_time()
save(stream, path)
saving = time.process_time() - start
del stream
start = time.process_time()
assert load(path).summary()["held"] == 100_000
print(memory, saving, time.process_time() - start, os.path.getsize(path) / 2**20)
"""


def run(data: Path) -> None:
    sets = data_sets(data, "patients") | {"diabetes": load(data / "trees" / "diabetes.csv.gz")}
    table(
        f"Changes in one column that got a notice within {WITHIN} events, %",
        ["Data", "Columns", *CHANGES, "Median delay, × 38.67"],
        (_detection(name, stream) for name, stream in sets.items()),
    )
    table(
        "Shifts found in shuffled data",
        ["Folder", "Sets", "Events", "Shifts", "In 10,000 events"],
        (_false_notices(data, folder) for folder in ("patients", "binary", "trees")),
    )
    table(
        "Notices from logistic regression in file order",
        ["Data", "Events", "Unfamiliar values", "Their notices", "Shifts", "Their notices"],
        (_notices(name, stream) for name, stream in sets.items()),
    )
    table("100,000 held cases of 20 features", ["MiB", "Save, s", "Load, s", "File, MiB"], [held()])


def held() -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        line = [sys.executable, "-c", HELD, f"{folder}/state"]
        return list(map(float, subprocess.check_output(line, stderr=subprocess.DEVNULL).split()))


def _detection(name: str, stream: Stream) -> list[Any]:
    """Each measurement is changed alone, from a random event between 150 and 1,000 on."""
    columns = {key: [x[key] for x, _ in stream] for key in stream[0][0]}
    measured = {
        key: values
        for key, values in columns.items()
        if len({value for value in values if isinstance(value, int | float)}) > 10
    }
    delays = {
        change: [
            _delay(values, apply, random.Random(f"{name} {key} {trial}"))
            for key, values in measured.items()
            for trial in range(TRIALS)
        ]
        for change, apply in CHANGES.items()
    }
    shares = [100 * statistics.fmean(d <= WITHIN for d in found) for found in delays.values()]
    return [name, len(measured), *shares, round(statistics.median(delays["× 38.67"]))]


def _delay(values: list[Any], apply: Callable[..., Any], rng: random.Random) -> float:
    start, shifts = rng.randrange(150, min(len(values) - WITHIN, 1000)), Shifts()
    for i, value in enumerate(rng.sample(values, start + WITHIN)):
        value = apply(value, rng) if i >= start and value is not None else value
        if shifts.add({"column": value}) and i >= start:
            return i - start + 1
    return float("inf")


def _false_notices(data: Path, folder: str) -> list[Any]:
    sets = data_sets(data, folder).values()
    runs = [run for stream in sets for run in _shuffled_runs(stream)]
    events, found = map(sum, zip(*runs, strict=True))
    return [folder, len(sets), events, found, 10_000 * found / events]


def _shuffled_runs(stream: Stream) -> Iterator[tuple[int, int]]:
    for seed in range(-(-STILL_EVENTS // len(stream))):
        shifts = Shifts()
        yield len(stream), sum(len(shifts.add(x)) for x, _ in shuffled(stream, seed))


def _notices(name: str, events: Stream) -> list[Any]:
    stream, notices = LiveStream(LogisticRegression(), target="target"), list[str]()
    stream.notify = notices.append
    for x, y in events:
        stream.process({**x, "target": y})
    summary, told = stream.summary(), sum(notice.startswith("unfamiliar") for notice in notices)
    unfamiliar, shifts = (sum(summary[key].values()) for key in ("unfamiliar", "shifted"))
    return [name, len(events), unfamiliar, told, shifts, len(notices) - told]
