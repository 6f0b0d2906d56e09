import copy
import pickle

import pandas as pd
import pytest
from river import checks, compose

from online_poss import (
    Abstain,
    Coin,
    EpistemicSampler,
    LogisticRegression,
    TableClassifier,
    Threshold,
    load,
    save,
)
from tests.decision.runs import graded, late_run
from tests.streams import taught


def coin(positives, negatives, labels=(True, False), **options):
    flips = [({}, labels[0])] * positives + [({}, labels[1])] * negatives
    return taught(Threshold(Coin(), **options), flips)


def sensitivity(run):
    flags = [prediction for prediction, y in run if y]
    return sum(flags) / len(flags)


@pytest.mark.parametrize(
    "model",
    [
        Threshold(Coin(), risk=0.1),
        Threshold(TableClassifier(), sensitivity=0.9),
        Abstain(Threshold(Coin(), risk=0.3), max_error=0.4),
    ],
    ids=str,
)
def test_passes_rivers_checks(model):
    checks.check_estimator(model)


@pytest.mark.parametrize(("risk", "flagged"), [(0.05, True), (0.2, False)])
def test_flags_from_its_risk_on(risk, flagged):
    assert coin(10, 90, risk=risk).predict_one({}) is flagged
    named = coin(10, 90, ("ill", "well"), label="ill", risk=risk)
    assert named.predict_one({}) == ("ill" if flagged else "well")


def test_its_quadruples_are_at_its_risk():
    model = coin(3, 7, ("ill", "well"), label="ill", risk=0.1)
    q = model.predict_quadruple_one({})
    assert (q.positive_plausibility, q.negative_plausibility) == pytest.approx(
        (0.7343057202, 0.1260919398), abs=1e-9
    )
    assert model.predict_quadruple_one({}, "well") == (q[1], q[0], q[2], q[3])
    assert model.predict_preferences_one({})["ill", "well"] == q
    assert model.predict_set_one({}) == {"ill"}
    assert tuple(model.predict_quadruple_many(pd.DataFrame({"a": [1]})).iloc[0]) == q
    assert Abstain(model).predict_quadruple_one({}) == q
    assert model.predict_quadruple_one({}, threshold=0.5) == (
        model.model.predict_quadruple_one({}, "ill")
    )
    assert model.predict_interval_one({}) == model.model.predict_interval_one({}, "ill")


def test_among_many_classes_it_rules_out_in_favour_of_the_likeliest_other():
    model = taught(Threshold(Coin(), label="a", risk=0.6), [({}, y) for y in "aaaaabccc"])
    assert model.predict_one({}) == "c"
    model.risk = 0.4
    assert model.predict_one({}) == "a"


@pytest.mark.parametrize(
    ("positives", "negatives", "prediction", "reason"),
    [
        (0, 200, False, None),
        (60, 140, True, None),
        (0, 2, None, "epistemic"),
        (50, 950, None, "aleatoric"),
    ],
)
def test_triage_rules_out_acts_or_refers(positives, negatives, prediction, reason):
    triage = Abstain(coin(positives, negatives, risk=0.05))
    assert triage.decide_one({})[:2] == (prediction, reason)


@pytest.mark.parametrize("delay", [0, 300])
@pytest.mark.parametrize("target", [0.8, 0.95])
def test_holds_a_sensitivity(target, delay):
    run = late_run(Threshold(TableClassifier(), sensitivity=target), graded(6000), delay)
    assert sensitivity(run) >= target
    assert sensitivity(run[2000:]) == pytest.approx(target, abs=0.015)
    assert sum(not prediction for prediction, _ in run) > 0.15 * len(run)


def test_misses_stay_within_the_bound_even_when_the_model_turns_wrong():
    stream = graded(2000) + [(x, not y) for x, y in graded(2000, seed=1)]
    excess = 0.0
    for prediction, y in late_run(Threshold(TableClassifier(), sensitivity=0.95), stream, 0):
        excess += y * ((not prediction) - 0.05)
        assert excess <= 6


