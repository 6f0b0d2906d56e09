from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from river import (
    active,
    bandit,
    compat,
    compose,
    drift,
    ensemble,
    evaluate,
    imblearn,
    linear_model,
    metrics,
    model_selection,
    multiclass,
    preprocessing,
)
from sklearn.model_selection import cross_val_score

from online_poss import (
    Abstain,
    Coin,
    EpistemicSampler,
    LogisticRegression,
    PiTreeClassifier,
    PiTreeRegressor,
    TableClassifier,
    Threshold,
    predict_interval_one,
    predict_quadruple_one,
    unfamiliar_one,
)
from online_poss.decision.late import receipt_of, teach
from tests.streams import blobs, taught

STREAM = [({name: round(v) for name, v in x.items()}, y == "a") for x, y in blobs(400, labels="ab")]
X = {"u": 1, "v": 2}
each_model = pytest.mark.parametrize(
    "model", [TableClassifier(), LogisticRegression(), PiTreeClassifier()], ids=str
)


def double(x):
    return {name: 2 * value for name, value in x.items()}


def test_passes_through_nested_pipelines_and_wrappers():
    bare = taught(LogisticRegression(), [(double({"u": x["u"]}), y) for x, y in STREAM])
    inner = compose.Pipeline(double, compose.Pipeline(compose.Select("u"), LogisticRegression()))
    nested = compose.Select("u", "v") | Abstain(active.EntropySampler(inner))
    taught(nested, STREAM)
    assert predict_quadruple_one(nested, X, False) == bare.predict_quadruple_one({"u": 2}, False)


def test_follows_the_model_that_drift_retraining_swaps_in():
    model = drift.DriftRetrainingClassifier(Coin(), drift.binary.DDM(), train_in_background=False)
    taught(model, [({}, i % 10 > 0) for i in range(1000)] + [({}, False)] * 200)
    assert predict_quadruple_one(model, {}).negative > 0.9


def test_follows_the_best_model_of_a_selection():
    models = [Coin(), LogisticRegression()]
    selection = model_selection.SuccessiveHalvingClassifier(models, metrics.Accuracy(), budget=400)
    taught(selection, STREAM)
    assert predict_quadruple_one(selection, X) == models[1].predict_quadruple_one(X)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (ensemble.BaggingClassifier(Coin()), "no one model"),
        (ensemble.VotingClassifier([Coin(), Coin()]), "no one model"),
        (compose.Select("u") | multiclass.OneVsRestClassifier(Coin()), "no one model"),
        (imblearn.RandomOverSampler(Coin(), {True: 0.5, False: 0.5}), "resampling"),
        (linear_model.LogisticRegression(), "not a model of online_poss"),
    ],
)
def test_refuses_what_it_cannot_unwrap_soundly(model, reason):
    with pytest.raises(TypeError, match=reason):
        predict_quadruple_one(model, X)
    with pytest.raises(TypeError, match=reason):
        Abstain(model)


@each_model
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: ensemble.BaggingClassifier(model, n_models=3, seed=0),
        lambda model: ensemble.AdaBoostClassifier(model, n_models=3, seed=0),
        lambda model: drift.DriftRetrainingClassifier(model),
        lambda model: multiclass.OneVsRestClassifier(model),
        lambda model: model_selection.SuccessiveHalvingClassifier(
            [Coin(), model], metrics.Accuracy(), budget=400
        ),
    ],
)
def test_learns_inside_river_with_late_labels(model, wrap):
    score = evaluate.progressive_val_score(
        STREAM, wrap(model.clone()), metrics.Accuracy(), delay=10
    )
    assert score.get() > 0.8


@each_model
def test_works_behind_a_running_scaler(model):
    pipeline = taught(preprocessing.StandardScaler() | model.clone(), STREAM)
    assert sum(predict_quadruple_one(pipeline, X)) == pytest.approx(1)


@each_model
def test_works_in_scikit_learn(model):
    rows, labels = np.array([[x["u"], x["v"]] for x, _ in STREAM]), ["ab"[y] for _, y in STREAM]
    scores = cross_val_score(compat.convert_river_to_sklearn(model), rows, np.array(labels), cv=2)
    assert scores.mean() > 0.85


def test_a_bandit_has_a_quadruple_before_its_first_pull():
    model = model_selection.BanditClassifier(
        [Coin(), Coin()], metrics.Accuracy(), bandit.EpsilonGreedy(0.1)
    )
    assert predict_quadruple_one(model, X) == (0, 0, 0, 1)


WRAPPERS = {
    "abstain": Abstain,
    "rate": lambda model: Abstain(model, rejection_rate=0.1),
    "error": lambda model: Abstain(model, max_error=0.2),
    "sensitivity": lambda model: Threshold(model, sensitivity=0.9),
    "triage": lambda model: Abstain(Threshold(model, sensitivity=0.9), max_error=0.2),
    "twice": lambda model: Abstain(compose.Select("u", "v") | Abstain(model)),
    "sampler": lambda model: EpistemicSampler(Abstain(model, max_error=0.2)),
}
each_wrapper = pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)


@each_wrapper
def test_thresholds_intervals_and_reasons_pass_through(wrap):
    table = TableClassifier()
    model = taught(compose.Select("u", "v") | wrap(compose.Pipeline(double, table)), STREAM)
    x, wild = STREAM[0][0], {"u": 9999, "v": 0}
    assert predict_quadruple_one(model, x, False, threshold=0.1) == (
        table.predict_quadruple_one(double(x), False, threshold=0.1)
    )
    assert predict_interval_one(model, x, level=0.8) == (
        table.predict_interval_one(double(x), level=0.8)
    )
    assert unfamiliar_one(model, wild) == table.unfamiliar_one(double(wild)) != {}


def test_a_regressors_threshold_is_a_value_of_the_target():
    model = taught(compose.Select("u") | PiTreeRegressor(), [({"u": 1}, y) for y in range(30)])
    expected = model[-1].predict_quadruple_one({"u": 1}, 20)
    assert predict_quadruple_one(model, X, 20) == expected
    assert predict_quadruple_one(model, X, threshold=20) == expected


@each_wrapper
@pytest.mark.parametrize("method", ["predict_one", "predict_proba_one"])
def test_transformers_learn_once_during_each_prediction(wrap, method):
    scaler = preprocessing.StandardScaler()
    model = wrap(scaler | Coin())
    with compose.learn_during_predict():
        for x, y in STREAM[:50]:
            getattr(model, method)(x)
            predict_quadruple_one(model, x)
            teach(model, x, y, receipt_of(model, x))
    assert scaler.counts["u"] == 50


@each_wrapper
def test_threads_lose_no_case(wrap):
    coin = Coin()
    model = wrap(compose.Select("u") | coin)

    def work(_):
        for x, y in STREAM:
            model.predict_one(x)
            model.learn_one(x, y)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert coin.predict_quadruple_one({}) == taught(Coin(), STREAM * 3).predict_quadruple_one({})


def test_an_event_may_be_whatever_the_first_step_reads():
    table = TableClassifier()
    model = Abstain(compose.FuncTransformer(lambda text: {"length": len(text)}) | table)
    taught(model, [("short", True), ("much longer", False)] * 10)
    assert model.predict_one("brief") is True
    assert unfamiliar_one(model, "brief") == {}
