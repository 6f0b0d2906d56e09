"""Soft thresholds, shrunk leaves and missing values, against a plain walk over the node table."""

import math
import random

import numpy as np
import pytest
from scipy import special, stats

from online_poss import PiForestClassifier, PiTreeClassifier, PiTreeRegressor
from online_poss.possibility import Quadruple, count_plausibilities
from tests.streams import patients, taught

HARD = {"softness": 0, "extrapolate": True}


def slope(size, seed=0, gaps=0.0):
    rng = random.Random(seed)
    for _ in range(size):
        u, v = rng.random(), rng.random()
        x = {"u": None if rng.random() < gaps else u, "v": v}
        yield x, rng.gauss(2 * u + v, 0.2) > 1.5


def leaves(tree, x):
    """(weight, possibility, k, m) for each leaf that a complete event reaches."""
    nodes, counts = tree._store.trees.nodes, tree._store.trees.stats.table
    true = tree._classes.known[True]

    def walk(i, above, weight, possibility):
        node, here = nodes[i], counts[i]
        if not node["first"]:
            n, extra = here.sum(), min(here.sum(), 2)
            shrunk = n * (here + extra * above / above.sum()) / (n + extra)
            shrunk /= 1 + n * node["dispersion"]
            return [(weight, possibility, shrunk[true], shrunk[1 - true])]
        near, far = node["first"], nodes[node["first"]]["sibling"]
        distance = x["uv"[node["feature"]]] - node["threshold"]
        near, far = (near, far) if distance <= 0 else (far, near)
        share = 1 / (1 + math.exp(min(abs(distance) / max(node["width"], 1e-300), 700)))
        if weight * share <= 0.02:
            return walk(near, here, weight, possibility)
        return walk(near, here, weight * (1 - share), possibility) + walk(
            far, here, weight * share, min(possibility, 2 * share)
        )

    return walk(1, None, 1.0, 1.0)


@pytest.mark.parametrize("threshold", [0.5, 0.05])
def test_the_quadruple_is_the_sup_min_over_leaves(threshold):
    tree, several = taught(PiTreeClassifier(), slope(1500)), 0
    for x, _ in slope(200, seed=1):
        found = leaves(tree, x)
        several += len(found) > 2
        sides = np.array([count_plausibilities(k, m, threshold=threshold) for *_, k, m in found])
        weights = np.array([weight for weight, *_ in found])
        expected = [
            max(
                min(pi, max(possibility, 2 * weights[side >= pi].sum()))
                for pi, (_, possibility, *_) in zip(side, found, strict=True)
            )
            for side in sides.T
        ]
        quadruple = tree.predict_quadruple_one(x, threshold=threshold)
        assert quadruple == pytest.approx(Quadruple.from_plausibilities(*expected), abs=1e-9)
    assert several > 20


def test_doubt_peaks_at_a_threshold_and_softness_scales_it():
    tree = taught(PiTreeClassifier(), (({"u": i % 100}, i % 100 >= 50) for i in range(500)))
    doubts = [tree.predict_quadruple_one({"u": u}).epistemic for u in (0, 35, 45, 49.5)]
    assert doubts == sorted(doubts)
    assert doubts[0] < 0.01 < 0.9 < doubts[-1]
    tree.mutate({"softness": 0.2})
    assert 0 < tree.predict_quadruple_one({"u": 45}).epistemic < doubts[2]
    tree.mutate({"softness": 0})
    assert tree.predict_quadruple_one({"u": 49}).epistemic < 1e-9


def test_rows_that_crowd_beside_a_threshold_stay_on_their_side():
    rng = random.Random(0)
    values = [0.0 if rng.random() < 0.7 else rng.lognormvariate(0, 2) for _ in range(1000)]
    tree = taught(PiTreeClassifier(), (({"u": u}, u > 0) for u in values))
    assert tree.predict_quadruple_one({"u": 0.0}).negative > 0.8


def test_yes_and_no_are_not_near_each_other():
    tree = taught(PiTreeClassifier(), [({"flag": True}, True), ({"flag": False}, False)] * 6)
    assert "Or, if" not in tree.debug_one({"flag": True})


@pytest.mark.parametrize("model", [PiTreeClassifier(), PiForestClassifier(seed=0)], ids=str)
def test_the_options_change_no_growth_and_can_be_switched_on_later(model):
    soft, hard = taught(model.clone(), patients(500)), taught(model.clone(HARD), patients(500))
    np.testing.assert_equal(hard.__getstate__()["state"], soft.__getstate__()["state"])
    hard.mutate({"softness": 1, "extrapolate": False})
    for x, _ in patients(20, seed=1):
        assert hard.predict_quadruple_one(x) == soft.predict_quadruple_one(x)
    with pytest.raises(ValueError, match="softness must be a number in"):
        hard.mutate({"softness": -1})


@pytest.mark.parametrize("model", [PiTreeClassifier(), PiForestClassifier(seed=0)], ids=str)
def test_a_missing_value_could_go_either_way(model):
    model = taught(model.clone(), slope(2000))
    assert model.predict_quadruple_one({}).epistemic > 0.9
    assert model.predict_quadruple_one({"v": 0.5}).epistemic > 0.8
    assert model.predict_proba_one({})[True] == pytest.approx(0.5, abs=0.05)
    interval = model.predict_interval_one({"v": 0.5})
    assert interval.upper - interval.lower > 0.8
    model.extrapolate = True
    assert model.predict_quadruple_one({}).epistemic < 0.2


