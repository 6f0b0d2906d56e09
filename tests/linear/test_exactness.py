import functools

import numpy as np
import pytest

from online_poss import LogisticRegression, datasets
from online_poss.possibility import count_plausibilities
from tests.linear import oracle
from tests.streams import patients, plausibilities, taught

Trusting = functools.partial(LogisticRegression, extrapolate=True)  # the oracle has no ranges
pytestmark = pytest.mark.filterwarnings("ignore:.*is learned as it is")


def numeric(kind, size):
    rng = np.random.default_rng(1)
    X = {
        "separable": rng.normal(size=(size, 2)),
        "skewed": rng.lognormal(size=(size, 6)) - 3,
        "heavy tails": rng.standard_t(1.5, size=(size, 3)),
        "rare flags": 1.0 * (rng.random((size, 8)) < np.geomspace(0.004, 0.3, 8)),
    }[kind]
    y = X[:, :2].sum(axis=1) + (0 if kind == "separable" else rng.logistic(size=size)) > 0
    return [(dict(enumerate(x)), label) for x, label in zip(X.tolist(), y.tolist(), strict=True)]


@pytest.mark.parametrize("l2", [0.01, 1.0, 30.0])
@pytest.mark.parametrize("size", [8, 40, 400])
def test_agrees_with_an_independent_solver(size, l2):
    stream = patients(size)
    model = taught(Trusting(tol=0, l2=l2), stream)
    novel = {"age": None, "marker": 0.01, "smoker": True, "ward": "new"}
    for x in [novel, *(x for x, _ in patients(4, seed=1))]:
        assert plausibilities(model, x) == pytest.approx(
            oracle.plausibilities(stream, x, l2), abs=1e-6
        )


@pytest.mark.parametrize("kind", ["separable", "skewed", "heavy tails"])
def test_agrees_on_hard_data(kind):
    stream = numeric(kind, 65)
    model = taught(Trusting(tol=0), stream[:60])
    for x, _ in stream[60:]:
        assert plausibilities(model, x) == pytest.approx(
            oracle.plausibilities(stream[:60], x), abs=1e-6
        )


@pytest.mark.parametrize("wild", [1e6, 1e12, 1e18, -1e30, 1e60])
@pytest.mark.parametrize("tol", [0, 0.005])
def test_agrees_just_after_one_wild_number(wild, tol):
    rng = np.random.default_rng(0)
    for _ in range(8):
        rows = rng.normal(size=(22, 3)).tolist()
        stream = [({"a": a, "b": b}, a + b + noise > 0) for a, b, noise in rows]
        x, _ = stream.pop()
        stream[-1][0]["b"] = wild
        found = plausibilities(taught(Trusting(tol=tol), stream), x)
        assert found == pytest.approx(oracle.plausibilities(stream, x), abs=max(tol, 1e-6))


def test_a_late_feature_was_missing_before():
    stream = [({"age": x["age"]}, y) for x, y in patients(30)] + patients(30, seed=1)
    model = taught(Trusting(tol=0), stream)
    for x, _ in stream[28:32]:
        assert plausibilities(model, x) == pytest.approx(oracle.plausibilities(stream, x), abs=1e-6)


def test_fading_is_weighting_by_age():
    stream = patients(500)
    model = taught(Trusting(tol=0, half_life=10), stream)
    weights = 0.5 ** (np.arange(500)[::-1] / 10)
    for x, _ in patients(4, seed=1):
        expected = oracle.plausibilities(stream, x, weights=weights)
        assert plausibilities(model, x) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("l2", [0, 1])
def test_agrees_with_cma(l2):
    stream = list(datasets.ChestPain(n_samples=150, seed=0))
    exact = taught(Trusting(tol=0, l2=l2), stream)
    searched = taught(Trusting(solver="cma", seed=0, l2=l2), stream)
    x = dict.fromkeys(stream[0][0], True) | {"older": False}
    assert plausibilities(searched, x) == pytest.approx(plausibilities(exact, x), abs=1e-4)


@pytest.mark.parametrize(("k", "m"), [(1, 0), (0, 5), (1, 1), (7, 3), (2.5, 0.5), (540, 540)])
def test_without_a_prior_a_category_is_a_coin(k, m):
    model = taught(Trusting(l2=0, tol=0), [({"c": "other"}, y) for y in (0, 1, 1)])
    model.learn_one({"c": "coin"}, 1, w=k)
    model.learn_one({"c": "coin"}, 0, w=m)
    assert plausibilities(model, {"c": "coin"}) == pytest.approx(
        count_plausibilities(k, m), abs=1e-6
    )
    assert plausibilities(model, {"c": "new"}) == pytest.approx((1, 1), abs=1e-6)


def test_without_a_prior_the_gap_in_separable_data_is_unknown():
    model = taught(Trusting(l2=0, tol=0), [({"x": x}, x > 0) for x in (-3, -2, -1, 1, 2, 3)])
    assert plausibilities(model, {"x": 0.3}) == pytest.approx((1, 1), abs=1e-6)
    # A steep boundary through the last positive costs only that one observation.
    plus, minus = plausibilities(model, {"x": 1})
    assert (plus, minus) == pytest.approx(count_plausibilities(1, 0), abs=1e-6)


@pytest.mark.parametrize(
    ("stream", "options"),
    [
        *(
            (numeric(kind, 900), {})
            for kind in ["separable", "skewed", "heavy tails", "rare flags"]
        ),
        (patients(1500), {}),
        (patients(900), {"tol": 0.0005}),
        (patients(900), {"tol": 0.05}),
        (patients(900), {"half_life": 100}),
        (patients(500), {"l2": 0}),
    ],
)
def test_keeps_the_promise_of_tol(stream, options):
    model, exact = Trusting(**options), Trusting(**options | {"tol": 0})
    errors = []
    for x, y in stream:
        errors.append(np.abs(np.subtract(plausibilities(model, x), plausibilities(exact, x))).max())
        model.learn_one(x, y)
        exact.learn_one(x, y)
    assert np.quantile(errors, 0.99) <= model.tol
    assert max(errors) <= 5 * model.tol
