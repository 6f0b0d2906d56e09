"""The answers that need the rows. They never change the evidence."""

import functools
import math

import numpy as np

from online_poss._jit import Floats, direct
from online_poss.linear import newton, shortcuts
from online_poss.linear.algebra import dot, inverse_factor, times
from online_poss.linear.columns import expand
from online_poss.linear.evidence import Evidence
from online_poss.linear.posterior import Posterior, chances, evaluate, hessian
from online_poss.linear.updates import posterior_of
from online_poss.possibility.models import parametric_plausibilities

_along_line = direct(shortcuts.along_line)


class Queries:
    """Shares work among the queries between two updates."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._last: tuple[bytes, tuple[float, float]] | None = None

    def plausibilities(self, packed: bytes) -> tuple[float, float]:
        """π₊ and π₋ within tol: from one pass if that will do, else from the exact profile."""
        if (last := self._last) and last[0] == packed:
            return last[1]
        evidence = self._evidence
        if evidence.effort is newton.CAREFUL:
            estimates = (0.0, math.inf), (0.0, math.inf)  # one line can miss a saturated row
        else:
            estimates = _along_line(packed, *evidence.arrays())
        (plus, plus_error), (minus, minus_error) = estimates
        if not plus_error <= evidence.tol:
            plus = self._exact(packed, 1.0)
        if not minus_error <= evidence.tol:
            minus = self._exact(packed, -1.0)
        self._last = packed, (plus, minus)
        return plus, minus

    def logit(self, packed: bytes) -> float:
        """The moderated logit at the exact best fit."""
        x, unknown = self._expand(packed)
        whitened, theta = times(self._polished.factor, x), self._polished.theta
        return shortcuts.moderated(dot(theta, x), dot(whitened, whitened) + unknown)

    def searched_plausibilities(self, packed: bytes, seed: int | None) -> tuple[float, float]:
        """π₊ and π₋ by CMA-ES over θ, with one more parameter for what the columns do not hold."""
        x, unknown = self._expand(packed)
        # Unit steps should be comparable in all directions, and never leap far in any logit.
        rows = np.vstack([self._posterior.rows, x])
        shape = hessian(self._posterior, self._mode.curvature) + 1e-4 * rows.T @ rows / len(rows)
        axes = inverse_factor(shape).T

        def log_posterior(z: Floats) -> float:
            theta = self._mode.theta + axes @ z[1:]
            return -evaluate(self._posterior, theta)[0] - 0.5 * z[0] ** 2

        def probability(z: Floats) -> float:
            return chances(x @ (self._mode.theta + axes @ z[1:]) + math.sqrt(unknown) * z[0])[0]

        return parametric_plausibilities(
            log_posterior, probability, np.zeros(len(x) + 1), seed=seed
        )

    def _exact(self, packed: bytes, sign: float) -> float:
        (x, unknown), effort = self._expand(packed), self._evidence.effort
        return newton.plausibility(self._posterior, self._mode, sign * x, unknown, effort)

    @functools.cached_property
    def _posterior(self) -> Posterior:
        return posterior_of(*self._evidence.arrays())

    @functools.cached_property
    def _mode(self) -> newton.Mode:
        _, _, theta, factor = self._evidence.fit
        return newton.find_mode(self._posterior, theta, factor, self._evidence.effort)

    @functools.cached_property
    def _polished(self) -> newton.Mode:
        """The best fit with its true covariance, which the plausibilities can do without."""
        theta, _, factor, _ = self._mode
        return newton.find_mode(self._posterior, theta, factor, newton.CAREFUL)

    def _expand(self, packed: bytes) -> tuple[Floats, float]:
        values = np.frombuffer(packed).copy()  # a read-only one would compile `expand` again
        x, novelty, _ = expand(values, self._evidence.fit.columns)
        return x, novelty / self._evidence.l2
