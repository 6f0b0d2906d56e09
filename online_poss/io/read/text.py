"""From bytes to lines of text."""

import codecs
import io
import itertools
import re
from collections.abc import Callable, Iterator

from online_poss.features.values import show
from online_poss.io.read import tables
from online_poss.io.read.formats import NOT_TEXT, refuse_binary
from online_poss.io.read.lines import MAX_LINE, Block, Lines
from online_poss.io.read.source import Source, Unreadable

# A few accents cannot tell one code page from another: left to choose among all of them, chardet
# reads "µg" as Korean. Any other is for the user to name.
_ENCODINGS = ("utf-8", "cp1252", *(f"utf-{n}{end}" for n in (16, 32) for end in ("", "-le", "-be")))
_HEAD = 20  # bytes, which is enough to tell any format
_MARKS = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
_ADVICE = "name the encoding with --encoding"
_NOT_ASCII = re.compile(rb"[\x80-\xff][^\r\n]*[\r\n]?")
# The letters that may be misread, by whether Windows-1252 was chosen. If it was, that is all of
# them. If not, they are those that it gives by chance as UTF-8: "É’" becomes "ɒ".
_DOUBTFUL = {True: re.compile("[^\0-\x7f]"), False: re.compile("[\u0100-\u1fff\u2c00-\ufefe]")}


def read_lines(
    source: Source, encoding: str | None, notify: Callable[[str], None], *, may_grow: bool = False
) -> Lines:
    """Return the lines of an input, which do not depend on where its chunks were cut."""

    def blocks() -> Iterator[Block]:
        chunks, head = source.chunks(), b""
        for chunk in chunks:
            head += chunk
            if len(head) >= _HEAD or (b"\n" in head and (len(head) >= 4 or b"\0" not in head)):
                break
        refuse_binary(head, source.name)
        if tables.format_of(head):
            lines.is_grid = True
            with source.as_file(itertools.chain([head], chunks)) as file:
                yield from tables.TableFile(file, source.name, source.sheet, notify).blocks(head)
        else:
            if source.sheet is not None:
                notify(f"{source.name} is not a workbook, so --sheet does not apply to it")
            yield from _Decoder(source.name, encoding, notify).blocks(head, chunks, may_grow)
        if source.has_trailing_bytes:
            notify(f"{source.name}: the bytes after the end of the gzip file are set aside")

    lines = Lines(blocks(), may_grow=may_grow)
    return lines


class _Decoder:
    """Decodes one input strictly, in the encoding that the user or else chardet names."""

    def __init__(self, name: str, encoding: str | None, notify: Callable[[str], None]) -> None:
        self._name, self._encoding, self._notify = name, encoding, notify
        self._number = 1  # of the line that is being decoded
        self._is_guess = self._is_announced = False

    def blocks(self, head: bytes, chunks: Iterator[bytes], may_grow: bool) -> Iterator[Block]:
        ends, rest = io.IncrementalNewlineDecoder(None, translate=True), ""
        try:
            for text in itertools.chain(self._decode(head, chunks, may_grow), [None]):
                text = rest + ends.decode(text or "", final=text is None)
                *lines, rest = text.split("\n")
                is_plain = text.isascii() and len(text) <= MAX_LINE
                for block in [lines] if is_plain else ([self._check(line)] for line in lines):
                    yield block
                    self._number += len(block)
                if len(rest) > MAX_LINE:
                    self._check(rest)
        except UnicodeError:
            raise Unreadable(
                f"{self._name} starts as {str(self._encoding).upper()}, but is damaged or cut "
                f"short in line {self._number}, or changes its encoding there; save it in one "
                f"encoding, or {_ADVICE}"
            ) from None
        if rest:
            yield self._check(rest)

    def _decode(self, head: bytes, chunks: Iterator[bytes], may_grow: bool) -> Iterator[str]:
        """Yield the text in pieces. chardet is shown the first line that is not plain ASCII."""
        start = head[: min(len(head) // 4 * 4, _HEAD)]  # whole characters, however wide they are
        is_wide = b"\0" in start.partition(b"\n")[0] or b"\0" in start[:4] or start[:2] in _MARKS
        sample = start if is_wide else b""
        # ASCII is the same in UTF-8 and Windows-1252, so the choice waits for the first other line.
        while not (self._encoding or sample):
            found = _NOT_ASCII.search(head)
            yield head[: found.start() if found else None].decode("ascii")
            head = head[found.start() :] if found else b""
            is_whole = found and (found[0].endswith((b"\r", b"\n")) or len(head) > 4 * MAX_LINE)
            if not is_whole and (chunk := next(chunks, b"")):
                head += chunk
            elif found:  # ASCII is masked, since chardet takes "BMI" for the start of a bitmap
                sample, self._is_guess = re.sub(rb"[\0-\x7f]+", b"a", found[0] + b"\n"), True
            else:
                return
        if not self._encoding:
            import chardet  # slow to import, and ASCII does not need it

            # It wants more than a few bytes, so the sample is repeated.
            guess = chardet.detect(sample * 8, include_encodings=_ENCODINGS, compat_names=False)
            self._encoding = guess["encoding"]
        if not self._encoding:
            raise Unreadable(f"{self._name} {NOT_TEXT}")
        decoder = codecs.getincrementaldecoder(self._encoding)()
        for chunk in itertools.chain([head], chunks):
            before = decoder.getstate()
            try:
                yield decoder.decode(chunk)
            except UnicodeDecodeError as error:  # the lines before the bad byte are still good
                decoder.setstate(before)  # a multibyte decoder drops its half character on an error
                yield decoder.decode(chunk[: error.start - len(error.object)])
                raise
        yield decoder.decode(b"", final=not may_grow)

    def _check(self, line: str) -> str:
        """Return a line without its byte order mark, unless it is too long or seems misread."""
        if len(line) > MAX_LINE:
            raise self._error(f"longer than the limit of {MAX_LINE:,} characters")
        if self._is_guess and not line.isascii():
            is_legacy = self._encoding == "cp1252"
            if is_legacy and "\ufffd" not in line.encode("cp1252").decode(errors="replace"):
                raise self._error(f"Windows-1252 seems to change to UTF-8 here; {_ADVICE}")
            doubtful = _DOUBTFUL[is_legacy].search
            if not self._is_announced and doubtful(line):
                word = next(filter(doubtful, re.split(r"[,;|\t]", line)))
                reading = "not UTF-8, so read as Windows-1252" if is_legacy else "read as UTF-8"
                self._notify(str(self._error(f"{reading}; if {show(word)} looks wrong, {_ADVICE}")))
            self._is_announced = True
        return line.removeprefix("\ufeff")

    def _error(self, problem: str) -> Unreadable:
        return Unreadable(f"{self._name}, line {self._number}: {problem}")
