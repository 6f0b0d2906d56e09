"""Python objects inside kernels, through Python's C API.

A kernel holds the interpreter's lock and only borrows its objects, so nobody may change them
meanwhile. It avoids their methods in Python, during which another thread could run.
"""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, box, intrinsic, models, register_model, unbox

Object = Annotated[Any, "a `direct` kernel takes this argument as the Python object itself"]

_WORD = np.dtype(np.intp).itemsize
HEAD = object.__basicsize__ // _WORD  # words before an object's own fields; the last is its type
ITEMS = tuple.__basicsize__ // _WORD  # words before the items of a tuple


class Reference(types.Opaque):
    """Numba's type for a pointer to a Python object. One that a kernel returns must be new."""


register_model(Reference)(models.OpaqueModel)
unbox(Reference)(lambda _, pointer, c: NativeValue(pointer))
box(Reference)(lambda _, pointer, c: pointer)

OBJECT = Reference("object")
FLOATS = types.float64[::1]
_INT, _FLOAT = types.intp, types.float64
_function: Any = types.ExternalFunction

as_int = _function("PyLong_AsSsize_t", _INT(OBJECT))
as_float = _function("PyFloat_AsDouble", _FLOAT(OBJECT))
int_as_float = _function("PyLong_AsDouble", _FLOAT(OBJECT))
clear_error = _function("PyErr_Clear", types.void())
error = _function("PyErr_Occurred", OBJECT())
look_up = _function("PyDict_GetItem", OBJECT(OBJECT, OBJECT))
release = _function("Py_DecRef", types.void(OBJECT))


# Such a function takes numba's types, and gives a signature and a writer of the instructions.
_intrinsic: Callable[[Any], Any] = intrinsic


@_intrinsic
def is_null(_: Any, pointer: Any) -> Any:
    """Whether a function of the C API found nothing."""
    return types.boolean(OBJECT), lambda _, builder, __, args: cgutils.is_null(builder, args[0])


@_intrinsic
def type_of(_: Any, value: Any) -> Any:
    """`type(value)`."""
    return OBJECT(OBJECT), lambda _, builder, __, args: word(builder, args[0], HEAD - 1)


@_intrinsic
def tuple_item(_: Any, items: Any, place: Any) -> Any:
    """`items[place]`, unchecked."""

    def write(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return word(builder, args[0], builder.add(args[1], cgutils.intp_t(ITEMS)))

    return OBJECT(OBJECT, _INT), write


@_intrinsic
def next_item(_: Any, mapping: Any, cursor: Any) -> Any:
    """A dict's next cursor, key and value. Cursors start at 0; past the end, the key is null."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = [
            cgutils.alloca_once_value(builder, args[1]),
            cgutils.alloca_once_value(builder, cgutils.voidptr_t(None)),
            cgutils.alloca_once_value(builder, cgutils.voidptr_t(None)),
        ]
        call(builder, "PyDict_Next", cgutils.int32_t, args[0], *places)
        return context.make_tuple(builder, signature.return_type, [*map(builder.load, places)])

    return types.Tuple((_INT, OBJECT, OBJECT))(OBJECT, _INT), write


@_intrinsic
def new_floats(_: Any, size: Any) -> Any:
    """New bytes with room for so many floats, and an array to fill them by. `release` or return it.

    Without memory for them, the array is empty.
    """

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item, no_text = cgutils.intp_t(8), cgutils.voidptr_t(None)
        python = context.get_python_api(builder)
        packed = python.bytes_from_string_and_size(no_text, builder.mul(args[0], item))
        length = builder.select(cgutils.is_null(builder, packed), cgutils.intp_t(0), args[0])
        array = view(context, builder, FLOATS, contents(builder, packed), [length])
        return context.make_tuple(builder, signature.return_type, [packed, array])

    return types.Tuple((OBJECT, FLOATS))(_INT), write


def contents(builder: Any, packed: Any) -> Any:
    """Write the instruction that finds the first byte of a bytes object."""
    return builder.gep(packed, [cgutils.intp_t(bytes.__basicsize__ - 1)])


def view(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    """Write the instructions for a C-contiguous array that does not own its data."""
    item = cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    strides = [item]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(length, strides[0]))
    array = context.make_array(kind)(context, builder)
    data = builder.bitcast(data, array.data.type)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=item, meminfo=None
    )
    return array._getvalue()


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Write the instruction that calls a C function."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def word(builder: Any, pointer: Any, place: Any, kind: Any = cgutils.voidptr_t) -> Any:
    """Write the instruction that reads one word of a C struct or array."""
    words = builder.bitcast(pointer, kind.as_pointer())
    index = cgutils.intp_t(place) if isinstance(place, int) else place
    return builder.load(builder.gep(words, [index]))
