"""Functions that only kernels call. With no wrapper for Python, they compile far sooner."""

from typing import Any, cast

from numba.extending import register_jitable

from online_poss._jit import Function


def allocating(function: Function) -> Function:
    """A function that makes or returns an array."""
    return _register(function, _nrt=True)


def routine(function: Function) -> Function:
    """A function that only borrows its arrays, and so need not count references to them."""
    return _register(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A `routine` so short that calling it would cost more than running it."""
    return _register(function, _nrt=False, forceinline=True)


def _register(function: Function, **options: Any) -> Function:
    return cast(Function, register_jitable(error_model="numpy", **options)(function))
