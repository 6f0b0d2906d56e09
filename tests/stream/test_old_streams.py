"""Streams that were saved in format 1 go on as they would have."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from online_poss import load
from online_poss.storage.container import dumps, loads

FOLDER = Path(__file__).with_name("format_1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
OPENERS = {"poss": load, "pickle": lambda path: pickle.loads(path.read_bytes())}


def old_keys(stream, expected):
    return {key: stream.summary()[key] for key in expected}


@pytest.mark.parametrize("suffix", OPENERS)
@pytest.mark.parametrize("name", EXPECTED)
def test_held_cases_answers_and_totals_go_on(name, suffix):
    stream, expected = OPENERS[suffix](FOLDER / f"{name}.{suffix}"), EXPECTED[name]
    assert old_keys(stream, expected["before"]) == expected["before"]
    stream = loads(dumps(stream), "the upgraded stream")
    for row, answer in expected["steps"]:
        found = stream.process(row)
        assert (found is None) == (answer is None)
        if answer:
            assert [*found[:3], *found[3], found[4]] == pytest.approx(
                [*answer[:3], *answer[3], answer[4]], abs=1e-6
            )
    assert old_keys(stream, expected["after"]) == pytest.approx(expected["after"])


@pytest.mark.parametrize("name", EXPECTED)
def test_its_curves_are_kept(name):
    record, expected = load(FOLDER / f"{name}.poss").record, EXPECTED[name]
    periods = record.history.timeline(200)
    means = [(n, p.aleatoric / p.bounded, p.epistemic / p.bounded) for n, p in periods]
    assert np.array(means) == pytest.approx(np.array(expected["timeline"]))
    old = {round(rejected, 9): value for rejected, value in expected["curve"]}
    assert len(record.ranked.points()) > 0.8 * len(old)
    for rejected, loss in record.ranked.points():
        assert old[round(rejected, 9)] == pytest.approx(loss if name == "regressor" else 1 - loss)


def test_new_scores_count_from_the_upgrade():
    stream, expected = load(FOLDER / "classifier.poss"), EXPECTED["classifier"]
    assert "confusion" not in stream.summary()
    for row, _ in expected["steps"]:
        stream.process(row)
    assert sum(cases for _, _, cases in stream.summary()["confusion"]) == 25
    assert sum(row[0] for row in stream.summary()["calibration"]) == 10  # 15 were held before


@pytest.mark.parametrize("name", EXPECTED)
def test_it_gives_a_report(command, name):
    command("inspect", str(FOLDER / f"{name}.poss"), "--report", "report.html")
    page = Path("report.html").read_text()
    assert "Rejection curve" in page
    assert ("The other scores count from label 91 on" in page) == (name == "classifier")
