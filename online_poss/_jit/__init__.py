"""The one place where numba is configured and extended."""

from online_poss._jit.calls import as_floats, direct
from online_poss._jit.kernels import (
    Floats,
    Ints,
    allocating,
    inlined,
    inner,
    kernel,
    ordered,
    routine,
    vector_kernel,
)

__all__ = [
    "Floats",
    "Ints",
    "allocating",
    "as_floats",
    "direct",
    "inlined",
    "inner",
    "kernel",
    "ordered",
    "routine",
    "vector_kernel",
]
