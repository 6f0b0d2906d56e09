import copy
import math
import pickle

import numpy as np
import pytest
from scipy import special

from online_poss import AdditiveLogisticRegression, LogisticRegression, Pairwise
from online_poss.linear.additive import curves
from online_poss.storage.container import dumps, loads
from tests.linear import oracle
from tests.linear.helpers import at, interval
from tests.streams import blobs, taught

pytestmark = pytest.mark.filterwarnings("ignore:.*is learned as it is")


def logit(sodium, age=60.0):
    return ((sodium - 140) / 5) ** 2 * 0.7 - 1.5 + (age - 60) / 20


def ward(size, seed=0, centre=140, gaps=0.1):
    """Synthetic patients at risk from low and high sodium. Most have a coma score of 15."""
    rng, stream = np.random.default_rng(seed), []
    for _ in range(size):
        sodium, age = round(rng.normal(centre, 5)), rng.normal(60, 12)
        x = {"sodium": None if rng.random() < gaps else sodium, "age": age}
        x |= {"coma": int(min(rng.integers(3, 40), 15)), "unit": "ab"[rng.integers(2)]}
        stream.append((x, bool(rng.logistic() < logit(sodium, age))))
    return stream


def basis(model):
    state = model.__getstate__()["state"]
    names = [feature.name for feature in model._schema.features]
    saved = zip(names, state["evidence"]["curves"], strict=False)
    return {name: curve for name, curve in saved if curve.any()}


def log_odds(model, **x):
    return special.logit(model.predict_proba_one({"age": 60, "coma": 15, "unit": "a"} | x)[True])


@pytest.fixture(scope="module")
def learned():
    return taught(AdditiveLogisticRegression(), ward(3000))


@pytest.mark.parametrize(("size", "l2", "tol"), [(40, 1, 0), (300, 1, 0.005), (150, 0.05, 0)])
def test_agrees_with_an_independent_solver_on_the_same_basis(size, l2, tol):
    stream, close = ward(size), max(tol, 1e-5)
    model = taught(AdditiveLogisticRegression(tol=tol, l2=l2, extrapolate=True), stream)
    known = {"curves": basis(model), "l2": l2}
    assert np.count_nonzero(known["curves"]["sodium"][2]) > 2
    for x in [stream[0][0] | {"sodium": None}, stream[1][0] | {"sodium": 163}, ward(1, 9)[0][0]]:
        expected = oracle.plausibilities(stream, x, threshold=0.3, **known)
        assert at(model, x, 0.3) == pytest.approx(expected, abs=close)
        expected = special.expit(oracle.logit_interval(stream, x, **known))
        assert interval(model, x) == pytest.approx(expected, abs=close)


def test_a_curve_is_the_profile_of_the_odds_ratio_against_the_median():
    stream = ward(200)
    model = taught(AdditiveLogisticRegression(), stream)
    table, x = model.curve("sodium", level=0.9), stream[0][0]
    median = np.quantile([x["sodium"] for x, _ in stream if x["sodium"]], 0.5, method="lower")
    assert (median, 1, 1, 1) in table.rows
    for value, _, *ends in table.rows[0], table.rows[5], table.rows[-1]:
        pair = {"x": x | {"sodium": value}, "against": x | {"sodium": median}}
        expected = oracle.logit_interval(stream, level=0.9, curves=basis(model), **pair)
        assert np.log(ends) == pytest.approx(expected, abs=1e-3)


def test_finds_a_u_and_leaves_a_line_straight(learned):
    for value, ratio, lower, upper in learned.curve("sodium", level=0.999):
        assert ratio / 4 < lower <= math.exp(logit(value) - logit(140)) <= upper < 4 * ratio
    _, (sodium, age, _) = curves(learned)
    assert (sodium.feature, sodium.median, sum(sodium.shares)) == ("sodium", 140, pytest.approx(1))
    assert np.log(age.odds_ratios) == pytest.approx((np.array(age.values) - 60) / 20, abs=0.45)
    assert basis(learned)["age"][2, 0] < basis(learned)["sodium"][2, 0] / 4


def test_a_measurement_and_its_running_mean_can_move_together():
    rng = np.random.default_rng(0)
    stream = [
        ({"now": x["sodium"] + rng.normal(), "mean": x["sodium"]}, y) for x, y in ward(300, gaps=0)
    ]
    model = taught(AdditiveLogisticRegression(), stream)
    _, (joint,) = curves(model, together={"now": "mean"}.get)
    assert model.curve("now", together="mean")["odds_ratio"] == joint.odds_ratios
    for value, ratio in zip(joint.values[::10], joint.odds_ratios[::10], strict=False):
        totals = [
            float(model.debug_one({"now": v, "mean": v}, 6).split("Total")[1].split()[0])
            for v in (value, joint.median)
        ]
        assert math.log(ratio) == pytest.approx(totals[0] - totals[1], abs=1e-5)


def test_the_table_and_the_explanation_speak_of_the_curve(learned):
    table = learned.to_dataframe().query("feature == 'sodium'")
    assert table["category"].tolist() == [134, 146, "(missing)"]
    assert table["lower"].min() > 1
    x = {"sodium": 150, "age": 60, "coma": 15, "unit": "a"}
    lines = {line.split()[0]: line.split() for line in learned.debug_one(x).splitlines()}
    assert lines["sodium"][3:5] == ["a", "curve"]
    terms = sum(float(lines[name][-1]) for name in ("Baseline", *x))
    assert terms == pytest.approx(float(lines["Total"][-1]), abs=0.005)
    assert terms == pytest.approx(log_odds(learned, **x), abs=0.05)


@pytest.mark.parametrize("feature", ["unit", "typo"])
def test_only_a_learned_number_has_a_curve(learned, feature):
    with pytest.raises(ValueError, match=f"'{feature}' is not a number.*'sodium'"):
        learned.curve(feature)


