"""The compiled reader of events, against the plain one."""

import collections
import decimal
import fractions
import json
import math
import random
import sys

import numpy as np
import pandas as pd
import pytest

from online_poss.features import familiar
from online_poss.features import schema as module
from online_poss.features.schema import Schema

USUAL = {"n": 0.5, "m": 3, 7: True, 0.5: 2.0, "c": "x", "code": 70}
VALUES = [
    *(0.0, -0.0, -1, -1.0, 2.5, 5e-324, 70, 70.0, 2**53 + 1, 10**400, -(10**400), True, False),
    *(math.nan, -math.nan, math.inf, -math.inf, None, pd.NA, pd.NaT, decimal.Decimal(70)),
    *(np.float64(70), np.float32(0.1), np.float32("nan"), np.int64(-1), np.uint8(3), np.True_),
    *("x", "y", "once", "new", "", "70", np.str_("x"), b"x", [1], {}, np.ones(1), np.ones(2), 1j),
]


@pytest.fixture
def schema():
    schema = Schema(["code"])
    for category in "x", "x", "y", "y", "once":
        schema.learn({**USUAL, "c": category})
    return schema


def quickly(schema, x):
    return module._read_familiar(x, schema._layout)


def test_what_it_reads_it_reads_as_the_plain_way_does(schema):
    rng, accepted = random.Random(0), 0
    for _ in range(20_000):
        items = rng.sample([*USUAL.items()], rng.randint(0, len(USUAL)))
        items += [("unknown", 1.0)] * (rng.random() < 0.05)
        x = {name: rng.choice(VALUES) if rng.random() < 0.3 else value for name, value in items}
        if row := quickly(schema, x):
            values = schema._read_any(x)
            assert row == module._pack(values), x
            assert schema._is_settled(x, values), x
            accepted += 1
    assert 5_000 < accepted < 15_000


@pytest.mark.parametrize(
    "x",
    [
        USUAL,
        {},
        {"n": None, "c": math.nan, "code": np.int64(70)},
        json.loads('{"code": 70.0, "m": -1, "c": "y"}'),
    ],
)
def test_usual_events_take_the_quick_way(schema, x):
    assert len(quickly(schema, x)) == 8 * len(USUAL)


@pytest.mark.parametrize("x", [None, 3, "n", [("n", 1)], collections.OrderedDict(n=1)])
def test_it_leaves_all_but_plain_dicts_alone(schema, x):
    assert quickly(schema, x) == b""


def test_it_runs_none_of_the_users_code(schema):
    class Meddler(str):
        def __hash__(self):
            calls.append(self)
            return super().__hash__()

    calls = []
    events = [{"c": Meddler("x")}, {Meddler("n"): 1.0}]
    calls.clear()
    assert [quickly(schema, x) for x in events] == [b"", b""]
    assert not calls


def test_it_neither_keeps_nor_drops_references(schema):
    x = {**USUAL, "n": float("1234.5")}
    watched = [x, x["n"], schema._layout, *schema._layout, *schema._layout.codes[2:4]]
    watched = [thing for thing in watched if thing is not None]
    quickly(schema, x)
    before = [*map(sys.getrefcount, watched)]
    rows = [quickly(schema, x) for _ in range(100)]
    assert [*map(sys.getrefcount, watched)] == before
    rows.append(bytes(bytearray(rows[0])))
    assert len({*map(sys.getrefcount, rows)}) == 1


def test_a_layout_outlives_a_change_of_features(schema):
    layout = familiar.lay_out(schema.features)
    schema.learn({"late": 1.0})
    assert module._read_familiar({"late": 1.0}, layout) == b""


def test_a_reading_in_the_midst_of_another_does_not_disturb_it():
    """As another thread's could be, while a stored category compares itself in Python."""

    class Half(fractions.Fraction):
        __hash__ = fractions.Fraction.__hash__

        def __eq__(self, other):
            inner.append(schema.read({"a": 7.0}))
            return super().__eq__(other)

    schema, inner = Schema(["k"]), []
    for x in [{"a": 0.0, "k": Half(1, 2)}] * 3:
        schema.learn(x)
    inner.clear()
    assert np.frombuffer(quickly(schema, {"a": 1.0, "k": 0.5})).tolist() == [1.0, 0.0]
    assert np.frombuffer(inner[0])[0] == 7.0
