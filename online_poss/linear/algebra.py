"""Dense linear algebra on sizes at which a call into BLAS costs more than the work.

The covariance Σ = H⁻¹ is always held as a factor W with Σ = WᵀW. It then stays positive under any
number of updates, and keeps its digits when the data leave some directions all but free.
"""

import math

import numpy as np

from online_poss._jit import Floats, kernel, vector_kernel


@vector_kernel
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@vector_kernel
def times(matrix: Floats, vector: Floats) -> Floats:
    """M·v."""
    result = np.empty(len(matrix))
    for i in range(len(matrix)):
        total = 0.0
        for j in range(len(vector)):
            total += matrix[i, j] * vector[j]
        result[i] = total
    return result


@vector_kernel
def times_both(matrix: Floats, u: Floats, v: Floats) -> tuple[Floats, Floats]:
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
def transposed_times(matrix: Floats, vector: Floats) -> Floats:
    """Mᵀ·v."""
    result = np.zeros(matrix.shape[1])
    whole = len(vector) - len(vector) % 4
    for i in range(0, whole, 4):  # four rows at a time, since writing the result costs the most
        a, b, c, d = vector[i], vector[i + 1], vector[i + 2], vector[i + 3]
        rows = matrix[i : i + 4]
        for j in range(len(result)):
            result[j] += a * rows[0, j] + b * rows[1, j] + c * rows[2, j] + d * rows[3, j]
    for i in range(whole, len(vector)):
        scale = vector[i]
        for j in range(len(result)):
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
def add_scaled(matrix: Floats, scale: float, other: Floats) -> None:
    """M += scale·N."""
    for i in range(len(matrix)):
        for j in range(matrix.shape[1]):
            matrix[i, j] += scale * other[i, j]


@vector_kernel
def add_outer(matrix: Floats, scale: float, u: Floats, v: Floats) -> None:
    """M += scale·u·vᵀ."""
    for i in range(len(u)):
        row_scale = scale * u[i]
        for j in range(len(v)):
            matrix[i, j] += row_scale * v[j]


@kernel
def inverse_factor(hessian: Floats) -> Floats:
    """W = L⁻¹, where L·Lᵀ = H. Unlike LAPACK's Cholesky, it gets past a pivot lost to rounding."""
    size = len(hessian)
    lower, factor = np.zeros((size, size)), np.zeros((size, size))
    for i in range(size):
        row = lower[i]
        for j in range(i):
            row[j] = (hessian[i, j] - dot(row[:j], lower[j, :j])) / lower[j, j]
        floor = 1e-14 * hessian[i, i]
        row[i] = math.sqrt(max(hessian[i, i] - dot(row[:i], row[:i]), 0.0) + floor)
        inverse = factor[i]
        inverse[i] = 1.0 / row[i]
        for k in range(i):
            scale, earlier = row[k] / row[i], factor[k]
            for j in range(k + 1):
                inverse[j] -= scale * earlier[j]
    return factor
