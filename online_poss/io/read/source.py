"""The bytes of a file or a pipe, unpacked if they are gzipped."""

import contextlib
import gzip
import os
import select
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterator

from online_poss.storage.disk import blame

_BLOCK = 65_536
_VERIFY_SECONDS = 10.0
_GZIP = b"\x1f\x8b"
_UNPACKED_BLOCK = 2**20
_PACKED_BLOCK = 1_000  # deflate cannot turn this into more than the above


class Unreadable(ValueError):
    """The input cannot be read any further."""


class Corrupt(Unreadable):
    """What has been read so far may be wrong, too."""


class Stopped(BaseException):
    """The reading was asked to stop, and has done so between two rows."""


class Source:
    """An open file or pipe. It is read only when more is needed, so a sender may wait for answers.

    Attributes
    ----------
    live
        Whether this is a pipe or a terminal, whose bytes come once, and in their own time.
    gzipped
        Whether it has turned out to be.
    before_read
        Called before each read, which may wait for ever.
    stopping
        Whether `stop` has been called.
    """

    def __init__(self, descriptor: int, name: str) -> None:
        self.name = name
        self.live = not stat.S_ISREG(os.fstat(descriptor).st_mode)
        self.gzipped = self.stopping = self._waiting = False
        self.before_read: Callable[[], None] = lambda: None
        self._descriptor = descriptor
        self._unread = b""
        self._verified: int | None = None  # how many more bytes of a gzip file are known to be good

    def chunks(self) -> Iterator[bytes]:
        """The content, in pieces of any size. A gzip file is checked whole before it gives any."""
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
        self._unread = head
        if not self.live:
            for _ in self._unpack():
                pass
            self._verified = os.lseek(self._descriptor, 0, os.SEEK_CUR) - start
            os.lseek(self._descriptor, start, os.SEEK_SET)
        self._content = self._unpack()
        yield from self._content

    def verify_rest(self) -> None:
        """Read a gzipped pipe on to its checksum, if that comes soon, and use nothing more."""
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
        """Whether nothing comes for so long."""
        if sys.platform == "win32":  # which cannot poll a pipe; only a short silence is likely
            return seconds <= 1
        with self._interruptible():
            return not select.select([self._descriptor], [], [], seconds)[0]

    def stop(self) -> None:
        """For a signal handler: read no more, and break off a read that is under way."""
        self.stopping = True
        if self._waiting:
            self._waiting = False
            raise Stopped

    def read(self, size: int) -> bytes:
        """Packed bytes, for `gzip`.

        With bytes left over, of a later member or past its own limit, it asks for more before it
        unpacks those. So that this cannot hold up a pipe, it is never given any to leave over.
        """
        self._unread = self._unread or self._receive()
        if self.live:
            size = min(size, _PACKED_BLOCK)
            size = member if (member := self._unread.find(_GZIP, 1, size + 1)) > 0 else size
        piece, self._unread = self._unread[:size], self._unread[size:]
        return piece

    def _unpack(self) -> Iterator[bytes]:
        try:
            with gzip.GzipFile(fileobj=self, mode="rb") as file:  # type: ignore[call-overload]
                while chunk := file.read1(_UNPACKED_BLOCK if self.live else _BLOCK):
                    yield chunk
        except EOFError:
            raise Unreadable(f"{self.name} is a gzip file that was cut short") from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise Corrupt(f"{self.name} is a damaged gzip file ({error})") from None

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
