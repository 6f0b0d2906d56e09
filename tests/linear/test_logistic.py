import itertools
import pickle
import random
import warnings

import numpy as np
import pytest

from online_poss import LogisticRegression, datasets
from tests.linear.helpers import at, clinics, interval
from tests.streams import patients, plausibilities, taught

QUERIES = [x for x, _ in patients(10, seed=9)]
pytestmark = pytest.mark.filterwarnings("ignore:.*is learned as it is")


def answers(model, queries=QUERIES, label=True):
    return np.array(
        [[*plausibilities(model, x, label), model.predict_proba_one(x)[label]] for x in queries]
    )


@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (-1e306, 0), (1, 1e9)])
def test_units_do_not_matter(scale, shift):
    def converted(x):
        return x | {"age": x["age"] * scale + shift}

    plain = taught(LogisticRegression(tol=0), patients(60))
    scaled = taught(LogisticRegression(tol=0), [(converted(x), y) for x, y in patients(60)])
    assert answers(scaled, map(converted, QUERIES)) == pytest.approx(answers(plain), abs=1e-6)


def test_the_order_of_rows_does_not_matter_even_across_scales():
    stream = [({"v": v}, i % 3 == 0) for i, v in enumerate([0, 1e-250, 1e-90, 1, 3, 2, -4, 5])]
    forward, backward = (taught(LogisticRegression(tol=0), s) for s in (stream, stream[::-1]))
    queries = [{"v": 1}, {"v": -1e300}]
    assert answers(forward, queries) == pytest.approx(answers(backward, queries), abs=1e-6)


@pytest.mark.parametrize("change", [{"ward": "new"}, {"dose": 6}, {"age": None}, {"other": 1}])
def test_anything_new_raises_epistemic_uncertainty(change):
    model = taught(LogisticRegression(), [(x | {"dose": 5}, y) for x, y in patients(2000)])
    x = {"age": 60, "marker": 0.001, "smoker": False, "ward": "a", "dose": 5}
    assert (
        model.predict_quadruple_one(x | change).epistemic
        > 0.1 + model.predict_quadruple_one(x).epistemic
    )


def test_equal_rows_collapse():
    model = taught(LogisticRegression(), datasets.ChestPain(n_samples=5000, seed=0))
    assert len(model._export()["evidence"]["rows"]) <= 32


def test_folded_rows_keep_their_evidence():
    stream = patients(8000)
    small, whole = (
        taught(LogisticRegression(max_size=0.1), stream),
        taught(LogisticRegression(), stream),
    )
    assert len(pickle.dumps(whole)) > 0.4 * 2**20
    assert len(pickle.dumps(small)) < 0.05 * 2**20
    assert answers(small) == pytest.approx(answers(whole), abs=0.01)


def test_columns_past_the_limit_stay_unknown():
    model = LogisticRegression(max_size=0.05)
    with pytest.warns(UserWarning, match="'code' needs a column past the limit") as caught:
        taught(model, [({"code": f"c{i % 60}"}, i % 2 == 0) for i in range(1200)])
    assert len(caught) == 1
    assert model.predict_quadruple_one({"code": "c2"}).epistemic < 0.05
    assert model.predict_quadruple_one({"code": "c58"}).epistemic > 0.3


def test_fading_makes_an_absent_group_unknown_again():
    model = taught(LogisticRegression(half_life=50), [({"site": "old"}, True)] * 200)
    assert model.predict_quadruple_one({"site": "old"}).epistemic < 0.01
    taught(model, [({"site": "new"}, i % 2 == 0) for i in range(1000)])
    old, never = (model.predict_quadruple_one({"site": site}) for site in ("old", "never"))
    assert old == pytest.approx(never, abs=0.01)


def test_a_fading_model_recovers_from_an_abrupt_drift():
    before, after = patients(1500), [(x, not y) for x, y in patients(900, seed=1)]

    def accuracy(model):
        taught(model, before + after[:500])
        return np.mean([model.predict_one(x) == y for x, y in after[500:]])

    assert accuracy(LogisticRegression()) < 0.4 < 0.65 < accuracy(LogisticRegression(half_life=100))


