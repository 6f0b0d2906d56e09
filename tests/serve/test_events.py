"""What the service answers, and that it neither loses nor doubles an event."""

import concurrent.futures
import json
import os
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from benchmarks._service import WARD, Client, kills, run_on, ward_rows
from online_poss import load
from online_poss.storage.container import dumps

ON_WARD = " ".join(WARD)
ROWS = [{"x": i % 3 + 0.5, "y": "yes" if i % 4 else "no"} for i in range(40)]


def events(server):
    return server.get("/summary").json["events"]


def test_a_model_taught_by_run_goes_live_and_answers_as_run_does(serve, command, tmp_path):
    rows, flags = list(ward_rows(40)), [*WARD, "--risk", "0.2", "--positive", "true"]
    expected = run_on(rows, tmp_path, [*flags, "--with", "interval"])
    Path("old.jsonl").write_text("\n".join(map(json.dumps, rows[:500])))
    command("run old.jsonl --state state --output out.jsonl --with interval", *flags)
    server = serve("")
    answers = [server.post(row).json for row in rows[500:520]] + server.post(rows[520:]).json
    assert [answer is None for answer in answers] == ["worse" in row for row in rows[500:]]
    before = list(map(json.loads, Path("out.jsonl").read_text().splitlines()))
    assert before + list(filter(None, answers)) == expected
    assert f" {len(expected):,} " in command("inspect state").out
    assert dumps(load("state")) == dumps(load("run.poss"))
    assert "in use by another process" in command("run old.jsonl --state state", status=1).err
    assert server.stop() == 143
    command("run old.jsonl --state state --output out.jsonl")
    assert len(Path("out.jsonl").read_text().splitlines()) == len(before)


def test_predicting_changes_nothing(serve):
    server = serve()
    server.post(ROWS)
    row, other = {"x": 1.5, "z": 1}, {"x": 1.5, "z": "text", "y": "maybe"}
    before = server.get("/summary").text, dumps(load("state"))
    assert server.post([other], path="/predict").status == 200
    predicted = server.post(row, path="/predict").json
    assert (server.get("/summary").text, dumps(load("state"))) == before
    assert predicted == server.post(row).json


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_retry_gets_the_same_reply_and_teaches_nothing(serve, command, number):
    server = serve()
    first = server.post(ROWS, "a")
    assert server.post(ROWS, '"a"').text == first.text
    server.stop(number)
    command("run - --state state", pipe="x,y\n1,no\n")
    server = serve()
    assert server.post(ROWS, "a").text == first.text
    assert server.post(ROWS[1:], "a").status == 422
    assert events(server) == len(ROWS) + 1
    assert {path.stat().st_mode & 0o777 for path in Path().glob("state*")} == {0o600}


def test_a_new_state_does_not_inherit_old_replies(serve):
    server = serve()
    server.post(ROWS, "a")
    server.stop()
    os.remove("state")
    server = serve()
    assert server.post(ROWS[:2], "a").status == 200
    assert events(server) == 2


def test_a_key_in_flight_is_a_conflict(serve):
    server, body = serve(), json.dumps(ROWS).encode()
    slow = Client(server.port)
    slow.connection.request(
        "POST", "/events", body[:9], {"Idempotency-Key": "a", "Content-Length": str(len(body))}
    )
    server.get("/summary")  # by now it has seen the first half
    assert server.post(body, "a").status == 409
    slow.connection.send(body[9:])
    assert slow.receive().text == server.post(body, "a").text
    assert events(server) == len(ROWS)


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        ({"x": "high"}, ["'x'", "'high'"]),
        ({"x": 1, "y": "maybe"}, ["'y'", "third"]),
        (7, ["object"]),
        ({"x": 1, "X": 2}, ["2 columns", "'x'"]),
        ({"x": "Total"}, ["'x'", "totals"]),
    ],
)
def test_a_list_is_taken_whole_or_not_at_all(serve, tmp_path, bad, named):
    expected, server = run_on(ROWS, tmp_path, ["--target", "y"]), serve("--target y")
    answers = server.post(ROWS[:20]).json
    refusal = server.post([*ROWS[20:], {"x": 1, "new": "text"}, bad], "a")
    assert refusal.status == 422
    assert all(word in refusal.json["detail"] for word in ["row 22:", *named])
    assert answers + server.post(ROWS[20:], "a").json == expected
    assert dumps(load("state")) == dumps(load("run.poss"))
    assert server.post({"x": 1, "new": 2}).status == 200


