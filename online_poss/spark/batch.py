"""A fit over a large DataFrame: a model for each partition, and then a merge."""

import copy
import functools
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from online_poss.base.learner import schema_of
from online_poss.spark.columns import feature_columns, with_plain_names
from online_poss.storage.container import dumps, loads

_PILOT_ROWS = 10_000  # which settle how text is read; as many as Spark sends in one batch


def fit(frame: DataFrame, model: Any, *, target: str) -> Any:
    """Return a copy of `model` that has also learned every labelled row of `frame`.

    Parameters
    ----------
    frame
        Its columns other than `target` are the features. Rows without a label are left out.
    model
        A `Coin`, a `TableClassifier` or a logistic regression, plain or additive. It is not
        changed.
    target
        The column of labels.
    """
    if not hasattr(model, "merge"):
        raise TypeError(
            f"a {type(model).__name__} cannot be merged; use a Coin, a TableClassifier, a "
            "LogisticRegression or an AdditiveLogisticRegression"
        )
    if model.half_life is not None:
        raise ValueError("half_life needs an order of events, which partitions do not have")
    if frame.isStreaming:
        raise ValueError("fit takes a static DataFrame; for a stream, there is predict_stream")
    features = feature_columns(frame, [target])
    labelled = with_plain_names(frame, [target, *features]).dropna(subset=["_0"])
    # Left to itself, a partition without a "<0.01" would take that column's numbers for categories.
    pilot = copy.deepcopy(model)
    if any(kind == "string" for _, kind in labelled.dtypes[1:]):
        _learn(pilot, labelled.limit(_PILOT_ROWS).toArrow(), features, target)
    learn = functools.partial(_learn_partition, dumps(pilot), features, target)
    parts = labelled.mapInArrow(learn, "model binary").rdd.map(lambda row: _read(row.model))
    fitted = copy.deepcopy(model)
    # Merging on the executors spares the driver one model for each partition.
    if (merged := parts.treeAggregate(None, _merge, _merge)) is not None:
        fitted.merge(merged)
    return fitted


def _learn_partition(
    saved_pilot: bytes, features: list[str], target: str, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    model = (pilot := _read(saved_pilot)).clone()
    if (schema := schema_of(model)) and (settled := schema_of(pilot)):
        schema.read_text_as(settled)
    for batch in batches:
        _learn(model, pa.Table.from_batches([batch]), features, target)
    yield pa.record_batch([pa.array([dumps(model)])], names=["model"])


def _learn(model: Any, table: pa.Table, features: list[str], target: str) -> None:
    table = table.rename_columns([target, *features])
    model.learn_many(table.select(features), table[target])


def _merge(first: Any, second: Any) -> Any:
    if first is None or second is None:
        return second if first is None else first
    first.merge(second)
    return first


def _read(data: bytes) -> Any:
    return loads(bytes(data), "a partition's model")
