"""A `LiveStream` for each key of a Structured Streaming query."""

import warnings
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from pyspark.sql import DataFrame, Row, types
from pyspark.sql.streaming.stateful_processor import StatefulProcessor, StatefulProcessorHandle

from online_poss.io.output import DECISIONS, columns_of
from online_poss.spark.columns import feature_columns, with_plain_names
from online_poss.storage.container import dumps, loads
from online_poss.stream.answers import Answer, is_regressor
from online_poss.stream.live import MAX_HELD, LiveStream

_STORE = "spark.sql.streaming.stateStore.providerClass"
_ROCKSDB = "org.apache.spark.sql.execution.streaming.state.RocksDBStateStoreProvider"
# Both parts are in our format: Spark's state would give a timestamp back without its time zone.
_STATE = types.StructType().add("stream", types.BinaryType()).add("last", types.BinaryType())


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
) -> DataFrame:
    """Answers from one model for each key, which predicts, then learns, in sequence order.

    The result has the key and sequence columns, those of the command's output, and `notice`.
    An event that comes after a higher sequence number has been used is taken as it comes, with a
    notice. A row that the model refuses changes nothing, and gives a notice with no answer.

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
    target, id, positive, max_held
        As in `LiveStream`.
    """
    keys = [key] if isinstance(key, str) else list(key)
    features = feature_columns(events, [*keys, sequence, target, *([id] if id else [])])
    stream = LiveStream(model, target=target, id=id, positive=positive, max_held=max_held)
    schema = _answer_schema(events.schema, stream, [*keys, sequence])
    inputs = [*features, target, *([id] if id else [])]
    processor = _Keyed(dumps(stream), inputs, sequence, schema.names)
    events.sparkSession.conf.set(_STORE, _ROCKSDB)
    grouped = with_plain_names(events, [sequence, *inputs], kept=keys).groupBy(*keys)
    return grouped.transformWithState(processor, schema, "Append", "None")


def _answer_schema(
    events: types.StructType, stream: LiveStream, kept: list[str]
) -> types.StructType:
    label = (
        types.DoubleType() if is_regressor(stream.model) else events[str(stream.target)].dataType
    )
    kinds = {
        "event": types.LongType(),
        "id": events[str(stream.id)].dataType if stream.id else types.NullType(),
        "prediction": label,
        "decision": types.StringType(),
        "notice": types.StringType(),
    }
    added = [*columns_of(stream), "notice"]
    names = [name.lower() for name in [*kept, *added]]
    for name in {name for name in names if names.count(name) > 1}:
        raise ValueError(f"the result would have two columns named {name!r}; rename yours")
    fields = [types.StructField(name, events[name].dataType) for name in kept]
    fields += [types.StructField(name, kinds.get(name, types.DoubleType())) for name in added]
    return types.StructType(fields)


class _Keyed(StatefulProcessor):
    """Its state is a saved `LiveStream`, and the highest sequence number used so far."""

    def __init__(self, start: bytes, inputs: list[str], sequence: str, outputs: list[str]) -> None:
        self._start, self._inputs, self._sequence = (start, dumps(None)), inputs, sequence
        self._row = Row(*outputs)

    def init(self, handle: StatefulProcessorHandle) -> None:
        self._state = handle.getValueState("stream", _STATE)

    def handleInputRows(self, key: Any, rows: Iterator[Row], timerValues: Any) -> Iterator[Row]:
        saved = self._state.get() or self._start
        stream, last = (loads(bytes(part), f"the state of key {key}") for part in saved)
        columns, notices, results = columns_of(stream), list[str](), []
        stream._notify = notices.append
        with warnings.catch_warnings(action="always", category=UserWarning):
            warnings.showwarning = lambda message, *_, **__: notices.append(str(message))
            for position, row in self._in_order(rows, str(stream.target)):
                answer = None
                try:
                    if position is None:
                        raise ValueError(f"column {self._sequence!r} is missing")
                    answer = stream.process(row)
                except (ValueError, TypeError) as error:
                    notices.append(f"skipped: {error}")
                else:
                    if last is not None and position < last:
                        notices.append(f"late: used after {self._sequence} {last}")
                    else:
                        last = position
                if answer or notices:
                    cells = _cells(answer, row.get(stream.id), columns)
                    results.append(self._row(*key, position, *cells, "; ".join(notices) or None))
                    notices.clear()
        stream._forget_scores()  # the answers are in Spark, which can score them itself
        self._state.update((dumps(stream), dumps(last)))
        return iter(results)

    def close(self) -> None:
        """Nothing is held open."""

    def _in_order(self, rows: Iterator[Row], target: str) -> list[tuple[Any, dict[str, Any]]]:
        """Spark does not sort within a key. Ties get a fixed order, so that a retry is the same."""
        events = []
        for row in rows:
            position, *values = row[-1 - len(self._inputs) :]
            position = position if position == position else None  # NaN has no place in an order
            events.append((position, dict(zip(self._inputs, values, strict=True))))
        if len({position for position, _ in events}) < len(events):
            events.sort(key=lambda event: (event[1][target] is not None, repr(event[1])))
        return sorted(events, key=lambda event: (event[0] is not None, event[0]))


def _cells(answer: Answer | None, case: Any, columns: list[str]) -> list[Any]:
    if answer is None:
        return [case if name == "id" else None for name in columns]
    cells = [answer.event, *[case] * ("id" in columns), answer.prediction, *answer.uncertainty]
    return [*cells, DECISIONS[answer.reason]][: len(columns)]
