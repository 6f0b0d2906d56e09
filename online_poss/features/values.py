"""Single values: what is missing, what is a number, and what is refused."""

import collections
import decimal
import enum
import itertools
import math
import numbers
import reprlib
import sys
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from online_poss._jit import Ints

Event = Mapping[Any, Any]

MISSING = math.nan
UNSEEN = -1.0  # the code of a category, or of a whole feature, that has not been learned
MAX_WEIGHT = 1e18  # beside a larger one, the prior and other rows are lost to rounding
ROUNDING = 1e-9  # fifty weights of 0.02 make one event, although their sum may fall short of 1
_LARGEST = sys.float_info.max
_PLAIN_NUMBERS = frozenset({float, int, bool, np.float64})


class FeatureError(ValueError):
    """A feature has a value that cannot be used."""


class Code:
    """Marks a value from a categorical column, which makes a new feature nominal."""


class _IntCode(Code, int):
    pass


class _FloatCode(Code, float):
    pass


class _TextCode(Code, str):
    pass


def as_code(value: Any) -> Any:
    """Return a number or a string with the mark of a `Code`; anything else as it is."""
    kind = {int: _IntCode, float: _FloatCode, str: _TextCode}.get(type(value))
    return kind(value) if kind else value


def check_event(x: Any) -> None:
    """Refuse what is not a mapping of features."""
    if type(x) is not dict and not isinstance(x, Mapping):
        raise TypeError(f"x must be a dict of features; got the {type(x).__name__} {show(x)}")


def is_missing(value: Any) -> bool:
    """Return whether a value is None, NaN, NaT or `pd.NA`."""
    if value is None or type(value).__name__ == "NAType":
        return True
    differs = value != value
    return differs is True or differs is np.True_


def plain(value: Any) -> Any:
    """Return a NumPy scalar or a `Code` as its Python equal; anything else as it is."""
    if isinstance(value, np.generic) and value.dtype.kind not in "mM":
        return value.item()
    return type(value).__bases__[1](value) if isinstance(value, Code) else value


def is_number(value: Any) -> bool:
    """Return whether a plain value is a real number; booleans count as 0 and 1."""
    return isinstance(value, numbers.Real | decimal.Decimal) and not isinstance(
        value, np.timedelta64
    )


def is_text(value: Any) -> bool:
    """Return whether a plain value makes its feature nominal."""
    return isinstance(value, str | bytes | enum.Enum) or _is_bin(value)


def _is_bin(value: Any) -> bool:
    return type(value).__name__ == "Interval"  # from pd.cut


def show(value: Any) -> str:
    """Return a value for a message, cut short if it is long."""
    return _SHORT.repr(plain(value))


_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 80


def sort_key(value: Hashable) -> tuple[str, Any]:
    """Return a key that puts names or labels of any type in one fixed order."""
    value = plain(value)
    if is_number(value):
        return "", value
    if isinstance(value, frozenset):  # its repr changes from process to process
        return "frozenset", sorted(map(sort_key, value))
    return type(value).__name__, repr(value)


def group(values: Sequence[Any]) -> tuple[list[Any], Ints]:
    """Return the distinct values in order of arrival, and which of them each value is."""
    places: dict[Any, int] = collections.defaultdict(itertools.count().__next__)
    which = np.fromiter(map(places.__getitem__, values), np.int64, len(values))
    return list(places), which


def read_number(name: Hashable, value: Any) -> float:
    """Return the value of a numeric feature as a float, NaN if it is missing."""
    if type(value) in _PLAIN_NUMBERS and -_LARGEST <= value <= _LARGEST:
        return float(value)
    if is_missing(value):
        return MISSING
    value = plain(value)
    if not is_number(value):
        if is_text(value):
            raise FeatureError(f"feature {show(name)} is numeric, but got the text {show(value)}")
        raise _unusable(name, value)
    if abs(value) > _LARGEST:
        raise FeatureError(f"feature {show(name)} must be finite; got {show(value)}")
    return float(value)


def read_category(name: Hashable, value: Any) -> Hashable:
    """Return the value of a nominal feature, None if it is missing."""
    if is_missing(value):
        return None
    value = str(value) if _is_bin(value) else plain(value)
    if is_number(value):
        read_number(name, value)
    elif not is_text(value) and (hasattr(value, "__len__") or not isinstance(value, Hashable)):
        raise _unusable(name, value)
    return value


def as_text(category: Any) -> Any:
    """Write a category as text, so that no model takes it for a number. 1 and 1.0 are equal."""
    category = plain(category)
    if is_number(category) and not is_text(category):
        category = int(category) if category == int(category) else float(category)
    return category if is_text(category) else f"\0{category!r}"  # no real category starts so


def read_weight(w: Any) -> float:
    """Return the weight of an event as a float."""
    if type(w) is float and 0.0 <= w <= MAX_WEIGHT:
        return w
    if not is_number(plain(w)) or is_missing(w) or not 0 <= plain(w) <= MAX_WEIGHT:
        raise ValueError(f"the weight w must be a number in [0, {MAX_WEIGHT:g}]; got {show(w)}")
    return float(w)


def _unusable(name: Hashable, value: Any) -> TypeError:
    return TypeError(
        f"feature {show(name)} must be a single number, boolean or string; "
        f"got the {type(value).__name__} {show(value)}"
    )
