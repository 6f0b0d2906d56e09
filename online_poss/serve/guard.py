"""What stands between the network and the routes: who may ask, and what is said about it."""

import base64
import hmac
import ipaddress
import re
import time
import traceback
from collections.abc import Callable

from prometheus_client import CollectorRegistry, Histogram
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from online_poss.serve.bodies import json_response

_POLICY = b"default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"
_INLINE = {  # these pages hold their own styles, and Swagger's holds a script
    "/report": b"; style-src 'unsafe-inline'; script-src 'none'",
    "/docs": b"; style-src 'self' 'unsafe-inline'; script-src 'self' 'unsafe-inline'",
}
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
]


class Guard:
    """Refuses strangers and other sites' pages, and times the requests that it lets through.

    Neither its log nor its metrics hold a path, a key or a value from a request.
    """

    def __init__(
        self,
        app: ASGIApp,
        token: bytes | None,
        registry: CollectorRegistry,
        log: Callable[[str], None],
    ) -> None:
        self._app, self._token, self._log = app, token, log
        self._seconds = Histogram(
            "online_poss_request_seconds", "Time to reply.", ["route", "status"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, policy = time.perf_counter(), _POLICY + _INLINE.get(scope["path"], b"")

        async def reply(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = [*message["headers"], *_HEADERS, (b"content-security-policy", policy)]
                message = {**message, "headers": headers}
                route = getattr(scope.get("route"), "path", "other")  # its pattern, without the key
                self._seconds.labels(route, message["status"]).observe(time.perf_counter() - start)
            await send(message)

        try:
            await (self._refusal(scope) or self._app)(scope, receive, reply)
        except Exception as error:  # the client has had its 500; the message could quote a patient
            places = "".join(traceback.format_tb(error.__traceback__))
            self._log(f"{places}internal error: {type(error).__name__}")

    def _refusal(self, scope: Scope) -> Response | None:
        if scope["path"] == "/health":
            return None
        headers = Headers(scope=scope)
        host, origin = headers.get("host", "localhost"), headers.get("origin")
        # Another site can point a name of its own at this machine, and so pass for the same origin.
        if not self._token and not is_local(re.sub(r":\d+$", "", host).strip("[]")):
            return json_response({"detail": "without --token-file, ask for localhost"}, 403)
        is_link = scope["method"] == "GET" and headers.get("sec-fetch-dest") == "document"
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link
        if is_foreign or (origin is not None and origin.partition("://")[2] != host):
            return json_response({"detail": "pages of other sites may not use this service"}, 403)
        if self._token and not hmac.compare_digest(_offered_token(headers), self._token):
            response = json_response({"detail": "send the header Authorization: Bearer TOKEN"}, 401)
            response.headers["www-authenticate"] = 'Basic realm="online-poss", charset="UTF-8"'
            return response
        return None


def is_local(host: str) -> bool:
    """Return whether a name or an address can only mean this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _offered_token(headers: Headers) -> bytes:
    """Return the bearer token, or else the password that a browser has asked its user for."""
    scheme, _, credentials = headers.get("authorization", "").encode("latin-1").partition(b" ")
    try:
        if scheme.lower() == b"basic":
            return base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""
    return credentials.strip() if scheme.lower() == b"bearer" else b""
