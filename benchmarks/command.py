"""The command: its cost over the bare library loop, its memory, its start, and kills."""

import csv
import gc
import math
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks._common import Stream, table
from online_poss import LogisticRegression, PiTreeClassifier

COMMAND = [sys.executable, "-m", "online_poss"]
MODELS = {"logistic": LogisticRegression, "tree": PiTreeClassifier}
NAMES = [f"x{j}" for j in range(10)]
ROWS = 1_000_000


def run(data: Path) -> None:
    for part in (starts, kills, speed):
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder))


def starts(folder: Path) -> None:
    table("Processor seconds for a run of two rows", ["Model", "First", "Later"], _starts(folder))


def kills(folder: Path) -> None:
    trials = [("file", "logistic", 25), ("file", "tree", 10), ("pipe", "logistic", 15)]
    table(
        "Kills at random moments",
        ["Input", "Model", "Kills", "Identical outputs"],
        (_kills(folder, *trial) for trial in trials),
    )


def speed(folder: Path) -> None:
    _write_rows(path := folder / "rows.csv", ROWS)
    stream = list(_read_rows(path))
    gc.freeze()  # or the collector's visits to these rows would slow the loops
    table(
        "Events a processor second on a million synthetic rows of 10 features",
        ["Model", "Command", "Loop on the file", "Ratio", "Loop in memory", "Ratio", "Peak MiB"],
        (_speed(path, stream, model) for model in MODELS),
    )
    gc.unfreeze()
    _write_rows(path, 10 * ROWS)
    seconds, peak = _command(path, "logistic")
    rows = [["logistic", 10 * ROWS / seconds, peak]]
    table("The same on ten million rows", ["Model", "Command", "Peak MiB"], rows)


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


def _command(path: Path, model: str, **options: Any) -> tuple[float, float]:
    """The processor seconds and the peak MiB of one run with a new state and an output file."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        flags = ["--target", "y", "--model", model, "--state", "state", "--output", "out.csv"]
        start, peak = _children_time(), 0.0
        line = [*COMMAND, "run", str(path), *flags]
        process = subprocess.Popen(line, cwd=folder, stderr=subprocess.DEVNULL, **options)
        while process.poll() is None:
            peak = max(peak, _peak_memory(process.pid))
            time.sleep(0.1)
        if process.returncode:
            raise SystemExit(f"{' '.join(line)} failed")
        return _children_time() - start, peak


def _children_time() -> float:
    return os.times().children_user + os.times().children_system


def _peak_memory(pid: int) -> float:
    """From Linux's own record: `getrusage` would count the memory of the parent at the fork."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")), 0.0)


def _speed(path: Path, stream: Stream, name: str) -> list[Any]:
    def loop(events: Iterable[tuple[dict[str, Any], Any]]) -> float:
        model, start = MODELS[name](), time.process_time()
        for x, y in events:
            model.predict_quadruple_one(x)
            model.learn_one(x, y)
        return ROWS / (time.process_time() - start)

    loop(stream[:20_000])  # compiles
    seconds, peak = _command(path, name)
    command, file, memory = ROWS / seconds, loop(_read_rows(path)), loop(stream)
    return [name, command, file, command / file, memory, command / memory, peak]


def _starts(folder: Path) -> Iterator[list[Any]]:
    (path := folder / "two.csv").write_text("x,y\n1,1\n2,0\n")
    for model in ["table", "logistic", "tree"]:
        env = os.environ | {"NUMBA_CACHE_DIR": str(folder / f"cache-{model}")}
        yield [model, *(_command(path, model, env=env)[0] for _ in range(2))]


def _kills(folder: Path, source: str, model: str, count: int) -> list[Any]:
    """Each trial is a new run, killed once and then resumed to its end."""
    path, rng = folder / "late.csv", random.Random(f"{source} {model}")
    _write_late_labels(path, 25_000)
    flags = ["--target", "y", "--id", "id", "--model", model, "--state", "state", "--output", "out"]
    line = [*COMMAND, "run", "-" if source == "pipe" else str(path), *flags]

    def attempt(out: Path, kill_at: float = math.inf) -> int:
        """Run to the end, or until a moment after the output has so many bytes."""
        with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
            quiet = subprocess.DEVNULL
            process = subprocess.Popen(line, cwd=out.parent, stdin=cat.stdout, stderr=quiet)
            while process.poll() is None and not (out.exists() and out.stat().st_size >= kill_at):
                time.sleep(0.005)
            time.sleep(rng.uniform(0, 0.05))
            process.kill()
            return process.wait()

    with tempfile.TemporaryDirectory(dir=folder) as place:
        attempt(out := Path(place, "out"))
        expected = out.read_bytes()
    kills = identical = 0
    while kills < count:
        with tempfile.TemporaryDirectory(dir=folder) as place:
            out = Path(place, "out")
            if attempt(out, rng.uniform(0, len(expected))) == -signal.SIGKILL:
                kills += 1
                identical += attempt(out) == 0 and out.read_bytes() == expected
    return [source, model, kills, identical]


def _write_late_labels(path: Path, count: int) -> None:
    _write_rows(path, count)
    header, *rows = path.read_text().splitlines()
    rng, timed = random.Random(0), []
    for i, row in enumerate(rows):
        features, _, y = row.rpartition(",")
        timed += [(i, f"{i},{features},"), (i + rng.uniform(0, 500), f"{i},{',' * len(NAMES)}{y}")]
    path.write_text("\n".join([f"id,{header}", *(line for _, line in sorted(timed)), ""]))
