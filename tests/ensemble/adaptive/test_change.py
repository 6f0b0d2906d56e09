"""Following change, and the quadruple over the members."""

import itertools
import pickle
import random
import statistics

import numpy as np
import pandas as pd
import pytest
from river import metrics
from river.datasets import synth
from river.evaluate import progressive_val_score

from online_poss import (
    Adaptive,
    Coin,
    LogisticRegression,
    PiTreeClassifier,
    TableClassifier,
    evaluate,
)
from online_poss.decision.late import receipt_of, teach
from online_poss.ensemble.adaptive.calibration import fill_calibrated, fit_powers
from online_poss.ensemble.adaptive.expert import Expert, promote
from online_poss.ensemble.adaptive.questions import OpenQuestions
from tests.streams import blobs, patients, plausibilities, taught


def flips(*stretches, seed=0):
    rng = random.Random(seed)
    return [({}, rng.random() < p) for p, size in stretches for _ in range(size)]


def alarms(model, stream, **options):
    return [s.event for s in evaluate.prequential(stream, model, **options) if model.drift_detected]


def test_after_a_flip_it_doubts_then_recovers():
    stream = [*synth.Sine(0, seed=1).take(1200), *synth.Sine(1, seed=2).take(500)]
    model, steps, changes = Adaptive(seed=0), [], []
    for step in evaluate.prequential(stream, model):
        steps.append(step)
        changes += [step.event] * model.drift_detected
    before, after = (
        statistics.fmean(s.quadruple.epistemic for s in part)
        for part in (steps[1000:1200], steps[1200:1300])
    )
    assert after > 2 * before
    assert sum(max(s.quadruple[:2]) > 0.8 and not s.correct for s in steps[1200:]) <= 10
    assert statistics.fmean(s.correct for s in steps[1500:]) > 0.9
    assert [1200 <= event < 1230 for event in changes] == [True]
    assert model.members[0].memory <= 512


