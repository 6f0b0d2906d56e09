"""The routes. Their docstrings are the text of the OpenAPI page."""

from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from online_poss import __version__
from online_poss.io.write.output import encode
from online_poss.report import render_report
from online_poss.serve import board, bodies
from online_poss.serve.bodies import json_response, read_body
from online_poss.serve.guard import Guard
from online_poss.serve.replies import KEPT_DAYS
from online_poss.serve.worker import Worker

_ROW = {"type": "object", "examples": [{"patient": "A", "hour": 3, "pulse": 112}]}
_SCHEMA = {"oneOf": [_ROW, {"type": "array", "items": _ROW, "maxItems": bodies.MAX_ROWS}]}
_BODY = {"requestBody": {"required": True, "content": {"application/json": {"schema": _SCHEMA}}}}
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": f"For {KEPT_DAYS} days, a retry with this key gets the same reply.",
    "schema": {"type": "string", "maxLength": bodies.MAX_KEY},
}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    409: {"description": "A request with this key is still in flight."},
    413: {
        "description": f"The body is past a limit: {bodies.MAX_BYTES:,} bytes, "
        f"{bodies.MAX_ROWS:,} rows, or {bodies.MAX_DEPTH} levels of nesting."
    },
    422: {"description": "A row is bad, or this key was used with another body."},
    503: {"description": "The disk has failed or is full. Send the same request again later."},
}
_COUNTS = {
    "events": "Cases answered.",
    "scored": "Answers scored against a label.",
    "held": "Cases that wait for a label.",
    "open": "Open stays.",
    "repeated": "Rows with a repeated id.",
    "unknown": "Labels for an unknown id.",
    "dropped": "Cases or stays dropped at the limit.",
    "drifts": "Drifts that the model has detected.",
}


def build_app(worker: Worker, token: bytes | None, log: Callable[[str], None]) -> ASGIApp:
    """Return the whole application, behind its guard."""
    app = FastAPIOffline(title="online-poss", version=__version__, redoc_url=None)
    registry = CollectorRegistry()
    _add_posts(app.router, worker)
    _add_views(app.router, worker, registry)
    app.mount("/static", StaticFiles(directory=board.STATIC))

    @app.exception_handler(HTTPException)
    async def refuse(request: Request, error: HTTPException) -> Response:
        return json_response({"detail": error.detail}, error.status_code)

    @app.exception_handler(ClientDisconnect)
    async def hang_up(request: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=400)

    @app.exception_handler(OSError)
    async def put_off(request: Request, error: OSError) -> Response:
        log(f"a request was refused: {error.filename}: {error.strerror}")
        detail = f"the disk cannot be used ({error.strerror}), so nothing was taken; try again"
        response = json_response({"detail": detail}, 503)
        response.headers["retry-after"] = "5"
        return response

    return Guard(app, token, registry, log)


def _add_posts(routes: APIRouter, worker: Worker) -> None:
    service, in_flight = worker.service, set[str | None]()

    @routes.post("/events", openapi_extra=_BODY | {"parameters": [_KEY]}, responses=_REFUSALS)
    async def events(request: Request) -> Response:
        """Answer a row or a list of rows, and learn from their labels.

        A row that only brings a label is answered with `null`. A reply of 200 means that every row
        is on disk. After a refusal, none was taken.
        """
        if (key := request.headers.get("idempotency-key")) is not None:
            key = key.strip('"')  # the IETF draft quotes it, and most clients do not
            if not 0 < len(key) <= bodies.MAX_KEY:
                raise HTTPException(400, f"an Idempotency-Key has 1 to {bodies.MAX_KEY} characters")
            if key in in_flight:
                raise HTTPException(409, "a request with this Idempotency-Key is still in flight")
            in_flight.add(key)
        try:
            text = await worker.call(service.post, await read_body(request), key)
        finally:
            in_flight.discard(key)
        return Response(text, media_type="application/json")

    @routes.post("/predict", openapi_extra=_BODY, responses={n: _REFUSALS[n] for n in (413, 422)})
    async def predict(request: Request) -> Response:
        """Answer a row or a list of rows, each by itself. Nothing is held or learned."""
        text = await worker.call(service.predict, await read_body(request))
        return Response(text, media_type="application/json")


def _add_views(routes: APIRouter, worker: Worker, registry: CollectorRegistry) -> None:
    service = worker.service
    gauges = {n: Gauge(f"online_poss_{n}", text, registry=registry) for n, text in _COUNTS.items()}

    def view(describe: Callable[..., Any], *arguments: str) -> Response:
        content = describe(service.state.stream, service.state.columns.labels.spell, *arguments)
        if content is None:
            raise HTTPException(404, "there is no open stay with this key")
        return json_response(content)

    @routes.get("/patients")
    async def patients() -> Response:
        """List the open stays, the most urgent first."""
        return await worker.call(view, service.board.patients)

    @routes.get("/patients/{id:path}")
    async def patient(id: str) -> Response:
        """Describe one open stay: its risk over time, its chart, and what drives the answer."""
        return await worker.call(view, service.board.patient, id)

    @routes.get("/summary")
    async def summary() -> Response:
        """Give the counts and scores so far, and the latest notices."""
        return await worker.call(lambda: json_response(service.summary()))

    @routes.get("/report", response_class=HTMLResponse)
    async def report() -> Response:
        """Show the report: a page of scores and charts."""
        return HTMLResponse(encode(await worker.call(lambda: render_report(service.state))))

    @routes.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """Give counts and reply times for Prometheus."""
        counts = await worker.call(service.summary)
        for name, gauge in gauges.items():
            gauge.set(counts.get(name, counts.get("stays", {}).get(name, 0)))
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @routes.get("/health")
    async def health() -> Response:
        """Say that the service is alive. This route alone needs no token."""
        return json_response({"status": "ok"})

    @routes.get("/", response_class=HTMLResponse)
    async def ward_board() -> Response:
        """Show the ward board."""
        return FileResponse(board.STATIC / "index.html")
