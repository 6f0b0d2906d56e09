"""Kernels that are tied to a model's arrays.

At every call, numba works out the type of each argument and unpacks each array, which for one event
takes longer than the mathematics. Here both are done once, when the arrays are bound.
"""

import struct
import types
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numba
import numpy as np
from numba._dispatcher import compute_fingerprint
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, lower_cast, lower_getattr, models, register_model, unbox
from numba.np.arrayobj import populate_array

from online_poss._jit.kernels import Floats

Arrays = TypeVar("Arrays")
Result = TypeVar("Result")

# River sizes a model by all that it holds, except functions. Machine code would lead it to the
# whole compiler, so that is kept in a closure. One over `*arguments` would add 0.3 µs to a call.
_CLOSURES: list[Callable[[Any, Any], Any]] = [
    lambda code, bound: lambda a: code(bound, a),
    lambda code, bound: lambda a, b: code(bound, a, b),
    lambda code, bound: lambda a, b, c: code(bound, a, b, c),
    lambda code, bound: lambda a, b, c, d: code(bound, a, b, c, d),
    lambda code, bound: lambda a, b, c, d, e: code(bound, a, b, c, d, e),
]
_ENTRY_POINTS: dict[tuple[Any, bytes], Any] = {}


class Bound(NamedTuple, Generic[Arrays]):
    """The first argument of a kernel for `bind`. With the JIT off, it gets this very class."""

    arrays: Arrays


def bind(function: Callable[..., Result], arrays: Any) -> Callable[..., Result]:
    """Fix a kernel's first argument to `Bound(arrays)`: an array, or a tuple of arrays and floats.

    Its other parameters, one to five, are annotated as `bool`, `int`, `float` or `Floats`. The last
    is passed as packed bytes, and is read-only. The kernel sees changes to the arrays' contents;
    after replacing an array, bind again. It is compiled here. It only borrows the arrays, so it
    must not return one of them or a view.
    """
    call: Any = binder(arrays)(function)
    if isinstance(call, types.FunctionType):  # the JIT is off
        return call
    return _CLOSURES[function.__code__.co_argcount - 2](call.__func__, call.__self__)


def binder(arrays: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Return a function that binds any kernel to these arrays, once. Do not keep its results."""
    description, known = _Description(_describe(arrays)), dict[Any, Callable[..., Any]]()
    description.arrays = arrays
    return lambda kernel: known.get(kernel) or known.setdefault(kernel, description.tie(kernel))


class _Description(bytes):
    """Arrays as machine code sees them. It holds on to them, so that their addresses stay good."""

    arrays: Any

    def tie(self, kernel: Any) -> Callable[..., Any]:
        """Return a kernel that gets these arrays as its first argument."""
        if isinstance(kernel, types.FunctionType):  # the JIT is off
            return lambda *given: kernel(
                Bound(self.arrays), *(np.frombuffer(a) if type(a) is bytes else a for a in given)
            )
        # The fingerprint stands for the arrays' type, and takes a hundredth of the time to find.
        if (key := (kernel, compute_fingerprint(self.arrays))) not in _ENTRY_POINTS:
            _, *others, _ = kernel.py_func.__annotations__.values()
            kinds = [_PackedType() if kind == Floats else numba.typeof(kind()) for kind in others]
            _ENTRY_POINTS[key] = kernel.compile((_BoundType(numba.typeof(self.arrays)), *kinds))
        return types.MethodType(_ENTRY_POINTS[key], self)


def _describe(value: Any) -> bytes:
    """Lay out a value as numba does. An array has no owner here, so no references are counted."""
    if isinstance(value, tuple):
        return b"".join(map(_describe, value))
    if isinstance(value, float):
        return struct.pack("d", value)
    words = 0, 0, value.size, value.itemsize, value.ctypes.data, *value.shape, *value.strides
    return struct.pack(f"{len(words)}n", *words)


class _BoundType(numba.types.Opaque):
    """Numba's type for a `Bound`, which is the address of a description."""

    def __init__(self, arrays: Any) -> None:
        super().__init__(f"Bound[{arrays}]")
        self.arrays = arrays

    @property
    def key(self) -> Any:
        return self.arrays


class _PackedType(numba.types.Array):
    """Numba's type for floats that are passed as bytes."""

    def __init__(self) -> None:
        super().__init__(numba.float64, 1, "C", readonly=True, name="packed floats")

    def __unliteral__(self) -> Any:
        return self.copy()  # helpers are compiled for the plain type of array


register_model(_BoundType)(models.OpaqueModel)
register_model(_PackedType)(models.ArrayModel)


@infer_getattr
class _BoundAttributes(AttributeTemplate):
    key = _BoundType

    def resolve_arrays(self, kind: _BoundType) -> Any:
        return kind.arrays


@lower_getattr(_BoundType, "arrays")
def _load_arrays(context: Any, builder: Any, kind: _BoundType, address: Any) -> Any:
    return builder.load(builder.bitcast(address, context.get_value_type(kind.arrays).as_pointer()))


@lower_cast(_PackedType, numba.types.Array)
def _as_array(context: Any, builder: Any, source: Any, target: Any, array: Any) -> Any:
    return array


@unbox(_BoundType)
def _unbox_bound(kind: _BoundType, description: Any, c: Any) -> Any:
    return NativeValue(c.pyapi.bytes_as_string(description))


@unbox(_PackedType)
def _unbox_packed(kind: _PackedType, packed: Any, c: Any) -> Any:
    start, size = (cgutils.alloca_once(c.builder, t) for t in (cgutils.voidptr_t, cgutils.intp_t))
    is_bytes = c.pyapi.bytes_as_string_and_size(packed, start, size)
    array, eight = c.context.make_array(kind)(c.context, c.builder), cgutils.intp_t(8)
    data = c.builder.bitcast(c.builder.load(start), array.data.type)
    populate_array(array, data, [c.builder.udiv(c.builder.load(size), eight)], [eight], 8, None)
    return NativeValue(array._getvalue(), is_error=c.builder.not_(is_bytes))
