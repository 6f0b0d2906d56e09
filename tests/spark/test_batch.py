"""A fit by partition and merge equals the pooled fit."""

import random

import pytest

from online_poss import (
    AdditiveLogisticRegression,
    Coin,
    LogisticRegression,
    PiTreeClassifier,
    TableClassifier,
)
from online_poss.spark import fit
from online_poss.stream.answers import features_of

SCHEMA = "age int, ward string, `is.ill` string"


def patients():
    rng = random.Random(0)
    for i in range(3000):
        age = rng.randrange(40, 80, 5)
        label = "yes" if rng.gauss(age, 10) > 65 else "no"
        # The last ward is met in one partition alone.
        yield (
            (age if i % 9 else None),
            rng.choice("ab" if i < 2900 else "c"),
            label if i % 7 else None,
        )


@pytest.mark.parametrize(
    ("model", "tolerance"),
    [(Coin(), 0), (TableClassifier(prior=1), 0), (LogisticRegression(tol=0), 1e-6)],
)
def test_the_fit_equals_the_pooled_one(spark, model, tolerance):
    model.learn_one({"age": 50, "ward": "z"}, "yes")
    pooled, before = model.clone(include_attributes=True), model.predict_proba_one({})
    for age, ward, label in patients():
        if label:
            pooled.learn_one({"age": age, "ward": ward}, label)
    frame = spark.createDataFrame(list(patients()), SCHEMA).repartitionByRange(6, "ward", "age")
    fitted = fit(frame, model, target="is.ill")
    for x in [{"age": 60, "ward": "a"}, {"age": 75, "ward": "c"}, {"age": 50, "ward": "z"}, {}]:
        expected = pooled.predict_quadruple_one(x, "yes")
        assert fitted.predict_quadruple_one(x, "yes") == pytest.approx(
            expected, rel=0, abs=tolerance
        )
    assert model.predict_proba_one({}) == before


def test_the_additive_model_finds_a_u_across_partitions(spark):
    rng = random.Random(0)
    rows = [
        (x, rng.random() < 0.1 + 0.2 * x * x) for x in (rng.uniform(-2, 2) for _ in range(3000))
    ]
    frame = spark.createDataFrame(rows, "x double, y boolean").repartitionByRange(3, "x")
    fitted = fit(frame, AdditiveLogisticRegression(), target="y")
    risks = [fitted.predict_proba_one({"x": x})[True] for x in (-1.5, 0, 1.5)]
    assert risks == pytest.approx([0.55, 0.1, 0.55], abs=0.07)


def test_all_partitions_read_a_column_of_text_alike(spark):
    rows = [(0, "85", "30-60", "a"), (0, "60", "30-60", "b"), (1, ">90", "<30", "c")]
    frame = spark.createDataFrame(rows, "part int, egfr string, age string, y string")
    fitted = fit(frame.repartitionByRange(2, "part").drop("part"), TableClassifier(), target="y")
    kinds = {feature.name: hasattr(feature, "categories") for feature in features_of(fitted)}
    assert kinds == {"egfr": False, "age": True}
    assert fitted.predict_one({"egfr": 90, "age": "<30"}) == "c"


def test_an_empty_frame_teaches_nothing(spark):
    fitted = fit(spark.createDataFrame([], SCHEMA), LogisticRegression(), target="is.ill")
    assert fitted.predict_quadruple_one({}).epistemic == 1


@pytest.mark.parametrize(
    ("model", "message"), [(PiTreeClassifier(), "cannot be merged"), (Coin(half_life=9), "order")]
)
def test_a_model_that_needs_an_order_is_refused(spark, model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(spark.createDataFrame([], SCHEMA), model, target="is.ill")
