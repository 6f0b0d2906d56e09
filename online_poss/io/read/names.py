"""From the names in a header, or the keys of a JSON object, to one key for each column."""

import collections
import itertools
from collections.abc import Callable
from typing import Any

from online_poss.features.schema import MAX_FEATURES
from online_poss.features.values import show
from online_poss.features.words import column_key

MAX_COLUMNS = MAX_FEATURES

Name = tuple[str, ...]  # as it is written, after those of any JSON objects that it is inside
# Names, and as many cells. A cell is text, except a list in JSON.
Record = tuple[tuple[Name, ...], list[Any]]


def check_width(count: int) -> None:
    if count > MAX_COLUMNS:
        raise ValueError(f"{count:,} columns are more than the limit of {MAX_COLUMNS:,}")


def key_of(name: Any) -> Any:
    """Return the key of the column that a flag or an option names; None if it names none."""
    return None if name is None else column_key(str(name))


def families(name: Name) -> list[str]:
    """Return the keys by which a flag can mean a column: "vitals" and "vitals.hr"."""
    return list(itertools.accumulate(map(column_key, name), "{}.{}".format))


def column_keys(
    names: tuple[Name, ...],
    twins: dict[str, list[str]],
    is_unique: Callable[[str], bool],
    notify: Callable[[str], None],
) -> list[str]:
    """Return the key of each column. Those that share one are numbered: "dose#1" and "dose#2".

    Their spellings are added to `twins`, so that "T" and "t" keep their numbers in whatever order
    they come. A key that `is_unique` must not be shared.
    """
    keys = [families(name)[-1] for name in names]
    counts, seen = collections.Counter(keys), collections.Counter[str]()
    for i, (name, key) in enumerate(zip(names, keys, strict=True)):
        if not key or (counts[key] == 1 and key not in twins):
            continue
        if is_unique(key):
            raise ValueError(
                f"{counts[key]} columns are named {show(key)}, which is the target, says what "
                "a row is about, or has been learned as one column; rename the others"
            )
        spelling, known = ".".join(name).strip(), twins.get(key, [])
        seen[spelling] += 1
        if known.count(spelling) < seen[spelling]:
            twins[key] = known = [*known, spelling]  # a new list, since copies share the old one
            numbered = f"{key}#{len(known)}"
            notify(f"{show(spelling)} names more than one column; this one is {show(numbered)}")
        numbers = [number for number, other in enumerate(known, 1) if other == spelling]
        keys[i] = f"{key}#{numbers[seen[spelling] - 1]}"
    for key, count in collections.Counter(keys).items():
        if key and count > 1:
            raise ValueError(f"{count} columns are named {show(key)}")
    return keys
