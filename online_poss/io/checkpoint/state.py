"""Everything that a run needs in order to go on."""

import contextlib
import copy
import dataclasses
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

from online_poss.features.schema import TEXT_IS_VETTED
from online_poss.io.checkpoint.input_offsets import InputOffset
from online_poss.io.read.columns import Columns
from online_poss.io.read.names import key_of
from online_poss.io.write.output import OutputOffset
from online_poss.stream.answers import is_regressor
from online_poss.stream.live import LiveStream

_MAX_INPUTS = 1_000  # that a state remembers: a new one each day for nearly three years


@dataclasses.dataclass(kw_only=True, eq=False)
class Batch:
    """Rows that a state has yet to take in, and how things stand after them.

    Attributes
    ----------
    answers
        The answers to the rows, as text.
    to_file
        Whether the answers went to the last output file.
    columns
        What `Columns.export` gave after the rows.
    starts_input
        Whether `offset` is of an input that the state does not know, rather than of its last.
    cut
        The first line, if its record was unfinished when the input ended.
    """

    rows: list[dict[str, Any]]
    answers: str
    to_file: bool
    columns: dict[str, Any]
    offset: InputOffset
    skipped: int
    starts_input: bool = False
    cut: str | None = None

    def export(self) -> dict[str, Any]:
        return vars(self) | {"offset": vars(self.offset)}

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        return _build(cls, saved | {"offset": _build(InputOffset, saved["offset"])})


class Reply(NamedTuple):
    """What the service said to the `number`th request that had an idempotency key."""

    key: str
    digest: bytes  # of the request's body
    text: str
    number: int


@dataclasses.dataclass
class Posting:
    """The rows of a request to the service, as the journal keeps them.

    Attributes
    ----------
    columns
        What `Columns.export` gave after the rows, or None if that has not changed.
    reply
        The fields of its `Reply`, if the request had an idempotency key.
    """

    rows: list[dict[str, Any]]
    columns: dict[str, Any] | None
    reply: tuple[Any, ...] | None

    def export(self) -> dict[str, Any]:
        return vars(self)


@dataclasses.dataclass
class State:
    """A stream, how its columns are read, and where its inputs and outputs stand.

    Attributes
    ----------
    inputs, outputs
        The offset that is in use comes last.
    provisional
        Rows that have been answered and count as learned, but are kept apart since the next input
        may take them back: a last line that may yet grow, or the start of what may be a replay.
    has_ended
        Whether the last input was read to its end. That ends the stays whose outcome is known,
        but only provisionally, since the input may yet grow.
    replies, requests
        The service's replies that are not yet archived, by key, and how many it has ever kept.
    encoding
        The encoding of the inputs, if the user has named one.
    """

    stream: LiveStream
    columns: Columns
    inputs: list[InputOffset] = dataclasses.field(default_factory=list)
    outputs: list[OutputOffset] = dataclasses.field(default_factory=list)
    provisional: list[Batch] = dataclasses.field(default_factory=list)
    skipped: int = 0
    has_ended: bool = False
    replies: dict[str, Reply] = dataclasses.field(default_factory=dict)
    requests: int = 0
    encoding: str | None = None

    @classmethod
    def start(cls, stream: LiveStream) -> Self:
        """Return a state that has read nothing yet."""
        numeric = is_regressor(stream.model)
        columns = Columns(key_of(stream.target), key_of(stream.id), numeric_target=numeric)
        columns.patient, columns.time = key_of(stream.patient), key_of(stream.time)
        columns.long = stream.long and (key_of(stream.long[0]), key_of(stream.long[1]))
        return cls(stream, columns)

    def use_input(self, offset: InputOffset) -> None:
        """Move an offset to the end of `inputs`, where the one in use belongs."""
        others = [old for old in self.inputs if old is not offset]
        self.inputs = [*others[1 - _MAX_INPUTS :], offset]

    def switch_output(self, offset: OutputOffset | None) -> str:
        """Return the provisional answers sent to this output, and drop those sent to another."""
        for batch in self.provisional:
            if offset is not (self.outputs[-1] if batch.to_file else None):
                if batch.to_file:
                    self.outputs[-1].owed += batch.answers
                batch.answers, batch.to_file = "", offset is not None
        return "".join(batch.answers for batch in self.provisional)

    def take_in(self, batch: Batch) -> None:
        """Learn a batch's rows, and move its input's offset past them."""
        self._learn(batch.rows)
        self.columns.restore(batch.columns)
        self.skipped = batch.skipped
        if not batch.starts_input:
            self.inputs.pop()
        self.use_input(batch.offset)

    def take_posting(self, posting: Posting) -> None:
        """Learn a request's rows again, and keep its reply."""
        self.stream.draw_all_bands()  # as the service had it
        self._learn(posting.rows)
        if posting.columns:
            self.columns.restore(posting.columns)
        if posting.reply:
            self.keep_reply(Reply(*posting.reply))

    def keep_reply(self, reply: Reply) -> None:
        self.replies[reply.key], self.requests = reply, reply.number

    def settle(self) -> Self:
        """Learn the provisional rows for good, and finish the stream if its input has ended."""
        while self.provisional:
            self.take_in(self.provisional.pop(0))
        if self.has_ended:
            self._learn([], finish=True)
            self.has_ended = False
        return self

    def copy(self) -> Self:
        return dataclasses.replace(
            self,
            stream=copy.deepcopy(self.stream),
            columns=self.columns.copy(),
            inputs=[*self.inputs[:-1], *copy.deepcopy(self.inputs[-1:])],
            outputs=copy.deepcopy(self.outputs),
            provisional=list(self.provisional),
        )

    def export(self) -> dict[str, Any]:
        nested = {
            "columns": self.columns.export(),
            "inputs": [vars(offset) for offset in self.inputs],
            "outputs": [vars(offset) for offset in self.outputs],
            "provisional": [batch.export() for batch in self.provisional],
            "replies": [tuple(reply) for reply in self.replies.values()],
        }
        return vars(self) | nested | self.columns.export_flags()

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        columns = cls.start(saved["stream"]).columns
        columns.restore_flags(saved)
        columns.restore(saved["columns"])
        nested = {
            "columns": columns,
            "inputs": [_build(InputOffset, offset) for offset in saved["inputs"]],
            "outputs": [_build(OutputOffset, offset) for offset in saved["outputs"]],
            "provisional": [Batch.restore(batch) for batch in saved["provisional"]],
            "replies": {reply[0]: Reply(*reply) for reply in saved["replies"]},
        }
        return _build(cls, saved | nested)

    def _learn(self, rows: list[dict[str, Any]], *, finish: bool = False) -> None:
        """Teach the stream without repeating the notices that it gave the first time."""
        notify, self.stream.notify = self.stream.notify, lambda message: None
        with teaching(self.stream.notify):
            for row in rows:
                self.stream.consume(dict(row))
            if finish:
                self.stream.finish()
        self.stream.notify = notify


def _build(kind: Any, saved: dict[str, Any]) -> Any:
    """Return a dataclass from its saved fields. One that is absent is an error, not a default."""
    return kind(**{field.name: saved[field.name] for field in dataclasses.fields(kind)})


@contextlib.contextmanager
def teaching(notify: Callable[[str], None]) -> Iterator[None]:
    """While a model is given rows that `Columns` has read, turn its warnings into notices."""
    token = TEXT_IS_VETTED.set(True)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: notify(str(message))
            warnings.filterwarnings("always", category=UserWarning)
            yield
    finally:
        TEXT_IS_VETTED.reset(token)
