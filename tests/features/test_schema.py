import collections
import datetime
import decimal
import enum
import itertools
import math

import numpy as np
import pandas as pd
import pytest

from online_poss.features import schema as module
from online_poss.features.frames import Frame
from online_poss.features.schema import Schema
from online_poss.features.values import UNSEEN


def learned(events, *options):
    schema = Schema(*options)
    for x in events:
        schema.learn(x)
    return schema


def read(schema, x):
    return tuple(np.frombuffer(schema.read(x)))


def test_the_last_event_is_read_again_if_it_has_changed_or_is_another():
    schema, x = learned([{"a": 1.0, "b": 2.0}, {"a": 5.0, "b": 0.0}]), {"a": 0.1, "b": 2.0}
    assert read(schema, x) == read(schema, x) == (0.1, 2.0)
    # NumPy calls these two numbers equal.
    assert read(schema, x | {"a": np.float32(0.1)}) == (float(np.float32(0.1)), 2.0)
    for x["b"] in 3.0, np.array(4.0):
        assert read(schema, x) == (0.1, x["b"])
    x["b"][...] = 5.0
    assert read(schema, x) == (0.1, 5.0)


def test_reads_numbers_codes_gaps_and_novelty():
    schema = learned([{"n": 1, "c": "a"}, {"n": 1, "c": "b"}])
    assert read(schema, {"n": decimal.Decimal("2.5"), "c": "b"}) == (1, 2.5)
    np.testing.assert_equal(
        read(schema, {"c": "z", "new": 3, "gap": None}), (UNSEEN, math.nan, UNSEEN)
    )


def test_an_absent_key_of_a_counter_is_missing_and_not_zero():
    schema, x = learned([{"a": 1, "b": 1}] * 2), collections.Counter(a=2, c=1)
    assert math.isnan(read(schema, x)[1])


def test_numbers_can_be_declared_nominal_and_enums_are():
    colour = enum.Enum("Colour", "RED BLUE")
    schema = learned([{"code": 70, "e": colour.RED}, {"code": "70b", "e": colour.BLUE}], ["code"])
    assert read(schema, {"code": 70.0, "e": colour.BLUE}) == (0, 1)


@pytest.mark.parametrize(
    "value", [datetime.date(2020, 1, 1), np.datetime64("2020-01-01T00:00:00.000000000")]
)
def test_a_date_is_refused(value):
    with pytest.raises(TypeError, match="'when'"):
        Schema().learn({"when": value})


def test_a_row_counter_gets_one_warning():
    with pytest.warns(UserWarning, match="'row' counts up by one") as caught:
        schema = learned({"row": i, "time": 2.5 * i} for i in range(1000))
    assert len(caught) == 1
    assert read(schema, {"row": 7, "time": 1}) == (7, 1)


def test_a_feature_wrongly_taken_for_an_identifier_recovers():
    with pytest.warns(UserWarning, match="identifier"):
        schema = learned({"zip": f"z{i % 1000}"} for i in range(2000))
    assert [read(schema, {"zip": value}) for value in ("z999", "other")] == [(999,), (UNSEEN,)]


def test_features_past_the_limit_stay_unknown(monkeypatch):
    monkeypatch.setattr(module, "MAX_FEATURES", 3)
    with pytest.warns(UserWarning, match="feature 3 and later") as caught:
        schema = learned({i: 0.5} for i in range(10))
    assert len(caught) == 1
    assert read(schema, {0: 1, 1: 1, 2: 1, 9: 1}) == (1, 1, 1, UNSEEN)


@pytest.mark.filterwarnings("ignore:feature")
def test_long_categories_stay_within_their_share_of_memory():
    schema = learned(({"note": f"{i:5000}"} for i in range(500)), None, 1.0)
    assert 0 < sum(map(len, schema.features[0].categories)) < 2**20 / 4


@pytest.mark.filterwarnings("ignore:feature")
def test_a_frame_changes_the_schema_as_its_rows_would():
    events = [
        {"id": f"p{i % 300}", "row": i, "late": "xy"[i % 2] if i > 250 else None}
        for i in range(700)
    ]
    looped, framed = Schema(), Schema()
    expected = [tuple(np.frombuffer(looped.learn(x))) for x in events]
    found = [
        tuple(row)
        for _, rows in Frame(pd.DataFrame(events)).learn(framed, np.ones(700))
        for row in rows
    ]
    np.testing.assert_equal(found, expected)
    np.testing.assert_equal(framed.export(), looped.export())


def test_an_event_with_gaps_reads_the_same_whatever_came_before():
    events = [{"a": a, "b": b} for a in (None, 1.0, math.nan) for b in ("x", None, "new")]
    events += [{"a": 1.0, "c": None}, {"a": None, "c": 2.0}]

    def schema():
        fresh = Schema()
        for a in (5.0, 3.0, 8.0):
            fresh.learn({"a": a, "b": "x"})
        return fresh

    for before, x in itertools.product(events, repeat=2):
        used = schema()
        used.read(before)
        assert (used.read(x, True), used.read(x)) == (schema().read(x, True), schema().read(x))
