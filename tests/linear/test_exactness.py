import functools
import pickle

import numpy as np
import pytest
from scipy import special

from online_poss import Coin, LogisticRegression, datasets
from online_poss.linear import covariance, quartic
from online_poss.linear.posterior import BLOCK
from online_poss.possibility import count_plausibilities
from tests.linear import oracle
from tests.linear.helpers import at, clinics, interval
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
    if l2:
        assert at(searched, x, 0.8) == pytest.approx(at(exact, x, 0.8), abs=1e-4)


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
            (numeric(kind, 700), {})
            for kind in ["separable", "skewed", "heavy tails", "rare flags"]
        ),
        (patients(1500), {}),
        (clinics(600), {}),
        (patients(600), {"tol": 0.0005}),
        (patients(600), {"tol": 0.05}),
        (patients(600), {"half_life": 100}),
        (patients(300), {"l2": 0}),
    ],
)
def test_keeps_the_promise_of_tol(stream, options):
    model, exact = Trusting(**options), Trusting(**options | {"tol": 0})
    errors = []
    for i, (x, y) in enumerate(stream):
        if i % 10:
            threshold = (0.5, 0.1, 0.5, 0.001, 0.5, 0.9, 0.999)[i % 7]
            found, truth = (at(m, x, threshold) for m in (model, exact))
        else:
            found, truth = (interval(m, x) for m in (model, exact))
        errors.append(np.abs(np.subtract(found, truth)).max())
        model.learn_one(x, y)
        exact.learn_one(x, y)
    assert np.quantile(errors, 0.99) <= model.tol
    assert max(errors) <= 5 * model.tol


def test_a_rare_flag_among_many_dense_features_keeps_the_promise():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(8100, 40)), rng.random(8100) < 0.004])
    y = X[:, 0] + rng.logistic(size=len(X)) > 1
    model, exact = Trusting(), Trusting(tol=0)
    for m in (model, exact):
        m.learn_many(X[:8000], y[:8000])
    X[8000::2, -1] = 1
    found, truth = (m.predict_quadruple_many(X[8000:8060], threshold=0.3) for m in (model, exact))
    assert np.abs(np.subtract(found, truth)).max() <= model.tol


@pytest.mark.parametrize(("size", "l2"), [(8, 0.01), (40, 1.0), (400, 1.0)])
def test_thresholds_and_intervals_agree_with_an_independent_solver(size, l2):
    stream = patients(size)
    model = taught(Trusting(tol=0, l2=l2), stream)
    novel = {"age": None, "marker": 0.001, "smoker": True, "ward": "new"}
    for x, level in [(novel, 0.5), (patients(1, seed=1)[0][0], 0.95), (stream[0][0], 0.999)]:
        for threshold in (0.001, 0.08, 0.999):
            expected = oracle.plausibilities(stream, x, l2, threshold=threshold)
            assert at(model, x, threshold) == pytest.approx(expected, abs=1e-6)
            assert at(model, x, 1 - threshold, False) == pytest.approx(expected[::-1], abs=1e-6)
        if l2 == 1:
            ends = special.expit(oracle.logit_interval(stream, x, l2, level))
            assert interval(model, x, level) == pytest.approx(ends, abs=1e-6)
            assert interval(model, x, level, False) == pytest.approx(1 - ends[::-1], abs=1e-6)


@pytest.mark.parametrize(("k", "m"), [(0, 10), (3, 7), (4, 0), (500, 9500)])
def test_without_a_prior_an_interval_is_a_coins(k, m):
    model, coin = Trusting(l2=0, tol=0), Coin()
    for learner in (model, coin):
        learner.learn_one({}, True, w=k)
        learner.learn_one({}, False, w=m)
    assert interval(model, {}) == pytest.approx(interval(coin, {}), abs=1e-6)
    assert at(model, {}, 0.05) == pytest.approx(at(coin, {}, 0.05), abs=1e-6)


