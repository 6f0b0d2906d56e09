"""Stays as exports really have them: cut into days, out of order, and with odd keys and labels."""

import math
import random

import pytest
from river import compose

from online_poss import Chart, Coin, LogisticRegression, TableClassifier, Threshold
from online_poss.storage.container import dumps, loads
from online_poss.stream import LiveStream
from online_poss.stream.summary import summary_lines
from tests.stream.patients.test_ward import Spy, run, stays, ward


def weight(stream):
    return sum(w for _, _, w in stream.model.taught)


def test_patients_who_all_begin_at_once_are_not_worth_more_for_it():
    stream = ward(outcome="row")
    run(
        stream, [{"p": p, "hour": t, "a": 1, "y": p % 3 == 0} for t in range(30) for p in range(60)]
    )
    assert weight(stream) == pytest.approx(60, rel=0.25)  # 1/D alone would give 240


def test_daily_files_under_a_horizon_give_the_scores_of_one_file():
    rows = [
        {"p": p, "hour": t, "a": t, "y": t == 10 + p} | ({} if t else {"age": 50 + p})
        for t in range(30)
        for p in range(5)
    ]
    whole, daily = ward(horizon=4), ward(horizon=4)
    run(whole, rows)
    run(daily, rows[:60])
    run(daily, rows[60:])
    assert [stay.chart for stay in daily.stays()] == [stay.chart for stay in whole.stays()]
    assert daily.summary()["scored"] == whole.summary()["scored"] == 5 * (30 - 4 - 1)
    assert daily.summary()["stays"]["scored"] == 5
    assert len(daily.ward.examples(True)) == 3


@pytest.mark.parametrize("time", [None, "hour"])
def test_a_stay_that_was_ended_too_soon_keeps_its_chart(time):
    stream = LiveStream(Coin(), target="y", patient="p", time=time)
    rows = [{"age": 70, "a": 1}, {"a": 2}, {"a": 6}]
    rows = [row | {"p": 1, "y": True} | ({time: t} if time else {}) for t, row in enumerate(rows)]
    run(stream, rows[:2])
    stream = loads(dumps(stream), "a restart")
    stream.process(rows[2])
    assert stream.stays()[0].chart == {"age": 70, "age (mean)": 70, "a": 6, "a (mean)": 3}
    assert (stream.summary()["scored"], stream.summary()["late"]) == (2, 1)


def test_after_an_event_on_its_own_row_only_rows_of_that_time_are_late():
    stream = ward(horizon=2)
    rows = [{"p": 1, "hour": t, "a": 1} for t in range(10)]
    run(stream, [*rows[:3], {"p": 1, "hour": 3, "y": True}, *rows[3:], {"p": 1, "y": False}])
    assert (stream.summary()["scored"], stream.summary()["late"]) == (9, 1)


def test_a_patient_is_not_quiet_while_an_event_within_the_horizon_may_be_reported():
    stream = ward(horizon=100)
    rows = [{"p": "other", "hour": t, "a": 1} for t in range(90)]
    run(stream, [{"p": 1, "hour": 0, "a": 1, "y": False}, *rows, {"p": 1, "hour": 90, "y": True}])
    assert [y for _, y, _ in stream.model.taught] == [True]


@pytest.mark.parametrize("first", ["died", "home"])
def test_under_a_horizon_a_named_event_may_have_any_one_opposite(first):
    stream = ward(horizon=2, positive="died")
    rows = [{"p": p, "hour": t, "a": 1} for t in range(5) for p in ("died", "home")]
    ends = [{"p": y, "hour": 5, "y": y} for y in sorted(["died", "home"], key=first.__ne__)]
    run(stream, rows + ends)
    assert sorted(y == "died" for _, y, _ in stream.model.taught) == [False] * 8 + [True] * 2
    for y in "Died", "moved", "yes":
        with pytest.raises(ValueError, match=y):
            stream.process({"p": 3, "hour": 0, "a": 1, "y": y})


def test_rows_out_of_order_under_a_horizon_are_counted(caplog):
    rows = [{"p": 1, "hour": t, "a": 1, "y": t == 5} for t in range(10)]
    for order, count in (rows, 0), (rows[:5] + rows[6:] + rows[5:6], 1), (rows[::-1], 7):
        run(stream := ward(horizon=2), order)
        assert stream.summary()["unordered"] == count
    assert "sort the rows by time" in caplog.text


def test_stays_with_their_newest_row_first_are_learned_as_they_go_by():
    stream = ward()
    for row in stays(60, "every row")[::-1]:
        stream.process(row)
    assert stream.summary()["stays"]["scored"] > 45


def test_stays_that_are_learned_only_at_the_end_get_a_hint():
    rows = [{"p": p, "a": 1, "y": p % 2} for p in range(1500)]
    few, many = ward(), ward()
    run(few, rows[:100])
    assert "--outcome row" in summary_lines(few, str)["warning"]
    assert run(many, rows)[600].probability == pytest.approx(0.5, abs=0.02)
    assert not many.summary()["hints"]


