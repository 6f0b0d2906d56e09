"""The decorators that mark functions for numba, and the arrays that they take."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba import types
from numba.core.typing.templates import infer_global
from numba.extending import models, overload_method, register_model
from numpy.typing import NDArray

from online_poss._jit.cache import cached
from online_poss._jit.compilers import BorrowingCompiler, HelperCompiler, KernelCompiler

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Class = TypeVar("Class", bound=type)
Function = TypeVar("Function", bound=Callable[..., Any])

_KERNEL: dict[str, Any] = {
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": KernelCompiler,
}
# A helper spells out the options that it would otherwise inherit from its first caller.
_HELPER: dict[str, Any] = _KERNEL | {
    "pipeline_class": HelperCompiler,
    "no_cpython_wrapper": True,
    "_nrt": False,
    "forceinline": False,
    "fastmath": False,
}
_REORDERED = {"reassoc", "contract"}  # NaN and infinity keep their meaning


def kernel(function: Function) -> Function:
    """Compile a function that Python calls at its first call, and keep the machine code on disk."""
    return cached(function, **_KERNEL)


def borrowing(function: Function) -> Function:
    """Compile a `kernel` for every event, which makes no array and calls no `allocating` helper."""
    return cached(function, **_KERNEL | {"_nrt": False, "pipeline_class": BorrowingCompiler})


def vector_kernel(function: Function) -> Function:
    """Compile a `kernel` whose own sums may be reordered for SIMD."""
    return cached(function, fastmath=_REORDERED, **_KERNEL)


# The next five mark helpers: functions that stay plain Python, and that kernels may call. A helper
# compiles far sooner than a kernel.


def routine(function: Function) -> Function:
    """Mark a helper that only borrows its arrays, and so need not count references to them."""
    return _helper(function)


def allocating(function: Function) -> Function:
    """Mark a helper that makes or returns an array."""
    return _helper(function, _nrt=True)


def inlined(function: Function) -> Function:
    """Mark a `routine` so short that calling it would cost more than running it."""
    return _helper(function, forceinline=True)


def vectorised(function: Function) -> Function:
    """Mark a `routine` whose sums may be reordered for SIMD."""
    return _helper(function, fastmath=_REORDERED)


def ordered(function: Function) -> Function:
    """Mark an `inlined` helper whose sums keep their order, but may fuse with products."""
    return _helper(function, forceinline=True, fastmath={"contract"})


def interface(allocating: str = "") -> Callable[[Class], Class]:
    """Let kernels call the methods of a protocol, on any named tuple that has them.

    Each is `inlined`, except the one that is named as `allocating`.
    """

    def register(protocol: Class) -> Class:
        for name, method in vars(protocol).items():
            if inspect.isfunction(method) and not name.startswith("_"):
                options = {"_nrt": name == allocating, "forceinline": name != allocating}
                settings: Any = {"jit_options": _HELPER | options, "strict": False}
                overload_method(types.BaseNamedTuple, name, **settings)(_implementation(method))
        return protocol

    return register


def _implementation(method: Callable[..., Any]) -> Callable[..., Any]:
    return functools.wraps(method)(
        lambda self, *arguments: getattr(self.instance_class, method.__name__, None)
    )


def record_type(fields: list[tuple[str, Any]]) -> np.dtype:
    """Return a structured type whose fields are attributes in Python, as they are in kernels."""
    return np.dtype((np.record, np.dtype(fields, align=True)))


def as_floats(*arrays: Any) -> list[Floats]:
    """Convert arrays of any origin to the one type and layout that kernels are compiled for."""
    return [np.require(array, float, ["C", "W", "A"]) for array in arrays]


class _HelperType(types.Dispatcher):
    """Numba's type for a helper, which is compiled once for all callers and constant arguments."""

    def __init__(self, dispatcher: Any) -> None:
        super().__init__(dispatcher)
        self._kept_alive = dispatcher

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return super().get_call_type(context, tuple(map(types.unliteral, args)), kws)


register_model(_HelperType)(models.OpaqueModel)


def _helper(function: Function, **options: Any) -> Function:
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        infer_global(function, _HelperType(numba.njit(**_HELPER | options)(function)))
    return function
