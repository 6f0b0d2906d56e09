"""Dense linear algebra on sizes at which a call into BLAS costs more than the work."""

import numpy as np

from online_poss._jit import Floats, vector_kernel


@vector_kernel
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@vector_kernel
def matvec(matrix: Floats, vector: Floats) -> Floats:
    """M·v. Columns of M beyond the length of v are left out."""
    result = np.empty(len(matrix))
    for i in range(len(matrix)):
        total = 0.0
        for j in range(len(vector)):
            total += matrix[i, j] * vector[j]
        result[i] = total
    return result


@vector_kernel
def matvec_both(matrix: Floats, u: Floats, v: Floats) -> tuple[Floats, Floats]:
    """M·u and M·v, from one reading of M."""
    first, second = np.empty(len(matrix)), np.empty(len(matrix))
    for i in range(len(matrix)):
        with_u = with_v = 0.0
        for j in range(len(u)):
            with_u += matrix[i, j] * u[j]
            with_v += matrix[i, j] * v[j]
        first[i], second[i] = with_u, with_v
    return first, second


@vector_kernel
def vecmat(vector: Floats, matrix: Floats, width: int) -> Floats:
    """vᵀ·M, for the first `width` columns of M. Zeros in v cost next to nothing."""
    result = np.zeros(width)
    whole = len(vector) - len(vector) % 4
    for i in range(0, whole, 4):  # four rows at a time, since writing the result costs the most
        a, b, c, d = vector[i], vector[i + 1], vector[i + 2], vector[i + 3]
        if a or b or c or d:
            rows = matrix[i : i + 4]
            for j in range(width):
                result[j] += a * rows[0, j] + b * rows[1, j] + c * rows[2, j] + d * rows[3, j]
    for i in range(whole, len(vector)):
        scale = vector[i]
        for j in range(width):
            result[j] += matrix[i, j] * scale
    return result


@vector_kernel
def mix(a: float, u: Floats, b: float, v: Floats) -> Floats:
    """a·u + b·v."""
    result = np.empty(len(u))
    for j in range(len(u)):
        result[j] = a * u[j] + b * v[j]
    return result


@vector_kernel
def add_outer(matrix: Floats, scale: float, u: Floats, v: Floats) -> None:
    """M += scale·u·vᵀ."""
    for i in range(len(u)):
        row_scale = scale * u[i]
        for j in range(len(v)):
            matrix[i, j] += row_scale * v[j]
