import math
import sys

import pytest

from online_poss import PiTreeClassifier, PiTreeRegressor, possibility
from tests.tree.data import fit, learn, mixed

STUMP = [({"age": 40}, "well")] * 18 + [({"age": 40}, "ill"), ({"age": 60}, "well")] * 2
STUMP += [({"age": 60}, "ill")] * 18


def test_debug_one():
    tree = fit(PiTreeClassifier(), STUMP)
    q = tree.predict_quadruple_one({"age": 70})
    assert tree.debug_one({"age": 70}).splitlines() == [
        "age > 50  [ill: 20, well: 20; gain 0.22]",
        "Evidence: ill: 18, well: 2",
        "Prediction: ill",
        f"Quadruple for ill: positive {q[0]:.3f}, negative 0.000, "
        f"aleatoric {q[2]:.3f}, epistemic {q[3]:.3f}",
    ]
    tree.extrapolate = True
    assert tree.debug_one({}).startswith("age is missing, so this node answers")


def test_debug_one_names_an_unseen_category():
    tree = learn(PiTreeRegressor(), [({"ward": "A"}, 1), ({"ward": "B"}, 9)] * 50)
    text = tree.debug_one({"ward": "C"})
    assert text.startswith("ward has a value that this split never saw")
    assert "-inf to inf" in text


def test_possibility_and_entropy():
    tree = fit(PiTreeClassifier(), STUMP)
    honest = possibility.Discrete.from_counts({"ill": 20 * 3 / 22, "well": 20 * 19 / 22})
    assert dict(tree.predict_possibility_one({"age": 40})) == pytest.approx(dict(honest))
    assert set(tree.predict_possibility_one({}).values()) == {1}
    tree.softness = 0
    expected = possibility.Discrete.from_counts({"ill": 2, "well": 18})
    assert tree.predict_possibility_one({"age": 40}) == expected
    assert tree.entropy == pytest.approx(possibility.entropy([20, 20]) - 0.2198035)
    assert math.isnan(PiTreeClassifier().entropy)


def test_the_frame_and_the_summary_agree_with_the_predictions():
    stream = mixed(800, missing=0.05)
    tree = fit(PiTreeClassifier(softness=0, extrapolate=True), stream)
    nodes, summary = tree.to_dataframe(), tree.summary
    leaves = nodes[nodes.is_leaf]
    assert (len(nodes), len(leaves)) == (summary["n_nodes"], summary["n_leaves"])
    assert nodes.depth.max() + 1 == summary["height"]
    assert leaves.weight.sum() == summary["total_observed_weight"] == 800
    listed = set(map(tuple, leaves[["positive", "negative", "aleatoric", "epistemic"]].to_numpy()))
    assert {tree.predict_quadruple_one(x) for x, _ in stream} == listed


@pytest.mark.parametrize("tree", [PiTreeClassifier(), PiTreeRegressor()], ids=str)
def test_an_empty_tree_can_be_inspected(tree):
    assert (tree.n_leaves, tree.height, len(tree.to_dataframe())) == (1, 1, 1)
    assert "Evidence: none" in tree.debug_one({"age": 1})
    assert "none" in tree.draw().source


def test_draw(monkeypatch):
    tree = fit(PiTreeClassifier(), mixed(500))
    assert tree.draw().source.count("->") == tree.summary["n_nodes"] - 1
    assert tree.draw(max_depth=1).source.count("->") == 2
    assert "dose ≤ 0.7" in tree.draw().source or "dose ≤ 0.69" in tree.draw().source
    monkeypatch.setitem(sys.modules, "graphviz", None)
    with pytest.raises(ImportError, match=r"\.\[plot\]"):
        tree.draw()
