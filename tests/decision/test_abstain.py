import pickle
import random

import numpy as np
import pytest
from river import compat, preprocessing

from online_poss import (
    Abstain,
    Coin,
    EpistemicSampler,
    LogisticRegression,
    TableClassifier,
    datasets,
    evaluate,
)
from online_poss.decision.rates import ErrorRate
from online_poss.stream import LiveStream
from tests.decision.runs import graded, late_run
from tests.streams import patients, taught


@pytest.mark.parametrize(
    ("limits", "flips", "prediction", "reason"),
    [
        ({}, "", None, "epistemic"),
        ({}, "ht" * 50, None, "aleatoric"),
        ({}, "h" * 5, "h", None),
        ({"max_epistemic": 0.3}, "h", None, "epistemic"),
        ({"max_epistemic": 0.3}, "ht" * 50 + "h", "h", None),
        ({"max_aleatoric": 0.3}, "h", "h", None),
        ({"max_aleatoric": 0.3}, "ht", None, "aleatoric"),
        ({"max_total": 0.3}, "h", None, "epistemic"),
        ({"max_total": 1}, "", None, "epistemic"),
    ],
)
def test_gives_an_answer_or_the_reason(limits, flips, prediction, reason):
    model = taught(Abstain(Coin(), **limits), [({}, flip) for flip in flips])
    assert model.decide_one({}) == (prediction, reason, model.model.predict_quadruple_one({}))
    assert model.predict_one({}) == prediction


@pytest.mark.parametrize("model", [Coin(), TableClassifier(), LogisticRegression()], ids=str)
@pytest.mark.parametrize("rate", [0.05, 0.4])
def test_holds_a_rejection_rate(model, rate):
    abstain = Abstain(model.clone(), rejection_rate=rate)
    run = evaluate.prequential(datasets.ChestPain(n_samples=2000, seed=0), abstain).finish()
    assert 1 - run.coverage == pytest.approx(rate, abs=0.015)


def test_abstaining_raises_accuracy():
    plain, wary = (
        evaluate.prequential(patients(1000), Abstain(LogisticRegression(), rejection_rate=rate))
        for rate in (0, 0.5)
    )
    assert wary.finish().accuracy > plain.finish().accuracy + 0.07


def test_says_when_it_has_nothing_to_set_a_rate_by():
    model = Abstain(taught(Coin(), [({}, True)]), rejection_rate=0.2)
    with pytest.warns(UserWarning, match="cannot be held"):
        model.predict_one({})


def test_a_sampler_goes_outside():
    with pytest.raises(TypeError, match="outside Abstain"):
        Abstain(EpistemicSampler(Coin()))


@pytest.mark.parametrize("delay", [0, 300])
@pytest.mark.parametrize("rate", [0.05, 0.15])
def test_holds_an_error_rate(rate, delay):
    run = late_run(Abstain(TableClassifier(), max_error=rate), graded(8000), delay)
    wrong = [prediction != y for prediction, y in run if prediction is not None]
    assert sum(wrong) / len(wrong) <= rate + 0.005
    assert len(wrong) / len(run) > 4 * rate  # the true risks would allow 0.43 and 0.77


def mostly_unclear(size, seed=0):
    """One case in five is clear, and the rest are toss-ups."""
    rng = random.Random(seed)
    kinds = [rng.random() < 0.2 for _ in range(size)]
    return [({"clear": clear}, clear or rng.random() < 0.5) for clear in kinds]


def test_a_run_of_sure_mistakes_is_cut_short_before_its_labels_come():
    stream = mostly_unclear(3000) + [({"clear": True}, False)] * 100
    steps = evaluate.prequential(stream, Abstain(TableClassifier(), max_error=0.02), delay=100)
    answered = [step.prediction is not None for step in steps]
    assert sum(answered[1000:3000]) > 350
    assert sum(answered[3000:]) <= 35


def live(**options):
    model = taught(Abstain(TableClassifier(), max_error=0.02), mostly_unclear(2000))
    return LiveStream(model, target="y", id="id", **options)


def surge(stream, ids):
    return [stream.process({"clear": True, "id": i}).prediction for i in ids]


def test_answers_whose_labels_never_come_hold_nothing_up():
    stream = live()
    answers = surge(stream, range(50))
    assert stream.model.review_one({"clear": True}, awaited=True)[:2] == (None, "epistemic")
    answers += surge(pickle.loads(pickle.dumps(stream)), range(50, 150))
    assert answers[:20] == answers[101:121] == [True] * 20
    assert answers[50:100] == [None] * 50


def test_a_model_that_is_taken_out_of_a_surge_answers_by_its_cutoff():
    stream = live()
    assert surge(stream, range(60))[-1] is None
    assert stream.model.predict_one({"clear": True}) is True
    assert stream.model.predict_one({"clear": False}) is None
    frozen = LiveStream(stream.model, target="y", id="id", learn=False)
    assert surge(frozen, range(100)) == [True] * 100


