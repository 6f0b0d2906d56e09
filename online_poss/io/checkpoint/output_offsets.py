"""Where answers go, and how a file of them is taken up again after a crash."""

import dataclasses
import errno
import sys
import zlib
from pathlib import Path
from typing import Any, BinaryIO, Self

from online_poss.storage.disk import blame, sync, sync_folder

MAX_OUTPUTS = 1_000


@dataclasses.dataclass
class OutputOffset:
    """What an output file held at the last checkpoint.

    Attributes
    ----------
    layout
        Its format and columns.
    size, checksum
        How many bytes, and their CRC-32.
    owed
        Later answers from the journal, which may or may not have reached the file.
    """

    path: str
    layout: str
    size: int = 0
    checksum: int = 0
    owed: str = ""

    def export(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "layout": self.layout,
            "size": self.size,
            "checksum": self.checksum,
            "owed": self.owed,
        }

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        return cls(saved["path"], saved["layout"], saved["size"], saved["checksum"], saved["owed"])


class Sink:
    """Where answers go. With an offset, it is a file whose bytes are accounted for.

    Answers that may yet be taken back are only offered. They are not sent again when they are
    written for good; if others are written instead, a file loses them.
    """

    def __init__(
        self, file: BinaryIO, name: str, offset: OutputOffset | None = None, offered: bytes = b""
    ) -> None:
        self.offset = offset
        self._file, self._name, self._offered = file, name, offered

    def write(self, text: str) -> None:
        data = encode(text)
        if not self._offered.startswith(data):
            self.offer(text)
        self._offered = self._offered[len(data) :]
        if self.offset:
            self.offset.size += len(data)
            self.offset.checksum = zlib.crc32(data, self.offset.checksum)

    def offer(self, text: str) -> None:
        """Have these answers, and no others, follow those that are written for good."""
        data = encode(text)
        with blame(self._name):
            if not data.startswith(self._offered):
                self._offered = data if self._offered.startswith(data) else b""
                if self.offset:
                    self._file.truncate(self.offset.size + len(self._offered))
            self._send(memoryview(data)[len(self._offered) :])
        self._offered = data

    def write_aside(self, text: str) -> None:
        """Send a stream some answers that the state keeps no account of."""
        with blame(self._name):
            self._send(memoryview(encode(text)))

    def sync(self) -> None:
        """Have the answers on disk before a checkpoint says that they are."""
        if self.offset:
            with blame(self._name):
                sync(self._file.fileno())

    def _send(self, data: memoryview) -> None:
        try:
            while data:  # an unbuffered file may take only a part
                data = data[self._file.write(data) :]
            self._file.flush()
        except OSError as error:
            if sys.platform == "win32" and error.errno == errno.EINVAL and not self.offset:
                raise BrokenPipeError(errno.EPIPE, "Broken pipe") from error
            raise


def find(path: Path, header: str, layout: str, offsets: list[OutputOffset]) -> OutputOffset | None:
    """The offset of a file to go on with; None if the file is to be written from its start."""
    if not offsets or not path.is_file():
        return None
    here = str(path.resolve())
    for offset in reversed(offsets):
        # A file that has moved is known by its answers. A bare header could be anybody's.
        is_ours = offset.path == here or offset.size > len(layout) or _has_owed(path, offset)
        if is_ours and _starts_as(path, offset):
            if offset.layout != layout:
                raise ValueError(f"{path} has another format or other columns; name a new output")
            return offset
    if path.stat().st_size > len(header) or not header.encode().startswith(path.read_bytes()):
        raise ValueError(
            f"{path} does not hold the answers that this state wrote, so it is left as it is; "
            "move it away, or name another output"
        )
    return None


def resume(file: BinaryIO, path: Path, offset: OutputOffset, header: str, offered: str) -> Sink:
    """Have a file end with what is owed to it after its offset, and then what was offered."""
    offset.path = str(path.resolve())
    owed = (header if offset.size == 0 else "") + offset.owed
    with blame(path), path.open("rb") as old:
        old.seek(offset.size)
        sink = Sink(file, str(path), offset, old.read(len(encode(owed + offered)) + 1))
    sink.offer(owed + offered)
    sync_folder(path.resolve().parent)
    sink.write(owed)
    offset.owed = ""
    return sink


def encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _has_owed(path: Path, offset: OutputOffset) -> bool:
    with path.open("rb") as file:
        file.seek(offset.size)
        rest = file.read(len(offset.owed))
    return bool(rest) and encode(offset.owed).startswith(rest)


def _starts_as(path: Path, offset: OutputOffset) -> bool:
    checksum, left = 0, offset.size
    if path.stat().st_size < left:
        return False
    with path.open("rb") as file:
        while left and (chunk := file.read(min(left, 2**20))):
            checksum, left = zlib.crc32(chunk, checksum), left - len(chunk)
    return checksum == offset.checksum
