"""Kernels that are tied to a model's arrays.

At every call, numba works out the type of each argument and unpacks each array, which for one event
takes longer than the mathematics. Arrays in a `StructRef` are unpacked only once.
"""

import functools
import types
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numba
from numba.core import cgutils
from numba.experimental import structref
from numba.extending import intrinsic

from online_poss._jit.kernels import kernel

Arrays = TypeVar("Arrays")
Result = TypeVar("Result")

_SAMPLES = {bool: False, int: 0, float: 0.0, bytes: b""}

# A closure for each number of arguments. One over `*arguments` would add 0.3 µs to every call. A
# `partial` would lead River, which sizes a model by all that it holds, to the whole compiler.
_CLOSURES: list[Callable[[Any, Any], Any]] = [
    lambda code, bound: lambda: code(bound),
    lambda code, bound: lambda a: code(bound, a),
    lambda code, bound: lambda a, b: code(bound, a, b),
    lambda code, bound: lambda a, b, c: code(bound, a, b, c),
    lambda code, bound: lambda a, b, c, d: code(bound, a, b, c, d),
    lambda code, bound: lambda a, b, c, d, e: code(bound, a, b, c, d, e),
]


class Bound(NamedTuple, Generic[Arrays]):
    """The first argument of a kernel for `bind`. With the JIT off, it gets this very class."""

    arrays: Arrays


@structref.register
class _ReferenceType(numba.types.StructRef):
    """Numba's type for a `Bound` that is held by reference."""


class _Reference(structref.StructRefProxy):
    """Python's handle on it, which keeps the arrays alive."""


structref.define_proxy(_Reference, _ReferenceType, ["arrays", "owner"])


def bind(function: Callable[..., Result], arrays: Any) -> Callable[..., Result]:
    """Fix a kernel's first argument to `Bound(arrays)`: an array, or a tuple of them.

    Its other parameters, up to five, are annotated as `bool`, `int`, `float` or `bytes`. It sees
    changes to the arrays' contents; after replacing an array, bind again. It is compiled here.
    It only borrows the arrays, so it must not return one of them or a view.
    """
    if isinstance(function, types.FunctionType):
        return functools.partial(function, Bound(arrays))
    reference = _refer(arrays)
    code, arity = _entry_point(function, numba.typeof(reference))
    return _CLOSURES[arity](code, reference)


def binder(arrays: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Return a function that binds any kernel to these arrays, and binds each only once."""
    known: dict[Any, Callable[..., Any]] = {}
    return lambda kernel: known.get(kernel) or known.setdefault(kernel, bind(kernel, arrays))


@kernel
def _refer(arrays: Any) -> Any:
    return _Reference(_borrow(arrays), arrays)  # type: ignore[call-arg]


@intrinsic
def _borrow(typing_context: Any, kind: Any) -> Any:
    """Return the same arrays without their counts of references, which cost 0.2 µs a call."""

    def uncounted(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, numba.types.BaseTuple):
            members = zip(cast(Any, kind), cgutils.unpack_tuple(builder, value), strict=True)
            values = [uncounted(context, builder, *member) for member in members]
            return context.make_tuple(builder, kind, values)
        if isinstance(kind, numba.types.Array):  # whose first member is the pointer to its count
            return builder.insert_value(value, value.type.elements[0](None), 0)
        context.nrt.incref(builder, kind, value)
        return value

    return kind(kind), lambda context, builder, _, args: uncounted(context, builder, kind, args[0])


@functools.cache
def _entry_point(dispatcher: Any, reference: Any) -> tuple[Any, int]:
    """Return the machine code for one type of arrays, and the number of its other arguments."""
    _, *others, _ = dispatcher.py_func.__annotations__.values()
    signature = reference, *(numba.typeof(_SAMPLES[kind]) for kind in others)
    return dispatcher.compile(signature), len(others)
