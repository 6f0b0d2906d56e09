"""The answers that need the rows. They never change the fit."""

import functools
import math

import numpy as np

from online_poss._jit import Floats
from online_poss.linear import laplace, newton, quartic
from online_poss.linear.columns import expand
from online_poss.linear.covariance import invert
from online_poss.linear.posterior import Posterior, evaluate, hessian, sigmoid
from online_poss.linear.profile import Profile
from online_poss.linear.quartic import Quartic
from online_poss.linear.state import FitState
from online_poss.linear.support import HOPELESS
from online_poss.possibility.models import parametric_plausibilities
from online_poss.possibility.quadruple import Parts

_UNUSABLE = 0.0, math.inf
_PRECISE = 1e-10  # the accuracy of coefficients and their intervals, in log-likelihood


class Queries:
    """Takes the cheapest way that is within tol, and shares work between two updates.

    Logits are those of the second class.
    """

    def __init__(self, state: FitState) -> None:
        self._state = state
        self._last_line: tuple[bytes, tuple[float, ...]] | None = None
        self._last_pair: tuple[tuple[bytes, float], tuple[float, float]] | None = None

    def sampled_parts(
        self, packed: bytes, about: int, boundary: float, trust: bool
    ) -> Parts | None:
        """The quadratic's parts, if a sample of the rows shows them to be within tol."""
        state = self._state
        if state.fit.status["n_rows"][0] < 4 * quartic.SAMPLE or state.effort is newton.CAREFUL:
            return None
        least = 1.0 / math.sqrt(len(state.fit.theta))  # if evidence were spread evenly
        if state.parts(packed, about, boundary, trust, least)[0] == laplace.UNSURE:
            return None
        found = Quartic(*state.along_line(packed, True)).concentration()
        parts = state.parts(packed, about, boundary, trust, found)
        return None if parts[0] == laplace.UNSURE else parts

    def plausibilities(self, packed: bytes, boundary: float) -> tuple[float, float]:
        """π₊ and π₋, at the threshold whose logit is `boundary`."""
        if self._last_pair and self._last_pair[0] == (packed, boundary):
            return self._last_pair[1]
        line, tol = self._line(packed), self._state.tol
        estimates = quartic.plausibilities(line, boundary) if line else (_UNUSABLE, _UNUSABLE)
        (plus, plus_error), (minus, minus_error) = estimates
        if not plus_error <= tol:
            plus = self._profile(packed, 1.0).plausibility(boundary)
        if not minus_error <= tol:
            minus = self._profile(packed, -1.0).plausibility(-boundary)
        self._last_pair = (packed, boundary), (plus, minus)
        return plus, minus

    def logit_interval(self, packed: bytes, z: float) -> tuple[float, float]:
        """The logits at which the profile rises to z²/2.

        They are within 4·tol, so a probability is within tol, and a small one keeps its digits.
        """
        quadratic, allowed = self._state.quadratic(packed), 4.0 * self._state.tol
        reach, error = laplace.reach(quadratic, z)
        if error <= allowed:
            return quadratic[0] - reach, quadratic[0] + reach
        line = Quartic(*fields) if (fields := self._line(packed)) else None
        high, error = line.upper_bound(z) if line else _UNUSABLE
        if not error <= allowed:
            high = self._profile(packed, 1.0).upper_bound(z, HOPELESS)
        negated_low, error = line.mirrored().upper_bound(z) if line else _UNUSABLE
        if not error <= allowed:
            negated_low = self._profile(packed, -1.0).upper_bound(z, HOPELESS)
        return min(-negated_low, high), high

    def probabilities(self, packed: bytes) -> tuple[float, float]:
        """Those of both classes, at the exact best fit."""
        (x, unknown), (factor, diagonal) = self.expand(packed), self.best.covariance
        variance = np.sum((x @ factor) ** 2) + diagonal @ x**2 + unknown
        return laplace.probabilities(float(self.best.theta @ x), math.sqrt(variance))

    def contrast_interval(self, contrast: Floats, z: float) -> tuple[float, float]:
        """The values of θ·contrast at which its exact profile rises to z²/2."""
        effort = newton.Effort(_PRECISE, self._state.effort.patience)
        negated_low, high = (
            Profile(self._posterior, self.best, side, 0.0, effort).upper_bound(z)
            for side in (-contrast, contrast)
        )
        return -negated_low, high

    def searched_plausibilities(
        self, packed: bytes, boundary: float, seed: int | None
    ) -> tuple[float, float]:
        """π₊ and π₋ by CMA-ES over θ, with one more parameter for what the columns do not hold."""
        (x, unknown), posterior, mode = self.expand(packed), self._posterior, self._mode
        # Unit steps should be comparable in all directions, and never leap far in any logit.
        least = 1e-4 / (len(posterior.rows) + 1)
        shape = hessian(posterior, mode.curvature + least) + least * np.outer(x, x)
        axes = invert(shape, np.zeros(len(x), bool)).factor

        def log_posterior(z: Floats) -> float:
            return -evaluate(posterior, mode.theta + axes @ z[1:])[0] - 0.5 * z[0] ** 2

        def probability(z: Floats) -> float:
            t = x @ (mode.theta + axes @ z[1:]) + math.sqrt(unknown) * z[0]
            return sigmoid(t - boundary)[0]

        return parametric_plausibilities(
            log_posterior, probability, np.zeros(len(x) + 1), seed=seed
        )

    def expand(self, packed: bytes) -> tuple[Floats, float]:
        """A row's design vector, and the variance of its logit that no column holds."""
        x = np.empty(len(self._state.fit.theta))
        unknown, _ = expand(np.frombuffer(packed), self._state.fit.columns, x)
        return x, unknown / self._state.l2

    @functools.cached_property
    def best(self) -> newton.Mode:
        """The best fit with its true covariance, which the plausibilities can do without."""
        theta, _, covariance, _ = self._mode
        return newton.find_mode(self._posterior, theta, covariance, newton.CAREFUL)

    def _line(self, packed: bytes) -> tuple[float, ...] | None:
        if self._state.effort is newton.CAREFUL:
            return None  # one line can miss a saturated row
        if not (self._last_line and self._last_line[0] == packed):
            self._last_line = packed, self._state.along_line(packed, False)
        return self._last_line[1]

    def _profile(self, packed: bytes, sign: float) -> Profile:
        x, unknown = self.expand(packed)
        return Profile(self._posterior, self._mode, sign * x, unknown, self._state.effort)

    @functools.cached_property
    def _posterior(self) -> Posterior:
        return self._state.posterior()

    @functools.cached_property
    def _mode(self) -> newton.Mode:
        state = self._state
        return newton.find_mode(self._posterior, state.fit.theta, state.covariance, state.effort)
