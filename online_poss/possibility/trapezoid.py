"""Trapezoidal and triangular possibility distributions, and their fit to data."""

import dataclasses
import math
from collections.abc import Iterable

import numpy as np

from online_poss._jit import Floats
from online_poss._options import check_number


@dataclasses.dataclass(frozen=True)
class Trapezoid:
    """π rises from 0 at `a` to 1 at `b`, and falls from `c` to 0 at `d`. A triangle has b = c.

    Examples
    --------
    >>> triangle = Trapezoid(0, 1, 1, 3)
    >>> triangle(2), triangle.cut(0.5), triangle.squared_loss(5)
    (0.5, (0.5, 2.0), 5.0)
    """

    a: float
    b: float
    c: float
    d: float

    def __post_init__(self) -> None:
        for name, corner in vars(self).items():
            check_number(name, corner, "(-inf, inf)")
        if not self.a <= self.b <= self.c <= self.d:
            raise ValueError(f"the corners must be in order, a ≤ b ≤ c ≤ d; got {self}")

    @classmethod
    def fit(cls, values: Iterable[float], *, triangular: bool = False) -> "Trapezoid":
        """Return the trapezoid, or triangle, of least squared loss. Some values lie outside it."""
        from scipy import optimize

        data = np.fromiter(values, float)
        if not (len(data) and np.isfinite(data).all()):
            raise ValueError("values must be finite numbers, and at least one")
        centre, scale = float(np.median(data)), float(np.ptp(data))
        if not scale:
            return cls(centre, centre, centre, centre)
        scale = float(np.abs(data - centre).mean())
        data = (data - centre) / scale

        def corners(free: Floats) -> tuple[float, float, float, float]:
            b, left, right = free[0], abs(free[1]), abs(free[2])
            c = b if triangular else b + abs(free[3])
            return b - left, b, c, c + right

        def loss(free: Floats) -> float:
            return float(_squared_losses(*corners(free), data).mean())

        # The loss has local minima, so start from a peak at each decile.
        fits = [
            optimize.minimize(
                loss,
                [peak, 2.0, 2.0] if triangular else [peak, 2.0, 2.0, 0.5],
                method="Nelder-Mead",
                options={"xatol": 1e-6, "fatol": 1e-10},
            )
            for peak in np.unique(np.quantile(data, np.linspace(0.0, 1.0, 11)))
        ]
        best = min(fits, key=lambda fit: fit.fun)
        return cls(*(centre + scale * float(corner) for corner in corners(best.x)))

    def __call__(self, x: float) -> float:
        """Return π(x)."""
        return max(0.0, 1.0 - float(_descent(self.a, self.b, self.c, self.d, _value(x))[0]))

    def cut(self, alpha: float) -> tuple[float, float]:
        """Return the ends of the α-cut {π ≥ α}."""
        check_number("alpha", alpha, "[0, 1]")
        if alpha == 0:
            return -math.inf, math.inf
        return self.a + alpha * (self.b - self.a), self.d - alpha * (self.d - self.c)

    def log_loss(self, x: float) -> float:
        """Return the possibilistic log loss on one value, which is infinite outside [a, d]."""
        pi, flanks = self(x), (self.b - self.a) + (self.d - self.c)
        if not self.a <= x <= self.d:
            return math.inf
        miss = 0.5 * ((pi * math.log(pi) if pi else 0.0) + (2.0 - pi) * math.log(2.0 - pi))
        return (self.c - self.b) * math.log(2.0) + flanks * (1.0 - math.log(2.0) + miss)

    def squared_loss(self, x: float) -> float:
        """Return the possibilistic squared loss on one value, continued linearly outside [a, d]."""
        return float(_squared_losses(self.a, self.b, self.c, self.d, _value(x))[0])


def _value(x: float) -> Floats:
    check_number("x", x, "(-inf, inf)")
    return np.array([float(x)])


def _descent(a: float, b: float, c: float, d: float, x: Floats) -> Floats:
    """Return how far down its flank each x lies: 0 on the top, 1 at the foot, and more beyond."""
    with np.errstate(divide="ignore", invalid="ignore"):  # a flank may be upright
        return np.where(x < b, (b - x) / (b - a), np.where(x > c, (x - c) / (d - c), 0.0))


def _squared_losses(a: float, b: float, c: float, d: float, x: Floats) -> Floats:
    u, flanks = _descent(a, b, c, d, x), (b - a) + (d - c)
    if not flanks:
        return np.where(u > 0.0, math.inf, 0.5 * (c - b))
    return 0.5 * (c - b) + flanks * (1.0 / 6.0 + np.where(u <= 1.0, 0.5 * u * u, u - 0.5))