def test_flags_and_categories_are_fitted_as_by_the_linear_model():
    stream = [({"old": x["age"] > 60, "unit": x["unit"]}, y) for x, y in ward(200)]
    additive, linear = (k(tol=0) for k in (AdditiveLogisticRegression, LogisticRegression))
    found, expected = (at(taught(m, stream), stream[0][0], 0.4) for m in (additive, linear))
    assert found == pytest.approx(expected, abs=1e-6)
    assert additive.curve("old")["value"] == [0, 1]


@pytest.mark.parametrize("scale", [1e-200, -3.0, 1e300])
def test_units_change_nothing(scale):
    stream = [({"age": x["age"], "sodium": x["sodium"]}, y) for x, y in ward(100)]
    scaled = [(x | {"age": x["age"] * scale}, y) for x, y in stream]
    found, expected = (
        interval(taught(AdditiveLogisticRegression(tol=0), s), s[0][0]) for s in (scaled, stream)
    )
    assert found == pytest.approx(expected, abs=0.02 if scale < 0 else 1e-5)


def test_a_wild_number_spoils_no_other_curve():
    stream = ward(600)
    stream[250][0]["age"] = 1e60
    model = taught(AdditiveLogisticRegression(), stream)
    assert min(log_odds(model, sodium=s) for s in (131, 149)) > log_odds(model, sodium=140) + 1


def test_light_rows_count_by_their_weight():
    stream, light = ward(100), AdditiveLogisticRegression()
    for x, y in stream:
        for _ in range(8):
            light.learn_one(x, y, w=1 / 8)
    whole, x = taught(AdditiveLogisticRegression(), stream), ward(1, 9)[0][0]
    assert interval(light, x) == pytest.approx(interval(whole, x), abs=0.05)


def test_the_knots_follow_a_file_that_is_sorted():
    stream = sorted(ward(1000, gaps=0), key=lambda case: case[0]["sodium"])
    model = taught(AdditiveLogisticRegression(), stream)
    assert log_odds(model, sodium=149) == pytest.approx(logit(149), abs=0.7)


def test_folded_rows_keep_their_curve_and_their_distribution(learned):
    model = taught(AdditiveLogisticRegression(max_size=0.3), ward(3000))
    assert len(model.__getstate__()["state"]["evidence"]["rows"]) < 400
    for sodium in 131, 140, 149:
        found, expected = (log_odds(m, sodium=sodium) for m in (model, learned))
        assert found == pytest.approx(expected, abs=0.15)
    values, expected = (m.curve("age")["value"] for m in (model, learned))
    assert [values[0], values[-1]] == pytest.approx([expected[0], expected[-1]], abs=1.5)


@pytest.mark.parametrize("max_size", [100, 0.3])
def test_sites_that_each_saw_one_side_merge_into_the_whole_u(max_size):
    low, high = (
        taught(AdditiveLogisticRegression(max_size=max_size), ward(1200, seed, centre))
        for seed, centre in [(1, 134), (2, 146)]
    )
    low.merge(high)
    for sodium in 130, 140, 150:
        assert log_odds(low, sodium=sodium) == pytest.approx(logit(sodium), abs=0.5)
    assert curves(low)[1][0].median == pytest.approx(140, abs=1)


def test_a_half_life_lets_the_curve_turn_over():
    stream = ward(800) + [(x, not y) for x, y in ward(1600, seed=1)]
    model = taught(AdditiveLogisticRegression(half_life=200), stream)
    assert max(log_odds(model, sodium=s) for s in (131, 149)) < log_odds(model, sodium=140) - 1


def test_a_wide_table_gives_curves_to_the_features_that_ask_for_them():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 70))
    model = AdditiveLogisticRegression()
    model.learn_many(X, rng.logistic(size=600) < 1.5 * X[:, 69] ** 2 - 1.5)
    _, (strongest,) = curves(model, limit=1)
    assert (strongest.feature, strongest.is_curved) == (69, True)
    assert len(model.__getstate__()["state"]["evidence"]["theta"]) <= 1 + 70 + 240


@pytest.mark.parametrize("options", [{}, {"max_size": 0.1}, {"half_life": 40}], ids=str)
def test_a_saved_model_goes_on_exactly_as_the_original(options):
    stream = ward(500)
    model = taught(AdditiveLogisticRegression(**options), stream[:220])
    copies = loads(dumps(model), "a model"), pickle.loads(pickle.dumps(model))
    found = [interval(taught(m, stream[220:]), stream[0][0]) for m in (model, *copies)]
    assert found[0] == found[1] == found[2]


def test_curves_that_do_not_fit_the_columns_are_refused(learned):
    saved = copy.deepcopy(learned.__getstate__())
    saved["state"]["evidence"]["curves"][:, 2] = 1.0
    with pytest.raises(ValueError, match="do not fit"):
        AdditiveLogisticRegression.__new__(AdditiveLogisticRegression).__setstate__(saved)


def test_serves_many_classes_by_pairs():
    model = taught(Pairwise(AdditiveLogisticRegression()), blobs(120))
    assert sum(model.predict_one(x) == y for x, y in blobs(40, seed=1)) >= 38


def test_the_command_runs_it_and_inspect_draws_the_u(command, write):
    cases = [[str(x["sodium"]), "yes" if y else "no"] for x, y in ward(400, gaps=0)]
    write("in.csv", [["sodium", "died"], *cases])
    command("run in.csv --target died --model additive --state s")
    _, drawn = command("inspect s").out.split("Curve of 'sodium', against its median of 140")
    places = [line.rindex("o") for line in drawn.splitlines() if "%" in line]
    assert min(places[0], places[-1]) > places[len(places) // 2] + 5
