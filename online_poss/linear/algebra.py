"""Dense linear algebra on sizes at which a call into BLAS costs more than the work.

Each function reads as many entries of a vector as its matrix, or its first vector, calls for.
"""

from online_poss._jit import Floats, vectorised


@vectorised
def dot(a: Floats, b: Floats) -> float:
    """Return a·b."""
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@vectorised
def add_scaled(scale: float, vector: Floats, out: Floats) -> None:
    """Add scale·v to `out`."""
    for j in range(len(vector)):
        out[j] += scale * vector[j]


@vectorised
def matvec(matrix: Floats, vector: Floats, out: Floats) -> None:
    """Write M·v to `out`."""
    for i in range(len(matrix)):
        total = 0.0
        for j in range(matrix.shape[1]):
            total += matrix[i, j] * vector[j]
        out[i] = total


@vectorised
def vecmat(vector: Floats, matrix: Floats, out: Floats) -> None:
    """Write vᵀ·M to `out`. Zeros in v cost next to nothing."""
    size, width = matrix.shape
    for j in range(width):
        out[j] = 0.0
    whole = size - size % 4
    for i in range(0, whole, 4):  # four rows at a time, since writing the result costs the most
        a, b, c, d = vector[i], vector[i + 1], vector[i + 2], vector[i + 3]
        if a or b or c or d:
            rows = matrix[i : i + 4]
            for j in range(width):
                out[j] += a * rows[0, j] + b * rows[1, j] + c * rows[2, j] + d * rows[3, j]
    for i in range(whole, size):
        add_scaled(vector[i], matrix[i], out)


@vectorised
def add_outer(matrix: Floats, scale: float, u: Floats, v: Floats) -> None:
    """Add scale·u·vᵀ to M."""
    for i in range(len(matrix)):
        row_scale = scale * u[i]
        for j in range(matrix.shape[1]):
            matrix[i, j] += row_scale * v[j]
