"""From bytes to lines: gzip, encodings, line ends, and how far the reading has come."""

import codecs
import io
import itertools
import os
import select
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator

from online_poss.storage.disk import blame

MAX_LINE = 1_000_000  # characters
_BLOCK = 65_536
_PATIENCE = 1.0  # seconds of silence after which a pipe is taken to be waiting for an answer
_GZIP = b"\x1f\x8b"
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a spreadsheet or a ZIP archive",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    b"PAR1": "a Parquet file",
    b"%PDF": "a PDF",
    b"BZh9": "compressed with bzip2",
    b"\xfd7zX": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
}


class Unreadable(ValueError):
    """The input cannot be read any further."""


class Stopped(BaseException):
    """The reading was asked to stop, and has done so between two rows."""


class Lines:
    """The lines of a file or a pipe, without their ends. A pipe is never read ahead unasked.

    Attributes
    ----------
    live
        Whether this is a pipe or a terminal, whose lines come once, and in their own time.
    before_read
        Called before each read, which may wait for ever.
    stopping
        Whether `stop` has been called.
    ended
        Whether the end has been seen.
    unterminated
        The number of the last line if it had no line end, so that a writer may yet add to it.
    """

    def __init__(self, descriptor: int, name: str) -> None:
        self.name = name
        self.live = not stat.S_ISREG(os.fstat(descriptor).st_mode)
        self.before_read: Callable[[], None] = lambda: None
        self.stopping = self.ended = self._waiting = False
        self.unterminated: int | None = None
        self._descriptor = descriptor
        self._blocks = self._split(self._decode(self._unzip(self._read())))
        self._buffer: list[str] = []
        self._dropped = 0  # lines before the buffer
        self._taken = 0  # lines of the buffer that were handed out
        self._done = 0  # lines of the buffer that the reader has finished with

    @property
    def number(self) -> int:
        """The number of the line last handed out, from 1."""
        return self._dropped + self._taken

    def __iter__(self) -> Iterator[str]:
        buffer = self._buffer
        while True:
            self._done = taken = self._taken
            if taken < len(buffer):
                self._taken = taken + 1
                yield buffer[taken]
            elif not self._fill():
                return

    def ahead(self, *, patient: bool = True) -> Iterator[str]:
        """The coming lines, without taking them. Unless patient, stop when a pipe falls silent."""
        for distance in itertools.count():
            while self._taken + distance >= len(self._buffer):
                if not (patient or self._ready()) or not self._fill():
                    return
            yield self._buffer[self._taken + distance]

    def skip(self, count: int) -> None:
        """Take lines that were seen ahead."""
        self._taken += count

    def finish(self) -> None:
        """Be done with every line taken so far. Asking for the next line does the same."""
        self._done = self._taken

    def release(self) -> list[str]:
        """Give up the lines that the reader has finished with: all before the one it is at."""
        done = self._buffer[: self._done]
        del self._buffer[: self._done]
        self._dropped += self._done
        self._taken -= self._done
        self._done = 0
        return done

    def stop(self) -> None:
        """For a signal handler: read no more, and break off a read that is under way."""
        self.stopping = True
        if self._waiting:
            self._waiting = False
            raise Stopped

    def _fill(self) -> bool:
        block = next(self._blocks, None)
        self._buffer += block or []
        self.ended = block is None
        return not self.ended

    def _ready(self) -> bool:
        if not self.live or os.name == "nt":  # Windows cannot poll a pipe
            return not self.live
        return bool(select.select([self._descriptor], [], [], _PATIENCE)[0])

    def _read(self) -> Iterator[bytes]:
        while True:
            self.before_read()
            try:
                self._waiting = True
                if self.stopping:
                    raise Stopped
                with blame(self.name):
                    chunk = os.read(self._descriptor, _BLOCK)
            finally:
                self._waiting = False
            if not chunk:
                return
            yield chunk

    def _unzip(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """`gzip.open` would wait for a full buffer, and hold up a live stream."""
        head, chunks = _peek(chunks, len(_GZIP))
        if not head.startswith(_GZIP):
            yield from chunks
            return
        member = zlib.decompressobj(wbits=31)
        try:
            for chunk in chunks:
                while chunk:
                    if member.eof:
                        member = zlib.decompressobj(wbits=31)
                    yield member.decompress(chunk, _BLOCK)
                    chunk = member.unused_data if member.eof else member.unconsumed_tail
            yield member.flush()
        except zlib.error as error:
            raise Unreadable(f"{self.name} is a damaged gzip file ({error})") from None
        if not member.eof:
            raise Unreadable(f"{self.name} is a gzip file that was cut short")

    def _decode(self, chunks: Iterator[bytes]) -> Iterator[str]:
        head, chunks = _peek(chunks, 4)
        if kind := _NOT_TEXT.get(head[:4]):
            raise Unreadable(f"{self.name} is {kind}; save it as CSV, TSV or JSON Lines")
        encoding = _encoding(head)
        # Bytes that are not UTF-8 are kept, for `_mend` to read as Windows-1252.
        errors = "surrogateescape" if encoding == "utf-8" else "strict"
        decoder = codecs.getincrementaldecoder(encoding)(errors)
        ends = io.IncrementalNewlineDecoder(decoder, translate=True)
        try:
            yield from map(ends.decode, chunks)
            yield ends.decode(b"", final=True)
        except UnicodeError:
            raise Unreadable(f"{self.name} starts as {encoding.upper()}, but is damaged") from None

    def _split(self, texts: Iterable[str]) -> Iterator[list[str]]:
        rest, count = "", 0
        for text in texts:
            text = rest + text
            *lines, rest = text.split("\n")
            # A block is far shorter than the limit, so only its first line can be past it.
            if len(lines[0] if lines else rest) > MAX_LINE:
                raise Unreadable(
                    f"{self.name}, line {count + 1}: longer than the limit of "
                    f"{MAX_LINE:,} characters"
                )
            count += len(lines)
            yield lines if text.isascii() else list(map(_mend, lines))
        if rest:
            self.unterminated = count + 1
            yield [_mend(rest)]


def _peek(chunks: Iterator[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes, and the chunks as they were. A short first line is not waited on."""
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= size or head.endswith(b"\n"):
            break
    return head, itertools.chain([head], chunks)


def _encoding(head: bytes) -> str:
    for mark, encoding in _BOMS.items():
        if head.startswith(mark):
            return encoding
    zeros = [byte == 0 for byte in head[:4]]
    if zeros in ([False, True] * 2, [True, False] * 2):
        return "utf-16-be" if zeros[0] else "utf-16-le"
    return "utf-8"


def _mend(line: str) -> str:
    """A line without a byte-order mark, read as Windows-1252 if it is not UTF-8."""
    line = line.removeprefix("\ufeff")
    try:
        line.encode()
    except UnicodeEncodeError:
        return line.encode(errors="surrogateescape").decode("cp1252", errors="replace")
    return line