def test_fading_forgets_a_feature_that_has_moved_far():
    recent = [(x | {"age": x["age"] + 1e10}, y) for x, y in patients(1500, seed=1)]
    moved = taught(LogisticRegression(half_life=10, tol=0), patients(100) + recent)
    fresh = taught(LogisticRegression(half_life=10, tol=0), recent)
    queries = [x for x, _ in recent[:5]]
    assert answers(moved, queries) == pytest.approx(answers(fresh, queries), abs=1e-4)


def test_fading_copes_with_a_feature_that_turns_constant():
    stream = patients(50) + [(x | {"age": 33.3}, y) for x, y in patients(1500, seed=1)]
    model = taught(LogisticRegression(half_life=5), stream)
    assert model.predict_quadruple_one(QUERIES[0]).epistemic > 0.95
    assert model.predict_quadruple_one(QUERIES[0] | {"age": 33.3}).epistemic < 0.9


def test_the_prediction_follows_the_preference():
    model = LogisticRegression()
    for x, y in patients(300):
        model.learn_one(x, "ill" if y else "well")
        for query in QUERIES[:3]:
            q = model.predict_quadruple_one(query, model.predict_one(query))
            assert q == model.predict_quadruple_one(query)
            assert q.negative == 0 or len(model.predict_proba_one(query)) == 1


def test_a_third_label_points_to_pairwise():
    model = taught(LogisticRegression(), [({"a": 1}, "x"), ({"a": 2}, "y")])
    with pytest.raises(ValueError, match=r"'z'.*Pairwise"):
        model.learn_one({"a": 1}, "z")
    with pytest.raises(ValueError, match="'z' is neither 'x' nor 'y'"):
        model.predict_quadruple_one({"a": 1}, "z")


def sites():
    rng = random.Random(0)
    first = [(x | {"dose": 1}, y) for x, y in patients(60, 1)]
    second = [
        ({"age": x["age"], "ward": "z", "dose": 2, "lab": rng.random()}, y)
        for x, y in patients(40, 2)
    ]
    return [
        sorted(first, key=lambda e: e[1]),
        sorted(second, key=lambda e: not e[1]),
        patients(1, 3),
        [],
    ]


@pytest.mark.parametrize("order", list(itertools.permutations(range(4)))[::3])
def test_merging_equals_pooling(order):
    merged, *others = (taught(LogisticRegression(tol=0), sites()[i]) for i in order)
    for other in others:
        before = pickle.dumps(other)
        merged.merge(other)
        assert pickle.dumps(other) == before
    pooled = taught(LogisticRegression(tol=0), itertools.chain(*sites()))
    queries = QUERIES + [x for x, _ in sites()[1][:3]]
    assert answers(merged, queries) == pytest.approx(answers(pooled, queries), abs=1e-6)
    for model in (merged, pooled):
        taught(model, patients(20, 4))
    assert answers(merged, queries) == pytest.approx(answers(pooled, queries), abs=1e-6)


def test_merging_takes_in_folded_rows():
    halves = (
        patients(3000, 1),
        [({"age": 50}, False), ({"age": 70}, True)][::-1] + patients(3000, 2),
    )
    merged, other = (taught(LogisticRegression(max_size=0.1), half) for half in halves)
    merged.merge(other)
    pooled = taught(LogisticRegression(), itertools.chain(*halves))
    assert answers(merged) == pytest.approx(answers(pooled), abs=0.015)
    assert len(pickle.dumps(merged)) < 0.05 * 2**20


def test_a_merge_that_cannot_be_made_changes_nothing():
    model = taught(LogisticRegression(), patients(20))
    before = pickle.dumps(model)
    for other, reason in [
        (LogisticRegression(l2=2), "l2 is 1.0 in one and 2 in the other"),
        (
            taught(LogisticRegression(), [({"new": 1, "age": "old"}, True)]),
            "'age' is numeric in one",
        ),
        (taught(LogisticRegression(), [({"new": 1}, "maybe")]), "third"),
        (model, "itself"),
    ]:
        with pytest.raises(ValueError, match=reason):
            model.merge(other)
        assert pickle.dumps(model) == before


def test_a_stream_sorted_by_label_survives_the_memory_limit():
    stream = sorted(patients(6000), key=lambda example: example[1])
    small, whole = (taught(LogisticRegression(max_size=size), stream) for size in (0.25, 100))
    assert len(pickle.dumps(small)) < 0.125 * 2**20
    assert np.abs(answers(small) - answers(whole))[:, 2].mean() < 0.07  # a sample of 200 a label


