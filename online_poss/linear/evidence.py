"""All that a logistic model knows: stored rows, folded rows, and the fit to both."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from online_poss._jit import Floats, Ints, as_floats
from online_poss.features.schema import MIB, Schema
from online_poss.linear import updates
from online_poss.linear.algebra import inverse_factor
from online_poss.linear.columns import CATEGORY, COLUMN, INTERCEPT_PRIOR, NUMBER
from online_poss.linear.design import Design, off_centre
from online_poss.linear.newton import CAREFUL, Effort, find_mode
from online_poss.linear.posterior import Posterior, evaluate, hessian
from online_poss.linear.updates import LOST, STATUS, Fit, Store, posterior_of

_LEAST_L2 = 1e-12  # stands in for 0, so that separable data have a best fit to measure from
_LEAST_TOL = 1e-9


class Evidence:
    """Keeps the arrays of the kernels, and does what they ask for between events."""

    def __init__(
        self, schema: Schema, l2: float, tol: float, half_life: float | None, max_size: float
    ) -> None:
        # Under a weak prior rows saturate, and local curvature says less about what lies beyond.
        is_weak = l2 < 0.1
        self.l2, self.tol = max(l2, _LEAST_L2), max(tol / 10 if is_weak else tol, _LEAST_TOL)
        self.effort = CAREFUL if is_weak else Effort(self.tol / 10, 12)
        self._schema, self._half_life, self._max_bytes = schema, half_life, max_size * MIB
        # The covariance and the folded term may take two thirds of the memory.
        self.max_columns = max(int(math.sqrt(0.67 * self._max_bytes / 16)), 32)
        status = np.zeros(1, STATUS)
        status["l2"], status["tol"], status["gain"] = self.l2, self.tol, 1.0
        status["decay"] = max(0.5 ** (1 / half_life), 1e-30) if half_life else 1.0
        self.design = Design(schema, np.zeros(1, COLUMN))
        factor = np.full((1, 1), 1 / math.sqrt(INTERCEPT_PRIOR * self.l2))
        self.fit = Fit(status, self.design.columns, np.zeros(1), factor)
        self.store = Store(np.zeros((0, 1)), np.zeros((0, 2)), np.zeros(1, np.int64))
        self._folded, self._folded_pull = np.zeros((1, 1)), np.zeros(1)

    def arrays(self) -> tuple[Fit, Store, Floats, Floats]:
        """What `posterior_of` takes."""
        return self.fit, self.store, self._folded, self._folded_pull

    def make_columns(self, values: Floats) -> list[Hashable]:
        """Let the columns store this row; name the features that the limit leaves out."""
        design = Design(self._schema, self.fit.columns)
        design.drop_identifiers()
        design.make_room(values, self.max_columns)
        if len(self._stored()[0]) or self._folded.any():
            design.flag_late_features(self.design)
        if design.columns.tobytes() != self.fit.columns.tobytes():
            self._move_to(design)
        return design.refused

    def make_room(self) -> None:
        """Let the store take one more row."""
        if len(self.store.rows) >= self._max_rows():
            self.refit()
        self._stock(*self._stored())

    def refit(self) -> None:
        """Find the exact best fit, starting from the last one."""
        if off_centre(self.fit.columns).any():
            design = Design(self._schema, self.fit.columns)
            design.recentre()
            self._move_to(design)
        else:
            self._solve()

    def merge(self, other: "Evidence", flipped: bool) -> list[Hashable]:
        """Pool another model's evidence with this; `flipped` if it numbers the labels otherwise."""
        design = Design(self._schema, self.fit.columns)
        design.unite(other.design, self.max_columns)
        for side in (self, other):
            if side.fit.status["events"][0] or side.fit.status["information"][0]:
                design.flag_late_features(side.design)
        design.drop_identifiers()
        transfer = design.transfer(other.design)
        self._move_to(design)
        scale = float(self.fit.status["gain"][0] / other.fit.status["gain"][0])
        self._folded += scale * _sandwich(transfer, other._folded)
        self._folded_pull += (-scale if flipped else scale) * (other._folded_pull @ transfer)
        (rows, weights), (their_rows, their_weights) = self._stored(), other._stored()
        their_weights = scale * (their_weights[:, ::-1] if flipped else their_weights)
        self._collapse(
            np.vstack([rows, their_rows @ transfer]), np.vstack([weights, their_weights])
        )
        self._solve(CAREFUL)
        self._stock(*self._stored())
        return design.refused

    def export(self) -> dict[str, Any]:
        rows, weights = self._stored()
        return {
            "status": _fields(self.fit.status),
            "columns": _fields(self.fit.columns),
            "theta": self.fit.theta,
            "factor": self.fit.factor,
            "rows": rows,
            "weights": weights,
            "folded": self._folded,
            "folded_pull": self._folded_pull,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.design = Design(self._schema, _records(state["columns"], COLUMN))
        theta, factor = _copy(state["theta"]), _copy(state["factor"])
        self.fit = Fit(_records(state["status"], STATUS), self.design.columns, theta, factor)
        self._folded, self._folded_pull = _copy(state["folded"]), _copy(state["folded_pull"])
        self._collapse(state["rows"], state["weights"])

    def _stored(self) -> tuple[Floats, Floats]:
        n_rows = self.fit.status["n_rows"][0]
        return self.store.rows[:n_rows], self.store.weights[:n_rows]

    def _max_rows(self) -> int:
        """Rows take under half the memory, since they are held twice while they are moved."""
        size = len(self.fit.columns)
        room = max(0.45 * self._max_bytes - 16 * size**2, 0.07 * self._max_bytes)
        return max(int(room / (8 * size + 48)), 16)

    def _collapse(self, rows: Floats, weights: Floats, capacity: int = 0) -> None:
        capacity = max(capacity, len(rows))
        slots = np.zeros(1 << (2 * capacity).bit_length(), np.int64)
        self.store = Store(np.zeros((capacity, rows.shape[1])), np.zeros((capacity, 2)), slots)
        self.fit.status["n_rows"] = updates.fill(self.store, *as_floats(rows, weights))

    def _stock(self, rows: Floats, weights: Floats) -> None:
        """Store these rows with room for more, after condensing the oldest if they are too many."""
        most = self._max_rows()
        if len(rows) >= most and _is_lopsided(weights):
            cut = len(rows) - most // 4
            picked, shares = _sample(weights[:cut], most // 8)
            rows, weights = (
                np.vstack([rows[picked], rows[cut:]]),
                np.vstack([shares, weights[cut:]]),
            )
        elif len(rows) >= most:
            cut = len(rows) - most // 2
            self._fold(rows[:cut], weights[:cut])
            rows, weights = rows[cut:], weights[cut:]
        self._collapse(rows, weights, min(2 * len(rows) + 32, most))

    def _fold(self, rows: Floats, weights: Floats) -> None:
        """Replace rows by the quadratic that matches their loss at the present fit."""
        theta = self.fit.theta
        part = Posterior(rows, weights, 1.0, np.zeros_like(self._folded), np.zeros_like(theta))
        _, gradient, curvature = evaluate(part, theta)
        precision = hessian(part, curvature)
        self._folded += precision
        self._folded_pull += precision @ theta - gradient

    def _move_to(self, design: Design) -> None:
        """Restate the evidence in other columns."""
        old, (status, _, old_theta, old_factor) = self.design, self.fit
        transfer, size = design.transfer(old), len(design.columns)
        rows, weights = self._stored()
        self._folded = _sandwich(transfer, self._folded)
        self._folded_pull = self._folded_pull @ transfer
        self.design = design
        self.fit = Fit(status, design.columns, np.zeros(size), np.eye(size) / math.sqrt(self.l2))
        self._collapse(rows @ transfer + 0.0, weights, min(len(self.store.rows), self._max_rows()))
        if not design.only_extends(old):
            self._solve(CAREFUL)
        else:
            kept = len(old_theta)
            self.fit.theta[:kept], self.fit.factor[:kept, :kept] = old_theta, old_factor
            # A new indicator that no stored row has is known exactly: it has only its prior.
            varied = design.columns["unit"][:kept] != old.columns["unit"]
            if varied.any() or (design.columns["kind"][kept:] != CATEGORY).any():
                status["travel"] = math.inf
        if len(rows) > self._max_rows():
            self._solve()
            self._stock(*self._stored())

    def _solve(self, effort: Effort | None = None) -> None:
        status, _, theta, factor = self.fit
        if (gain := status["gain"][0]) != 1.0:
            for weighted in (self._stored()[1], self._folded, self._folded_pull):
                weighted /= gain
            status["gain"] = 1.0
        posterior = posterior_of(*self.arrays())
        effort = effort or self.effort
        if not status["prior_shift"][0] < LOST:
            theta[:], effort = 0.0, CAREFUL
        mode = find_mode(posterior, theta, factor, effort)
        theta[:] = mode.theta
        factor[:] = (
            inverse_factor(hessian(posterior, mode.curvature))
            if effort.patience > 1
            else mode.factor
        )
        status["information"] = mode.curvature.sum() + self._folded[0, 0]
        self._anchor(posterior.precision - self._folded)
        if self._half_life:
            self._fold_faded(self._half_life)

    def _anchor(self, prior: Floats) -> None:
        """Start counting afresh how stale the fit is."""
        status, columns, theta, factor = self.fit
        status["events"] = status["travel"] = status["prior_shift"] = 0
        columns["fitted"] = theta
        columns["fitted_average"], columns["fitted_variance"] = (
            columns["average"],
            columns["variance"],
        )
        error = np.sqrt(np.einsum("ij,ij->j", factor, factor))
        reach = self.l2 * (np.abs(theta) + error) * (columns["kind"] == NUMBER)
        columns["variance_pull"] = reach * error
        absence = columns["absence"]
        columns["average_pull"] = reach * error[absence] * np.where(absence, 1.0, INTERCEPT_PRIOR)
        if self._half_life:
            share = min(float(prior.diagonal() @ error**2), 1.0)
            status["gain_pull"] = share + np.linalg.norm(factor @ (prior @ theta))

    def _fold_faded(self, half_life: float) -> None:
        """Rows that have all but faded are not worth a pass."""
        rows, weights = self._stored()
        faded = weights.sum(axis=1) < 0.1 * self.tol * min(self.l2, 1.0) / half_life
        if faded.sum() > len(rows) / 8:
            self._fold(rows[faded], weights[faded])
            self._stock(rows[~faded], weights[~faded])


def _is_lopsided(weights: Floats) -> bool:
    """Whether the older and the newer rows differ grossly in their labels, or either has but one.

    The fit is then far from where it will end, and a quadratic taken here would mislead.
    """
    older, newer = (half.sum(axis=0) for half in np.array_split(weights, 2))
    if not (older.all() and newer.all()):
        return True
    return abs(math.log(older[1] / older[0] * newer[0] / newer[1])) > 1.5


def _sample(weights: Floats, size: int) -> tuple[Ints, Floats]:
    """A systematic sample of `size` rows for each label, reweighted to keep each label's total."""
    picked, shares = [], []
    for label, total in enumerate(weights.sum(axis=0)):
        if total:
            marks = (np.arange(size) + 0.5) * total / size
            picked.append(np.searchsorted(weights[:, label].cumsum(), marks))
            shares.append(np.outer(np.full(size, total / size), np.arange(2) == label))
    return np.concatenate(picked), np.vstack(shares)


def _sandwich(transfer: Any, matrix: Floats) -> Floats:
    return np.ascontiguousarray((matrix @ transfer).T @ transfer)


def _copy(array: Floats) -> Floats:
    return np.array(array, dtype=float, order="C")


def _fields(records: np.ndarray) -> dict[str, np.ndarray]:
    return {name: records[name].copy() for name in records.dtype.names or ()}


def _records(fields: dict[str, np.ndarray], dtype: np.dtype) -> np.ndarray:
    records = np.zeros(len(next(iter(fields.values()))), dtype)
    for name in dtype.names or ():
        records[name] = fields[name]
    return records
