"""Calls into kernels that cost next to nothing.

Numba checks the type of every argument, and wraps every array in a counted reference of its own.
For one event that takes longer than the mathematics.
"""

import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, overload

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import box, lower_cast, models, register_model

from online_poss._jit.cache import cached
from online_poss._jit.cpython import (
    FLOATS,
    HEAD,
    ITEMS,
    OBJECT,
    Object,
    Reference,
    call,
    contents,
    view,
    word,
)

Result = TypeVar("Result")

_DATA, _SHAPE = HEAD, HEAD + 2  # words of NumPy's public PyArrayObject
_TP_NEW = 65  # the slot of `__new__` in Python's stable API
_ANNOTATED = {bool: types.boolean, int: types.int64, float: types.float64, Object: OBJECT}


@overload
def direct(kernel: Callable[..., Result]) -> Callable[..., Result]: ...
@overload
def direct(kernel: Callable[..., Any], returns: type[Result]) -> Callable[..., Result]: ...
def direct(kernel: Any, returns: Any = None) -> Any:
    """A kernel's machine code, for the arrays of its first call.

    Nothing checks their types again, so they must be C-contiguous arrays that this package made.
    The kernel borrows them, alone or in named tuples, and must not return them. It sees bytes as an
    array of floats, which it must not change. Its other parameters must be annotated as `bool`,
    `int`, `float` or `Object`. With `returns`, its floats come back as that named tuple.
    """

    def first_call(*arguments: Any) -> Any:
        if not hasattr(kernel, "py_func"):
            raise RuntimeError("online_poss needs numba's compiler, so unset NUMBA_DISABLE_JIT")
        parameters = inspect.signature(kernel.py_func).parameters.values()
        kinds = {p.name: _kind(p, value) for p, value in zip(parameters, arguments, strict=True)}
        # Declaring a parameter's type makes numba convert the argument, by `_borrow`.
        declared = {name: k.seen_as for name, k in kinds.items() if isinstance(k, _Loan)}
        signature = _Named(returns)(*kinds.values()) if returns else tuple(kinds.values())
        code = cached(_twin(kernel.py_func, returns), locals=declared, error_model="numpy").compile(
            signature
        )
        entry.__setstate__((code, (), {}, None))  # later calls pass through no Python frame
        return code(*arguments)

    entry: Any = functools.partial(first_call)
    return entry


class _Loan(Reference):
    """A Python object that a kernel sees as an array, or as a tuple of arrays."""

    def __init__(self, seen_as: Any, is_bytes: bool = False) -> None:
        super().__init__(f"{'bytes' if is_bytes else 'loan'} as {seen_as}")
        self.seen_as, self.is_bytes = seen_as, is_bytes

    def can_convert_to(self, context: Any, other: Any) -> Conversion | None:
        return Conversion.safe if other == self.seen_as else None


class _Named(types.UniTuple):
    """Floats that reach Python as a named tuple, without a call to its `__new__` in Python."""

    def __init__(self, cls: Any) -> None:
        self.cls = cls
        super().__init__(types.float64, len(cls._fields))

    @property
    def key(self) -> Any:
        return self.cls


register_model(_Loan)(models.OpaqueModel)
register_model(_Named)(models.UniTupleModel)


def _twin(function: Any, returns: Any) -> Any:
    """A copy under its own name, which numba's cache and symbols cannot take for the original."""
    twin = FunctionType(function.__code__, function.__globals__)
    twin.__qualname__ = f"{function.__qualname__}_direct{returns.__name__ if returns else ''}"
    twin.__module__ = function.__module__
    return twin


def _kind(parameter: inspect.Parameter, value: Any) -> Any:
    if parameter.annotation in _ANNOTATED:
        return _ANNOTATED[parameter.annotation]
    if isinstance(value, bytes):
        return _Loan(FLOATS, is_bytes=True)
    return _Loan(_seen_as(value))


def _seen_as(value: Any) -> Any:
    if hasattr(value, "_fields"):
        return types.BaseTuple.from_types([*map(_seen_as, value)], type(value))
    return numba.typeof(value) if isinstance(value, np.ndarray) else OBJECT


@lower_cast(_Loan, types.Array)
@lower_cast(_Loan, types.BaseTuple)
def _borrow(context: Any, builder: Any, loan: _Loan, kind: Any, pointer: Any) -> Any:
    """Write the instructions that find an object's arrays where they lie."""
    size = cgutils.intp_t
    if kind == OBJECT:
        return pointer
    if not isinstance(kind, types.Array):
        parts = [
            _borrow(context, builder, loan, part, word(builder, pointer, ITEMS + place))
            for place, part in enumerate(kind)
        ]
        return context.make_tuple(builder, kind, parts)

    if loan.is_bytes:
        length = builder.udiv(word(builder, pointer, HEAD, size), size(8))
        return view(context, builder, kind, contents(builder, pointer), [length])
    lengths = word(builder, pointer, _SHAPE)
    shape = [word(builder, lengths, axis, size) for axis in range(kind.ndim)]
    return view(context, builder, kind, word(builder, pointer, _DATA), shape)


@box(_Named)
def _name(kind: _Named, floats: Any, c: Any) -> Any:
    """Write the instructions for `tuple.__new__(cls, floats)`."""
    python, pointer = c.pyapi, cgutils.voidptr_t
    cls = c.env_manager.read_const(c.env_manager.add_const(kind.cls))
    plain = c.box(types.UniTuple(kind.dtype, kind.count), floats)
    arguments = python.tuple_pack([plain])
    base = python.get_c_object("PyTuple_Type")
    slot = ir.FunctionType(pointer, [pointer] * 3).as_pointer()
    new = call(c.builder, "PyType_GetSlot", slot, base, cgutils.int32_t(_TP_NEW))
    named = c.builder.call(new, [cls, arguments, pointer(None)])
    python.decref(arguments)
    python.decref(plain)
    return named
