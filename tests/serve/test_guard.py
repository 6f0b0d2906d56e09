"""Who may use the service, what it refuses, and what it keeps to itself."""

import base64
import re
from pathlib import Path

import pytest

from benchmarks._service import WARD, Client, ward_rows
from online_poss.serve import bodies

PAGES = ["/", "/patients", "/summary", "/report", "/metrics", "/docs", "/openapi.json"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--host 0.0.0.0", "needs --token-file"),
        ("--token-file empty", "one secret word"),
        ("--token-file absent", "No such file"),
        ("--risk 0.2", "give --positive"),
    ],
)
def test_a_mistake_stops_the_start(command, flags, message):
    Path("empty").write_text("\n")
    assert message in command(f"serve --target y --port 0 {flags}", status=1).err


def test_the_token_guards_all_but_health(serve):
    Path("token").write_text("for-tests-only\n")
    server = serve("--target y --model table --token-file token")
    basic = "Basic " + base64.b64encode(b"nurse:for-tests-only").decode()
    for path in [*PAGES, "/static/board.js"]:
        for wrong in ("", "Bearer for-tests", "Basic ?", "Bearer é"):
            assert server.get(path, {"Authorization": wrong}).status == 401
        for right in ("Bearer for-tests-only", basic):
            assert server.get(path, {"Authorization": right}).status == 200
    assert server.post({"x": 1}).status == server.post({"x": 1}, path="/predict").status == 401
    assert server.post({"x": 1}, Authorization=basic).json["event"] == 1
    assert server.get("/health").status == 200


def test_another_site_can_neither_post_nor_read(serve):
    server = serve()
    for foreign in [
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "other.example"},
        {"Sec-Fetch-Site": "cross-site"},
    ]:
        assert server.post({"x": 1}, **foreign).status == 403
        assert server.get("/patients", foreign).status == 403
    assert server.post({"x": 1}, **{"Content-Type": "text/plain"}).status == 415
    assert server.post({"x": 1}, Origin=f"http://127.0.0.1:{server.port}").json["event"] == 1
    link = server.get("/", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert link.status == 200
    assert "frame-ancestors 'none'" in link.headers["Content-Security-Policy"]


def test_input_past_a_limit_is_refused(serve):
    server = serve()
    for body, status in [
        ([{}] * (bodies.MAX_ROWS + 1), 413),
        (b'{"a":' * 11 + b"1" + b"}" * 11, 413),
        (b"[" * 100_000, 413),
        (b'{"x": ', 400),
        (b'{"x": "\xff"}', 400),
        (b"", 400),
        (b'{"x": [1]}', 422),
    ]:
        assert server.post(body).status == status
    assert server.post({"x": 1}, "k" * 256).status == 400
    promise = Client(server.port)
    promise.connection.request("POST", "/events", None, {"Content-Length": bodies.MAX_BYTES + 1})
    assert promise.receive().status == 413
    endless = Client(server.port)
    endless.connection.request("POST", "/events", iter([b" " * bodies.MAX_BYTES, b"{}"]))
    assert endless.receive().status == 413
    assert server.post([]).json == []
    assert server.post(b'{"a":' * 10 + b"1" + b"}" * 10).json["event"] == 1


def test_logs_and_metrics_hold_nothing_of_a_patient(serve):
    server = serve(" ".join(WARD))
    server.post(list(ward_rows(60)))
    server.post({"patient": "Secret/7", "hour": 1, "pulse": 98765})
    server.post({"patient": "Secret/7", "hour": 2, "pulse": "Secret"})
    assert server.get("/patients/Secret%2F7").json["patient"] == "Secret/7"
    assert server.get("/patients/Secret").status == server.get("/Secret").status == 404
    metrics = server.get("/metrics").text
    assert "online_poss_open 1.0" in metrics
    assert 'route="/events",status="422"' in metrics
    assert server.get("/summary").json["notices"]
    server.stop()
    assert not re.search("(?i)secret|P000", metrics)
    assert re.fullmatch(r"(compiling .*\n)?listening on .*\n", server.log.read_text())


def test_the_openapi_page_needs_no_other_host(serve):
    server = serve()
    addresses = re.findall(r'(?:src|href)="([^"]*)"', server.get("/docs").text)
    assert [server.get(address).status for address in addresses if address[0] == "/"] == [200] * 3
    assert len(addresses) == 3
    assert {"/events", "/patients/{id}"} < server.get("/openapi.json").json["paths"].keys()
