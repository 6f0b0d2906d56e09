"""The keyed stream gives what one process gives."""

import collections
import datetime
import json
import os
import random
import signal
import subprocess
import sys
import time

import pytest

from online_poss import (
    Abstain,
    Adaptive,
    Coin,
    LogisticRegression,
    PiTreeRegressor,
    Threshold,
    load,
)
from online_poss.spark import predict_stream
from online_poss.stream import LiveStream

SCHEMA = "clinic string, seq long, visit long, age double, ward string, ill boolean"
NAMES = {"key": "clinic", "sequence": "seq", "target": "ill", "id": "visit"}

QUERY = f"""
from pyspark.sql import SparkSession
from online_poss import LogisticRegression
from online_poss.spark import predict_stream

spark = SparkSession.builder.getOrCreate()
events = spark.readStream.schema({SCHEMA!r}).option("maxFilesPerTrigger", 1).json("in")
answers = predict_stream(events, LogisticRegression(), **{NAMES!r})
writer = answers.writeStream.option("checkpointLocation", "checkpoint")
writer.trigger(availableNow=True).start("out", "parquet").awaitTermination()
"""


def visits(count):
    """Synthetic cases at five clinics, whose labels come up to 200 events late."""
    rng, events = random.Random(0), []
    for visit in range(count):
        age, who = rng.gauss(60, 12), {"clinic": rng.choice("ABCDE"), "visit": visit}
        case = {"age": age if rng.random() < 0.9 else None, "ward": rng.choice(["a", "b"])}
        events.append((visit, who | case))
        events.append((visit + rng.uniform(0, 200), who | {"ill": rng.gauss(age, 10) > 65}))
    return [event | {"seq": i} for i, (_, event) in enumerate(sorted(events, key=lambda e: e[0]))]


def write_batches(folder, batches):
    folder.mkdir()
    for i, batch in enumerate(batches):
        path = folder / f"{i}.json"
        shuffled = random.Random(i).sample(batch, len(batch))
        path.write_text("".join(json.dumps(event, default=str) + "\n" for event in shuffled))
        os.utime(path, (1e9 + i, 1e9 + i))  # Spark reads files in order of modification


def in_batches(events, size):
    return [events[i : i + size] for i in range(0, len(events), size)]


def one_process(events, make):
    streams = collections.defaultdict(lambda: LiveStream(make(), target="ill", id="visit"))
    answers = []
    for event in events:
        row = {name: value for name, value in event.items() if name not in ("clinic", "seq")}
        if answer := streams[event["clinic"]].process(row):
            answers.append((event["clinic"], event["seq"], *answer[:3], *answer.uncertainty))
    return answers, streams


def answer_all(spark, folder, batches, schema, model, **names):
    write_batches(folder / "in", batches)
    events = spark.readStream.schema(schema).option("maxFilesPerTrigger", 1).json(f"{folder}/in")
    writer = predict_stream(events, model, **names).writeStream.trigger(availableNow=True)
    writer = writer.option("checkpointLocation", f"{folder}/checkpoint")
    writer.start(f"{folder}/out", "parquet").awaitTermination()
    return spark.read.parquet(f"{folder}/out").orderBy(names["sequence"]).collect()


def test_each_key_answers_as_one_process_would(spark, tmp_path):
    events = visits(600)
    rows = answer_all(
        spark, tmp_path, in_batches(events, 400), SCHEMA, LogisticRegression(), **NAMES
    )
    expected, streams = one_process(events, LogisticRegression)
    assert [tuple(row)[:-1] for row in rows] == expected

    states = spark.read.format("statestore").option("stateVarName", "stream")
    saved = states.load(f"{tmp_path}/checkpoint").where("key.clinic = 'C'").first()
    (tmp_path / "c.poss").write_bytes(saved.value.stream)
    ours, theirs = load(tmp_path / "c.poss").model, streams["C"].model
    assert ours.predict_quadruple_one({"age": 70}) == theirs.predict_quadruple_one({"age": 70})


