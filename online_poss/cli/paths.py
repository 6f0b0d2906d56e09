"""The files that flags name."""

import itertools
from pathlib import Path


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
