import math
import pickle
import random
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import checks, feature_extraction
from scipy import optimize, special

from online_poss import Abstain, LogisticRegression, Pairwise, SparseLogisticRegression, load, save
from online_poss.sparse import gaussians
from tests.streams import blobs, patients, taught

STREAM = patients(600)
QUERIES = [x for x, _ in patients(30, seed=1)]


def documents(size, seed=0, words=40):
    """Synthetic bags of words, whose labels follow a logistic model."""
    rng, effects = random.Random(seed), np.random.default_rng(0).normal(size=words)
    bags = [rng.sample(range(words), rng.randint(1, 6)) for _ in range(size)]
    return [
        ({f"w{j}": 1 for j in bag}, bool(rng.random() < special.expit(effects[bag].sum() - 0.5)))
        for bag in bags
    ]


def answers(model, queries=QUERIES):
    return [(model.predict_proba_one(x), model.predict_quadruple_one(x)) for x in queries]


def probabilities(model, queries=QUERIES):
    return np.array([model.predict_proba_one(x)[True] for x in queries])


def learned(stream=STREAM, **options):
    return taught(SparseLogisticRegression(**options), stream)


def test_passes_rivers_checks():
    checks.check_estimator(SparseLogisticRegression())


def test_knows_nothing_at_first():
    model = SparseLogisticRegression()
    assert model.predict_one({"a": 1}) is None
    assert model.predict_quadruple_one({"a": 1}, threshold=0.1) == (0, 0, 0, 1)
    interval = model.predict_interval_one({"a": 1})
    assert (interval.lower, interval.upper) == (0, 1)


@pytest.mark.parametrize("mean", [-50, -6, -0.3, 0, 1e-3, 2, 50])
@pytest.mark.parametrize("deviation", [1e-6, 0.05, 1, 30, 1e4])
def test_plausibility_is_where_likelihood_and_support_cross(mean, deviation):
    def gap(s):
        return math.tanh((mean + s * deviation) / 2) - math.exp(-s * s / 2)

    s = optimize.brentq(gap, 0, 40, xtol=1e-13) if gap(40) > 0 else 40
    assert gaussians.plausibility(mean, deviation) == pytest.approx(math.exp(-s * s / 2), abs=1e-7)


def test_stays_near_the_exact_model():
    def dense(x):
        return {f"w{j}": f"w{j}" in x for j in range(40)}

    stream, queries = documents(3000), [x for x, _ in documents(100, seed=1)]
    model = learned(stream)
    exact = taught(LogisticRegression(), [(dense(x), y) for x, y in stream])
    for threshold in (0.1, 0.5):
        gaps = [
            np.subtract(
                model.predict_quadruple_one(x, threshold=threshold),
                exact.predict_quadruple_one(dense(x), threshold=threshold),
            )
            for x in queries
        ]
        assert np.abs(gaps).mean() < 0.03


def test_intervals_hold_the_true_risk():
    model, effects = learned(documents(2000, words=200)), np.random.default_rng(0).normal(size=200)
    held = 0
    for x, _ in documents(500, seed=1, words=200):
        interval = model.predict_interval_one(x)
        risk = special.expit(sum(effects[int(word[1:])] for word in x) - 0.5)
        held += interval.lower <= risk <= interval.upper
    assert 0.9 < held / 500 < 0.99


def test_intervals_allow_for_keys_that_go_together():
    effects, held = np.array([1.5, 1.2, -0.9, 0.6, 0.0]), []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.random((1000, 5)) < 0.4
        events, risks = [dict(enumerate(row)) for row in X.tolist()], special.expit(X @ effects - 2)
        model = learned(zip(events, rng.random(1000) < risks, strict=True))
        intervals = map(model.predict_interval_one, events[:100])
        held += [i.lower <= risk <= i.upper for i, risk in zip(intervals, risks, strict=False)]
    assert np.mean(held) > 0.9  # the filter's own variances give about 0.7


