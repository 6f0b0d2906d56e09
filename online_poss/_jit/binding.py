"""Kernels that are tied to a model's arrays.

At every call, numba works out the type of each argument and unpacks each array, which for one event
takes longer than the mathematics. Arrays in a `StructRef` are unpacked only once.
"""

import functools
import types
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numba
from numba.experimental import structref

from online_poss._jit.kernels import kernel

Arrays = TypeVar("Arrays")
Result = TypeVar("Result")

_SAMPLES = {bool: False, int: 0, float: 0.0, bytes: b""}


class Bound(NamedTuple, Generic[Arrays]):
    """The first argument of a kernel for `bind`. With the JIT off, it gets this very class."""

    arrays: Arrays


@structref.register
class _ReferenceType(numba.types.StructRef):
    """Numba's type for a `Bound` that is held by reference."""


class _Reference(structref.StructRefProxy):
    """Python's handle on it, which keeps the arrays alive."""


structref.define_proxy(_Reference, _ReferenceType, ["arrays"])


def bind(function: Callable[..., Result], arrays: Any) -> Callable[..., Result]:
    """Fix a kernel's first argument to `Bound(arrays)`: an array, or a tuple of them.

    Its other parameters are annotated as `bool`, `int`, `float` or `bytes`. It sees
    changes to the arrays' contents; after replacing an array, bind again. It is compiled here.
    """
    if isinstance(function, types.FunctionType):
        return functools.partial(function, Bound(arrays))
    reference = _refer(arrays)
    code = _entry_point(function, numba.typeof(reference))
    # River measures a model's memory by following all that it holds, up to plain functions.
    # Through a `partial` it would reach the whole compiler.
    return lambda *arguments: code(reference, *arguments)


def binder(arrays: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Return a function that binds any kernel to these arrays, and binds each only once."""
    known: dict[Any, Callable[..., Any]] = {}
    return lambda kernel: known.get(kernel) or known.setdefault(kernel, bind(kernel, arrays))


@kernel
def _refer(arrays: Any) -> Any:
    return _Reference(arrays)


@functools.cache
def _entry_point(dispatcher: Any, reference: Any) -> Any:
    """Return a kernel's machine code for one type of arrays."""
    _, *others, _ = dispatcher.py_func.__annotations__.values()
    signature = reference, *(numba.typeof(_SAMPLES[kind]) for kind in others)
    return dispatcher.compile(signature)
