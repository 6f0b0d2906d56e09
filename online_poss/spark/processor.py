"""What runs on an executor: one key's rows of a batch, through that key's `LiveStream`."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from pyspark.sql import Row, types
from pyspark.sql.streaming.stateful_processor import StatefulProcessor, StatefulProcessorHandle

from online_poss.spark.columns import to_instant
from online_poss.storage.container import dumps, loads
from online_poss.stream.answers import Answer
from online_poss.stream.live import LiveStream
from online_poss.stream.outputs import columns_of

# Both parts are in our format: Spark's state would give a timestamp back without its time zone.
_STATE = types.StructType().add("stream", types.BinaryType()).add("last", types.BinaryType())

Events = list[tuple[Any, dict[str, Any]]]  # the place of each in the sequence, and its row


class Layout(NamedTuple):
    """The names of the columns of the events. Those in `times` are timestamps.

    `label_type` is bool, int or float if the target is one of those: Python takes True for 1, and
    so may predict either, but Spark does not.
    """

    keys: list[str]
    sequence: str
    inputs: list[str]
    times: list[str]
    label_type: type | None

    @property
    def sent(self) -> list[str]:
        """The columns with which each of Spark's rows ends."""
        return [*(key for key in self.keys if key in self.times), self.sequence, *self.inputs]


class Processor(StatefulProcessor):
    """Its state is a saved `LiveStream`, and the highest sequence number used so far."""

    def __init__(self, stream: LiveStream, layout: Layout) -> None:
        self._start, self._layout = (dumps(stream), dumps(None)), layout
        self._extras, self._columns = stream.extras, columns_of(stream)
        names = [column.name for column in self._columns]
        self._row = Row(*layout.keys, layout.sequence, *names, "notice")

    def init(self, handle: StatefulProcessorHandle) -> None:
        self._handle, self._state = handle, handle.getValueState("stream", _STATE)

    def handleInputRows(self, key: Any, rows: Iterator[Row], timerValues: Any) -> Iterator[Row]:
        results = []
        by_key = self._read(key, rows)
        for exact, events in by_key.items():
            if len(by_key) > 1:
                # PySpark tells keys apart by the wall clock, which shows an hour twice when it is
                # put back. It has no public way to turn to the other key's state.
                self._handle._statefulProcessorApiClient.set_implicit_key(exact)
            results += self._answer_all(exact, events)
        return iter(results)

    def close(self) -> None:
        """Nothing is held open."""

    def _read(self, key: Any, rows: Iterator[Row]) -> dict[Any, Events]:
        """The events under their keys, with each timestamp as an instant in UTC."""
        layout, sent = self._layout, self._layout.sent
        by_key: dict[Any, Events] = {}
        for row in rows:
            values = dict(zip(sent, row[-len(sent) :], strict=True))
            for name in layout.times:
                values[name] = to_instant(values[name])
            position = values.pop(layout.sequence)
            exact = tuple(map(values.pop, layout.keys, key))
            # NaN has no place in an order.
            by_key.setdefault(exact, []).append(
                (position if position == position else None, values)
            )
        return by_key

    def _answer_all(self, key: tuple[Any, ...], events: Events) -> list[Row]:
        saved = self._state.get() or self._start
        stream, last = (loads(bytes(part), f"the state of key {key}") for part in saved)
        if stream.extras != self._extras:
            stream = stream.with_options(extras=self._extras)
        sequence, consume = self._layout.sequence, stream.consume
        always = [
            f"key {name!r} is null: all such rows share one model"
            for name, value in zip(self._layout.keys, key, strict=True)
            if value is None
        ]
        notices, results = list[str](), []
        stream.notify = notices.append
        with warnings.catch_warnings(action="always", category=UserWarning):
            warnings.showwarning = lambda message, *_, **__: notices.append(str(message))
            for position, row in _in_order(events, stream.target):
                notices[:], answer, case = always, None, row.get(stream.id)
                try:
                    if position is None:
                        raise ValueError(f"column {sequence!r} is missing")
                    answer = consume(row)
                except (ValueError, TypeError) as error:
                    notices.append(f"skipped: {error}")
                else:
                    if last is not None and position < last:
                        notices.append(f"late: used after {sequence} {last}")
                    else:
                        last = position
                if answer or notices:
                    cells = self._cells(answer, case)
                    results.append(self._row(*key, position, *cells, "; ".join(notices) or None))
        stream.forget_scores()  # the answers are in Spark, which can score them itself
        self._state.update((dumps(stream), dumps(last)))
        return results

    def _cells(self, answer: Answer | None, case: Any) -> list[Any]:
        cells, convert = [], self._layout.label_type
        for _, kind, value in self._columns:
            cell = case if kind == "id" else answer and value(answer)
            cells.append(
                convert(cell) if convert and kind == "label" and cell is not None else cell
            )
        return cells


def _in_order(events: Events, target: str) -> Events:
    """Spark does not sort within a key. Ties get a fixed order, so that a retry is the same."""
    if len({position for position, _ in events}) < len(events):
        events.sort(key=lambda event: (event[1][target] is not None, repr(event[1])))
    return sorted(events, key=lambda event: (event[0] is not None, event[0]))
