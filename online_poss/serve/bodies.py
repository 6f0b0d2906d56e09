"""The bodies of requests and replies, and the limits on them."""

import asyncio
import json
import math
from typing import Any

from fastapi import HTTPException, Request, Response

from online_poss.io.read.json_lines import decode

MAX_BYTES = 8 * 2**20  # room for the longest list, with 50 features in each row
MAX_ROWS = 10_000  # about a second's work, for which other clients have to wait
MAX_DEPTH = 10  # of objects and lists within a row
MAX_KEY = 255  # characters; a UUID has 36
_UPLOAD_SECONDS = 30  # after which a stalled request gives way to its retry
_FORMS = ("text/plain", "application/x-www-form-urlencoded", "multipart/form-data")


async def read_body(request: Request) -> bytes:
    """Return a request's body, reading no more of it than the limit allows."""
    if request.headers.get("content-type", "").lower().startswith(_FORMS):  # as any page may send
        raise HTTPException(415, "send JSON, with the header Content-Type: application/json")
    _check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            async for chunk in request.stream():
                body += chunk
                _check_size(len(body))
    except TimeoutError:
        raise HTTPException(408, f"the body did not come within {_UPLOAD_SECONDS} s") from None
    return bytes(body)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise HTTPException(413, f"the body is over the limit of {MAX_BYTES:,} bytes")


def read_rows(body: bytes) -> tuple[list[Any], bool]:
    """Return the rows of a body, each as a tuple of pairs, and whether they came in a list."""
    try:
        content = decode(body.decode(json.detect_encoding(body)))
        rows = content if type(content) is list else [content]
        if len(rows) > MAX_ROWS:
            raise HTTPException(413, f"the list is over the limit of {MAX_ROWS:,} rows")
        for number, row in enumerate(rows, 1):
            if type(row) is not tuple:
                raise HTTPException(422, f"row {number}: not a JSON object")
            _check_depth(row, MAX_DEPTH)
    except RecursionError:
        raise HTTPException(413, f"a row is nested past the limit of {MAX_DEPTH} levels") from None
    except ValueError as error:
        raise HTTPException(400, f"the body is not valid JSON: {error}") from None
    return rows, type(content) is list


def _check_depth(container: Any, room: int) -> None:
    if not room:
        raise RecursionError
    for value in container if type(container) is list else [value for _, value in container]:
        if type(value) in (list, tuple):
            _check_depth(value, room - 1)


def json_response(content: Any, status: int = 200) -> Response:
    """Return plain data as JSON, in which a number that is not finite becomes null."""
    return Response(json.dumps(_plain(content), default=str), status, None, "application/json")


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
