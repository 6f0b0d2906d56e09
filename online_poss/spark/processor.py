"""What runs on an executor: one key's rows of a batch, through that key's `LiveStream`."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from pyspark.sql import Row, types
from pyspark.sql.streaming.stateful_processor import StatefulProcessor, StatefulProcessorHandle

from online_poss.features.values import is_missing
from online_poss.spark.columns import to_instant
from online_poss.storage.container import dumps, loads
from online_poss.stream.answers import Answer
from online_poss.stream.live import LiveStream
from online_poss.stream.outputs import Column, columns_of

# Both parts are in our format: Spark's state would give a timestamp back without its time zone.
_STATE = types.StructType().add("stream", types.BinaryType()).add("last", types.BinaryType())
_PATIENT_OPTIONS = ("patient", "time", "outcome", "horizon", "long")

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


def copied_columns(stream: LiveStream) -> dict[str, Any]:
    """Return the input column that each of the outputs `id`, `patient` and `time` repeats."""
    sources = {"id": stream.id, "patient": stream.patient, "time": stream.time}
    return {name: source for name, source in sources.items() if source is not None}


def answer_columns(stream: LiveStream, layout: Layout) -> list[Column]:
    """Return the stream's output columns, but for any that is already the key or the sequence."""
    sources, shown = copied_columns(stream), [*layout.keys, layout.sequence]
    repeats = [
        name for name, source in sources.items() if source in shown and source.lower() == name
    ]
    return [column for column in columns_of(stream) if column.name not in repeats]


class Processor(StatefulProcessor):
    """Answers one key's rows. Its state is a saved `LiveStream`, and the latest sequence number."""

    def __init__(self, stream: LiveStream, layout: Layout) -> None:
        self._start, self._layout = (dumps(stream), dumps(None)), layout
        self._extras, self._columns = stream.extras, answer_columns(stream, layout)
        self._copied = copied_columns(stream)
        self._options = {name: getattr(stream, name) for name in _PATIENT_OPTIONS}
        names = [column.name for column in self._columns]
        self._row = Row(*layout.keys, layout.sequence, *names, "notice")

    def init(self, handle: StatefulProcessorHandle) -> None:
        self._state = handle.getValueState("stream", _STATE)

    def handleInputRows(self, key: Any, rows: Iterator[Row], timerValues: Any) -> Iterator[Row]:
        key, events = self._read(key, rows)
        stream, last = self._load(key)
        sequence = self._layout.sequence
        key_notices = [
            f"key {name!r} is null: all such rows share one model"
            for name, value in zip(self._layout.keys, key, strict=True)
            if value is None
        ]
        notices, results = list[str](), []
        stream.notify = notices.append
        with warnings.catch_warnings(action="always", category=UserWarning):
            warnings.showwarning = lambda message, *_, **__: notices.append(str(message))
            for position, row in _in_order(events, stream):
                notices[:], answer = key_notices, None
                copies = {name: row[source] for name, source in self._copied.items()}
                try:
                    if position is None:
                        raise ValueError(f"column {sequence!r} is missing")
                    answer = stream.consume(row)
                except (ValueError, TypeError) as error:
                    notices.append(f"skipped: {error}")
                else:
                    if last is not None and position < last:
                        notices.append(f"late: used after {sequence} {last}")
                    else:
                        last = position
                if answer or notices:
                    cells = self._cells(answer, copies)
                    results.append(self._row(*key, position, *cells, "; ".join(notices) or None))
        stream.forget_scores()  # the answers are in Spark, which can score them itself
        self._state.update((dumps(stream), dumps(last)))
        return iter(results)

    def close(self) -> None:
        """Do nothing, since nothing is held open."""

    def _read(self, key: Any, rows: Iterator[Row]) -> tuple[tuple[Any, ...], Events]:
        """Return the key and its events, with each timestamp as an instant in UTC."""
        layout, sent, events = self._layout, self._layout.sent, []
        for row in rows:
            values = dict(zip(sent, row[-len(sent) :], strict=True))
            for name in layout.times:
                values[name] = to_instant(values[name])
            position = None if is_missing(values[layout.sequence]) else values[layout.sequence]
            events.append((position, {name: values[name] for name in layout.inputs}))
        return tuple(map(values.get, layout.keys, key)), events

    def _load(self, key: tuple[Any, ...]) -> tuple[LiveStream, Any]:
        """Return the key's stream, and the highest sequence number that it has used."""
        saved = self._state.get() or self._start
        stream, last = (loads(bytes(part), f"the state of key {key}") for part in saved)
        for name, value in self._options.items():
            # Going on would misread every row. A query that fails loses nothing.
            if getattr(stream, name) != value:
                raise ValueError(
                    f"the checkpoint began with {name}={getattr(stream, name)!r}, and cannot go on "
                    f"with {name}={value!r}; start a new checkpoint"
                )
        if stream.extras != self._extras:
            stream = stream.with_options(extras=self._extras)
        return stream, last

    def _cells(self, answer: Answer | None, copies: dict[str, Any]) -> list[Any]:
        cells, convert = [], self._layout.label_type
        for name, kind, value in self._columns:
            cell = copies[name] if name in copies else answer and value(answer)
            cells.append(
                convert(cell) if convert and kind == "label" and cell is not None else cell
            )
        return cells


def _in_order(events: Events, stream: LiveStream) -> Events:
    """Sort a key's events, which Spark does not. Ties get a fixed order, so a retry is the same.

    In a tie, a case comes before its label, and a measurement before the row that ends its stay.
    """
    not_measured = {stream.target, stream.id, stream.patient, stream.time}

    def rank(event: tuple[Any, dict[str, Any]]) -> tuple[bool, bool, str]:
        row = event[1]
        has_label = not is_missing(row[stream.target])  # type: ignore[index]
        is_bare = all(is_missing(row[name]) for name in row.keys() - not_measured)
        return has_label, is_bare and stream.patient is not None, repr(row)

    if len({position for position, _ in events}) < len(events):
        events.sort(key=rank)
    return sorted(events, key=lambda event: (event[0] is not None, event[0]))
