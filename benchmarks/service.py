"""The service: its answers beside those of `run`, kills, rates, reply times and memory."""

import collections
import concurrent.futures
import contextlib
import csv
import gzip
import io
import itertools
import json
import math
import os
import random
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks._common import table
from benchmarks._service import WARD, Client, Server, kills, run_on, ward_rows
from online_poss.cli import main

ICU = ["--target", "died", "--patient", "stay", "--time", "hour"]
KILLS, BEDS, LIST = 100, 500, 1_000
TURNS, TURN_SECONDS = 4, 1.5
SINGLE_ROWS, EVENTS = 20_000, 1_000_000


def run(data: Path) -> None:
    for part in (lambda folder: icu(folder, data), killed, plain, ward, reply_times, memory):
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder))


def icu(folder: Path, data: Path) -> None:
    with gzip.open(data / "wards" / "icu_a.csv.gz", "rt") as file:
        rows = list(csv.DictReader(file))
    expected = run_on(rows, folder, ICU)
    with Server(folder, ICU) as server:
        answers = [answer for row in rows[:SINGLE_ROWS] if (answer := server.post(row).json)]
        for start in range(SINGLE_ROWS, len(rows), LIST):
            answers += filter(None, server.post(rows[start : start + LIST]).json)
    same = sum(a == b for a, b in zip(answers, expected, strict=True))
    table(
        "Singly, then in lists",
        ["Rows", "Answers", "As from `run`"],
        [[len(rows), len(answers), same]],
    )


def killed(folder: Path) -> None:
    is_same, rows, taken = kills(KILLS, folder)
    header = ["Kills", "Rows", "Retries of what had been taken", "Answers and model of `run`"]
    table("Kills under a client that retries", header, [[KILLS, rows, taken, str(is_same)]])


def plain(folder: Path) -> None:
    def rows() -> Iterator[dict[str, Any]]:
        rng = random.Random(0)
        while True:
            x = {f"x{j}": round(rng.gauss(0, 1), 3) for j in range(10)}
            yield x | {"y": rng.gauss(x["x0"] - x["x1"], 1) > 0}

    _rates(folder, "Independent rows of 10 features", rows, ["--target", "y"])


def ward(folder: Path) -> None:
    _rates(folder, f"A ward of {BEDS} beds", lambda: iter(ward_rows(None, BEDS)), WARD)


def _rates(folder: Path, title: str, stream: Callable[[], Iterator[Any]], flags: list[str]) -> None:
    """The contenders take turns, so that a busy machine slows all alike."""
    source, keys = stream(), itertools.count()
    totals = collections.defaultdict[str, Any](lambda: np.zeros(3))
    lock, again = threading.Lock(), stream()

    def post(client: Client, size: int) -> int:
        with lock:
            request = list(itertools.islice(source, size))
        assert client.post(request if size > 1 else request[0], next(keys)).status == 200
        return size

    loads: dict[str, tuple[int, Callable[[Client], int]]] = {
        "Empty route, 1 client": (1, lambda client: client.get("/health").status == 200),
        "Single events, 1 client": (1, lambda client: post(client, 1)),
        "Empty route, 8 clients": (8, lambda client: client.get("/health").status == 200),
        "Single events, 8 clients": (8, lambda client: post(client, 1)),
        "Lists of 1,000, 1 client": (1, lambda client: post(client, LIST)),
    }
    run_on(itertools.islice(again, 20 * LIST), folder, flags)
    with Server(folder, flags) as server:
        _fill(server, source, 20)
        for _ in range(TURNS):
            for name, load in loads.items():
                totals[name] += _load(server, *load)
            totals["`run`"] += _run_further(folder, list(itertools.islice(again, 10 * LIST)), flags)
    table(
        f"{title}: events or empty requests a second",
        ["Load", "By the clock", "By the server's processor time"],
        [[name, n / wall, n / processor] for name, (n, wall, processor) in totals.items()],
    )


def reply_times(folder: Path) -> None:
    source = iter(ward_rows(None, BEDS))
    run_on(ward_rows(30), folder, WARD)
    with Server(folder, WARD) as server:
        _fill(server, source, 20)

    def measure(name: str, has_board: bool, saves: int) -> list[Any]:
        """Go on for ten seconds, and until the state has been saved so many times."""
        with Server(folder, WARD, 10 if saves else math.inf) as server:
            stop, times, versions = threading.Event(), [], set[int]()
            screen = threading.Thread(target=_poll, args=(Client(server.port), stop, has_board))
            screen.start()
            end = time.monotonic() + 10
            while time.monotonic() < end or len(versions) <= saves:
                versions.add((folder / "state").stat().st_mtime_ns)
                server.post(next(source), key=(start := time.monotonic()))
                times.append(1000 * (time.monotonic() - start))
            stop.set()
            screen.join()
        return [name, *np.percentile(times, [50, 99, 100]).tolist()]

    cases = [("Alone", False, 0), ("With the board", True, 0), ("And through two saves", True, 2)]
    table(
        f"Milliseconds for a single event, with {BEDS} stays open",
        ["Case", "Median", "99th percentile", "Longest"],
        itertools.starmap(measure, cases),
    )


def memory(folder: Path) -> None:
    """A coin keeps no rows, so all that could grow here is the stream's or the service's."""
    source, steps, flags = iter(ward_rows(None, BEDS)), 5, [*WARD, "--model", "coin"]
    run_on(ward_rows(30), folder, flags)
    with Server(folder, flags) as server:

        def step(number: int) -> list[Any]:
            _fill(server, source, EVENTS // steps // LIST)
            pages = int(Path(f"/proc/{server.pid}/statm").read_text().split()[1])
            return [number * EVENTS // steps, pages * os.sysconf("SC_PAGESIZE") / 2**20]

        table("Resident memory", ["Events", "MiB"], map(step, range(1, steps + 1)))


def _run_further(folder: Path, rows: list[Any], flags: list[str]) -> tuple[float, ...]:
    """Time `run` on a new file, with the state that it has. Its start and its end are left out."""
    (path := folder / "more.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    line = ["run", str(path), *flags, "--state", str(folder / "run.poss")]
    times = []
    for _ in range(2):  # the second time it has nothing to do, but to start and to stop
        start = np.array([time.perf_counter(), time.process_time()])
        with contextlib.suppress(SystemExit), contextlib.redirect_stderr(io.StringIO()):
            main([*line, "--output", str(folder / "run.jsonl")])
        times.append([time.perf_counter(), time.process_time()] - start)
    return len(rows), *(times[0] - times[1])


def _fill(server: Server, source: Iterator[Any], lists: int) -> None:
    for _ in range(lists):
        assert server.post(list(itertools.islice(source, LIST)), time.monotonic()).status == 200


def _poll(client: Client, stop: threading.Event, has_board: bool) -> None:
    while has_board and not stop.wait(2):  # as often as the board does
        client.get("/patients")


def _load(server: Server, clients: int, send: Callable[[Client], int]) -> tuple[float, ...]:
    """Return the count of events, the seconds by the clock, and the server's processor seconds."""

    def work(client: Client) -> int:
        count = 0
        while time.perf_counter() < start + TURN_SECONDS:
            count += send(client)
        return count

    def processor() -> float:
        fields = Path(f"/proc/{server.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    before, start = processor(), time.perf_counter()
    with concurrent.futures.ThreadPoolExecutor(clients) as pool:
        count = sum(pool.map(work, [Client(server.port) for _ in range(clients)]))
    return count, time.perf_counter() - start, processor() - before
