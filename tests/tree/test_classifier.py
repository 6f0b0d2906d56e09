import pickle
import random

import numpy as np
import pandas as pd
import pytest

from online_poss import PiTreeClassifier, Quadruple, possibility
from tests.tree.data import accuracy, as_frame, fit, learn, mixed

IGNORANCE = Quadruple(0, 0, 0, 1)


@pytest.mark.parametrize("train", [learn, fit])
def test_finds_the_rule_under_the_noise(train):
    tree = train(PiTreeClassifier(), mixed(3000))
    assert accuracy(tree, mixed(1000, seed=1, noise=0)) > 0.98
    assert tree.n_leaves < 25


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_is_silent_on_noise(share):
    rng, tree = np.random.default_rng(0), PiTreeClassifier()
    X = pd.DataFrame(rng.random((20_000, 9))).assign(
        code=rng.integers(150, size=20_000).astype(str)
    )
    tree.learn_many(X, rng.random(20_000) < share)
    assert tree.n_leaves <= 2


@pytest.mark.parametrize("train", [learn, fit])
def test_every_split_has_a_positive_gain(train):
    nodes = train(PiTreeClassifier(), mixed(1500, missing=0.1)).to_dataframe()
    assert (nodes.gain[~nodes.is_leaf] > 0).all()
    if train is fit:  # online, the counts have moved on since the last look
        for parent, children in nodes.groupby("parent"):
            present = [label for label, count in nodes.stats[parent].items() if count]
            counts = [[stats[label] for label in present] for stats in children.stats]
            assert nodes.gain[parent] == pytest.approx(possibility.gain(counts))


def test_a_threshold_far_out_in_a_tail_is_found_exactly():
    values = np.random.default_rng(0).lognormal(sigma=3, size=5000)
    below, above = np.sort(values)[-21:-19]
    tree = fit(PiTreeClassifier(), [({"v": v}, v > below) for v in values])
    assert tree.n_leaves == 2
    assert tree.to_dataframe().threshold[0] == pytest.approx((below + above) / 2)


@pytest.mark.parametrize("pair", [(1.0, np.nextafter(1.0, 2)), (-1e308, 1e308), (1e308, 1.7e308)])
def test_any_two_numbers_can_be_told_apart(pair):
    stream = [({"v": pair[0]}, "a"), ({"v": pair[1]}, "b")] * 20
    assert accuracy(learn(PiTreeClassifier(), stream), stream) == 1


def test_revisiting_undoes_an_early_mistake():
    rng = random.Random(0)
    events = [{"decoy": rng.random(), "cause": rng.random()} for _ in range(3000)]
    events[:40] = [{**x, "cause": 0.5} for x in events[:40]]
    stream = [(x, x["decoy" if i < 40 else "cause"] > 0.5) for i, x in enumerate(events)]
    for revisit, root in (1.5, "cause"), (None, "decoy"):
        assert learn(PiTreeClassifier(revisit=revisit), stream).to_dataframe().feature[0] == root


def test_a_large_leaf_soon_notices_a_new_kind_of_case():
    tree = learn(PiTreeClassifier(), [({"lactate": i % 10}, "well") for i in range(10_000)])
    assert learn(tree, [({"lactate": 20}, "ill")] * 25).predict_one({"lactate": 20}) == "ill"


def test_a_new_category_is_an_empty_leaf_until_it_is_learned():
    tree = learn(PiTreeClassifier(), [({"ward": "A"}, 1), ({"ward": "B"}, 0)] * 30)
    tree.learn_one({"ward": "A"}, 1)
    assert tree.predict_quadruple_one({"ward": "C"}) == IGNORANCE
    assert tree.predict_proba_one({"ward": "C"}) == pytest.approx({0: 31 / 63, 1: 32 / 63})
    assert (tree.predict_one({"ward": "C"}), tree.predict_set_one({"ward": "C"})) == (1, {0, 1})
    tree.learn_one({"ward": "C"}, 0)
    assert tree.predict_quadruple_one({"ward": "C"}).epistemic > 1 / 3
    tree.softness = 0
    assert tree.predict_quadruple_one({"ward": "C"}) == pytest.approx((0, 2 / 3, 0, 1 / 3))


def test_a_category_known_only_from_another_branch_is_an_empty_leaf():
    stream = [({"age": 1, "ward": "A"}, "a"), ({"age": 1, "ward": "B"}, "b")]
    stream += [({"age": 2, "ward": ward}, "c") for ward in "ABC"]
    tree = fit(PiTreeClassifier(), stream * 30)
    assert tree.predict_quadruple_one({"age": 1, "ward": "C"}) == IGNORANCE


