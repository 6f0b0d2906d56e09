import math

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from online_poss.possibility import Gaussian, Mood, Quadruple, Trapezoid
from online_poss.possibility.gaussian import exceedance_plausibility


def losses_by_definition(pi, x, span):
    t, dt = np.linspace(*span, 20_001, retstep=True)
    degrees = np.array([pi(point) for point in t])
    inside = degrees[degrees >= pi(x)]
    log = -np.log(1 - degrees / 2).sum() - 0.5 * np.log(inside / (2 - inside)).sum()
    return log * dt, (0.5 * (degrees**2).sum() + (1 - inside).sum()) * dt


@pytest.mark.parametrize(
    ("z", "log", "squared"),
    [(0, 0.95507068, 0.46738995), (1, 1.77109826, 1.20488272), (2.5, 6.63407286, 3.87963738)],
)
def test_gaussian_losses(z, log, squared):
    assert Gaussian(5, 2).log_loss(5 - 2 * z) == pytest.approx(2 * log)
    assert Gaussian(5, 2).squared_loss(5 + 2 * z) == pytest.approx(2 * squared)


@pytest.mark.parametrize("x", [-4.0, 1.0, 2.5])
def test_the_squared_loss_of_a_gaussian_is_twice_its_crps(x):
    law = stats.norm(1, 3)
    below, _ = integrate.quad(lambda t: law.cdf(t) ** 2, -40, x)
    above, _ = integrate.quad(lambda t: law.sf(t) ** 2, x, 40)
    assert Gaussian(1, 3).squared_loss(x) == pytest.approx(2 * (below + above))


@pytest.mark.parametrize(
    ("pi", "x", "span"), [(Mood(1, 0.5, 10), 3.0, (-6, 8)), (Trapezoid(0, 1, 2, 4), 3.5, (0, 4))]
)
def test_losses_follow_their_definitions(pi, x, span):
    expected = losses_by_definition(pi, x, span)
    assert (pi.log_loss(x), pi.squared_loss(x)) == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("pi", [Gaussian(1, 2), Mood(1, 2, 7), Trapezoid(-1, 0, 2, 7)])
def test_a_cut_ends_where_the_degree_is_alpha(pi):
    for alpha in 0.01, 0.1, 0.9, 1:
        assert [pi(end) for end in pi.cut(alpha)] == pytest.approx([alpha, alpha])
    assert pi.cut(0) == (-math.inf, math.inf)


def test_mood_is_the_envelope_of_the_gaussians_in_its_region():
    n, share = 10, 1 - math.sqrt(0.95)
    deviations = np.sqrt((n - 1) / stats.chi2.ppf(np.linspace(share / 2, 1 - share / 2, 50), n - 1))
    means = np.outer(np.linspace(-1, 1, 4001), deviations) * stats.norm.isf(share / 2) / n**0.5
    for x in -3, 0.5, 1, 2, 5:
        envelope = 2 * stats.norm.sf(abs(x - means) / deviations).max()
        assert Mood(0, 1, n)(x) == pytest.approx(envelope, abs=1e-4)
    assert [Mood(0, 1, n)(x) for x in (1, 2, 5)] == pytest.approx([1, 0.77355155, 0.07504566])


@pytest.mark.parametrize(
    ("n", "h"),
    [
        (2, 198.348855),
        (3, 24.319462),
        (10, 3.912900),
        (100, 1.951362),
        (1000, 1.819775),
        (1e15, 1.8063945711),
    ],
)
def test_mood_entropy(n, h):
    pi = Mood(7, 2, n)
    assert pi.entropy == pytest.approx(2 * h)
    assert pi.aleatoric == Gaussian(7, 2).entropy
    assert pi.aleatoric + pi.epistemic == pytest.approx(pi.entropy)


def test_entropy_is_the_expected_log_loss():
    pi = Mood(0, 1, 5, gamma=0.3)
    expected, _ = integrate.quad(lambda x: 2 * stats.norm.pdf(x) * pi.log_loss(x), 0, 9)
    assert pi.entropy == pytest.approx(expected)


