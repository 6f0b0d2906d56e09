"""How far each input has been read. An input is known by its lines, so it may move or grow."""

import contextlib
import dataclasses
import difflib
import itertools
import re
import statistics
import zlib

from online_poss.io.read.lines import Lines

# These are judgements of when lines agree by more than chance, tried on the tests' broken feeds.
_OPENING = 256  # first lines that are remembered one by one
_DISTINCTIVE = 5  # different lines, which two inputs seldom share by chance
_CERTAIN = 20  # different lines, which they never share by chance
_TELLING = 50  # characters below the header, which two files never share by chance
_LONG_RUN = 12  # different pairs of neighbouring yes/no rows, which no chance run has
_MOST = 0.8  # the share of its first lines that an edited file has kept
_MEASUREMENT = re.compile(r"\d\.?\d")


class Changed(ValueError):
    """An input has been read before, but the lines that were read have changed."""

    def __init__(self, name: str, offset: "InputOffset") -> None:
        super().__init__(
            f"{name} looks like an input that this state has read up to line {offset.lines:,}, "
            "but those lines have changed, and reading them again would count them twice; put the "
            "new rows in a file of their own, or start a new state"
        )


class EndedEarly(Exception):
    """An input ended while all its lines still agreed with those of an earlier one."""


class TooShort(EndedEarly):
    """An input ended so soon that it may have agreed with an earlier one by chance."""


@dataclasses.dataclass
class InputOffset:
    """The part of one input that has been read.

    Attributes
    ----------
    path
        Where the input was last seen, or "-" for a pipe.
    lines, checksum
        The number of complete lines that were read, and their CRC-32.
    opening
        The CRC-32 of each of the first lines.
    partial_line
        The CRC-32 of a last line that was used although it had no line end.
    decimal
        The input's decimal mark, once that is known.
    """

    path: str
    lines: int = 0
    checksum: int = 0
    opening: list[int] = dataclasses.field(default_factory=list)
    partial_line: int | None = None
    decimal: str | None = None

    @property
    def is_distinctive(self) -> bool:
        return len(set(self.opening)) >= _DISTINCTIVE

    def advance(self, lines: list[str], partial: str | None = None) -> None:
        """Count these complete lines as read, and then a `partial` one that has no line end."""
        if lines or partial is not None:
            self.partial_line = None if partial is None else checksum_of(partial)
            self.opening += map(checksum_of, lines[: _OPENING - len(self.opening)])
            self.checksum = zlib.crc32("\n".join([*lines, ""]).encode(), self.checksum)
            self.lines += len(lines)

    def opens_with(self, other: "InputOffset") -> bool:
        shared = min(len(self.opening), len(other.opening))
        return self.opening[:shared] == other.opening[:shared]


def has_grown(cut: str, line: str) -> bool:
    """Return whether `line` goes on from `cut`, which may end in the middle of a character."""
    misread = line.encode().decode("cp1252", errors="replace")  # as half a character makes it
    return line != cut and (line.startswith(cut.rstrip("\ufffd") or cut) or misread.startswith(cut))


