"""What a regression tree says about a row."""

import math

import numpy as np

from online_poss._jit import Floats, kernel
from online_poss.possibility.counts import count_parts
from online_poss.possibility.gaussian import exceedance_plausibility
from online_poss.possibility.quadruple import Parts, split
from online_poss.tree.nodes import COUNT, MEAN, NONE, ROOT, SQUARES, Nodes, step


@kernel
def estimate(nodes: Nodes, stats: Floats, row: Floats) -> tuple[float, float, float]:
    """The mean, the sum of squared deviations and the weight of the targets at a row."""
    mean = variance = 0.0
    i, following = NONE, ROOT
    while following != i:
        i, following = following, step(nodes, following, row)
        n, squares = stats[i, COUNT], stats[i, SQUARES]
        if n > 0.0:
            mean = stats[i, MEAN]
        if squares > 0.0:
            variance = squares / n
    # Ties alone prove no certainty: such a leaf takes on the squared deviation of one row above it.
    return mean, (squares if squares > 0.0 else variance), n


@kernel
def exceedance(mean: float, squares: float, n: float, threshold: float) -> Parts:
    """The quadruple's parts for "y exceeds the threshold"."""
    if n < 2.0:
        return 0.0, 0.0, 0.0, 1.0
    if squares == 0.0:  # a constant fits no Gaussian, but its outcomes can be counted
        return count_parts(n, 0.0) if mean > threshold else count_parts(0.0, n)
    d = (mean - threshold) / math.sqrt(squares / n)
    return split(exceedance_plausibility(d, n), exceedance_plausibility(-d, n))


@kernel
def estimate_many(nodes: Nodes, stats: Floats, rows: Floats) -> Floats:
    """`estimate` for each row."""
    found = np.empty((len(rows), 3))
    for i in range(len(rows)):
        found[i, 0], found[i, 1], found[i, 2] = estimate(nodes, stats, rows[i])
    return found


@kernel
def exceedance_many(estimates: Floats, threshold: float) -> Floats:
    """`exceedance` for each row of estimates."""
    found = np.empty((len(estimates), 4))
    for i in range(len(estimates)):
        parts = exceedance(estimates[i, 0], estimates[i, 1], estimates[i, 2], threshold)
        found[i, 0], found[i, 1], found[i, 2], found[i, 3] = parts
    return found
