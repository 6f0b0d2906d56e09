"""The replies that a retry may ask for again, by their idempotency keys."""

import contextlib
import errno
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from online_poss.io.checkpoint.state import Reply, State

KEPT_DAYS = 7  # longer than an outage over a holiday weekend


class Archive:
    """Keeps older replies in `PATH.replies`, so that neither memory nor checkpoints grow with them.

    A new reply is journalled with its rows, which makes the two one step. It stays in the state
    until it is moved here, just before a checkpoint.
    """

    def __init__(self, state_path: Path, state: State) -> None:
        self._path = Path(f"{state_path.resolve()}.replies")
        self._path.touch(0o600)
        self._database = sqlite3.connect(self._path, check_same_thread=False)
        with self._transaction() as database:
            database.execute("PRAGMA fullfsync = ON")
            database.execute("PRAGMA locking_mode = EXCLUSIVE")  # which spares each lookup a lock
            database.execute(
                "CREATE TABLE IF NOT EXISTS replies "
                "(key TEXT UNIQUE, digest BLOB, text TEXT, number INTEGER PRIMARY KEY, time REAL)"
            )
            # A state that is new, or restored from a backup, has not learned the later requests.
            database.execute("DELETE FROM replies WHERE number > ?", [state.requests])

    def find(self, key: str) -> Reply | None:
        """Return the reply that was given under a key, if there is one."""
        with self._transaction() as database:
            query = "SELECT key, digest, text, number FROM replies WHERE key = ?"
            found = database.execute(query, [key]).fetchone()
        return found and Reply(*found)

    def take_from(self, state: State) -> None:
        """Move a state's replies here, and forget those that are too old."""
        now = time.time()
        with self._transaction() as database:
            rows = [(*reply, now) for reply in state.replies.values()]
            database.executemany("INSERT OR REPLACE INTO replies VALUES (?, ?, ?, ?, ?)", rows)
            database.execute(
                "DELETE FROM replies WHERE number < "
                "(SELECT number FROM replies WHERE time > ? ORDER BY number LIMIT 1)",
                [now - KEPT_DAYS * 86_400],
            )
        state.replies.clear()

    def close(self) -> None:
        self._database.close()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._database:
                yield self._database
        except sqlite3.Error as error:
            raise OSError(errno.EIO, str(error), str(self._path)) from None
