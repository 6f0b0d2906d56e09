"""Values far outside what was seen, and what is said about them."""

import math
import pickle
import random
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

from online_poss import (
    Abstain,
    LogisticRegression,
    Pairwise,
    PiForestClassifier,
    PiTreeClassifier,
    TableClassifier,
)
from online_poss.base.learner import schema_of
from online_poss.features import ranges
from online_poss.features.kinds import Nominal
from online_poss.features.schema import Schema
from tests.streams import patients, taught

MODELS = [LogisticRegression(), PiTreeClassifier(), PiForestClassifier(n_models=3, seed=0)]
EVERY = [*MODELS, TableClassifier(), Pairwise(LogisticRegression()), Abstain(PiTreeClassifier())]
USUAL = {"age": 60, "marker": 0.001, "smoker": False, "ward": "a"}


def seen(values, weights=None, **options):
    """ν as a function of the next value."""
    schema = Schema(**options)
    with warnings.catch_warnings(action="ignore"):
        for value, w in zip(values, weights or [1.0] * len(values), strict=True):
            row = schema.learn({"a": value}, w)
            schema.ranges.observe(row, w)
    return lambda value: schema.ranges.novelty(schema.read({"a": value}))


def gaussians(size, mean=0.0):
    rng = random.Random(0)
    return [rng.gauss(mean, 1) for _ in range(size)]


def test_novelty_follows_its_formula():
    values = gaussians(201)
    low, high = sorted(values)[2], sorted(values)[-3]
    for value in -30, -7, -4, 0, 4, 5.5, 7:
        excess = max(low - value, value - high) / (high - low) - 0.6 * 1e5 ** (1 / 200)
        assert seen(values)(value) == pytest.approx(math.tanh(3 * max(excess, 0)))


@pytest.mark.parametrize(("scale", "origin"), [(1e-200, 0), (1e300, 0), (-3, 0), (1, -1e6)])
def test_units_do_not_matter(scale, origin):
    plain, moved = seen(gaussians(100)), seen([scale * v + origin for v in gaussians(100)])
    for value in np.linspace(-9, 9, 19).tolist():
        assert moved(scale * value + origin) == pytest.approx(plain(value), abs=1e-6)


def test_a_positive_measurement_can_be_too_small_by_a_factor():
    assert seen(gaussians(300, mean=6))(6 / 38.67) > 0.9
    rng = random.Random(0)
    assert seen([rng.random() for _ in range(300)])(0.0) == 0


def test_one_wild_number_does_not_widen_the_range_but_three_do():
    values = gaussians(100)
    assert seen([*values, 9999, 9999])(9999) == 1
    assert seen([*values, 9999, 9999, 9999])(9999) == 0
    assert seen([*values, 9999], [1.0] * 100 + [3.0])(9999) == 0


def test_the_first_events_a_clock_and_rare_flags_raise_no_alarm():
    values = gaussians(30)
    assert not any(seen(values[:n])(values[n]) for n in range(1, 30))
    assert not any(seen([1e9 + 60 * t for t in range(n)])(1e9 + 60 * n) for n in range(1, 60))
    assert seen([False] * 500)(True) == seen([False] * 500 + [True])(True) == 0
    assert seen([False] * 500)(9999) == seen([5] * 500)(6) == 1


def test_a_half_life_forgets_old_extremes():
    values = [*[100 * v for v in gaussians(100)], *gaussians(300)]
    assert seen(values)(100) == 0
    assert seen(values, half_life=20)(100) == 1


