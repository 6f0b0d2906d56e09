"""Checks of a DataFrame's columns, made on the driver, where an error is easy to read."""

from collections.abc import Iterable

from pyspark.sql import DataFrame, types

_FEATURE_TYPES = (types.NumericType, types.BooleanType, types.StringType, types.NullType)


def feature_columns(frame: DataFrame, others: Iterable[str]) -> list[str]:
    """All columns but the `others`, which must exist."""
    others = list(others)
    for name in others:
        if name not in frame.columns:
            raise ValueError(f"there is no column {name!r}; there are {', '.join(frame.columns)}")
    features = [field for field in frame.schema.fields if field.name not in others]
    for field in features:
        if not isinstance(field.dataType, _FEATURE_TYPES):
            raise TypeError(
                f"column {field.name!r} is a {field.dataType.simpleString()}, but a feature must "
                "be a number, a boolean or a string; drop it or cast it"
            )
    return [field.name for field in features]


def with_plain_names(frame: DataFrame, names: list[str], kept: Iterable[str] = ()) -> DataFrame:
    """The `kept` columns, then the others as _0, _1, ...: Spark reads a dot in a name as a path."""
    quoted = ("`" + name.replace("`", "``") + "`" for name in names)
    return frame.select(*kept, *(frame[name].alias(f"_{i}") for i, name in enumerate(quoted)))
