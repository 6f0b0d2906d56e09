"""What every classifier promises."""

import copy
import itertools
import math
import pickle
import random
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import checks

from online_poss import (
    Abstain,
    Adaptive,
    AdditiveLogisticRegression,
    Coin,
    EpistemicSampler,
    LogisticRegression,
    Pairwise,
    PiForestClassifier,
    PiKNNClassifier,
    PiTreeClassifier,
    SparseLogisticRegression,
    TableClassifier,
)
from tests.streams import patients, taught

READERS = [
    TableClassifier(),
    TableClassifier(half_life=30),
    LogisticRegression(),
    LogisticRegression(half_life=30),
    AdditiveLogisticRegression(),
    PiKNNClassifier(),
    PiTreeClassifier(),
    PiForestClassifier(n_models=3, seed=0),
    Pairwise(LogisticRegression()),
    Abstain(LogisticRegression(), rejection_rate=0.3),
    Adaptive(PiTreeClassifier()),
]
MODELS = [Coin(), Coin(half_life=30), LogisticRegression(max_size=0.005), *READERS]


def coarse(size, seed=0):
    """Events that recur, so that a table learns something too."""
    return [
        (x | {"age": round(x["age"], -1), "marker": x["marker"] and int(x["marker"] > 0.001)}, y)
        for x, y in patients(size, seed)
    ]


STREAM = coarse(200)
QUERIES = [x for x, _ in coarse(25, seed=1)]


@pytest.fixture(params=MODELS, ids=str)
def model(request):
    return request.param.clone()


@pytest.fixture(params=READERS, ids=str)
def reader(request):
    """A model that looks at x."""
    return request.param.clone()


def answers(model, queries=QUERIES):
    return [
        (model.predict_one(x), model.predict_proba_one(x), model.predict_quadruple_one(x))
        for x in queries
    ]


@pytest.mark.parametrize(
    "model",
    [
        Coin(),
        TableClassifier(),
        LogisticRegression(),
        AdditiveLogisticRegression(),
        PiKNNClassifier(),
        PiTreeClassifier(),
        PiForestClassifier(n_models=3, seed=0),
        Abstain(Coin()),
        Pairwise(TableClassifier()),
        EpistemicSampler(Coin()),
    ],
    ids=str,
)
def test_passes_all_of_rivers_checks(model):
    assert not model._unit_test_skips()
    checks.check_estimator(model)


def test_river_measures_the_model_and_not_the_compiler(model):
    answers(taught(model, STREAM[:50]))
    assert model._raw_memory_usage < 2**20


def test_knows_nothing_at_first(model):
    assert model.predict_quadruple_one(QUERIES[0]) == (0, 0, 0, 1)
    assert model.predict_quadruple_one(QUERIES[0], "any") == (0, 0, 0, 1)
    assert model.predict_one(QUERIES[0]) is None
    assert model.predict_set_one(QUERIES[0]) == set()


def test_answers_are_coherent(model):
    for x, y in STREAM:
        model.learn_one(x, y)
        q, against = model.predict_quadruple_one(x), model.predict_quadruple_one(x, False)
        assert min(q) >= 0
        assert sum(q) == pytest.approx(1)
        assert against == pytest.approx((q.negative, q.positive, q.aleatoric, q.epistemic))
        assert model.predict_preferences_one(x)[True, False] == pytest.approx(q)
        assert all(0 < p < 1 for p in model.predict_proba_one(x).values())
        if (prediction := model.predict_one(x)) is not None:
            assert (q.negative if prediction else q.positive) == 0
            assert prediction in model.predict_set_one(x)


def test_thresholds_and_intervals_are_coherent(model):
    assert model.predict_quadruple_one(QUERIES[0], threshold=0.1) == (0, 0, 0, 1)
    assert model.predict_interval_one(QUERIES[0]).width == 1
    taught(model, STREAM)
    thresholds = 0.001, 0.05, 0.5, 0.9, 0.999
    for x in QUERIES[:5]:
        rising = [model.predict_quadruple_one(x, threshold=t) for t in thresholds]
        assert all(np.diff([q.positive - q.negative for q in rising]) < 0.01)
        q = model.predict_quadruple_one(x, False, threshold=0.95)
        assert rising[1] == pytest.approx((q.negative, q.positive, *q[2:]), abs=0.01)
        narrow, wide = (model.predict_interval_one(x, level=level) for level in (0.5, 0.99))
        assert 0 <= wide.lower <= narrow.lower < narrow.upper <= wide.upper <= 1
    many = model.predict_quadruple_many(pd.DataFrame(QUERIES[:5]), threshold=0.05)
    assert tuple(many.iloc[-1]) == pytest.approx(rising[1])
    with pytest.raises(ValueError, match="threshold must be a number in"):
        model.predict_quadruple_one(x, threshold=5)


