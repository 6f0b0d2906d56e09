import copy
import pickle
import random

import pandas as pd
import pytest
from river import checks

from online_poss import Adaptive, Chart, Coin, LogisticRegression, Pairwise, predict_quadruple_one
from online_poss.storage.container import dumps, loads
from online_poss.stream import LiveStream


def scrambled_rows():
    rng = random.Random(0)
    rows = [
        {
            "p": p,
            "t": t,
            "a": rng.choice([None, rng.gauss(0, 1)]),
            "b": rng.choice(["x", "y", None]),
        }
        for p in range(5)
        for t in range(12)
    ]
    rng.shuffle(rows)
    return rows


def test_charts_are_those_of_pandas_in_any_order_and_in_wide_and_long_form():
    rows, chart = scrambled_rows(), Chart("p", time="t")
    wide = LiveStream(Coin(), target="y", patient="p", time="t")
    long = LiveStream(Coin(), target="y", patient="p", time="t", long=("test", "value"))
    for row in rows:
        chart.learn_one(row)
        wide.process(row)
        for name in "ab":
            long.process({"p": row["p"], "t": row["t"], "test": name, "value": row[name]})
    for p, own in pd.DataFrame(rows).sort_values("t").groupby("p"):
        expected = {**own.ffill().iloc[-1][["a", "b"]], "a (mean)": own["a"].mean()}
        found = [{stay.patient: stay.chart for stay in s.stays()}[p] for s in (wide, long)]
        assert [*found, chart.transform_one({"p": p})] == [pytest.approx(expected)] * 3


def test_a_pipeline_learns_the_chart_that_it_was_asked_about():
    pipeline, model = Chart("p", time="t") | LogisticRegression(), LogisticRegression()
    for i, row in enumerate(scrambled_rows()):
        x = pipeline[0].transform_one(row)
        assert predict_quadruple_one(pipeline, row) == model.predict_quadruple_one(x)
        pipeline.learn_one(row, i % 3 == 0)
        model.learn_one(x, i % 3 == 0)


def test_copies_go_on_alike_and_a_refused_row_changes_nothing():
    chart = Chart("p", time="t")
    chart.learn_one({"p": 1, "t": "2024-01-01 10:00", "a": 1})
    saved = dumps(chart)
    with pytest.raises(ValueError, match="'a' is numeric"):
        chart.learn_one({"p": 2, "t": "2024-01-01 11:00", "new": 1, "a": "high"})
    assert dumps(chart) == saved
    for twin in loads(saved, "a chart"), pickle.loads(pickle.dumps(chart)), copy.copy(chart):
        assert twin.transform_one({"p": 1, "t": "2024-01-01 9:00", "a": 3}) == {
            "a": 1,
            "a (mean)": 2,
        }


def test_it_passes_rivers_checks():
    checks.check_estimator(Chart("patient"))


def test_a_wrong_value_stays_out_of_the_mean_and_a_code_has_none():
    model = LogisticRegression(nominal_attributes=["unit"])
    for i in range(100):
        model.learn_one({"pulse": 60 + i % 40, "pulse (mean)": 60 + i % 40, "unit": i % 3}, i % 2)
    stream = LiveStream(model, target="y", patient="p")
    answers = [stream.process({"p": 1, "pulse": pulse, "unit": 2}) for pulse in (70, 9999, 80)]
    assert [answer.uncertainty.epistemic > 0.99 for answer in answers] == [False, True, False]
    assert stream.stays()[0].chart == {"pulse": 80, "pulse (mean)": 75, "unit": 2}
    assert stream.summary()["unfamiliar"] == {"pulse": 1}


@pytest.mark.parametrize("ensemble", [Pairwise, Adaptive])
def test_a_code_that_is_declared_inside_an_ensemble_has_no_mean(ensemble):
    model = ensemble(LogisticRegression(nominal_attributes=["unit"]))
    stream = LiveStream(model, target="y", patient="p")
    for unit in 2, 4:
        stream.process({"p": 1, "unit": unit})
    assert stream.stays()[0].chart == {"unit": 4}
