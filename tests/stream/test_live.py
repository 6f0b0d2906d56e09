"""`LiveStream`, the logic under the command and under Spark."""

import copy
import enum
import math
import pickle
import random

import numpy as np
import pytest
from river import naive_bayes, preprocessing

from online_poss import (
    Abstain,
    Coin,
    LogisticRegression,
    PiTreeRegressor,
    TableClassifier,
    datasets,
    evaluate,
)
from online_poss.storage.container import dumps, loads
from online_poss.stream import LiveStream
from online_poss.stream.held import HeldCases


def test_labels_in_any_order_teach_the_held_features_and_score_the_first_answer():
    stream = LiveStream(LogisticRegression(), target="y", id="id")
    model, rng, waiting, right = LogisticRegression(), random.Random(0), [], []
    for i, (x, y) in enumerate(datasets.ChestPain(n_samples=300, seed=1)):
        answer = stream.process({"id": i, **x})
        assert answer[:4] == (i + 1, i, model.predict_one(x), model.predict_quadruple_one(x))
        waiting.append((i, x, y, answer.prediction))
        if len(waiting) > 20:
            case, x, y, prediction = waiting.pop(rng.randrange(len(waiting)))
            assert stream.process({"id": case, "y": y, "older": not x["older"]}) is None
            model.learn_one(x, y)
            right += [prediction == y] * (prediction is not None)
    summary = stream.summary()
    assert (summary["scored"], summary["held"]) == (280, 20)
    assert summary["accuracy"] == sum(right) / len(right)
    assert summary["coverage"] == len(right) / 280


def test_an_id_teaches_once(caplog):
    stream = LiveStream(Coin(), target="y", id="id")
    for row in [{"x": 1, "y": "a"}, {"x": 1, "y": "b"}, {"y": "b"}, {"x": 1}, {"y": "b"}]:
        stream.process({"id": 7, **row})
    assert stream.model.predict_proba_one({}) == {"a": 1.0}
    assert stream.summary()["repeated"] == len(caplog.records) == 4


@pytest.mark.parametrize(
    "row",
    [
        {"id": 1, "y": "third"},
        {"id": 5, "x": "text"},
        {"id": 5, "x": math.inf, "y": "a"},
        {"y": []},
    ],
)
def test_a_refused_row_changes_nothing(row):
    stream = LiveStream(LogisticRegression(), target="y", id="id")
    for known in [{"id": 1, "x": 0.5}, {"id": 2, "x": 1, "y": "a"}, {"id": 3, "x": 2, "y": "b"}]:
        stream.process(known)
    before = dumps(stream)
    with pytest.raises((ValueError, TypeError), match=r"third|text|finite|hashable"):
        stream.process(row)
    assert dumps(stream) == before


def test_a_row_is_neither_changed_nor_relied_on():
    stream, row = LiveStream(TableClassifier(), target="y", id="id"), {"id": 0, "x": "a"}
    stream.process(row)
    assert row == {"id": 0, "x": "a"}
    row["x"] = "b"
    stream.process({"id": 0, "y": True})
    assert stream.model.predict_quadruple_one({"x": "a"}).positive > 0


@pytest.mark.parametrize(
    "model", [Abstain(LogisticRegression(), rejection_rate=0.2), PiTreeRegressor()]
)
def test_a_copy_goes_on_as_the_original(model):
    rng, rows = random.Random(0), []
    for i in range(600):
        rows += [{"id": i, "x": rng.random()}, {"id": i - 3, "y": rng.randrange(2)}]
    stream = LiveStream(model, target="y", id="id")
    for row in rows[:500]:
        stream.process(row)
    twins = [pickle.loads(pickle.dumps(stream)), copy.deepcopy(stream)]
    answers = [stream.process(row) for row in rows[500:]]
    for twin in twins:
        assert [twin.process(row) for row in rows[500:]] == answers
        assert twin.summary() == stream.summary()
        assert dumps(twin.record.export()) == dumps(stream.record.export())
        np.testing.assert_equal(twin.monitor.export(), stream.monitor.export())


def test_the_state_does_not_grow_with_the_stream():
    stream, sizes = LiveStream(Coin(), target="y", id="id", max_held=50), []
    stream.notify = lambda message: None
    for i in range(20_000):
        stream.process({"id": i, "x": 0.5, "y": True if i % 2 else None})
        if i in (1_999, 19_999):
            sizes.append(len(dumps(stream._export() | {"record": None})))
    assert sizes[1] < 1.5 * sizes[0]
    assert (stream.summary()["held"], stream.summary()["dropped"]) == (50, 9_950)