def test_a_stream_that_does_not_learn_leaves_no_backlog():
    stream = live(learn=False)
    before = pickle.dumps(stream.model)
    assert surge(stream, range(100)) == [True] * 100
    assert pickle.dumps(stream.model) == before


def in_debt():
    """Clear cases with 2% of errors, and then a run of less clear ones that were all wrong."""
    rule = ErrorRate(0.1)
    for case in range(4000):
        rule.record(0.9, wrong=case % 50 == 0, answered=True, ticket=None)
    for _ in range(200):
        rule.record(0.6, wrong=True, answered=True, ticket=None)
    return rule


def test_a_debt_of_errors_is_paid_back_from_the_clearest_cases():
    rule = in_debt()
    assert rule.debt == pytest.approx(-25 + 200 * 0.9)
    assert rule.cutoff == 0.9


def test_old_successes_do_not_excuse_more_mistakes():
    rule, mistakes = in_debt(), 0
    while rule.cutoff <= 0.9:
        rule.record(0.9, wrong=True, answered=True, ticket=None)
        mistakes += 1
    assert 0 < mistakes < 80  # the old ones alone would excuse over 300


def test_an_error_rate_does_not_trust_the_probability_of_a_strange_case():
    rng = random.Random(0)
    stream = [({"a": (a := rng.gauss(0, 1))}, a + rng.gauss(0, 0.5) > 0) for _ in range(500)]
    model = taught(Abstain(LogisticRegression(), max_error=0.05), stream)
    assert model.predict_one({"a": 2.0}) is True
    strange = next(
        {"a": a} for a in range(3, 999) if model.predict_quadruple_one({"a": a}).epistemic > 0.7
    )
    assert model.predict_quadruple_one(strange).positive > 0
    assert model.predict_proba_one(strange)[True] > 0.99
    assert model.decide_one(strange)[:2] == (None, "epistemic")


def test_answers_nothing_until_an_error_rate_can_be_met():
    model = Abstain(taught(Coin(), [({}, True)] * 1000), max_error=0.1)
    for _ in range(9):
        assert model.decide_one({})[:2] == (None, "epistemic")
        model.learn_one({}, True)
    assert model.predict_one({}) is True


def test_an_error_rate_never_lets_total_ignorance_through():
    model = taught(Abstain(TableClassifier(), max_error=0.3), [({"a": 1}, True)] * 100)
    assert model.predict_one({"a": 1}) is True
    assert model.decide_one({"a": 2})[:2] == (None, "epistemic")


def test_an_error_rate_out_of_reach_answers_next_to_nothing():
    rng = random.Random(0)
    flips = [({}, rng.random() < 0.7) for _ in range(2000)]
    run = late_run(Abstain(Coin(), max_error=0.05), flips, 0)
    assert sum(prediction is not None for prediction, _ in run) < 20


def test_limits_can_be_changed_and_are_checked():
    model = taught(Abstain(Coin()), [({}, True)] * 5)
    model.max_total = 0.01
    assert model.predict_one({}) is None
    model.mutate({"max_total": None})
    assert model.predict_one({}) is True
    model.mutate({"rejection_rate": 1})
    with pytest.warns(UserWarning, match="cannot be held"):
        assert model.predict_one({}) is None
    for name in ("max_total", "max_epistemic", "max_aleatoric", "rejection_rate", "max_error"):
        with pytest.raises(ValueError, match=f"{name} must be a number in"):
            setattr(model, name, 5)
    assert (model.max_total, model.rejection_rate) == (None, 1)


def test_a_new_rejection_rate_does_not_make_up_for_the_old_one():
    model = taught(Abstain(TableClassifier(), rejection_rate=0.05), graded(2000))
    model.rejection_rate = 0.5
    run = late_run(model, graded(400, seed=1), 0)
    assert sum(prediction is None for prediction, _ in run) == pytest.approx(200, abs=15)


def test_says_why_scikit_learn_cannot_take_an_abstention():
    adapter = compat.convert_river_to_sklearn(Abstain(LogisticRegression()))
    adapter.fit(np.array([[-1.0], [1.0]] * 30), np.array(["a", "b"] * 30))
    assert list(adapter.predict(np.array([[-1.0], [1.0]]))) == ["a", "b"]
    with pytest.raises(TypeError, match="scikit-learn's predict cannot express"):
        adapter.predict(np.array([[0.0]]))
    assert adapter.instance_.predict_one({0: 0.0}) is None


def test_a_transformer_that_fails_leaves_the_wrapper_usable():
    class Picky(preprocessing.StandardScaler):
        def learn_one(self, x):
            super().learn_one({"a": x["a"]})

    model = Abstain(Picky() | Coin(), max_error=0.1)
    with pytest.raises(KeyError):
        model.learn_one({}, True)
    assert taught(model, [({"a": 1}, True)] * 20).predict_one({"a": 1}) is True
