"""The decorators that mark functions for numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function at its first call, and keep the machine code on disk."""
    return compiled(function)


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered for SIMD. NaN and infinity keep their meaning."""
    return compiled(function, fastmath={"reassoc", "contract"})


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


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Numba's dispatcher for a function, with the options that all kernels share."""
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        # Neither the package's folder nor the user's cache is writable: compile at every start.
        return numba.njit(**options)(function)


def _register(function: Function, **options: Any) -> Function:
    return cast(Function, register_jitable(error_model="numpy", **options)(function))
