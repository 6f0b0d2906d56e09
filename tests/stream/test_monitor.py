"""Notices of unfamiliar values and shifted columns."""

import random

import pytest

from online_poss import Adaptive, Coin, LogisticRegression, SparseLogisticRegression
from online_poss.storage.container import dumps, loads
from online_poss.stream import LiveStream
from online_poss.stream.outputs import columns_of
from online_poss.stream.shifts import Shifts


def patients(count, seed=0):
    rng = random.Random(seed)
    for _ in range(count):
        yield {
            "weight": rng.gauss(80, 12),
            "troponin": rng.lognormvariate(0, 1) if rng.random() < 0.5 else 0.0,
            "lactate": rng.lognormvariate(0, 0.5) if rng.random() < 0.6 else None,
            "smoker": rng.random() < 0.2,
            "sex": rng.choice("MF"),
            "note": f"{rng.random()}",
        }


def shifts_in(events):
    shifts = Shifts()
    return [(i, *found) for i, x in enumerate(events) for found in shifts.add(x)]


def trained(**options):
    stream, notices = LiveStream(LogisticRegression(), target="y", **options), []
    for i in range(200):
        stream.process({"dose": i % 7, "ward": "ab"[i % 2], "y": i % 3 == 0})
    stream.notify = notices.append
    return stream, notices


def test_a_still_stream_with_a_clock_has_no_shift():
    assert shifts_in(x | {"clock": i // 3} for i, x in enumerate(patients(10_000))) == []


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("weight", lambda kg: 2.2 * kg, "it is above"),
        ("troponin", lambda value: value / 1000, "it is below"),
        ("lactate", lambda value: value and 9 * value, "it is above"),
        ("weight", lambda kg: None if kg % 1 < 0.5 else kg, "it is missing in"),
        ("lactate", lambda value: value or 1.0, "it is missing in 0%"),
        ("smoker", lambda value: value + 1, "it is 0 in 0%"),
        ("sex", str.lower, "its mix of values is new"),
    ],
)
def test_a_change_is_told_once_within_100_events(name, change, words):
    events = list(patients(2000))
    for x in events[730:]:
        x[name] = change(x[name])
    ((when, which, how),) = shifts_in(events)
    assert (which, 730 <= when < 830, words in how) == (name, True, True)


def test_a_column_that_appears_or_vanishes_is_a_shift():
    events = [{"old": 1.5 + i % 5} if i < 500 else {"new": 1.5 + i % 5} for i in range(1000)]
    assert [(when, name) for when, name, _ in shifts_in(events)] == [(549, "old"), (549, "new")]


def test_a_shift_needs_no_label_and_outlasts_restarts(caplog):
    stream = LiveStream(LogisticRegression(), target="y")
    for i, x in enumerate(patients(400)):
        stream.process({"weight": x["weight"] * (2.2 if i >= 300 else 1)})
        if i % 37 == 0:
            stream = loads(dumps(stream), "a restart")
    assert [message[:21] for message in caplog.messages] == ["'weight' has shifted:"]
    assert "its median went from" in caplog.text
    assert (stream.summary()["shifted"], stream.summary()["unfamiliar"]) == ({"weight": 1}, {})


def test_unfamiliar_values_are_all_counted_and_seldom_told():
    stream, notices = trained()
    assert stream.summary()["unfamiliar"] == {}
    for i in range(3000):
        stream.process({"dose": 9999 if i % 20 == 0 else i % 7, "ward": "ab"[i % 2]})
    assert stream.summary()["unfamiliar"] == {"dose": 150}
    assert notices[0] == "unfamiliar 'dose': 9999 is far above the 0 to 6 seen so far"
    assert [notice.partition("(")[2] for notice in notices] == ["", "6 so far)", "56 so far)"]


def test_many_new_names_neither_flood_nor_hide_a_wild_number():
    stream, notices = trained()
    for i in range(40):
        stream.process({"dose": 3, "ward": "a", f"new{i}": "x"})
    stream.process({"dose": 9999, "ward": "a"})
    assert len(notices) == 6
    assert "9999" in notices[-1]


def test_extras_are_given_and_written_only_if_asked():
    x = {"dose": 9999, "ward": "c"}
    plain = trained()[0].process(x)
    assert (len(plain), plain.interval, plain.unfamiliar) == (5, None, None)
    stream, _ = trained(extras=["unfamiliar", "interval", "probability"])
    answer = stream.process(x)
    interval = stream.model.predict_interval_one(x)
    assert {column.name: column.value(answer) for column in columns_of(stream)[6:]} == {
        "probability": stream.model.predict_proba_one(x)[True],
        "lower": interval.lower,
        "upper": interval.upper,
        "unfamiliar": "dose: 9999 is far above the 0 to 6 seen so far; ward: 'c' is a new category",
    }
    with pytest.raises(ValueError, match="probability, interval, unfamiliar; got 'odds'"):
        trained(extras=["odds"])


def test_drift_is_told_when_the_model_detects_it(caplog):
    stream, twin, detected = LiveStream(Adaptive(Coin()), target="y"), Adaptive(Coin()), []
    for i in range(1, 601):
        stream.process({"y": (y := (i % 10 == 0) != (i > 300))})
        twin.learn_one({}, y)
        detected += [i] * twin.drift_detected
        assert stream.summary()["drifts"] == len(detected)
    assert 300 < detected[0] < 350
    assert [message[:27] for message in caplog.messages] == ["the model detected a change"]


def test_new_words_are_nothing_to_tell(caplog):
    stream = LiveStream(SparseLogisticRegression(), target="y", extras=["unfamiliar"])
    answers = [stream.process({f"word{i}": 1, "y": i % 2}) for i in range(300)]
    assert list(answers[-1].unfamiliar) == ["word299"]
    assert not caplog.messages
