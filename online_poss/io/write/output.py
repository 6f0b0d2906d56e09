"""Where answers go, and how a file of them is taken up again after a crash."""

import dataclasses
import errno
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from online_poss.io.write.writers import Writer
from online_poss.storage.disk import blame, sync, sync_folder


@dataclasses.dataclass
class OutputOffset:
    """What an output file held at the last checkpoint.

    Attributes
    ----------
    layout
        The format and the columns of the answers.
    size, checksum
        The number of bytes written, and their CRC-32.
    owed
        Later answers from the journal, which may or may not have reached the file.
    """

    path: str
    layout: str
    size: int = 0
    checksum: int = 0
    owed: str = ""


@dataclasses.dataclass
class Output:
    """A file or a stream that gets answers.

    Attributes
    ----------
    offset
        How much of a file has been written for good. A stream has none.
    offered
        Provisional answers that have been sent. They are not sent again when they are written for
        good. If other answers take their place, they are cut from a file.
    """

    file: BinaryIO
    name: str
    offset: OutputOffset | None = None
    offered: bytes = b""

    def write(self, text: str) -> None:
        """Send final answers, unless they have been sent already as provisional ones."""
        data = encode(text)
        if not self.offered.startswith(data):
            self.offer(text)
        self.offered = self.offered[len(data) :]
        if self.offset:
            self.offset.size += len(data)
            self.offset.checksum = zlib.crc32(data, self.offset.checksum)

    def offer(self, text: str) -> None:
        """Send provisional answers, in the place of any that were offered before."""
        data = encode(text)
        if not data.startswith(self.offered):
            self.offered = data if self.offered.startswith(data) else b""
            if self.offset:
                with blame(self.name):
                    self.file.truncate(self.offset.size + len(self.offered))
        self.send(text, skip=len(self.offered))
        self.offered = data

    def send(self, text: str, skip: int = 0) -> None:
        """Send text, less its first `skip` bytes, without keeping any account of it."""
        data = memoryview(encode(text))[skip:]
        try:
            while data:  # an unbuffered file may take only a part
                data = data[self.file.write(data) :]
            self.file.flush()
        except OSError as error:
            if sys.platform == "win32" and error.errno == errno.EINVAL and not self.offset:
                raise BrokenPipeError(errno.EPIPE, "Broken pipe") from error
            error.filename = self.name
            raise

    def sync(self) -> None:
        """Wait until a file's answers are on disk."""
        if self.offset:
            with blame(self.name):
                sync(self.file.fileno())


def find_offset(
    path: Path, writer: Writer, offsets: list[OutputOffset], notify: Callable[[str], None]
) -> OutputOffset:
    """Return the offset from which to go on with a file, which is 0 if the file is new."""
    here, header = str(path.resolve()), writer.header
    if offsets and path.is_file():
        for offset in reversed(offsets):
            # A file that has moved is known by its answers. A bare header could be anybody's.
            has_answers = offset.size > len(writer.layout) or _has_owed(path, offset)
            if (offset.path == here or has_answers) and _starts_as(path, offset):
                if offset.layout != writer.layout:
                    raise ValueError(
                        f"{path} has another format or other columns; name a new output"
                    )
                offset.path = here
                return offset
        if path.stat().st_size > len(header) or not header.encode().startswith(path.read_bytes()):
            raise ValueError(
                f"{path} does not hold the answers that this state wrote, so it is left as it is; "
                "move it away, or name another output"
            )
    if any(offset.path == here for offset in offsets):
        notify(f"{path} is started afresh, since its earlier answers are gone")
    return OutputOffset(here, writer.layout)


def open_file(
    file: BinaryIO, path: Path, offset: OutputOffset, header: str, offered: str
) -> Output:
    """Return the output for a file, after adding the owed and provisional answers that it lacks."""
    owed = (header if offset.size == 0 else "") + offset.owed
    with blame(path), path.open("rb") as old:
        old.seek(offset.size)
        output = Output(file, str(path), offset, old.read(len(encode(owed + offered)) + 1))
    output.offer(owed + offered)
    sync_folder(path.resolve().parent)
    output.write(owed)
    offset.owed = ""
    return output


def encode(text: str) -> bytes:
    """Return answers as UTF-8. Half of a surrogate pair, which JSON can bring, is escaped."""
    return text.encode(errors="backslashreplace")


def _has_owed(path: Path, offset: OutputOffset) -> bool:
    with path.open("rb") as file:
        file.seek(offset.size)
        rest = file.read(len(offset.owed))
    return bool(rest) and encode(offset.owed).startswith(rest)


def _starts_as(path: Path, offset: OutputOffset) -> bool:
    checksum, left = 0, offset.size
    with path.open("rb") as file:
        while chunk := file.read(min(left, 2**20)):
            checksum, left = zlib.crc32(chunk, checksum), left - len(chunk)
    return not left and checksum == offset.checksum
