"""The flags for risks, rates, further columns and groups."""

import json
import re
import sys
from pathlib import Path

import pytest

from online_poss import Abstain, Adaptive, LogisticRegression, Threshold, __version__, load

RUN = "run in.csv --target disease"


def events(rows):
    for age, ward, smoker, marker, disease in rows[1:]:
        marker = float(marker) if marker else None
        yield (
            {"age": float(age), "ward": ward, "smoker": smoker == "yes", "marker": marker},
            disease,
        )


def test_the_version(command):
    assert command("--version").out == f"online-poss {__version__}\n"


@pytest.mark.parametrize("source", ["in.csv", "-"])
@pytest.mark.parametrize(
    ("flags", "make"),
    [
        ("--risk 0.2", lambda model: Threshold(model, label="yes", risk=0.2)),
        ("--sensitivity 0.9", lambda model: Threshold(model, label="yes", sensitivity=0.9)),
        ("--max-error 0.2", lambda model: Abstain(model, max_error=0.2)),
        (
            "--risk 0.2 --max-total 0.6",
            lambda model: Abstain(Threshold(model, label="yes", risk=0.2), max_total=0.6),
        ),
    ],
)
def test_decisions_are_the_library_s_and_are_remembered(
    command, clinic, write, source, flags, make
):
    rows, model, expected = clinic(200), make(LogisticRegression()), []
    for x, y in events(rows):
        expected.append(model.predict_one(x) or "")
        model.learn_one(x, y)
    first = command(
        f"run {source} --target disease --state s {flags}", pipe=write("in.csv", rows[:90])
    )
    second = command(f"run {source} --state s", pipe=write("in.csv", rows))
    assert [row["prediction"] for row in first.rows + second.rows] == expected
    assert {"yes", "no"} <= set(expected)


def test_a_risk_can_be_set_while_cases_are_held_and_changed_later(command):
    run = "run - --target y --id id --model coin --state s"
    command(
        f"{run} --max-error 0.3", pipe="id,x,y\nA,1,\n" + "".join(f"{i},1,no\n" for i in range(9))
    )
    command(f"{run} --sensitivity 0.9", pipe="id,x,y\nB,1,\nA,,yes\n")
    assert "scored: 11\n" in command(f"{run} --risk 0.05 --max-total 1", pipe="id,y\nB,no\n").err
    assert (load("s").model.risk, load("s").model.sensitivity) == (0.05, None)
    assert command(run, pipe="id,x,y\nC,1,\n").rows[0]["prediction"] == "yes"


def test_sites_with_thresholds_can_be_merged(command):
    for name in ("no", "yes"):
        command(f"run - --target y --model coin --risk 0.1 --state {name}", pipe=f"y\n{name}\n")
    command("merge no yes --output both")
    assert load("both").predict_proba_one({}) == {"no": 0.5, "yes": 0.5}


def test_scoring_takes_the_state_s_flags_or_others(command, clinic, write):
    write("in.csv", clinic(100))
    command(f"{RUN} --state s --risk 0.2 --with probability --group ward")
    before = Path("s").read_bytes()
    for flags, risk in [("", 0.2), ("--risk 0.7", 0.7)]:
        result = command(f"run in.csv --state s --no-learn {flags}")
        flagged = [row["prediction"] == "yes" for row in result.rows]
        assert flagged == [float(row["probability"]) >= risk for row in result.rows]
        assert "südost" in result.err
    assert "needs outcomes" in command("run in.csv --state s --no-learn --sensitivity 0.9").err
    assert Path("s").read_bytes() == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--risk 0.1", "--risk needs the class to flag: give --positive"),
        ("--risk 2", "risk must be"),
        ("--risk 0.1 --sensitivity 0.9", "either --risk or --sensitivity"),
        ("--risk 0.1 --model regression-tree", "read its interval"),
        ("--with odds", "probability"),
        ("--group war", "did you mean 'ward'?"),
    ],
)
def test_what_cannot_be_done_is_refused(command, flags, message):
    Path("in.csv").write_text("ward,disease\na,ill\nb,well\n")
    assert message in command(f"{RUN} {flags}", status=1).err


