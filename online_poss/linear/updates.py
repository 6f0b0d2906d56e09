"""What one event does to the fit, between refits."""

import math
from typing import Any, NamedTuple

import numpy as np

from online_poss._jit import Bound, Floats, Ints, borrowing, inlined, kernel, record_type, routine
from online_poss.features import ranges
from online_poss.linear.algebra import dot
from online_poss.linear.columns import NUMBER, expand
from online_poss.linear.cosines import is_beyond_knots
from online_poss.linear.covariance import observe, project, unproject
from online_poss.linear.posterior import sigmoid

STATUS = record_type(
    [
        ("l2", np.float64),
        ("tol", np.float64),
        ("decay", np.float64),
        ("n_rows", np.int64),
        ("information", np.float64),  # the curvature that all rows together give the intercept
        ("until_smoothing", np.float64),  # the weight still to learn before curves are chosen anew
        # Since the last refit:
        ("events", np.int64),
        ("inflation", np.float64),  # stored weights are not faded, so are too large by this factor
        ("travel", np.float64),  # the squared distance that θ has moved, in standard errors
        ("prior_shift", np.float64),  # how far the changing prior would have moved it
        ("inflation_pull", np.float64),  # the prior shift for each unit of inflation
    ]
)

# What `learn` asks of its caller. After the first three, the event is still to be learned.
NEEDS_WARNING, NEEDS_COLUMNS, NEEDS_ROOM, NEEDS_REFIT, DONE = range(5)

LOST = 1e9  # one wild number can shift the prior so far that a search must start from zero

_HASTE = 4.0  # values beyond the knots count so many times, so that knots follow a sorted file

_ROW_BITS = 2**40 - 1  # of a slot; the rest hold the start of the row's hash


class Fit(NamedTuple):
    """The arrays that every event touches."""

    status: np.ndarray  # one STATUS record
    columns: np.ndarray
    curves: Floats  # see `cosines`; a linear model has none
    theta: Floats
    factor: Floats  # with `diagonal`, the covariance
    diagonal: Floats
    ranges: Floats  # the schema's
    scratch: Floats  # three vectors, since making arrays would take a third of an event's time


class Store(NamedTuple):
    """Distinct rows, their weights with each label, and a hash table of row numbers from 1."""

    rows: Floats
    weights: Floats
    slots: Ints


Arrays = Bound[tuple[Fit, Store]]  # what a bound kernel gets


@borrowing
def learn_one(bound: Arrays, row: Floats, label: int, w: float) -> int:
    """Learn one row."""
    return _learn(row, label, w, bound.arrays[0], bound.arrays[1])


@routine
def _learn(values: Floats, label: int, w: float, fit: Fit, store: Store) -> int:
    status = fit.status[0]
    if ranges.first_wild(values, fit.ranges) >= 0:
        return NEEDS_WARNING
    x, entries = fit.scratch[0], fit.scratch[1, : store.rows.shape[1]]
    if not expand(values, fit.columns, fit.curves, x)[1]:
        return NEEDS_COLUMNS
    _compress(x, fit.columns, entries)
    row = place(entries, store, status.n_rows)
    if row < 0:
        return NEEDS_ROOM
    if status.decay < 1.0:
        _fade(fit)
    status.n_rows = max(status.n_rows, row + 1)
    store.weights[row, label] += w * status.inflation
    status.events += 1
    status.until_smoothing -= w * (_HASTE if is_beyond_knots(values, fit.curves) else 1.0)
    ranges.observe(values, w, fit.ranges)
    _follow_moments(x, w, fit)
    _rank_one(x, label, w, fit)
    return NEEDS_REFIT if is_stale(status, len(x)) else DONE


@inlined
def _compress(x: Floats, columns: np.ndarray, row: Floats) -> None:
    """Write the row that is stored for a design vector."""
    for k in range(len(row)):
        row[k] = 0.0
    for j in range(len(x)):
        if x[j]:
            row[columns[j].slot] = j if columns[j].listed else x[j]


