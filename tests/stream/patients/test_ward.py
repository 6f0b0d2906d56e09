"""Stays, their labels and their weights, against plain sums over the rows."""

import collections
import itertools
import pickle
import random
import statistics

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from online_poss import (
    Abstain,
    Coin,
    LogisticRegression,
    PiTreeRegressor,
    TableClassifier,
    Threshold,
    datasets,
    evaluate,
)
from online_poss.storage.container import dumps, loads
from online_poss.stream import LiveStream
from online_poss.stream.patients.stay import offer
from online_poss.stream.summary import summary_lines


class Spy(Coin):
    """Keeps what it is taught."""

    def __init__(self):
        super().__init__()
        self.taught = []

    def learn_one(self, x, y, *, w=1.0):
        super().learn_one(x, y, w=w)
        self.taught += [(x, y, w)] * (w > 0)


def ward(model=None, **options):
    return LiveStream(
        Spy() if model is None else model, target="y", patient="p", time="hour", **options
    )


def stays(count, place="own row", beds=1, seed=0):
    """Rows whose one feature is the patient's own number, with outcomes at random."""
    rng, rows = random.Random(seed), []
    for p in range(count):
        y, length = rng.random() < 0.4, rng.randint(3, 12)
        start = 0 if beds == 1 else p * 8 // beds
        own = [{"p": p, "hour": start + t, "who": p} for t in range(length)]
        for row in {"every row": own, "last row": own[-1:]}.get(place, []):
            row["y"] = y
        rows += own + [{"p": p, "hour": start + length, "y": y}] * (place == "own row")
    return rows if beds == 1 else sorted(rows, key=lambda row: row["hour"])


def run(stream, rows):
    answers = [stream.process(row) for row in rows]
    stream.finish()
    return [answer for answer in answers if answer]


@pytest.mark.parametrize("beds", [1, 10, 2000])
@pytest.mark.parametrize("place", ["every row", "last row", "own row"])
def test_no_stay_is_learned_before_its_last_answer(place, beds):
    stream, rows = ward(), stays(150, place, beds)
    for row in rows:
        if stream.process(row):
            assert all(x["who"] != row["p"] for x, _, _ in stream.model.taught)
    assert stream.model.taught or (beds == 2000 and place != "own row")
    stream.finish()
    summary = stream.summary()
    assert (summary["scored"], summary["late"]) == (sum("who" in row for row in rows), 0)
    outcomes = {row["p"]: row["y"] for row in rows if "y" in row}
    assert {(x["who"], y) for x, y, _ in stream.model.taught} == set(outcomes.items())


def test_a_row_after_the_end_is_answered_and_counted_but_not_scored(caplog):
    stream = ward()
    rows = [{"p": 1, "a": 1}, {"p": 1, "y": True}, {"p": 1, "a": 2, "y": True}, {"p": 1, "a": 2}]
    assert len(run(stream, rows)) == 3
    assert (stream.summary()["scored"], stream.summary()["late"]) == (1, 2)
    assert len(stream.model.taught) == len(caplog.messages) == 1


def test_an_outcome_may_come_first_and_empty_hours_end_only_one_stay():
    stream = ward()
    run(stream, [{"p": "first", "y": True}, {"p": "first", "a": 1}])
    assert stream.summary()["scored"] == 1
    run(stream, [{"p": p, "a": a, "y": False} for p in range(5) for a in (1, None, 2)])
    assert (stream.summary()["scored"], stream.summary()["late"]) == (10, 1)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"p": 1, "a": 1, "y": "no"}, "--outcome row.*--horizon"),
        ({"p": 1, "y": "no"}, "changes from 'yes' to 'no'"),
        ({"p": 3, "a": 1, "y": "maybe"}, "third"),
        ({"p": 3, "b": 1, "a": "high"}, "'a' is numeric"),
        ({"p": 3, "hour": "2024-01-01", "a": 1}, "the first was a number"),
    ],
)
def test_what_could_not_be_learned_later_is_refused_now(row, cause):
    stream = ward(LogisticRegression())
    stream.process({"p": 1, "hour": 0, "a": 1, "y": "yes"})
    stream.process({"p": 2, "hour": 0, "a": 2, "y": "no"})
    before = dumps(stream)
    stream.predict({"p": 1, "hour": 5, "a": 7})
    with pytest.raises(ValueError, match=cause):
        stream.process(row)
    assert dumps(stream) == before


