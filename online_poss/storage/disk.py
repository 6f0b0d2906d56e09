"""Writes that survive a crash."""

import contextlib
import glob
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_PATIENCE = 30.0  # seconds


def write_atomically(path: Path, pieces: Iterable[bytes]) -> None:
    """Write a file that only its owner can read. A crash leaves the old file or the new one."""
    target = path.resolve()  # through a link, not over it
    with blame(path):
        if target.exists() and not target.is_file():
            raise ValueError(f"{path} is not a regular file")
        descriptor, draft = tempfile.mkstemp(".draft", f".{target.name}.", target.parent)
        try:
            with open(descriptor, "wb") as file:
                file.writelines(pieces)
                file.flush()
                sync(descriptor)
            patiently(lambda: os.replace(draft, target))
        except BaseException:
            Path(draft).unlink(missing_ok=True)
            raise
        sync_folder(target.parent)


def remove_drafts(path: Path) -> None:
    """Delete the drafts that killed writers of `path` left. The caller must hold its lock."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.{'?' * 8}.draft"):
        draft.unlink()


def patiently(action: Callable[[], T]) -> T:
    """Return what an action gives. On Windows, retry while another process has the file open."""
    deadline = time.monotonic() + _PATIENCE
    while sys.platform == "win32" and time.monotonic() < deadline:
        try:
            return action()
        except PermissionError:
            time.sleep(0.02)
    return action()


def sync(descriptor: int) -> None:
    """Wait until what was written is on the disk, so that it outlasts a power cut."""
    if sys.platform == "darwin":  # whose fsync stops at the drive's cache
        import fcntl

        with contextlib.suppress(OSError):  # not every file system has it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """Make a new name in a folder outlast a power cut, where the system allows it."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def blame(path: Path | str) -> Iterator[None]:
    """Put this file's name in any `OSError`, since one such as a full disk's has no name."""
    try:
        yield
    except OSError as error:
        error.filename = str(path)
        raise