@pytest.mark.parametrize(("bend", "widest"), [(0.0, 0.2), (0.6, 0.6)])
def test_intervals_widen_for_a_curve_that_the_model_lacks_and_only_then(bend, widest):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 2))
    risks = special.expit(bend * X[:, 0] ** 2 + X[:, 1] - 1)
    events = [{"u": u, "v": v, "sex": 1 + i % 2} for i, (u, v) in enumerate(X.tolist())]
    model = learned(zip(events, rng.random(4000) < risks, strict=True))
    low, high = np.array([(i.lower, i.upper) for i in map(model.predict_interval_one, events)]).T
    assert np.mean((low <= risks) & (risks <= high)) > 0.9
    assert np.mean(high - low) < widest


def test_new_words_raise_epistemic_uncertainty():
    model, x = learned(documents(1000)), {"w1": 1, "w2": 1}
    doubts = [
        model.predict_quadruple_one(x | {f"new{i}": 1 for i in range(n)}).epistemic
        for n in (0, 1, 5, 50)
    ]
    assert doubts == sorted(set(doubts))
    assert doubts[-1] > 0.7


def test_a_wild_number_is_not_trusted_and_does_no_lasting_harm():
    model, x = learned(), QUERIES[0] | {"age": 9999}
    before = probabilities(model)
    for _ in range(2):
        assert model.predict_quadruple_one(x).epistemic > 0.99
        assert model.predict_interval_one(x).lower == 0
        model.learn_one(x, False)
    assert np.abs(probabilities(model) - before).mean() < 0.06


def test_says_what_is_unfamiliar():
    model = learned()
    assert not any(map(model.unfamiliar_one, QUERIES))
    found = model.unfamiliar_one({"age": 9999, "ward": "z", "word": 1, "absent": 0})
    assert found.pop("age").startswith("9999 is far above the usual ")
    assert found == {"ward": "'z' is a new category", "word": "a new feature"}


@pytest.mark.parametrize("scale", [1e-200, 38.67, -1e300])
def test_units_do_not_matter(scale):
    def scaled(x):
        return x | {"age": x["age"] * scale}

    other = learned([(scaled(x), y) for x, y in STREAM])
    assert probabilities(other, map(scaled, QUERIES)) == pytest.approx(probabilities(learned()))


def test_learns_raw_patients_nearly_as_the_exact_model():
    exact = taught(LogisticRegression(), STREAM)
    assert np.abs(probabilities(learned()) - probabilities(exact)).mean() < 0.04


def test_zero_missing_and_key_order_change_nothing():
    rng = random.Random(0)

    def disguised(x):
        x = x | {"extra": rng.choice([0, 0.0, False, None, math.nan, pd.NA])}
        x["age"] = np.float64(x["age"])
        return dict(rng.sample(list(x.items()), len(x)))

    other = learned([(disguised(x), y) for x, y in STREAM])
    assert answers(other, map(disguised, QUERIES)) == answers(learned())


def test_a_weight_is_the_row_so_many_times():
    weighted = SparseLogisticRegression()
    for x, y in STREAM:
        weighted.learn_one(x, y, w=2)
    assert answers(weighted) == answers(learned([row for row in STREAM for _ in range(2)]))
    weighted.learn_one(QUERIES[0], True, w=1e18)
    assert weighted.predict_quadruple_one(QUERIES[0]).positive > 0.9
    assert np.isfinite(probabilities(weighted)).all()


def test_light_rows_count_for_their_weight():
    light = SparseLogisticRegression()
    for x, y in STREAM[:200]:
        for _ in range(20):
            light.learn_one(x, y, w=0.05)
    doubts = [
        np.mean([model.predict_quadruple_one(x).epistemic for x in QUERIES])
        for model in (light, learned(STREAM[:200]))
    ]
    assert doubts[0] == pytest.approx(doubts[1], rel=0.2)
    wild = QUERIES[0] | {"age": 9999}
    for _ in range(20):
        light.learn_one(wild, False, w=0.02)
    assert light.predict_quadruple_one(wild).epistemic > 0.99


@pytest.mark.parametrize("value", [math.inf, 10**400, [1], np.ones(1), "high", 1j])
def test_a_bad_value_is_named_and_changes_nothing(value):
    model = learned(STREAM[:30])
    before = pickle.dumps(model)
    with pytest.raises((TypeError, ValueError), match="'age'"):
        model.learn_one({"new": 1, "age": value}, True)
    with pytest.raises((TypeError, ValueError), match="'age'"):
        model.learn_many(pd.DataFrame({"new": [1, 2], "age": [None, value]}, dtype=object), [1, 0])
    with pytest.raises(ValueError, match="Pairwise"):
        model.learn_one({"new": 1}, "third")
    model.learn_one({"new": 1}, True, w=0)
    assert pickle.dumps(model) == before


