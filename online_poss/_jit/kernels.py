"""The decorators that mark functions for numba, and the arrays that they take."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import types
from numba.extending import overload_method, register_jitable
from numpy.typing import NDArray

from online_poss._jit.cache import cached

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Class = TypeVar("Class", bound=type)
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function at its first call, and keep the machine code on disk."""
    return cached(function, **_OPTIONS)


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered for SIMD. NaN and infinity keep their meaning."""
    return cached(function, fastmath={"reassoc", "contract"}, **_OPTIONS)


# The next five mark plain Python that kernels may call. With no entry point of its own for Python,
# such a function compiles far sooner.


def inner(function: Function) -> Function:
    """A function that is merged into its callers, and may make arrays."""
    return _register(function, forceinline=True)


def allocating(function: Function) -> Function:
    """A function that makes or returns an array."""
    return _register(function, _nrt=True)


def routine(function: Function) -> Function:
    """A function that only borrows its arrays, and so need not count references to them."""
    return _register(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A `routine` so short that calling it would cost more than running it."""
    return _register(function, _nrt=False, forceinline=True)


def ordered(function: Function) -> Function:
    """An `inlined` function whose sums keep their order, even within a `vector_kernel`."""
    return _register(function, _nrt=False, forceinline=True, fastmath={"contract"})


def interface(allocating: str = "") -> Callable[[Class], Class]:
    """Let kernels call the methods of a protocol, on any named tuple that has them.

    Each is `inlined`, except the one that is named as `allocating`.
    """

    def register(protocol: Class) -> Class:
        for name, method in vars(protocol).items():
            if inspect.isfunction(method) and not name.startswith("_"):
                options = {"_nrt": name == allocating, "forceinline": name != allocating}
                settings: Any = {"jit_options": _OPTIONS | options, "strict": False}
                overload_method(types.BaseNamedTuple, name, **settings)(_implementation(method))
        return protocol

    return register


def _implementation(method: Callable[..., Any]) -> Callable[..., Any]:
    return functools.wraps(method)(
        lambda self, *arguments: getattr(self.instance_class, method.__name__, None)
    )


def record_type(fields: list[tuple[str, Any]]) -> np.dtype:
    """A structured type whose fields are attributes in plain Python too, as they are in kernels."""
    return np.dtype((np.record, np.dtype(fields, align=True)))


def as_floats(*arrays: Any) -> list[Floats]:
    """Arrays of any origin in the one type and layout that kernels are compiled for."""
    return [np.require(array, float, ["C", "W", "A"]) for array in arrays]


def _register(function: Function, **options: Any) -> Function:
    return cast(Function, register_jitable(**_OPTIONS, **options)(function))