def test_a_pipeline_that_ends_in_anothers_model_is_refused():
    with pytest.raises(TypeError, match="got GaussianNB"):
        LiveStream(preprocessing.StandardScaler() | naive_bayes.GaussianNB(), target="y")


def test_held_values_come_back_as_they_were_given():
    x = {"a": 1, "b": 1.0, "c": True, "d": None, "e": "text", "f": -0.0, "g": 2**70, 3: math.nan}
    held, twin = HeldCases(1), HeldCases(1)
    held.add("first", {}, [])
    held.add(("second", 2), x, [7, math.inf, [(0.5, False), None]])
    twin.restore(loads(dumps(held.export()), "held cases"))
    for cases in (held, twin):
        assert repr(cases.get(("second", 2))) == repr((x, [7, math.inf, [(0.5, False), None]]))
        assert cases.drop_excess() == ["first"]


def test_the_least_known_cases_are_recent_and_get_their_outcomes():
    stream = LiveStream(TableClassifier(), target="y", id="id")
    for i in range(1000):
        stream.process({"id": i, "ward": "new" if i == 950 else "old"})
        stream.process({"id": i - 5, "y": i % 2})
    first, *others = stream.record.history.least_known()
    assert (first.id, first.outcome) == (950, 1)
    assert first.unfamiliar == {"ward": "'new' is a new category"}
    assert len(others) == 19
    assert min(case.event for case in others) > 750


def test_a_group_can_be_kept_from_the_model_and_groups_are_bounded():
    stream = LiveStream(TableClassifier(), target="y", id="id", group="g", group_is_feature=False)
    for i in range(60):
        stream.process({"id": i, "g": i, "x": "a"})
        assert stream.process({"id": i, "y": True}) is None
    groups = stream.summary()["groups"]
    assert (len(groups), groups[0]["scored"], groups["(others)"]["scored"]) == (51, 1, 10)
    assert stream.model.unfamiliar_one({"g": 1, "x": "a"}) == {"g": "a new feature"}
    stream.process({"id": "held", "g": 1, "x": "a"})
    stream = stream.with_options(group="x", group_is_feature=True)
    stream.process({"id": "held", "y": True})
    assert list(stream.summary()["groups"]) == ["a"]
    assert stream.model.unfamiliar_one({"g": 1, "x": "a"}) == {"g": "a new feature"}


def test_a_changed_copy_of_an_answer_or_a_step_keeps_its_other_attributes():
    stream = LiveStream(Coin(), target="y", extras=["interval"])
    stream.process({"y": True})
    *_, step = evaluate.prequential([({}, True)] * 2, Coin(), extras=["interval"])
    for said in stream.process({}), step:
        changed = said._replace(prediction=False)
        assert (changed.prediction, changed.probability) == (False, 0.75)
        assert changed.interval == said.interval is not None
        assert said._asdict()["probability"] == 0.75
        assert vars(type(said)(**said._asdict())) == vars(pickle.loads(pickle.dumps(said)))
        assert said._replace(probability=0.1).probability == 0.1


def test_options_can_be_changed_between_rows():
    stream = LiveStream(model := TableClassifier(), target="y", id="case")
    stream.learn = False
    stream.process({"case": 0, "a": "u", "y": True})
    assert model.predict_one({"a": "u"}) is None
    stream.learn, stream.extras, stream.max_held = True, ["interval"], 1
    answers = [stream.process({"case": case, "a": "u"}) for case in (1, 2)]
    assert (answers[0].interval.upper, stream.summary()["dropped"]) == (1, 1)
    stream.process({"case": 2, "y": True})
    assert model.predict_one({"a": "u"}) is True


def test_a_test_that_is_named_like_the_id_does_not_replace_it():
    keys = {"target": "y", "id": "case", "patient": "p", "long": ("test", "value")}
    stream = LiveStream(TableClassifier(), outcome="row", **keys)
    assert stream.process({"case": "A", "p": 1, "test": "case", "value": 7.0}).id == "A"


class Trade(enum.Enum):
    export, restore = 1, 2


def test_a_label_is_not_taken_for_a_part_of_the_state():
    stream = LiveStream(Coin(), target="y")
    stream.process({"y": Trade.export})
    assert copy.deepcopy(stream).model.predict_one({}) is Trade.export
