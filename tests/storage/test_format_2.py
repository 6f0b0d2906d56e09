"""Files that were saved in format 2 keep loading, and keep their meaning."""

import json

import pytest

from tests.storage import test_format_1 as checks

FOLDER = checks.FOLDER.with_name("format_2")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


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
