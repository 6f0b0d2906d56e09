import contextlib

import pytest

from benchmarks._service import Server


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Start the service in the test's folder, with its state in the file `state`."""
    monkeypatch.chdir(tmp_path)
    with contextlib.ExitStack() as servers:

        def start(flags="--target y --model table", **options):
            return servers.enter_context(Server(tmp_path, flags.split(), **options))

        yield start
