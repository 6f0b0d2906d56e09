import itertools

import numpy as np
import pytest

from online_poss.possibility import Discrete, entropy, gain
from tests.tree import oracle

RANDOM = np.random.default_rng(0).dirichlet(np.ones(4), size=20).tolist()


@pytest.mark.parametrize(
    ("pi", "p", "log", "squared"),
    [
        ((1, 0.2, 0.5), (0.5, 0.2, 0.3), 1.58056530, 1.055),
        ((1, 0.52, 0.76), (0.5, 0.2, 0.3), 1.69927199, 1.14),
        ((1, 0.2, 0.5), (0, 1, 0), 2.73410820, 1.945),
        ((1, 0.5, 0.5), (0.5, 0.25, 0.25), 1.81781747, 1.25),
    ],
)
def test_losses(pi, p, log, squared):
    assert Discrete(pi).log_loss(p) == pytest.approx(log, abs=1e-8)
    assert Discrete(pi).squared_loss(p) == pytest.approx(squared)


def test_an_impossible_outcome_has_an_infinite_log_loss():
    assert Discrete([1, 0]).log_loss([1, 1]) == np.inf
    assert Discrete([1, 0]).log_loss([1, 0]) == pytest.approx(np.log(2))


@pytest.mark.parametrize("p", RANDOM[:5])
def test_the_transform_bounds_the_probability_of_every_event(p):
    pi = Discrete.from_probabilities(p)
    for size in range(5):
        for event in itertools.combinations(range(4), size):
            chance = sum(p[j] for j in event)
            assert pi.necessity(event) - 1e-12 <= chance <= pi.possibility(event) + 1e-12


@pytest.mark.parametrize("loss", [Discrete.log_loss, Discrete.squared_loss])
def test_the_transform_minimises_both_losses(loss):
    for p in [*RANDOM[:3], [0.25] * 4]:
        least = loss(Discrete.from_probabilities(p), p)
        assert all(least <= loss(Discrete(np.divide(pi, max(pi))), p) for pi in RANDOM)


def test_ties_are_broken_in_order():
    assert list(Discrete.from_probabilities([0.5, 0.25, 0.25]).values()) == [1.0, 0.25, 0.5]


def test_cuts_and_specificity():
    sharp, vague = Discrete({"a": 1, "b": 0.2, "c": 0.5}), Discrete({"a": 1, "b": 0.6, "c": 0.5})
    turned = Discrete({"a": 0.6, "b": 0.5, "c": 1})
    assert (sharp.cut(0.5), sharp.cut(1), sharp.cut(0)) == ({"a", "c"}, {"a"}, {"a", "b", "c"})
    assert sharp.is_more_specific(vague)
    assert not vague.is_more_specific(sharp)
    assert not sharp.is_more_specific(turned)
    assert sharp.is_more_specific(turned, permuted=True)
    assert not turned.is_more_specific(sharp, permuted=True)


def test_the_distribution_of_counts():
    assert list(Discrete.from_counts([5, 2, 3]).values()) == pytest.approx(
        [1, 0.5206324, 0.7634069]
    )
    assert Discrete.from_counts([50, 20, 30]).is_more_specific(Discrete.from_counts([5, 2, 3]))
    assert Discrete.from_counts([0, 0]) == {0: 1.0, 1: 1.0}


def test_entropy():
    assert entropy([5, 2, 3]) == pytest.approx(0.51594798)
    assert entropy({"a": 25, "b": 10, "c": 15}) == pytest.approx(0.48826948)
    for counts in np.random.default_rng(1).integers(6, size=(20, 5)).tolist():
        assert entropy(counts, 0.2) == pytest.approx(oracle.entropy(counts, 0.2))


@pytest.mark.parametrize(
    ("children", "expected"),
    [
        ([(18, 2), (2, 18)], 0.2198035),
        ([(16, 4), (14, 6)], -0.01941604),
        ([{"a": 1}, {"b": 1}], 0.0592665),
        ([(2510, 2490), (2490, 2510)], 0.0007213369),
    ],
)
def test_gain(children, expected):
    assert gain(children) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Discrete([1, 1.5]), r"\[0, 1\]"),
        (lambda: Discrete([0.5, 0.5]), "fully possible"),
        (lambda: Discrete([1, 0]).possibility({2}), "no class 2"),
        (lambda: Discrete([1, 0]).log_loss([1, 1, 1]), "classes differ"),
        (lambda: Discrete.from_probabilities([0, 0]), "above 0"),
        (lambda: entropy([3]), "two classes"),
        (lambda: entropy([3, -1]), "count of class 1"),
        (lambda: gain([(1, 2), (0, 0)]), "all be 0"),
        (lambda: gain([(1, 2), (2, 1)], gamma=1), "gamma"),
    ],
)
def test_nonsense_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