def test_the_other_side_grows_less_possible_with_each_gap_that_is_met():
    def doubt(gaps):
        values, tree = np.r_[[np.nan] * gaps, np.arange(200) % 100], PiTreeClassifier()
        tree.fit_many(values[:, None], ~(values < 50))
        return tree.predict_quadruple_one({}).epistemic

    assert doubt(0) > 0.95
    assert 1 / 3 <= doubt(1) < 1 / 2
    assert doubt(1) > doubt(3) > 0.02 > doubt(50)


def test_a_leaf_that_hides_a_trend_holds_the_risks_of_its_events():
    rng, tree = np.random.default_rng(0), PiTreeClassifier(max_depth=0)
    risks = rng.uniform(0.2, 0.4, 20_000)
    tree.learn_many(risks[:, None], rng.random(20_000) < risks)
    interval = tree.predict_interval_one({0: 0.3})
    assert 0.2 < interval.lower < 0.26  # the mean's own interval is 0.3 ± 0.007
    assert 0.34 < interval.upper < 0.4


def test_a_leafs_dispersion_comes_from_its_best_split():
    table = np.array([[30, 20], [22, 28]])
    tree = PiTreeClassifier(significance=0.1)
    tree.fit_many(np.array([[0], [0], [1], [1]]), [True, False] * 2, w=table.ravel())
    statistic = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood")[0]
    share = 1 / (1 + ((math.sqrt(statistic) + 3) / 2) ** 2)
    expected = Quadruple.from_plausibilities(*count_plausibilities(52 * share, 48 * share))
    assert tree.n_leaves == 1
    assert tree.predict_quadruple_one({0: 0}) == pytest.approx(expected)


@pytest.mark.parametrize("model", [PiTreeClassifier(), PiForestClassifier(seed=0)], ids=str)
def test_intervals_hold_the_true_risk(model):
    held, widths = [], []
    for seed in range(5):
        rng, model = np.random.default_rng(seed), model.clone()
        X = rng.random((1100, 6)) < 0.5
        risks = special.expit(X @ rng.normal(size=6))
        model.learn_many(X[100:], rng.random(1000) < risks[100:])
        for row, risk in zip(X[:100].tolist(), risks, strict=False):
            interval = model.predict_interval_one(dict(enumerate(row)))
            held.append(interval.lower <= risk <= interval.upper)
            widths.append(interval.width)
    assert np.mean(held) > 0.88
    assert np.mean(widths) < 0.5


def test_the_interval_and_the_quadruple_are_cuts_of_one_possibility():
    """The interval's end has the cut as its possibility. Pick the threshold that it supports so."""
    tree, cut = taught(PiTreeClassifier(max_depth=0), slope(300)), math.exp(-0.5 * 1.959964**2)
    upper = tree.predict_interval_one({"u": 0.5, "v": 0.5}).upper
    threshold = special.expit(special.logit(upper) - 2 * math.atanh(cut))
    quadruple = tree.predict_quadruple_one({"u": 0.5, "v": 0.5}, threshold=threshold)
    assert quadruple.positive_plausibility == pytest.approx(cut, abs=1e-5)


def test_a_lone_leaf_is_a_coin():
    tree = taught(PiTreeClassifier(), [({"u": 1}, i < 7) for i in range(10)])
    expected = Quadruple.from_plausibilities(*count_plausibilities(7, 3, threshold=0.1))
    assert tree.predict_quadruple_one({"u": 1}, threshold=0.1) == expected


def test_a_forests_interval_spans_its_sure_dissenters():
    stream = [(dict.fromkeys(range(9), i % 2), i % 2) for i in range(2000)]
    forest = taught(PiForestClassifier(seed=0, softness=0), stream)
    agreed, mixed = dict.fromkeys(range(9), 1), {j: j % 2 for j in range(9)}
    assert forest.predict_interval_one(agreed).lower > 0.99
    assert forest.predict_quadruple_one(mixed).epistemic > 0.15
    assert forest.predict_interval_one(mixed).width > 0.98


def test_debug_one_lists_every_leaf_behind_the_answer():
    tree = taught(PiTreeClassifier(), (({"u": i % 100}, i % 100 >= 50) for i in range(500)))
    near, missing, far = (tree.debug_one({"u": u}) for u in (48, None, 9999))
    assert "Or, if u > 49.5: True: 250  [weight 0.4" in near
    assert missing.startswith("u is missing; if u ")
    assert "[weight 0.50, possibility 1.00]" in missing
    assert "Unfamiliar: u: 9999 is far above the 0 to 99 seen so far" in far


def test_a_regressors_interval_covers_both_sides_of_a_missing_value():
    rng = random.Random(0)
    stream = [({"u": i % 100}, rng.gauss(20 * (i % 100 >= 50), 1)) for i in range(1000)]
    tree = taught(PiTreeRegressor(), stream)
    known, missing, far = (tree.predict_possibility_one({"u": u}) for u in (5, None, 9999))
    assert known.cut(0.1).width < 4
    assert missing.cut(0.1).lower < -1.5 < 21.5 < missing.cut(0.1).upper
    assert missing.mean == pytest.approx(10, abs=0.2)
    assert missing.epistemic > 100 * known.epistemic
    assert tree.predict_quadruple_one({}, 10).epistemic == pytest.approx(1)
    assert (far.epistemic, far.cut(0.1).width, far(-1e6)) == (math.inf, math.inf, 1)


def test_a_few_equal_targets_prove_no_constant():
    few, many = (taught(PiTreeRegressor(), [({}, 0)] * n) for n in (2, 100))
    pi = few.predict_possibility_one({})
    assert (pi.cut(0.1).width, pi.epistemic, pi(5)) == (math.inf, math.inf, 1 / 3)
    pi = many.predict_possibility_one({})
    assert (pi.cut(0.1).width, pi.cut(0.005).width) == (0, math.inf)
