"""Inputs that are cut, repeated, slow or damaged never lose or double a patient."""

import gzip
import os
import select
import time
from pathlib import Path
from unittest.mock import patch

import pytest

from benchmarks._trials import trial, warm_up
from online_poss import load
from online_poss.io.answering import Answering
from online_poss.io.checkpoint import waiting
from online_poss.io.read import source
from online_poss.storage.container import dumps
from online_poss.stream.answers import labels_of

MODEL = "--target disease --model table"
RUN = f"{MODEL} --state s --output out"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(waiting, "_AFTER_ONE_LINE", 0.02)
    monkeypatch.setattr(waiting, "_ONCE_IT_HAS_WAITED", 0.002)


@pytest.fixture
def run(command):
    def run(where, data, flags="", status=0):
        Path("in").write_bytes(data if isinstance(data, bytes) else data.encode())
        return command(f"run {where} {RUN} {flags}", pipe=data, status=status)

    return run


@pytest.fixture
def is_unbroken(command):
    """Whether the output and the model are those of one run over some text."""

    def is_unbroken(text):
        Path("whole").write_text(text)
        Path("whole.poss").unlink(missing_ok=True)
        expected = command(f"run whole {MODEL} --state whole.poss").out
        return (Path("out").read_text(), dumps(load("s"))) == (expected, dumps(load("whole.poss")))

    return is_unbroken


@pytest.fixture
def converse(command, tmp_path):
    """Send a header, and then each line once the one before has had its answer."""

    def converse(text):
        (header, *lines), answers = text.splitlines(keepends=True), []
        os.mkfifo(path := tmp_path / "answers")
        reading = os.open(path, os.O_RDWR)

        def sender():
            for line in (header, *lines):
                yield line
                if select.select([reading], [], [], 30)[0]:
                    answers.append(os.read(reading, 1000).decode())

        result = command(f"run - {MODEL} --state s --output answers", pipe=sender())
        assert not select.select([reading], [], [], 0)[0]
        os.close(reading)
        path.unlink()
        assert [answer.count("\n") for answer in answers] == [1] * (len(lines) + 1)
        return result.err, answers[1:]

    return converse


@pytest.mark.parametrize("seed", range(8))
def test_cuts_pauses_replays_and_kills_change_nothing(tmp_path, seed):
    warm_up(tmp_path)
    assert trial(seed, tmp_path)[0]


CUTS = [
    ("age,bp,disease\n61,120,well\n71,150,sick\n50,110,well\n", "71,150,si"),
    ("disease,age,bp\nno,61,120\nyes,71,155\nno,50,110\n", "yes,71,1"),
    ("age,bp,disease\n61,120,no\n71,150,yes\n", "71,15"),
    ("age,bp,disease\n61,120,no\n71,150,yes\n", "61,120,"),
    ("age,bp,disease\n61,120,no\n71,150,yes\n", "61,120,no"),
    ('{"age": 61, "disease": "no"}\n{"age": 71, "disease": "yes"}\n', '{"age": 71, "dis'),
    ('age,note,disease\n61,a,no\n71,"b\nc,d\ne",yes\n', '71,"b\nc,d\n'),
]


@pytest.mark.parametrize("where", ["in", "-"])
@pytest.mark.parametrize(("text", "end"), CUTS, ids=[end for _, end in CUTS])
def test_half_a_line_gives_way_to_the_whole(run, is_unbroken, where, text, end):
    run(where, text[: text.index(end) + len(end)], "--on-error skip")
    assert "skipped" not in run(where, text).err
    assert is_unbroken(text)


@pytest.mark.parametrize("cut", [1, 2, 3])
def test_a_sender_may_go_on_with_the_line_that_was_cut(run, is_unbroken, cut):
    header, *rows = ["age,disease\n", "61,нет\n", "71,да\n", "50,нет\n"]
    run("-", (header + rows[0]).encode() + rows[1].encode()[: -1 - cut])
    run("-", header + "".join(rows[1:]))
    assert is_unbroken(header + "".join(rows))


def test_a_last_line_without_an_end_counts_at_once_and_only_once(command):
    Path("in").write_text("x,y\n1,no\n2,yes")
    line = "run in --target y --model table --state s"
    assert len(command(line).rows) == 2
    assert labels_of(load("s")) == ["no", "yes"]
    again = command(line)
    assert (again.rows, "events: 2\n" in again.err) == ([], True)
    Path("in").write_text("x,y\n1,no\n2,yes\n3,no")
    assert [row["event"] for row in command(line).rows] == ["3"]


def test_a_grown_line_is_answered_again_under_its_number(command):
    Path("in").write_text("y,x\nno,15\nyes,1")
    assert command("run in --target y --model table --state s").rows[1]["epistemic"] == "1.0"
    Path("in").write_text("y,x\nno,15\nyes,15\n")
    result = command("run in --state s")
    assert [(row["event"], float(row["epistemic"]) < 1) for row in result.rows] == [("2", True)]
    assert "line 3: this line has grown since it was answered" in result.err


@pytest.mark.parametrize("order", ["- in -", "in - in"])
def test_a_few_rows_may_come_by_pipe_and_by_file(run, is_unbroken, order):
    text = "age,disease\n61,no\n71,yes\n50,no\n"
    for where, size in zip(order.split(), [23, 23, None], strict=True):
        run(where, text[:size])
    assert is_unbroken(text)