@pytest.mark.parametrize("delay", [None, 100])
def test_each_change_is_detected_once(delay):
    found = alarms(Adaptive(Coin()), flips((0.9, 1000), (0.2, 1000), (0.9, 1000)), delay=delay)
    assert [event // 250 for event in found] == [4, 8]


def test_a_fair_coin_raises_no_alarm_and_grows_sure():
    model = Adaptive(Coin())
    assert not alarms(model, flips((0.5, 4000)))
    assert model.predict_quadruple_one({}).epistemic < 0.1


def test_a_frame_reports_a_change_anywhere_in_it():
    model, labels = Adaptive(Coin()), [event < 400 for event in range(500)]
    model.learn_many(pd.DataFrame({"a": range(500)}), labels)
    assert model.drift_detected
    model.learn_one({}, False)
    assert not model.drift_detected


def test_the_scale_of_the_weights_raises_no_alarm():
    model = Adaptive(Coin())
    for x, y in flips((0.5, 500)):
        model.learn_one(x, y, w=1e6)
        assert not model.drift_detected
    assert model.members[0].memory > 100


def test_the_member_that_began_after_the_change_is_kept():
    model = taught(Adaptive(Coin()), flips((0.9, 500), (0.3, 6000)))
    assert 4000 < model.members[0].memory <= 6050
    assert sum(member.weight for member in model.members) == pytest.approx(1)


@pytest.mark.parametrize(
    ("ages", "leads", "expected"),
    [
        ((9, 10, 50), (5, 0, 0), (9, 10, 50)),
        ((10, 20, 50), (1, 5, 0), (None, 20, 50)),
        ((10, 20, 50), (5, 0, 0), (None, 10, 50)),
        ((10, 30, 50), (-5, -5, 0), (None, 10, 50)),
        ((10, 30, 50), (-5, 5, 0), (None, 10, 30)),
    ],
)
def test_a_member_moves_up_past_one_that_is_older_or_worse(ages, leads, expected):
    experts = [Expert(Coin(), limit) for limit in (10, 30, float("inf"))]
    for expert, age in zip(experts, ages, strict=True):
        expert.start(100 - age, seed=0)
    promote(experts, leads, 100)
    assert tuple(expert.model and 100 - expert.born for expert in experts) == expected


@pytest.mark.parametrize("threshold", [0.5, 0.1, 0.8])
def test_the_quadruple_is_the_sup_min_over_coins_rebuilt_from_the_members(threshold):
    stream, model, exact = flips((0.9, 150), (0.15, 80), (0.6, 70)), Adaptive(Coin()), 0
    for clock, (x, y) in enumerate(stream, 1):
        model.learn_one(x, y)
        expected = [0.0, 0.0]
        for _, memory, weight in model.members:
            coin = taught(Coin(), stream[clock - memory : clock])
            q, r = coin.predict_quadruple_one({}, threshold=threshold), weight / model.members[0][2]
            expected[0] = max(expected[0], min(r, q.positive_plausibility))
            expected[1] = max(expected[1], min(r, q.negative_plausibility))
        q = model.predict_quadruple_one({}, threshold=threshold)
        gaps = q.positive_plausibility - expected[0], q.negative_plausibility - expected[1]
        assert min(gaps) > -1e-12  # never surer
        exact += max(gaps) < 0.05
    assert exact > 0.95 * len(stream)  # elsewhere the mean contests a preference


def test_the_probability_of_given_models_is_their_weighted_mean():
    stream = flips((0.9, 150), (0.15, 30))
    model, mean = taught(Adaptive(Coin()), stream), 0.0
    for _, n, weight in model.members:
        own = taught(Coin(), stream[len(stream) - n :]).predict_proba_one({})[True]
        mean += weight * ((n + 0.5) * own + 0.25) / (n + 1)  # with half an event, spread evenly
    assert model.predict_proba_one({})[True] == pytest.approx(mean)


def test_calibration_finds_the_power_that_undoes_timidity_and_no_more():
    rng, powers, information = np.random.default_rng(0), np.ones(4), np.zeros(4)
    timidity, awake = np.array([[1.0], [1.8], [0.5]]), np.array([1.0, 1.0, 1.0, 0.0])
    for truth in rng.dirichlet([1, 1, 1], size=3000):
        said, forecast = truth ** (1 / timidity), np.zeros((4, 3))
        said /= said.sum(axis=1, keepdims=True)
        fill_calibrated(said.ravel(), powers, np.full(4, 1e6), awake, forecast)
        assert np.allclose(forecast.sum(axis=1), awake)
        fit_powers(powers, information, forecast, int(rng.choice(3, p=truth)), 1.0)
    assert powers == pytest.approx([1, 1.8, 1, 1], rel=0.1)


def test_the_interval_spans_those_of_the_members_that_make_the_cut():
    stream = flips((0.9, 300), (0.3, 12))
    model = taught(Adaptive(Coin()), stream)
    top = model.members[0].weight
    coins = [taught(Coin(), stream[-n:]) for _, n, w in model.members if w >= 0.1465 * top]
    cuts, found = [coin.predict_interval_one({}) for coin in coins], model.predict_interval_one({})
    assert (found.lower, found.upper) == (min(c.lower for c in cuts), max(c.upper for c in cuts))
    assert 1 < len(coins) < len(model.members)


def test_plausibility_falls_as_the_threshold_rises():
    model = Adaptive([LogisticRegression(tol=0), Coin()])
    for x, y in patients(120):
        qs = [model.predict_quadruple_one(x, threshold=t) for t in (0.05, 0.499, 0.5, 0.501, 0.9)]
        for low, high in itertools.pairwise(qs):
            assert low.positive_plausibility >= high.positive_plausibility - 1e-5
            assert low.negative_plausibility <= high.negative_plausibility + 1e-5
        model.learn_one(x, y)


def test_a_short_memory_that_has_not_met_a_class_cannot_rank_it():
    model = taught(Adaptive(Coin()), [({}, y) for y in "ab" * 128 + "c" * 70])
    preferences = model.predict_preferences_one({})
    assert preferences["c", "a"].positive > 0.8
    assert preferences["a", "b"].epistemic > 0.9
    assert model.predict_set_one({}) == {"c"}


def test_late_labels_reward_what_was_said_at_the_time():
    """In runs of 40, a short memory foresees the next label, and is wrong 40 events ahead."""
    stream = [({}, event // 40 % 2 == 0) for event in range(2000)]
    honest, asked_again = Adaptive(Coin()), Adaptive(Coin())
    evaluate.prequential(stream, honest, delay=40).finish()
    taught(asked_again, stream)
    assert honest.members[0].memory > 200
    assert asked_again.members[0].memory <= 64


def test_a_prompt_label_needs_no_first_answer():
    stream, model = blobs(80), Adaptive(TableClassifier())
    for x, y in stream:
        teach(model, x, y, receipt_of(model, x))
    assert model.members == taught(model.clone(), stream).members


def test_a_short_memory_judges_ranges_by_all_events():
    rng, model = random.Random(0), Adaptive(LogisticRegression())
    taught(model, [({"a": rng.uniform(0, 100)}, False) for _ in range(256)])
    taught(model, [({"a": rng.uniform(50, 51)}, True) for _ in range(60)])
    assert model.members[0].memory <= 64
    assert not model.unfamiliar_one({"a": 54})
    assert min(plausibilities(model, {"a": 54})) < 0.9
    assert "far above" in model.unfamiliar_one({"a": 9999})["a"]
    assert model.predict_quadruple_one({"a": 9999}).epistemic > 0.99
    interval = model.predict_interval_one({"a": 9999})
    assert (interval.lower, interval.upper) == (0, 1)


def test_a_light_event_counts_for_its_weight_in_memories_and_alarms():
    model = taught(Adaptive(Coin()), flips((0.97, 600)))
    weights = {member.memory: member.weight for member in model.members}
    for _ in range(50):
        model.learn_one({}, False, w=0.02)
        assert not model.drift_detected
    assert max(member.memory for member in model.members) == 601
    assert {m.memory - 1: m.weight for m in model.members} == pytest.approx(weights, abs=0.25)


def test_runs_of_one_patients_rows_are_neither_a_pattern_nor_a_change():
    rng, model, changes, chances = random.Random(0), Adaptive(seed=0), 0, []
    for _ in range(150):
        level, died = rng.gauss(0, 1), rng.random() < 0.5
        rows = [{"level": level + rng.gauss(0, 0.01)} for _ in range(10)]
        chances.append(model.predict_proba_one(rows[0]).get(died, 0.5))
        for x, receipt in [(x, model.receipt_one(x)) for x in rows]:
            model.learn_one(x, died, w=0.1, receipt=receipt)
            changes += model.drift_detected
    assert not changes
    assert -np.log(chances[50:]).mean() < np.log(2) + 0.05


def numbered(stream):
    """Give each event a feature that tells it from the others, and says nothing of its label."""
    rng = random.Random(1)
    return [({"noise": rng.random()}, y) for _, y in stream]


RUNS = numbered(({}, event // 40 % 2 == 0) for event in range(1000))


@pytest.mark.parametrize(
    ("metric", "delay"),
    [(metrics.Accuracy(), 40), (metrics.LogLoss(), lambda x, y: 35 + int(10 * x["noise"]))],
    ids=["classes, in order", "probabilities, out of order"],
)
def test_rivers_delayed_loop_rewards_what_was_said_at_the_time(metric, delay):
    model = Adaptive(PiTreeClassifier())
    progressive_val_score(RUNS, model, metric.clone(), delay=delay)
    assert taught(model.clone(), RUNS[:600]).members[0].memory <= 64 < model.members[0].memory


@pytest.mark.parametrize("extra", ["random", "all at once", "all, often", "batches", "few values"])
def test_predictions_of_coming_events_are_not_taken_for_a_delayed_loop(extra):
    stream, rng, model = RUNS[:300], random.Random(0), Adaptive(PiTreeClassifier())
    if extra == "few values":
        stream = [({"noise": round(x["noise"], 1)}, y) for x, y in stream]
    for i, (x, y) in enumerate(stream):
        asked = {
            "all at once": stream if i == 0 else [({"noise": -1.0}, None)],
            "all, often": stream if i % 100 == 0 else [],
            "batches": stream[i : i + 5] if i % 5 == 0 else [],
        }
        for event, _ in asked.get(extra, rng.choices(stream, k=2)):
            model.predict_one(event)
        model.learn_one(x, y)
    assert model.members == taught(model.clone(), stream).members


def test_questions_that_get_no_label_take_bounded_memory():
    questions, forecast = OpenQuestions(), np.zeros((13, 1000))
    for key in range(1000):
        questions.note(key, 0.0, forecast.copy())
    assert len(pickle.dumps(questions)) < 3 * 2**20
