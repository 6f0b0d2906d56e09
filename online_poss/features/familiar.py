"""The quick way to read an event, for one that holds nothing new or unusual.

It gives up on all else, and leaves every rule and message to `Schema`.
"""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Ints, inlined, kernel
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
    types: Object = _TYPES


def lay_out(features: list[Numeric | Nominal]) -> Layout:
    names = tuple(feature.name for feature in features)
    codes = tuple(f.recurring if isinstance(f, Nominal) else None for f in features)
    return Layout(names, codes, {name: j for j, name in enumerate(names)}, np.arange(len(names)))


@kernel
def read(x: Object, layout: Layout) -> Object:
    """The packed row of a dict of known keys, finite numbers, recurring categories and gaps.

    For any other event it is empty.
    """
    names, codes, positions, order, types = layout
    row, cursor = np.empty(len(order)), 0
    if _kind(x, types, _DICT) != _DICT or c.dict_size(x) > len(row):
        return c.as_bytes(row[:0])
    for position in range(len(row)):
        row[position] = MISSING
    for i in range(c.dict_size(x)):
        cursor, name, value = c.next_item(x, cursor)
        if name is not c.tuple_item(names, order[i]):
            if _kind(name, types, _STR) == _OTHER:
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
    is_nominal = _kind(codes, types, _DICT) == _DICT
    kind = _kind(value, types, _NONE)
    if kind == _NONE:
        return MISSING
    number = _UNFAMILIAR
    if _FLOAT <= kind < _OTHER:
        number = c.int_as_float(value) if _INT <= kind <= _BOOL else c.as_float(value)
        if number == -1.0 and not c.is_null(c.error()):  # an integer too large for a float
            c.clear_error()
            return _UNFAMILIAR
    if math.isnan(number):
        return MISSING
    if not is_nominal or kind == _OTHER:
        return number + 0.0
    code = c.look_up(codes, value)
    return _UNFAMILIAR if c.is_null(code) else c.as_float(code)


@inlined
def _kind(value: Object, types: Object, first: int) -> int:
    """The place of a value's exact type in `_TYPES`, from `first` on."""
    for kind in range(first, _OTHER):
        if c.type_of(value) is c.tuple_item(types, kind):
            return kind
    return _OTHER
