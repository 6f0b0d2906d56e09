import pickle

import numpy as np
import pytest
from scipy import special

from online_poss import AdditiveLogisticRegression, LogisticRegression, PiTreeClassifier, Threshold
from online_poss.features.schema import Schema
from online_poss.linear.misfit import MisfitTest
from online_poss.stream import LiveStream
from online_poss.stream.summary import summary_lines

LOGITS = {
    "straight": lambda a, b, sex: a - b + sex,
    "u": lambda a, b, sex: a * a - 1 + b,
    "product": lambda a, b, sex: a * b,
    "by sex": lambda a, b, sex: a * (3 * sex - 1.5),
}


def rows(shape, size, seed=0):
    """Synthetic cases, in which the two numbers are correlated, and one has gaps."""
    rng = np.random.default_rng(seed)
    for a, noise, sex, gap, chance in zip(
        *rng.normal(size=(2, size)).tolist(), *rng.random((3, size)).tolist(), strict=True
    ):
        b = 0.4 * a + noise
        y = "yes" if chance < special.expit(LOGITS[shape](a, b, sex < 0.5)) else "no"
        x = {"a": 140 + 5 * a, "b": b, "sex": "mf"[sex < 0.5], "c": gap if gap > 0.2 else None}
        yield x | {"y": y}


def run(model, cases, **options):
    stream, notices = LiveStream(model, target="y", **options), []
    stream.notify = notices.append
    for row in cases:
        stream.process(row)
    return stream, [notice for notice in notices if "cannot follow" in notice]


@pytest.mark.parametrize(
    ("model", "shape", "features", "remedy"),
    [
        (LogisticRegression(), "u", ["a"], "--model additive"),
        (Threshold(LogisticRegression(), risk=0.2, label="yes"), "u", ["a"], "--model additive"),
        (LogisticRegression(), "by sex", ["a", "sex"], "--model forest"),
        (AdditiveLogisticRegression(tol=0.1), "product", ["a", "b"], "--model forest"),
    ],
    ids=["curve", "wrapped", "category", "additive"],
)
def test_one_notice_names_the_features_and_the_model_that_would_serve(
    model, shape, features, remedy
):
    stream, (notice,) = run(model, rows(shape, 2000))
    (finding,) = stream.summary()["misfit"]
    assert (finding["features"], finding["message"]) == (features, notice)
    assert remedy in notice
    assert summary_lines(stream, str)["misfit"] == notice


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (LogisticRegression(), "straight"),
        (AdditiveLogisticRegression(tol=0.1), "u"),
        (PiTreeClassifier(), "u"),
    ],
    ids=str,
)
def test_a_model_that_is_right_or_not_logistic_gets_no_notice(model, shape):
    stream, notices = run(model, rows(shape, 2500))
    assert stream.summary()["misfit"] == notices == []


def test_answers_from_before_the_model_had_learned_are_not_held_against_it():
    cases = [row | {"id": i} for i, row in enumerate(rows("straight", 2500))]
    asked = [row | {"y": None} for row in cases[4:]]
    labels = [{"id": row["id"], "y": row["y"]} for row in cases[4:]]
    _, notices = run(LogisticRegression(tol=0.1), [*cases[:4], *asked, *labels], id="id")
    assert notices == []


def test_a_saved_stream_comes_to_the_same_finding():
    cases = list(rows("u", 900))
    cases[300:] = [row | {"late": i % 7} for i, row in enumerate(cases[300:])]
    whole, _ = run(LogisticRegression(), cases)
    resumed = pickle.loads(pickle.dumps(run(LogisticRegression(), cases[:310])[0]))
    for row in cases[310:]:
        resumed.process(row)
    assert resumed.summary()["misfit"] == whole.summary()["misfit"] != []


@pytest.mark.parametrize(("bend", "expected"), [(0.0, []), (1.0, [["x0"]])])
def test_a_patients_rows_count_once_even_if_their_weight_is_too_high(bend, expected):
    rng, schema = np.random.default_rng(0), Schema()
    test = MisfitTest(schema, has_curves=False)
    for patient in range(1, 800):
        x = {f"x{j}": value for j, value in enumerate(rng.normal(size=6).tolist())}
        y = rng.logistic() < x["x1"] + bend * (x["x0"] ** 2 - 1)
        schema.learn(x)
        for _ in range(20):
            test.add(x, y, special.expit(x["x1"]), 0.5, patient, patient)
    assert [finding["features"] for finding in test.findings] == expected


def test_wide_input_keeps_the_test_small():
    rng, schema = np.random.default_rng(0), Schema()
    test = MisfitTest(schema, has_curves=False)
    for event in range(1, 260):
        x = dict(enumerate(rng.normal(size=600).tolist()))
        schema.learn(x)
        test.add(x, event % 2, 0.5, 1.0, event, event)
    assert test.export()["candidates"].shape[1] == 2 * 256 + 48 * 47 // 2
    assert len(pickle.dumps(test.export())) < 400_000