def test_under_two_values_all_is_possible_and_without_spread_only_the_mean():
    vague, point = Mood(3, 0, 1), Mood(3, 0, 5)
    assert (vague(1e9), vague.cut(0.5), vague.epistemic) == (1, (-math.inf, math.inf), math.inf)
    assert (point(3), point(3.1), point.cut(0.1), point.entropy) == (1, 0, (3, 3), 0)
    assert (point.log_loss(4), point.squared_loss(4)) == (math.inf, 2)


def test_trapezoid_losses():
    triangle, trapezoid = Trapezoid(0, 1, 1, 3), Trapezoid(0, 1, 2, 4)
    assert [*map(triangle.squared_loss, (0.5, 1, 1.5, 5))] == pytest.approx(
        [0.875, 0.5, 0.59375, 5]
    )
    assert [*map(trapezoid.squared_loss, (-1, 1.5, 3))] == pytest.approx([5.5, 1, 1.375])
    assert trapezoid.log_loss(4.1) == math.inf
    assert [*map(Trapezoid(0, 0, 1, 1), (-0.1, 0, 1, 1.1))] == [0, 1, 1, 0]


def test_the_best_triangle_for_a_gaussian():
    values = 1e6 + stats.norm.ppf((np.arange(1000) + 0.5) / 1000)
    fit = Trapezoid.fit(values, triangular=True)
    corners = np.array([fit.a, fit.b, fit.c, fit.d]) - 1e6
    assert corners == pytest.approx([-1.545482, 0, 0, 1.545482], abs=5e-3)


def test_a_fit_is_as_good_as_a_global_search():
    values = np.random.default_rng(0).normal([0] * 8 + [6] * 4, 1)

    def loss(corners):
        return np.mean([*map(Trapezoid(*sorted(corners)).squared_loss, values)])

    search = optimize.differential_evolution(loss, [(-5, 12)] * 4, seed=0, maxiter=30, polish=False)
    fit = Trapezoid.fit(values)
    assert loss([fit.a, fit.b, fit.c, fit.d]) <= search.fun + 1e-6
    assert Trapezoid.fit([2, 2]) == Trapezoid(2, 2, 2, 2)


@pytest.mark.parametrize(
    ("d", "n", "expected"),
    [
        (0.0, 10.0, (0, 0, 0.647786, 0.352214)),
        (1.0, 3.0, (0.647991, 0, 0.156766, 0.195243)),
        (1.0, 10.0, (0.768955, 0, 0.206089, 0.024957)),
        (1.0, 1e14, (0.682689, 0, 0.317311, 0)),
        (8.9, 1e6, (1, 0, 0, 0)),
    ],
)
def test_exceedance(d, n, expected):
    plausibilities = exceedance_plausibility(d, n), exceedance_plausibility(-d, n)
    assert Quadruple.from_plausibilities(*plausibilities) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("d", "n"), [(-3.0, 2.0), (-0.4, 6.0), (0.2, 40.0), (2.0, 2.5)])
def test_exceedance_against_a_grid_of_gaussians(d, n):
    delta, deviation = np.linspace(0, 4, 4001)[:, None], np.geomspace(0.1, 20, 400)
    squares = 1 + (d - delta * deviation) ** 2
    likelihood = np.exp(n * (0.5 - np.log(deviation) - squares / (2 * deviation**2)))
    expected = np.minimum(likelihood, 2 * stats.norm.cdf(delta) - 1).max()
    assert exceedance_plausibility(d, n) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Gaussian(0, -1), "deviation"),
        (lambda: Gaussian(0, 1)(math.nan), "x must be"),
        (lambda: Mood(0, 1, 5).cut(1.5), "alpha"),
        (lambda: Trapezoid(0, 2, 1, 3), "in order"),
        (lambda: Trapezoid.fit([]), "at least one"),
    ],
)
def test_nonsense_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
