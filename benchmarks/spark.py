"""The keyed stream on a local Spark, beside one process that keeps the same models."""

import collections
import importlib.util
import logging
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks._common import table
from online_poss import LogisticRegression
from online_poss.stream import LiveStream

NAMES = [f"x{j}" for j in range(10)]
BATCHES, BATCH_SIZE, CORES = 3, 100_000, 2


def run(data: Path) -> None:
    if not importlib.util.find_spec("pyspark"):
        print('\nLeft out: it needs Java 17 and pip install ".[spark]".')
        return
    from pyspark.sql import SparkSession

    logging.getLogger("online_poss").setLevel(logging.ERROR)  # each young model has notices
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.master": f"local[{CORES}]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": CORES,
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as spark:
        spark.sparkContext.setLogLevel("ERROR")
        table(
            f"Logistic regression by key, {BATCHES} batches of {BATCH_SIZE:,} synthetic events",
            [
                "Keys",
                f"Spark on {CORES} cores, events/s",
                "One process, events/s",
                "Cores to break even",
                "State a key, KiB",
                "Checkpoint folder, MiB",
            ],
            (_race(spark, keys) for keys in (200, 5_000)),
        )


def _events(keys: int) -> pd.DataFrame:
    rng, count = np.random.default_rng(0), BATCHES * BATCH_SIZE
    X = rng.normal(size=(count, len(NAMES)))
    y = X @ rng.normal(size=len(NAMES)) > rng.logistic(size=count)
    return pd.DataFrame(X, columns=NAMES).assign(
        y=y, key=rng.integers(keys, size=count), seq=np.arange(count)
    )


def _race(spark: Any, keys: int) -> list[Any]:
    """Rates leave out the first batch, which bears the start-up."""
    from online_poss.spark import predict_stream

    events = _events(keys)
    batches = [events[i : i + BATCH_SIZE] for i in range(0, len(events), BATCH_SIZE)]
    alone = _one_process(batches)
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(f"{folder}/in")
        for i, batch in enumerate(batches):
            batch.to_parquet(f"{folder}/in/{i}.parquet", index=False)
            os.utime(f"{folder}/in/{i}.parquet", (1e9 + i, 1e9 + i))
        reader = spark.readStream.schema(spark.read.parquet(f"{folder}/in").schema)
        source = reader.option("maxFilesPerTrigger", 1).parquet(f"{folder}/in")
        answers = predict_stream(
            source, LogisticRegression(), key="key", sequence="seq", target="y"
        )
        writer = answers.writeStream.option("checkpointLocation", f"{folder}/checkpoint")
        query = writer.trigger(availableNow=True).start(f"{folder}/out", "parquet")
        query.awaitTermination()
        assert spark.read.parquet(f"{folder}/out").where("event > 0").count() == len(events)
        durations = [step.durationMs["triggerExecution"] for step in query.recentProgress]
        rate = BATCH_SIZE / statistics.mean(durations[1:BATCHES]) * 1000
        states = spark.read.format("statestore").option("stateVarName", "stream")
        size = (
            states.load(f"{folder}/checkpoint").selectExpr("avg(length(value.stream))").first()[0]
        )
        files = [path for path in Path(folder, "checkpoint").rglob("*") if path.is_file()]
        stored = sum(path.stat().st_size for path in files)
    return [keys, rate, alone, CORES * alone / rate, size / 2**10, stored / 2**20]


def _one_process(batches: list[pd.DataFrame]) -> float:
    streams = collections.defaultdict(lambda: LiveStream(LogisticRegression(), target="y"))
    durations = []
    for batch in batches:
        rows, start = batch.drop(columns="seq").to_dict("records"), time.perf_counter()
        for row in rows:
            streams[row.pop("key")].process(row)
        durations.append(time.perf_counter() - start)
    return BATCH_SIZE / statistics.mean(durations[1:])