def test_all_forms_of_missing_are_alike_and_are_not_zero(reader):
    def spelled(x, missing):
        return {name: missing if value is None else value for name, value in x.items()}

    expected = answers(taught(reader.clone(), STREAM))
    for missing in (math.nan, np.float32("nan"), pd.NA, pd.NaT):
        other = taught(reader.clone(), [(spelled(x, missing), y) for x, y in STREAM])
        assert answers(other, [spelled(x, missing) for x in QUERIES]) == expected
    absent = [({name: v for name, v in x.items() if v is not None}, y) for x, y in STREAM]
    assert answers(taught(reader.clone(), absent)) == expected
    taught(reader, [({"a": 0}, False), ({"a": None}, True), ({"a": 1}, False)] * 40)
    assert (reader.predict_one({"a": 0}), reader.predict_one({})) == (False, True)


def test_numpy_scalars_and_key_order_change_nothing(reader):
    rng = random.Random(0)

    def disguised(x):
        return {k: v if v is None else np.array([v])[0] for k, v in rng.sample(list(x.items()), 4)}

    other = taught(reader.clone(), [(disguised(x), np.bool_(y)) for x, y in STREAM])
    assert answers(other, map(disguised, QUERIES)) == answers(taught(reader, STREAM))


def test_any_hashable_names_and_labels(reader):
    labels = ("x", 1), frozenset("ab")
    taught(reader, [({0: i % 2, ("a", 1): "c", "b": 2.5}, labels[i % 2]) for i in range(60)])
    assert reader.predict_one({0: 1, ("a", 1): "c", "b": 2.5}) == labels[1]


@pytest.mark.parametrize("value", [math.inf, -math.inf, 10**400, [1], np.ones(2), "high", {}, 1j])
def test_a_bad_value_is_named_and_changes_nothing(reader, value):
    taught(reader, STREAM[:30])
    before, x = pickle.dumps(reader), {"new": "a"} | STREAM[0][0] | {"age": value}
    for event in (x, STREAM[0][0] | {"age": value}):
        for call in (reader.predict_quadruple_one, lambda event: reader.learn_one(event, True)):
            with pytest.raises((TypeError, ValueError), match="'age'"):
                call(event)
    assert pickle.dumps(reader) == before


@pytest.mark.parametrize(
    ("y", "w"), [(None, 1), (math.nan, 1), (pd.NA, 1), ([1], 1), (1, -1), (1, math.inf), (1, "2")]
)
def test_a_bad_label_or_weight_changes_nothing(model, y, w):
    before = pickle.dumps(taught(model, STREAM[:30]))
    with pytest.raises((TypeError, ValueError), match=r"label y|weight w"):
        model.learn_one({"new": 1}, y, w=w)
    assert pickle.dumps(model) == before


def test_a_weight_of_zero_changes_nothing(model):
    before = pickle.dumps(taught(model, [({"a": 1}, "p")]))
    model.learn_one({"new": 1}, "q", w=0)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("model", [Coin(), TableClassifier(), LogisticRegression(tol=0)], ids=str)
def test_a_weight_of_two_is_the_row_twice(model):
    twice, weighted = taught(model.clone(), STREAM + STREAM), model.clone()
    for x, y in STREAM:
        weighted.learn_one(x, y, w=2)
    for x in QUERIES:
        assert weighted.predict_quadruple_one(x) == pytest.approx(
            twice.predict_quadruple_one(x), abs=1e-6
        )


def test_predictions_change_no_later_result(model):
    quiet = taught(model.clone(), STREAM)
    for x, y in STREAM:
        answers(model, [{"new": 1, "ward": "new"}, x])
        model.learn_one(x, y)
    assert answers(model) == answers(quiet)


def test_the_sign_of_zero_changes_nothing(reader):
    taught(reader, [({"a": zero, "b": 1}, True) for zero in (0.0, -0.0)] * 5)
    events = [{"a": 0.0, "b": 1}, {"a": 1.0, "b": 1}, {"a": -0.0, "b": 1}]
    plus, _, minus = answers(reader, events)
    assert plus == minus
    assert plus[2].epistemic < 0.1


def test_an_event_that_is_edited_after_a_prediction_is_read_again(reader):
    expected, x = taught(reader.clone(), STREAM), {}
    for event, y in STREAM:
        reader.predict_one(x)
        x.update(event)
        reader.learn_one(x, y)
    assert answers(reader) == answers(expected)


@pytest.mark.parametrize("model", [*READERS, SparseLogisticRegression(), Adaptive(seed=0)], ids=str)
@pytest.mark.parametrize("in_place", [False, True])
def test_a_value_is_not_taken_for_an_equal_one_that_came_just_before(model, in_place):
    model, x = taught(model.clone(), [({"a": 0.1}, True), ({"a": 1.0}, False)] * 10), {}

    def event(value):
        x["a"] = value
        return x if in_place else x.copy()

    for before, value in itertools.permutations([0.1, np.float32(0.1)]):
        expected = copy.deepcopy(model).predict_proba_one({"a": value})
        model.predict_proba_one(event(before))
        assert model.predict_proba_one(event(value)) == expected
    model.predict_one(event(1.0))
    with pytest.raises(TypeError, match="'a'"):
        model.predict_one(event(np.ones(1)))