@pytest.mark.parametrize(
    "options",
    [
        {"time": "t"},
        {"patient": "p", "horizon": 6},
        {"patient": "p", "time": "t", "horizon": 6, "outcome": "row"},
        {"patient": "p", "outcome": "visit"},
        {"patient": "p", "long": "ab"},
        {"patient": "y"},
    ],
)
def test_options_that_do_not_fit_are_refused(options):
    with pytest.raises(ValueError, match=r"patient|horizon|outcome|long|two roles"):
        LiveStream(Coin(), target="y", **options)


def synthetic(count, **options):
    return [{**x, "y": y} for x, y in datasets.Ward(n_stays=count, seed=3, **options)]


def test_the_design_effect_and_the_scores_by_patient_are_the_plain_sums():
    rows = synthetic(150)
    stream = LiveStream(
        Threshold(LogisticRegression(), risk=0.15), target="y", patient="patient", time="hour"
    )
    by_stay, ends = collections.defaultdict(list), {r["patient"]: r for r in rows}
    for answer in run(stream, rows):
        by_stay[answer.patient].append(answer)
    summary = stream.summary()
    found, ill = summary["stays"], {p for p, end in ends.items() if end["y"]}

    residuals = [
        [(p in ill) - a.probability for a in own if a.probability] for p, own in by_stay.items()
    ]
    design = sum(sum(own) ** 2 for own in residuals) / sum(r * r for own in residuals for r in own)
    assert summary["design effect"] == pytest.approx(design, rel=0.02)
    last = [(p in ill, own[-1].probability) for p, own in by_stay.items() if own[-1].probability]
    assert found["auc"] == pytest.approx(roc_auc_score(*zip(*last, strict=True)), abs=0.005)
    assert found["auc interval"][0] < found["auc"] < found["auc interval"][1]

    alarms = {
        p: [
            next(group).time
            for flag, group in itertools.groupby(own, lambda a: a.prediction)
            if flag
        ]
        for p, own in by_stay.items()
    }
    leads = [ends[p]["hour"] - alarms[p][0] for p in ill if alarms[p]]
    others = [len(alarms[p]) for p in alarms.keys() - ill]
    days = sum(ends[p]["hour"] - own[0].time for p, own in by_stay.items()) / 24
    assert (found["warned"], found["hours of warning"]) == (
        len(leads) / len(ill),
        statistics.median(leads),
    )
    assert found["with a false alarm"] == sum(map(bool, others)) / len(others)
    assert found["false alarms for each patient-day"] == pytest.approx(sum(others) / days)

    wilson = stats.binomtest(round(summary["sensitivity"] * len(ill)), len(ill)).proportion_ci(
        method="wilson"
    )
    low, high = summary["sensitivity interval"]
    assert 1.0 <= (high - low) / (wilson.high - wilson.low) < 1.25
    assert (
        f"weight of 1/{summary['design effect']:.1f}" in summary_lines(stream, str)["design effect"]
    )
    assert not summary["shifted"]


@pytest.mark.parametrize("options", [{}, {"outcome": "row"}])
def test_a_patient_is_one_piece_of_evidence_however_often_each_row_is_sent(options):
    for times in 1, 10:
        stream = ward(**options)
        run(stream, [row for row in stays(120, "every row") for _ in range(times)])
        assert sum(w for _, _, w in stream.model.taught) == pytest.approx(120, rel=0.2)


def test_independent_labels_keep_nearly_their_whole_weight():
    rng, stream = random.Random(0), ward(outcome="row")
    rows = [row | {"y": rng.random() < 0.4} for row in stays(300, "every row", 10)]
    run(stream, rows)
    assert 0.75 < sum(w for _, _, w in stream.model.taught) / len(rows) <= 1


