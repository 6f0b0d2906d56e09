"""`save` and `load`."""

import datetime
import decimal
import enum
import fractions
import hashlib
import math
import os
import random
import uuid

import numpy as np
import pandas as pd
import pytest
from river import compose

from online_poss import (
    Abstain,
    Coin,
    EpistemicSampler,
    LogisticRegression,
    Pairwise,
    PiForestClassifier,
    PiTreeClassifier,
    PiTreeRegressor,
    TableClassifier,
    load,
    save,
)
from online_poss.storage.container import dumps, loads
from online_poss.stream import LiveStream

MODELS = {
    "coin": lambda: Coin(half_life=50),
    "table": lambda: TableClassifier(prior={0: 1, 1: 2}, half_life=50),
    "logistic": LogisticRegression,
    "fading logistic": lambda: LogisticRegression(half_life=80),
    "folded logistic": lambda: LogisticRegression(max_size=0.02),
    "tree": PiTreeClassifier,
    "forest": lambda: PiForestClassifier(n_models=3),
    "regression tree": PiTreeRegressor,
    "pairwise": lambda: Pairwise(LogisticRegression()),
    "abstain": lambda: Abstain(PiTreeClassifier(), rejection_rate=0.3),
    "sampler": lambda: EpistemicSampler(LogisticRegression()),
}
VALUES = [
    None,
    True,
    2**70,
    -0.0,
    math.inf,
    "é\ud800\n",
    b"\xff",
    1j,
    ("a", (1, 2.5)),
    frozenset({1}),
    datetime.date(2024, 2, 29),
    datetime.time(8, 30),
    datetime.datetime(2024, 1, 1, 8, tzinfo=datetime.UTC),
    datetime.timedelta(days=-1, microseconds=1),
    decimal.Decimal("1.10"),
    fractions.Fraction(1, 3),
    uuid.UUID(int=7),
    np.datetime64("2024-01-01"),
    np.float32(0.1),
]


@pytest.fixture
def path(tmp_path):
    coin = Coin()
    coin.learn_one({}, "heads")
    save(coin, tmp_path / "model")
    return tmp_path / "model"


def signed(body):
    return body + hashlib.sha256(body).digest()


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_goes_on_exactly_as_the_original(path, name):
    rng, model, twin = random.Random(0), MODELS[name](), None
    for i in range(700):
        if i in (0, 3, 150, 450):
            save(model, path)
            twin = load(path)
        x = {"a": rng.gauss(0, 1), 2: rng.choice(["p", "q", None]), f"late{i // 300}": rng.random()}
        y = int(rng.gauss(x["a"], 1) > 0)
        assert twin.predict_quadruple_one(x, 1) == model.predict_quadruple_one(x, 1)
        assert twin.predict_one(x) == model.predict_one(x)
        model.learn_one(x, y)
        twin.learn_one(x, y)


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_a_value_keeps_its_type_as_an_item_and_as_a_key(value):
    content = [value, {value: 1}]
    assert repr(loads(dumps(content), "")) == repr(content)


def test_arrays_keep_their_type_shape_and_values():
    arrays = [np.arange(6, dtype=">i2").reshape(2, 3).T, np.empty((0, 4)), np.array([True, False])]
    for found, array in zip(loads(dumps(arrays), ""), arrays, strict=True):
        assert found.dtype.kind == array.dtype.kind
        np.testing.assert_array_equal(found, array, strict=False)


def test_what_could_not_come_back_is_refused_and_the_old_file_stays(path):
    class Subclass(Coin):
        pass

    odd_label, before = Coin(), path.read_bytes()
    odd_label.learn_one({}, enum.Enum("Side", "HEADS").HEADS)
    pipeline = compose.FuncTransformer(print) | LogisticRegression()
    for model, name in [
        (odd_label, "Side"),
        (Subclass(), "Subclass"),
        (pipeline, "builtins.print"),
        (Abstain(pipeline), "builtins.print"),
    ]:
        with pytest.raises(TypeError, match=name):
            save(model, path)
    assert path.read_bytes() == before


def test_any_changed_or_missing_byte_is_noticed(path):
    data = path.read_bytes()
    for i in range(len(data)):
        for spoiled in (data[:i], data[:i] + bytes([data[i] ^ 1]) + data[i + 1 :]):
            with pytest.raises(ValueError, match=r"model is damaged|by a newer"):
                loads(spoiled, "model")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-1], "is damaged"),
        (lambda data: b"age,disease\n", "not a file that online_poss saved"),
        (lambda data: data.replace(b"format 3", b"format 4"), "format 4 by a newer online_poss"),
    ],
)
def test_a_file_that_cannot_be_read_is_never_overwritten(path, spoil, message):
    path.write_bytes(data := spoil(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        load(path)
    with pytest.raises(ValueError, match=f"{message}.* not overwritten"):
        save(Coin(), path)
    assert path.read_bytes() == data


@pytest.mark.parametrize(
    "text",
    [
        b'{"model":["Path",{"dict":{}}]}',
        b'{"pickle":""}',
        b'{"array":{"dtype":"O","shape":[1],"offset":0}}',
        b'{"array":{"dtype":"<f8","shape":[99],"offset":0}}',
        b'{"model":["Coin",{"dict":{}}]}',
        b'{"dict":{}}',
        b"7",
    ],
)
def test_only_our_own_content_is_loaded(path, text):
    path.write_bytes(signed(b"online_poss format 1\n" + text + b"\n" + bytes(8)))
    with pytest.raises(ValueError, match="cannot be loaded"):
        load(path)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space left.*model"):
        save(Coin(), path)
    assert load(path).predict_one({}) == "heads"
    assert os.listdir(path.parent) == ["model"]


def test_only_the_owner_may_read_it_and_a_link_is_followed(path):
    path.chmod(0o644)
    (link := path.with_name("link")).symlink_to(path)
    save(Coin(), link)
    assert path.stat().st_mode & 0o777 == 0o600
    assert load(path).predict_one({}) is None


@pytest.mark.parametrize(
    "start",
    [pd.Timestamp("2024-03-31"), pd.Timestamp("2024-03-31", tz="Europe/Paris"), pd.Timedelta(0)],
)
@pytest.mark.parametrize("ward", [True, False])
def test_a_stream_fed_from_a_frame_is_saved_with_its_times_and_gaps(start, ward, tmp_path):
    options = {"patient": "bed", "time": "at", "horizon": pd.Timedelta("2h")} if ward else {}
    rows = [
        {"bed": i % 2, "pulse": 80.0 + i % 3 if i % 4 else pd.NA, "y": i == 5}
        | {"at": start + pd.Timedelta(hours=i) if ward else pd.NaT}
        for i in range(16)
    ]
    stream = LiveStream(TableClassifier(), target="y", **options)
    for row in rows[:8]:
        stream.process(row)
    save(stream, tmp_path / "stream")
    loaded = load(tmp_path / "stream")
    assert [stay.time for stay in loaded.stays()] == [stay.time for stay in stream.stays()]
    assert [*map(loaded.process, rows[8:])] == [*map(stream.process, rows[8:])]
