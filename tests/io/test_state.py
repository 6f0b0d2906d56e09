"""`--state`: going on from where a run ended."""

import random
import shutil
from pathlib import Path

import pytest

from online_poss import load
from online_poss.io.checkpoint.state_file import StateFile

RUN = "--target disease --state s --output out"


def answers():
    return Path("out").read_text()


@pytest.fixture
def unbroken(command, clinic, write):
    write("all.csv", clinic(60))
    return command("run all.csv --target disease").out


@pytest.mark.parametrize("cut", [1, 2, 30])
@pytest.mark.parametrize("line_end", [True, False])
def test_a_file_that_has_grown_is_continued(command, clinic, write, unbroken, cut, line_end):
    text = write("in.csv", clinic(60)[:cut])
    Path("in.csv").write_text(text if line_end else text[:-1])
    command(f"run in.csv {RUN}")
    write("in.csv", clinic(60))
    command(f"run in.csv {RUN}")
    assert answers() == unbroken


def test_a_new_file_teaches_the_same_model_and_an_old_one_does_not(
    command, clinic, write, unbroken
):
    rows = clinic(60)
    write("a.csv", rows[:31])
    write("b.csv", [row[::-1] for row in [rows[0], *rows[31:]]], separator=";")
    shutil.copy("a.csv", "copy.csv")
    for name in ["a.csv", "b.csv", "a.csv", "b.csv", "copy.csv"]:
        command(f"run {name} {RUN}")
    assert answers() == unbroken


def test_a_new_export_under_the_old_name_is_a_new_file(command, clinic, write, unbroken):
    rows = clinic(60)
    for part in (rows[1:31], rows[31:]):
        write("today.csv", [rows[0], *part])
        result = command(f"run today.csv {RUN}")
    assert "is read as a new file" in result.err
    assert answers() == unbroken


def findings(seed, count, columns, share):
    rng = random.Random(seed)
    rows = [["yes" if rng.random() < share else "no" for _ in range(columns)] for _ in range(count)]
    return [[*"abcde"[: columns - 1], "disease"], *rows]


@pytest.mark.parametrize(("columns", "share"), [(3, 0.5), (6, 0.5), (4, 0.02), (3, 0.1)])
def test_new_rows_of_yes_and_no_under_the_old_name_are_a_new_file(command, write, columns, share):
    counts = [300, 8, 40, 10, 280, 20, 260, 9]
    for seed, count in enumerate(counts):
        write("today.csv", findings(seed, count, columns, share))
        result = command(f"run today.csv {RUN} --model table")
    assert f"events: {sum(counts)}\n" in result.err


@pytest.mark.parametrize("edit", ["changed", "deleted"])
def test_edited_rows_of_yes_and_no_are_refused(command, write, edit):
    write("in.csv", rows := findings(0, 60, 3, 0.5))
    command(f"run in.csv {RUN} --model table")
    rows[20:21] = [["maybe", "no", "no"]] * (edit == "changed")
    write("in.csv", rows)
    assert "those lines have changed" in command(f"run in.csv {RUN}", status=1).err


@pytest.mark.parametrize("line", ["run all.csv --target disease --output", "inspect t --report"])
@pytest.mark.parametrize("name", ["s", "s.journal", "link"])
def test_another_run_s_model_is_not_overwritten(command, unbroken, line, name):
    command(f"run all.csv {RUN}")
    shutil.copy("s", "t")
    Path("link").symlink_to("s")
    assert "belongs to a saved model" in command(f"{line} {name}", status=1).err
    assert Path("s").read_bytes() == Path("t").read_bytes()


def test_pipes_go_on_whether_they_send_the_rest_or_start_over(command, clinic, write, unbroken):
    rows = clinic(60)
    command(f"run - {RUN}", pipe=write("part", rows[:21]))
    command(f"run - {RUN}", pipe=write("part", rows[:41]))
    command(f"run - {RUN}", pipe="")
    command(f"run - {RUN}", pipe=write("part", [rows[0], *rows[41:]]))
    assert answers() == unbroken


def test_short_inputs_that_happen_to_agree_are_all_learned(command):
    for name in ["a", "b", "-", "-"]:
        Path(name).write_text("y\nyes\nno\n")
        result = command(f"run {name} --target y --model coin --state s", pipe="y\nyes\nno\n")
    assert "events: 8" in result.err


