"""A key's state from a checkpoint of format 1 goes on.

It is that of a `TableClassifier` after visit 1 (ward a, ill) at 10:00 UTC and visit 2 (ward b, no
label) at 11:00 UTC, in a session whose zone was Europe/Berlin.
"""

import datetime
from pathlib import Path
from unittest import mock

from online_poss import TableClassifier
from online_poss.spark.processor import Layout, Processor
from online_poss.stream import LiveStream

FOLDER = Path(__file__).with_name("format_1")


def microseconds(hour, minute):
    return int(datetime.datetime(2024, 6, 1, hour, minute, tzinfo=datetime.UTC).timestamp()) * 10**6


def test_its_held_case_and_its_place_in_the_sequence_are_kept():
    stream = LiveStream(TableClassifier(), target="ill", id="visit", extras=["unfamiliar"])
    processor = Processor(stream, Layout(["key"], "at", ["ward", "ill", "visit"], ["at"], bool))
    processor.init(handle := mock.Mock())
    saved = tuple((FOLDER / f"{part}.poss").read_bytes() for part in ("stream", "last"))
    handle.getValueState().get.return_value = saved
    rows = [(microseconds(11, 30), "b", None, 3), (microseconds(10, 30), None, False, 2)]
    label, answer = processor.handleInputRows(("A",), iter(rows), None)
    assert label.notice == "late: used after at 2024-06-01 13:00:00+02:00"
    assert (answer.event, answer.prediction, answer.notice) == (3, False, None)
    assert answer.unfamiliar is None
