"""Dense linear algebra on sizes at which a call into BLAS costs more than the work."""

from online_poss._jit import Floats, vector_kernel


@vector_kernel
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@vector_kernel
def matvec(matrix: Floats, vector: Floats, out: Floats) -> None:
    """out = M·v. Columns of M beyond the length of v are left out."""
    for i in range(len(matrix)):
        total = 0.0
        for j in range(len(vector)):
            total += matrix[i, j] * vector[j]
        out[i] = total


@vector_kernel
def add_vecmat(vector: Floats, matrix: Floats, out: Floats) -> None:
    """out += vᵀ·M, for as many columns as `out` has. Zeros in v cost next to nothing."""
    whole = len(vector) - len(vector) % 4
    for i in range(0, whole, 4):  # four rows at a time, since writing the result costs the most
        a, b, c, d = vector[i], vector[i + 1], vector[i + 2], vector[i + 3]
        if a or b or c or d:
            rows = matrix[i : i + 4]
            for j in range(len(out)):
                out[j] += a * rows[0, j] + b * rows[1, j] + c * rows[2, j] + d * rows[3, j]
    for i in range(whole, len(vector)):
        scale = vector[i]
        for j in range(len(out)):
            out[j] += matrix[i, j] * scale


@vector_kernel
def mix(a: float, u: Floats, b: float, v: Floats) -> None:
    """u = a·u + b·v."""
    for j in range(len(u)):
        u[j] = a * u[j] + b * v[j]


@vector_kernel
def add_outer(matrix: Floats, scale: float, u: Floats, v: Floats) -> None:
    """M += scale·u·vᵀ."""
    for i in range(len(u)):
        row_scale = scale * u[i]
        for j in range(len(v)):
            matrix[i, j] += row_scale * v[j]
