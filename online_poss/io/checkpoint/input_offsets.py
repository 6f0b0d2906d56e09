"""How far each input has been read. An input is known by its lines, so it may move or grow."""

import dataclasses
import itertools
import re
import zlib
from typing import Any, Self

from online_poss.io.read.lines import Lines

MAX_INPUTS = 1_000
_OPENING = 256  # lines that are remembered one by one
_DISTINCTIVE = 5  # so many different lines seldom agree by chance
_CERTAIN = 20  # and so many never do
_TELLING = 50  # nor do so many characters below a file's header
_MEASUREMENT = re.compile(r"\d\.?\d")


class Changed(ValueError):
    """An input is a known one, but not as it was."""

    def __init__(self, name: str, offset: "InputOffset") -> None:
        super().__init__(
            f"{name} looks like an input that this state has read up to line {offset.lines:,}, "
            "but those lines have changed, and reading them again would count them twice; put the "
            "new rows in a file of their own, or start a new state"
        )


class EndedEarly(Exception):
    """An input has ended while it still agreed with an earlier one."""


class TooShort(EndedEarly):
    """And it may have agreed by chance."""


@dataclasses.dataclass
class InputOffset:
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

    @property
    def is_distinctive(self) -> bool:
        return len(set(self.opening)) >= _DISTINCTIVE

    def advance(self, lines: list[str], loose: str | None = None) -> None:
        """Move past complete lines, and then past one without an end."""
        if lines or loose is not None:
            self.loose_end = None if loose is None else _checksum(loose)
            self.opening += map(_checksum, lines[: _OPENING - len(self.opening)])
            self.checksum = zlib.crc32("\n".join([*lines, ""]).encode(), self.checksum)
            self.lines += len(lines)

    def opens_with(self, other: "InputOffset") -> bool:
        shared = min(len(self.opening), len(other.opening))
        return self.opening[:shared] == other.opening[:shared]

    def export(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "lines": self.lines,
            "checksum": self.checksum,
            "opening": list(self.opening),
            "loose_end": self.loose_end,
            "decimal": self.decimal,
        }

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> Self:
        return cls(
            path=saved["path"],
            lines=saved["lines"],
            checksum=saved["checksum"],
            opening=list(saved["opening"]),
            loose_end=saved["loose_end"],
            decimal=saved["decimal"],
        )


def has_grown(cut: str, line: str) -> bool:
    """Whether a line is more of one that was cut, if only in the middle of a character."""
    misread = line.encode().decode("cp1252", errors="replace")  # as half a character makes it
    return line != cut and (line.startswith(cut.rstrip("\ufffd") or cut) or misread.startswith(cut))


