"""Possibility distributions from a Gaussian, known or estimated."""

import abc
import dataclasses
import functools
import math

import numpy as np

from online_poss._jit import kernel
from online_poss._options import check_number
from online_poss.possibility.discrete import GAMMA_RANGE
from online_poss.possibility.roots import newton_step
from online_poss.possibility.tails import chi2_quantile, normal_tail, two_sided_z

GAUSSIAN_ENTROPY = 1.8063945711  # h(∞): the entropy of a known Gaussian of deviation 1
_FLANK_LOG_LOSS = 0.4775353398  # −∫₀^∞ ln Φ(u) du
_ROOT_TWO = math.sqrt(2.0)
_TWICE_PEAK = math.sqrt(2.0 / math.pi)  # 2φ(0)

# Gauss–Legendre on [0, 9]; past it a normal tail is under 1e-18.
_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(24)
_POINTS, _WEIGHTS = 4.5 * (_POINTS + 1.0), 4.5 * _WEIGHTS


class _Bell(abc.ABC):
    """π(x) = 2Φ(−max(0, |x − mean|/scale − core)): a flat top between two Gaussian flanks."""

    mean: float

    @property
    @abc.abstractmethod
    def _shape(self) -> tuple[float, float]:
        """The scale, and the half-width of the flat top in units of it."""

    @property
    def _floor(self) -> float:
        """How possible any value at all is."""
        return 0.0

    def __call__(self, x: float) -> float:
        """Return π(x)."""
        return max(math.erfc(self._excess(x) / _ROOT_TWO), self._floor)

    def cut(self, alpha: float) -> tuple[float, float]:
        """Return the ends of the α-cut {π ≥ α}, which holds at least 1 − α of the probability."""
        check_number("alpha", alpha, "[0, 1]")
        scale, core = self._shape
        if alpha <= self._floor or scale == math.inf:
            return -math.inf, math.inf
        reach = scale * (core + two_sided_z(max(float(alpha), 1e-300)))
        return self.mean - reach, self.mean + reach

    def log_loss(self, x: float) -> float:
        """Return the possibilistic log loss on one value."""
        from scipy import integrate, special

        (scale, core), u = self._shape, self._excess(x)
        if u == math.inf:
            return math.inf
        miss, _ = integrate.quad(lambda t: special.log_ndtr(t) - special.log_ndtr(-t), 0.0, u)
        return scale * (2.0 * (core * math.log(2.0) + _FLANK_LOG_LOSS) + miss)

    def squared_loss(self, x: float) -> float:
        """Return the possibilistic squared loss on one value."""
        (scale, core), u = self._shape, self._excess(x)
        if scale == 0.0:
            return 2.0 * abs(x - self.mean)
        miss = u * math.erf(u / _ROOT_TWO) + _TWICE_PEAK * math.exp(-0.5 * u * u)
        return scale * (core + 2.0 * miss - 2.0 / math.sqrt(math.pi))

    def _excess(self, x: float) -> float:
        """Return how far down a flank x lies, in units of the scale."""
        check_number("x", x, "(-inf, inf)")
        scale, core = self._shape
        if scale == 0.0:
            return 0.0 if x == self.mean else math.inf
        return max(0.0, abs(float(x) - self.mean) / scale - core)


@dataclasses.dataclass(frozen=True)
class Gaussian(_Bell):
    """The transform of a known Gaussian: π(x) is the probability of lying further out than x.

    Examples
    --------
    >>> pi = Gaussian(mean=0.0, deviation=1.0)
    >>> round(pi(1.96), 3), [round(end, 2) for end in pi.cut(0.1)]
    (0.05, [-1.64, 1.64])
    """

    mean: float
    deviation: float

    def __post_init__(self) -> None:
        check_number("mean", self.mean, "(-inf, inf)")
        check_number("deviation", self.deviation, "[0, inf)")

    @property
    def entropy(self) -> float:
        """The expected log loss, in the units of x."""
        return self.deviation * GAUSSIAN_ENTROPY

    @property
    def _shape(self) -> tuple[float, float]:
        return self.deviation, 0.0


