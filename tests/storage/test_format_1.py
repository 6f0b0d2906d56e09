"""Files that were saved in format 1 keep loading, and keep their meaning."""

import json
import pickle
import shutil
from pathlib import Path

import pytest

from online_poss import load

FOLDER = Path(__file__).with_name("format_1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
OPENERS = {"poss": load, "pickle": lambda path: pickle.loads(path.read_bytes())}


def test_every_model_has_a_file():
    classes = {type(load(FOLDER / f"{name}.poss")).__name__ for name in EXPECTED["models"]}
    assert len(classes) == 9  # all that the first release had


@pytest.mark.parametrize("suffix", OPENERS)
@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_model_answers_and_learns_as_it_did(name, suffix):
    model, expected = OPENERS[suffix](FOLDER / f"{name}.{suffix}"), EXPECTED["models"][name]
    for step in expected["steps"]:
        quadruple = model.predict_quadruple_one(step["x"], expected["label"])
        assert quadruple == pytest.approx(step["quadruple"], abs=1e-6)
        model.learn_one(step["x"], step["y"])


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_inspect_describes_it(command, name):
    path = FOLDER / f"{name}.poss"
    assert type(load(path)).__name__ in command("inspect", str(path)).out


def test_a_stream_goes_on_from_its_checkpoint_and_journal(command):
    for name in ("stream.poss", "stream.poss.journal"):
        shutil.copy(FOLDER / name, name)
    result = command("run - --state stream.poss", pipe=EXPECTED["stream"]["input"])
    found, expected = (
        text.splitlines()[1].split(",") for text in (result.out, EXPECTED["stream"]["output"])
    )
    assert found[:3] == expected[:3]
    assert list(map(float, found[3:])) == pytest.approx(list(map(float, expected[3:])), abs=1e-6)
    assert "scored: 28\n" in result.err