@pytest.mark.parametrize("values", [(1.0, 2.0), ("A", "B")])
@pytest.mark.parametrize("label", ["a", "b"])
def test_missing_values_go_the_way_that_was_learned(values, label):
    stream = [({"v": values[0]}, "a"), ({"v": values[1]}, "b")] * 30
    tree = learn(PiTreeClassifier(), stream)
    assert tree.predict_quadruple_one({}).epistemic > 0.9
    trusting = learn(PiTreeClassifier(extrapolate=True), stream)
    assert trusting.predict_quadruple_one({}).aleatoric > 0.7  # the root answers
    learn(tree, [*stream[:2], ({}, label)] * 100)
    assert tree.predict_quadruple_one({}, label).positive > 0.97


def test_being_missing_can_be_the_only_signal():
    stream = [({"test": i / 7}, "ill") if i % 2 else ({}, "well") for i in range(100)]
    tree = learn(PiTreeClassifier(), stream)
    assert (tree.predict_one({"test": 1e9}), tree.predict_one({})) == ("ill", "well")


def test_weights_grow_the_tree_of_the_repeated_rows():
    stream, weights = mixed(300), np.random.default_rng(0).integers(4, size=300)
    weighted = PiTreeClassifier()
    weighted.fit_many(*as_frame(stream), w=weights)
    repeated = fit(
        PiTreeClassifier(), [e for e, w in zip(stream, weights, strict=True) for _ in range(w)]
    )
    pd.testing.assert_frame_equal(weighted.to_dataframe(), repeated.to_dataframe())


@pytest.mark.parametrize("ranking", ["shannon", "possibilistic"])
@pytest.mark.parametrize(("copies", "leaves"), [(49, 1), (50, 2)])
def test_each_side_of_a_threshold_needs_the_weight_of_a_whole_row(ranking, copies, leaves):
    tree = PiTreeClassifier(significance=20, ranking=ranking)
    tree.fit_many(np.array([[0.0], [1.0]] * copies), [False, True] * copies, w=0.02)
    assert tree.n_leaves == leaves


@pytest.mark.parametrize("w", [1e-300, 1e-3, 1e18])
def test_extreme_weights_give_valid_answers(w):
    tree = PiTreeClassifier()
    for i, (x, y) in enumerate(mixed(200)):
        tree.learn_one(x, y, w=w if i % 3 else 1.0)
        assert sum(tree.predict_quadruple_one(x)) == pytest.approx(1)
        assert sum(tree.predict_proba_one(x).values()) == pytest.approx(1)


def test_fit_many_starts_afresh_and_learning_goes_on():
    tree = fit(learn(PiTreeClassifier(), [({"old": 1}, "gone")]), mixed(200))
    assert pickle.dumps(tree) == pickle.dumps(fit(PiTreeClassifier(), mixed(200)))
    assert accuracy(learn(tree, mixed(3000, seed=2)), mixed(500, seed=1, noise=0)) > 0.98
    before = pickle.dumps(tree)
    with pytest.raises(ValueError, match="finite"):
        tree.fit_many(pd.DataFrame({"v": [1, np.inf]}), ["a", "b"])
    assert pickle.dumps(tree) == before
    tree.fit_many(pd.DataFrame({"v": []}), [])
    assert tree.predict_quadruple_one({"v": 1}) == IGNORANCE


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_max_depth(depth):
    assert learn(PiTreeClassifier(max_depth=depth), mixed(1000)).height == depth + 1


def test_nominal_attributes():
    stream = [({"code": code}, code % 2) for code in range(6)] * 20
    tree = learn(PiTreeClassifier(nominal_attributes=["code"]), stream)
    assert (tree.height, tree.n_leaves) == (2, 6)


def test_choose_gamma_picks_the_one_that_validates_best():
    X, y = as_frame(mixed(120, noise=0))
    tree = PiTreeClassifier()
    assert tree.choose_gamma(X, y, candidates=[1e-12, 0.2]) == 0.2
    assert tree.summary["total_observed_weight"] == 0
    with pytest.raises(ValueError, match="at least 5 rows"):
        tree.choose_gamma(X[:3], y[:3])


@pytest.mark.parametrize(
    "option",
    [
        {"gamma": 1},
        {"significance": 0},
        {"revisit": 1},
        {"ranking": "gini"},
        {"max_depth": -1},
        {"max_size": 0},
        {"nominal_attributes": "ward"},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        PiTreeClassifier(**option)
