"""Python objects inside kernels, through Python's C API.

A kernel holds the interpreter's lock and only borrows its objects. So it must not run Python code
meanwhile, which could free them.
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
_INT, _FLOAT = types.intp, types.float64
_function: Any = types.ExternalFunction

as_int = _function("PyLong_AsSsize_t", _INT(OBJECT))
as_float = _function("PyFloat_AsDouble", _FLOAT(OBJECT))
int_as_float = _function("PyLong_AsDouble", _FLOAT(OBJECT))
clear_error = _function("PyErr_Clear", types.void())
error = _function("PyErr_Occurred", OBJECT())
look_up = _function("PyDict_GetItem", OBJECT(OBJECT, OBJECT))
dict_size = _function("PyDict_Size", _INT(OBJECT))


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
    """The cursor after the next item of a dict, its key and its value. The first cursor is 0."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = [
            cgutils.alloca_once_value(builder, args[1]),
            cgutils.alloca_once(builder, cgutils.voidptr_t),
            cgutils.alloca_once(builder, cgutils.voidptr_t),
        ]
        call(builder, "PyDict_Next", cgutils.int32_t, args[0], *places)
        return context.make_tuple(builder, signature.return_type, [*map(builder.load, places)])

    return types.Tuple((_INT, OBJECT, OBJECT))(OBJECT, _INT), write


@_intrinsic
def as_bytes(_: Any, values: Any) -> Any:
    """`values.tobytes()` of a contiguous array, as a new object."""

    def write(context: Any, builder: Any, _: Any, args: Any) -> Any:
        array = context.make_array(values)(context, builder, args[0])
        return context.get_python_api(builder).bytes_from_string_and_size(
            builder.bitcast(array.data, cgutils.voidptr_t),
            builder.mul(array.nitems, array.itemsize),
        )

    return OBJECT(values), write


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Write the instruction that calls a C function."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def word(builder: Any, pointer: Any, place: Any, kind: Any = cgutils.voidptr_t) -> Any:
    """Write the instruction that reads one word of a C struct or array."""
    words = builder.bitcast(pointer, kind.as_pointer())
    index = cgutils.intp_t(place) if isinstance(place, int) else place
    return builder.load(builder.gep(words, [index]))
