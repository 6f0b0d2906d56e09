"""A DataFrame's columns: checked on the driver, where errors are readable, and made plain."""

import datetime
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame, functions, types

_FEATURE_TYPES = (types.NumericType, types.BooleanType, types.StringType, types.NullType)
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_FAR_AHEAD = 5000 * 365 * 86_400 * 10**6  # microseconds; Python's dates end with the year 9999


def feature_columns(frame: DataFrame, others: Iterable[str]) -> list[str]:
    """Return the names of all columns but the `others`, and check that they can be features."""
    others = list(others)
    for name in others:
        if name not in frame.columns:
            raise ValueError(f"there is no column {name!r}; there are {', '.join(frame.columns)}")
    features = [field for field in frame.schema.fields if field.name not in others]
    for field in features:
        is_words = frame.isStreaming and field.dataType.simpleString() == "array<string>"
        if not (is_words or isinstance(field.dataType, _FEATURE_TYPES)):
            raise TypeError(
                f"column {field.name!r} is a {field.dataType.simpleString()}, but a feature must "
                "be a number, a boolean or a string; drop it or cast it"
            )
    return [field.name for field in features]


def with_plain_names(frame: DataFrame, names: list[str], keys: Iterable[str] = ()) -> DataFrame:
    """Select the `keys`, then the others as _0, _1, ..., since Spark reads a dot as a path.

    Timestamps among the others become microseconds, for `to_instant`. Spark would send them in the
    session's zone, where Python compares them by the wall clock, if it knows the zone at all.
    """
    return frame.select(
        *(_grouping_key(frame, key).alias(key) for key in keys),
        *(_exact(frame, name).alias(f"_{i}") for i, name in enumerate(names)),
    )


def is_timestamp(frame: DataFrame, name: str) -> bool:
    return isinstance(frame.schema[name].dataType, types.TimestampType)


def to_instant(microseconds: Any) -> datetime.datetime | None:
    return None if microseconds is None else _EPOCH + datetime.timedelta(microseconds=microseconds)


def _column(frame: DataFrame, name: str) -> Column:
    return frame["`" + name.replace("`", "``") + "`"]


def _exact(frame: DataFrame, name: str) -> Column:
    column = _column(frame, name)
    return functions.unix_micros(column) if is_timestamp(frame, name) else column


def _grouping_key(frame: DataFrame, name: str) -> Column:
    """Return a key whose values are equal in Python exactly where they are equal in Spark.

    PySpark groups the rows again, with Python's `==`. The key keeps its type wherever that can
    reach Python, because the type is part of a checkpoint.
    """
    column, kind = _column(frame, name), frame.schema[name].dataType
    if isinstance(kind, types.FloatType | types.DoubleType):
        # NaN is unequal to itself, so it becomes null. Adding zero turns -0.0 into 0.0.
        return functions.when(~functions.isnan(column), column + functions.lit(0).cast(kind))
    if not is_timestamp(frame, name):
        return column
    if not _python_knows_zone(frame):
        return _exact(frame, name)
    # When clocks go back, an hour comes twice, and Python takes the two for one. So the second is
    # grouped under a date far in the future. The answers get the true key from another column.
    is_repeat = column != column.cast("timestamp_ntz").cast("timestamp")
    moved = functions.timestamp_micros(_exact(frame, name) + _FAR_AHEAD)
    return functions.when(is_repeat, moved).otherwise(column)


def _python_knows_zone(frame: DataFrame) -> bool:
    zone = frame.sparkSession.conf.get("spark.sql.session.timeZone")
    try:
        pa.scalar(0, pa.timestamp("us", tz=zone)).as_py()
    except (ValueError, LookupError):  # such as GMT+8 or PST
        return False
    return True
