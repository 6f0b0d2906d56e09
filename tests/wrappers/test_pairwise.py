import pickle

import pytest
from river import compose

from online_poss import Coin, LogisticRegression, Pairwise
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
