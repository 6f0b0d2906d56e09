import copy
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from online_poss import PiDensity, load, save

NORMAL = stats.norm()
# For each shape: a sampler, the true distribution function, and the shortest 90% region's length.
SHAPES = {
    "normal": (lambda rng, n: rng.normal(size=n), NORMAL.cdf, 3.290),
    "two humps": (
        lambda rng, n: rng.normal(rng.choice([-4, 4], n)),
        lambda x: (NORMAL.cdf(x - 4) + NORMAL.cdf(x + 4)) / 2,
        6.579,
    ),
    "skewed": (lambda rng, n: rng.exponential(size=n), stats.expon.cdf, 2.303),
    "heavy tails": (lambda rng, n: rng.standard_cauchy(n), stats.cauchy.cdf, 12.628),
    "rounded": (
        lambda rng, n: rng.normal(0, 5, n).round(),
        lambda x: NORMAL.cdf((np.floor(x) + 0.5) / 5),
        17.0,
    ),
}


def fitted(values, w=1.0):
    density = PiDensity()
    for value in np.asarray(values).tolist():
        density.update(value, w=w)
    return density


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [10, 100, 10_000])
def test_a_region_holds_its_level_and_becomes_short(shape, size):
    draw, cdf, shortest = SHAPES[shape]
    region = np.array(fitted(draw(np.random.default_rng(0), size)).region(0.9))
    assert np.diff(cdf(region)).sum() >= 0.9
    assert np.isfinite(region).all() == (size > 10)
    if size == 10_000:
        assert np.diff(region).sum() <= 1.25 * shortest
        assert len(region) == 1 + (shape == "two humps")


def test_two_even_blocks_give_the_bounds_worked_out_by_hand():
    density = fitted([*range(10)] * 80 + [*range(10, 20)] * 20)
    z = NORMAL.isf((1 - 0.95**0.5) / 2)

    def bound(count):
        centre = (count + z * z / 2) / (1000 + z * z)
        return centre + z * math.sqrt(centre * (1 - centre) / (1000 + z * z))

    assert [density.pdf(v) for v in (-1, 3, 17, 20)] == pytest.approx([0, 0.08, 0.02, 0])
    assert density.upper_pdf(3) == pytest.approx(bound(800) / 10)
    assert density.upper_pdf(119.5) == pytest.approx(bound(0) / 100)
    assert density.possibility(2) == 1
    assert density.possibility(10) == pytest.approx(bound(200 + 2))
    assert density.possibility(50) == pytest.approx(bound(0))


def test_the_functions_agree_with_each_other():
    density = fitted(np.random.default_rng(1).gamma(3, size=3000))
    grid = np.linspace(-1, 20, 2001)
    pdf, upper, pi = (
        np.array([f(v) for v in grid])
        for f in (density.pdf, density.upper_pdf, density.possibility)
    )
    assert np.trapezoid(pdf, grid) == pytest.approx(1, abs=0.01)
    assert (upper > pdf).all()
    for level in (0.5, 0.9):
        inside = [any(a <= v < b for a, b in density.region(level)) for v in grid]
        assert inside == list(pi > 1 - level)


def test_knows_nothing_at_first():
    density = PiDensity()
    assert (density.pdf(1), density.upper_pdf(1), density.possibility(1)) == (0, math.inf, 1)
    assert (density.region(0.5), density.span) == ([(-math.inf, math.inf)], None)


def test_counts_weight_and_not_rows():
    values = np.random.default_rng(2).normal(size=200)
    assert fitted(values, w=2).region() == fitted([*values, *values]).region()
    assert fitted(values, w=0.02).region() == [(-math.inf, math.inf)]
    assert fitted(values, w=0).span is None


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_units_do_not_matter(scale):
    values = np.random.default_rng(3).normal(size=500)
    found = np.array(fitted(values * scale).region()) / scale
    assert found == pytest.approx(np.array(fitted(values).region()))


@pytest.mark.parametrize("constant", [0.0, 7.0])
def test_a_constant_is_its_own_region(constant):
    density = fitted([constant] * 200)
    ((low, high),) = density.region()
    assert low < constant < high < low + 1e-9
    assert math.isfinite(density.upper_pdf(constant))


def test_memory_is_bounded_even_for_rising_values():
    density = fitted(range(20_000))
    assert len(pickle.dumps(density)) < 60_000
    assert density.pdf(5000) == pytest.approx(1 / 20_000, rel=0.01)


def test_missing_values_are_passed_over_and_bad_ones_change_nothing():
    density = fitted([1, 2, 3])
    before = pickle.dumps(density)
    for missing in (None, math.nan, pd.NA):
        density.update(missing)
        with pytest.raises(ValueError, match="missing"):
            density.possibility(missing)
    for bad in (math.inf, 1e305, "3", [1]):
        with pytest.raises((TypeError, ValueError), match="value"):
            density.update(bad)
    with pytest.raises(ValueError, match="weight"):
        density.update(1, w=-1)
    with pytest.raises(ValueError, match=r"level must be a number in \(0, 1\)"):
        density.region(90)
    assert pickle.dumps(density) == before


def test_a_copy_goes_on_as_the_original_which_questions_do_not_change(tmp_path):
    values = np.random.default_rng(4).normal(size=3000)
    density = fitted(values[:1500])
    density.region()
    save(density, tmp_path / "density")
    for other in (load(tmp_path / "density"), copy.deepcopy(density), density):
        for value in values[1500:]:
            other.update(value)
        assert other.region() == fitted(values).region()


@pytest.mark.parametrize("strays", [[37.001], [36.999, 36.52, 37.28], np.arange(360, 380) * 0.1])
def test_strays_and_rounding_errors_do_not_break_up_rounded_values(strays):
    density = PiDensity()
    for value in [*np.random.default_rng(0).normal(37, 0.5, 5000).round(1), *strays]:
        density.update(value)
    assert density.region(0.9) == [pytest.approx((36.15, 37.85), abs=0.11)]
    assert density.pdf(37.0) == pytest.approx(0.8, abs=0.08)


def test_the_region_of_minute_values_holds_them():
    density, values = PiDensity(), 1e-300 * np.random.default_rng(0).random(500)
    for value in values:
        density.update(value)
    assert np.mean([density.possibility(value) > 0.1 for value in values]) >= 0.9
