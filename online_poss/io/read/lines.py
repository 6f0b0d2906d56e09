"""A reader's place in the lines of an input, with a look ahead."""

import itertools
from collections.abc import Iterable, Iterator

MAX_LINE = 1_000_000  # characters; a row of 10,000 columns has room for 100 in each
# Complete lines without their ends; or a last line that has no end, so that it may yet grow.
Block = list[str] | str


class Unfinished(Exception):
    """A record runs on to the end of an input that may yet grow."""


class Lines:
    """The lines of an input, without their ends. No block is read before it is needed.

    Attributes
    ----------
    is_grid
        Whether they are the rows of a sheet, in which a row may end before or after the header.
    may_grow
        Whether to stop before a last line that has no end, since its writer may not be done.
    partial_line
        That line, once the end has been seen.
    ended
        Whether the end of the input has been seen.
    """

    def __init__(self, blocks: Iterable[Block], *, after: int = 0, may_grow: bool = False) -> None:
        self.may_grow, self.ended = may_grow, False
        self.is_grid = False
        self.partial_line: str | None = None
        self._blocks = iter(blocks)
        self._buffer: list[str] = []
        self._dropped = after  # lines before the buffer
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

    def ahead(self, *, partial: bool = True) -> Iterator[str]:
        """Yield the coming lines, without taking them."""
        for distance in itertools.count():
            while self._taken + distance >= len(self._buffer):
                if not self._fill():
                    if partial and self.partial_line is not None:
                        yield self.partial_line
                    return
            yield self._buffer[self._taken + distance]

    def continuation(self) -> Iterator[str]:
        """Yield the coming complete lines, and then raise `Unfinished` if the input may grow."""
        yield from self.ahead(partial=False)
        if self.may_grow:
            raise Unfinished

    def buffered(self) -> list[str]:
        """Return the complete lines that have come and have not been taken. This never waits."""
        return self._buffer[self._taken :]

    def skip(self, count: int) -> None:
        """Take lines that were seen ahead. They are finished with when the next is asked for."""
        self._taken += count
        if self._taken > len(self._buffer):
            self._taken, self.partial_line = len(self._buffer), None

    def finish(self) -> None:
        """Mark every line taken so far as finished with, so that `release` returns it."""
        self._done = self._taken

    def put_back(self) -> None:
        """Give back the lines that have been taken but not finished with."""
        self._taken = self._done

    def release(self) -> list[str]:
        """Remove and return the lines that the reader has finished with."""
        done = self._buffer[: self._done]
        del self._buffer[: self._done]
        self._dropped += self._done
        self._taken -= self._done
        self._done = 0
        return done

    def _fill(self) -> bool:
        block = next(self._blocks, None)
        if isinstance(block, list):
            self._buffer += block
        elif block is None:
            self.ended = True
        elif self.may_grow:
            self.partial_line = block
        else:
            self._buffer.append(block)
        return not self.ended
