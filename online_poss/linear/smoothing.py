"""The state of an additive model, which chooses its curves anew each time its evidence doubles."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy.special import expit

from online_poss._jit import Floats, as_floats
from online_poss.features.schema import Schema
from online_poss.features.values import sort_key
from online_poss.linear import folding
from online_poss.linear.basis import CurvedDesign, Distribution, make_curve, terms
from online_poss.linear.columns import CURVE, NUMBER
from online_poss.linear.cosines import AMPLITUDES, MAX_TERMS, SHAPE
from online_poss.linear.posterior import Posterior
from online_poss.linear.state import FitState
from online_poss.linear.updates import LOST

# These were chosen for the coverage of intervals on synthetic shapes (benchmarks/curves.py).
_FIRST_SCALE = 1.0  # of a lone curve's prior, before any evidence; m curves get 1/√m of it each
_PULL = 0.3  # toward the other features' scales, in degrees of freedom
# A term is idle, and adds neither fit nor doubt, if its degrees of freedom are under _MOST_IDLE
# and under the share _IDLE of the model's. Idle terms at the end of a curve are dropped.
_IDLE, _MOST_IDLE = 0.005, 0.1

_WARM_UP = 16.0  # the weight at which curves are first chosen; with less they are all prior
_LEAST_WAIT = 100.0  # under a short half-life, so that choosing takes no longer than learning
_LEAST_TERMS = 4  # enough for a U or an S
# An event's cost grows with the square of the columns, so all curves share the usual number of
# them. They get more, up to the maximum, where that would leave each with too few terms.
_USUAL_COLUMNS, _MAX_COLUMNS = 160, 240
_SCALES = 1e-6, 10.0  # the least and the greatest; separable data would raise a scale without end
_ROUNDS = 15  # of MacKay's update, after which the scales move by under 1%

Distributions = dict[Hashable, Distribution]  # by the name of the number


class AdditiveState(FitState):
    """A `FitState` that also places the knots of its curves, and sets how far each may bend."""

    design: CurvedDesign
    _design_type = CurvedDesign

    def __init__(
        self, schema: Schema, l2: float, tol: float, half_life: float | None, max_size: float
    ) -> None:
        super().__init__(schema, l2, tol, half_life, max_size)
        self._status["until_smoothing"] = _WARM_UP
        self._sketches: Distributions = {}  # of the numbers in the folded rows

    def distributions(self) -> Distributions:
        """Return the distribution of each number in all the evidence, folded rows included."""
        return self._distributions(self.posterior(), slice(None))

    def refit(self) -> None:
        if self._status["until_smoothing"][0] > 0.0:
            super().refit()
        else:
            self._smooth()

    def merge(self, other: Any, flipped: bool) -> list[Hashable]:
        sketches = _pooled(*(s._distributions(s.posterior(), slice(0)) for s in (self, other)))
        self._sketches = {name: d.sketch() for name, d in sketches.items() if len(d.values)}
        refused = super().merge(other, flipped)
        if self.fit.columns["weight"][0] >= _WARM_UP:
            self._smooth()
        return refused

    def export(self) -> dict[str, Any]:
        return super().export() | {
            "curves": self.design.curves,
            "until_smoothing": self._status["until_smoothing"].item(),
            "sketches": [(name, *sketch) for name, sketch in self._sketches.items()],
        }

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        curves, columns = np.array(state["curves"], float, order="C"), self.fit.columns
        sizes = np.bincount(columns["feature"][columns["kind"] == CURVE], minlength=len(curves))
        if not (
            curves.shape[1:] == SHAPE
            and len(curves) <= len(self._schema.features)
            and np.array_equal(sizes, np.count_nonzero(curves[:, AMPLITUDES, 1:], axis=1))
        ):
            raise ValueError("the curves of the saved model do not fit its columns")
        self.design.curves = curves
        self._set_fit(self.fit.theta, self.covariance)
        self._status["until_smoothing"] = state["until_smoothing"]
        self._sketches = {name: Distribution(*as_floats(*d)) for name, *d in state["sketches"]}

    def _united(self, other: Any) -> CurvedDesign:
        """Return the columns of both models, with knots that span the values of both."""
        distributions = _pooled(self.distributions(), other.distributions())
        design: Any = super()._united(other)
        curved = self.design.spans().keys() | other.design.spans().keys()
        curves = self._candidates(design, {n: distributions[n] for n in curved})
        return design.with_curves(curves)

    def _width(self) -> int:
        """Return the length of a stored row while its curves are chosen, when it is longest."""
        in_use = np.count_nonzero(self.design.columns["kind"] == CURVE)
        return self.design.width + max(self._room(self.design) - int(in_use), 0)

    def _fold(self, posterior: Posterior, which: np.ndarray) -> None:
        if which.any():
            folded = self._distributions(posterior, which)
            self._sketches = {name: d.sketch() for name, d in folded.items() if len(d.values)}
        super()._fold(posterior, which)

    def _distributions(self, posterior: Posterior, which: Any) -> Distributions:
        """Return the distribution of each number in some of the rows, and in the folded ones."""
        values = self.design.read_back(posterior.rows)
        weights, found = posterior.scale * posterior.weights.sum(axis=1), {}
        for name, j in self.design.numbers().items():
            found[name] = Distribution.of(values[which, j], weights[which])
            if sketch := self._sketches.get(name):
                total = self.fit.columns["weight"][self.design.places[NUMBER, name, None]]
                folded = total - weights[~np.isnan(values[:, j])].sum()
                found[name] = found[name].pooled(Distribution(sketch[0], folded * sketch[1]))
        return found

    def _smooth(self) -> None:
        """Fit generous curves on new knots, and then shrink each to what the evidence supports."""
        weight = float(self.fit.columns["weight"][0])
        self._status["until_smoothing"] = max(weight, _LEAST_WAIT if self._half_life else _WARM_UP)
        if not self._status["prior_shift"][0] < LOST:
            super().refit()
        self._bend(curves := self._candidates(self.design, self.distributions()))
        if curves:
            self._bend(self._shrunk())

    def _bend(self, curves: dict[Hashable, Floats]) -> None:
        design = self.design.with_curves(curves)
        self._move_to(design, start=self.design.transfer(design) @ self.fit.theta)

    def _room(self, design: CurvedDesign) -> int:
        """Return how many columns the curves may have. They leave room for later features."""
        kinds = design.columns["kind"]
        numbers = np.sum(kinds == NUMBER)
        free = self.max_columns - np.sum(kinds != CURVE) - numbers
        wanted = np.clip(_USUAL_COLUMNS, _LEAST_TERMS * numbers, MAX_TERMS * numbers)
        return int(max(min(wanted, _MAX_COLUMNS, free // 2), 0))

    def _candidates(
        self, design: CurvedDesign, distributions: Distributions
    ) -> dict[Hashable, Floats]:
        """Return a curve for each feature that can have one, or for those that score best."""
        weight, room = max(design.columns["weight"][0], 1.0), self._room(design)
        names = sorted(distributions.keys() & design.numbers().keys(), key=sort_key)
        trials = {n: make_curve(distributions[n], _LEAST_TERMS, _FIRST_SCALE, 1.0) for n in names}
        names = [name for name in names if trials[name] is not None]
        if len(names) * _LEAST_TERMS > room:
            scores = self._scores(trials)
            names = sorted(names, key=lambda name: -scores.get(name, 0.0))[: room // _LEAST_TERMS]
        wanted = min(max(round(2 * math.log2(weight)) - 2, _LEAST_TERMS), MAX_TERMS)
        curves: dict[Hashable, Any] = {}
        for name in names:
            old = design.curve(name)
            scale = _FIRST_SCALE / math.sqrt(len(names)) if old is None else old[AMPLITUDES, 0]
            n_terms = min(wanted, room // len(names))
            curves[name] = make_curve(distributions[name], n_terms, scale, self.l2)
        return curves

    def _scores(self, trials: dict[Hashable, Floats | None]) -> dict[Hashable, float]:
        """Return the score statistic of each trial curve against its feature's straight line."""
        posterior, spans, columns = self.posterior(), self.design.spans(), self.fit.columns
        rows, (zeros, ones) = posterior.rows, posterior.scale * posterior.weights.T
        p = expit(folding.logits(posterior, self.fit.theta, self.covariance)[0])
        values = self.design.read_back(rows)
        residuals, curvature, scores = ones - (zeros + ones) * p, (zeros + ones) * p * (1 - p), {}
        for name, j in self.design.numbers().items():
            if (trial := trials.get(name)) is None:
                continue
            span, line = spans.get(name, slice(0)), columns[self.design.places[NUMBER, name, None]]
            # What its present curve explains counts for a feature too.
            partial = residuals + curvature * (
                rows[:, columns["slot"][span]] @ self.fit.theta[span]
            )
            standard = (rows[:, line.slot] - line.average) / math.sqrt(line.variance or 1.0)
            basis = np.column_stack([np.ones(len(rows)), standard, terms(values[:, j], trial)])
            basis[np.isnan(values[:, j])] = 0.0
            lower = np.linalg.cholesky((basis.T * curvature) @ basis + np.eye(basis.shape[1]))
            scores[name] = float(np.sum(np.linalg.solve(lower, partial @ basis)[2:] ** 2))
        return scores

    def _shrunk(self) -> dict[Hashable, Floats]:
        """Return the curves at the scales of greatest evidence, by MacKay's update.

        The fit stands for a Gaussian likelihood. Each scale is drawn toward the geometric mean of
        all of them and the first scale.
        """
        spans, chosen = self.design.spans(), self.fit.columns["kind"] == CURVE
        curves: dict[Hashable, Any] = {name: np.array(self.design.curve(name)) for name in spans}
        owner = np.repeat(range(len(spans)), [span.stop - span.start for span in spans.values()])
        # In these units the present prior is a standard Gaussian.
        factor = math.sqrt(self.l2) * self.fit.factor[chosen]
        moments = np.column_stack([factor @ factor.T, math.sqrt(self.l2) * self.fit.theta[chosen]])
        variances = present = np.array([curve[AMPLITUDES, 0] ** 2 for curve in curves.values()])
        for _ in range(_ROUNDS):
            precision = (present / variances)[owner]
            moved = np.linalg.solve(np.eye(len(owner)) + moments[:, :-1] * (precision - 1), moments)
            freedom = np.clip(1.0 - moved.diagonal() * precision, 0.0, 1.0)
            common = np.exp(np.log([*variances, _FIRST_SCALE**2 / len(spans)]).mean())
            squares = present * np.bincount(owner, moved[:, -1] ** 2)
            variances = (squares + _PULL * common) / (np.bincount(owner, freedom) + _PULL)
            variances = variances.clip(*np.square(_SCALES))
        idle = min(_IDLE * (np.sum(~chosen) + freedom.sum()), _MOST_IDLE)
        for i, curve in enumerate(curves.values()):
            curve[AMPLITUDES] *= math.sqrt(variances[i] / present[i])
            n_terms = len(np.trim_zeros(freedom[owner == i] >= idle, "b"))
            curve[AMPLITUDES, 1 + n_terms :] = 0.0
        return curves


def _pooled(first: Distributions, second: Distributions) -> Distributions:
    return first | {n: first[n].pooled(d) if n in first else d for n, d in second.items()}