@dataclasses.dataclass
class Recognition:
    """Tells by its lines alone, and never by their timing, whether an input has been read before.

    Attributes
    ----------
    lines
        Those of the input, none of them taken yet.
    start
        How many of them come before its first record.
    cut
        The line at which the last of the `offsets` stopped, since it had no end.
    """

    lines: Lines
    name: str
    start: int
    offsets: list[InputOffset]
    cut: str | None

    def of_file(self, path: str) -> InputOffset | None:
        """The offset to go on from; None if the file is new."""
        lines = list(itertools.islice(self.lines.ahead(), _OPENING))
        opening = [_checksum(line) for line in lines]
        agreeing = [old for old in self.offsets[::-1] if opening[: len(old.opening)] == old.opening]
        for offset in agreeing:
            # A few short rows of a coin's flips could be the start of any other file of them.
            is_telling = sum(map(len, set(lines[1 : len(offset.opening)]))) >= _TELLING
            has_rows = offset.lines > self.start
            if offset.is_distinctive or is_telling or (has_rows and offset.path == path):
                return offset
        for offset in self.offsets:
            if _is_edited(offset, opening, same_path=offset.path == path):
                raise Changed(self.name, offset)
        for offset in agreeing:
            if offset.path == path and self._has_loose_end(offset, lines):
                return offset
        try:
            return self._of_short_input(is_file=True)
        except TooShort:
            return None

    def of_pipe(self) -> InputOffset | None:
        """The same for a pipe, which is read no further than it takes to tell."""
        candidates = [offset for offset in self.offsets if offset.is_distinctive]
        found, seen = None, set()
        for i, line in enumerate(self.lines.ahead(loose=False) if candidates else []):
            seen.add(checksum := _checksum(line))
            agreeing = [offset for offset in candidates if offset.opening[i] == checksum]
            found = next((offset for offset in agreeing if len(offset.opening) == i + 1), found)
            candidates = [offset for offset in agreeing if len(offset.opening) > i + 1]
            if not candidates:
                return found or self._of_short_input()
            if len(seen) >= _CERTAIN and len(candidates) == 1 and not found:
                return candidates[0]
        if found or not candidates:
            return found or self._of_short_input()
        raise EndedEarly if len(seen) >= _DISTINCTIVE else TooShort

    def _of_short_input(self, *, is_file: bool = False) -> InputOffset | None:
        """The last input, if it stopped after a few rows and this one has those and then more.

        That takes a line that has grown, or rows with measurements: flips agree too easily. A file
        with just the rows of a pipe needs no more, being no second call of that pipe's sender.
        """
        if not self.offsets or self.offsets[-1].lines - self.start not in range(_DISTINCTIVE):
            return None
        last, ahead, rows = self.offsets[-1], self.lines.ahead(), []
        for number, checksum in enumerate(last.opening, 1):
            line = next(ahead, None)
            if line is None or (line is self.lines.loose and number > self.start):
                raise TooShort
            if _checksum(line) != checksum:
                return None
            rows += [line] * (number > self.start)
        if self.cut is not None:
            if (line := next(ahead, None)) is None or (
                line is self.lines.loose and has_grown(line, self.cut)
            ):
                raise TooShort
            if line != self.cut:
                return last if has_grown(self.cut, line) else None
            rows.append(line)
        if not any(map(_MEASUREMENT.search, rows)):
            return None
        if next(ahead, None) is None and not (is_file and last.path == "-"):
            raise TooShort
        return last

    def _has_loose_end(self, offset: InputOffset, lines: list[str]) -> bool:
        """Whether a file of which no whole row was read is still the same in its first."""
        line = lines[offset.lines] if len(lines) > offset.lines else ""
        if offset is self.offsets[-1] and self.cut is not None:
            return line == self.cut or has_grown(self.cut, line) or self.cut.startswith(line)
        return offset.loose_end in (None, _checksum(line))


def fast_forward(lines: Lines, name: str, offset: InputOffset, *, live: bool) -> None:
    """Skip the complete lines that an offset covers. On a pipe, the caller releases them."""
    checksum = 0
    for number, line in enumerate(itertools.islice(lines, offset.lines)):
        checksum = zlib.crc32(f"{line}\n".encode(), checksum)
        if number < len(offset.opening) and _checksum(line) != offset.opening[number]:
            raise Changed(name, offset)
        if number % 4096 == 0 and not live:
            lines.release()
    if lines.number < offset.lines:
        lacks_only_an_end = zlib.crc32(f"{lines.loose}\n".encode(), checksum) == offset.checksum
        if live or lacks_only_an_end:
            raise EndedEarly
    if checksum != offset.checksum:
        raise Changed(name, offset)
    lines.finish()


def skip_loose_end(lines: Lines, name: str, offset: InputOffset, *, live: bool) -> bool:
    """Take a line that was used for good before it had an end. False if it has grown since."""
    if (line := next(lines.ahead(), None)) is None:
        raise EndedEarly if live else Changed(name, offset)
    lines.skip(1)
    lines.finish()
    return _checksum(line) == offset.loose_end


def _is_edited(offset: InputOffset, opening: list[int], *, same_path: bool) -> bool:
    """Whether most of the first lines are those of a known input, though not all."""
    shared = [old for old, new in zip(offset.opening, opening, strict=False) if old == new]
    if same_path:  # lines may also have moved
        shared = max(shared, list(set(offset.opening) & set(opening)), key=len)
    most = 0.8 * min(len(offset.opening), len(opening))
    return len(set(shared)) >= _DISTINCTIVE and len(shared) >= most


def _checksum(line: str) -> int:
    return zlib.crc32(line.encode())