def test_lab_values_give_the_answers_of_plain_numbers(spark, tmp_path):
    rng, written, plain = random.Random(0), [], []
    for seq in range(40):
        trop, dose, ill = max(round(rng.gauss(0.1, 0.1), 2), 0.01), rng.randint(1, 9), seq % 3 == 0
        common = {"clinic": "A", "seq": seq, "visit": seq, "ill": ill}
        text = {"trop": "<" * (trop == 0.01) + str(trop), "dose": f"{dose} mg", "dx": ["I10"] * ill}
        written.append(common | text)
        plain.append(common | {"trop": trop, "dose": dose, "dx (has i10)": float(ill)})
    schema = (
        "clinic string, seq long, visit long, ill boolean, trop string, dose string, "
        "dx array<string>"
    )
    rows = answer_all(
        spark, tmp_path, in_batches(written, 20), schema, LogisticRegression(), **NAMES
    )
    assert [tuple(row)[:-1] for row in rows] == one_process(plain, LogisticRegression)[0]


def test_wrappers_and_adaptive_steer_by_first_answers_across_batches(spark, tmp_path):
    def make():
        return Abstain(Threshold(Adaptive(seed=0), sensitivity=0.8), max_total=0.9)

    events = [event | {"clinic": "AB"[event["visit"] % 2]} for event in visits(500)]
    extras = ["probability", "interval", "unfamiliar"]
    batches = in_batches(events, 350)
    rows = answer_all(spark, tmp_path, batches, SCHEMA, make(), extras=extras, **NAMES)
    rows = [row for row in rows if row.event]
    assert [tuple(row)[:9] for row in rows] == one_process(events, make)[0]
    assert {row.prediction for row in rows} == {True, False, None}
    assert rows[0].unfamiliar.endswith("a new feature")
    assert rows[-1].lower < rows[-1].probability < rows[-1].upper


@pytest.mark.parametrize("zone", ["Europe/Berlin", "GMT+8"])
def test_timestamps_are_instants_in_any_zone(spark, tmp_path, zone):
    """In Berlin on this night, both keys read 02:30, and the events 02:10, 02:50, 02:05, 02:55."""
    keys, times = ["00:30", "01:30"], ["00:10", "00:50", "01:05", "01:55"]
    events = [
        {"shift": f"2024-10-27T{key}:00Z", "at": f"2024-10-27T{time}:00Z", "x": 1, "y": n}
        for n, key in enumerate(keys)
        for time in times
    ]
    events = [event | {"case": event["at"]} for event in events]
    batches = [[e for e in events if "01:55" not in e["at"]], [events[7]], [events[3]]]
    schema = "shift timestamp, at timestamp, case timestamp, x int, y int"
    names = {"key": "shift", "sequence": "at", "target": "y", "id": "case"}
    settings = {"spark.sql.session.timeZone": zone, "spark.sql.shuffle.partitions": "1"}
    before = {name: spark.conf.get(name) for name in settings}
    try:
        for name, value in settings.items():
            spark.conf.set(name, value)
        rows = answer_all(spark, tmp_path, batches, schema, Threshold(Coin(), risk=0.5), **names)
    finally:
        for name, value in before.items():
            spark.conf.set(name, value)

    def utc(moment):
        return f"{moment.astimezone(datetime.UTC):%H:%M}"

    found = [(utc(r.shift), utc(r.at), utc(r.id), r.event, r.prediction, r.notice) for r in rows]
    assert sorted(found) == [
        (key, time, time, i + 1, n if i else None, None)
        for n, key in enumerate(keys)
        for i, time in enumerate(times)
    ]


def test_rows_with_a_nan_key_are_sorted_and_share_the_null_keys_model(spark, tmp_path):
    keys = [float("nan"), None, 0.0, float("nan"), -0.0] * 8
    events = [{"k": key, "seq": i, "y": True} for i, key in enumerate(keys)]
    names = {"key": "k", "sequence": "seq", "target": "y"}
    schema = "k double, seq long, y boolean"
    rows = answer_all(spark, tmp_path, in_batches(events, 14), schema, Coin(), **names)
    assert [row.event for row in rows if row.k is None] == list(range(1, 25))
    assert [row.event for row in rows if row.k == 0] == list(range(1, 17))
    assert {row.notice for row in rows} == {None, "key 'k' is null: all such rows share one model"}


