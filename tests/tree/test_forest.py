import pickle
import random

import pytest

from online_poss import Coin, PiForestClassifier, PiTreeClassifier
from tests.tree.data import accuracy, fit, learn, mixed


def diagonal(size, seed):
    rng = random.Random(seed)
    events = [{j: rng.gauss(0, 1) for j in range(8)} for _ in range(size)]
    return [(x, sum(x.values()) > 0) for x in events]


@pytest.mark.parametrize("train", [learn, fit])
def test_beats_one_tree(train):
    stream, test = diagonal(800, seed=0), diagonal(1000, seed=1)
    tree, forest = train(PiTreeClassifier(), stream), train(PiForestClassifier(seed=0), stream)
    assert accuracy(forest, test) > accuracy(tree, test) + 0.04


def test_sure_trees_that_disagree_show_lack_of_knowledge():
    stream = [(dict.fromkeys(range(16), label), label) for label in (0, 1)] * 100
    forest = learn(PiForestClassifier(n_models=40, seed=0, softness=0), stream)
    assert forest.predict_quadruple_one(stream[1][0]).positive > 0.99
    torn = forest.predict_quadruple_one({j: j % 2 for j in range(16)})
    assert torn.epistemic > 0.7
    assert torn.aleatoric == pytest.approx(0)


def test_trees_that_agree_on_chance_invent_no_evidence():
    stream = [({"constant": 1}, y) for _, y in mixed(50)]
    forest, coin = learn(PiForestClassifier(), stream), learn(Coin(), stream)
    assert forest.predict_quadruple_one({}) == pytest.approx(coin.predict_quadruple_one({}))


def test_the_prediction_is_the_most_preferred_class():
    forest = learn(PiForestClassifier(seed=0), mixed(300, missing=0.1))
    for x, _ in mixed(100, seed=1, missing=0.1):
        quadruples = {y: forest.predict_quadruple_one(x, y) for y in ("high", "mid", "low")}
        margins = {y: q.positive - q.negative for y, q in quadruples.items()}
        assert margins[forest.predict_one(x)] == pytest.approx(max(margins.values()))
        assert forest.predict_quadruple_one(x) == quadruples[forest.predict_one(x)]
        for q in quadruples.values():
            assert min(q) >= 0 == min(q.positive, q.negative)
            assert sum(q) == pytest.approx(1)


def test_the_seed_fixes_the_forest_and_a_copy_needs_none():
    stream = diagonal(300, seed=0)
    forests = [learn(PiForestClassifier(seed=seed), stream) for seed in (1, 1, 2)]
    unseeded = learn(PiForestClassifier(), stream[:100])
    forests += [learn(f, stream[100:]) for f in (pickle.loads(pickle.dumps(unseeded)), unseeded)]
    first, same, other, copied, original = (f.predict_proba_one({0: 0.1, 1: 2}) for f in forests)
    assert first == same != other
    assert copied == original


def test_the_trees_share_one_store_of_rows():
    sizes = [
        len(pickle.dumps(learn(PiForestClassifier(n_models=n, max_depth=1), diagonal(2000, 0))))
        for n in (1, 10)
    ]
    assert sizes[1] < 1.6 * sizes[0]
