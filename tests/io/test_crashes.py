"""Real processes, real pipes, real signals."""

import gzip
import os
import random
import resource
import select
import signal
import subprocess
import time
import zlib
from pathlib import Path

import pytest

from online_poss import load

RUN = ["--target", "disease", "--state", "s", "--output", "out"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, "the command ended too soon"
        assert time.monotonic() < deadline
        time.sleep(0.005)


def size(name):
    return Path(name).stat().st_size if Path(name).exists() else 0


def ask(process, data):
    process.stdin.write(data)
    assert select.select([process.stdout], [], [], 120)[0], "no answer came"
    return process.stdout.readline().decode()


def late_labels(rows):
    """Each case without its label, which comes some 50 rows later."""
    rng, timed = random.Random(0), []
    for i, (*x, y) in enumerate(rows[1:]):
        timed += [(i, [str(i), *x, ""]), (i + rng.uniform(0, 50), [str(i), *[""] * len(x), y])]
    return [["id", *rows[0]], *(row for _, row in sorted(timed))]


@pytest.mark.parametrize("source", ["in.csv", "-"])
def test_signals_at_random_moments_change_no_byte(program, command, clinic, write, source):
    write("in.csv", late_labels(clinic(12_000)))
    expected = command("run in.csv --target disease --id id").out.encode()
    line, rng = [*program, "run", source, *RUN, "--id", "id"], random.Random(source)

    def start():
        cat = subprocess.Popen(["cat", "in.csv"], stdout=subprocess.PIPE)
        with cat.stdout:
            return cat, subprocess.Popen(line, stdin=cat.stdout, stderr=subprocess.PIPE, text=True)

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGKILL):
        cat, process = start()
        goal = size("out") + rng.uniform(0.02, 0.1) * len(expected)
        wait_for(lambda: size("out") > goal, process)  # noqa: B023
        process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
        assert size("out") < len(expected)
        cat.wait()
    command(f"run {source} --id id", *RUN, pipe=Path("in.csv").read_bytes())
    assert Path("out").read_bytes() == expected
    assert sorted(os.listdir()) in (["in.csv", "out", "s"], ["in.csv", "out", "s", "s.lock"])


def test_an_answered_event_outlives_a_kill(program, command):
    line = [*program, "run", "-", "--target", "y", "--id", "id", "--model", "table", "--state", "s"]
    command("run - --target y --model table", pipe="x,y\na,no\na,no\n")  # no wait for the compiler
    with subprocess.Popen(line, bufsize=0, **PIPES) as process:
        assert ask(process, b"id,pain,y\n").startswith("event,id,")
        assert ask(process, b"A,sharp,\n").startswith("1,A,,")
        assert ask(process, b"B,dull,no\n").startswith("2,B,,")
        assert "in use by another process" in command("run - --state s", status=1).err
        assert "1 (limit" in command("inspect s").out
        process.kill()
    assert Path("s.journal").stat().st_mode & 0o777 == 0o600
    assert load("s").predict_quadruple_one({"pain": "dull"}, "no").positive > 0

    journal = Path("s.journal").read_bytes()
    Path("s.journal").write_bytes(journal.replace(b"sharp", b"shark"))
    assert "s.journal is damaged at line 1" in command("run - --state s", status=1).err
    Path("s.journal").write_bytes(journal + journal[:40])  # as a kill in mid-write leaves it
    result = command("run - --state s", pipe="id,pain,y\nA,,yes\nC,sharp,\nD,dull,\n")
    assert [(row["event"], row["prediction"]) for row in result.rows] == [("3", "yes"), ("4", "no")]


def test_a_gzipped_pipe_is_answered_as_it_comes_and_stops_when_told(program):
    packer = zlib.compressobj(wbits=31)
    line = [*program, "run", "-", "--target", "y", "--model", "coin", "--format", "jsonl"]
    with subprocess.Popen(line, bufsize=0, **PIPES) as process:
        for event in (1, 2):
            data = packer.compress(b'{"y": true}\n') + packer.flush(zlib.Z_SYNC_FLUSH)
            assert ask(process, data).startswith(f'{{"event": {event},')
        process.terminate()
        assert process.wait(60) == 143
        assert b"events: 2\n" in process.stderr.read()


@pytest.mark.parametrize(
    ("source", "room", "full"),
    [("in.csv", 50_000, "out"), ("in.csv", 500, "s"), ("-", 400_000, "s.journal")],
)
def test_a_full_disk_loses_nothing(program, command, clinic, write, source, room, full):
    text = write("in.csv", clinic(4_000))
    expected = command("run in.csv --target disease").out
    failed = subprocess.run(
        [*program, "run", source, *RUN],
        input=text,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert failed.returncode == 1
    assert failed.stderr.endswith(f"{full}: File too large\n")
    command(f"run {source}", *RUN, pipe=text)
    assert Path("out").read_text() == expected


@pytest.mark.parametrize("flags", [[], ["--report", "r.html"]])
def test_a_closed_pipe_ends_quietly_unless_it_cuts_a_report_short(program, flags):
    Path("in.gz").write_bytes(gzip.compress(b"y\n" + b"yes\nno\n" * 50_000))
    with subprocess.Popen([*program, "run", "in.gz", "--target", "y", *flags], **PIPES) as process:
        process.stdout.readline()
        process.stdout.close()
        said = process.stderr.read()
    assert b"rror" not in said
    assert Path("r.html").exists() == (b"r.html ends at event" in said) == bool(flags)
    assert process.returncode == 0


@pytest.mark.parametrize("how", ["closed", "broken"])
def test_nobody_need_listen_to_standard_error(program, how):
    Path("in.csv").write_text("y\nill\nwell\n")
    reading, writing = os.pipe()
    os.close(reading)
    ended = subprocess.run(
        [*program, "run", "in.csv", "--target", "y", "--model", "coin", "--state", "s"],
        stdout=subprocess.PIPE,
        stderr=writing,
        preexec_fn=lambda: os.close(2) if how == "closed" else None,
    )
    os.close(writing)
    assert (ended.returncode, len(ended.stdout.splitlines())) == (0, 3)