@pytest.mark.parametrize("cut", [0, 1, 77])
def test_a_copy_goes_on_exactly_as_the_original(model, cut):
    taught(model, STREAM[:cut])
    copies = [pickle.loads(pickle.dumps(model)), copy.deepcopy(model)]
    copies.append(model.clone(include_attributes=True))
    expected = answers(taught(model, STREAM[cut:]))
    assert all(answers(taught(other, STREAM[cut:])) == expected for other in copies)


def test_an_identifier_gets_one_warning_and_does_no_harm(reader):
    stream = [({"id": f"p{i}", "flag": i % 2}, i % 2 == 1) for i in range(500)]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        taught(reader, stream)
    assert ["'id' looks like an identifier" in str(w.message) for w in caught] == [True]
    assert caught[0].filename.endswith("streams.py")
    assert reader.predict_quadruple_one({"id": "new", "flag": 1}).positive > 0.8


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
def test_frames_give_the_results_of_the_row_loop(model, library):
    def frame(events):
        names = dict.fromkeys(name for x in events for name in x)
        return library.DataFrame({name: [x.get(name) for x in events] for name in names})

    stream = STREAM + [(x | {"late": i % 3 or None}, y) for i, (x, y) in enumerate(coarse(150, 2))]
    weights = [(0, 1, 1, 2.5)[i % 4] for i in range(len(stream))]
    looped = model.clone()
    for (x, y), w in zip(stream, weights, strict=True):
        looped.learn_one(x, "ill" if y else "well", w=w)
    labels = library.Series(["ill" if y else "well" for _, y in stream])
    model.learn_many(frame([x for x, _ in stream]), labels, w=weights)
    queries = [*QUERIES, {"ward": "new"}, QUERIES[0] | {"unknown": 1}]
    assert answers(model, queries) == answers(looped, queries)

    X = frame(queries)
    predictions, probabilities, quadruples = zip(*answers(looped, queries), strict=True)
    assert [None if pd.isna(p) else p for p in model.predict_many(X)] == list(predictions)
    found = model.predict_proba_many(X)
    assert isinstance(found, library.DataFrame)
    assert list(found["ill"]) == pytest.approx([p["ill"] for p in probabilities], abs=1e-12)
    assert model.predict_quadruple_many(X).to_numpy() == pytest.approx(
        np.array(quadruples), abs=1e-12
    )
    assert len(model.predict_quadruple_many(X[:0])) == len(model.predict_many(X[:0])) == 0


def test_one_bad_row_refuses_the_whole_frame(reader):
    before = pickle.dumps(reader)
    for column, labels in [
        ([1, 2, math.inf], "aba"),
        ([1, 2, "x"], "aba"),
        ([1, 2, 3], ["a", "b", None]),
    ]:
        with pytest.raises(ValueError, match=r"'size'|label"):
            reader.learn_many(pd.DataFrame({"size": column}), list(labels))
    assert pickle.dumps(reader) == before


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Coin(prior=-1), r"prior must be a number in \[0"),
        (lambda: Coin(prior={"a": math.nan}), r"prior\['a'\]"),
        (lambda: Coin(half_life=0), r"half_life must be a number in \(0, inf\), or None"),
        (lambda: TableClassifier(max_cells=0.5), "max_cells must be an integer of at least 1"),
        (lambda: LogisticRegression(l2=-1), "l2"),
        (lambda: LogisticRegression(tol="0"), "tol"),
        (lambda: LogisticRegression(solver="sgd"), "'newton', 'cma'"),
        (lambda: LogisticRegression(max_size=math.inf), "max_size"),
        (lambda: LogisticRegression(nominal_attributes="age"), "a list of names"),
        (lambda: Abstain(Coin(), rejection_rate=10), r"\[0, 1\]"),
        (lambda: EpistemicSampler(Coin(), budget=True), r"\[0, 1\]"),
    ],
)
def test_a_bad_option_is_refused_with_its_range(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_weighted_categories_are_no_identifier(reader):
    X = pd.DataFrame({"zip": [f"z{i}" for i in range(220)]})
    with warnings.catch_warnings(action="error"):
        reader.learn_many(X[:210], [i % 2 == 0 for i in range(210)], w=50)
        for value in X["zip"][210:]:
            reader.learn_one({"zip": value}, True, w=50)
    new, known = (reader.predict_quadruple_one({"zip": value}) for value in ("new", "z218"))
    assert new.epistemic > known.epistemic


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
@pytest.mark.parametrize("labels", [(1, 2), ("a", 1), ((1, 2), (3, 4))])
def test_predicted_labels_keep_their_type(library, labels):
    model = taught(Abstain(TableClassifier()), [({"x": i}, y) for i, y in enumerate(labels)])
    found = list(model.predict_many(library.DataFrame({"x": [0, 1, 2]})))
    assert [(y, type(y)) for y in found] == [(y, type(y)) for y in (*labels, None)]


def test_takes_pandas_bins_and_categoricals():
    X, model = pd.DataFrame({"age": pd.cut([20, 30, 70], [0, 50, 100])}), TableClassifier()
    model.learn_many(X, pd.Categorical(["young", "young", "old"]))
    assert list(model.predict_many(X)) == ["young", "young", "old"]
