"""The files that flags name."""

import itertools
from pathlib import Path

from online_poss.storage.container import MAGIC

_PICKLE = b"\x80"  # how every pickle since Python 3.0 starts, and no text does
_COMPANIONS = (".journal", ".lock", ".replies", ".replies-journal")  # of a state, under its name


def check_paths(paths: dict[str, Path | None]) -> None:
    """Refuse at the start what would fail at the end, or write one file over another."""
    given = {name: path for name, path in paths.items() if path}
    for (a, first), (b, second) in itertools.combinations(given.items(), 2):
        if first.is_file() and second.exists():
            is_same = first.samefile(second)
        else:
            is_same = first.resolve() == second.resolve() and not first.exists()
        if is_same:
            raise ValueError(f"{a} and {b} are the same file, {second}")
    for name, path in given.items():
        if path.is_dir():
            raise ValueError(f"{name} must be a file, but {path} is a folder")
        if name.startswith("--") and not path.resolve().parent.is_dir():
            raise ValueError(f"{name}: there is no folder {path.parent}")
        if name == "--output" and path.suffix.lower() == ".gz":
            raise ValueError("--output is never compressed; pipe standard output to gzip instead")
        if name in ("--output", "--report"):
            _protect_models(name, path, given.get("--state"))


def _protect_models(name: str, path: Path, state: Path | None) -> None:
    """Refuse to write over a saved model, or over a file that a state keeps beside it."""
    real = path.resolve()
    owner = real.with_suffix("") if real.suffix in _COMPANIONS else real
    if _is_model(real) or _is_model(owner) or (state and owner == state.resolve()):
        raise ValueError(f"{name}: {path} belongs to a saved model, and is not overwritten")


def _is_model(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)).startswith((MAGIC, _PICKLE))
