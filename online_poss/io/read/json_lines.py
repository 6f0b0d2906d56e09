"""Records from JSON Lines."""

import json
from collections.abc import Iterator
from typing import Any

from online_poss.features.values import show
from online_poss.io.read.lines import Lines
from online_poss.io.read.names import Name, Record, check_width

_WORDS = {None: "", True: "true", False: "false"}


class _Numeral(str):
    """The text of a JSON number, which a list of words must not hold."""


# An object becomes a tuple of pairs, so that a key that comes twice is not lost.
decode = json.JSONDecoder(
    object_pairs_hook=tuple, parse_float=_Numeral, parse_int=_Numeral, parse_constant=str
).decode


class JsonLines:
    """Parses one object to a line. Its values become text, and are read as a table's cells are."""

    separator = None
    names = None

    def __init__(self, start: int) -> None:
        self.start = start

    def parse(self, line: str, lines: Lines) -> Record | None:
        """Return the record on this line; None for a blank one."""
        if not line.strip():
            return None
        try:
            if type(pairs := decode(line)) is not tuple:
                raise ValueError(f"not a JSON object: {show(line)}")
            return self.record(pairs)
        except (json.JSONDecodeError, RecursionError) as error:
            place = f" at character {error.pos + 1}" if isinstance(error, ValueError) else ""
            raise ValueError(f"not valid JSON{place}: {show(line)}") from None

    def record(self, pairs: Any) -> Record:
        """Return the record of an object that `decode` has given."""
        cells = list(_flatten(pairs, ()))
        check_width(len(cells))
        return tuple([name for name, _ in cells]), [cell for _, cell in cells]


def _flatten(pairs: tuple[tuple[str, Any], ...], outer: Name) -> Iterator[tuple[Name, Any]]:
    for key, value in pairs:
        if type(value) is tuple:
            yield from _flatten(value, (*outer, key))
        else:
            yield (*outer, key), _WORDS[value] if value is None or type(value) is bool else value
