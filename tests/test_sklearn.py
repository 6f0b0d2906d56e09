"""Our classifiers under scikit-learn."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import active, compose
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from online_poss import (
    Abstain,
    Coin,
    LogisticRegression,
    Pairwise,
    PiTreeClassifier,
    PiTreeRegressor,
    SparseLogisticRegression,
    TableClassifier,
    Threshold,
)
from online_poss.sklearn import Classifier
from tests.streams import patients, taught

STREAM = patients(200)
X, Y = pd.DataFrame(x for x, _ in STREAM), np.array([y for _, y in STREAM])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model", [LogisticRegression(), PiTreeClassifier(), SparseLogisticRegression()], ids=str
)
def test_it_passes_the_estimator_checks(model):
    check_estimator(Classifier(model))


@pytest.mark.parametrize("frame", [X, pl.DataFrame([x for x, _ in STREAM]), X.to_numpy()])
def test_partial_fit_gives_the_results_of_the_stream_with_text_and_gaps(frame):
    classifier, model = Classifier(LogisticRegression(tol=0)), LogisticRegression(tol=0)
    classifier.partial_fit(frame[:50], Y[:50]).partial_fit(frame[50:], Y[50:])
    expected = [taught(model, STREAM).predict_quadruple_one(STREAM[0][0], threshold=0.2)]
    assert classifier.predict_quadruple(frame[:1], threshold=0.2) == pytest.approx(
        np.array(expected)
    )
    fitted = classifier.fit(frame, Y).predict_quadruple(frame[:1], threshold=0.2)
    assert fitted == pytest.approx(np.array(expected), abs=1e-5)


def test_fit_keeps_the_order_for_a_model_that_forgets():
    classifier = Classifier(Abstain(Coin(half_life=3))).fit([[0]] * 100, [0] * 80 + [1] * 20)
    assert classifier.predict([[0]]).tolist() == [1]


def test_it_is_cross_validated_in_a_pipeline_on_rows_sorted_by_label():
    pipeline = make_pipeline(StandardScaler(), Classifier(Pairwise(LogisticRegression())))
    assert cross_val_score(pipeline, *load_iris(return_X_y=True), cv=3).mean() > 0.9


def test_a_grid_search_reaches_options_through_wrappers_and_pipelines():
    template = Threshold(compose.Discard("ward") | LogisticRegression(), risk=0.5)
    grid = {"model__risk": [0.5, 0.001], "model__model__LogisticRegression__l2": [1e9, 1]}
    best = GridSearchCV(Classifier(template), grid, cv=2).fit(X, Y).best_estimator_.model_
    assert (best.risk, best.model[-1].l2) == (0.5, 1)
    assert template.predict_quadruple_one({}).epistemic == 1
    with pytest.raises(ValueError, match="'model__l3' is not one of"):
        Classifier(template).set_params(model__l3=1)


def test_an_abstention_is_none_and_a_class_not_yet_met_has_no_probability():
    classifier = Classifier(Abstain(TableClassifier()))
    classifier.partial_fit([[1], [2]] * 9, ["a", "c"] * 9, classes=["a", "b", "c"])
    assert classifier.predict([[1], [3]]).tolist() == ["a", None]
    assert classifier.predict_proba([[1]]) == pytest.approx(np.array([[0.95, 0, 0.05]]))


def test_a_regressor_is_refused():
    with pytest.raises(TypeError, match="must be a classifier"):
        Classifier(PiTreeRegressor()).fit(X, Y)


@pytest.mark.parametrize("rows", [[[50, "m"], [None, "f"]], np.array([["m"], ["f"]])])
def test_lists_and_arrays_may_hold_text(rows):
    assert Classifier(TableClassifier()).fit(rows, [0, 1]).predict(rows).tolist() == [0, 1]


def test_the_model_inside_rivers_sampler_answers():
    sampled = Classifier(active.EntropySampler(LogisticRegression())).partial_fit(X, Y)
    plain = Classifier(LogisticRegression()).partial_fit(X, Y)
    assert sampled.predict_proba(X) == pytest.approx(plain.predict_proba(X))
