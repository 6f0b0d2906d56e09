import pickle
import warnings

import pytest
from river import compose

from online_poss import Coin, LogisticRegression, Pairwise, PiTreeClassifier
from tests.linear.helpers import at, interval
from tests.streams import blobs, taught


def test_each_pair_has_learned_every_row_of_its_classes():
    stream = sorted(blobs(90), key=lambda example: example[1])
    model = taught(Pairwise(LogisticRegression()), stream)
    for a, b in ["ab", "ca", "bc"]:
        rows = [(x, y) for x, y in stream if y in (a, b)]
        pair = taught(LogisticRegression(extrapolate=True), rows)
        for x, _ in blobs(5, seed=1):
            assert model.predict_preferences_one(x)[a, b] == pair.predict_quadruple_one(x, a)


def test_two_classes_are_the_binary_model():
    model, binary = Pairwise(LogisticRegression()), LogisticRegression()
    for x, y in blobs(60, labels=(False, True)):
        assert model.predict_quadruple_one(x) == pytest.approx(binary.predict_quadruple_one(x))
        model.learn_one(x, y)
        binary.learn_one(x, y)
        assert model.predict_proba_one(x) == pytest.approx(binary.predict_proba_one(x))


def test_is_sure_in_a_cloud_and_keeps_both_classes_between_two():
    model = taught(Pairwise(LogisticRegression()), blobs(300))
    inside, between = {"u": 4, "v": 0}, {"u": 1.17, "v": 1.82}
    assert model.predict_one(inside) == "a"
    assert model.predict_quadruple_one(inside).positive > 0.9
    assert model.predict_quadruple_one(inside, "b").negative > 0.9
    assert model.predict_set_one(inside) == {"a"}
    assert model.predict_set_one(between) == {"a", "b"}


def test_a_value_that_only_another_class_would_refuse_is_refused():
    model = taught(Pairwise(LogisticRegression()), [({"size": 1}, "a"), ({}, "b"), ({}, "c")])
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="'size'"):
        model.learn_one({"size": "big"}, "c")
    assert pickle.dumps(model) == before


def test_refuses_too_many_classes_and_a_pipeline():
    with pytest.raises(ValueError, match="limit of 50 classes"):
        taught(Pairwise(Coin()), [({}, i) for i in range(51)])
    with pytest.raises(TypeError, match="goes around it"):
        Pairwise(compose.Select("a") | Coin())


def test_all_copies_agree_on_the_kind_of_a_mixed_feature():
    stream = [({"stage": "3a"}, "a"), ({"stage": 1}, "b"), ({"stage": 2}, "c")] * 20
    model = taught(Pairwise(LogisticRegression()), stream)
    assert [model.predict_one({"stage": stage}) for stage in ("3a", 1.0, 2)] == ["a", "b", "c"]


def test_two_classes_are_the_binary_model_at_any_threshold():
    stream = blobs(60, labels="ab")
    model, binary = (
        taught(m, stream) for m in (Pairwise(LogisticRegression()), LogisticRegression())
    )
    for x in ({"u": 1.17, "v": 1.82}, {"u": 2, "v": 1}):
        for label in "ab":
            assert at(model, x, 0.1, label) == pytest.approx(at(binary, x, 0.1, label))
            assert interval(model, x, 0.9, label) == pytest.approx(interval(binary, x, 0.9, label))


def test_a_threshold_and_an_interval_are_about_the_probability_among_all_classes():
    model = Pairwise(LogisticRegression())
    for label in range(2, 7):
        model.learn_one({}, label, w=5000)
    low, high = interval(model, {}, label=2)
    assert 0.19 < low < 0.2 < high < 0.21
    assert at(model, {}, 0.15, 2) == pytest.approx((0.19, 0), abs=0.03)
    assert at(model, {}, 0.25, 2) == pytest.approx((0, 0.16), abs=0.03)


def test_the_prediction_fares_best_against_its_strongest_rival():
    model = taught(Pairwise(LogisticRegression()), blobs(60, labels="abcdefg"))
    for x, _ in blobs(40, seed=1, labels="abcdefg"):
        duels = model.predict_preferences_one(x)
        worst = {
            a: min(q.positive - q.negative for (first, _), q in duels.items() if first == a)
            for a in "abcdefg"
        }
        assert worst[model.predict_one(x)] == max(worst.values())


def test_a_value_is_strange_only_if_no_class_has_had_its_like():
    stream = [({"v": 100 * k + i % 7}, "abc"[k]) for i in range(30) for k in range(3)]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = taught(Pairwise(LogisticRegression()), stream)
    trusting = taught(Pairwise(LogisticRegression(extrapolate=True)), stream)
    assert model.predict_preferences_one({"v": 203}) == trusting.predict_preferences_one({"v": 203})
    wild = {"v": 9999}
    assert list(model.unfamiliar_one(wild)) == ["v"]
    assert model.predict_quadruple_one(wild).epistemic == 1
    assert model.predict_set_one(wild) == set("abc")
    assert interval(model, wild, label="c") == (0, 1)
    model.mutate({"model": {"extrapolate": True}})
    assert model.predict_quadruple_one(wild) == trusting.predict_quadruple_one(wild)
    with pytest.warns(UserWarning, match="9999 is far above") as caught:
        model.learn_one(wild, "a")
    assert len(caught) == 1


def test_the_copies_follow_a_change_in_the_template():
    soft, hard = (taught(Pairwise(PiTreeClassifier(softness=s)), blobs(90)) for s in (1, 0))
    x = {"u": 1.17, "v": 1.82}
    assert soft.predict_quadruple_one(x) != hard.predict_quadruple_one(x)
    soft.mutate({"model": {"softness": 0}})
    assert soft.predict_quadruple_one(x) == hard.predict_quadruple_one(x)
    with pytest.raises(ValueError, match="keeps its model"):
        soft.mutate({"model": Coin()})


def test_words_get_one_early_warning():
    stream = [(dict.fromkeys(range(10 * i, 10 * i + 10), 1), "abc"[i % 3]) for i in range(15)]
    with pytest.warns(UserWarning, match=r"Pairwise\(SparseLogisticRegression") as caught:
        taught(Pairwise(LogisticRegression()), stream)
    assert len(caught) == 1