def test_an_outcome_finds_its_whole_number_or_else_gets_a_hint():
    stream = ward()
    answers = run(stream, [{"p": "7.0", "a": 1}, {"p": "7", "y": True}, {"p": "07", "y": True}])
    assert (answers[0].patient, stream.summary()["scored"]) == ("7.0", 1)
    assert "such as '07', are not used" in stream.summary()["hints"][0]


def test_stays_that_the_model_has_learned_elsewhere_are_not_scored():
    rows, taught = stays(6, "every row"), ward(Coin())
    run(taught, [row for row in rows if row["p"] < 4])
    frozen = ward(taught.model, learn=False)
    frozen.exclude_learned_stays(taught)
    run(frozen, rows)
    assert frozen.summary()["scored"] == sum(row["p"] >= 4 for row in rows)


def test_a_label_that_a_threshold_would_refuse_later_is_refused_now():
    stream = ward(Threshold(Coin(), risk=0.2))
    stream.process({"p": 1, "a": 1})
    before = dumps(stream)
    with pytest.raises(ValueError, match="not a boolean"):
        stream.process({"p": 1, "y": "yes"})
    assert dumps(stream) == before


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: Threshold(model, risk=0.2)])
def test_a_step_that_changes_its_event_in_place_leaves_the_chart_alone(wrap):
    stream = ward(wrap(compose.Renamer({"hr": "pulse"}) | (spy := Spy())), outcome="row")
    run(stream, [{"p": 1, "hr": 70, "y": True}, {"p": 1, "y": False}])
    assert stream.stays()[0].chart == {"hr": 70, "hr (mean)": 70}
    assert spy.taught[-1][0] == {"pulse": 70, "hr (mean)": 70}


def test_a_first_row_that_is_refused_does_not_settle_the_horizon():
    stream = ward(LogisticRegression(), horizon="6h")
    before = dumps(stream)
    with pytest.raises(ValueError, match="finite"):
        stream.process({"p": 1, "hour": 0, "a": math.inf})
    assert dumps(stream) == before


def test_a_restart_keeps_the_residuals_of_several_classes():
    rows = [row | {"y": "abc"[row["p"] % 3]} for row in stays(40, "every row")]
    whole, restarted = ward(TableClassifier()), ward(TableClassifier())
    run(whole, rows)
    for row in rows[:200]:
        restarted.process(row)
    run(restarted := loads(dumps(restarted), "a restart"), rows[200:])
    assert restarted.summary()["design effect"] == whole.summary()["design effect"]


def test_a_long_stay_is_judged_by_its_very_last_answer():
    model = TableClassifier()
    for sign, y in ("calm", False), ("pale", True):
        model.learn_one({"sign": sign}, y, w=100)
    stream = ward(model, learn=False)
    for p in range(6):
        last = {"p": p, "sign": "pale" if p % 2 else "calm", "y": p % 2 == 1}
        run(stream, [{"p": p, "sign": "calm"}] * 511 + [last])
    assert stream.summary()["stays"]["auc"] == 1


@pytest.mark.parametrize("options", [{}, {"outcome": "row", "id": "id"}])
def test_a_row_is_scored_in_the_group_that_its_patient_was_in(options):
    stream = ward(group="unit", group_is_feature=False, **options)
    rows = [{"id": i, "unit": unit} for i, unit in enumerate(["ward", None, "ICU"])]
    rows = [{"p": 1, "a": 1} | row for row in rows] + [{"p": 1, "id": i, "y": 1} for i in range(3)]
    run(stream, rows if options else [{k: r[k] for k in r if k != "id"} for r in rows])
    groups = stream.summary()["groups"]
    assert {name: groups[name]["scored"] for name in groups} == {"ward": 2, "ICU": 1}


def test_the_summary_says_when_each_patients_last_label_does_as_well():
    run(stream := ward(outcome="row"), stays(40, "every row", beds=5))
    assert summary_lines(stream, str)["repeating the patient's last label"].startswith("100.0%")


def test_a_key_that_was_not_named_is_found_in_shuffled_rows():
    rows = stays(400, "every row")
    random.Random(0).shuffle(rows)
    run(stream := LiveStream(Coin(), target="y"), rows)
    assert stream.summary()["hints"][0].startswith("'p' looks like")


@pytest.mark.parametrize("names", [("a", "a (mean)"), ("a (mean)", "a")])
def test_the_name_of_a_mean_is_refused_on_a_later_row_too(names):
    chart = Chart("p")
    chart.learn_one({"p": 1, names[0]: 1})
    with pytest.raises(ValueError, match=r"rename 'a \(mean\)'"):
        chart.learn_one({"p": 1, names[1]: 1})
