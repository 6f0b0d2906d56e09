"""Normal and χ² tails for kernels, which cannot call SciPy."""

import math

from online_poss._jit import kernel, routine
from online_poss.possibility.roots import newton_step

_ROOT_TWO = math.sqrt(2.0)
_LOG_ROOT_TWO_PI = 0.5 * math.log(2.0 * math.pi)


@routine
def normal_tail(z: float) -> float:
    """Return Φ(−z)."""
    return 0.5 * math.erfc(z / _ROOT_TWO)


@kernel
def two_sided_z(gamma: float) -> float:
    """Return Φ⁻¹(1 − γ/2). Newton's method falls to it from above, as ln Φ(−z) is concave."""
    z = math.sqrt(-2.0 * math.log(gamma))
    for _ in range(50):
        tail = normal_tail(z)
        step = math.log(0.5 * gamma / tail) * tail * math.exp(0.5 * z * z + _LOG_ROOT_TWO_PI)
        z -= step
        if step < 1e-8:
            break
    return z


@routine
def chi2_tail(statistic: float, freedom: int) -> float:
    """Return P(χ² > statistic), which is a finite sum for whole degrees of freedom."""
    if statistic <= 0.0:
        return 1.0
    half, odd = 0.5 * statistic, freedom % 2
    tail = math.erfc(math.sqrt(half)) if odd else 0.0
    for j in range(freedom // 2):
        power = j + 0.5 * odd
        tail += math.exp(power * math.log(half) - half - math.lgamma(power + 1.0))
    return tail


@kernel
def chi2_quantile(p: float, freedom: float) -> float:
    """Return the quantile of χ² at p ≤ ½, for one degree of freedom or more."""
    shape, spread = 0.5 * freedom, 2.0 / (9.0 * freedom)
    cube_root = 1.0 - spread - two_sided_z(2.0 * p) * math.sqrt(spread)  # Wilson and Hilferty
    if freedom > 1e5:  # the series below gets long, and the guess is good to seven digits
        return freedom * cube_root**3
    low, high = (math.log(p) + math.lgamma(shape + 1.0)) / shape, math.log(shape)
    u = max(low, high + 3.0 * math.log(max(cube_root, 1e-300)))  # ln(χ²/2)
    for _ in range(100):
        half, series, term, divisor = math.exp(u), 1.0, 1.0, shape
        while term > 1e-16 * series:
            divisor += 1.0
            term *= half / divisor
            series += term
        gap = shape * u - half - math.lgamma(shape + 1.0) + math.log(series / p)
        u, low, high = newton_step(u, gap, shape / series, low, high)
        if abs(gap) < 1e-7:
            break
    return 2.0 * math.exp(u)
