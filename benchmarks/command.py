"""The command: its cost over the bare library loop, its memory, its start, and broken feeds."""

import collections
import csv
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import _trials
from benchmarks._common import table
from online_poss import LogisticRegression, PiTreeClassifier

COMMAND = [sys.executable, "-m", "online_poss"]
MODELS = {"logistic": LogisticRegression, "tree": PiTreeClassifier}
NAMES = [f"x{j}" for j in range(10)]
ROWS = 250_000
TRIALS = 200


def run(data: Path) -> None:
    for part in (starts, trials, speed):
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder))


def starts(folder: Path) -> None:
    table("Processor seconds for a run of two rows", ["Model", "First", "Later"], _starts(folder))


def trials(folder: Path) -> None:
    _trials.warm_up(folder)
    results = [_trials.trial(seed, folder) for seed in range(TRIALS)]
    done = sum((attempts for _, attempts in results), collections.Counter[str]())
    table(
        "One input, cut at random bytes, with pauses, replays and kills",
        ["Trials", "Cut files", "Cut pipes", "Kills", "Output and model of an unbroken run"],
        [[TRIALS, done["files"], done["pipes"], done["kills"], sum(ok for ok, _ in results)]],
    )


def speed(folder: Path) -> None:
    _write_rows(path := folder / "rows.csv", ROWS)
    table(
        f"Events a processor second on {ROWS:,} synthetic rows of 10 features",
        ["Model", "Command", "Loop on the file", "Ratio", "Peak MiB"],
        (_speed(path, model) for model in MODELS),
    )


def _write_rows(path: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    weights, pattern = rng.normal(size=len(NAMES)), "%.3f," * len(NAMES) + "%s\n"
    with path.open("w") as file:
        print(*NAMES, "y", sep=",", file=file)
        for start in range(0, count, 100_000):
            X = rng.normal(size=(min(100_000, count - start), len(NAMES)))
            labels = np.where(X @ weights > rng.logistic(size=len(X)), "yes", "no").tolist()
            file.writelines(pattern % (*x, y) for x, y in zip(X.tolist(), labels, strict=True))


def _read_rows(path: Path) -> Iterator[tuple[dict[str, float], bool]]:
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            y = row.pop("y") == "yes"
            yield {name: float(cell) for name, cell in row.items()}, y


def _command(
    path: Path, model: str, meanwhile: Callable[[], None] = lambda: time.sleep(0.1), **options: Any
) -> tuple[float, float]:
    """The processor seconds and the peak MiB of one run with a new state and an output file."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        flags = ["--target", "y", "--model", model, "--state", "state", "--output", "out.csv"]
        start, peak = _children_time(), 0.0
        line = [*COMMAND, "run", str(path), *flags]
        process = subprocess.Popen(line, cwd=folder, stderr=subprocess.DEVNULL, **options)
        while process.poll() is None:
            peak = max(peak, _peak_memory(process.pid))
            meanwhile()
        if process.returncode:
            raise SystemExit(f"{' '.join(line)} failed")
        return _children_time() - start, peak


def _children_time() -> float:
    return os.times().children_user + os.times().children_system


def _peak_memory(pid: int) -> float:
    """From Linux's own record: `getrusage` would count the memory of the parent at the fork."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")), 0.0)


def _speed(path: Path, name: str) -> list[Any]:
    """The loop runs in turns with the command, so that the host's load falls on both alike."""

    def loop(model: Any, events: Iterable[tuple[dict[str, Any], Any]]) -> float:
        start = time.process_time()
        for x, y in events:
            model.predict_quadruple_one(x)
            model.learn_one(x, y)
        return time.process_time() - start

    def take_a_turn() -> None:
        times.append(loop(model, itertools.islice(rows, 5_000)))
        time.sleep(0.1 + times[-1])

    _write_rows(short := path.with_name("short.csv"), 20_000)
    loop(MODELS[name](), _read_rows(short))  # both compile
    _command(short, name)
    model, rows, times = MODELS[name](), _read_rows(path), list[float]()
    seconds, peak = _command(path, name, take_a_turn)
    command, library = ROWS / seconds, ROWS / (sum(times) + loop(model, rows))
    return [name, command, library, command / library, peak]


def _starts(folder: Path) -> Iterator[list[Any]]:
    (path := folder / "two.csv").write_text("x,y\n1,1\n2,0\n")
    for model in ["table", "logistic", "tree"]:
        env = os.environ | {"NUMBA_CACHE_DIR": str(folder / f"cache-{model}")}
        yield [model, *(_command(path, model, env=env)[0] for _ in range(2))]
