import math
import re

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn import linear_model

from online_poss import LogisticRegression
from online_poss.linear.logistic import odds_ratios
from tests.linear import oracle
from tests.streams import patients, taught

STREAM = [(x | {"marker": x["marker"] and 1000 * x["marker"]}, y) for x, y in patients(400)]
pytestmark = pytest.mark.filterwarnings("ignore:.*is learned as it is")


def test_without_a_prior_the_weights_are_scikit_learns():
    model = taught(LogisticRegression(l2=0), STREAM)
    columns = {
        "age": lambda x: x["age"],
        "marker": lambda x: x["marker"] or 0,
        "smoker": lambda x: x["smoker"],
        ("marker", None): lambda x: x["marker"] is None,
        **{("ward", c): lambda x, c=c: x["ward"] == c for c in ("b", "c", "rare", None)},
    }
    X = np.array([[read(x) for read in columns.values()] for x, _ in STREAM], float)
    peer = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12)
    peer.fit(X, [y for _, y in STREAM])
    expected = dict(zip(columns, peer.coef_[0], strict=True)) | {("ward", "a"): 0}
    assert model.weights == pytest.approx(expected, abs=1e-6)
    assert model.intercept == pytest.approx(peer.intercept_[0], abs=1e-6)


@pytest.mark.parametrize(("l2", "level"), [(1.0, 0.95), (1e-6, 0.8)])
def test_odds_ratios_agree_with_an_independent_solver(l2, level):
    table = taught(LogisticRegression(l2=l2), STREAM).to_dataframe(level)
    assert list(table) == ["feature", "category", "coefficient", "odds_ratio", "lower", "upper"]
    assert table.attrs == {"label": True, "reference": {"marker": "(mean)", "ward": "a"}}
    mean = np.mean([x["marker"] for x, _ in STREAM if x["marker"]])
    base = {"age": 60, "marker": mean, "smoker": 0, "ward": "a"}
    assert len(table) == 9
    for name, category, coefficient, *ratios in table.itertuples(index=False):
        value = base[name] + 1 if category is None else {"(missing)": None}.get(category, category)
        expected = [0, 0, 0]
        if (x := base | {name: value}) != base:
            best, _ = oracle.profile(STREAM, x, l2, against=base)
            expected = [best, *oracle.logit_interval(STREAM, x, l2, level, against=base)]
        assert coefficient == pytest.approx(expected[0], abs=1e-6)
        assert np.log(ratios) == pytest.approx(expected, abs=1e-5)


def test_the_odds_are_of_a_named_label_whichever_came_first():
    plain = odds_ratios(taught(LogisticRegression(), STREAM))[1]
    for order in (STREAM, sorted(STREAM, key=lambda e: e[1]), sorted(STREAM, key=lambda e: -e[1])):
        model = taught(LogisticRegression(), [(x, "yes" if y else "no") for x, y in order])
        (label, rows), (_, inverse) = odds_ratios(model), odds_ratios(model, label="no")
        assert label == "yes"
        for row, other, expected in zip(rows, inverse, plain, strict=True):
            assert row[:3] == expected[:3]
            assert row[3:] == pytest.approx(expected[3:], rel=1e-5, abs=1e-9)
            assert row.lower == pytest.approx(1 / other.upper)


def test_what_the_data_cannot_bound_is_unbounded():
    stream = [({"dose": 5, "v": v}, v > 0) for v in (-3, -2, -1, 1, 2, 3)]
    dose, v = odds_ratios(taught(LogisticRegression(l2=0), stream))[1]
    assert dose[4:] == (1, 0, math.inf)
    assert 1 < v.lower < 3
    assert v.upper == math.inf


def test_an_untaught_model_has_no_weights():
    model = LogisticRegression()
    assert (model.weights, model.intercept, len(model.to_dataframe())) == ({}, 0, 0)
    assert "epistemic 1.000" in model.debug_one({"age": 60})
    with pytest.raises(ValueError, match="level"):
        model.to_dataframe(level=95)


def test_contributions_add_up_to_the_answer():
    model = taught(LogisticRegression(), STREAM)
    x = {"age": 80, "marker": None, "smoker": True, "ward": "b"}
    text, weights = model.debug_one(x, decimals=6), model.weights
    moves = {n: float(v) for n, v in re.findall(r"^ *(\w+) .* ([+-]\d+\.\d+) *$", text, re.M)}
    total = moves.pop("Total")
    assert list(moves)[:2] == ["Baseline", "age"]
    assert sum(moves.values()) == pytest.approx(total, abs=1e-5)
    terms = 80 * weights["age"], weights["marker", None], weights["smoker"], weights["ward", "b"]
    assert total == pytest.approx(model.intercept + sum(terms), abs=1e-5)
    mean_age = pd.DataFrame(x for x, _ in STREAM)["age"].mean()
    assert moves["age"] == pytest.approx((80 - mean_age) * weights["age"], abs=1e-5)
    ends = model.predict_interval_one(x)
    assert ends.lower < special.expit(total) < ends.upper
    assert f"{ends.lower:.6f} to {ends.upper:.6f}" in text
    assert f"epistemic {model.predict_quadruple_one(x).epistemic:.6f}" in text
    assert "age: 9999 is far above" in model.debug_one(x | {"age": 9999})
