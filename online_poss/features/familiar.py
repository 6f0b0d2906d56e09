"""The quick way to read an event, for one that holds nothing new or unusual.

It gives up on all else, and leaves every rule and message to `Schema`.
"""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Floats, Ints, inlined, kernel
from online_poss._jit import cpython as c
from online_poss._jit.cpython import Object
from online_poss.features.kinds import Nominal, Numeric
from online_poss.features.values import MISSING

# Hashing, comparing or converting these runs no Python code. From `_FLOAT` on they are numbers.
_TYPES = dict, type(None), str, float, int, bool, np.float64, np.float32, np.int64, np.bool_
_DICT, _NONE, _STR, _FLOAT, _INT, _BOOL = range(6)
_OTHER = len(_TYPES)

_UNFAMILIAR = math.inf


class Layout(NamedTuple):
    """What `read` needs of the features. It follows new categories, but not new features."""

    names: Object
    codes: Object  # for each feature, the dict of its recurring categories, or None
    positions: Object
    order: Ints  # the position of each key of the last event, which the next usually shares
    row: Floats  # scratch
    types: Object = _TYPES


def lay_out(features: list[Numeric | Nominal]) -> Layout:
    names = tuple(feature.name for feature in features)
    codes = tuple(f.recurring if isinstance(f, Nominal) else None for f in features)
    positions = {name: position for position, name in enumerate(names)}
    return Layout(names, codes, positions, np.arange(len(names)), np.empty(len(names)))


@kernel
def read(x: Object, layout: Layout) -> Object:
    """The packed row of a dict of known keys, finite numbers, recurring categories and gaps.

    For any other event it is empty.
    """
    names, codes, positions, order, row, types = layout
    if not _is(x, _DICT, types) or not len(row):
        return c.as_bytes(row[:0])
    for position in range(len(row)):
        row[position] = MISSING
    cursor = 0
    for count in range(c.dict_size(x)):
        i = min(count, len(row) - 1)
        cursor, name, value = c.next_item(x, cursor)
        if _is(value, _NONE, types):  # even of a feature that is not known
            continue
        if name is not c.tuple_item(names, order[i]):
            if _kind(name, types) == _OTHER:
                return c.as_bytes(row[:0])
            found = c.look_up(positions, name)
            if c.is_null(found):
                return c.as_bytes(row[:0])
            order[i] = c.as_int(found)
        number = row[order[i]] = _read_value(value, c.tuple_item(codes, order[i]), types)
        if math.isinf(number):
            return c.as_bytes(row[:0])
    return c.as_bytes(row)


@inlined
def _read_value(value: Object, codes: Object, types: Object) -> float:
    kind, number = _kind(value, types), _UNFAMILIAR
    if _FLOAT <= kind < _OTHER:
        number = c.int_as_float(value) if _INT <= kind <= _BOOL else c.as_float(value)
        if number == -1.0 and not c.is_null(c.error()):  # an integer too large for a float
            c.clear_error()
            return _UNFAMILIAR
    if math.isnan(number):
        return MISSING
    if _is(codes, _NONE, types) or kind == _OTHER:
        return number + 0.0
    code = c.look_up(codes, value)
    return _UNFAMILIAR if c.is_null(code) else c.as_float(code)


@inlined
def _kind(value: Object, types: Object) -> int:
    """The place in `_TYPES` of a string's or a number's type."""
    for kind in range(_STR, _OTHER):
        if _is(value, kind, types):
            return kind
    return _OTHER


@inlined
def _is(value: Object, kind: int, types: Object) -> bool:
    return c.type_of(value) is c.tuple_item(types, kind)
