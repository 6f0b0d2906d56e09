import itertools
import pickle

import pytest
from river import compose

from online_poss import Abstain, Coin, TableClassifier, Threshold
from online_poss.decision.late import receipt_of, teach
from tests.decision.runs import graded, late_run
from tests.interrupts import is_cut, throw
from tests.streams import taught

LOW, HIGH = {"a": 0}, {"a": 1}


def test_nothing_is_kept_for_a_model_that_does_not_steer():
    assert receipt_of(Abstain(Threshold(Coin(), risk=0.1)), {}) == (None, None, ())


def test_a_prompt_label_is_a_late_one_with_no_delay():
    model = Abstain(Threshold(TableClassifier(), sensitivity=0.9), max_error=0.3)
    prompt = taught(model.clone(), graded(300))
    late_run(model, graded(300), 0)
    assert pickle.dumps(model) == pickle.dumps(prompt)


@pytest.mark.parametrize(
    "wrap",
    [lambda model: model, lambda model: compose.Select("a") | Abstain(model)],
    ids=["bare", "nested"],
)
def test_a_miss_counts_even_if_the_model_has_learned_better_since(wrap):
    inner = Threshold(TableClassifier(), sensitivity=0.95)
    model = taught(wrap(inner), [(LOW, False), (HIGH, True)] * 100)
    assert model.predict_one(LOW) is False
    answers = receipt_of(model, LOW)
    inner.model.learn_one(LOW, True, w=1e6)
    for _ in range(12):
        teach(model, LOW, True, answers)
    assert inner.current_risk is None


def test_an_error_counts_even_if_the_model_has_learned_better_since():
    model = taught(Abstain(TableClassifier(), max_error=0.05), [(LOW, False)] * 100)
    answers = receipt_of(model, LOW)
    model.model.learn_one(LOW, True, w=1e6)
    assert model.predict_one(LOW) is True
    for _ in range(130):
        teach(model, LOW, True, answers)
    assert model.predict_one(LOW) is None


def test_answers_still_serve_after_an_abstain_is_put_on():
    model = taught(Threshold(TableClassifier(), sensitivity=0.9), graded(200))
    x, other = {"grade": 0}, model.clone(include_attributes=True)
    answers = receipt_of(model, x)
    for each, outer in [(model, model), (other, Abstain(other, max_error=0.1))]:
        each.model.learn_one(x, True, w=1000)
        teach(outer, x, True, answers)
    assert pickle.dumps(model) == pickle.dumps(other)


def test_a_wrapper_that_is_put_in_later_gets_no_other_wrappers_answer():
    model = taught(Abstain(TableClassifier(), max_error=0.2), graded(200))
    answers = receipt_of(model, {"grade": 0})
    model.model = Threshold(model.model, sensitivity=0.5)
    teach(model, {"grade": 0}, True, answers)
    assert model.model.current_risk < 0.5


@pytest.mark.parametrize("delay", [30, 600])
def test_a_rejection_rate_stays_steady(delay):
    run = late_run(Abstain(TableClassifier(), rejection_rate=0.2), graded(8000), delay)
    referred = [prediction is None for prediction, _ in run]
    shares = [sum(referred[start : start + 500]) / 500 for start in range(3000, 8000, 500)]
    assert sum(shares) / len(shares) == pytest.approx(0.2, abs=0.03)
    assert 0.1 < min(shares) < max(shares) < 0.3


def test_an_interrupt_at_any_line_leaves_the_rates_usable():
    model = Abstain(Threshold(Coin(), sensitivity=0.9), rejection_rate=0.2, max_error=0.4)
    taught(model, [({}, i % 5 > 0) for i in range(700)])
    rates = tuple(f"online_poss.decision.{name}" for name in ("window", "rates", "quota"))
    for last in itertools.count():
        if not is_cut(last, throw, model.learn_one, {}, True, within=rates):
            break
        taught(model, [({}, False), ({}, True)])
        assert model.model.current_risk == pickle.loads(pickle.dumps(model)).model.current_risk
    assert last > 30


def test_light_rows_count_toward_a_rate_by_their_weight():
    flagging = Threshold(TableClassifier(), sensitivity=0.9)
    referring = Abstain(TableClassifier(), max_error=0.1)
    for model in flagging, referring:
        for x, y in [(LOW, False), (HIGH, True)] * 40:
            model.learn_one(x, y, w=0.1)
    assert (flagging.current_risk, referring.predict_one(HIGH)) == (None, None)
    for model in flagging, referring:
        for x, y in [(LOW, False), (HIGH, True)] * 80:
            model.learn_one(x, y, w=0.1)
    assert (flagging.predict_one(LOW), referring.predict_one(HIGH)) == (False, True)
