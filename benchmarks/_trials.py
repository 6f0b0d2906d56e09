"""One input, delivered badly: cut at random bytes, with pauses, replays and kills.

Each attempt is the real command in a forked process, which spares the start of Python.
"""

import contextlib
import csv
import io
import json
import os
import random
import signal
import sys
import time
import warnings
from collections import Counter
from pathlib import Path

from online_poss import load
from online_poss.cli import main
from online_poss.io import job
from online_poss.io.checkpoint import waiting
from online_poss.io.read import source
from online_poss.storage.container import dumps

PAUSE = 0.01  # seconds; the command's own patience is cut to match


def trial(seed: int, folder: Path) -> tuple[bool, Counter[str]]:
    """Whether the output and the model end as those of an unbroken run, and what was done."""
    rng, done = random.Random(seed), Counter[str]()
    has_ids = rng.random() < 0.5
    data = _input(rng, has_ids)
    flags = ["--target", "disease", "--model", "table", *["--id", "case"] * has_ids]
    flags += ["--on-error", rng.choice(["stop", "skip"])]
    unbroken, broken = folder / f"unbroken-{seed}", folder / f"broken-{seed}"
    for place in (unbroken, broken):
        place.mkdir()
    start = time.monotonic()
    _attempt(unbroken, flags, data, None, by_pipe=False)
    seconds = time.monotonic() - start
    ways, furthest = rng.choice([[False], [True], [False, True]]), 0
    for _ in range(rng.randint(2, 5)):
        by_pipe = rng.choice(ways)
        cut = round(len(data) ** rng.uniform(0.3, 1)) if rng.random() < 0.8 else len(data)
        furthest = max(furthest, cut)  # a file only grows, but a sender may die sooner
        lifetime = rng.uniform(0, seconds) if rng.random() < 0.5 else None
        status = _attempt(
            broken, flags, data[: cut if by_pipe else furthest], rng, by_pipe, lifetime
        )
        done.update(["pipes" if by_pipe else "files", *["kills"] * (status == -signal.SIGKILL)])
    status = _attempt(broken, flags, data, rng, rng.choice(ways))
    return status == 0 and _result(broken) == _result(unbroken), done


def warm_up(folder: Path) -> None:
    """Import and compile in this process, or each of its forks would."""
    (path := folder / "warm.csv").write_bytes(
        "x,y\né,yes\n".encode("cp1252") + "é,no\n".encode() * 3
    )
    flags = ["--target", "y", "--model", "table", "--state", f"{path}.poss", "--output", os.devnull]
    with contextlib.suppress(SystemExit), contextlib.redirect_stderr(io.StringIO()):
        main(["run", str(path), *flags])


def _input(rng: random.Random, has_ids: bool) -> bytes:
    """Synthetic patients, with accents, quoted line breaks and, if they have ids, late labels."""
    timed = []
    for i in range(rng.choice([12, 60, 400])):
        ward = rng.choice(["north", "südost", "day\ncare", "север"])
        case = {"age": rng.randint(30, 90), "ward": ward, "pressure": rng.randint(100, 180)}
        label = {"disease": rng.choice(["yes", "no"])}
        if has_ids:
            timed += [(i, {"case": i} | case), (i + rng.uniform(0, 9), {"case": i} | label)]
        else:
            timed.append((i, case | label))
    rows = [row for _, row in sorted(timed, key=lambda pair: pair[0])]
    text, end = io.StringIO(), rng.choice(["\n", "\r\n"])
    if rng.random() < 0.3:
        text.writelines(json.dumps(row, ensure_ascii=False) + end for row in rows)
    else:
        names = ["case"] * has_ids + rng.sample(["age", "ward", "pressure", "disease"], 4)
        writer = csv.DictWriter(text, names, lineterminator=end)
        writer.writeheader()
        writer.writerows(rows)
    return text.getvalue().removesuffix(rng.choice(["", end])).encode()


def _result(folder: Path) -> tuple[bytes, bytes]:
    return (folder / "out").read_bytes(), dumps(load(folder / "state"))


def _attempt(
    folder: Path,
    flags: list[str],
    data: bytes,
    rng: random.Random | None,
    by_pipe: bool,
    lifetime: float | None = None,
) -> int:
    if not by_pipe:
        (folder / "in").write_bytes(data)
    block = rng.choice([7, 4096, 65_536]) if rng and len(data) < 2_000 else 4096
    reading, writing = os.pipe()
    with warnings.catch_warnings(action="ignore"):  # of forking beside idle threads
        child = os.fork()
    if not child:
        os.close(writing)
        _be_the_command(folder, ["-" if by_pipe else "in", *flags], reading, block, lifetime)
    os.close(reading)
    with contextlib.suppress(BrokenPipeError), open(writing, "wb", 0) as pipe:
        if by_pipe and rng:
            stops = sorted(round(len(data) ** rng.random()) for _ in range(rng.randint(0, 6)))
            for start, stop in zip([0, *stops], [*stops, len(data)], strict=True):
                pipe.write(data[start:stop])
                time.sleep(rng.uniform(0, 3 * PAUSE))
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def _be_the_command(
    folder: Path, arguments: list[str], pipe: int, block: int, lifetime: float | None
) -> None:
    status = 70
    try:
        os.chdir(folder)
        sys.stdin, sys.stderr = open(pipe), open("log", "a", buffering=1)  # noqa: SIM115
        source._BLOCK = block
        waiting._AFTER_ONE_LINE = waiting._AFTER_MORE = waiting._ONCE_IT_HAS_WAITED = PAUSE
        job._FLUSH_SECONDS = PAUSE / 10
        if lifetime is not None:
            signal.signal(signal.SIGALRM, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
            signal.setitimer(signal.ITIMER_REAL, lifetime)
        main(["run", *arguments, "--state", "state", "--output", "out"])
    except SystemExit as ending:
        status = int(ending.code or 0)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(status)
