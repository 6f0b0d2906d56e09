"""All that a logistic model knows: stored rows, folded rows, and the fit to both."""

import functools
import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from online_poss._jit import Floats, as_floats, bind, binder
from online_poss.features.schema import MIB, Schema
from online_poss.linear import folding, laplace, updates
from online_poss.linear.columns import (
    CATEGORY,
    COLUMN,
    INTERCEPT_PRIOR,
    NUMBER,
    design_vector,
    prior_precision,
)
from online_poss.linear.covariance import Covariance, invert
from online_poss.linear.design import Design, off_centre
from online_poss.linear.digest import Digest, pays
from online_poss.linear.posterior import Posterior, hessian
from online_poss.linear.profile import CAREFUL, Effort, find_mode
from online_poss.linear.updates import LOST, STATUS, Fit, Store
from online_poss.possibility.quadruple import Parts

_LEAST_L2 = 1e-12  # stands in for 0, so that separable data have a best fit to measure from
_LEAST_TOL = 1e-9
_LEAST_DIGEST_TOL = 1e-3  # a digest's answers seldom meet a smaller tol

# The fields that are not saved, since they follow from the options, the columns and the rows.
_SAVED_STATUS = [
    name
    for name in STATUS.names or ()
    if name not in {"l2", "tol", "decay", "n_rows", "until_smoothing"}
]
_SAVED_COLUMNS = [name for name in COLUMN.names or () if name not in {"slot", "listed"}]