@dataclasses.dataclass
class Recognition:
    """Tells by its lines alone, and never by their timing, whether an input has been read before.

    Attributes
    ----------
    lines
        The lines of the input. None of them has been taken yet.
    start
        How many lines come before its first record.
    cut
        The line at which the last of the `offsets` stopped, since it had no end.
    """

    lines: Lines
    name: str
    start: int
    offsets: list[InputOffset]
    cut: str | None

    def of_file(self, path: str) -> InputOffset | None:
        """Return the offset to go on from, or None if the file is new."""
        lines = list(itertools.islice(self.lines.ahead(), _OPENING))
        opening = [checksum_of(line) for line in lines]
        agreeing = [old for old in self.offsets[::-1] if opening[: len(old.opening)] == old.opening]
        for offset in agreeing:
            # A few short rows of a coin's flips could be the start of any other file of them.
            is_telling = sum(map(len, set(lines[1 : len(offset.opening)]))) >= _TELLING
            has_rows = offset.lines > self.start
            if offset.is_distinctive or is_telling or (has_rows and offset.path == path):
                return offset
        for offset in self.offsets:
            if _is_edited(offset.opening, opening, lines, same_path=offset.path == path):
                raise Changed(self.name, offset)
        with contextlib.suppress(TooShort):
            if short := self._of_short_input(is_file=True):
                return short
        same_path = (offset for offset in agreeing if offset.path == path)
        return next((offset for offset in same_path if self._has_partial_line(offset, lines)), None)

    def of_pipe(self) -> InputOffset | None:
        """Return the offset to go on from, or None. Read no further than it takes to tell."""
        candidates = [offset for offset in self.offsets if offset.is_distinctive]
        found, seen = None, set()
        for i, line in enumerate(self.lines.ahead(partial=False) if candidates else []):
            seen.add(checksum := checksum_of(line))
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
        """Return the last input if it stopped after a few rows and this one goes on from those.

        The evidence must be a line that has grown, or rows with measurements, since yes/no rows
        often agree. The same few rows again are new events, unless a file repeats those of a pipe.
        """
        if not self.offsets or self.offsets[-1].lines - self.start not in range(_DISTINCTIVE):
            return None
        last, ahead, rows = self.offsets[-1], self.lines.ahead(), []
        for number, checksum in enumerate(last.opening, 1):
            line = next(ahead, None)
            if line is None or (line is self.lines.partial_line and number > self.start):
                raise TooShort
            if checksum_of(line) != checksum:
                return None
            rows += [line] * (number > self.start)
        if self.cut is not None:
            if (line := next(ahead, None)) is None or (
                line is self.lines.partial_line and has_grown(line, self.cut)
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

    def _has_partial_line(self, offset: InputOffset, lines: list[str]) -> bool:
        """Return whether a file still has the partial first row that was all it had before."""
        line = lines[offset.lines] if len(lines) > offset.lines else ""
        if offset is self.offsets[-1] and self.cut is not None:
            return line == self.cut or has_grown(self.cut, line) or self.cut.startswith(line)
        return offset.partial_line in (None, checksum_of(line))


def fast_forward(lines: Lines, name: str, offset: InputOffset, *, live: bool) -> None:
    """Skip the complete lines that an offset covers. On a pipe, the caller releases them."""
    checksum = 0
    for number, line in enumerate(itertools.islice(lines, offset.lines)):
        checksum = zlib.crc32(f"{line}\n".encode(), checksum)
        if number < len(offset.opening) and checksum_of(line) != offset.opening[number]:
            raise Changed(name, offset)
        if number % 4096 == 0 and not live:
            lines.release()
    if lines.number < offset.lines:
        lacks_only_an_end = (
            zlib.crc32(f"{lines.partial_line}\n".encode(), checksum) == offset.checksum
        )
        if live or lacks_only_an_end:
            raise EndedEarly
    if checksum != offset.checksum:
        raise Changed(name, offset)
    lines.finish()


def _is_edited(old: list[int], new: list[int], lines: list[str], *, same_path: bool) -> bool:
    """Return whether most of a file's first lines are a known input's, by more than chance.

    Any two files of yes/no rows have the same few lines, so those are compared by their order.
    """
    shared = {a for a, b in zip(old, new, strict=False) if a == b}
    usual = (statistics.mode(new),) * 2  # with rare findings, this line agrees by chance
    agree = [a == b for a, b in zip(old, new, strict=False) if (a, b) != usual]
    if len(shared) >= _DISTINCTIVE and sum(agree) + 1 >= _MOST * (len(agree) + 1):
        return True
    # Under the same name, lines may also have been added, removed or moved.
    shared, enough = set(old) & set(new), _MOST * min(len(old), len(new))
    if not same_path or len(shared) < _DISTINCTIVE or sum(n in shared for n in new) < enough:
        return False
    if len(set(old)) >= _MOST * len(old) and any(map(_MEASUREMENT.search, lines[1:])):
        return len(shared) >= enough
    run = difflib.SequenceMatcher(None, old, new, autojunk=False).find_longest_match()
    return len(set(itertools.pairwise(old[run.a : run.a + run.size]))) >= _LONG_RUN


def checksum_of(line: str) -> int:
    return zlib.crc32(line.encode())
