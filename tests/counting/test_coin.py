import itertools

import pytest

from online_poss import Coin, Quadruple
from online_poss.possibility import count_plausibilities


def of_counts(k, m):
    return pytest.approx(Quadruple.from_plausibilities(*count_plausibilities(k, m)))


def flipped(labels, **options):
    coin = Coin(**options)
    for y in labels:
        coin.learn_one({}, y)
    return coin


def test_each_class_stands_against_the_rest_and_against_each_other():
    coin = flipped("a" * 2 + "b" * 30 + "c" * 27)
    assert coin.predict_quadruple_one({}) == of_counts(30, 29)
    assert coin.predict_quadruple_one({}, "a") == of_counts(2, 57)
    assert coin.predict_quadruple_one({}, "never seen") == of_counts(0, 59)
    assert coin.predict_preferences_one({})["c", "a"] == of_counts(27, 2)
    assert coin.predict_set_one({}) == {"b", "c"}


@pytest.mark.parametrize("no", [False, 0])
def test_a_lone_boolean_implies_its_opposite(no):
    coin = flipped([no] * 3)
    assert coin.predict_quadruple_one({}) == of_counts(0, 3)
    assert coin.predict_proba_one({}) == {False: 0.875, True: 0.125}


def test_the_implied_class_gives_way_to_a_real_one():
    coin = flipped([1, 1, 2])
    assert list(coin.predict_proba_one({})) == [1, 2]
    assert coin.predict_quadruple_one({}) == of_counts(2, 1)


def test_a_prior_is_a_pseudo_count_for_each_class():
    assert flipped([], prior=2).predict_quadruple_one({}) == of_counts(2, 2)
    assert flipped("a", prior=2).predict_quadruple_one({}) == of_counts(3, 2)
    assert flipped("abcc", prior=2).predict_quadruple_one({}) == of_counts(4, 6)
    assert flipped("cb", prior={"b": 1, "a": 5}).predict_quadruple_one({}) == of_counts(5, 3)


def test_evidence_halves_at_each_half_life_and_the_prior_stays():
    coin = flipped([True] + [False] * 4, half_life=2, prior=1)
    tails = sum(0.5 ** (age / 2) for age in range(4))
    assert coin.predict_quadruple_one({}) == of_counts(1 + 0.25, 1 + tails)


def test_a_probability_is_never_certain():
    coin = Coin()
    coin.learn_one({}, True, w=1e18)
    assert all(0 < p < 1 for p in coin.predict_proba_one({}).values())


def test_merging_equals_pooling_in_any_order():
    pooled = flipped("aabcbbccd", prior=1)
    for first, *others in itertools.permutations(["aab", "cbb", "ccd", ""]):
        coin = flipped(first, prior=1)
        for labels in others:
            coin.merge(flipped(labels, prior=1))
        assert coin.predict_preferences_one({}) == pooled.predict_preferences_one({})
        assert coin.predict_one({}) == pooled.predict_one({})
