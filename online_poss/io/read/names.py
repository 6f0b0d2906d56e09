"""From the names in a header, or the keys of a JSON object, to one key for each column."""

import collections
import itertools
import sys
from collections.abc import Callable

from online_poss.features.schema import MAX_FEATURES
from online_poss.features.values import show
from online_poss.features.words import column_key

MAX_COLUMNS = MAX_FEATURES

Name = tuple[str, ...]  # as it is written, after those of any JSON objects that it is inside


def check_width(count: int) -> None:
    if count > MAX_COLUMNS:
        raise ValueError(f"{count:,} columns are more than the limit of {MAX_COLUMNS:,}")


def families(name: Name) -> list[str]:
    """Return the keys by which a flag can mean a column: "vitals" and "vitals.hr"."""
    return list(itertools.accumulate(map(column_key, name), "{}.{}".format))


class Names:
    """Numbers the columns whose keys would be the same: "dose#1" and "dose#2".

    Attributes
    ----------
    twins
        For each such key, how its columns are written. So "T" and "t" keep their numbers in
        whatever order they come.
    """

    def __init__(self, twins: dict[str, list[str]]) -> None:
        self.twins = {key: list(spellings) for key, spellings in twins.items()}

    def keys(
        self,
        names: tuple[Name, ...],
        is_unique: Callable[[str], bool],
        notify: Callable[[str], None],
    ) -> tuple[str, ...]:
        """Return the key of each column. One that `is_unique` is refused if it has a twin."""
        keys = [families(name)[-1] for name in names]
        counts, seen = collections.Counter(keys), collections.Counter[str]()
        for i, (name, key) in enumerate(zip(names, keys, strict=True)):
            if not key or (counts[key] == 1 and key not in self.twins):
                continue
            if is_unique(key):
                raise ValueError(
                    f"{counts[key]} columns are named {show(key)}, which is the target, says what "
                    "a row is about, or has been learned as one column; rename the others"
                )
            spelling, known = ".".join(name).strip(), self.twins.setdefault(key, [])
            seen[spelling] += 1
            if is_new := known.count(spelling) < seen[spelling]:
                known.append(spelling)
            numbers = [number for number, other in enumerate(known, 1) if other == spelling]
            keys[i] = f"{key}#{numbers[seen[spelling] - 1]}"
            if is_new:
                notify(f"{show(spelling)} names more than one column; this one is {show(keys[i])}")
        for key, count in collections.Counter(keys).items():
            if key and count > 1:
                raise ValueError(f"{count} columns are named {show(key)}")
        return tuple(map(sys.intern, keys))  # a model looks each one up several times a row