@pytest.mark.parametrize("edit", ["early", "late", "deleted", "shortened"])
def test_rows_are_never_learned_twice_after_an_edit(command, clinic, write, edit):
    rows = clinic(300)
    write("in.csv", rows)
    command(f"run in.csv {RUN}")
    before = Path("s").read_bytes(), answers()
    if edit in ("early", "late"):
        rows[1 if edit == "early" else 290][0] = "18"
    write("in.csv", {"deleted": rows[:1] + rows[2:], "shortened": rows[:100]}.get(edit, rows))
    assert "those lines have changed" in command(f"run in.csv {RUN}", status=1).err
    assert (Path("s").read_bytes(), answers()) == before


def test_labels_may_come_in_a_file_of_their_own(command):
    Path("cases.csv").write_text("case,pain\nA,sharp\nB,dull\n")
    Path("labels.csv").write_text("case,disease\nB,no\nA,yes\n")
    command("run cases.csv --target disease --id case --model table --state s")
    result = command("run labels.csv --state s")
    assert "scored: 2" in result.err
    assert [load("s").predict_one({"pain": pain}) for pain in ("sharp", "dull")] == ["yes", "no"]


def test_scoring_reads_late_labels_as_the_state_does(command):
    Path("in.csv").write_text("case,pain,disease\nA,sharp,\nA,,yes\n")
    command("run in.csv --target disease --id case --model table --state s")
    result = command("run in.csv --state s --no-learn")
    assert [(row["id"], row["prediction"]) for row in result.rows] == [("A", "yes")]
    assert "accuracy: 100.0%" in result.err


@pytest.mark.parametrize(
    "flags",
    [
        "--target age",
        "--model coin",
        "--option l2=2",
        "--positive no",
        "--nominal age",
        "--id ward",
    ],
)
def test_flags_that_contradict_the_state_are_refused(command, unbroken, flags):
    command(f"run all.csv {RUN}")
    assert "start a new state" in command(f"run all.csv --state s {flags}", status=1).err


def test_a_first_attempt_that_learned_nothing_binds_nobody(command, unbroken):
    command("run all.csv --target disease --state s --model regression-tree", status=1)
    command(f"run all.csv {RUN} --model logistic")
    assert answers() == unbroken


def test_abstention_is_kept_and_can_be_changed(command, clinic, write):
    for seed, (flags, decision) in enumerate(
        [("--max-total 0", "abstain"), ("", "abstain"), ("--max-total 1", "predict")]
    ):
        write("in.csv", clinic(10, seed))
        rows = command(f"run in.csv --target disease --state s {flags}").rows
        assert {row["decision"].partition("_")[0] for row in rows} == {decision}


def test_an_output_that_is_not_ours_is_left_alone(command, unbroken):
    command(f"run all.csv {RUN}")
    assert "another format" in command(f"run all.csv {RUN} --format jsonl", status=1).err
    assert "own run" in command(f"run all.csv {RUN} --no-learn", status=1).err
    assert answers() == unbroken
    Path("out").write_text("my notes")
    assert "left as it is" in command(f"run all.csv {RUN}", status=1).err
    assert answers() == "my notes"


def test_a_folder_may_move(command, clinic, write, unbroken, monkeypatch):
    Path("old").mkdir()
    write("old/in.csv", clinic(60)[:30])
    command("run old/in.csv --target disease --state old/s --output old/out")
    Path("old").rename("new")
    write("new/in.csv", clinic(60))
    monkeypatch.chdir("new")
    command(f"run in.csv {RUN}")
    assert answers() == unbroken


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-1], "is damaged"),
        (lambda data: b"", "is damaged"),
        (lambda data: data.replace(b"format 3", b"format 4"), "newer"),
    ],
)
def test_a_state_that_cannot_be_read_is_not_overwritten(command, unbroken, spoil, message):
    command(f"run all.csv {RUN}")
    Path("s").write_bytes(data := spoil(Path("s").read_bytes()))
    assert message in command(f"run all.csv {RUN}", status=1).err
    assert (Path("s").read_bytes(), answers()) == (data, unbroken)


def test_a_state_has_one_user_at_a_time(command, unbroken):
    with StateFile(Path("s")):
        Path("link").symlink_to("s")
        for name in ("s", "link"):
            result = command(f"run all.csv --target disease --state {name}", status=1)
            assert "in use by another process" in result.err
    command(f"run all.csv {RUN}")
    assert Path("s").stat().st_mode & 0o777 == 0o600