@inlined
def is_stale(status: Any, size: int) -> bool:
    """Return whether a refit is due."""
    if not status.prior_shift < LOST or status.until_smoothing <= 0.0:
        return True
    # Otherwise it is a matter of speed alone, since queries judge their own error.
    # A refit costs about as much as size / 16 passes over the rows, so wide models wait longer.
    # So do well-informed ones, where the same travel shifts a plausibility less.
    harmless = min(status.tol * status.information / math.sqrt(size), float(size))
    has_moved = not (status.travel < max(2.0, size / 16, harmless) and status.prior_shift < 0.25)
    return bool(status.inflation > 2.0 or (has_moved and status.events > size // 16))


@kernel
def learn_rows(
    rows: Floats, labels: Ints, weights: Floats, start: int, fit: Fit, store: Store
) -> tuple[int, int]:
    """Learn from row `start` on, until one needs the caller. Return which one, and its need."""
    for i in range(start, len(rows)):
        need = _learn(rows[i], labels[i], weights[i], fit, store)
        if need != DONE:
            return i, need
    return len(rows), DONE


@routine
def place(x: Floats, store: Store, n_rows: int) -> int:
    """Return the number of the row equal to x, which is added if new; −1 if there is no room."""
    code = np.uint64(0)
    for entry in x:
        word = np.float64(entry).view(np.uint64)
        code = np.multiply(code ^ word, np.uint64(0x9E3779B97F4A7C15))  # wraps without a warning
        code ^= code >> np.uint64(32)
    mask = len(store.slots) - 1
    slot, tag = np.int64(code) & mask, np.int64(code) & ~_ROW_BITS
    while store.slots[slot]:
        if store.slots[slot] & ~_ROW_BITS == tag:  # else there is no need to fetch the row
            row, j = (store.slots[slot] & _ROW_BITS) - 1, len(x) - 1
            while j and store.rows[row, j] == x[j]:
                j -= 1
            if not j:
                return row
        slot = (slot + 1) & mask
    if n_rows == len(store.rows):
        return -1
    store.slots[slot] = tag + n_rows + 1
    for j in range(len(x)):
        store.rows[n_rows, j] = x[j]
    return n_rows


@kernel
def fill(store: Store, rows: Floats, weights: Floats) -> int:
    """Put rows into an empty store, collapsing equal ones, and count the result."""
    n_rows = 0
    for i in range(len(rows)):
        row = place(rows[i], store, n_rows)
        store.weights[row, 0] += weights[i, 0]
        store.weights[row, 1] += weights[i, 1]
        n_rows = max(n_rows, row + 1)
    return n_rows


@inlined
def _fade(fit: Fit) -> None:
    """Age everything by one event. In Σ the prior fades too; `inflation_pull` counts that."""
    status = fit.status[0]
    status.inflation /= status.decay
    status.information *= status.decay
    widen = 1.0 / math.sqrt(status.decay)
    for i in range(len(fit.columns)):
        fit.columns[i].weight *= status.decay
        fit.diagonal[i] /= status.decay
        for j in range(fit.factor.shape[1]):
            fit.factor[i, j] *= widen


@inlined
def _follow_moments(x: Floats, w: float, fit: Fit) -> None:
    squared_shift = 0.0
    for j in range(len(x)):
        column = fit.columns[j]
        if column.kind != NUMBER:
            column.weight += w * x[j]
            continue
        if not (column.absence and x[column.absence]):
            total, step = column.weight + w, x[j] - column.average
            share, rest = w / total, column.weight / total
            column.weight = total
            column.average += share * step
            column.variance = rest * (column.variance + share * step * step)
        squared_shift += (
            column.average_pull * abs(column.average - column.fitted_average)
            + column.variance_pull * abs(column.variance - column.fitted_variance)
        ) ** 2
    status = fit.status[0]
    status.prior_shift = math.sqrt(squared_shift) + status.inflation_pull * (status.inflation - 1.0)


@inlined
def _rank_one(x: Floats, label: int, w: float, fit: Fit) -> None:
    """Move θ to the best fit of this event and the quadratic that stands for the earlier ones."""
    whitened, direction = fit.scratch[1, : fit.factor.shape[1]], fit.scratch[2]
    t, v = dot(fit.theta, x), project(fit.factor, fit.diagonal, x, whitened)
    unproject(fit.factor, fit.diagonal, x, whitened, direction)
    step, change = 0.0, 0.0
    for _ in range(50):
        p, q = sigmoid(t + step)
        h = w * p * q
        change = (w * v * (q if label else -p) - step) / (1.0 + v * h)
        step += min(max(change, -1.0), 1.0)  # longer Newton steps can cycle
        if abs(change) < 0.05:
            break
    force, moved = step / v, t
    for j in range(len(x)):
        moved -= fit.columns[j].fitted * x[j]
        fit.theta[j] += force * direction[j]
    observe(fit.factor, fit.diagonal, x, whitened, direction, h)
    status = fit.status[0]
    status.travel = max(status.travel + h * moved**2 + force * (2.0 * moved + step), 0.0)
    # A logit that leaps leaves the quadratic behind, however wide its standard error was.
    status.travel += max(abs(step) - 1.0, 0.0) ** 2
    status.information += h
