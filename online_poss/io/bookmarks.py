"""How far each input has been read. An input is known by its lines, so it may move or grow."""

import dataclasses
import itertools
import zlib
from typing import Any

from online_poss.io.lines import Lines

MAX_BOOKMARKS = 1_000
_OPENING = 256  # lines that are remembered one by one
_DISTINCTIVE = 5  # so many different lines do not agree by chance
_TELLING = 50  # nor do so many characters below the header


@dataclasses.dataclass
class Bookmark:
    """The part of one input that has been dealt with.

    Attributes
    ----------
    path
        Where it was last seen; "-" for a pipe.
    lines, checksum
        How many complete lines, and their CRC-32.
    opening
        The CRC-32 of each of the first of them.
    loose_end
        That of one more line, which had no line end yet.
    decimal
        Its decimal mark, once that is known.
    """

    path: str
    lines: int = 0
    checksum: int = 0
    opening: list[int] = dataclasses.field(default_factory=list)
    loose_end: int | None = None
    decimal: str | None = None

    def advance(self, source: Lines) -> None:
        """Move past the lines that the source's reader has finished with."""
        lines = source.release()
        if not lines:
            return
        self.loose_end = None
        if self.lines + len(lines) == source.unterminated:
            self.loose_end = _checksum(lines.pop())
        self.opening += map(_checksum, lines[: _OPENING - len(self.opening)])
        self.checksum = zlib.crc32("\n".join([*lines, ""]).encode(), self.checksum)
        self.lines += len(lines)


def recognise(source: Lines, path: str, bookmarks: list[Bookmark]) -> Bookmark | None:
    """The bookmark of an input that has not been touched yet; None if the input is new."""
    if source.live:
        return _recognise_pipe(source, bookmarks)
    lines = list(itertools.islice(source.ahead(), _OPENING))
    opening = [_checksum(line) for line in lines]
    for mark in reversed(bookmarks):
        known: list[Any] = mark.opening or [mark.loose_end]
        # A few short rows of a coin's flips could be the start of any other file of them.
        is_telling = sum(map(len, set(lines[1 : len(known)]))) >= _TELLING or _is_distinctive(mark)
        if opening[: len(known)] == known and (mark.path == path or is_telling):
            return mark
    for mark in bookmarks:
        if _is_edited(mark, opening, same_path=mark.path == path):
            raise _changed(source, mark)
    return None


def _is_edited(mark: Bookmark, opening: list[int], *, same_path: bool) -> bool:
    """Whether most of the first lines are those of a known input, though not all."""
    shared = [old for old, new in zip(mark.opening, opening, strict=False) if old == new]
    if same_path:  # lines may also have moved
        shared = max(shared, list(set(mark.opening) & set(opening)), key=len)
    most = 0.8 * min(len(mark.opening), len(opening))
    return len(set(shared)) >= _DISTINCTIVE and len(shared) >= most


def _recognise_pipe(source: Lines, bookmarks: list[Bookmark]) -> Bookmark | None:
    """A sender that starts over, as `cat` does, repeats itself without waiting for answers."""
    candidates, found = [mark for mark in bookmarks if _is_distinctive(mark)], None
    if not candidates or next(source.ahead(), None) is None:
        return None
    for i, line in enumerate(source.ahead(patient=False)):
        agreeing = [mark for mark in candidates if mark.opening[i] == _checksum(line)]
        found = next((mark for mark in agreeing if len(mark.opening) == i + 1), found)
        candidates = [mark for mark in agreeing if len(mark.opening) > i + 1]
        if not candidates:
            break
    return found


def fast_forward(source: Lines, mark: Bookmark) -> bool:
    """Skip the lines that a bookmark covers. False if its loose end has been added to since."""
    checksum = 0
    for line in itertools.islice(source, mark.lines):
        checksum = zlib.crc32(f"{line}\n".encode(), checksum)
        if source.number % 4096 == 0:
            source.release()
    if checksum != mark.checksum:
        raise _changed(source, mark)
    source.finish()
    source.release()
    if mark.loose_end is None:
        return True
    if (last := next(source.ahead(), None)) is None:
        raise _changed(source, mark)
    source.skip(1)
    source.finish()
    return _checksum(last) == mark.loose_end


def _checksum(line: str) -> int:
    return zlib.crc32(line.encode())


def _is_distinctive(mark: Bookmark) -> bool:
    return len(set(mark.opening)) >= _DISTINCTIVE


def _changed(source: Lines, mark: Bookmark) -> ValueError:
    return ValueError(
        f"{source.name} looks like an input that this state has read up to line {mark.lines:,}, "
        "but those lines have changed, and reading them again would count them twice; put the "
        "new rows in a file of their own, or start a new state"
    )