def test_gap_indicators_count_against_the_memory_limit():
    model = LogisticRegression(max_size=1)
    with pytest.warns(UserWarning, match="past the limit"):
        taught(model, [(dict.fromkeys(range(190), 1.0), True), ({}, False)])
    assert len(pickle.dumps(model)) < 2**20


def test_a_rare_class_survives_the_memory_limit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80_000, 12))
    y = 1.5 * X[:, 0] + rng.logistic(size=len(X)) > 9
    small, whole = LogisticRegression(max_size=4), LogisticRegression()
    for model in (small, whole):
        model.learn_many(X, y)
    assert len(pickle.dumps(small)) < 2 * 2**20
    risky = X[X[:, 0].argsort()[-20:]]
    for threshold in (0.02, 0.5):
        found, truth = (
            m.predict_quadruple_many(risky, threshold=threshold) for m in (small, whole)
        )
        assert np.abs(np.subtract(found, truth)).max() < 0.05


def test_many_categories_survive_merging_folding_and_saving():
    parts = clinics(12), clinics(1500, 1), clinics(1500, 2)
    merged, *others = (taught(LogisticRegression(max_size=0.3), part) for part in parts)
    for other in others:
        merged.merge(pickle.loads(pickle.dumps(other)))
    pooled = taught(LogisticRegression(), itertools.chain(*parts))
    assert len(pickle.dumps(merged)) < 0.6 * len(pickle.dumps(pooled))
    queries = [x for x, _ in clinics(10, 3)]
    assert answers(merged, queries) == pytest.approx(answers(pooled, queries), abs=0.02)
    assert merged.to_dataframe(0.1).attrs == pooled.to_dataframe(0.1).attrs


def test_memory_goes_by_a_rows_values_and_not_by_all_categories():
    stream = [({"code": f"c{i // 2 % 400}", "v": i % 97}, i % 3 == 0) for i in range(1600)]
    assert len(pickle.dumps(taught(LogisticRegression(), stream))) < 200_000


def test_words_get_one_early_warning():
    rng, model = random.Random(0), LogisticRegression()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        taught(LogisticRegression(), [(dict.fromkeys(range(150), i % 3), i % 2) for i in range(3)])
        assert not caught
        for i in range(18):
            model.learn_one({rng.randrange(9000): 1 for _ in range(10)}, i % 2)
    assert len(caught) == 1
    assert "SparseLogisticRegression" in str(caught[0].message)


def test_a_value_far_out_is_unknown_unless_the_model_may_extrapolate():
    model = taught(LogisticRegression(), patients(300))
    trusting = taught(LogisticRegression(extrapolate=True), patients(300))
    assert (answers(model) == answers(trusting)).all()
    wild = QUERIES[0] | {"age": 9999}
    assert list(model.unfamiliar_one(wild)) == ["age"]
    assert at(model, wild, 0.5) == at(model, wild, 0.01) == (1, 1)
    assert interval(model, wild) == (0, 1)
    assert model.predict_one(wild) is trusting.predict_one(wild) is True
    model.mutate({"extrapolate": True})
    assert at(model, wild, 0.5) == at(trusting, wild, 0.5) == pytest.approx((1, 0), abs=1e-6)
    with pytest.raises(ValueError, match="extrapolate"):
        model.mutate({"extrapolate": "no"})


def test_by_default_a_threshold_and_an_interval_are_about_the_prediction():
    model = taught(LogisticRegression(), [(x, "ill" if y else "well") for x, y in patients(200)])
    for x in QUERIES:
        label = model.predict_one(x)
        assert at(model, x, 0.9, None) == at(model, x, 0.9, label)
        low, high = interval(model, x, label=None)
        assert low < model.predict_proba_one(x)[label] < high


def test_saved_arrays_that_do_not_fit_together_are_refused():
    saved = taught(LogisticRegression(), clinics(50)).__getstate__()
    saved["state"]["evidence"]["rows"][0, -1] = 1e6
    with pytest.raises(ValueError, match="do not fit together"):
        LogisticRegression().__setstate__(saved)