def test_long_rows_under_a_horizon_may_be_ordered_by_their_own_time(spark, tmp_path):
    rng, start = random.Random(0), datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC)
    events = [
        {"site": "A", "time": start + datetime.timedelta(hours=i), "who": i // 10, "test": "pulse"}
        | {"value": rng.gauss(80, 9), "codes": rng.sample("abc", 2), "y": i % 20 == 9}
        for i in range(80)
    ]
    schema = "site string, time timestamp, who int, test string, value double, "
    schema += "codes array<string>, y boolean"
    options = {"patient": "who", "time": "time", "horizon": "3h", "long": ("test", "value")}
    names = {"key": "site", "sequence": "time", "target": "y", **options}
    rows = answer_all(
        spark, tmp_path, in_batches(events, 45), schema, LogisticRegression(), **names
    )
    assert rows[0].__fields__[:5] == ["site", "time", "event", "patient", "prediction"]
    stream = LiveStream(LogisticRegression(), target="y", **options)
    answers = [stream.process({k: v for k, v in e.items() if k != "site"}) for e in events]
    assert [tuple(row)[2:-1] for row in rows] == [
        (a.event, a.patient, a.prediction, *a.uncertainty) for a in answers
    ]


def test_a_threshold_whose_label_cannot_be_in_the_column_is_refused(spark):
    events = spark.createDataFrame([], "k string, seq long, y string")
    with pytest.raises(ValueError, match="'y' is a string, so give the Threshold a label"):
        predict_stream(events, Threshold(Coin(), risk=0.1), key="k", sequence="seq", target="y")


def test_a_kill_and_a_restart_change_nothing(spark, tmp_path):
    events = visits(1500)
    write_batches(tmp_path / "in", in_batches(events, 500))
    command = [sys.executable, "-c", QUERY]
    victim = subprocess.Popen(command, cwd=tmp_path, start_new_session=True)
    try:
        while not (tmp_path / "checkpoint/offsets/2").exists():
            assert victim.poll() is None
            time.sleep(0.02)
        time.sleep(0.2)
    finally:
        os.killpg(victim.pid, signal.SIGKILL)
        victim.wait()
    assert not (tmp_path / "checkpoint/commits/5").exists()
    subprocess.run(command, cwd=tmp_path, check=True, timeout=600)
    rows = spark.read.parquet(f"{tmp_path}/out").orderBy("seq").collect()
    assert [tuple(row)[:-1] for row in rows] == one_process(events, LogisticRegression)[0]


def test_late_events_bad_rows_and_strange_ids_get_notices(spark, tmp_path):
    first = [{"seq": 5, "visit": 1, "ill": True, "age": 50}, {"seq": 6, "visit": 9, "ill": True}]
    second = [{"seq": 2, "visit": 2, "age": 50}, {"seq": 7, "visit": 3, "age": float("inf")}]
    batches = [first, [*second, {"visit": 4, "age": 50}]]
    batches = [[event | {"clinic": "A"} for event in batch] for batch in batches]
    batches[1].append({"clinic": None, "seq": 8, "visit": 5, "age": 50})
    model = Abstain(LogisticRegression(), max_epistemic=0.99)
    rows = answer_all(spark, tmp_path, batches, SCHEMA, model, **NAMES)
    assert [(row.id, row.event, row.decision, row.notice) for row in rows] == [
        (4, None, None, "skipped: column 'seq' is missing"),
        (2, 2, "predict", "late: used after seq 6"),
        (1, 1, "abstain_epistemic", None),
        (9, None, None, "unknown id 9: no such case is held for a label"),
        (3, None, None, "skipped: feature 'age' must be finite; got inf"),
        (5, 1, "abstain_epistemic", "key 'clinic' is null: all such rows share one model"),
    ]


def test_a_regressor_with_two_keys_and_timestamps(spark, tmp_path):
    rng, start = random.Random(0), datetime.datetime(2024, 1, 1)
    events = [
        {"site": "A", "bed": 1, "at": start + datetime.timedelta(hours=i), "x.1": x, "y": 3 * x}
        for i, x in enumerate(rng.randrange(10) for _ in range(60))
    ]
    schema = "site string, bed int, at timestamp, `x.1` int, y int"
    names = {"key": ["site", "bed"], "sequence": "at", "target": "y"}
    rows = answer_all(spark, tmp_path, in_batches(events, 30), schema, PiTreeRegressor(), **names)
    stream = LiveStream(PiTreeRegressor(), target="y")
    answers = [stream.process({"x.1": event["x.1"], "y": event["y"]}) for event in events]
    assert [tuple(row)[4:-1] for row in rows] == [(a.prediction, *a.uncertainty) for a in answers]


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ("k string, seq long", "there is no column 'y'"),
        ("k string, seq long, y int, born date", "column 'born' is a date"),
    ],
)
def test_columns_are_checked_before_the_query_starts(spark, schema, message):
    with pytest.raises((ValueError, TypeError), match=message):
        predict_stream(
            spark.createDataFrame([], schema), Coin(), key="k", sequence="seq", target="y"
        )
