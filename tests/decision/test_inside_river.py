"""`prequential` on our models inside River's own wrappers."""

import pytest
from river import active, bandit, compose, drift, metrics, model_selection, preprocessing

from online_poss import (
    Abstain,
    Coin,
    LogisticRegression,
    PiTreeClassifier,
    TableClassifier,
    Threshold,
    evaluate,
)
from tests.streams import taught

QUARTER = [({"a": 1}, i % 4 == 0) for i in range(60)]
WRAPPERS = {
    "drift": drift.DriftRetrainingClassifier,
    "entropy": lambda model: active.EntropySampler(model, discount_factor=0, seed=0),
    "bandit": lambda model: model_selection.BanditClassifier(
        [model, model.clone()], metrics.Accuracy(), bandit.EpsilonGreedy(0.5, seed=0)
    ),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_threshold_decides_inside_a_wrapper_that_would_bypass_it(wrap):
    *_, last = evaluate.prequential(QUARTER, wrap(Threshold(LogisticRegression(), risk=0.1)))
    assert last.quadruple.positive > 0
    assert last.prediction is True


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_an_abstention_inside_such_a_wrapper_stands(wrap):
    *_, last = evaluate.prequential(QUARTER, wrap(Abstain(Coin(), max_aleatoric=0.1)))
    assert last.prediction is None


@pytest.mark.parametrize("name", ["drift", "bandit"])
def test_a_threshold_outside_such_a_wrapper_decides_in_any_loop(name):
    model = taught(Threshold(WRAPPERS[name](Coin()), risk=0.1), QUARTER)
    assert model.predict_one({"a": 1}) is True


@pytest.mark.parametrize("kind", [Coin, TableClassifier, PiTreeClassifier])
def test_an_entropy_sampler_starts_an_untrained_model_and_passes_weights(kind):
    model = kind()
    stream = [(x, y, {"w": 0.5}) for x, y in QUARTER]
    steps = list(evaluate.prequential(stream, WRAPPERS["entropy"](model)))
    assert steps[0].prediction is None
    expected = kind()
    for x, y in QUARTER:
        expected.learn_one(x, y, w=0.5)
    assert model.predict_quadruple_one({"a": 1}) == expected.predict_quadruple_one({"a": 1})


@pytest.mark.parametrize("delay", [None, 3])
@pytest.mark.parametrize("options", [{"risk": 0.1}, {"sensitivity": 0.9}])
def test_under_learn_during_predict_a_scaler_sees_each_event_once(options, delay):
    scaler = preprocessing.StandardScaler()
    model = Threshold(scaler | LogisticRegression(), **options)
    with compose.learn_during_predict():
        list(evaluate.prequential(QUARTER, model, delay=delay))
    assert scaler.counts["a"] == len(QUARTER)


def test_weights_pass_an_entropy_sampler_at_the_end_of_a_pipeline():
    model, stream = TableClassifier(), [(x | {"bed": 2}, y, {"w": 0.01}) for x, y in QUARTER]
    evaluate.prequential(stream, compose.Discard("bed") | WRAPPERS["entropy"](model)).finish()
    expected = TableClassifier()
    evaluate.prequential([({"a": 1}, *rest) for _, *rest in stream], expected).finish()
    assert model.predict_quadruple_one({"a": 1}) == expected.predict_quadruple_one({"a": 1})


@pytest.mark.parametrize("name", ["drift", "entropy"])
def test_a_study_by_sample_size_keeps_the_decision_and_the_weights(name):
    model, train = Threshold(Coin(), risk=0.1), [(x, y, {"w": 0.5}) for x, y in QUARTER]
    found = evaluate.by_sample_size(WRAPPERS[name](model), train, QUARTER, [40])
    assert found.rows == evaluate.by_sample_size(model, train, QUARTER, [40]).rows
