"""`demo`, `inspect`, `merge`, the report, and the trees."""

import json
import random
import re
from pathlib import Path

import numba
import pytest

from online_poss import Coin, PiTreeRegressor, TableClassifier, load, save
from online_poss.cli.messages import compile_notice


def lab_values(count):
    rng = random.Random(0)
    return [(x := rng.randrange(4), round(rng.gauss(10 * x, 1), 3)) for _ in range(count)]


def test_the_demo_shows_ignorance_turning_into_chance(command):
    out = command("demo").out
    rows = [list(map(float, row.split())) for row in re.findall(r"(?: +\d\.\d\d){4}", out)]
    coin, patients = rows[:6], rows[6:]
    assert coin[0] == [0, 0, 0, 1]
    assert coin[-1][2] > 0.9
    assert all(early[3] > late[3] for early, late in zip(patients[:4], patients[4:], strict=True))
    assert "Synthetic" in out


def test_compiling_is_announced_once_and_only_when_it_happens(capsys):
    first, second = numba.njit(lambda: 1), numba.njit(lambda: 2)
    for times in (1, 0):
        with compile_notice():
            first(), second()
        assert capsys.readouterr().err.count("compiling") == times


@pytest.mark.parametrize("model", ["tree", "forest"])
def test_trees_take_many_classes_and_resume_exactly(command, write, model):
    rows = [["x", "y"], *([str(y), "abcd"[x]] for x, y in lab_values(300))]
    for count in (100, 301):
        write("in.csv", rows[:count])
        command(f"run in.csv --target y --model {model} --state s --output out")
    unbroken = command(f"run in.csv --target y --model {model}")
    assert Path("out").read_text() == unbroken.out
    assert [row["prediction"] for row in unbroken.rows[-20:]] == [y for _, y in rows[-20:]]


def test_a_regression_tree_writes_its_interval_and_uncertainties(command, write):
    write("in.csv", [["x", "y"], *([str(x), str(y)] for x, y in lab_values(300))])
    run = "run in.csv --target y --model regression-tree"
    result, model = command(f"{run} --report r.html"), PiTreeRegressor()
    assert result.out.startswith("event,prediction,lower,upper,aleatoric,epistemic\n")
    covered = 0
    for row, (x, y) in zip(result.rows, lab_values(300), strict=True):
        band = model.predict_possibility_one({"x": x})
        cut = band.cut(0.1)
        expected = [
            model.predict_one({"x": x}),
            cut.lower,
            cut.upper,
            band.aleatoric,
            band.epistemic,
        ]
        assert [float(value) for value in list(row.values())[1:]] == expected
        covered += cut.lower <= y <= cut.upper
        model.learn_one({"x": x}, y)
    assert f"interval coverage: {covered / 300:.1%}" in result.err
    assert "Rejection curve" in Path("r.html").read_text()
    assert json.loads(command(f"{run} --format jsonl").out.partition("\n")[0])["upper"] is None


def test_a_regression_target_must_be_a_number(command):
    result = command("run - --target y --model regression-tree", pipe="y\n<5\n", status=1)
    assert "line 2: '<5' in column 'y' is not a number" in result.err


def test_inspect_describes_a_state_and_a_model(command, clinic, write):
    write("in.csv", clinic(30))
    command("run in.csv --target disease --ignore smoker --max-total 0.9 --state s")
    out = " ".join(command("inspect s --report r.html").out.split())
    for fact in ["LogisticRegression(l2=1.0", "'ward' (3)", "left out 'smoker'", "events 30"]:
        assert fact in out
    assert "30 cases so far" in Path("r.html").read_text()
    coin = Coin()
    coin.learn_one({}, "[bold]\x1b[2J")
    save(coin, "coin")
    assert r"'[bold]\x1b[2J'" in command("inspect coin").out
    assert "not a file that online_poss saved" in command("inspect in.csv", status=1).err


@pytest.mark.parametrize("flags", ["--model coin", "--model table", "--option tol=0"])
def test_merged_sites_answer_as_the_pooled_rows_do(command, clinic, write, flags):
    rows = clinic(120)
    write("all.csv", rows)
    write("a.csv", rows[:50])
    write("b.csv", [[cell.upper() for cell in row] for row in [rows[0], *rows[50:]]])
    for name in ("all", "a", "b"):
        command(f"run {name}.csv --target disease --state {name} {flags}")
    command("merge b a --output merged")
    merged, pooled = (
        command(f"run all.csv --target disease --state {name} --no-learn").rows
        for name in ("merged", "all")
    )
    for ours, theirs in zip(merged, pooled, strict=True):
        assert float(ours["positive"]) == pytest.approx(float(theirs["positive"]), abs=1e-6)
        assert float(ours["epistemic"]) == pytest.approx(float(theirs["epistemic"]), abs=1e-6)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("yes", "two or more"),
        ("yes yes", "the same file"),
        ("yes fading", "half_life is None in one and 9 in the other"),
        ("yes table", "cannot merge TableClassifier into Coin"),
        ("tree yes", "only coins, tables and logistic"),
        ("yes true", "the labels 'yes' and True look like one thing"),
    ],
)
def test_what_cannot_be_merged_is_refused_with_the_reason(command, files, message):
    for name, model, label in [
        ("yes", Coin(), "yes"),
        ("true", Coin(), True),
        ("fading", Coin(half_life=9), "yes"),
        ("table", TableClassifier(), "yes"),
        ("tree", PiTreeRegressor(), 1.0),
    ]:
        model.learn_one({}, label)
        save(model, name)
    assert message in command(f"merge {files} --output merged", status=1).err
    assert not Path("merged").exists()


def test_merge_overwrites_nothing(command):
    for name in "abc":
        command(f"run - --target y --model coin --state {name}", pipe=f"y\n{name}\n")
    assert "is not overwritten" in command("merge a b --output c", status=1).err
    assert load("c").predict_one({}) == "c"
