"""Two executor processes on loopback, one of which is killed while stays are open."""

import collections
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pyspark

from online_poss import LogisticRegression, datasets
from online_poss.stream import LiveStream

OPTIONS = {"target": "died", "patient": "patient", "time": "hour"}
BATCHES = 4

# An executor's JVM is the parent of the daemon that forks its Python workers.
# The kill comes once the third batch has begun.
QUERY = f"""
import json, os, signal, time
from pathlib import Path
from pyspark.sql import SparkSession
from online_poss import LogisticRegression
from online_poss.spark import predict_stream

settings = {{
    "spark.master": "local-cluster[2,1,1024]",
    "spark.sql.shuffle.partitions": 4,
}}
spark = SparkSession.builder.config(map=settings).getOrCreate()
context = spark.sparkContext

def executors():
    def own_jvm(_):
        from pyspark import BarrierTaskContext
        BarrierTaskContext.get().barrier()
        daemon = Path(f"/proc/{{os.getppid()}}/stat").read_text()
        yield int(daemon.rpartition(")")[2].split()[1])
    return context.parallelize(range(2), 2).barrier().mapPartitions(own_jvm).collect()

before = executors()
schema = spark.read.json("in").schema
events = spark.readStream.schema(schema).option("maxFilesPerTrigger", 1).json("in")
answers = predict_stream(events, LogisticRegression(), key="ward", sequence="seq", **{OPTIONS!r})
writer = answers.writeStream.option("checkpointLocation", "checkpoint")
query = writer.trigger(availableNow=True).start("out", "parquet")
while query.isActive and not Path("checkpoint/offsets/2").exists():
    time.sleep(0.02)
time.sleep(0.5)
os.kill(before[0], signal.SIGKILL)
was_midway = not Path("checkpoint/commits/{BATCHES - 1}").exists()
query.awaitTermination()
rows = spark.read.parquet("out").where("event is not null").orderBy("seq").drop("notice").collect()
Path("result.json").write_text(json.dumps([before, executors(), was_midway, rows]))
spark.stop()
"""


def test_a_killed_executor_changes_no_answer(loopback, tmp_path):
    ward = datasets.Ward(n_stays=120, beds=24, seed=0)
    wards = collections.defaultdict(lambda: random.Random(len(wards)).choice("ABCDEF"))
    events = [x | {"died": y, "ward": wards[x["patient"]]} for x, y in ward]
    events = [event | {"seq": i} for i, event in enumerate(events)]
    (tmp_path / "in").mkdir()
    size = len(events) // BATCHES + 1
    for i in range(BATCHES):
        path, batch = tmp_path / f"in/{i}.json", events[i * size : (i + 1) * size]
        random.Random(i).shuffle(batch)
        path.write_text("".join(json.dumps(event) + "\n" for event in batch))
        os.utime(path, (1e9 + i, 1e9 + i))  # Spark reads files in order of modification

    # The workers write under Spark's home, so they get one that is not the installed package.
    (home := tmp_path / "spark").mkdir()
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(Path(pyspark.__file__).with_name(part))
    environment = os.environ | {"SPARK_HOME": str(home)}
    command = [sys.executable, "-c", QUERY]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=900)
    before, after, was_midway, rows = json.loads((tmp_path / "result.json").read_text())
    assert len(set(before)) == 2
    assert was_midway
    assert set(before) - set(after) == {before[0]}

    names = sorted({name for event in events for name in event} - {"ward", "seq"})
    streams = collections.defaultdict(lambda: LiveStream(LogisticRegression(), **OPTIONS))
    expected = []
    for event in events:
        if a := streams[event["ward"]].process({name: event.get(name) for name in names}):
            place = event["ward"], event["seq"]
            expected.append([*place, a.event, a.patient, a.time, a.prediction, *a.uncertainty])
    assert rows == expected
