"""A state's two files: the checkpoint, and the journal of the events that have come since."""

import json
import os
import secrets
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import filelock

from online_poss.base.learner import schema_of
from online_poss.io.checkpoint.state import Batch, Posting, State
from online_poss.storage import disk, migrations
from online_poss.storage.codec import Arrays, decode, encode, is_model
from online_poss.storage.container import loads, pieces, version_of
from online_poss.storage.migrations.command import JOURNAL_ENTRY, STATE
from online_poss.stream.answers import learner
from online_poss.stream.live import LiveStream

_CHECKPOINT_SHARE = 0.05  # of a run's time that may go to checkpoints, however large the model


class StateFile:
    """A state on disk, which one process at a time may use: `with StateFile(path) as file`.

    A file of input can be read again, so a checkpoint now and then is enough for it. A pipe cannot,
    so its events go to the journal before they are answered.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._journal = path, _journal(path)
        self._lock = filelock.FileLock(f"{path.resolve()}.lock", blocking=False, mode=0o600)
        self._serial = ""  # ties a journal to the checkpoint that it follows
        self._saved_at = self._seconds = 0.0  # when the last checkpoint ended, and how long it took

    def __enter__(self) -> Self:
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise ValueError(
                f"{self.path} is in use by another process; two cannot share one state"
            ) from None
        disk.remove_drafts(self.path.resolve())
        return self

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    def is_due(self, pause: float) -> bool:
        """Return whether it is time for a checkpoint. They are at least `pause` seconds apart."""
        return time.monotonic() - self._saved_at >= max(pause, self._seconds / _CHECKPOINT_SHARE)

    def checkpoint(self, state: State) -> None:
        """Save the whole state, which makes the journal needless."""
        serial, start = secrets.token_hex(8), time.monotonic()
        disk.write_atomically(self.path, pieces({"serial": serial, **state.export()}))
        self._serial = serial
        disk.patiently(lambda: self._journal.unlink(missing_ok=True))
        self._saved_at = time.monotonic()
        self._seconds = self._saved_at - start

    def append(self, *batches: Batch | Posting) -> None:
        """Add to the journal, and wait until it is on disk. If that fails, add nothing."""
        entries = [encode({"serial": self._serial, **b.export()}, Arrays()) for b in batches]
        texts = [json.dumps(entry, separators=(",", ":")).encode() for entry in entries]
        data = memoryview(b"".join(b"%08x %b\n" % (zlib.crc32(text), text) for text in texts))
        with disk.blame(self._journal), open(self._journal, "ab", 0, opener=_private) as file:
            if not (size := file.tell()):
                disk.sync_folder(self._journal.parent)
            try:
                while data:  # an unbuffered file may take only a part
                    data = data[file.write(data) :]
                disk.sync(file.fileno())
            except OSError:
                file.truncate(size)
                raise


def read_saved(path: Path) -> Any:
    """Return the `State` in a file with its provisional rows learned, or else the model."""
    saved, _ = read_unsettled(path)
    if isinstance(saved, State) and (schema := schema_of(learner(saved.settle().stream.model))):
        saved.columns.share_units(schema.lab)
    return saved


def read_unsettled(path: Path) -> tuple[Any, int]:
    """Return what a file holds, with provisional rows kept apart, and the file's format."""
    journal = _journal(path)
    # The journal comes first: a writer may replace the checkpoint and drop it at any moment.
    try:
        entries = disk.patiently(journal.read_bytes)
    except FileNotFoundError:
        entries = b""
    data = disk.patiently(path.read_bytes)
    content, version = loads(data, str(path)), version_of(data)
    if is_model(content):
        return content, version
    if not (isinstance(content, dict) and isinstance(content.get("stream"), LiveStream)):
        raise ValueError(f"{path} cannot be loaded: it holds neither a model nor a stream")
    with migrations.complete(f"the state {path}"):
        migrations.upgrade(STATE, version, content)
        state, serial = State.restore(content), content["serial"]
    for entry in _entries(entries, journal):
        with migrations.complete(f"an entry of {journal}"):
            if entry["serial"] == serial:  # and so of the checkpoint's format
                migrations.upgrade(JOURNAL_ENTRY, version, entry)
                _replay(entry, state)
    return state, version


def _replay(entry: dict[str, Any], state: State) -> None:
    if "reply" in entry:
        state.take_posting(Posting(entry["rows"], entry["columns"], entry["reply"]))
        return
    state.take_in(batch := Batch.restore(entry))
    if batch.to_file:
        state.outputs[-1].owed += batch.answers


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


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
