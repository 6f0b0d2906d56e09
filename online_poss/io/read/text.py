"""From bytes to lines of text."""

import codecs
import functools
import io
import itertools
import re
from collections.abc import Callable, Iterator

from online_poss.features.values import show
from online_poss.io.read.formats import refuse_binary
from online_poss.io.read.source import Unreadable

MAX_LINE = 1_000_000  # characters
# A few accents cannot tell one code page from another: left to choose among all of them, chardet
# reads "µg" as Korean. Any other is for the user to name.
_BYTE_WIDE = ("utf-8", "cp1252")
_WIDER = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_ASCII = re.compile(rb"[\x01-\x7f]+")
_SAMPLE = 32  # bytes
_UNDECODED = "\udc80"
codecs.register_error(__name__, lambda error: (_UNDECODED, error.end))

# Complete lines without their ends; or a last line that has no end, so that it may yet grow.
Block = list[str] | str


@functools.lru_cache(maxsize=2**16)
def _detect(sample: bytes, candidates: tuple[str, ...]) -> str | None:
    import chardet  # slow to import, and ASCII does not need it

    found = chardet.detect(
        sample, max_bytes=_SAMPLE, include_encodings=candidates, compat_names=False
    )
    return found["encoding"]


def blocks(
    chunks: Iterator[bytes], name: str, encoding: str | None, notify: Callable[[str], None]
) -> Iterator[Block]:
    """The lines of an input, which do not depend on where its chunks were cut.

    Unless `encoding` is given, chardet names it: once if it is wider than a byte, and otherwise
    for each line, since a pipe may begin in ASCII and a log may have had several writers. It is
    not shown ASCII, which tells nothing and can mislead it: it takes "BMI" for a bitmap.
    """
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= 4 or (head.endswith(b"\n") and b"\0" not in head):
            break
    refuse_binary(head, name)
    if encoding is None and (sample := _ASCII.sub(b"a", head[:4])) not in (b"", b"a"):
        found = _detect(sample * 8, _BYTE_WIDE + _WIDER)
        encoding = found if found in _WIDER else None
    decode = _Guesser(name, notify) if encoding is None else _checker(name, encoding)
    # Latin-1 hands each byte on as it is.
    yield from _split(itertools.chain([head], chunks), name, encoding or "latin-1", decode)


def _split(
    chunks: Iterator[bytes], name: str, encoding: str, decode: Callable[[str, int], str]
) -> Iterator[Block]:
    decoder = codecs.getincrementaldecoder(encoding)(errors=__name__)
    ends = io.IncrementalNewlineDecoder(decoder, translate=True)
    rest, count = "", 0
    for chunk in itertools.chain(chunks, [None]):
        try:
            text = rest + ends.decode(chunk or b"", final=chunk is None)
        except UnicodeError as error:
            raise Unreadable(f"{name} cannot be read as {encoding.upper()}: {error}") from None
        *lines, rest = text.split("\n")
        if text.isascii() and len(text) <= MAX_LINE:
            yield lines
        else:
            for number, line in enumerate(lines, count + 1):
                _check_length(line, name, number)
                yield [line if line.isascii() else decode(line, number)]
        count += len(lines)
        _check_length(rest, name, count + 1)
    if rest:
        yield rest if rest.isascii() else decode(rest, count + 1)


def _check_length(line: str, name: str, number: int) -> None:
    if len(line) > MAX_LINE:
        raise Unreadable(f"{name}, line {number}: longer than the limit of {MAX_LINE:,} characters")


def _checker(name: str, encoding: str) -> Callable[[str, int], str]:
    def check(line: str, number: int) -> str:
        if _UNDECODED in line:
            raise Unreadable(
                f"{name} starts as {encoding.upper()}, but is damaged or cut short in line "
                f"{number}; if it is in another encoding, give --encoding"
            )
        return line.removeprefix("\ufeff")

    return check


class _Guesser:
    """Decodes a line of bytes as chardet says, and names a legacy encoding once."""

    def __init__(self, name: str, notify: Callable[[str], None]) -> None:
        self._name, self._notify, self._said = name, notify, False

    def __call__(self, line: str, number: int) -> str:
        data = line.encode("latin-1")
        sample = _ASCII.sub(b"a", data.replace(b"\0", b"")) + b"aaa"  # its end is no cut character
        encoding = _detect(sample[: _SAMPLE + 1], _BYTE_WIDE) or _BYTE_WIDE[0]
        line = data.decode(encoding, errors="replace")
        if encoding != "utf-8" and not self._said:
            self._said = True
            word = next(word for word in re.split(r"[,;|\t]", line) if not word.isascii())
            self._notify(
                f"{self._name}, line {number}: not UTF-8, so read as Windows-1252; if "
                f"{show(word)} looks wrong, name the encoding with --encoding"
            )
        return line.removeprefix("\ufeff")
