"""What the ward board is told about the open stays."""

import datetime
import random

import pytest
from river import compose

from online_poss import Abstain, LogisticRegression, PiTreeRegressor, TableClassifier, Threshold
from online_poss.serve.board import Board
from online_poss.stream import LiveStream


def ward(model, rows, **options):
    stream = LiveStream(model, target="ill", patient="who", **options)
    stream.draw_all_bands()
    for row in rows:
        stream.process(row)
    return stream


@pytest.fixture(scope="module")
def taught():
    """The risk is a half at a pulse of 100, and the shoe size tells nothing."""
    rng, model = random.Random(0), LogisticRegression()
    for _ in range(1500):
        pulse, shoe = rng.uniform(50, 150), rng.uniform(36, 46)
        x = {"pulse": pulse, "pulse (mean)": pulse, "shoe": shoe, "shoe (mean)": shoe}
        model.learn_one(x, rng.gauss(pulse, 20) > 100)
    return model


def states(stream):
    return [(s["patient"], s["state"], s["why"]) for s in Board().patients(stream, str)]


def test_the_most_urgent_come_first_and_each_doubt_has_its_reason(taught):
    pulses = {"calm": 60, "even": 100, "ill": 125, "typo": 9999, "worse": 145}
    stream = ward(taught, [{"who": who, "pulse": p, "shoe": 40} for who, p in pulses.items()])
    assert states(stream) == [
        ("worse", "act", None),
        ("ill", "act", None),
        ("typo", "unknown", "strange_value"),
        ("even", "unknown", "toss_up"),
        ("calm", "no_action", None),
    ]
    assert "9999" in Board().patient(stream, str, "typo")["unfamiliar"]["pulse"]


def test_the_line_is_the_thresholds_and_an_abstention_is_kept(taught):
    rows = [{"who": 7, "pulse": 92, "shoe": 40}]
    assert states(ward(taught, rows)) == [("7", "no_action", None)]
    assert states(ward(Threshold(taught, risk=0.1), rows)) == [("7", "act", None)]
    assert states(ward(Abstain(taught, max_total=0.1), rows)) == [("7", "unknown", "toss_up")]


def test_a_model_with_little_evidence_does_not_know():
    model, rows = TableClassifier(), [{"who": "a", "sex": "f"}]
    assert states(ward(model, rows, positive=True)) == [("a", "unknown", "too_few")]
    model.learn_one({"sex": "f"}, True, w=2)
    model.learn_one({"sex": "f"}, False)
    assert states(ward(model, rows)) == [("a", "unknown", "too_few")]


def test_without_a_positive_class_nobody_is_cleared_or_flagged():
    model = TableClassifier()
    for label in "aaaaaaaaaaaaaaaaaaab":
        model.learn_one({"x": "u"}, label)
    for stream in (
        ward(model, [{"who": 1, "x": "u"}]),
        ward(PiTreeRegressor(), [{"who": 1, "x": 2}]),
    ):
        assert states(stream) == [("1", "unknown", "no_risk")]
        assert Board().patient(stream, str, "1")["history"] == []


def test_a_patients_page_has_the_trend_the_chart_and_the_drivers(taught):
    rows = [{"who": who, "hour": 0, "pulse": 70, "shoe": 40} for who in "abc"]
    rows += [{"who": "a", "hour": hour, "pulse": 70 + 20 * hour} for hour in (1, 2, 3)]
    stream = ward(taught, rows, time="hour")
    page = Board().patient(stream, str, "a")
    assert page["trend"] == "rising"
    assert [point["time"] for point in page["history"]] == [0, 1, 2, 3]
    assert page["chart"] == [
        {"feature": "pulse", "last": 130, "time": 3, "mean": 100, "usual": 70},
        {"feature": "shoe", "last": 40, "time": 0, "mean": 40, "usual": 40},
    ]
    change = page["risk"] - Board().patient(stream, str, "b")["risk"]
    assert page["drivers"] == [{"feature": "pulse", "change": pytest.approx(change)}]
    assert Board().patient(stream, str, "nobody") is None


def test_a_pipeline_and_an_abstain_do_not_hide_the_drivers(taught):
    rename = compose.FuncTransformer(lambda x: {k.replace("hr", "pulse"): x[k] for k in x})
    rows = [{"who": "a", "hr": 130, "shoe": 40}, {"who": "b", "hr": 70, "shoe": 40}]
    stream = ward(rename | Abstain(taught, max_total=0.01), rows)
    first, second = (Board().patient(stream, str, who) for who in "ab")
    change = pytest.approx(first["risk"] - second["risk"])
    assert first["drivers"] == [{"feature": "hr", "change": change}]


def test_stays_that_were_answered_without_bands_get_an_interval(taught):
    stream = LiveStream(taught, target="ill", patient="who")
    for who in range(15):
        stream.process({"who": who, "pulse": 130, "shoe": 40})
    stays = Board().patients(stream, str)
    assert len({(s["state"], s["lower"], s["risk"], s["upper"]) for s in stays}) == 1


@pytest.mark.parametrize("zone", [None, datetime.timezone(datetime.timedelta(hours=9))])
def test_dates_are_aged_by_the_clock_and_an_empty_row_is_no_measurement(taught, zone):
    now = datetime.datetime.now(zone)
    rows = [{"who": "a", "at": now - datetime.timedelta(hours=3), "pulse": 70}]
    stream = ward(taught, [*rows, {"who": "a", "at": now}], time="at")
    (stay,) = Board().patients(stream, str)
    assert stay["seconds_since_measured"] == pytest.approx(3 * 3600, abs=60)


def test_other_times_are_aged_from_the_arrival_of_a_measurement(taught):
    board, stream = Board(), ward(taught, [{"who": "before", "pulse": 140}])
    rows = [{"who": "7.0", "pulse": 60}, {"who": "before", "pulse": None}, {"who": "empty"}]
    for row in rows:
        stream.process(row)
    board.note_arrivals(stream, rows)
    ages = {s["patient"]: s["seconds_since_measured"] for s in board.patients(stream, str)}
    assert ages == {"before": None, "7": pytest.approx(0, abs=60), "empty": None}
    assert board.patient(stream, str, "7.0")["patient"] == "7"


def test_an_absent_or_impossible_date_is_not_shown(taught):
    times = {"a": "2024-01-01T08:00Z", "b": None, "c": "9999-12-31T23:59-05:00"}
    stream = ward(taught, [{"who": w, "at": at, "pulse": 70} for w, at in times.items()], time="at")
    a, b, c = Board().patients(stream, str)
    assert [s["measured"] for s in (a, b, c)] == ["2024-01-01T08:00:00Z", None, None]
    assert b["seconds_since_measured"] is None


def test_a_forecast_names_its_horizon(taught):
    stream = ward(taught, [{"who": "a", "hour": 0, "pulse": 70}], time="hour", horizon="6h")
    assert Board().patients(stream, str)[0]["risk_of"] == "ill is True within 6h"
