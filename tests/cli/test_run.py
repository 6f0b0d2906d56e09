"""What `run` answers."""

import csv
import json
import random
from pathlib import Path

import pytest

from online_poss import Coin, LogisticRegression, TableClassifier, load, save

PARTS = ["positive", "negative", "aleatoric", "epistemic"]
MODELS = {"logistic": LogisticRegression, "table": TableClassifier, "coin": Coin}


def parts(row):
    return tuple(float(row[name]) for name in PARTS)


def examples(rows):
    for age, ward, smoker, marker, disease in rows[1:]:
        marker = float(marker) if marker else None
        yield {"age": int(age), "ward": ward, "smoker": smoker == "yes", "marker": marker}, disease


def flips(labels):
    return "y\n" + "".join(f"{label}\n" for label in labels.split())


@pytest.mark.parametrize("name", MODELS)
def test_the_answers_are_those_of_the_library(command, clinic, write, name):
    write("in.csv", clinic(150))
    result = command(f"run in.csv --target disease --model {name}")
    assert result.out.startswith("event,prediction,positive,negative,aleatoric,epistemic\n")
    model, right, answered = MODELS[name](), 0, 0
    for event, (row, (x, y)) in enumerate(zip(result.rows, examples(clinic(150)), strict=True), 1):
        assert (row["event"], row["prediction"]) == (str(event), model.predict_one(x) or "")
        assert parts(row) == model.predict_quadruple_one(x, "yes")
        right, answered = right + (row["prediction"] == y), answered + bool(row["prediction"])
        model.learn_one(x, y)
    assert f"accuracy: {right / answered:.1%}\ncoverage: {answered / 150:.1%}" in result.err
    assert "quadruples are about: 'yes'" in result.err


@pytest.mark.parametrize("model", ["coin", "logistic"])
@pytest.mark.parametrize(("no", "yes"), [("no", "yes"), ("False", "True"), ("0", "1"), ("N", "Y")])
def test_quadruples_are_about_the_positive_class_before_it_is_seen(command, model, no, yes):
    result = command(f"run - --target y --model {model}", pipe=flips(f"{no} {no} {no} {yes} {no}"))
    assert [row["prediction"] for row in result.rows] == ["", no, no, no, no]
    assert all(parts(row)[0] == 0 < parts(row)[1] for row in result.rows[1:])
    assert f"about: '{yes}'\n" in result.err


def test_other_labels_are_about_the_predicted_class_unless_one_is_named(command):
    text = flips("ill ill well well well well")
    free = command("run - --target y --model coin", pipe=text)
    named = command("run - --target y --model coin --positive WELL", pipe=text)
    assert "each row's predicted class" in free.err
    assert all(parts(row)[1] == 0 for row in free.rows)
    assert "about: 'well'" in named.err
    assert parts(named.rows[2])[1] == parts(free.rows[2])[0] > 0
    assert parts(named.rows[5]) == parts(free.rows[5])


def test_numbered_classes_are_not_taken_for_yes_and_no(command):
    Path("in.csv").write_text(flips("0 0 1 2 2 2 2"))
    assert "predicted class" in command("run in.csv --target y --model coin").err
    assert "predicted class" in command("run - --target y", pipe=flips("1 1 2 2 2 2")).err


@pytest.mark.parametrize(("model", "subject"), [("coin", "1"), ("logistic", "2")])
def test_a_pipe_keeps_to_one_class_when_a_label_surprises_it(command, model, subject):
    result = command(f"run - --target y --model {model}", pipe=flips("0 0 2 0 0"))
    assert f"neither yes nor no; quadruples are about {subject}" in result.err
    assert all(parts(row)[0] == 0 for row in result.rows)


def test_a_mistyped_positive_class_is_not_passed_over(command):
    Path("in.csv").write_text(flips("ill well ill"))
    result = command("run in.csv --target y --positive il", status=1)
    assert "'il' is neither of the labels" in result.err
    assert not result.out
    result = command("run in.csv --target y --positive il --model coin", status=1)
    assert "'il' is none of the labels" in result.err


def test_json_lines_hold_what_csv_does(command, clinic, write):
    write("in.csv", clinic(30))
    rows = command("run in.csv --target disease").rows
    command("run in.csv --target disease --output out.jsonl")
    text = Path("out.jsonl").read_text()
    assert text == command("run in.csv --target disease --format jsonl").out
    for row, line in zip(rows, text.splitlines(), strict=True):
        answer = json.loads(line)
        assert (parts(answer), answer["prediction"] or "") == (parts(row), row["prediction"])


def test_late_labels_teach_from_the_held_features(command):
    text = "id,pain,y\nA,sharp,\nB,dull,\nB,,no\nA,,yes\nA,,no\nZ,,no\nC,sharp,\nC,dull,\n"
    result = command("run - --target y --id id --model table", pipe=text)
    assert [(row["id"], row["prediction"]) for row in result.rows] == [
        ("A", ""),
        ("B", ""),
        ("C", "yes"),
        ("C", "no"),
    ]
    for notice in ["line 6: repeated id 'A'", "line 7: unknown id 'Z'", "line 9: repeated id 'C'"]:
        assert notice in result.err
    assert "held: 1 (limit 100,000)" in result.err


def test_the_limit_on_held_cases_is_loud(command):
    text = "id,x,y\n1,a,\n2,a,\n3,a,\n"
    result = command("run - --target y --id id --model table --max-held 2", pipe=text)
    assert "limit of 2 held cases is reached: the oldest, id '1', is dropped" in result.err
    assert "dropped at the limit: 1" in result.err


