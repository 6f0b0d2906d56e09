"""The bytes of a saved file: a line with the version, a line of JSON, arrays, and a checksum."""

import hashlib
import json
import re
from typing import Any

from online_poss.storage.codec import Arrays, decode, encode
from online_poss.storage.migrations import FORMAT, check_readable

MAGIC = b"online_poss format "
_FIRST_LINE = re.compile(re.escape(MAGIC) + rb"(\d{1,9})\n")
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def pieces(content: Any) -> list[Any]:
    """Return a model, or plain data that holds models, as the buffers that make up a file."""
    arrays, checksum = Arrays(), hashlib.sha256()
    text = json.dumps(encode(content, arrays), separators=(",", ":"), allow_nan=False)
    body = [b"%b%d\n%b\n" % (MAGIC, FORMAT, text.encode()), *arrays.pieces]
    for piece in body:
        checksum.update(piece)
    return [*body, checksum.digest()]


def dumps(content: Any) -> bytes:
    """Return the bytes of a file that holds this content."""
    return b"".join(pieces(content))


def loads(data: bytes, name: str) -> Any:
    """Return what `dumps` was given. `name` says where the bytes are from, for errors."""
    start = verify(data, name)
    try:
        end = data.index(b"\n", start)
        return decode(json.loads(data[start:end]), memoryview(data)[end + 1 : -_CHECKSUM_BYTES])
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise ValueError(f"{name} cannot be loaded: {error}") from error


def version_of(data: bytes) -> int:
    """Return the format of a file that `loads` has accepted."""
    return int(data[len(MAGIC) : data.index(b"\n")])


def verify(data: bytes, name: str) -> int:
    """Require an intact file of a format that we know, and give the start of its JSON."""
    first = _FIRST_LINE.match(data)
    if not first:
        raise ValueError(f"{name} is damaged, or is not a file that online_poss saved")
    check_readable(int(first[1]), name)
    if hashlib.sha256(memoryview(data)[:-_CHECKSUM_BYTES]).digest() != data[-_CHECKSUM_BYTES:]:
        raise ValueError(f"{name} is damaged: it was cut short or changed after it was saved")
    return first.end()
