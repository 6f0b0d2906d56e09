"""Older states are brought up to date, and incomplete ones are refused."""

import copy
import pickle

import pytest

from online_poss import Coin, PiTreeClassifier, load, save
from online_poss.storage import migrations
from tests.storage.make_format_1 import MODELS, patients
from tests.storage.test_format_1 import FOLDER, OPENERS
from tests.streams import taught

QUERIES = [{"age": 52, "ward": "south"}, {"ward": "north"}, {"age": 9999, "ward": "north"}]
PLAIN = ["coin", "table", "logistic", "tree", "forest", "regression_tree"]


@pytest.mark.parametrize("suffix", OPENERS)
@pytest.mark.parametrize("name", ["logistic", "tree", "forest", "regression_tree"])
def test_an_old_model_is_trusting_until_it_is_switched(name, suffix, tmp_path):
    model, (template, target) = OPENERS[suffix](FOLDER / f"{name}.{suffix}"), MODELS[name]
    label = {"marker": 6.5, "grade": "high", "ill": True}[target]
    assert (model.extrapolate, getattr(model, "softness", 0)) == (True, 0)
    assert model.predict_quadruple_one(QUERIES[2], label).epistemic < 0.5
    save(model, tmp_path / "again")
    model = load(tmp_path / "again")
    model.mutate({option: getattr(template, option) for option in model._mutable_attributes})
    assert model.predict_quadruple_one(QUERIES[2], label).epistemic == 1
    fresh = taught(template.clone(), [(x, ys[target]) for x, ys in patients(100, seed=0)])
    assert [*map(model.unfamiliar_one, QUERIES)] == [*map(fresh.unfamiliar_one, QUERIES)]
    if "nodes" in (saved := fresh.__getstate__())["state"]:
        saved["state"]["nodes"]["dispersion"] = 0.0  # an old leaf gets its own at its next look
        fresh.__setstate__(saved)
    # A width that is measured now has more rows behind it than at the split's last look.
    expected = pytest.approx(tuple(fresh.predict_quadruple_one(QUERIES[0], label)), abs=0.05)
    assert model.predict_quadruple_one(QUERIES[0], label) == expected


def fields(saved, path=()):
    for key, value in saved.items() if isinstance(saved, dict) else ():
        yield (*path, key)
        yield from fields(value, (*path, key))


@pytest.mark.parametrize("name", PLAIN)
def test_a_state_that_lacks_any_field_is_refused(name):
    model = load(FOLDER / f"{name}.poss")
    whole, kind = model.__getstate__(), type(model)
    for *parents, key in fields(whole):
        saved = inner = copy.deepcopy(whole)
        for parent in parents:
            inner = inner[parent]
        del inner[key]
        with pytest.raises(ValueError, match=f"lacks the field '{key}'"):
            kind.__new__(kind).__setstate__(saved)


def test_steps_are_taken_in_order(monkeypatch):
    def step(label):
        def add(options, state):
            state["classes"].append(label)
            state["counts"].append(1.0)

        return add

    old = pickle.dumps(Coin())
    monkeypatch.setattr(migrations, "FORMAT", 5)
    for version in 2, 3, 4:
        monkeypatch.setitem(migrations._STEPS, ("Coin", version), step(version + 10))
    new = pickle.dumps(coin := pickle.loads(old))
    assert coin.__getstate__()["state"]["classes"] == [13, 14]
    monkeypatch.undo()
    with pytest.raises(ValueError, match="format 5 by a newer online_poss"):
        pickle.loads(new)


class Stump(PiTreeClassifier):
    def __init__(self, gamma=0.1):
        super().__init__(gamma=gamma, max_depth=1)


def test_a_users_subclass_is_migrated_as_its_parent_is():
    saved = load(FOLDER / "tree.poss").__getstate__() | {"format": 1, "options": {"gamma": 0.2}}
    stump = Stump.__new__(Stump)
    stump.__setstate__(saved)
    again = copy.deepcopy(stump)
    assert (again.gamma, again.extrapolate, again.softness) == (0.2, True, 0)