def test_a_visits_label_may_come_later_by_id():
    stream = ward(outcome="row", id="id", group="site", group_is_feature=False)
    stream.process({"id": 1, "p": "a", "hour": 0, "site": "A", "x": 1})
    stream.process({"id": 2, "p": "a", "hour": 1, "site": "A", "x": 3})
    stream.process({"id": 3, "p": "a", "hour": 2, "site": "A", "x": 8})
    assert stream.process({"id": 2, "y": True}) is None
    assert stream.model.taught == [({"x": 3, "x (mean)": 2}, True, pytest.approx(1 / 3))]
    assert (stream.summary()["held"], stream.summary()["groups"]["A"]["scored"]) == (2, 1)


@pytest.mark.parametrize("seed", range(20))
def test_a_horizon_makes_the_labels_of_its_definition(seed):
    rng, rows, expected = random.Random(seed), [], {}
    for p in range(6):
        times = sorted(rng.sample(range(30), 12))
        events, is_closed = {t for t in times if rng.random() < 0.12}, rng.random() < 0.5
        rows += [
            ({"p": p, "t": t, "a": 1}, t in events or rng.choice([None, False])) for t in times
        ]
        rows += [({"p": p, "t": times[-1]}, False)] * is_closed
        for t in times:
            follows, is_known = any(t < e <= t + 5 for e in events), is_closed or t + 5 <= times[-1]
            expected[p, t] = None if t in events else follows or (False if is_known else None)
    rows.sort(key=lambda row: row[0]["t"])
    steps = evaluate.prequential(rows, Coin(), patient="p", time="t", horizon=5)
    assert {(step.patient, step.time): step.y for step in steps} == expected


def test_under_a_horizon_positives_wait_as_long_as_negatives_and_alarms_are_counted():
    model = TableClassifier()
    for sign, y in [("calm", "no"), ("pale", "yes")]:
        model.learn_one({"sign": sign}, y, w=1e6)
    stream, spy = ward(model, horizon="3h"), ward(horizon=3)
    signs, positives = dict.fromkeys([1, 7, 8, 9], "pale"), []
    for hour in range(25):
        row = {
            "p": 1,
            "hour": hour,
            "sign": signs.get(hour, "calm"),
            "y": {9: "yes", 20: "Yes"}.get(hour),
        }
        stream.process(row)
        spy.process(row)
        positives.append(sum(y for _, y, _ in spy.model.taught))
    assert positives[8:13] == [0, 1, 1, 2, 3]
    found = stream.summary()["stays"]
    assert (found["events"], found["warned"], found["hours of warning"]) == (2, 0.5, 2)
    assert found["false alarms"] == found["false alarms for each patient-day"] == 1


@pytest.mark.parametrize("options", [{}, {"outcome": "row"}, {"horizon": 3}])
def test_a_restarted_stream_and_a_run_give_the_same_answers_and_scores(options):
    rows = stays(60, "last row", 5)
    model = Abstain(Threshold(LogisticRegression(), sensitivity=0.6), max_error=0.45)
    whole, restarted, answers = ward(model.clone(), **options), ward(model.clone(), **options), []
    for i, row in enumerate(rows):
        if i % 97 == 0:
            restarted = (
                loads(dumps(restarted), "a restart")
                if i % 2
                else pickle.loads(pickle.dumps(restarted))
            )
        answers.append(restarted.process(row))
    assert restarted.stays()
    restarted.finish()
    assert run(whole, rows) == answers
    assert whole.summary() == restarted.summary()
    pairs = [({k: v for k, v in row.items() if k != "y"}, row.get("y")) for row in rows]
    steps = evaluate.prequential(pairs, model, patient="p", time="hour", **options)
    assert [step[3:] for step in sorted(steps)] == [answer[2:4] for answer in answers]
    for name in "design effect", "calibration":
        assert steps.summary()[name] == pytest.approx(np.array(whole.summary()[name]))


