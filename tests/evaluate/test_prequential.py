import datetime
import math

import pytest
from river import compose, metrics
from river import evaluate as river_evaluate

from online_poss import (
    Abstain,
    Coin,
    EpistemicSampler,
    LogisticRegression,
    TableClassifier,
    evaluate,
)
from tests.streams import patients


@pytest.mark.parametrize("delay", [None, 25])
def test_accuracy_is_rivers_and_coverage_counts_the_abstentions(delay):
    model = Abstain(LogisticRegression())
    run = evaluate.prequential(patients(300), model.clone(), delay=delay)
    steps = list(run)
    rivers = river_evaluate.progressive_val_score(
        patients(300), model, metrics.Accuracy(), delay=delay
    )
    assert run.accuracy == pytest.approx(rivers.get())
    assert run.coverage == sum(step.prediction is not None for step in steps) / 300 < 0.7
    assert "coverage" in repr(run)


def test_answers_come_from_before_the_label():
    stream = [({"day": day, "wait": wait}, True) for day, wait in [(0, 5), (1, 1), (3, 1), (9, 1)]]
    steps = list(evaluate.prequential(stream, Coin(), moment="day", delay="wait"))
    assert [step.event for step in steps] == [1, 2, 0, 3]
    assert [step.quadruple.epistemic for step in steps[:3]] == pytest.approx([1, 1 / 3, 1])


def test_takes_weights_and_events_without_a_label():
    arguments, coin = {"w": 9}, Coin()
    run = evaluate.prequential([({}, None), ({}, True, arguments), ({}, math.nan)], coin)
    assert [step.correct for step in run] == [None] * 3
    assert coin.predict_proba_one({})[True] == 0.95
    assert arguments == {"w": 9}
    assert run.coverage == 0


def test_an_active_learner_gets_only_the_labels_it_asks_for():
    coin = Coin()
    evaluate.prequential([({}, True)] * 100, EpistemicSampler(coin, budget=0.01)).finish()
    assert coin.predict_quadruple_one({}).epistemic == pytest.approx(1 / 3)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_converts_to_a_frame(library, capsys):
    run = evaluate.prequential([({}, "a"), ({}, "b")], Coin(), label="b", progress=True)
    frame = run.to_dataframe(library)
    assert list(frame["negative"]) == pytest.approx([0, 2 / 3])
    printed = capsys.readouterr()
    assert "100%" in printed.err
    assert not printed.out


def test_a_delay_may_depend_on_the_label():
    run = evaluate.prequential([({}, True), ({}, False)], Coin(), delay=lambda x, y: 5 if y else 1)
    assert [step.event for step in run] == [1, 0]


def timed(count):
    start = datetime.datetime(2024, 1, 1)
    for i, (x, y) in enumerate(patients(count)):
        yield x | {"t": start + datetime.timedelta(hours=i), "wait": datetime.timedelta(hours=9)}, y


@pytest.mark.parametrize("moment", ["t", lambda x: x["t"]])
def test_a_date_that_is_the_moment_is_not_a_feature(moment):
    steps = list(evaluate.prequential(timed(60), LogisticRegression(), moment=moment, delay="wait"))
    plain = evaluate.prequential(patients(60), LogisticRegression(), delay=9)
    assert [step.quadruple for step in steps] == [step.quadruple for step in plain]
    assert "t" in steps[0].x


def test_a_pipeline_that_reads_the_moment_still_gets_it():
    table = TableClassifier()
    model = compose.FuncTransformer(lambda x: {"night": x["t"].hour < 6}) | table
    evaluate.prequential(timed(60), model, moment="t", delay="wait").finish()
    assert table.predict_quadruple_one({"night": True}).epistemic < 0.5
