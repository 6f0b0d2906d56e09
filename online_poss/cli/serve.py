"""`online-poss serve`."""

import contextlib
import dataclasses
import gc
import signal
import socket
import sys
import tempfile
from pathlib import Path
from typing import Annotated

from online_poss.cli.flags import Flags, as_command, flag
from online_poss.cli.messages import say
from online_poss.cli.models import add_threshold
from online_poss.cli.paths import check_paths
from online_poss.cli.settings import open_state
from online_poss.io.checkpoint.state import teaching
from online_poss.io.checkpoint.state_file import StateFile
from online_poss.storage.disk import blame
from online_poss.stream.answers import learner
from online_poss.stream.live import LiveStream

_WARM_UP_ROWS = 300  # enough for a tree to split, and for the scores to be counted once
_STOP_SECONDS = 10  # that requests in flight get to finish


@dataclasses.dataclass(kw_only=True)
class ServeFlags(Flags):
    """The flags about the network."""

    host: Annotated[
        str, flag("Service", "By default 127.0.0.1. Others need a token.", metavar="ADDRESS")
    ] = "127.0.0.1"
    port: Annotated[
        int, flag("Service", "By default 8000; 0 takes a free one.", min=0, max=65_535)
    ] = 8000
    token_file: Annotated[
        Path | None, flag("Service", "A file with the secret that every client must send.")
    ] = None


@as_command
def serve(flags: ServeFlags) -> None:
    """Take events over HTTP, and show a ward board."""
    try:
        import uvicorn

        from online_poss.serve.app import build_app
        from online_poss.serve.guard import is_local
        from online_poss.serve.service import Service
        from online_poss.serve.worker import Worker
    except ModuleNotFoundError as error:
        raise ValueError(f"{error}; in the clone, run: pip install '.[serve]'") from None
    check_paths({"--state": flags.state, "--token-file": flags.token_file})
    token = _read_token(flags.token_file) if flags.token_file else None
    if not token and not is_local(flags.host):
        raise ValueError(f"other machines could reach {flags.host}, so it needs --token-file")

    with contextlib.ExitStack() as stack:
        state, file = open_state(flags, stack)
        add_threshold(state, flags, None)
        listener = stack.enter_context(_listen(flags.host, flags.port))
        if file is None:
            say("nothing outlasts this service: that takes --state, without --no-learn")
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            file = stack.enter_context(StateFile(Path(folder, "state")))
        _warm_up(state.stream)
        gc.freeze()  # a save took half as long again while the collector searched the libraries
        worker = stack.enter_context(Worker(Service(state, file, say)))
        config = uvicorn.Config(
            build_app(worker, token, say),
            log_level="warning",
            access_log=False,  # it would show the patient's key in a path
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=_STOP_SECONDS,
        )
        # Once uvicorn has stopped, it raises the signal again. The state is yet to be saved then.
        signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
        host = f"[{flags.host}]" if ":" in flags.host else flags.host
        say(f"listening on http://{host}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


def _read_token(path: Path) -> bytes:
    if len(words := path.read_text("utf-8-sig").split()) != 1:
        raise ValueError(f"--token-file: {path} must hold one secret word, and nothing else")
    return words[0].encode()


def _listen(host: str, port: int) -> socket.socket:
    with blame(f"{host}, port {port}"):
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def _warm_up(live: LiveStream) -> None:
    """Teach a blank model of the same kind, so that no client has to wait for the compiler."""
    model, network = learner(live.model).clone(), live.network and live.network.clone()
    stream = LiveStream(model, target="y", patient="patient", network=network)
    stream.notify = lambda message: None
    stream.draw_all_bands()
    with teaching(stream.notify), contextlib.suppress(ValueError):  # its options may name labels
        for i in range(_WARM_UP_ROWS):
            stream.process({"patient": i, "x": i % 7 + 0.5, "z": i % 7 + i % 2})
            stream.process({"patient": i, "y": int(i % 7 > 3)})