def test_further_columns_follow_the_usual_ones(command, clinic, write):
    rows = clinic(150)
    rows[-1][0] = "9999"
    write("in.csv", rows)
    flags = "--with unfamiliar,interval --with probability"
    plain, result, model = command(RUN), command(f"{RUN} {flags}"), LogisticRegression()
    assert list(result.rows[0])[6:] == ["probability", "lower", "upper", "unfamiliar"]
    assert [dict(list(row.items())[:6]) for row in result.rows] == plain.rows
    *earlier, (x, _) = events(rows[:-1])
    for event in earlier:
        model.learn_one(*event)
    interval, row = model.predict_interval_one(x, "yes"), result.rows[-2]
    expected = [model.predict_proba_one(x)["yes"], interval.lower, interval.upper]
    assert [float(row[name]) for name in ("probability", "lower", "upper")] == pytest.approx(
        expected
    )
    assert re.search("age.*9999", result.rows[-1]["unfamiliar"])
    assert re.search("\nunfamiliar values: .*age", plain.err)
    last = json.loads(command(f"{RUN} {flags} --format jsonl").out.splitlines()[-1])
    assert last["unfamiliar"] == result.rows[-1]["unfamiliar"]
    assert "9999" not in command(f"{RUN} {flags} --missing 9999").rows[-1]["unfamiliar"]


def test_a_group_need_not_be_a_feature(command, clinic, write):
    write("in.csv", clinic(60))
    grouped = command(f"{RUN} --group Ward --ignore ward")
    assert grouped.out == command(f"{RUN} --ignore ward").out
    assert all(ward in grouped.err for ward in ("north", "südost", "day care"))


def test_quadruples_about_the_prediction_are_explained_before_the_first(command, monkeypatch):
    Path("in.csv").write_text("disease\nnegative\npositive\nnegative\n")
    monkeypatch.setattr("sys.stderr", sys.stdout)
    text = command(f"{RUN} --model coin").out
    assert text.count("--positive") == 1
    assert text.index("--positive") < text.index("\n1,")
    assert "--positive" not in command(f"{RUN} --model coin --positive positive").out


def test_the_adaptive_model_resumes_and_is_described(command, clinic, write):
    rows, model, expected = clinic(60), Adaptive(seed=0), []
    for x, y in events(rows):
        expected.append(model.predict_one(x) or "")
        model.learn_one(x, y)
    for count in (25, 61):
        write("in.csv", rows[:count])
        command(f"{RUN} --model adaptive --state s --output out")
    assert [line.split(",")[1] for line in Path("out").read_text().splitlines()[1:]] == expected
    assert "leading member" in command("inspect s").out


def test_inspect_shows_the_odds_ratios_of_the_positive_class(command, clinic, write):
    write("in.csv", clinic(100))
    command(f"{RUN} --positive no --state s --risk 0.3")
    out = command("inspect s").out
    of_yes = load("s").model.to_dataframe().set_index("feature").loc["age"]
    shown = re.search(r"'age' +1 more +(\S+) +(\S+) +(\S+)", out).groups()
    expected = [1 / of_yes[name] for name in ("odds_ratio", "upper", "lower")]
    assert list(map(float, shown)) == pytest.approx(expected, rel=1e-4)
    assert "Odds ratios of 'no'" in out
    assert re.search(r"'ward' +'.*' against '", out)


def test_combinations_are_checked_until_the_flag_is_taken_back(command):
    rows = [f"{'FM'[i % 2]},{int(i % 6 == 0)},{i % 7},{int(i % 7 > 3)}\n" for i in range(300)]
    Path("in.csv").write_text("".join(["sex,pregnant,marker,disease\n", *rows]))
    Path("odd.csv").write_text("sex,pregnant,marker\nM,1,6\n")
    command(f"{RUN} --state s.poss --check-combinations")
    score = "run odd.csv --state s.poss --no-learn --format jsonl"
    answer = json.loads(command(score).out)
    assert (answer["prediction"], answer["decision"]) == (None, "abstain_epistemic")
    assert "does not fit with 'pregnant'" in answer["unfamiliar"]
    assert json.loads(command(f"{score} --no-check-combinations").out)["positive"] > 0.8
    command(f"{RUN} --state plain.poss")
    refusal = command("run odd.csv --state plain.poss --no-learn --check-combinations", status=1)
    assert "needs a state that has learned with that flag" in refusal.err
