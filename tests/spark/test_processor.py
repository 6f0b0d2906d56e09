"""The executor's work on one key, with a stand-in for Spark's state. These tests need no Java."""

import math
import random
from unittest import mock

import pytest
from river import compose, feature_extraction, stats

from online_poss import LogisticRegression, TableClassifier, datasets
from online_poss.spark import predict_stream
from online_poss.spark.processor import Layout, Processor
from online_poss.stream import LiveStream


def run(stream, inputs, batches, state=None):
    """Each row of a batch is its sequence number, and then its inputs."""
    processor = Processor(stream, Layout(["key"], "seq", inputs, [], None))
    processor.init(handle := mock.Mock())
    store, rows = handle.getValueState(), []
    for batch in batches:
        store.get.return_value = state
        rows += processor.handleInputRows(("A",), iter(batch), None)
        (state,) = store.update.call_args.args
    return rows, state


def test_a_case_whose_target_is_nan_comes_before_its_label():
    stream = LiveStream(TableClassifier(), target="y", id="visit")
    rows = [(1, None, 1.0, 7), (1, True, math.nan, 7), (2, True, None, 8)]
    answers, _ = run(stream, ["fever", "y", "visit"], [rows])
    assert [(a.id, a.prediction, a.notice) for a in answers] == [(7, None, None), (8, 1.0, None)]


def test_a_measurement_comes_before_the_row_that_ends_its_stay():
    stream = LiveStream(TableClassifier(), target="y", patient="who")
    rows = [(1, None, True, "a"), (1, True, True, "a"), (2, True, None, "b")]
    answers, _ = run(stream, ["fever", "y", "who"], [rows])
    assert [(a.patient, a.prediction, a.notice) for a in answers] == [
        ("a", None, None),
        ("b", True, None),
    ]


@pytest.mark.parametrize("options", [{}, {"horizon": 6}, {"outcome": "row"}])
def test_stays_that_span_batches_get_the_answers_of_one_process(options):
    def make():
        names = {"target": "y", "patient": "patient", "time": "hour"}
        return LiveStream(LogisticRegression(), **names, **options)

    events = [x | {"y": y} for x, y in datasets.Ward(n_stays=40, beds=8, seed=0)]
    inputs = sorted({name for event in events for name in event})
    rows = [(i, *map(event.get, inputs)) for i, event in enumerate(events)]
    batches = [rows[i : i + 150] for i in range(0, len(rows), 150)]
    answers, _ = run(make(), inputs, [random.Random(0).sample(b, len(b)) for b in batches])
    stream = make()
    expected = filter(None, (stream.process({n: e.get(n) for n in inputs}) for e in events))
    assert [tuple(row)[2:-1] for row in answers if row.event] == [
        (a.event, a.patient, a.time, a.prediction, *a.uncertainty) for a in expected
    ]


def test_an_empty_list_of_keys_is_refused_before_the_query_starts():
    with pytest.raises(ValueError, match="add a constant one"):
        predict_stream(mock.Mock(), TableClassifier(), key=[], sequence="seq", target="y")


def test_a_checkpoint_without_patients_refuses_a_query_with_them():
    _, state = run(LiveStream(TableClassifier(), target="y"), ["y"], [[(1, True)]])
    stream = LiveStream(TableClassifier(), target="y", patient="who")
    with pytest.raises(ValueError, match="began with patient=None, and cannot go on with patient="):
        run(stream, ["y", "who"], [[(2, True, "a")]], state)


def test_a_pipeline_keeps_what_its_steps_learned_between_batches():
    steps = feature_extraction.Agg("pulse", "ward", stats.Mean()) + compose.Select("pulse")
    stream = LiveStream(steps | LogisticRegression(), target="y")
    rows, inputs = (
        [(i, i % 7 + 0.5, "ab"[i % 2], i % 7 > 3) for i in range(40)],
        ["pulse", "ward", "y"],
    )
    assert run(stream, inputs, [rows[:15], rows[15:]])[0] == run(stream, inputs, [rows])[0]
