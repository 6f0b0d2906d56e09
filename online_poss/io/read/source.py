"""The bytes of a file or a pipe, unpacked if they are gzipped."""

import contextlib
import os
import select
import stat
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from typing import IO

from online_poss.storage.disk import blame

_BLOCK = 65_536  # bytes; the size of a pipe on Linux
_VERIFY_SECONDS = 10.0  # about as long as a person waits for an error message
_UNPACKED_BLOCK = 4_096  # small, since zlib gives nothing of a block in which it meets damage
_GZIP = b"\x1f\x8b"


class Unreadable(ValueError):
    """The input cannot be read any further."""


class Corrupt(Unreadable):
    """The input is damaged in such a way that what has been read of it may be wrong too."""


class Stopped(BaseException):
    """The reading was asked to stop, and has done so between two rows."""


class Source:
    """An open file or pipe. It is read only when more is needed, so a sender may wait for answers.

    Attributes
    ----------
    path
        What a state remembers it by; "-" for standard input.
    sheet
        Which sheet to read, if this is a workbook.
    live
        Whether this is a pipe or a terminal, whose bytes come once, and in their own time.
    gzipped, has_trailing_bytes
        Whether it has turned out to be a gzip file, and to have other bytes after its end.
    decimal
        The decimal mark, if the source itself knows it.
    before_read
        Called before each read, which may wait for ever.
    stopping
        Whether `stop` has been called.
    """

    def __init__(self, fd: int, name: str, sheet: str | None = None, path: str = "-") -> None:
        self.name, self.sheet, self.path = name, sheet, path
        self.live = not stat.S_ISREG(os.fstat(fd).st_mode)
        self.gzipped = self.has_trailing_bytes = self.stopping = self._waiting = False
        self.decimal: str | None = None
        self.before_read: Callable[[], None] = lambda: None
        self._descriptor = fd
        self._verified: int | None = None  # how many more bytes of a gzip file are known to be good

    def chunks(self) -> Iterator[bytes]:
        """Yield the content in pieces. A gzip file is checked whole before it gives any."""
        start = 0 if self.live else os.lseek(self._descriptor, 0, os.SEEK_CUR)
        head = self._receive()
        if head == _GZIP[:1]:
            head += self._receive()
        self.gzipped = head.startswith(_GZIP)
        if not self.gzipped:
            while head:
                yield head
                head = self._receive()
            return
        if not self.live:
            for _ in self._unpack(head):
                pass
            self._verified = os.lseek(self._descriptor, 0, os.SEEK_CUR) - start
            os.lseek(self._descriptor, start, os.SEEK_SET)
        self._content = self._unpack(head if self.live else b"")
        yield from self._content

    @contextlib.contextmanager
    def as_file(self, chunks: Iterator[bytes]) -> Iterator[IO[bytes]]:
        """Give a file that can seek: the input itself if possible, or else a copy of `chunks`."""
        is_copied = self.live or self.gzipped
        with (
            tempfile.TemporaryFile() if is_copied else open(os.dup(self._descriptor), "rb") as file
        ):
            if is_copied:
                file.writelines(chunks)
            file.seek(0)
            yield file

    def place(self, line: int) -> str:
        """Return where a line is, for a message."""
        return f"{self.name}, line {line}"

    def verify_rest(self) -> None:
        """Raise `Corrupt` if the rest of a gzipped pipe comes soon, and fails its checksum."""
        deadline = time.monotonic() + _VERIFY_SECONDS

        def give_up() -> None:
            if time.monotonic() > deadline or self.is_silent(1.0):
                raise Stopped

        self.before_read = give_up
        try:
            for _ in self._content:
                pass
        except Corrupt:
            raise
        except (Stopped, Unreadable):
            return

    def is_silent(self, seconds: float) -> bool:
        """Return whether no byte arrives within this many seconds."""
        if sys.platform == "win32":  # which cannot poll a pipe; only a short silence is likely
            return seconds <= 1
        with self._interruptible():
            return not select.select([self._descriptor], [], [], seconds)[0]

    def stop(self) -> None:
        """Read no more, and break off a read that is under way. A signal handler may call this."""
        self.stopping = True
        if self._waiting:
            self._waiting = False
            raise Stopped

    def _unpack(self, packed: bytes) -> Iterator[bytes]:
        """Yield the content of each gzip member. The `gzip` module would wait on a pipe."""
        while packed := packed or self._receive():
            if not (packed := packed.lstrip(b"\0")):  # padding
                continue
            packed += self._receive() if packed == _GZIP[:1] else b""
            if not packed.startswith(_GZIP):
                self.has_trailing_bytes = True
                return
            member = zlib.decompressobj(zlib.MAX_WBITS | 16)
            while not member.eof:
                try:
                    chunk = member.decompress(packed, _UNPACKED_BLOCK)
                except zlib.error as error:
                    raise Corrupt(f"{self.name} is a damaged gzip file ({error})") from None
                packed = member.unused_data or member.unconsumed_tail
                if chunk:
                    yield chunk
                elif not (member.eof or (packed := packed or self._receive())):
                    raise Unreadable(f"{self.name} is a gzip file that was cut short")

    def _receive(self) -> bytes:
        self.before_read()
        size = _BLOCK if self._verified is None else min(_BLOCK, self._verified)
        with self._interruptible(), blame(self.name):
            chunk = os.read(self._descriptor, size)
        if self._verified is not None:
            self._verified -= len(chunk)
        return chunk

    @contextlib.contextmanager
    def _interruptible(self) -> Iterator[None]:
        try:
            self._waiting = True
            if self.stopping:
                raise Stopped
            yield
        finally:
            self._waiting = False