@pytest.mark.parametrize("size", [17, 18, 25], ids=["a cut row", "one row", "two rows"])
def test_a_file_that_was_stopped_before_its_first_row_is_known_by_a_later_pipe(
    run, is_unbroken, size
):
    text = "age,disease\n61,no\n71,yes\n50,no\n"
    with patch.object(Answering, "run", side_effect=MemoryError), pytest.raises(MemoryError):
        run("in", text)
    run("-", text[:size])
    run("in", text)
    assert is_unbroken(text)


def test_another_input_makes_a_last_line_stand(run, command, is_unbroken):
    run("in", "age,disease\n61,no\n71,yes")
    run("-", "age,disease\n50,no")
    run("in", "age,disease\n61,no\n71,yes\n40,no\n")
    assert is_unbroken("age,disease\n61,no\n71,yes\n50,no\n40,no\n")


@pytest.mark.parametrize("where", ["in", "-"])
@pytest.mark.parametrize("end", ["", "\n"])
def test_a_run_for_each_patient_learns_them_all(run, is_unbroken, where, end):
    rows = ["61,no", "71,yes", "50,no", "45,yes"] + ["45,yes"] * 11 * (where == "-")
    for row in rows:
        run(where, f"age,disease\n{row}{end}")
    assert is_unbroken("age,disease\n" + "".join(f"{row}\n" for row in rows))


@pytest.mark.parametrize("pause_after", [2, 4, 100])
@pytest.mark.parametrize("block", [50, 4096])
def test_a_replay_is_known_whatever_its_timing(
    run, command, clinic, write, is_unbroken, monkeypatch, pause_after, block
):
    lines = write("whole", clinic(310)).splitlines(keepends=True)
    run("-", "".join(lines[:301]))

    def sender():
        yield "".join(lines[:pause_after])
        time.sleep(0.15)
        yield "".join(lines[pause_after:])

    monkeypatch.setattr(source, "_BLOCK", block)
    monkeypatch.setattr(waiting, "_AFTER_MORE", 0.02)
    command(f"run - {RUN}", pipe=sender())
    assert is_unbroken("".join(lines))


def test_a_replay_that_dies_early_changes_nothing(run, clinic, write, is_unbroken):
    text = write("whole", clinic(40))
    for size in (700, 60, 300, 45, len(text)):
        run("-", text[:size], "--on-error skip")
    assert is_unbroken(text)


def test_a_replay_with_an_edit_is_refused(run, clinic, write):
    rows = clinic(60)
    run("-", write("whole", rows))
    rows[40][0] = "18"
    assert "those lines have changed" in run("-", write("whole", rows), status=1).err


def test_a_sender_that_waits_is_answered_though_it_begins_as_another_did(
    command, converse, clinic, write
):
    rows = clinic(40)
    first, second = write("a", rows[:31]), write("b", [*rows[:4], *rows[31:]])
    command(f"run - {MODEL} --state s", pipe=first)
    expected = command(f"run - {MODEL}", pipe=first + second).out.splitlines(keepends=True)
    assert converse(second)[1] == expected[31:]


def test_a_sender_that_waits_and_starts_over_is_answered_but_teaches_once(
    command, converse, clinic, write
):
    command(f"run - {MODEL} --state s", pipe=write("a", clinic(30))[:-1])
    summary, answers = converse(write("b", clinic(33)))
    assert "events: 33\nscored: 33\n" in summary
    unbroken = command(f"run b {MODEL}").out.splitlines(keepends=True)
    assert answers[-4:] == unbroken[-4:]


@pytest.mark.parametrize("where", ["in", "-"])
@pytest.mark.parametrize("damage", [(b"no\n", b"NO\n"), (b",no\n", b";no\n")])
def test_nothing_of_a_damaged_gzip_is_kept(run, clinic, write, is_unbroken, where, damage):
    rows = clinic(300)
    run(where, write("whole", rows[:11]))
    packed = gzip.compress(write("whole", [rows[0], *rows[11:]]).encode(), compresslevel=0)
    damaged = packed[:2000] + packed[2000:].replace(*damage, 1)
    assert "is a damaged gzip file" in run(where, damaged, status=1).err
    assert Path("s.suspect").exists() == (where == "-")
    run(where, packed)
    assert is_unbroken(write("whole", rows))


def test_gzip_members_that_come_together_are_answered_without_more(command):
    answered = []

    def sender():
        yield b"".join(map(gzip.compress, [b"y\n", *[b"yes\n"] * 30]))
        deadline = time.monotonic() + 30
        while not answered and time.monotonic() < deadline:
            time.sleep(0.01)
            answered.extend(path for path in Path().glob("out") if "\n30," in path.read_text())

    command("run - --target y --model coin --output out", pipe=sender())
    assert answered


@pytest.mark.parametrize("where", ["in", "-"])
def test_a_run_that_skips_every_row_fails_and_can_be_put_right(run, where):
    text = "".join(f'{{"age": {age}, "tags": [1], "disease": "no"}}\n' for age in range(50, 60))
    assert "--on-error" not in run(where, text, status=1).err
    assert "every row of" in run(where, text, "--on-error skip", status=1).err
    mended = run(where, text, "--ignore tags").err
    assert ("events: 10\n" in mended, "skipped" in mended) == (True, False)


def test_skipping_is_advised_where_other_rows_would_pass(run):
    assert "--on-error skip" in run("in", "x,disease\nragged\n1,no\n", status=1).err
