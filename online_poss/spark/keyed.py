"""A `LiveStream` for each key of a Structured Streaming query."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from pyspark.sql import DataFrame, types

from online_poss.decision.threshold import Threshold
from online_poss.decision.unwrap import layers
from online_poss.spark.columns import feature_columns, is_timestamp, with_plain_names
from online_poss.spark.processor import Layout, Processor
from online_poss.stream.extras import named_label
from online_poss.stream.live import MAX_HELD, LiveStream
from online_poss.stream.outputs import columns_of

_STORE = "spark.sql.streaming.stateStore.providerClass"
_ROCKSDB = "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider"


def predict_stream(
    events: DataFrame,
    model: Any,
    *,
    key: str | Sequence[str],
    sequence: str,
    target: str,
    id: str | None = None,
    positive: Hashable = None,
    max_held: int = MAX_HELD,
    extras: Iterable[str] | None = None,
) -> DataFrame:
    """Keep one model for each key, which predicts and then learns, and return its answers.

    The result has the key and sequence columns, those of the command's output, and `notice`.
    An event that comes after a higher sequence number has been used is taken as it comes, with a
    notice. A row that the model refuses changes nothing, and gives a notice with no answer.
    Rows whose key is null share one model, and each says so in a notice.

    The session's state store is set to RocksDB, which Spark requires for this kind of state.

    Parameters
    ----------
    events
        A streaming DataFrame. Its columns other than those named here are the features.
    model
        What each key starts from, trained or not. It is not changed.
    key
        The column or columns that tell clinics or devices apart.
    sequence
        A number or a timestamp that orders the events of a key, late labels included.
    target, id, positive, max_held, extras
        As in `LiveStream`.
    """
    keys = [key] if isinstance(key, str) else list(key)
    features = feature_columns(events, [*keys, sequence, target, *([id] if id else [])])
    stream = LiveStream(
        model, target=target, id=id, positive=positive, max_held=max_held, extras=extras
    )
    schema = _answer_schema(events.schema, stream, [*keys, sequence])
    inputs = [*features, target, *([id] if id else [])]
    times = [name for name in [*keys, sequence, *inputs] if is_timestamp(events, name)]
    layout = Layout(keys, sequence, inputs, times, _label_type(events.schema[target], model))
    events.sparkSession.conf.set(_STORE, _ROCKSDB)
    grouped = with_plain_names(events, layout.sent, keys).groupBy(*keys)
    return grouped.transformWithState(Processor(stream, layout), schema, "Append", "None")


def _label_type(target: types.StructField, model: Any) -> type | None:
    """Return the Python type of the predictions, if they are numbers or booleans."""
    kind = target.dataType
    # A Threshold flags its label from the first case on, so that must fit the column.
    if any(isinstance(layer, Threshold) for layer, _ in layers(model)):
        label = named_label(model)
        if isinstance(label, str) != isinstance(kind, types.StringType):
            raise ValueError(
                f"column {target.name!r} is a {kind.simpleString()}, so give the Threshold a label "
                f"of that type; it has {label!r}"
            )
    if isinstance(kind, types.BooleanType):
        return bool
    if isinstance(kind, types.FloatType | types.DoubleType):
        return float
    return int if isinstance(kind, types.IntegralType) else None


def _answer_schema(
    events: types.StructType, stream: LiveStream, kept: list[str]
) -> types.StructType:
    kinds = {
        "integer": types.LongType(),
        "id": events[str(stream.id)].dataType if stream.id else types.NullType(),
        "label": events[str(stream.target)].dataType,
        "number": types.DoubleType(),
        "text": types.StringType(),
    }
    fields = [(name, events[name].dataType) for name in kept]
    fields += [(column.name, kinds[column.kind]) for column in columns_of(stream)]
    fields.append(("notice", kinds["text"]))
    names = [name.lower() for name, _ in fields]
    for name in {name for name in names if names.count(name) > 1}:
        raise ValueError(f"the result would have two columns named {name!r}; rename yours")
    return types.StructType([types.StructField(name, kind) for name, kind in fields])
