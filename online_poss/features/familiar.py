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

# The types that the kernel knows. From `_STR` on they hash in C, and from `_FLOAT` on are numbers.
_TYPES = dict, type(None), str, float, int, bool, np.float64, np.float32, np.int64, np.bool_
_DICT, _NONE, _STR, _FLOAT, _INT, _BOOL = range(6)
_OTHER = len(_TYPES)

_UNFAMILIAR = math.inf


class Layout(NamedTuple):
    """What `read` needs of the features. It follows new categories, but not new features."""

    names: Object
    codes: Object  # for each feature, the dict of its recurring categories, or None
    positions: Object  # a copy, since the schema's own may run ahead of `names`
    order: Ints  # the position of each key of the last event, which the next usually shares
    types: Object = _TYPES


def lay_out(features: list[Numeric | Nominal]) -> Layout:
    names = tuple(feature.name for feature in features)
    codes = tuple(f.recurring if isinstance(f, Nominal) else None for f in features)
    positions = {name: position for position, name in enumerate(names)}
    return Layout(names, codes, positions, np.arange(len(names)))


@kernel
def read(x: Object, layout: Layout) -> Object:
    """The packed row of a dict of known keys, finite numbers, recurring categories and gaps.

    For any other event it is empty.
    """
    packed, row = c.new_floats(len(layout.order))
    if len(row) and _is(x, _DICT, layout.types) and _fill(row, x, layout):
        return packed
    c.release(packed)
    return c.new_floats(0)[0]


@inlined
def _fill(row: Floats, x: Object, layout: Layout) -> bool:
    names, codes, positions, order, types = layout
    for position in range(len(row)):
        row[position] = MISSING
    cursor, i = 0, -1
    while True:
        cursor, name, value = c.next_item(x, cursor)
        if c.is_null(name):
            return True
        i = min(i + 1, len(row) - 1)
        if _is(value, _NONE, types):  # even of a feature that is not known
            continue
        position = order[i]
        if name is not c.tuple_item(names, position):
            if _kind(name, types) == _OTHER:
                return False
            found = c.look_up(positions, name)
            if c.is_null(found):
                return False
            position = order[i] = c.as_int(found)
        row[position] = _read_value(value, c.tuple_item(codes, position), types)
        if math.isinf(row[position]):
            return False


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