def test_a_full_disk_is_a_503_and_the_service_recovers(serve, tmp_path):
    expected, server = run_on(ROWS, tmp_path, ["--target", "y"]), serve("--target y")
    answers, unlimited = server.post(ROWS[:20]).json, resource.getrlimit(resource.RLIMIT_FSIZE)
    room = Path("state.journal").stat().st_size + 100
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (room, unlimited[1]))
    assert [server.post(ROWS[20:], key).status for key in ("a", None, "a")] == [503] * 3
    assert (events(server), server.get("/health").status) == (20, 200)
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, unlimited)
    assert answers + server.post(ROWS[20:], "a").json == expected
    server.stop(signal.SIGKILL)
    assert dumps(load("state")) == dumps(load("run.poss"))


def test_random_kills_lose_nothing_and_double_nothing(tmp_path):
    is_same, rows, _ = kills(5, tmp_path)
    assert is_same
    assert rows


def test_each_of_eight_clients_gets_its_own_replies_though_others_fail(serve):
    server = serve("--target y --id id", checkpoint_seconds=0.05)
    server.post([{"id": y, "x": 1, "y": y} for y in ("no", "yes")])

    def send(name):
        client, numbers = Client(server.port), []
        for i in range(15):
            rows = [{"id": f"{name}-{i}-{j}", "x": j} for j in range(3)]
            if i % 5 == 0:
                assert client.post([*rows, {"x": 1, "y": "maybe"}]).status == 422
            answers = client.post(rows, f"{name}-{i}").json
            assert [answer["id"] for answer in answers] == [row["id"] for row in rows]
            numbers += [answer["event"] for answer in answers]
        return numbers

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        numbers = [number for some in pool.map(send, range(8)) for number in some]
    assert sorted(numbers) == list(range(3, 363))
    server.stop(signal.SIGKILL)
    summary = serve("").get("/summary").json
    assert (summary["held"], summary["repeated"]) == (360, 0)


def test_the_board_is_the_same_after_a_kill(serve):
    server = serve(ON_WARD)
    server.post(list(ward_rows(40))[:560])
    path = f"/patients/{server.get('/patients').json[0]['patient']}"
    before = server.get(path).json
    server.stop(signal.SIGKILL)
    assert serve(ON_WARD).get(path).json["history"] == before["history"]


def test_an_odd_combination_is_unknown_on_the_board_and_after_a_kill(serve):
    flags, rng = "--target y --patient who --outcome row --check-combinations", random.Random(0)
    server, sizes = serve(flags), [rng.gauss(0, 1) for _ in range(600)]
    server.post([{"a": a, "b": rng.gauss(a, 0.1), "y": rng.gauss(a, 1) > 0} for a in sizes])
    odd = {"who": "odd", "a": -1.5, "b": 1.5}
    usual, answer = server.post([odd | {"who": "usual", "b": -1.5}, odd]).json
    assert (usual["decision"], answer["decision"]) == ("predict", "abstain_epistemic")
    server.stop(signal.SIGKILL)
    server = serve("")
    assert server.post(odd, path="/predict").json["decision"] == "abstain_epistemic"
    first, second = server.get("/patients").json
    assert (first["why"], first["lower"], first["upper"]) == ("strange_value", 0, 1)
    assert "does not fit" in str(first["unfamiliar"])
    (point,) = server.get("/patients/odd").json["history"]
    assert (point["lower"], point["upper"]) == (0, 1)
    assert second["state"] == "no_action"


def test_a_few_events_stay_in_the_journal_until_the_service_stops(serve):
    server = serve(checkpoint_seconds=1)
    saved = Path("state").read_bytes()
    time.sleep(1)
    server.post(ROWS)
    assert events(server) == len(ROWS)
    assert Path("state").read_bytes() == saved
    server.stop()
    assert not Path("state.journal").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_synthetic_ward_plays_by_itself_and_stops_its_service(program, number):
    script = Path(__file__).parents[2] / "examples" / "ward_service" / "play.py"
    line = [sys.executable, script, "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split()[5].rstrip(".")
            client, deadline = Client(int(address.rpartition(":")[2])), time.monotonic() + 60
            while len(client.get("/patients").json) < 10:
                assert time.monotonic() < deadline
                time.sleep(0.05)
        finally:
            process.send_signal(number)
    assert process.returncode == 0
    with pytest.raises(ConnectionError):
        client.get("/health")