def test_abstention_gives_its_reason(command):
    flags = "--model coin --max-epistemic 0.3 --max-aleatoric 0.6"
    result = command(f"run - --target y {flags}", pipe=flips("yes no " * 50 + "yes " * 300))
    rows = result.rows
    assert [(rows[i]["prediction"], rows[i]["decision"]) for i in (0, 100, -1)] == [
        ("", "abstain_epistemic"),
        ("", "abstain_aleatoric"),
        ("yes", "predict"),
    ]
    assert f"coverage: {sum(bool(row['prediction']) for row in rows) / 400:.1%}" in result.err


def test_flags_reach_the_model(command, clinic, write):
    write("in.csv", clinic(40))
    flags = "--ignore Ward,smoker --nominal age --option l2=3 --option half_life=50"
    command(f"run in.csv --target disease --state s {flags}")
    model = load("s")
    assert (model.l2, model.half_life) == (3, 50)
    kinds = {feature.name: type(feature).__name__ for feature in model._schema.features}
    assert kinds == {"age": "Nominal", "marker": "Numeric"}


def test_scoring_leaves_the_state_alone_and_needs_no_target(command, clinic, write):
    write("old.csv", clinic(80))
    write("new.csv", clinic(20, seed=1))
    write("bare.csv", [row[:-1] for row in clinic(20, seed=1)])
    command("run old.csv --target disease --state s")
    before, model = Path("s").read_bytes(), load("s")
    scored = command("run new.csv --state s --no-learn")
    assert Path("s").read_bytes() == before
    expected = [model.predict_quadruple_one(x, "yes") for x, _ in examples(clinic(20, seed=1))]
    assert [parts(row) for row in scored.rows] == expected
    assert "scored: 20" in scored.err
    assert command("run bare.csv --state s --no-learn").out == scored.out


def test_a_model_from_the_library_keeps_its_own_spellings(command):
    model = TableClassifier()
    for _ in range(5):
        model.learn_one({"Sex": "Female", "On Statin": True, "Smoker": "No"}, True)
    save(model, "s")
    expected = model.predict_quadruple_one({"Sex": "Female", "On Statin": True, "Smoker": "No"})
    text = "sex,on_statin,smoker,y\nFEMALE,true,no,yes\n"
    assert parts(command("run - --target y --state s", pipe=text).rows[0]) == expected
    assert load("s")._classes.labels == [True]


def test_a_spreadsheet_finds_no_formula_in_the_output(command):
    texts = ["=1+1", "@SUM(A1)", "+a", "-2+3", 'a,"b"', "-1"]
    with open("in.csv", "w", newline="") as file:
        csv.writer(file).writerows([["id", "x", "y"], *([text, 1, "=cmd()"] for text in texts)])
    rows = command("run in.csv --target y --id id --model coin").rows
    assert [row["id"] for row in rows] == ["'=1+1", "'@SUM(A1)", "'+a", "'-2+3", 'a,"b"', "-1"]
    assert rows[-1]["prediction"] == "'=cmd()"


@pytest.mark.parametrize("cover", ["\0", "\0 \0", "\u200b"])
def test_an_invisible_character_does_not_hide_a_formula(command, cover):
    result = command("run - --target y --id id --model coin", pipe=f"id,x,y\n{cover}=1+1,1,no\n")
    assert result.rows[0]["id"] == f"'{cover}=1+1"


def test_a_log_gets_no_progress_lines(command, monkeypatch):
    monkeypatch.setattr("online_poss.cli.messages._PROGRESS_SECONDS", 0)
    assert command("run - --target y --model coin", pipe=flips("yes no")).err.count("events") == 1


def test_an_identifier_is_named_once(command):
    rng = random.Random(0)
    text = "name,y\n" + "".join(f"p{rng.getrandbits(40):x}z,yes\n" for _ in range(260))
    assert command("run - --target y", pipe=text).err.count("'name' looks like an identifier") == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("in.csv", "--target"),
        ("absent.csv --target y", "absent.csv: No such file"),
        (". --target y", "is a folder"),
        ("in.csv --target diseas", "no column 'diseas'; did you mean 'disease'?"),
        ("in.csv --target disease --id case", "no column 'case'"),
        ("in.csv --target disease --id disease", "both the target and the id"),
        ("in.csv --target disease --ignore wart", "did you mean 'ward'?"),
        ("in.csv --target disease --ignore disease", "not a feature"),
        ("in.csv --target disease --option depth=3", "NAME is one of extrapolate, half_life, l2"),
        ("in.csv --target disease --option l2=-1", "l2 must be a number in [0, 1e12]"),
        ("in.csv --target disease --max-total 2", "max_total must be a number in [0, 1]"),
        ("in.csv --target disease --no-learn", "--state"),
        ("in.csv --target disease --output in.csv", "the same file"),
        ("in.csv --target disease --output o --state o", "the same file"),
        ("in.csv --target disease --report nowhere/r.html", "no folder nowhere"),
    ],
)
def test_a_mistake_gets_a_message_and_changes_nothing(command, clinic, write, flags, message):
    text = write("in.csv", clinic(5))
    assert message in command(f"run {flags}", status=1).err
    assert [path.name for path in Path().iterdir()] == ["in.csv"]
    assert Path("in.csv").read_text() == text
