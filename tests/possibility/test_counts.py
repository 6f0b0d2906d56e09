import decimal
import itertools
import math

import numpy as np
import pytest
from scipy import optimize, special, stats

from online_poss import Quadruple
from online_poss.possibility import count_plausibilities
from online_poss.possibility.counts import blank_memo, count_interval, recalled_plausibilities
from online_poss.possibility.quadruple import likelihood_cut

REFERENCE = [
    (0, 0, 1, 1),
    (1, 0, 1, 1 / 3),
    (1, 1, 0.6180339887, 0.6180339887),
    (2, 0, 1, 0.1715728753),
    (7, 3, 0.6437692295, 0.1799442773),
    (2.5, 0.5, 0.8574544208, 0.2573846475),
    (540, 540, 0.07007482535, 0.07007482535),
    (135, 1064, 0, 0.7872345936),
    (1e9, 1e9, 9.617357182e-5, 9.617357182e-5),
]


def by_bisection(k, m):
    """The definition, in 60 digits."""
    with decimal.localcontext(prec=60):
        k, m = decimal.Decimal(k), decimal.Decimal(m)
        best = k / (k + m)
        low, high = max(best, decimal.Decimal("0.5")), decimal.Decimal(1)
        for _ in range(45):
            p = (low + high) / 2
            log_r = k * (p / best).ln() + m * ((1 - p) / (1 - best)).ln()
            low, high = (p, high) if log_r > (2 * p - 1).ln() else (low, p)
        return float(2 * low - 1)


@pytest.mark.parametrize(("k", "m", "plus", "minus"), REFERENCE)
def test_reference_values(k, m, plus, minus):
    assert count_plausibilities(k, m) == pytest.approx((plus, minus), abs=1e-10)


def test_agrees_with_the_definition_at_every_scale():
    rng = np.random.default_rng(0)
    for _ in range(200):
        k = 10 ** rng.uniform(-8, 14)
        m = rng.choice([10 ** rng.uniform(-8, 14), k * (1 + rng.normal() / (4 + k**0.5))])
        assert count_plausibilities(k, m)[0] == pytest.approx(by_bisection(k, m), abs=1e-10), (k, m)


def test_a_positive_never_makes_the_class_less_plausible():
    for k, m in itertools.product([0, 0.3, 1, 7, 100, 1e6], repeat=2):
        (plus, minus), (more_plus, more_minus) = (count_plausibilities(k + i, m) for i in (0, 1))
        assert more_plus >= plus
        assert more_minus <= minus


@pytest.mark.parametrize("p", [0.01, 0.3, 0.5, 0.9])
def test_a_known_probability_leaves_only_chance(p):
    q = Quadruple.from_plausibilities(*count_plausibilities(p * 1e16, (1 - p) * 1e16))
    assert (q.aleatoric, q.epistemic) == pytest.approx((2 * min(p, 1 - p), 0), abs=1e-6)


@pytest.mark.parametrize("count", [-1, math.nan, math.inf, "3", None])
def test_refuses_what_is_not_a_count(count):
    with pytest.raises(ValueError, match="positives"):
        count_plausibilities(count, 1)


def test_the_memo_gives_what_the_search_gives():
    rng, memo = np.random.default_rng(0), blank_memo(64)
    for k, m, tau in zip(*rng.integers(0, 12, (2, 2000)) / 2, [0.5, 0.1] * 1000, strict=True):
        assert recalled_plausibilities(k, m, tau, memo) == count_plausibilities(k, m, threshold=tau)
    assert np.isfinite(memo).mean() > 0.8  # the hash spreads them


@pytest.mark.parametrize(
    ("k", "m", "tau", "plus", "minus"),
    [
        (0, 10, 0.5, 0.0009671586, 1),
        (0, 10, 0.05, 0.3524356820, 1),
        (0, 100, 0.05, 0.0055966075, 1),
        (5, 95, 0.05, 0.3085194763, 0.3525692733),
        (500, 9500, 0.05, 0.0544030591, 0.0559595393),
        (3, 7, 0.1, 0.7343057202, 0.1260919398),
    ],
)
def test_reference_values_at_a_threshold(k, m, tau, plus, minus):
    assert count_plausibilities(k, m, threshold=tau) == pytest.approx((plus, minus), abs=1e-10)


def log_likelihood(k, m, t):
    """ln R at the logit t."""
    peak = special.xlogy(k, k / (k + m)) + special.xlogy(m, m / (k + m))
    return k * special.log_expit(t) + m * special.log_expit(-t) - peak


def test_any_threshold_against_a_general_solver():
    rng = np.random.default_rng(0)
    for k, m, offset in zip(
        *10 ** rng.uniform(-2, 5, (2, 500)), rng.uniform(-7, 7, 500), strict=True
    ):

        def gap(t, k=k, m=m, offset=offset):
            return math.exp(log_likelihood(k, m, t)) - math.tanh((t - offset) / 2)

        start = max(math.log(k / m), offset)
        root = optimize.brentq(gap, start, start + 1e4, xtol=1e-13)
        found = count_plausibilities(k, m, threshold=special.expit(offset))[0]
        assert found == pytest.approx(math.tanh((root - offset) / 2), abs=1e-9)


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
def test_an_interval_ends_where_the_likelihood_falls_to_the_cut(level):
    drop = stats.chi2.ppf(level, 1) / 2
    for k, m in 10 ** np.random.default_rng(0).uniform(0, 6, (200, 2)):
        low, high = count_interval(k, m, likelihood_cut(level))
        assert low < k / (k + m) < high
        assert log_likelihood(k, m, special.logit([low, high])) == pytest.approx(-drop, abs=1e-5)
    assert count_interval(0.0, 10.0, math.exp(-drop)) == pytest.approx((0, -math.expm1(-drop / 10)))
    assert count_interval(0.0, 0.0, math.exp(-drop)) == (0, 1)


def test_a_huge_and_lopsided_count_leaves_only_its_frequency():
    k, m = 6.885721016823808e17, 8940808877.984236
    assert count_plausibilities(k, m) == pytest.approx(((k - m) / (k + m), 0.0), abs=1e-12)