@pytest.mark.parametrize("options", [{}, {"outcome": "row"}, {"horizon": 500}])
def test_a_long_stay_takes_no_more_room_than_a_short_one(options):
    stream, sizes = ward(Coin(), **options), []
    for hour in range(8000):
        stream.process({"p": 1, "hour": hour, "a": hour % 7, "y": False})
        if hour in (60, 7999):
            sizes.append(len(dumps(stream.ward.export())))
    stream.finish()
    assert sizes[1] < 2 * sizes[0]
    assert stream.summary()["scored"] == pytest.approx(
        7500 if "horizon" in options else 8000, abs=16
    )


def test_one_endless_stay_does_not_outweigh_the_others():
    stream = ward()
    run(stream, stays(100) + [{"p": "long", "who": -1, "y": True}] * 5000)
    assert sum(w for x, _, w in stream.model.taught if x["who"] == -1) <= 3
    assert stream.summary()["design effect"] < 15


def test_a_sample_draws_each_row_with_the_same_chance():
    weights = collections.Counter()
    for start in range(0, 45_000, 45):
        sample = []
        for row in range(45):
            if entry := offer(sample, 8, start + row):
                entry[1] = row
        assert sum(count for count, _ in sample) == 45
        for count, row in sample:
            weights[row] += count
    assert all(700 < weights[row] < 1300 for row in range(45))


def test_past_the_limit_the_most_silent_stay_is_dropped_with_a_notice(caplog):
    stream = ward(max_held=2)
    for p in "abac":
        stream.process({"p": p, "x": 1})
    assert [stay.patient for stay in stream.stays()] == ["a", "c"]
    assert "patient 'b', is dropped" in caplog.text


def test_a_regressor_follows_stays_too():
    stream = ward(PiTreeRegressor())
    run(stream, [row | {"y": float(row["p"] % 5)} for row in stays(60, "every row")])
    assert stream.summary()["design effect"] > 5
    assert stream.summary()["stays"] == {"open": 0, "scored": 60}


def test_a_change_of_unit_is_still_a_shift():
    rows = synthetic(300)
    for row in rows:
        if "pulse" in row and row["patient"] > "P00200":
            row["pulse"] *= 2
    stream = LiveStream(TableClassifier(), target="y", patient="patient", time="hour")
    run(stream, rows)
    assert stream.summary()["shifted"] == {"pulse": 1}


@pytest.mark.parametrize("beds", [1, 5])
@pytest.mark.parametrize("place", ["every row", "last row", "own row"])
def test_a_patients_key_that_was_not_named_gets_one_hint(place, beds, caplog):
    stream = LiveStream(Coin(), target="y")
    run(stream, stays(100, place, beds))
    assert stream.summary()["hints"] == caplog.messages
    (hint,) = caplog.messages
    assert hint.startswith("'p' looks like")
    assert "--patient" in summary_lines(stream, str)["warning"]


def test_a_feature_that_decides_the_label_is_no_key():
    rng = random.Random(0)
    ages = [rng.randrange(20, 90) for _ in range(2000)]
    for order in ages, sorted(ages):
        stream = LiveStream(Coin(), target="y")
        run(stream, [{"age": age, "y": age > 50} for age in order])
        assert stream.summary()["hints"] == []


def test_an_id_that_keeps_recurring_gets_one_hint_in_place_of_many_notices(caplog):
    stream = LiveStream(Coin(), target="y", id="p")
    run(stream, [row | {"who": 1} for row in stays(100, "every row")])
    assert len(caplog.messages) == 6
    assert "--patient" in caplog.messages[-1]
    assert stream.summary()["repeated"] > 500


def test_the_summary_says_when_the_last_label_does_as_well():
    rows, lines = stays(100, "every row"), []
    for model in Coin(), TableClassifier():
        stream = LiveStream(model, target="y")
        run(stream, [{"sign": row["y"], "y": row["y"]} for row in rows])
        lines.append(summary_lines(stream, str).get("repeating the last label"))
    share = statistics.mean(a["y"] == b["y"] for a, b in itertools.pairwise(rows))
    assert lines[0].startswith(f"{share:.1%}")
    assert lines[1] is None