@pytest.mark.parametrize("options", [{}, {"half_life": 60}, {"l2": 0.01}])
def test_many_categories_agree_with_an_independent_solver(options):
    stream = clinics(150)
    model = taught(Trusting(tol=0, **options), stream)
    weights = 0.5 ** (np.arange(150)[::-1] / options.get("half_life", np.inf))
    for x, _ in clinics(3, seed=1):
        expected = oracle.plausibilities(stream, x, model.l2, weights)
        assert plausibilities(model, x) == pytest.approx(expected, abs=1e-6)


def test_an_update_adds_its_rows_curvature_with_a_feature_absorbed():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.normal(size=(40, 3)), np.eye(5)[rng.integers(5, size=40)]])
    hessian, x = rows.T @ rows + np.eye(8), rows[0]
    factor, diagonal = covariance.invert(hessian, np.arange(8) >= 3)
    assert factor.shape == (8, 3)
    covariance.observe(factor, diagonal, x, x @ factor, np.linalg.solve(hessian, x), 0.7)
    expected = np.linalg.inv(hessian + 0.7 * np.outer(x, x))
    assert factor @ factor.T + np.diag(diagonal) == pytest.approx(expected, abs=1e-12)


def ward_like(size, slips=0.0):
    """Synthetic rows with skewed numbers, a rare flag and small clinics. A slip is times 100."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(size=(size, 12)), rng.random(size) < 0.003])
    y = np.log(X[:, 0]) + 0.2 * X[:, 1] + rng.logistic(size=size) > 2.5
    X[:, :12] *= np.where(rng.random((size, 12)) < slips, 100.0, 1.0)
    clinic = rng.zipf(1.6, size) % 40
    events = [dict(enumerate(x)) | {"c": f"c{c}"} for x, c in zip(X.tolist(), clinic, strict=True)]
    return list(zip(events, y.tolist(), strict=True))


def weighted(model, stream, w):
    for x, y in stream:
        model.learn_one(x, y, w=w)
    return model


@pytest.mark.parametrize(
    ("w", "half_life", "slips"), [(1, None, 0), (0.3, None, 0), (0.3, 5000, 0), (0.3, None, 0.0005)]
)
def test_a_long_stream_keeps_the_promise_with_few_passes(w, half_life, slips, monkeypatch):
    stream = ward_like(8200, slips)
    model, exact = (Trusting(tol=tol, half_life=half_life) for tol in (0.005, 0))
    for learner in (model, exact):
        weighted(learner, stream[:8000], w)
    errors, passes, along_line = [], [], quartic.along_line

    def counted(fit, posterior, packed, stride):
        passes.append(fit is model._state.fit and stride == BLOCK and len(posterior.rows) > 7000)
        return along_line(fit, posterior, packed, stride)

    monkeypatch.setattr(quartic, "along_line", counted)
    for i, (x, y) in enumerate(stream[8000:]):
        x = x | {12: float(i % 5 == 0)}
        found, truth = (at(m, x, 0.15) if i % 4 else interval(m, x) for m in (model, exact))
        errors.append(np.abs(np.subtract(found, truth)).max())
        for learner in (model, exact):
            learner.learn_one(*(stream[i] if i % 2 else (x, y)), w=w)  # every other row recurs
    # The quadratic cannot see a gross slip, which moves further than the event that is asked about.
    assert np.quantile(errors, 0.95 if slips else 0.99) <= model.tol
    assert max(errors) <= 5 * model.tol
    assert w == 1 or sum(passes) < 0.5 * len(errors)


def test_a_digest_is_the_same_whenever_it_is_made():
    stream = ward_like(6100)
    asked, idle = (weighted(Trusting(), stream[:6000], 0.3) for _ in range(2))
    for x, y in [*stream[6000:6030], *stream[:30]]:
        at(asked, x, 0.15)
        asked.learn_one(x, y)
        idle.learn_one(x, y)
    assert asked._state.digest
    loaded = pickle.loads(pickle.dumps(asked))
    for x, y in stream[6030:]:
        assert at(asked, x, 0.15) == at(idle, x, 0.15) == at(loaded, x, 0.15)
        for model in (asked, idle, loaded):
            model.learn_one(x, y)