def test_merged_sites_know_both_ranges():
    here, there = LogisticRegression(), LogisticRegression()
    taught(here, [({"a": v}, v > 0) for v in gaussians(100)])
    taught(there, [({"b": 1, "a": v}, v > 50) for v in gaussians(100, mean=50)])
    assert "a" in here.unfamiliar_one({"a": 50})
    here.merge(there)
    assert "a" not in here.unfamiliar_one({"a": 50})
    assert "a" in here.unfamiliar_one({"a": 500})


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_wild_value_is_never_a_sure_one_and_ordinary_answers_stay(model):
    model = taught(model.clone(), patients(400))
    wild = [USUAL | {"age": age} for age in (9999, 60 * 38.67, 60 / 38.67)]
    for x in wild:
        assert model.predict_quadruple_one(x).epistemic > 0.9
        assert model.predict_interval_one(x).width == 1
    usual, predictions = model.predict_quadruple_one(USUAL), [*map(model.predict_one, wild)]
    model.mutate({"extrapolate": True})
    assert model.predict_quadruple_one(wild[0]).epistemic < 0.5
    assert model.predict_quadruple_one(USUAL) == usual
    assert [*map(model.predict_one, wild)] == predictions


@pytest.mark.parametrize("model", EVERY, ids=str)
def test_unfamiliar_one_names_features_and_reasons(model):
    model = pickle.loads(pickle.dumps(taught(model.clone(), patients(400))))
    assert model.unfamiliar_one(USUAL) == model.unfamiliar_one(USUAL | {"marker": None}) == {}
    reasons = model.unfamiliar_one({"age": 9999, "ward": "z", "pulse": 70, "other": None})
    assert reasons.pop("age").startswith("9999 is far above the ")
    assert reasons == {
        "smoker": "missing, though it has nearly always been there",
        "ward": "'z' is a new category",
        "pulse": "a new feature",
    }


@pytest.mark.parametrize("model", EVERY, ids=str)
@pytest.mark.parametrize("in_a_frame", [False, True])
def test_learning_a_wild_number_warns_once(model, in_a_frame):
    stream = [*patients(200), *((USUAL | {"age": age}, True) for age in (9999, 1e6))]
    with pytest.warns(UserWarning, match="'age': 9999 is far above") as caught:  # noqa: PT031
        if in_a_frame:
            model.clone().learn_many(pd.DataFrame(x for x, _ in stream), [y for _, y in stream])
        else:
            taught(model.clone(), stream)
    assert len(caught) == 1


@pytest.mark.parametrize("model", EVERY, ids=str)
def test_a_warning_that_is_an_error_leaves_the_model_usable(model):
    model = taught(model.clone(), patients(100))
    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning, match="9999"):
        model.learn_one(USUAL | {"age": 9999, "ward": "new"}, True)
    assert sum(taught(model, patients(5)).predict_quadruple_one(USUAL)) == pytest.approx(1)


def test_numbers_written_as_text_warn_once():
    stream = [({"age": str(x["age"]), "ward": x["ward"]}, y) for x, y in patients(300)]
    with pytest.warns(UserWarning, match="'age' has only had numbers written as text") as caught:
        taught(PiTreeClassifier(), stream)
    assert len(caught) == 1
    with warnings.catch_warnings(action="error"):
        taught(PiTreeClassifier(nominal_attributes=["age"]), stream[:100])
        taught(PiTreeClassifier(), [({"stage": s}, s < "3") for s in ["1", "2", "3a", "4"] * 20])


@pytest.mark.parametrize("model", EVERY[:-1], ids=str)
def test_an_integer_categorical_is_nominal(model):
    model, X = model.clone(), pd.DataFrame({"ward": pd.Categorical([10, 20, 30, None] * 20)})
    model.learn_many(X, [False, True, False, False] * 20)
    (feature,) = schema_of(model).features
    assert type(feature) is Nominal
    assert [(code, type(code)) for code in feature.categories] == [(10, int), (20, int), (30, int)]
    assert [model.predict_one({"ward": ward}) for ward in (10, 20, 30)] == [False, True, False]


