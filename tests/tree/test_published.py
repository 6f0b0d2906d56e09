"""The published rule, against a naive implementation of it."""

import pytest

from online_poss import PiTreeClassifier, Quadruple
from online_poss.possibility import count_plausibilities
from tests.tree import oracle
from tests.tree.data import fit, mixed

AS_PUBLISHED = {"significance": None, "revisit": None, "softness": 0, "extrapolate": True}


def assert_same_answer(tree, naive, x):
    counts = naive.counts(x)
    for label in "high", "mid", "low":
        plausibilities = count_plausibilities(counts[label], counts.total() - counts[label])
        assert tree.predict_quadruple_one(x, label) == Quadruple.from_plausibilities(
            *plausibilities
        )


@pytest.mark.parametrize(("seed", "gamma"), [(0, 0.05), (1, 0.05), (2, 0.3), (3, 0.001)])
def test_online(seed, gamma):
    tree = PiTreeClassifier(gamma=gamma, **AS_PUBLISHED, ranking="possibilistic")
    naive = oracle.Node(gamma=gamma)
    for x, y in mixed(250, seed):
        assert_same_answer(tree, naive, x)
        tree.learn_one(x, y)
        naive.learn(x, y)
        assert tree.n_leaves == naive.n_leaves()
    assert tree.n_leaves > 5


@pytest.mark.parametrize("ranking", ["possibilistic", "shannon"])
@pytest.mark.parametrize("seed", range(3))
def test_batch(seed, ranking):
    stream = mixed(150, seed)
    tree = fit(PiTreeClassifier(**AS_PUBLISHED, ranking=ranking), stream)
    naive = oracle.Node(stream, ranking=ranking).fit()
    assert tree.n_leaves == naive.n_leaves() > 3
    for x, _ in mixed(100, seed=9):
        assert_same_answer(tree, naive, x)
