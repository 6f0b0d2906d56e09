"""The covariance Σ = H⁻¹ of the coefficients.

It is held as Σ = W·Wᵀ + diag(δ). As a factor it stays positive under any number of updates, and
keeps its digits when the data leave some directions all but free.

No row has two categories of one feature, so their block of H is diagonal. The widest feature is
*absorbed* by that, as fixed effects are: W needs no columns for its categories, and δ holds their
variances given all else. Elsewhere δ is 0.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from online_poss._jit import Floats, inlined, routine
from online_poss.linear.algebra import add_outer, dot, matvec, vecmat


class Covariance(NamedTuple):
    """W, with a row for each coefficient, and δ."""

    factor: Floats
    diagonal: Floats

    def variance(self, x: Floats) -> float:
        """Return xᵀΣx."""
        whitened = x @ self.factor
        return float(whitened @ whitened + self.diagonal @ (x * x))


@np.errstate(under="ignore")
def invert(hessian: Floats, absorbed: np.ndarray) -> Covariance:
    """Return H⁻¹, through the Schur complement of the columns that the mask `absorbed` picks."""
    diagonal = absorbed / hessian.diagonal()
    if not np.count_nonzero(absorbed):
        return Covariance(_inverse_factor(hessian, hessian.diagonal()), diagonal)
    core = np.flatnonzero(~absorbed)
    border = hessian.take(core, axis=1)
    means = border * diagonal[:, None]
    inverse = _inverse_factor(border[core] - border.T @ means, hessian.diagonal()[core])
    factor = -means @ inverse
    factor[core] = inverse
    return Covariance(factor, diagonal)


def _inverse_factor(matrix: Floats, scale: Floats) -> Floats:
    """Return L⁻ᵀ, where L·Lᵀ is the matrix. A ridge in units of `scale` guards the pivots."""
    for ridge in (1e-14, 1e-12, 1e-10, 1e-8):
        lower, failed = lapack.dpotrf(matrix + np.diag(ridge * scale), lower=True)
        if not failed:
            return np.ascontiguousarray(lapack.dtrtri(lower, lower=True)[0].T)
    raise ArithmeticError("the logistic fit has lost its curvature; a larger l2 would steady it")


@routine
def project(factor: Floats, diagonal: Floats, x: Floats, whitened: Floats) -> float:
    """Return the variance xᵀΣx, and write Wᵀx to `whitened`."""
    vecmat(x, factor, whitened)
    variance = dot(whitened, whitened)
    for j in range(len(x)):
        if x[j]:
            variance += diagonal[j] * x[j] * x[j]
    return variance


@inlined
def unproject(factor: Floats, diagonal: Floats, x: Floats, whitened: Floats, out: Floats) -> None:
    """Write Σx to `out`, given Wᵀx."""
    matvec(factor, whitened, out)
    for j in range(len(x)):
        out[j] += diagonal[j] * x[j]


@inlined
def observe(
    factor: Floats, diagonal: Floats, x: Floats, whitened: Floats, direction: Floats, h: float
) -> None:
    """Add h·x·xᵀ to H, by Potter's square-root update. It uses up `direction`, which is Σx."""
    shared = dot(whitened, whitened)
    for j in range(len(x)):
        if diagonal[j] and x[j]:  # the event's absorbed category takes its part first
            rest = 1.0 / (1.0 + h * diagonal[j])
            taken = h * diagonal[j] * rest
            direction[j] = 0.0
            for k in range(len(whitened)):
                factor[j, k] -= taken * whitened[k]
                direction[j] += factor[j, k] * whitened[k]
            diagonal[j] *= rest
            h *= rest
    add_outer(factor, -h / (1.0 + h * shared + math.sqrt(1.0 + h * shared)), direction, whitened)
