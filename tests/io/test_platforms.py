"""What Windows and macOS are documented to do, imitated."""

import errno
import fcntl
import os
import sys
import types

import pytest

from online_poss.io.write import output
from online_poss.storage import disk


def pretend(monkeypatch, module, platform):
    monkeypatch.setattr(module, "sys", types.SimpleNamespace(platform=platform))


def test_windows_waits_for_a_reader_to_let_go_of_the_state(monkeypatch, tmp_path):
    refusals, replace = [PermissionError(errno.EACCES, "in use")] * 3, os.replace

    def locked_replace(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", locked_replace)
    pretend(monkeypatch, disk, "linux")
    with pytest.raises(PermissionError):
        disk.write_atomically(tmp_path / "s", [b"new"])
    pretend(monkeypatch, disk, "win32")
    disk.write_atomically(tmp_path / "s", [b"new"])
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"]


def test_windows_reports_a_closed_pipe_as_an_invalid_argument(command, monkeypatch):
    def write(data):
        raise OSError(errno.EINVAL, "Invalid argument")

    with open(os.devnull, "w") as null:
        closed = types.SimpleNamespace(write=write)
        stdout = types.SimpleNamespace(
            buffer=closed, fileno=null.fileno, isatty=null.isatty, flush=null.flush
        )
        monkeypatch.setattr(sys, "stdout", stdout)
        for platform, status in [("linux", 1), ("win32", 0)]:
            pretend(monkeypatch, output, platform)
            result = command("run - --target y --model coin", pipe="y\nyes\n", status=status)
            assert ("error" in result.err) == bool(status)


def test_macos_flushes_the_drive_s_cache(monkeypatch, tmp_path):
    calls = []
    pretend(monkeypatch, disk, "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda descriptor, request: calls.append(request))
    disk.write_atomically(tmp_path / "s", [b"new"])
    assert calls == [51, 51]  # the file, and its folder
