"""A key's state from a checkpoint of an earlier release goes on. These tests need no Java."""

import datetime
import json
from pathlib import Path
from unittest import mock

import pytest

from online_poss import Abstain, TableClassifier
from online_poss.spark.processor import Layout, Processor
from online_poss.stream import LiveStream

HERE = Path(__file__).parent


def microseconds(hour, minute):
    return int(datetime.datetime(2024, 6, 1, hour, minute, tzinfo=datetime.UTC).timestamp()) * 10**6


def go_on(folder, model, extras, rows):
    """Each row is a time, a ward, a label and a visit."""
    stream = LiveStream(model, target="ill", id="visit", extras=extras)
    processor = Processor(stream, Layout(["key"], "at", ["ward", "ill", "visit"], ["at"], bool))
    processor.init(handle := mock.Mock())
    saved = tuple((HERE / folder / f"{part}.poss").read_bytes() for part in ("stream", "last"))
    handle.getValueState().get.return_value = saved
    return list(processor.handleInputRows(("A",), iter(rows), None))


def test_format_1_keeps_its_held_case_and_its_place_in_the_sequence():
    """The state follows visit 1 (ward a, ill) at 10:00 UTC and visit 2 (ward b) at 11:00 UTC.

    The session's zone was Europe/Berlin.
    """
    rows = [(microseconds(11, 30), "b", None, 3), (microseconds(10, 30), None, False, 2)]
    label, answer = go_on("format_1", TableClassifier(), ["unfamiliar"], rows)
    assert label.notice == "late: used after at 2024-06-01 13:00:00+02:00"
    assert (answer.event, answer.prediction, answer.notice) == (3, False, None)
    assert answer.unfamiliar is None


def test_format_2_goes_on_as_its_release_did():
    """The state is `Abstain(Threshold(TableClassifier(), sensitivity=0.8), max_epistemic=0.6)`.

    It holds cases whose labels are among the next rows. The answers are the release's own.
    """
    frozen = json.loads((HERE / "format_2/next.json").read_text())
    answers = go_on(
        "format_2", Abstain(TableClassifier()), ["probability"], map(tuple, frozen["rows"])
    )
    assert answers[0].notice.startswith("late: ")
    for answer, expected in zip(answers, frozen["answers"], strict=True):
        assert list(answer)[2:] == pytest.approx(expected, abs=1e-9)
