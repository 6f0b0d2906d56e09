"""How the many small functions under the tree's kernels are compiled."""

from typing import cast

from numba.extending import register_jitable

from online_poss._jit import Function


def routine(function: Function) -> Function:
    """A function for kernels to call. Having no wrapper for Python, it compiles far sooner."""
    return cast(Function, register_jitable(error_model="numpy")(function))


def bare_routine(function: Function) -> Function:
    """A `routine` that makes no array and returns none, and so need not count references."""
    return cast(Function, register_jitable(error_model="numpy", _nrt=False, forceinline=True)(function))