def test_rules_nobody_out_until_enough_positives_have_been_scored():
    model = Threshold(TableClassifier(), sensitivity=0.95)
    assert model.predict_one({"a": 0}) is True
    taught(model, [({"a": 1}, True)] + [({"a": 0}, False)] * 500)
    for _ in range(19):
        assert (model.predict_one({"a": 0}), model.current_risk) == (True, None)
        assert Abstain(model).decide_one({"a": 0}) == (None, "epistemic", (0, 0, 0, 1))
        model.learn_one({"a": 1}, True)
    assert (model.predict_one({"a": 0}), model.current_risk) == (False, 0.75)


def test_a_binary_model_refuses_a_label_that_cannot_be_its_own():
    model = taught(Threshold(LogisticRegression(), label="ill", risk=0.1), [({}, "well")])
    with pytest.raises(ValueError, match="'ill', is neither of the labels"):
        model.learn_one({}, "sick")
    model.learn_one({}, "ill")
    with pytest.raises(ValueError, match="'sick' is neither"):
        model.predict_quadruple_one({}, "sick")


def test_a_misspelled_label_rules_nobody_out():
    model = coin(50, 50, ("ill", "well"), label="Ill", risk=0.1)
    assert Abstain(model).decide_one({}).reason == "epistemic"
    assert model.predict_one({}) == "Ill"


@pytest.mark.parametrize(
    "make",
    [
        lambda: Threshold(TableClassifier(), sensitivity=0.9),
        lambda: Abstain(Threshold(TableClassifier(), sensitivity=0.9), max_error=0.3),
        lambda: Abstain(TableClassifier(), rejection_rate=0.3),
    ],
)
def test_copies_and_frames_go_on_as_the_original(make, tmp_path):
    stream, later = graded(500), graded(300, seed=1)
    model, by_frame = taught(make(), stream), make()
    by_frame.learn_many(pd.DataFrame([x for x, _ in stream]), [y for _, y in stream])
    save(model, tmp_path / "model.poss")
    others = [by_frame, load(tmp_path / "model.poss"), pickle.loads(pickle.dumps(model))]
    others.append(copy.deepcopy(model))
    expected = late_run(model, later, 20)
    assert len({prediction for prediction, _ in expected}) > 1
    assert all(late_run(other, later, 20) == expected for other in others)


@pytest.mark.parametrize(
    ("x", "y", "w"),
    [({"grade": "text"}, True, 1), ({}, None, 1), ({}, pd.NA, 1), ({}, "ill", 1), ({}, True, -1)],
)
def test_a_refused_case_changes_nothing(x, y, w):
    model = Abstain(Threshold(TableClassifier(), sensitivity=0.9), max_error=0.3)
    before = pickle.dumps(taught(model, graded(100)))
    with pytest.raises(ValueError, match=r"grade|label|weight"):
        model.learn_one(x, y, w=w)
    model.learn_one({"grade": 1}, True, w=0)
    assert pickle.dumps(model) == before


def test_risk_and_sensitivity_replace_each_other():
    model = coin(10, 90, risk=0.2)
    model.mutate({"sensitivity": 0.9})
    assert (model.risk, model.predict_one({})) == (None, True)
    model.risk = 0.2
    assert (model.clone().sensitivity, model.predict_one({})) == (None, False)
    for value in (None, 2):
        with pytest.raises(ValueError, match="risk"):
            model.risk = value
    assert model.risk == 0.2


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Threshold(Coin()), "one of risk and sensitivity"),
        (lambda: Threshold(Coin(), risk=0.1, sensitivity=0.9), "not both"),
        (lambda: Threshold(Coin(), sensitivity=95), r"sensitivity must be a number in \(0, 1\)"),
        (lambda: Threshold(Coin(), risk=0), "risk must be"),
        (lambda: Threshold(taught(Coin(), [({}, "ill")]), risk=0.1), "label to look out for"),
        (lambda: Threshold(compose.Select("a") | Abstain(Coin()), risk=0.1), "outside Threshold"),
        (lambda: Threshold(EpistemicSampler(Coin()), risk=0.1), "outside Threshold"),
    ],
)
def test_refuses_what_makes_no_sense(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()
