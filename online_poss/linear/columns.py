"""The columns of the design matrix, and how a row of features fills them.

Column 0 is the intercept. A numeric feature has a column for its value, and one that flags its
absence once it has been missing. A nominal feature has a column for each category; where it is
missing, all of them are zero. In an additive model a number also has the columns of its curve.

A value is stored as its distance from a fixed origin, in a fixed unit, only to keep the arithmetic
in range. The running mean and variance shape the prior alone, so stored rows never go stale.

A stored row has an entry for each *dense* column. A nominal feature with many categories has one
entry after those instead: the number of the column that is 1, or 0 if there is none.
"""

import math
from typing import Any

import numpy as np

from online_poss._jit import Floats, Ints, inlined, kernel, record_type, routine
from online_poss.linear.cosines import write_terms

INTERCEPT, NUMBER, ABSENCE, CATEGORY, CURVE = range(5)

COLUMN = record_type(
    [
        ("kind", np.int64),
        ("feature", np.int64),  # its position in a row of the schema
        ("slot", np.int64),  # its entry in a stored row
        ("listed", np.int64),  # whether that entry is the column's number, and not its value
        ("absence", np.int64),  # the column that flags this number's absence; 0 for none yet
        ("origin", np.float64),  # for a category, its code; for a term of a curve, its number
        ("unit", np.float64),  # 0 while the number has been constant
        ("weight", np.float64),  # of the events that had a value here
        ("average", np.float64),
        ("variance", np.float64),
        # As at the last refit: the coefficient, the moments, and how hard a change in each moment
        # would pull the fit, in standard errors.
        ("fitted", np.float64),
        ("fitted_average", np.float64),
        ("fitted_variance", np.float64),
        ("average_pull", np.float64),
        ("variance_pull", np.float64),
    ]
)

FAR = 1e50  # in units; squares and sums of such values do not overflow
INTERCEPT_PRIOR = 0.01  # as a share of l2, so that the intercept is all but free
_LEAST_VARIANCE = 1e-60  # keeps the prior proper where fading has made a number constant


@inlined
def offset(value: Any, origin: float) -> Any:
    """Return half the distance from the origin, since the whole of it could overflow."""
    return 0.5 * value - 0.5 * origin + 0.0


@routine
def expand(values: Floats, columns: np.ndarray, curves: Floats, x: Floats) -> tuple[float, bool]:
    """Write a row's design vector to x; return its unknown part, and whether it is storable.

    The unknown part is the sum of squared standardised values that no column holds. Their
    coefficients have only the prior, so they add unknown / l2 to the variance of θ·x.
    """
    for j in range(len(x)):
        x[j] = j == 0
    unknown, storable = 0.0, True
    for value in values:
        unknown += not math.isnan(value)
    for j in range(1, len(columns)):
        column = columns[j]
        value = values[column.feature]
        if column.kind == CATEGORY and value == column.origin:
            x[j] = 1.0
            unknown -= 1.0
        elif column.kind == CURVE and column.origin == 1.0 and not math.isnan(value):
            write_terms(value, curves[column.feature], x, j)
        elif column.kind != NUMBER:
            continue
        elif not math.isnan(value):
            unknown -= 1.0
            distance = offset(value, column.origin)
            if column.unit:
                x[j] = min(max(distance / column.unit, -FAR), FAR)
                storable &= abs(x[j]) < FAR
            elif distance:
                # A first departure from a constant is √n deviations away, once it is learned.
                unknown += max(column.weight, 1.0)
                storable = False
        elif column.absence:
            x[column.absence] = 1.0
        else:
            x[j] = column.average
            unknown += 1.0
            storable = False
    return unknown, storable


@kernel
def design_vector(values: Floats, columns: np.ndarray, curves: Floats, x: Floats) -> float:
    """Let Python `expand` a row, and return its unknown part."""
    return expand(values, columns, curves, x)[0]


@routine
def prior_product(columns: np.ndarray, l2: float, vector: Floats, out: Floats) -> None:
    """Write a vector's product with the prior's precision to `out`.

    The prior is on the standardised coefficients. So the intercept that is shrunk is the logit at
    the mean of every number, and the effect of absence is shrunk toward that of the mean value.
    """
    at_means = vector[0]
    for j in range(1, len(columns)):
        at_means += columns[j].average * vector[j]
    out[0] = INTERCEPT_PRIOR * l2 * at_means
    for j in range(1, len(columns)):
        column = columns[j]
        out[j] = l2 * (max(column.variance, _LEAST_VARIANCE) if column.unit else 1.0) * vector[j]
        out[j] += column.average * out[0]
    for j in range(1, len(columns)):
        column = columns[j]
        if column.absence:
            out[j] += l2 * column.average * (column.average * vector[j] - vector[column.absence])
            out[column.absence] -= l2 * column.average * vector[j]


def prior_precision(columns: np.ndarray, dense: Ints, l2: float) -> Floats:
    """Return the matrix of `prior_product` on the dense columns. On the others it is l2·I."""
    slots, columns = columns["slot"], columns.take(dense)
    centre = columns["average"]
    diagonal = np.where(columns["unit"], np.maximum(columns["variance"], _LEAST_VARIANCE), 1.0)
    centre[0], diagonal[0] = 1.0, 0.0
    precision = INTERCEPT_PRIOR * centre * centre[:, None] + np.diag(diagonal)
    if len(numbers := columns["absence"].nonzero()[0]):
        flags = slots[columns["absence"][numbers]]
        precision[numbers, numbers] += centre[numbers] ** 2
        precision[numbers, flags] = precision[flags, numbers] = -centre[numbers]
    return l2 * precision