@dataclasses.dataclass(frozen=True)
class Mood(_Bell):
    """The distribution that covers every Gaussian in Mood's confidence region for a sample.

    Parameters
    ----------
    mean, deviation
        Those of the sample; the deviation has n − 1 in its divisor.
    n
        The size of the sample. Under two values, everything is fully possible.
    gamma
        The chance that the region misses the true Gaussian.

    Examples
    --------
    >>> pi = Mood(mean=0.0, deviation=1.0, n=10)
    >>> round(pi(2.0), 3), round(pi.aleatoric, 3), round(pi.epistemic, 3)
    (0.774, 1.806, 2.107)
    """

    mean: float
    deviation: float
    n: float
    gamma: float = 0.05

    def __post_init__(self) -> None:
        check_number("mean", self.mean, "(-inf, inf)")
        check_number("deviation", self.deviation, "[0, inf)")
        check_number("n", self.n, "[0, inf)")
        check_number("gamma", self.gamma, GAMMA_RANGE)

    @property
    def entropy(self) -> float:
        """The expected log loss under the sample's own Gaussian, in the units of x."""
        if self.n < 2:
            return math.inf
        return self.deviation * mood_entropy(float(self.n), float(self.gamma))

    @property
    def aleatoric(self) -> float:
        """The entropy that would remain after endless data."""
        return self.deviation * GAUSSIAN_ENTROPY

    @property
    def epistemic(self) -> float:
        """The entropy that is due to the sample being finite."""
        return max(self.entropy - self.aleatoric, 0.0)

    @functools.cached_property
    def _shape(self) -> tuple[float, float]:
        if self.n < 2:
            return math.inf, 0.0
        stretch, core = mood_region(float(self.n), float(self.gamma))
        return stretch * self.deviation, core


@kernel
def mood_region(n: float, gamma: float) -> tuple[float, float]:
    """Return k and c: Mood's region has deviations up to k·s, and means within c deviations."""
    level = -math.expm1(0.5 * math.log1p(-gamma))  # the mean and the deviation share the risk
    stretch = math.sqrt((n - 1.0) / chi2_quantile(0.5 * level, n - 1.0))
    return stretch, two_sided_z(level) / math.sqrt(n)


@kernel
def mood_entropy(n: float, gamma: float) -> float:
    """Return h(n, γ), the entropy of a sample of deviation 1."""
    if n < 2.0:
        return math.inf
    k, c = mood_region(n, gamma)
    entropy = 2.0 * k * (c * math.log(2.0) + _FLANK_LOG_LOSS)
    for i in range(len(_POINTS)):
        tail = normal_tail(_POINTS[i] / k)
        entropy += _WEIGHTS[i] * 2.0 * normal_tail(k * c + _POINTS[i]) * math.log(1.0 / tail - 1.0)
    return entropy


@kernel
def exceedance_plausibility(d: float, n: float) -> float:
    """Return π₊ for "y exceeds t", from n Gaussian values whose mean is d deviations above t.

    With P(y > t) = Φ(δ), it is 2Φ(δ) − 1 where that equals the profile likelihood R(δ). The root is
    sought in u = ln δ, as it can be tiny.
    """
    if d > 9.0:
        return 1.0
    d = max(d, -1e100)
    low, high = math.log(max(d, 1e-300)), math.log(40.0)
    u = math.log(min(max(d, 0.0) + 1.0 / math.sqrt(n), 9.0))
    for _ in range(200):
        delta = math.exp(u)
        rho = 2.0 / (math.sqrt((d * delta) ** 2 + 4.0 * (1.0 + d * d)) - d * delta)
        log_likelihood = n * (math.log(rho) + 0.5 * (1.0 - rho * rho - (d * rho - delta) ** 2))
        pi = math.erf(delta / _ROOT_TWO)
        gap = math.log(pi) - log_likelihood
        slope = delta * (_TWICE_PEAK * math.exp(-0.5 * delta * delta) / pi + n * (delta - d * rho))
        u, low, high = newton_step(u, gap, slope, low, high)
        if abs(gap) < 1e-8 or high - low < 1e-12:
            break
    return math.erf(math.exp(u) / _ROOT_TWO)
