import pytest
from scipy import stats

from online_poss.possibility.tails import chi2_quantile, chi2_tail, two_sided_z


@pytest.mark.parametrize("gamma", [1e-300, 1e-12, 0.001, 0.05, 0.5, 0.999, 1.0])
def test_normal_quantile(gamma):
    assert two_sided_z(gamma) == pytest.approx(stats.norm.isf(gamma / 2), rel=1e-12, abs=1e-12)


@pytest.mark.parametrize("freedom", [1, 2, 3, 10, 77, 5000])
def test_chi2_tail(freedom):
    for tail in 1e-100, 1e-6, 0.05, 0.9:
        assert chi2_tail(stats.chi2.isf(tail, freedom), freedom) == pytest.approx(tail, 1e-8, 0)


@pytest.mark.parametrize("freedom", [1.0, 1.3, 2.0, 9.0, 250.5, 99_999.0, 100_001.0, 1e12])
def test_chi2_quantile(freedom):
    for p in 1e-16, 1e-4, 0.0127, 0.49:
        assert chi2_quantile(p, freedom) == pytest.approx(stats.chi2.ppf(p, freedom), 1e-6, 0)