class FitState:
    """Keeps the arrays of the kernels, and does what they ask for between events."""

    _design_type = Design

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
        self._status = status = np.zeros(1, STATUS)
        status["l2"], status["tol"], status["inflation"] = self.l2, self.tol, 1.0
        status["until_smoothing"] = math.inf
        status["decay"] = max(0.5 ** (1 / half_life), 1e-30) if half_life else 1.0
        self.design = self._design_type(schema, np.zeros(1, COLUMN))
        factor = np.full((1, 1), 1 / math.sqrt(INTERCEPT_PRIOR * self.l2))
        self._set_fit(np.zeros(1), Covariance(factor, np.zeros(1)))
        self.store = Store(np.zeros((0, 1)), np.zeros((0, 2)), np.zeros(1, np.int64))
        self._folded, self._folded_pull = np.zeros((0, 0)), np.zeros(1)
        self._settled = np.zeros((0, 2))  # the rows' weights at the last refit

    @functools.cached_property
    def learn(self) -> Callable[..., int]:
        """`updates.learn_one`, for the present arrays."""
        return bind(updates.learn_one, (self.fit, self.store))

    @functools.cached_property
    def parts(self) -> Callable[..., Parts]:
        """`laplace.parts_one`, for the present arrays."""
        return bind(laplace.parts_one, (self.fit, self.store))

    @functools.cached_property
    def bound(self) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        """A function that binds a kernel to the present arrays."""
        return binder((self.fit, self.store))

    @functools.cached_property
    def digest(self) -> Digest | None:
        """The digest of the rows as of the last refit, unless it would save little or miss tol."""
        if self.effort is CAREFUL or self.tol < _LEAST_DIGEST_TOL:
            return None
        if not pays(self._settled, self.design.width, len(self.fit.theta)):
            return None
        return Digest(self.posterior(), self._settled, self.design.widest)

    @property
    def covariance(self) -> Covariance:
        """Σ, as the updates since the last refit have left it."""
        return Covariance(self.fit.factor, self.fit.diagonal)

    def posterior(self) -> Posterior:
        """Return the exact posterior. It shares the rows, so it lasts until the next change."""
        dense, scale = self.design.dense, 1.0 / float(self._status["inflation"][0])
        folded = self._folded, self._folded_pull
        return Posterior(*self.stored(), dense, scale, *folded, self.fit.columns, self.l2)

    def expand(self, packed: bytes) -> tuple[Floats, float]:
        """Return a row's design vector, and the variance of its logit that no column holds."""
        x, fit = np.empty(len(self.fit.theta)), self.fit
        return x, design_vector(np.frombuffer(packed), fit.columns, fit.curves, x) / self.l2

    def stored(self) -> tuple[Floats, Floats]:
        """Return the rows that are kept, and their weights with each label."""
        n_rows = self._status["n_rows"][0]
        return self.store.rows[:n_rows], self.store.weights[:n_rows]

    def make_columns(self, values: Floats) -> list[Hashable]:
        """Add the columns that a row needs, and return the features that the limit leaves out."""
        design = self.design.draft()
        design.drop_identifiers()
        design.make_room(values, self.max_columns)
        if self._has_learned():
            design.flag_late_features(self.design)
        if design.columns.tobytes() != self.fit.columns.tobytes():
            self._move_to(design)
        elif self.fit.ranges is not self._schema.ranges.table:
            self._set_fit(self.fit.theta, self.covariance)
        return design.refused

    def make_room(self) -> None:
        """Make room in the store for one more row, by growing it or by condensing its rows."""
        if len(self.store.rows) >= self._max_rows():
            self.refit()
        self._stock(*self.stored(), in_order=True)

    def refit(self) -> None:
        """Find the exact best fit, starting from the last one."""
        if off_centre(self.fit.columns).any():
            design = self.design.draft()
            design.recentre()
            self._move_to(design)
        else:
            self._solve()

    def merge(self, other: "FitState", flipped: bool) -> list[Hashable]:
        """Pool another model's evidence with this; `flipped` if it numbers the labels otherwise."""
        self._move_to(design := self._united(other))
        scale = float(self._status["inflation"][0] / other._status["inflation"][0])
        if len(other._folded):
            transfer = design.transfer(other.design)
            pull = (-scale if flipped else scale) * (other._folded_pull @ transfer)
            self._add_folded(scale * _sandwich(transfer, other._folded), pull)
        (rows, weights), (their_rows, their_weights) = self.stored(), other.stored()
        their_rows = design.restate(other.design, their_rows)
        their_weights = scale * (their_weights[:, ::-1] if flipped else their_weights)
        self._collapse(np.vstack([rows, their_rows]), np.vstack([weights, their_weights]))
        self._solve(CAREFUL)
        self._stock(*self.stored())
        return design.refused

    def export(self) -> dict[str, Any]:
        rows, weights = self.stored()
        return {
            "status": {field: self._status[field].item() for field in _SAVED_STATUS},
            "columns": {field: self.fit.columns[field] for field in _SAVED_COLUMNS},
            "theta": self.fit.theta,
            "factor": self.fit.factor,
            "diagonal": self.fit.diagonal,
            "rows": rows,
            "weights": weights,
            "settled": self._settled,
            "folded": self._folded,
            "folded_pull": self._folded_pull,
        }

    def restore(self, state: dict[str, Any]) -> None:
        columns = np.zeros(len(state["theta"]), COLUMN)
        for field in _SAVED_COLUMNS:
            columns[field] = state["columns"][field]
        for field in _SAVED_STATUS:
            self._status[field] = state["status"][field]
        self.design = self._design_type(self._schema, columns)
        covariance = Covariance(_copy(state["factor"]), _copy(state["diagonal"]))
        self._set_fit(_copy(state["theta"]), covariance)
        self._folded, self._folded_pull = _copy(state["folded"]), _copy(state["folded_pull"])
        self._check_shapes(state["rows"], state["weights"], state["settled"])
        self._collapse(state["rows"], state["weights"])
        self._settled = _copy(state["settled"])

    def rebuild_ranges(self) -> None:
        """Show the stored rows to a schema that has no ranges yet."""
        rows, weights = self.stored()
        totals = weights.sum(axis=1) / self._status["inflation"][0]
        self._schema.ranges.observe_many(self.design.read_back(rows), totals, quietly=True)

    def _check_shapes(self, rows: Floats, weights: Floats, settled: Floats) -> None:
        """Refuse arrays from a file that do not fit together, since kernels check no bounds."""
        size, columns = len(self.fit.theta), self.fit.columns
        indices = rows[:, len(self.design.dense) :], columns["absence"]
        if not (
            len(self.fit.factor) == len(self.fit.diagonal) == len(self._folded_pull) == size
            and self._folded.shape in ((0, 0), (size, size))
            and (rows.shape[1], *weights.shape) == (self.design.width, len(rows), 2)
            and settled.shape == weights[: len(settled)].shape
            and all(np.all((index >= 0) & (index < size)) for index in indices)
        ):
            raise ValueError("the arrays of the saved LogisticRegression do not fit together")

    def _united(self, other: "FitState") -> Design:
        """Return a draft that has the columns of both models."""
        design = self.design.draft()
        design.unite(other.design, self.max_columns)
        for side in (self, other):
            if side._has_learned():
                design.flag_late_features(side.design)
        design.drop_identifiers()
        return design

    def _width(self) -> int:
        """Return the length of a stored row for which to plan the memory."""
        return self.design.width

    def _has_learned(self) -> bool:
        return bool(self._status["n_rows"][0] or len(self._folded))

    def _set_fit(self, theta: Floats, covariance: Covariance) -> None:
        ranges, scratch = self._schema.ranges.table, np.zeros((3, len(theta)))
        self.fit = Fit(
            self._status,
            self.design.columns,
            self.design.curves,
            theta,
            *covariance,
            ranges,
            scratch,
        )
        self._unbind()

    def _unbind(self) -> None:
        for name in ("learn", "parts", "bound", "digest"):
            self.__dict__.pop(name, None)

    def _max_rows(self) -> int:
        """Return how many rows fit in just under half the memory: a move holds them twice."""
        room = max(0.45 * self._max_bytes - 16 * len(self.fit.columns) ** 2, 0.07 * self._max_bytes)
        return max(int(room / (8 * self._width() + 48)), 16)

    def _collapse(self, rows: Floats, weights: Floats, capacity: int = 0) -> None:
        """Put these rows in a new store, in which equal ones become one."""
        capacity = max(capacity, len(rows))
        slots = np.zeros(1 << (2 * capacity).bit_length(), np.int64)
        self.store = Store(np.zeros((capacity, rows.shape[1])), np.zeros((capacity, 2)), slots)
        before = self._status["n_rows"][0]
        self._status["n_rows"] = updates.fill(self.store, *as_floats(rows, weights))
        if self._status["n_rows"][0] != before:  # the rows have new numbers
            self._settled = self.stored()[1].copy()
        self._unbind()

    def _stock(self, rows: Floats, weights: Floats, in_order: bool = False) -> None:
        """Store these rows with room for more, after condensing them if they are too many.

        They are `in_order` if their newer half is as it came from one stream.
        """
        most = self._max_rows()
        if len(rows) >= most:
            part = self.posterior()._replace(rows=rows, weights=weights)
            unsettled = in_order and folding.is_lopsided(weights[len(rows) // 2 :])
            fit = self.fit.theta, self.covariance
            kept, weights, folded = folding.condense(part, *fit, most // 2, unsettled)
            self._fold(part, folded)
            rows = rows[kept]
        self._collapse(rows, weights, min(2 * len(rows) + 32, most))

    def _fold(self, posterior: Posterior, which: np.ndarray) -> None:
        if which.any():
            part = posterior._replace(rows=posterior.rows[which], weights=posterior.weights[which])
            self._add_folded(*folding.quadratic(part, self.fit.theta))

    def _add_folded(self, precision: Floats, pull: Floats) -> None:
        if len(self._folded):
            precision += self._folded
        self._folded = precision
        self._folded_pull += pull
        self._unbind()

    def _move_to(self, design: Design, start: Floats | None = None) -> None:
        """Restate the evidence in other columns, where the fit may be known to lie near `start`."""
        design.lay_out()
        old, (rows, weights), size = self.design, self.stored(), len(design.columns)
        extends, added = design.only_extends(old), size - len(old.columns)
        # New categories of a feature that has many change no row.
        rows_stay = extends and (design.width, len(design.dense)) == (old.width, len(old.dense))
        if rows_stay:
            self._folded = np.pad(self._folded, (0, added if len(self._folded) else 0))
            self._folded_pull = np.append(self._folded_pull, np.zeros(added))
        else:
            rows, pull = design.restate(old, rows), np.zeros(size)
            if len(self._folded):
                transfer = design.transfer(old)
                self._folded, pull = _sandwich(transfer, self._folded), self._folded_pull @ transfer
            self._folded_pull = pull
        self.design = design
        if extends:
            self._extend_fit(old)
        else:
            theta = np.zeros(size) if start is None else start
            self._set_fit(theta, invert(self.l2 * np.eye(size), design.widest))
        if not rows_stay or len(self.store.rows) > self._max_rows():
            self._collapse(rows, weights, min(len(rows) * 9 // 8 + 32, self._max_rows()))
        if not extends:
            self._solve(CAREFUL if start is None else self.effort._replace(afresh=True))
        if len(rows) > self._max_rows():
            self._solve()
            self._stock(*self.stored())

    def _extend_fit(self, old: Design) -> None:
        """Give the new columns their prior."""
        columns, (old_factor, old_diagonal) = self.design.columns, self.covariance
        kept, rank = old_factor.shape
        is_category = columns["kind"][kept:] == CATEGORY
        absorbed_feature = columns["feature"][old_diagonal.argmax()] if old_diagonal.any() else -1
        absorbed = is_category & (columns["feature"][kept:] == absorbed_feature)
        core = kept + np.flatnonzero(~absorbed)
        factor = np.zeros((len(columns), rank + len(core)))
        factor[:kept, :rank] = old_factor
        factor[core, np.arange(rank, rank + len(core))] = 1 / math.sqrt(self.l2)
        covariance = Covariance(factor, np.append(old_diagonal, absorbed / self.l2))
        self._set_fit(np.append(self.fit.theta, np.zeros(len(absorbed))), covariance)
        # That is exact for a category that no stored row has, and for nothing else.
        if (columns["unit"][:kept] != old.columns["unit"]).any() or not is_category.all():
            self._status["travel"] = math.inf

    def _solve(self, effort: Effort | None = None) -> None:
        status, theta = self._status, self.fit.theta
        if (inflation := status["inflation"][0]) != 1.0:
            for weighted in (self.stored()[1], self._folded, self._folded_pull):
                weighted /= inflation
            status["inflation"] = 1.0
        posterior, effort = self.posterior(), effort or self.effort
        if not status["prior_shift"][0] < LOST:
            theta[:], effort = 0.0, CAREFUL
        mode = find_mode(posterior, theta, self.covariance, effort)
        theta[:] = mode.theta
        covariance = invert(hessian(posterior, mode.curvature), self.design.widest)
        if covariance.factor.shape == self.fit.factor.shape:
            self.fit.factor[:], self.fit.diagonal[:] = covariance
        else:
            self._set_fit(theta, covariance)
        status["information"] = mode.curvature.sum() + self._folded[:1, :1].sum()
        self._anchor()
        if self._half_life:
            self._fold_faded(self._half_life)

    def _anchor(self) -> None:
        """Record the fit just found, from which later updates measure how stale it has become."""
        status, columns, _, theta, factor, diagonal, _, _ = self.fit
        status["events"] = status["travel"] = status["prior_shift"] = 0
        self._settled = self.stored()[1].copy()
        vars(self).pop("digest", None)
        columns["fitted"] = theta
        columns["fitted_average"] = columns["average"]
        columns["fitted_variance"] = columns["variance"]
        error = np.sqrt(np.einsum("ij,ij->i", factor, factor) + diagonal)
        reach = self.l2 * (np.abs(theta) + error) * (columns["kind"] == NUMBER)
        columns["variance_pull"] = reach * error
        absence = columns["absence"]
        columns["average_pull"] = reach * error[absence] * np.where(absence, 1.0, INTERCEPT_PRIOR)
        if self._half_life:
            dense, stiffness = self.design.dense, np.full(len(theta), self.l2)
            pull, dense_prior = self.l2 * theta, prior_precision(columns, dense, self.l2)
            stiffness[dense], pull[dense] = dense_prior.diagonal(), dense_prior @ theta[dense]
            shift = math.sqrt(np.sum((pull @ factor) ** 2) + diagonal @ pull**2)
            status["inflation_pull"] = min(float(stiffness @ error**2), 1.0) + shift

    def _fold_faded(self, half_life: float) -> None:
        """Fold the rows that have all but faded, which are not worth a pass."""
        rows, weights = self.stored()
        faded = weights.sum(axis=1) < 0.1 * self.tol * min(self.l2, 1.0) / half_life
        if faded.sum() > len(rows) / 8:
            self._fold(self.posterior(), faded)
            self._stock(rows[~faded], weights[~faded])


def _sandwich(transfer: Any, matrix: Floats) -> Floats:
    return np.ascontiguousarray((matrix @ transfer).T @ transfer)


def _copy(array: Floats) -> Floats:
    return np.array(array, dtype=float, order="C")