def test_codes_are_categories_if_declared():
    model = learned([({"site": i % 3}, i % 3 == 1) for i in range(90)], nominal_attributes=["site"])
    assert [model.predict_one({"site": i}) for i in range(3)] == [False, True, False]


@pytest.mark.parametrize("options", [{}, {"half_life": 50}, {"max_size": 0.01}], ids=str)
def test_a_copy_goes_on_exactly_as_the_original(options, tmp_path):
    stream = [(x | words, y) for (x, y), (words, _) in zip(STREAM, documents(600), strict=True)]
    model = learned(stream[:300], **options)
    save(model, tmp_path / "model.poss")
    copies = [load(tmp_path / "model.poss"), pickle.loads(pickle.dumps(model))]
    expected = answers(taught(model, stream[300:]))
    assert all(answers(taught(other, stream[300:])) == expected for other in copies)


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_frames_give_the_results_of_the_row_loop(library):
    model = SparseLogisticRegression()
    model.learn_many(library.DataFrame([x for x, _ in STREAM]), [y for _, y in STREAM])
    assert answers(model) == answers(learned())
    found = model.predict_quadruple_many(library.DataFrame(QUERIES), threshold=0.2).to_numpy()
    assert found.tolist() == [list(model.predict_quadruple_one(x, threshold=0.2)) for x in QUERIES]


def test_memory_is_bounded_and_the_useful_keys_stay():
    model = learned(documents(5), max_size=0.5)
    tracemalloc.start()
    for i in range(3000):
        model.learn_one({f"rare{i}-{j}": 1 for j in range(4)} | {f"w{i % 2}": 1}, i % 2 == 1)
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert size < 0.5 * 2**20
    assert model.predict_quadruple_one({"w1": 1}).positive > 0.9
    assert list(model.unfamiliar_one({"rare0-0": 1, "rare2999-0": 1})) == ["rare0-0"]


def test_a_half_life_follows_a_change_and_lets_unused_keys_lapse():
    stream = [({"a": 1}, True), ({"b": 1}, False), ({"c": 1}, True)] * 300
    stream += [({"a": 1}, False), ({"b": 1}, True)] * 60
    lasting, fading = learned(stream), learned(stream, half_life=15)
    assert (lasting.predict_one({"a": 1}), fading.predict_one({"a": 1})) == (True, False)
    assert lasting.predict_quadruple_one({"c": 1}).epistemic < 0.01
    assert fading.predict_quadruple_one({"c": 1}).epistemic > 0.3


@pytest.mark.parametrize(
    ("value", "message"), [(lambda i: f"p{i}", "identifier"), (lambda i: f"{i % 40}.5", "as text")]
)
def test_one_warning_for_a_suspect_feature(value, message):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        learned([({"a": value(i)}, i % 2 == 0) for i in range(500)])
    assert [message in str(warning.message) for warning in caught] == [True]


def test_works_behind_words_and_inside_wrappers():
    model = Abstain(feature_extraction.BagOfWords() | SparseLogisticRegression())
    taught(model, [("win a prize now", "spam"), ("lunch at noon", "ham")] * 30)
    assert model.predict_one("win a prize") == "spam"
    assert model.decide_one("words never met before").reason == "epistemic"
    many = taught(Pairwise(SparseLogisticRegression()), blobs(300))
    assert sum(many.predict_one(x) == y for x, y in blobs(100, seed=1)) > 93


def test_a_dict_that_is_changed_in_place_is_read_again():
    model, x = SparseLogisticRegression(), {"a": 1.0}
    for _ in range(30):
        model.learn_one({"a": 1.0}, True)
        model.learn_one({"a": -1.0}, False)
    assert model.predict_one(x) is True
    x["a"] = -1.0
    assert model.predict_one(x) is False
    x["a"] = np.array([-1.0, 1.0])
    with pytest.raises(TypeError, match="'a'"):
        model.predict_one(x)
