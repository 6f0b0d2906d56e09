"""A fixture for the tests of reading."""

from pathlib import Path

import pytest


@pytest.fixture(params=["in", "-"])
def run(request, command):
    """Teach a table in the state s from the same bytes, as a file and as a pipe."""

    def run(data, flags="", status=0):
        Path("in").write_bytes(data if isinstance(data, bytes) else data.encode())
        line = f"run {request.param} --target y --model table --state s {flags}"
        return command(line, pipe=data, status=status)

    return run
