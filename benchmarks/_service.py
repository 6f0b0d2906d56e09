"""The real service in a forked process, which spares the start of Python, and a client for it."""

import contextlib
import http.client
import io
import itertools
import json
import os
import random
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Self

import uvicorn.protocols.http.auto  # noqa: F401

import online_poss.serve.app  # noqa: F401
from online_poss import load
from online_poss.cli import main
from online_poss.datasets import Ward
from online_poss.serve import service
from online_poss.storage.container import dumps

WARD = ["--target", "worse", "--patient", "patient", "--time", "hour"]


class Reply(NamedTuple):
    status: int
    text: str
    headers: Any

    @property
    def json(self) -> Any:
        return json.loads(self.text)


class Client:
    """One connection, which stays open."""

    def __init__(self, port: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)

    def get(self, path: str, headers: dict[str, str] | None = None) -> Reply:
        self.connection.request("GET", path, headers=headers or {})
        return self.receive()

    def post(self, content: Any, key: Any = None, path: str = "/events", **headers: str) -> Reply:
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        headers = {"Content-Type": "application/json", **headers}
        headers |= {} if key is None else {"Idempotency-Key": str(key)}
        self.connection.request("POST", path, body, headers)
        return self.receive()

    def receive(self) -> Reply:
        response = self.connection.getresponse()
        return Reply(response.status, response.read().decode(errors="replace"), response.headers)


class Server(Client):
    """`online-poss serve` on a free port, with its state and its log in a folder."""

    def __init__(self, folder: Path, flags: list[str], checkpoint_seconds: float = 10.0) -> None:
        self.log = folder / "log"
        self.log.write_text("")
        with warnings.catch_warnings(action="ignore"):  # of forking beside idle threads
            self.pid = os.fork()
        if not self.pid:
            _be_the_service(folder, flags, checkpoint_seconds)
        while "listening on" not in (said := self.log.read_text()) or not said.endswith("\n"):
            if os.waitpid(self.pid, os.WNOHANG)[0]:
                raise RuntimeError(self.log.read_text())
            time.sleep(0.01)
        self.port = int(said.rpartition(":")[2])
        super().__init__(self.port)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def stop(self, number: int = signal.SIGTERM) -> int | None:
        """Send a signal, and return the exit status; None if the service has ended already."""
        self.connection.close()
        if not (pid := self.pid):
            return None
        self.pid = 0
        os.kill(pid, number)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def ward_rows(stays: int | None, beds: int = 20) -> Iterable[dict[str, Any]]:
    """Return the rows of a synthetic ward, as a client would send them."""
    return (x if y is None else x | {"worse": y} for x, y in Ward(n_stays=stays, beds=beds, seed=0))


def run_on(rows: Iterable[Any], folder: Path, flags: list[str]) -> list[Any]:
    """Return the answers of `run` to some rows. This also compiles, for the forks to come."""
    (path := folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    files = ["--state", str(folder / "run.poss"), "--output", str(folder / "run.jsonl")]
    with contextlib.suppress(SystemExit), contextlib.redirect_stderr(io.StringIO()):
        main(["run", str(path), *flags, *files])
    return [json.loads(line) for line in (folder / "run.jsonl").read_text().splitlines()]


def kills(count: int, folder: Path) -> tuple[bool, int, int]:
    """Kill the service at random under a client that retries.

    Return whether the answers and the model are those of `run`, how many rows were sent, and how
    many of the retried requests had been taken already.
    """
    rng, source = random.Random(count), iter(ward_rows(None))
    rows, answers, taken = list[Any](), list[Any](), 0
    request = list(itertools.islice(source, 300))  # enough for some stays to end
    (folder / "warm").mkdir()
    run_on(ward_rows(30), folder / "warm", WARD)
    for life in range(count + 1):
        with Server(folder, WARD, checkpoint_seconds=0.02) as server:
            taken += server.get("/summary").json["events"] > len(answers)
            killer = threading.Timer(rng.uniform(0, 0.3), os.kill, [server.pid, signal.SIGKILL])
            if life < count:
                killer.start()
            with contextlib.suppress(OSError, http.client.HTTPException):
                while request or life < count:
                    request = request or list(itertools.islice(source, rng.choice([1, 1, 3, 20])))
                    answers += filter(None, server.post(request, key=len(rows)).json)
                    rows, request = rows + request, []
            if life < count:
                killer.join()
    is_same = answers == run_on(rows, folder, WARD)
    is_same &= dumps(load(folder / "state")) == dumps(load(folder / "run.poss"))
    return is_same, len(rows), taken


def _be_the_service(folder: Path, flags: list[str], checkpoint_seconds: float) -> None:
    status = 70
    try:
        os.chdir(folder)
        sys.stdout = sys.stderr = open("log", "a", buffering=1)  # noqa: SIM115
        service._CHECKPOINT_SECONDS = checkpoint_seconds
        if checkpoint_seconds < 1:  # so that kills and refusals meet many checkpoints
            service._CHECKPOINT_ROWS = 1
        main(["serve", "--port", "0", "--state", "state", *flags])
    except SystemExit as ending:
        status = int(ending.code or 0)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(status)
