"""A `LiveStream` for each key of a Structured Streaming query."""

from collections.abc import Hashable, Iterable, Sequence
from datetime import timedelta
from typing import Any

from pyspark.sql import DataFrame, types

from online_poss.decision.threshold import Threshold
from online_poss.decision.unwrap import layers
from online_poss.spark.columns import feature_columns, is_timestamp, with_plain_names
from online_poss.spark.processor import Layout, Processor, answer_columns, copied_columns
from online_poss.stream.extras import named_label
from online_poss.stream.live import MAX_HELD, LiveStream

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
    patient: str | None = None,
    time: str | None = None,
    outcome: str = "stay",
    horizon: float | str | timedelta | None = None,
    long: tuple[str, str] | None = None,
) -> DataFrame:
    """Keep one model for each key, which predicts and then learns, and return its answers.

    The result has the key and sequence columns, those of the command's output, and `notice`.
    An event that comes after a higher sequence number has been used is taken as it comes, with a
    notice. A row that the model refuses changes nothing, and gives a notice with no answer.
    Rows whose key is null or NaN share one model, and each says so in a notice.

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
    patient, time, outcome, horizon, long
        As in `LiveStream`. All rows of a stay must have the same key, since each key keeps its own
        charts. `time` may be the same column as `sequence`.
    """
    keys = [key] if isinstance(key, str) else list(key)
    if not keys:
        raise ValueError("key must name a column; for a single model, add a constant one")
    stream = LiveStream(
        model,
        target=target,
        id=id,
        positive=positive,
        max_held=max_held,
        extras=extras,
        patient=patient,
        time=time,
        outcome=outcome,
        horizon=horizon,
        long=long,
    )
    named = [target, *copied_columns(stream).values(), *(long or ())]
    inputs = [*feature_columns(events, [*keys, sequence, *named]), *named]
    times = [name for name in {*keys, sequence, *inputs} if is_timestamp(events, name)]
    layout = Layout(keys, sequence, inputs, times, _label_type(events.schema[target], model))
    schema = _answer_schema(events.schema, stream, layout)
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
    events: types.StructType, stream: LiveStream, layout: Layout
) -> types.StructType:
    kinds = {
        "integer": types.LongType(),
        "label": events[str(stream.target)].dataType,
        "number": types.DoubleType(),
        "text": types.StringType(),
    }
    kinds |= {name: events[source].dataType for name, source in copied_columns(stream).items()}
    fields = [(name, events[name].dataType) for name in [*layout.keys, layout.sequence]]
    fields += [(column.name, kinds[column.kind]) for column in answer_columns(stream, layout)]
    fields.append(("notice", kinds["text"]))
    names = [name.lower() for name, _ in fields]
    for name in {name for name in names if names.count(name) > 1}:
        raise ValueError(f"the result would have two columns named {name!r}; rename yours")
    return types.StructType([types.StructField(name, kind) for name, kind in fields])
