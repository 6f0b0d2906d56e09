"""Machine code on disk, filed under the sources that it was made from.

Numba notices a change to a kernel's own file, but not to a file that the kernel calls into. So each
kernel's name, which names its files in the cache, carries a digest of all that it may import.
"""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

_PACKAGE = Path(__file__).parents[1]
_SHARED = ("_jit", "possibility", "features")  # the parts that kernels of other parts may call
_MARK = "_from_"


def cached(function: Callable[..., Any], **options: Any) -> Any:
    """Return numba's dispatcher for a function of this package."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    digest = _digest(function.__module__.split(".")[1])
    checked = "_checked" if numba.config.BOUNDSCHECK else ""  # type: ignore[attr-defined]
    function.__qualname__ += f"{checked}{_MARK}{digest}"
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    except RuntimeError:
        # Neither the package's folder nor the user's cache is writable: compile at every start.
        return numba.njit(**options)(function)
    _remove_stale(Path(dispatcher.stats.cache_path), digest)
    return dispatcher


@functools.cache
def _digest(part: str) -> str:
    below = _SHARED[: _SHARED.index(part)] if part in _SHARED else _SHARED
    paths = [path for name in (*below, part) for path in sorted((_PACKAGE / name).rglob("*.py"))]
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).hexdigest()[:16]


@functools.cache
def _remove_stale(folder: Path, digest: str) -> None:
    for path in folder.glob("*.nb[ic]"):
        if _MARK + digest not in path.name:
            with contextlib.suppress(OSError):  # another process may be doing the same
                path.unlink()
