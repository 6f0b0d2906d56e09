"""A real Spark, on loopback alone."""

import os
import sys
from pathlib import Path

import pytest
from pyspark.sql import SparkSession

import online_poss

SETTINGS = {
    "spark.master": "local[2]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "2",
}


@pytest.fixture(scope="session")
def loopback():
    """The environment in which any session that is started stays on this machine."""
    options = " ".join(f"--conf {name}={value}" for name, value in SETTINGS.items())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("PYSPARK_SUBMIT_ARGS", f"{options} pyspark-shell")
        patch.setenv("PYTHONPATH", str(Path(online_poss.__file__).parents[1]), os.pathsep)
        yield


@pytest.fixture(scope="session")
def spark(loopback):
    session = SparkSession.builder.getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    yield session
    session.stop()
