import math

import numpy as np
import pytest

from online_poss.possibility import (
    count_plausibilities,
    finite_plausibilities,
    parametric_plausibilities,
)


@pytest.mark.parametrize(("x", "expected"), [(1, (0, 1)), (5, (1, 1)), (8, (1, 0))])
def test_version_space_of_thresholds(x, expected):
    thresholds = np.arange(10) + 0.5
    consistent = (thresholds > 3) & (thresholds < 7)
    assert finite_plausibilities(consistent, x > thresholds) == expected


def test_a_fine_grid_of_coins_is_the_coin():
    p = np.linspace(0, 1, 100_001)
    found = finite_plausibilities(p**7 * (1 - p) ** 3, p)
    assert found == pytest.approx(count_plausibilities(7, 3), abs=1e-4)


@pytest.mark.parametrize(
    ("possibilities", "probabilities"),
    [([], []), ([0, 0], [1, 0]), ([1], [1, 0]), ([1, -1], [1, 0]), ([1], [2]), ([1], [math.nan])],
)
def test_refuses_an_impossible_set_of_models(possibilities, probabilities):
    with pytest.raises(ValueError, match=r"must|expected"):
        finite_plausibilities(possibilities, probabilities)


def test_search_finds_the_coin_from_a_poor_start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    state = np.random.get_state()[1].copy()

    def probability(theta):
        return 0.5 + 0.5 * math.tanh(theta[0])

    def log_likelihood(theta):
        return -7 * np.logaddexp(0, -2 * theta[0]) - 3 * np.logaddexp(0, 2 * theta[0])

    found = parametric_plausibilities(log_likelihood, probability, [-2.0], seed=0)
    assert found == pytest.approx(count_plausibilities(7, 3), abs=1e-6)
    assert np.array_equal(np.random.get_state()[1], state)
    assert not list(tmp_path.iterdir())


def test_a_flat_likelihood_is_ignorance():
    found = parametric_plausibilities(
        lambda theta: 0.0, lambda theta: 0.5 + 0.5 * math.tanh(sum(theta)), [0, 0], seed=0
    )
    assert found == pytest.approx((1, 1), abs=1e-6)


def test_search_names_a_bad_model():
    with pytest.raises(ValueError, match="finite log-likelihood"):
        parametric_plausibilities(lambda theta: -math.inf, lambda theta: 0.5, [0])
    with pytest.raises(ValueError, match="the probability at"):
        parametric_plausibilities(lambda theta: -(theta[0] ** 2), lambda theta: 2, [0], seed=0)


@pytest.mark.parametrize(("k", "m", "seed"), [(7, 3, 10), (2, 0, 1), (540, 540, 3), (1e6, 1e6, 0)])
def test_search_copes_with_a_step_that_is_far_too_large(k, m, seed):
    def log_likelihood(theta):
        p = theta[0]
        return k * math.log(p) + m * math.log1p(-p) if 0 < p < 1 else -math.inf

    found = parametric_plausibilities(log_likelihood, lambda t: t[0], [0.5], step=30, seed=seed)
    assert found == pytest.approx(count_plausibilities(k, m), abs=1e-5)
