"""Fixtures for the tests of the command and of streams."""

import csv
import dataclasses
import io
import os
import random
import sys
import threading
from pathlib import Path

import pytest

import online_poss
from online_poss.cli import main


@dataclasses.dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out, newline="")))


@pytest.fixture
def command(capfd, monkeypatch, tmp_path):
    """Run the command in this process, in an empty folder. `pipe` is its standard input.

    That is text or bytes, or a generator of them, which may wait between two pieces.
    """
    monkeypatch.chdir(tmp_path)

    def run(line, *more, pipe=b"", status=0):
        data = [pipe] if isinstance(pipe, str | bytes) else pipe
        reading, writing = os.pipe()
        feeder = threading.Thread(target=_feed, args=(writing, data))
        feeder.start()
        capfd.readouterr()
        with open(reading) as stdin, pytest.raises(SystemExit) as ending:  # noqa: PT012
            monkeypatch.setattr(sys, "stdin", stdin)
            main([*line.split(), *more])
        feeder.join()
        result = Result(ending.value.code or 0, *capfd.readouterr())
        assert result.status == status, result.err
        return result

    return run


def _feed(descriptor, data):
    try:
        with open(descriptor, "wb") as pipe:
            for piece in data:
                pipe.write(piece.encode() if isinstance(piece, str) else piece)
                pipe.flush()
    except BrokenPipeError:
        pass  # the command stopped reading, as it should at a bad row


@pytest.fixture
def program(monkeypatch, tmp_path):
    """The start of a command line that runs this checkout in a process of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(online_poss.__file__).parents[1]))
    return [sys.executable, "-m", "online_poss"]


@pytest.fixture(scope="session")
def clinic():
    """Synthetic patients as rows of text, the header first, with some values missing."""

    def rows(count, seed=0):
        rng, table = random.Random(seed), [["age", "ward", "smoker", "marker", "disease"]]
        for _ in range(count):
            age, smoker, marker = rng.randint(30, 90), rng.random() < 0.3, rng.gauss(0, 2)
            ill = rng.gauss((age - 60) / 15 + smoker + marker / 2, 1) > 0.5
            ward = rng.choice(["north", "südost", "day care"])
            reading = f"{marker:.2f}" if rng.random() < 0.9 else ""
            table.append([str(age), ward, ["no", "yes"][smoker], reading, ["no", "yes"][ill]])
        return table

    return rows


@pytest.fixture
def write(tmp_path):
    """Write rows of text as a file in the test's folder, and give its text."""

    def write_rows(name, rows, separator=",", encoding="utf-8", end="\n"):
        text = "".join(separator.join(row) + end for row in rows)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return text

    return write_rows
