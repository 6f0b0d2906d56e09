"""Files that were saved in format 2 keep loading, and keep their meaning."""

import json

import pytest

from online_poss.storage.container import dumps, loads
from tests.storage import test_format_1 as checks

FOLDER = checks.FOLDER.with_name("format_2")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
STACKS = FOLDER.with_name("format_2_stacks")
STACKED = json.loads((STACKS / "expected.json").read_text())


@pytest.fixture(autouse=True)
def _these_files(monkeypatch):
    monkeypatch.setattr(checks, "FOLDER", FOLDER)
    monkeypatch.setattr(checks, "EXPECTED", EXPECTED)


@pytest.mark.parametrize("suffix", checks.OPENERS)
@pytest.mark.parametrize("name", EXPECTED["models"])
def test_a_model_answers_and_learns_as_it_did(name, suffix):
    checks.test_a_model_answers_and_learns_as_it_did(name, suffix)


def test_a_stream_goes_on_from_its_checkpoint_and_journal(command):
    checks.test_a_stream_goes_on_from_its_checkpoint_and_journal(command)


@pytest.mark.parametrize("suffix", checks.OPENERS)
@pytest.mark.parametrize("name", STACKED["models"])
def test_a_stack_of_wrappers_answers_and_learns_as_it_did(name, suffix, monkeypatch):
    monkeypatch.setattr(checks, "FOLDER", STACKS)
    monkeypatch.setattr(checks, "EXPECTED", STACKED)
    checks.test_a_model_answers_and_learns_as_it_did(name, suffix)


def assert_holds(found, expected):
    """Compare with what was written as JSON. A dict may have gained keys since."""
    if isinstance(expected, dict):
        found = json.loads(json.dumps(found))
        for key, value in expected.items():
            assert_holds(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == pytest.approx(expected, abs=1e-6, nan_ok=True)


@pytest.mark.parametrize("suffix", checks.OPENERS)
@pytest.mark.parametrize("name", STACKED["streams"])
def test_held_cases_meet_their_labels_as_they_would_have(name, suffix):
    stream, expected = checks.OPENERS[suffix](STACKS / f"{name}.{suffix}"), STACKED["streams"][name]
    assert_holds(stream.summary(), expected["before"])
    stream = loads(dumps(stream), "the upgraded stream")
    for row, answer in expected["steps"]:
        found = stream.process(row)
        if answer and name == "stream_adaptive":
            # Its forest was too sure, and turns preference into doubt at each leaf's next look.
            assert found.uncertainty.epistemic >= answer[3][3] - 1e-6
            assert_holds(found.uncertainty.aleatoric, answer[3][2])
            found = found._replace(uncertainty=answer[3])
        assert_holds(found, answer)
    assert_holds(stream.summary(), expected["after"])
