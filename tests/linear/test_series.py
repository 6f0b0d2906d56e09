import numba
import numpy as np

from online_poss.linear.series import lesser_odds, log_one_plus


@numba.njit(fastmath={"reassoc", "contract"})
def both(values):
    found = np.empty((2, len(values)))
    for i in range(len(values)):
        found[0, i], found[1, i] = lesser_odds(values[i]), log_one_plus(values[i])
    return found


def test_they_match_the_c_library_to_the_last_digits():
    rng = np.random.default_rng(0)
    small = np.concatenate([[0.0, 1.0], rng.random(10_000), 10 ** rng.uniform(-300, 0, 10_000)])
    t = np.concatenate([small, rng.uniform(-708, 708, 20_000)])
    np.testing.assert_allclose(both(t)[0], np.exp(-np.abs(t)), rtol=7e-16)
    np.testing.assert_allclose(both(small)[1], np.log1p(small), rtol=7e-16)


def test_odds_underflow_to_zero_and_keep_nan():
    t = np.tile([709.0, -1e5, 1e300, np.inf, -np.inf, np.nan], 20)
    np.testing.assert_equal(both(t)[0], np.where(np.isnan(t), np.nan, 0.0))
