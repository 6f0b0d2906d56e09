"""The answers that need the rows. They never change the fit."""

import functools
import math

import numpy as np

from online_poss._jit import Floats
from online_poss.linear import laplace, quartic
from online_poss.linear.covariance import invert
from online_poss.linear.digest import Digest, Omission
from online_poss.linear.posterior import BLOCK, Posterior, evaluate, hessian, sigmoid
from online_poss.linear.profile import CAREFUL, Effort, Mode, Profile, find_mode
from online_poss.linear.quartic import Fields, Quartic
from online_poss.linear.state import FitState
from online_poss.linear.support import HOPELESS
from online_poss.possibility.models import parametric_plausibilities
from online_poss.possibility.quadruple import Parts

_UNUSABLE = 0.0, math.inf
# Up to so many rows, the exact search spares the first answers the wait for the quartic to compile.
_FEW_ROWS = 8
_PRECISE = 1e-10  # the accuracy of coefficients and their intervals, in log-likelihood


class Queries:
    """Takes the cheapest way that is within tol, and shares work between two updates.

    Logits are those of the second class.
    """

    def __init__(self, state: FitState) -> None:
        self._state, self._posterior = state, state.posterior()
        self._whole = _Solver(state, self._posterior)
        self._short: _Solver | None = None  # of the digest
        self._last = (b"", math.nan), (0.0, 0.0)

    def sampled_parts(
        self, packed: bytes, about: int, boundary: float, trust: bool
    ) -> Parts | None:
        """Return the quadratic's parts, if a sample of the rows shows them to be within tol."""
        state, n_rows = self._state, len(self._posterior.rows)
        if n_rows < 4 * quartic.SAMPLE or state.effort is CAREFUL:
            return None
        least = 1.0 / math.sqrt(len(state.fit.theta))  # if evidence were spread evenly
        if state.parts(packed, about, boundary, trust, least)[0] == laplace.UNSURE:
            return None
        stride = n_rows * BLOCK // quartic.SAMPLE + 1
        fields, _ = quartic.along_line(state.fit, self._posterior, packed, stride)
        parts = state.parts(packed, about, boundary, trust, Quartic(*fields).concentration())
        return None if parts[0] == laplace.UNSURE else parts

    def plausibilities(self, packed: bytes, boundary: float) -> tuple[float, float]:
        """Return π₊ and π₋ at the threshold whose logit is `boundary`."""
        # A stream asks for an event's prediction and then its quadruple, which need the same pair.
        if self._last[0] != (packed, boundary):
            self._last = (packed, boundary), self._plausibilities(packed, boundary)
        return self._last[1]

    def logit_interval(self, packed: bytes, z: float) -> tuple[float, float]:
        """Return the logits at which the profile rises to z²/2.

        They are within 4·tol, so a probability is within tol, and a small one keeps its digits.
        """
        quadratic, allowed = self._state.bound(laplace.quadratic_one)(packed), 4.0 * self._state.tol
        reach, error = laplace.reach(quadratic, z)
        if error <= allowed:
            return quadratic[0] - reach, quadratic[0] + reach
        if digest := self._state.digest:
            solver, line, omission = self._through(digest, packed)
            if omission.spread * max(map(omission.of_profile, (-z, z))) <= z * allowed:
                return solver.logit_interval(packed, line, z)
        return self._whole.logit_interval(packed, self._whole.line(packed), z)

    def probabilities(self, packed: bytes) -> tuple[float, float]:
        """Return both classes' probabilities at the exact best fit."""
        x, unknown = self._state.expand(packed)
        variance = self.best.covariance.variance(x) + unknown
        return laplace.probabilities(float(self.best.theta @ x), math.sqrt(variance))

    def contrast_interval(
        self, contrast: Floats, z: float, accuracy: float = _PRECISE
    ) -> tuple[float, float]:
        """Return the values of θ·contrast at which its exact profile rises to z²/2."""
        effort = Effort(accuracy, self._state.effort.patience)
        negated_low, high = (
            Profile(self._posterior, self.best, side, 0.0, effort).upper_bound(z)
            for side in (-contrast, contrast)
        )
        return -negated_low, high

    def searched_plausibilities(
        self, packed: bytes, boundary: float, seed: int | None
    ) -> tuple[float, float]:
        """Return π₊ and π₋ by CMA-ES over θ, and one more parameter for what no column holds."""
        x, unknown = self._state.expand(packed)
        posterior, mode = self._posterior, self._whole.mode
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

    @functools.cached_property
    def best(self) -> Mode:
        """The best fit with its true covariance, which the plausibilities can do without."""
        start = self._whole.mode
        return find_mode(self._posterior, start.theta, start.covariance, CAREFUL)

    def _plausibilities(self, packed: bytes, boundary: float) -> tuple[float, float]:
        if digest := self._state.digest:
            solver, line, omission = self._through(digest, packed)
            pair = solver.plausibilities(packed, line, boundary)
            if max(map(omission.of_plausibility, pair, (1.0, -1.0))) <= self._state.tol:
                return pair
        return self._whole.plausibilities(packed, self._whole.line(packed), boundary)

    def _through(self, digest: Digest, packed: bytes) -> tuple["_Solver", Fields, Omission]:
        """Return the digest's solver, a row's line in it, and what it leaves out on that line."""
        if self._short is None:
            self._short = _Solver(self._state, digest.shorten(self._posterior))
        fit = self._state.fit
        fields, step = quartic.along_line(fit, self._short.posterior, packed, BLOCK)
        return self._short, fields, digest.omission(fit.theta, step, Quartic(*fields).spread)


class _Solver:
    """Answers from one posterior: by the quartic if that is within tol, and else by a search."""

    def __init__(self, state: FitState, posterior: Posterior) -> None:
        self._state, self.posterior = state, posterior

    @functools.cached_property
    def mode(self) -> Mode:
        """The best fit, to the accuracy that answers need."""
        state = self._state
        return find_mode(self.posterior, state.fit.theta, state.covariance, state.effort)

    def line(self, packed: bytes) -> Fields | None:
        """Return the fields of a row's `Quartic`, unless one line could miss a saturated row."""
        if self._state.effort is CAREFUL or len(self.posterior.rows) < _FEW_ROWS:
            return None
        return quartic.along_line(self._state.fit, self.posterior, packed, BLOCK)[0]

    def plausibilities(
        self, packed: bytes, line: Fields | None, boundary: float
    ) -> tuple[float, float]:
        pair = []
        for sign in (1.0, -1.0):
            pi, error = quartic.plausibility(line, boundary, sign) if line else _UNUSABLE
            if not error <= self._state.tol:
                pi = self._profile(packed, sign).plausibility(sign * boundary)
            pair.append(pi)
        return pair[0], pair[1]

    def logit_interval(self, packed: bytes, line: Fields | None, z: float) -> tuple[float, float]:
        ends = []
        for sign in (-1.0, 1.0):
            end, error = Quartic(*line).upper_bound(z, sign) if line else _UNUSABLE
            if not error <= 4.0 * self._state.tol:
                end = self._profile(packed, sign).upper_bound(z, HOPELESS)
            ends.append(sign * end)
        return min(ends), ends[1]

    def _profile(self, packed: bytes, sign: float) -> Profile:
        x, unknown = self._state.expand(packed)
        return Profile(self.posterior, self.mode, sign * x, unknown, self._state.effort)
