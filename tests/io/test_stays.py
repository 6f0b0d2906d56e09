"""Open stays outlast stops, kills and files that grow."""

import csv
import io
import signal
import subprocess
from pathlib import Path

import pytest

from online_poss import LogisticRegression, load, save
from online_poss.datasets import Ward
from online_poss.storage.container import dumps
from online_poss.stream import LiveStream

PATIENT = "--target worse --patient patient --time hour"
KEPT = "--state s --output out"


def ward(stays=16, *, export=False):
    """Synthetic rows. In an export, every row has its stay's outcome, and none closes the stay."""
    events = list(Ward(n_stays=stays, beds=6, seed=0))
    outcomes = {x["patient"]: "yes" if y else "no" for x, y in events}
    return [
        x | {"worse": outcomes[x["patient"]] if export or y is not None else None}
        for x, y in events
        if not (export and y is not None)
    ]


def as_csv(rows):
    text, names = io.StringIO(), {name: None for row in rows for name in row}
    writer = csv.DictWriter(text, list(names), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def result(state="s", output="out"):
    return Path(output).read_text(), dumps(load(state))


@pytest.fixture
def unbroken(command):
    def unbroken(text, flags="", where="whole"):
        Path("whole").write_text(text)
        command(f"run {where} {PATIENT} {flags} --state whole.poss --output whole.out", pipe=text)
        return result("whole.poss", "whole.out")

    return unbroken


@pytest.mark.parametrize("options", [{}, {"outcome": "row"}])
def test_the_answers_and_the_model_are_those_of_the_library(command, options):
    Path("in").write_text(as_csv(rows := ward(export=True)))
    flags = " ".join(f"--{name} {value}" for name, value in options.items())
    ran = command(f"run in {PATIENT} {flags} --state s")
    stream = LiveStream(
        LogisticRegression(), target="worse", patient="patient", time="hour", **options
    )
    answers = list(map(stream.process, rows))
    stream.finish()
    assert ran.out.startswith("event,patient,time,prediction,")
    assert [(row["patient"], row["time"]) for row in ran.rows] == [
        (row["patient"], str(row["hour"])) for row in rows
    ]
    expected = [answer.uncertainty.epistemic for answer in answers]
    assert [float(row["epistemic"]) for row in ran.rows] == pytest.approx(expected)
    assert f"scored: {len(rows):,}" in ran.err
    x = {"age": 70, "pulse": 90, "pulse (mean)": 90}
    assert load("s").predict_proba_one(x) == pytest.approx(stream.model.predict_proba_one(x))


@pytest.mark.parametrize("where", ["in", "-"])
@pytest.mark.parametrize(("export", "flags"), [(True, ""), (False, ""), (False, "--horizon 6")])
def test_an_input_that_grows_gives_the_unbroken_output(command, unbroken, where, export, flags):
    text = as_csv(ward(export=export))
    for size in (text.index("\n", 5_000) + 1, 9_001, len(text), len(text)):
        Path("in").write_text(text[:size])
        ran = command(f"run {where} {PATIENT} {flags} {KEPT} --on-error skip", pipe=text[:size])
        assert "lacks columns" not in ran.err
    assert result() == unbroken(text, flags, where)


def test_a_pipe_may_go_on_where_the_last_one_ended(command, unbroken):
    header, *lines = as_csv(ward(export=True)).splitlines(keepends=True)
    command(f"run - {PATIENT} {KEPT}", pipe=[header, *lines[:200]])
    command(f"run - {KEPT}", pipe=[header, *lines[200:]])
    assert result() == unbroken("".join([header, *lines]))


def test_the_end_of_a_file_stands_once_another_is_read_in_a_later_run(command, unbroken):
    header, *lines = as_csv(ward(export=True)).splitlines(keepends=True)
    Path("a").write_text("".join([header, *lines[:200]]))
    Path("b").write_text("".join([header, *lines[200:]]))
    command(f"run a b {PATIENT} {KEPT}")
    assert result() == unbroken("".join([header, *lines]))
    command(f"run a {PATIENT} --state apart")
    for flag in "--no-learn", "":
        assert (
            "after their stay's end, not scored: 110" in command(f"run b --state apart {flag}").err
        )


def test_open_stays_outlive_a_kill(program, command, unbroken):
    header, *lines = as_csv(ward(export=True)).splitlines(keepends=True)
    expected = unbroken("".join([header, *lines]))
    line = [*program, "run", "-", *PATIENT.split(), "--state", "s"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, **pipes) as process:
        process.stdin.writelines([header, *lines[:200]])
        process.stdin.flush()
        first = [process.stdout.readline() for _ in range(201)]
        process.kill()
    assert process.returncode == -signal.SIGKILL
    _, *rest = command("run - --state s", pipe=[header, *lines[200:]]).out.splitlines(keepends=True)
    assert ("".join(first + rest), dumps(load("s"))) == expected


def test_long_input_and_dates_reach_the_stream(command):
    Path("in").write_text(
        "Bed,When,Test,Result,y\nA,03/04/2024 10:00,Pulse,80,\nA,13/04/2024 10:00,Pulse,90,\n"
        "A,13/04/2024 12:00,,,yes\n"
    )
    flags = "--patient Bed --time When --long Test,Result --horizon 6h"
    ran = command(f"run in --target y {flags} --state s")
    assert [row["time"] for row in ran.rows] == ["03/04/2024 10:00", "13/04/2024 10:00"]
    assert "'pulse (mean)'" in command("inspect s").out
    assert command("run in --state s --no-learn").rows[1]["patient"] == "A"
    command("run in --state s --horizon 360min")


def test_a_stream_from_the_library_goes_on_in_the_command(command):
    stream = LiveStream(LogisticRegression(), target="Ill", patient="Bed")
    stream.process({"Bed": "A", "Pulse": 80})
    save(stream, "s")
    assert "scored: 1" in command("run - --state s", pipe="Bed,Pulse,Ill\nA,,yes\n").err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target worse --time hour", "--patient"),
        ("--target worse --patient patint", "did you mean 'patient'?"),
        (f"{PATIENT} --long pulse", "two"),
        (f"{PATIENT} --horizon soon", "such as 90min"),
        ("--state s --patient sex", "start a new state"),
        ("--state s --outcome row", "start a new state"),
        ("--state s --horizon 6", "start a new state"),
    ],
)
def test_a_mistake_gets_a_message(command, flags, message):
    Path("in").write_text(as_csv(ward(2)))
    command(f"run in {PATIENT} --state s")
    assert message in command(f"run in {flags}", status=1).err