@pytest.mark.parametrize("model", EVERY, ids=str)
def test_arrays_and_wide_integers_give_the_results_of_dicts(model):
    X = np.random.default_rng(0).integers(0, 4, (120, 2))
    y, events = X.sum(axis=1) > 3, [dict(enumerate(row)) for row in X.tolist()]
    looped, model = taught(model.clone(), zip(events, y, strict=True)), model.clone()
    model.learn_many(X, y)
    expected = np.array([looped.predict_quadruple_one(x) for x in events])
    assert model.predict_quadruple_many(X) == pytest.approx(expected)
    assert model.predict_many(X).tolist() == [looped.predict_one(x) for x in events]
    wide, frame = model.clone(), pl.DataFrame(X).cast(pl.Int128)
    wide.learn_many(frame, y)
    assert wide.predict_quadruple_many(frame).to_numpy() == pytest.approx(expected)
    with pytest.raises(ValueError, match="a row for each event"):
        model.predict_many(X[0])


@pytest.mark.parametrize("model", [*MODELS, Pairwise(LogisticRegression())], ids=str)
@pytest.mark.filterwarnings("ignore:feature 'cholesterol'")
def test_a_strange_value_becomes_familiar_by_weight_and_not_by_rows(model):
    model = taught(model.clone(), [({"cholesterol": 3 + i % 7}, i % 7 > 3) for i in range(300)])
    x = {"cholesterol": 232}
    for _ in range(149):
        model.learn_one(x, False, w=0.02)
        assert model.predict_quadruple_one(x) == (0, 0, 0, 1)
    model = pickle.loads(pickle.dumps(model))
    model.learn_one(x, False, w=0.02)
    assert model.unfamiliar_one(x) == {}


@pytest.mark.parametrize("order", [list, sorted, lambda values: sorted(values, reverse=True)])
def test_each_end_of_a_range_has_a_few_events_weight_at_or_beyond_it(order):
    rng, schema = random.Random(1), Schema()
    values = np.array(order(gaussians(3000)))
    weights = np.array([rng.choice([0.02, 0.05, 0.3]) for _ in values])
    for value, w in zip(values.tolist(), weights.tolist(), strict=True):
        row = schema.learn({"a": value}, w)
        schema.ranges.observe_many(np.frombuffer(row)[None], np.array([w]), quietly=True)
    low, high = ranges.bounds(schema.ranges.table[0, 0])
    assert 3 - 1e-6 <= weights[values <= low].sum() < 5.5
    assert 3 - 1e-6 <= weights[values >= high].sum() < 5.5


@pytest.mark.parametrize("model", EVERY, ids=str)
def test_a_category_or_a_feature_is_new_until_it_has_the_weight_of_one_event(model):
    model, x = taught(model.clone(), patients(100)), USUAL | {"ward": "z", "pulse": 70}
    for _ in range(10):
        assert model.unfamiliar_one(x) == {
            "ward": "'z' is a new category",
            "pulse": "a new feature",
        }
        model.learn_one(x, True, w=0.1)
    assert model.unfamiliar_one(x) == {}


def test_an_identifier_that_repeats_in_light_rows_is_still_one():
    schema = Schema()
    with pytest.warns(UserWarning, match="'visit' looks like an identifier"):  # noqa: PT031
        for row in range(1000):
            schema.learn({"visit": f"v{row // 4}"}, 0.25)


def test_patients_with_many_like_rows_raise_no_alarm():
    for seed in range(10):
        rng = random.Random(seed)
        values = [v + rng.gauss(0, 0.01) for v in gaussians(8 + seed)[seed:] for _ in range(10)]
        for n in range(10, len(values), 10):
            assert not seen(values[:n], [0.1] * n)(values[n])


@pytest.mark.filterwarnings("error")
def test_light_rows_of_a_skewed_feature_are_not_taken_for_slips():
    for seed in range(20):
        schema, values = Schema(), np.random.default_rng(seed).lognormal(size=(300, 1))
        schema.learn({"a": 1.0})
        schema.ranges.observe_many(values, np.full(300, 0.02))
        with pytest.warns(UserWarning, match="99999 is far above"):
            schema.ranges.observe(schema.read({"a": 99999}), 0.02)
