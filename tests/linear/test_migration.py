import json

import pytest

from online_poss import LogisticRegression, Pairwise, load
from tests.linear.make_format_1 import FOLDER, MODELS, patients
from tests.streams import taught

EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", MODELS)
def test_it_answers_as_it_did_until_it_is_told_not_to_extrapolate(name):
    model = load(FOLDER / f"{name}.poss")
    for x, quadruple in EXPECTED[name]:
        assert model.predict_quadruple_one(x, 1) == pytest.approx(quadruple, abs=1e-4)
    change = {"extrapolate": False}
    model.mutate({"model": change} if isinstance(model, Pairwise) else change)
    assert model.predict_quadruple_one(x, 1).epistemic == 1


@pytest.mark.parametrize("name", ["plain", "pairwise"])
def test_it_goes_on_like_a_new_model(name):
    (template, count, label), old = MODELS[name], load(FOLDER / f"{name}.poss")
    new = taught(template.clone(), [(x, label(score)) for x, score in patients(count, 0)])
    strange = {"age": 0.5, "dose": 99, "clinic": "new", "sex": None}
    assert len(new.unfamiliar_one(strange)) == 4
    assert old.unfamiliar_one(strange) == new.unfamiliar_one(strange)
    for model in (old, new):
        taught(model, [(x, label(score)) for x, score in patients(40, 2)])
    for x, _ in patients(5, 3):
        assert old.predict_quadruple_one(x, 1) == pytest.approx(
            new.predict_quadruple_one(x, 1), abs=0.01
        )
    if isinstance(new, LogisticRegression):
        assert old.weights == pytest.approx(new.weights, abs=1e-6)
