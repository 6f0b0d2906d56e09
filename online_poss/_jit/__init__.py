"""The one place where numba is configured."""

from online_poss._jit.binding import Bound, bind, binder
from online_poss._jit.kernels import (
    Floats,
    Ints,
    allocating,
    as_floats,
    borrowing,
    inlined,
    interface,
    kernel,
    ordered,
    record_type,
    routine,
    vector_kernel,
    vectorised,
)

__all__ = [
    "Bound",
    "Floats",
    "Ints",
    "allocating",
    "as_floats",
    "bind",
    "binder",
    "borrowing",
    "inlined",
    "interface",
    "kernel",
    "ordered",
    "record_type",
    "routine",
    "vector_kernel",
    "vectorised",
]
