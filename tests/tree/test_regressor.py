import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import checks, conf

from online_poss import Coin, PiTreeRegressor, Quadruple
from online_poss.possibility import Mood
from tests.tree.data import fit, learn

IGNORANCE = Quadruple(0, 0, 0, 1)
LOW, HIGH = {"a": 0.2, "b": 0.5}, {"a": 0.8, "b": 0.5}


def step(size, seed=0, rise=5.0, spreads=(1.0, 1.0)):
    """The target rises, and its spread changes, at a = ½."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((size, 2)), columns=["a", "b"])
    return X, np.where(
        X.a > 0.5, rng.normal(rise, spreads[1], size), rng.normal(0, spreads[0], size)
    )


def grown(X, y, **options):
    tree = PiTreeRegressor(**options)
    tree.learn_many(X, y)
    return tree


@pytest.mark.filterwarnings("ignore:feature 'ordinal_date'")
def test_passes_all_of_rivers_checks():
    assert not PiTreeRegressor()._unit_test_skips()
    checks.check_estimator(PiTreeRegressor())


def test_knows_nothing_under_two_values():
    tree = PiTreeRegressor()
    for prediction in 0, 7:
        pi = tree.predict_possibility_one(LOW)
        assert (tree.predict_one(LOW), pi(1e9), pi.epistemic) == (prediction, 1, math.inf)
        assert pi.cut(0.1) == conf.Interval(-math.inf, math.inf)
        assert tree.predict_quadruple_one(LOW, 3) == IGNORANCE
        tree.learn_one(LOW, 7)


def test_a_leaf_is_the_mood_distribution_of_its_weighted_targets():
    tree, values = PiTreeRegressor(gamma=0.1), [1.0, 4.0, 4.0, 9.0]
    for y, w in (1, 1), (4, 2), (100, 0), (9, 1):
        tree.learn_one({}, y, w=w)
    pi, expected = tree.predict_possibility_one({}), Mood(4.5, np.std(values, ddof=1), 4, 0.1)
    assert (pi(20), pi.aleatoric, pi.epistemic) == pytest.approx(
        (expected(20), expected.aleatoric, expected.epistemic)
    )
    assert (pi.cut(0.1).lower, pi.cut(0.1).upper) == pytest.approx(expected.cut(0.1))


def test_the_quadruple_for_a_threshold():
    tree = learn(PiTreeRegressor(), [({}, 4), ({}, 8)] * 5)
    assert tree.predict_quadruple_one({}, 4) == pytest.approx(
        (0.768955, 0, 0.206089, 0.024957), abs=1e-6
    )
    assert tree.predict_quadruple_one({}, 8).negative == pytest.approx(0.768955, abs=1e-6)
    with pytest.raises(ValueError, match="threshold"):
        tree.predict_quadruple_one({}, math.nan)


def test_the_gain_of_a_split():
    values = np.array([*range(1, 11), *range(21, 31)])
    tree = fit(PiTreeRegressor(gamma=0.05, max_depth=1), [({"v": v}, v) for v in values])
    child = math.sqrt((10 * values[:10].var() + values.var(ddof=1)) / 10)
    expected = Mood(0, values.std(ddof=1), 20).entropy - Mood(0, child, 10, 1 - 0.95**0.5).entropy
    root = tree.to_dataframe().loc[0]
    assert (root.threshold, root.gain) == pytest.approx((15.5, expected))


@pytest.mark.parametrize(
    "options", [{}, {"ranking": "possibilistic"}, {"significance": None, "revisit": None}]
)
def test_finds_a_step(options):
    tree = grown(*step(300), **options)
    assert [tree.predict_one(LOW), tree.predict_one(HIGH)] == pytest.approx([0, 5], abs=0.8)


def test_a_large_leaf_soon_notices_a_new_kind_of_case():
    tree = grown(*step(10_000, rise=0))
    learn(tree, [({"a": 2, "b": 0.5}, 8 + i % 3) for i in range(150)])
    assert tree.predict_one({"a": 2, "b": 0.5}) == pytest.approx(9, abs=0.5)


def test_intervals_follow_a_change_in_spread_alone():
    tree = grown(*step(3000, rise=0, spreads=(0.5, 2)))
    X, y = step(2000, seed=1, rise=0, spreads=(0.5, 2))
    cuts = [tree.predict_possibility_one(x).cut(0.1) for x in X.to_dict("records")]
    covered = np.array(
        [cut.lower <= value <= cut.upper for cut, value in zip(cuts, y, strict=True)]
    )
    assert 0.88 < covered[X.a < 0.5].mean() < 0.96
    assert 0.88 < covered[X.a > 0.5].mean() < 0.96


@pytest.mark.parametrize(
    "noise",
    [
        lambda rng, n: rng.normal(size=n),
        lambda rng, n: rng.normal(size=n).round(),
        lambda rng, n: rng.standard_t(3, n),
        lambda rng, n: rng.lognormal(size=n),
        lambda rng, n: rng.random(n) < 0.1,
    ],
)
def test_is_silent_on_noise(noise):
    rng = np.random.default_rng(0)
    assert grown(pd.DataFrame(rng.random((20_000, 5))), noise(rng, 20_000)).n_leaves <= 5


def test_a_constant_target():
    tree = grown(step(200)[0], [0.1] * 200)
    assert (tree.n_leaves, tree.predict_one(LOW)) == (1, 0.1)
    assert tree.predict_possibility_one(LOW).cut(0.1) == conf.Interval(0.1, 0.1)
    assert tree.predict_quadruple_one(LOW, 0.1) == learn(
        Coin(), [({}, False)] * 200
    ).predict_quadruple_one({})


def test_ties_in_a_leaf_are_not_certainty():
    tree = learn(PiTreeRegressor(), [(LOW, 0), (HIGH, 10)] * 50)
    cut = tree.predict_possibility_one(LOW).cut(0.1)
    assert -3 < cut.lower < tree.predict_one(LOW) == 0 < cut.upper < 3


@pytest.mark.parametrize(("offset", "scale"), [(1e12, 1), (0, 1e-60), (0, 1e60)])
def test_the_units_of_the_target_do_not_matter(offset, scale):
    X, y = step(1000)
    plain, moved = (grown(X, t).predict_possibility_one(HIGH) for t in (y, offset + scale * y))
    assert moved.n == plain.n
    assert (moved.mean - offset) / scale == pytest.approx(plain.mean, abs=0.01)
    assert moved.deviation / scale == pytest.approx(plain.deviation, rel=0.01)


@pytest.mark.parametrize("wild", [100, 1e4, 1e12])
def test_one_wild_outlier_spoils_few_predictions(wild):
    X, y = step(4000)
    y[500] = wild
    X_new, _ = step(1000, seed=1)
    errors = abs(grown(X, y).predict_many(X_new) - 5 * (X_new.a > 0.5))
    assert (errors < 0.6).mean() > 0.95


@pytest.mark.parametrize("y", [None, math.nan, math.inf, 1e200, 10**400, "7", [7]])
def test_a_bad_target_changes_nothing(y):
    tree = grown(*step(50))
    before = pickle.dumps(tree)
    with pytest.raises((TypeError, ValueError), match="target y"):
        tree.learn_one({"new": 1}, y)
    for method in tree.learn_many, tree.fit_many:
        with pytest.raises((TypeError, ValueError), match="target y"):
            method(pd.DataFrame({"new": [1, 2]}), [1, y])
    assert pickle.dumps(tree) == before


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_give_the_results_of_the_row_loop(library):
    X, y = step(400)
    events = [{**x, "b": None if x["b"] < 0.1 else x["b"]} for x in X.to_dict("records")]
    frame, looped = library.DataFrame(events), learn(PiTreeRegressor(), zip(events, y, strict=True))
    framed = grown(frame, library.Series(y))
    assert list(framed.predict_many(frame)) == [looped.predict_one(x) for x in events]
    expected = [looped.predict_quadruple_one(x, 4) for x in events]
    np.testing.assert_equal(framed.predict_quadruple_many(frame, 4).to_numpy(), np.array(expected))
