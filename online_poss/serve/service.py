"""A stream that takes each request whole or not at all, and keeps it on disk."""

import collections
import hashlib
import json
import time
from collections.abc import Callable
from typing import Any

from fastapi import HTTPException

from online_poss.features.values import show
from online_poss.io.answering import explain
from online_poss.io.checkpoint.state import Posting, Reply, State
from online_poss.io.checkpoint.state_file import StateFile, read_unsettled
from online_poss.io.read.columns import Columns
from online_poss.io.read.json_lines import JsonLines
from online_poss.io.write.writers import JsonWriter
from online_poss.serve.board import Board
from online_poss.serve.bodies import read_rows
from online_poss.serve.replies import Archive
from online_poss.stream.answers import Answer

# No request is answered during a checkpoint. So one waits for both this many seconds and this many
# rows, which take about a second to learn again from the journal after a kill.
_CHECKPOINT_SECONDS, _CHECKPOINT_ROWS = 10.0, 2_000
_MAX_NOTICES = 100  # about as many as a person will read


class Service:
    """The state behind the routes. Only one thread may use it, under `teaching(notify)`.

    Rows are learned first and journalled by `commit`, for several requests at once, since the wait
    for the disk is most of a request's time. No reply may be sent before that. If a list fails
    halfway, or the disk fails, the stream is read back from the disk.

    Attributes
    ----------
    notices
        The latest notices. They quote patients' keys and values, so they are never logged.
    """

    def __init__(self, state: State, file: StateFile, log: Callable[[str], None]) -> None:
        self.board, self.notices = Board(), collections.deque[str](maxlen=_MAX_NOTICES)
        self._state, self._file, self._log = state, file, log
        self._archive, self._records = Archive(file.path, state), JsonLines(0)
        self._pending: list[Posting] = []
        self._columns: dict[str, Any]  # what `Columns.export` gave after the last good request
        self._new_notices = collections.deque[str](maxlen=_MAX_NOTICES)
        self._is_stale = False  # whether the stream has rows of a request that failed
        self._is_full = False  # whether the last write to the journal failed
        self._unsaved = 0  # rows in the journal; an empty request counts as one
        self._next_try = 0.0  # the earliest time for a checkpoint, after one has failed
        state.switch_output(None)
        state.settle()  # what the last run left provisional now stands
        state.columns.begin(None, ".", [])
        state.columns.notify = self.notify
        self._adopt(state)
        self._save()

    @property
    def state(self) -> State:
        """The state, with nothing in it of a request that failed."""
        if self._is_stale:
            saved, _ = read_unsettled(self._file.path)
            for posting in self._pending:
                saved.take_posting(posting)
            self._adopt(saved)
        return self._state

    def notify(self, message: str) -> None:
        """Take a notice. It is shown only if it comes from events that are taken."""
        self._new_notices.append(message)

    def post(self, body: bytes, key: str | None) -> str:
        """Return the reply to some events, which `commit` must follow."""
        state, digest = self.state, hashlib.sha256(body).digest() if key else b""
        if key and (earlier := state.replies.get(key) or self._archive.find(key)):
            if earlier.digest != digest:
                raise HTTPException(422, "this Idempotency-Key was used with another body")
            return earlier.text
        if self._is_full:  # a checkpoint also clears away whatever the failed write left
            self._save()
        records, is_list = read_rows(body)
        self._new_notices.clear()
        try:
            # Every row is read before any is learned, since most faults show in the reading.
            rows = self._each(records, lambda pairs: self._read(pairs, state.columns))
            answers = self._each(rows, self._consume)
        except Exception:
            state.columns.restore(self._columns)
            raise
        text = self._spell(answers, is_list)
        reply = Reply(key, digest, text, state.requests + 1) if key else None
        if reply:
            state.keep_reply(reply)
        columns = state.columns.export()
        changed = None if columns == self._columns else columns
        self._pending.append(Posting(rows, changed, reply and tuple(reply)))
        self._columns, self._is_stale = columns, False
        self.notices.extend(self._new_notices)
        return text

    def predict(self, body: bytes) -> str:
        """Return the answers that some rows would get, each by itself. Nothing changes."""
        (records, is_list), state = read_rows(body), self.state
        columns = state.columns.copy()
        rows = self._each(records, lambda pairs: self._read(pairs, columns))
        return self._spell(self._each(rows, state.stream.predict), is_list)

    def summary(self) -> dict[str, Any]:
        """Return the stream's summary, and the latest notices."""
        awaited = sorted(self.state.columns.awaited)
        unmet = [f"no row has had a {show(name)} since the service started" for name in awaited]
        return self.state.stream.summary() | {"notices": [*self.notices, *unmet]}

    def commit(self) -> None:
        """Put the events of the latest requests on disk, or else raise and forget them all."""
        pending, self._pending = self._pending, []
        if not pending:
            return
        try:
            self._file.append(*pending)
        except Exception:
            self._is_stale = self._is_full = True
            raise
        for posting in pending:
            self._unsaved += len(posting.rows) or 1
            self.board.note_arrivals(self._state.stream, posting.rows)

    def tend(self, *, closing: bool = False) -> None:
        """Write a checkpoint if one is due. If that fails, the journal still has every event."""
        is_due = self._unsaved >= _CHECKPOINT_ROWS and self._file.is_due(_CHECKPOINT_SECONDS)
        if (closing and self._unsaved) or (is_due and time.monotonic() >= self._next_try):
            try:
                self._save()
            except OSError as error:
                self._next_try = time.monotonic() + _CHECKPOINT_SECONDS
                self._log(f"no checkpoint was written: {error.filename}: {error.strerror}")
        if closing:
            self._archive.close()

    def _adopt(self, saved: State) -> None:
        """Go on from a saved state, with the columns still set up as the flags said."""
        state = self._state
        self._columns = saved.columns.export()
        state.stream, state.replies, state.requests = saved.stream, saved.replies, saved.requests
        state.columns.restore(self._columns)
        state.stream.draw_all_bands()
        state.stream.notify = self.notify
        self._writer = JsonWriter(state.stream, state.columns.labels)
        self._is_stale = False

    def _save(self) -> None:
        self._archive.take_from(self.state)
        self._file.checkpoint(self.state)
        self._is_full, self._unsaved = False, 0

    def _read(self, pairs: Any, columns: Columns) -> dict[str, Any]:
        """Return a row's values. One that `run` would set aside is refused, rather than lost."""
        if (row := columns.read(*self._records.record(pairs))) is None:
            raise ValueError(self._new_notices[-1])
        return row

    def _each(self, rows: list[Any], function: Callable[[Any], Any]) -> list[Any]:
        """Apply a function to each row, and refuse the request if it refuses one."""
        results = []
        for number, row in enumerate(rows, 1):
            try:
                results.append(function(row))
            except (ValueError, TypeError) as error:
                values = row if isinstance(row, dict) else None
                problem = explain(error, values, self._state.columns.target)
                raise HTTPException(422, f"row {number}: {problem}") from None
        return results

    def _consume(self, row: dict[str, Any]) -> Answer | None:
        """Give the stream a row. It then counts as stale until the whole request is taken."""
        was_stale, self._is_stale = self._is_stale, True
        try:
            return self._state.stream.consume(dict(row))
        except (ValueError, TypeError):  # a row that is refused changes nothing
            self._is_stale = was_stale
            raise

    def _spell(self, answers: list[Answer | None], is_list: bool) -> str:
        objects = [answer and self._writer.record(answer) for answer in answers]
        return json.dumps(objects if is_list else objects[0])
