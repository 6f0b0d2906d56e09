"""Everything that a run needs in order to go on, and its two files: checkpoint and journal."""

import dataclasses
import json
import os
import secrets
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import filelock

from online_poss.io.bookmarks import Bookmark
from online_poss.io.columns import Columns
from online_poss.io.output import Receipt
from online_poss.storage.codec import Arrays, decode, encode, is_model
from online_poss.storage.container import loads, pieces
from online_poss.storage.disk import blame, remove_drafts, sync_folder, write_atomically
from online_poss.stream.answers import is_regressor
from online_poss.stream.live import LiveStream


@dataclasses.dataclass
class State:
    """A stream, how its columns are read, and where its inputs and outputs stand.

    The bookmark and the receipt that are in use come last in their lists.
    """

    stream: LiveStream
    columns: Columns
    bookmarks: list[Bookmark] = dataclasses.field(default_factory=list)
    receipts: list[Receipt] = dataclasses.field(default_factory=list)
    skipped: int = 0

    @classmethod
    def start(cls, stream: LiveStream) -> Self:
        target, case = str(stream.target), None if stream.id is None else str(stream.id)
        return cls(stream, Columns(target, case, numeric_target=is_regressor(stream.model)))


class StateFile:
    """A state on disk, which one process at a time may use: `with StateFile(path) as file`.

    A file of input can be read again, so a checkpoint now and then is enough for it. A pipe cannot,
    so its events go to the journal before they are answered.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = filelock.FileLock(f"{path.resolve()}.lock", blocking=False, mode=0o600)
        self._serial = ""  # ties a journal to the checkpoint that it follows

    def __enter__(self) -> Self:
        if self.path.is_dir() or not self.path.resolve().parent.is_dir():
            raise ValueError(f"the state {self.path} must be a file in a folder that exists")
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise ValueError(
                f"{self.path} is in use by another process; two cannot share one state"
            ) from None
        remove_drafts(self.path.resolve())
        return self

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    def checkpoint(self, state: State) -> None:
        """Save the whole state, which makes the journal needless."""
        serial = secrets.token_hex(8)
        content = {
            "serial": serial,
            "stream": state.stream,
            "columns": state.columns.export(),
            "bookmarks": [vars(mark) for mark in state.bookmarks],
            "receipts": [vars(receipt) for receipt in state.receipts],
            "skipped": state.skipped,
        }
        write_atomically(self.path, pieces(content))
        self._serial = serial
        _journal(self.path).unlink(missing_ok=True)

    def append(self, state: State, rows: list[dict[str, Any]], answers: str) -> None:
        """Make durable the rows since the last entry, with the answers owed to an output file."""
        entry = {
            "serial": self._serial,
            "rows": rows,
            "answers": answers,
            "columns": state.columns.export(),
            "bookmark": vars(state.bookmarks[-1]),
            "skipped": state.skipped,
        }
        text = json.dumps(encode(entry, Arrays()), separators=(",", ":")).encode()
        path = _journal(self.path)
        with (
            blame(path),
            open(path, "ab", opener=lambda p, flags: os.open(p, flags, 0o600)) as file,
        ):
            if not file.tell():
                sync_folder(path.parent)
            file.write(b"%08x %b\n" % (zlib.crc32(text), text))
            file.flush()
            os.fsync(file.fileno())


def read_saved(path: Path) -> Any:
    """The `State` in a file, brought up to date from its journal; or else the model in it."""
    journal = _journal(path)
    # The journal comes first: a writer may replace the checkpoint and drop it at any moment.
    try:
        entries = journal.read_bytes()
    except FileNotFoundError:
        entries = b""
    content = loads(path.read_bytes(), str(path))
    if is_model(content):
        return content
    if not (isinstance(content, dict) and isinstance(content.get("stream"), LiveStream)):
        raise ValueError(f"{path} cannot be loaded: it holds neither a model nor a stream")
    state = State.start(content["stream"])
    state.columns.restore(content["columns"])
    state.bookmarks = [Bookmark(**mark) for mark in content["bookmarks"]]
    state.receipts = [Receipt(**receipt) for receipt in content["receipts"]]
    state.skipped = content["skipped"]
    for entry in _entries(entries, journal):
        if entry["serial"] == content["serial"]:
            _replay(state, entry)
    return state


def _journal(path: Path) -> Path:
    return Path(f"{path.resolve()}.journal")


def _entries(data: bytes, path: Path) -> Iterator[dict[str, Any]]:
    # What follows the last line end was cut short by the crash, and so was never answered.
    for number, line in enumerate(data.split(b"\n")[:-1], 1):
        checksum, _, text = line.partition(b" ")
        if checksum != b"%08x" % zlib.crc32(text):
            raise ValueError(
                f"{path} is damaged at line {number}; to go on without the events from there on, "
                "delete that line and the later ones"
            )
        yield decode(json.loads(text), memoryview(b""))


def _replay(state: State, entry: dict[str, Any]) -> None:
    stream = state.stream
    notify, stream._notify = stream._notify, lambda message: None  # all was said the first time
    with warnings.catch_warnings(action="ignore"):
        for row in entry["rows"]:
            stream.process(row)
    stream._notify = notify
    state.columns.restore(entry["columns"])
    state.bookmarks[-1] = Bookmark(**entry["bookmark"])
    state.skipped = entry["skipped"]
    if entry["answers"]:
        state.receipts[-1].owed += entry["answers"]
