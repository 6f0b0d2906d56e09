"""The arrays under the trees: their invariants, their bound, and their state."""

import collections
import copy
import pickle
import random
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from online_poss import PiForestClassifier, PiTreeClassifier, PiTreeRegressor
from online_poss.tree import update
from online_poss.tree.nodes import NO_ROW, NONE, ROOT, TARGET, WEIGHT, branch
from tests.tree.data import accuracy, as_frame, fit, learn, mixed

SMALL = [
    PiTreeClassifier(max_size=0.05),
    PiTreeClassifier(max_size=0.05, significance=None),
    PiForestClassifier(n_models=3, max_size=0.1, seed=0),
    PiTreeRegressor(max_size=0.05),
]


def unruly(size, seed):
    """Features, categories and classes keep arriving, and values go missing."""
    rng = random.Random(seed)
    for i, (x, y) in enumerate(mixed(size, seed, missing=0.1)):
        x[f"extra{rng.randrange(1 + i // 100)}"] = rng.random()
        x["site"] = f"s{rng.randrange(1 + i // 50)}"
        yield x, ["high", "mid", "low"].index(y) + (i // 150 if x["site"] == "s1" else 0)


def assert_sound(model):
    """Each node is in one tree or free, and each row rests once in each tree, where it belongs."""
    trees, params = model._store.trees, model._store.params
    table, regression = trees.stats.table, isinstance(model, PiTreeRegressor)
    nodes, rows, reached = trees.nodes, trees.rows, [NONE]
    for tree, links in enumerate(trees.links):
        pending, found = [(ROOT + tree, [])], []
        counts = collections.defaultdict(lambda: np.zeros(table.shape[1]))
        while pending:
            i, path = pending.pop()
            reached.append(i)
            path, child, row = [*path, i], nodes["first"][i], nodes["row"][i]
            while child != NONE:
                pending.append((child, path))
                child = nodes["sibling"][child]
            while row != NO_ROW:
                found.append(row)
                assert [branch(nodes, at, rows[row]) for at in path[:-1]] == path[1:]
                for at in path:
                    counts[at][0 if regression else int(rows[row, TARGET])] += rows[row, WEIGHT]
                row = links[row]
        assert sorted(found) == list(range(params.n_rows))
        for i, stored in counts.items():
            seen = table[i] * ([1, 0, 0] if regression else 1)
            assert (seen == stored).all() if params.rate == 1 else (seen >= stored).all()
    free = nodes["sibling"][NONE]
    while free != NONE:
        reached.append(free)
        free = nodes["sibling"][free]
    assert sorted(reached) == list(range(len(nodes)))


@pytest.mark.parametrize("budget", [update.BUDGET, 1.0])
@pytest.mark.parametrize("max_size", [0.05, 100])
@pytest.mark.parametrize("model", SMALL, ids=str)
def test_the_arrays_stay_sound(model, max_size, budget, monkeypatch):
    monkeypatch.setattr(update, "BUDGET", budget)
    model = model.clone({"max_size": max_size})
    for i, (x, y) in enumerate(unruly(900, seed=1), 1):
        model.learn_one(x, y, w=1 + i % 2)
        if i % 300 == 0:
            assert_sound(model)
    assert model._store.trees.stats.weight(ROOT) == 1350


@pytest.mark.parametrize("model", SMALL, ids=str)
def test_copies_and_frames_go_on_exactly_past_the_memory_limit(model):
    stream = list(unruly(1200, seed=2))
    whole, half = learn(model.clone(), stream), learn(model.clone(), stream[:700])
    assert half._store.params.rate < 1
    framed = model.clone()
    framed.learn_many(*as_frame(stream))
    for twin in learn(pickle.loads(pickle.dumps(half)), stream[700:]), framed:
        np.testing.assert_equal(twin._store.export(), whole._store.export())


def test_work_left_over_from_one_update_is_finished_by_later_ones(monkeypatch):
    monkeypatch.setattr(update, "BUDGET", 1.0)
    assert accuracy(learn(PiTreeClassifier(), mixed(3000)), mixed(500, seed=1, noise=0)) > 0.98


@pytest.mark.parametrize("model", [SMALL[0], *SMALL[2:]], ids=str)
def test_memory_stays_under_max_size(model):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((40_000, 5))).assign(time=np.arange(40_000) * 2.0)
    y = (X[0] + X[1] + rng.normal(0, 0.2, len(X)) + X.time // 3000 % 2 > 1.5).tolist()
    stream = list(zip(X.to_dict("records"), y, strict=True))
    learn(model.clone(), stream[:2000])  # loads the kernels
    tracemalloc.start()
    model = learn(model.clone({"max_size": 0.5}), stream)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 0.5 * 2**20
    assert model._store.params.rate < 0.1


@pytest.mark.parametrize("train", [learn, fit])
def test_counts_go_on_past_the_memory_limit(train):
    tree = train(PiTreeClassifier(max_size=0.5), mixed(20_000))
    nodes = tree.to_dataframe()
    assert tree.summary["n_stored_rows"] < 2500
    assert nodes.weight[0] == 20_000
    assert nodes.weight[nodes.is_leaf].sum() > 5000
    assert accuracy(tree, mixed(500, seed=1, noise=0)) > 0.97


def test_a_tree_a_thousand_levels_deep_predicts_clones_and_pickles():
    tree = PiTreeClassifier(significance=None, revisit=None, ranking="possibilistic")
    for i in range(1100):
        tree.learn_one({"time": 2 * i}, i % 2, w=50)
    assert tree.height > 1000
    for twin in pickle.loads(pickle.dumps(tree)), copy.deepcopy(tree), tree.clone(None, True):
        assert [twin.predict_one({"time": 2 * i}) for i in (1098, 1099)] == [0, 1]
    assert 0 < min(tree.predict_proba_one({"time": 2198}).values()) < 0.5
    assert len(tree.debug_one({"time": 2198}).splitlines()) > 1000
