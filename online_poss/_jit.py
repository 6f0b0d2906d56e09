"""The one place where numba is configured."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function at its first call, and keep the machine code on disk."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered for SIMD. NaN and infinity keep their meaning."""
    return _compile(function, fastmath={"reassoc", "contract"})


# The next four mark plain Python that kernels may call. With no entry point of its own for Python,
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


class Direct(Generic[Function]):
    """`Direct(kernel).call` runs the machine code for the types of its first call's arguments.

    Numba's type dispatch costs more than a short kernel itself. Without it nothing checks the
    types, so this is only for arrays that the caller has made and owns.
    """

    def __init__(self, function: Function) -> None:
        def first_call(*arguments: Any) -> Any:
            self.call = cast(Any, function).compile(tuple(map(numba.typeof, arguments)))
            return self.call(*arguments)

        self.call = cast(Function, first_call)


def read_only(rows: Floats) -> Floats:
    """Rows with the type of a packed one, so that the same machine code serves both."""
    rows.flags.writeable = False
    return rows


def _compile(function: Function, **options: Any) -> Function:
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:
        # Neither the package's folder nor the user's cache is writable: compile at every start.
        compiled = numba.njit(**options)(function)
    return cast(Function, compiled)


def _register(function: Function, **options: Any) -> Function:
    return cast(Function, register_jitable(error_model="numpy", **options)(function))
