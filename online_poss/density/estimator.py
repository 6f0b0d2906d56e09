"""The upper density."""

import array
import bisect
import math
from typing import Any

import numpy as np

from online_poss._options import check_number
from online_poss.base.guard import locked
from online_poss.base.persistent import Persistent
from online_poss.density.cells import Cells, find_cells
from online_poss.features.values import read_number, read_weight
from online_poss.possibility.discrete import GAMMA_RANGE

_MAX_BINS = 2048  # then they are joined into half as many, each with about 0.1% of the weight
_IGNORANCE = Cells(np.empty(0), np.zeros(1), np.full(1, math.inf), np.ones(1))


class PiDensity(Persistent):
    """The distribution of one number, with no assumed shape, and with bounds that tighten.

    It is a histogram whose cells are split only where their values are shown not to be uniform.
    Its memory is bounded, and it forgets nothing.

    Parameters
    ----------
    gamma
        The risk that the confidence bounds take. A lower one gives fewer cells and wider regions.

    Examples
    --------
    >>> import random
    >>> rng, density = random.Random(0), PiDensity()
    >>> for _ in range(2000):
    ...     density.update(round(rng.gauss(rng.choice([60, 120]), 5)))
    >>> density.region(0.9)
    [(51.5, 68.5), (110.5, 128.5)]

    References
    ----------
    D. Dubois, L. Foulloy, G. Mauris and H. Prade, "Probability-possibility transformations,
    triangular fuzzy sets, and probabilistic inequalities", Reliable Computing, 2004.
    """

    def __init__(self, *, gamma: float = 0.05) -> None:
        check_number("gamma", gamma, GAMMA_RANGE)
        self.gamma = gamma
        self._bins = array.array("d")  # in order; for each, its least and greatest value and weight
        self._found: Cells | None = None

    @property
    @locked
    def span(self) -> tuple[float, float] | None:
        """The least and the greatest value learned; None before the first."""
        return (self._bins[0], self._bins[-2]) if self._bins else None

    @locked
    def update(self, value: Any, *, w: float = 1.0) -> None:
        """Learn a value, with the evidence of `w` such values. A missing one is passed over."""
        number, w, bins = read_number("value", value), read_weight(w), self._bins
        if math.isnan(number) or not w:
            return
        check_number("value", number, "[-1e300, 1e300]")
        self._found = None
        at = 3 * bisect.bisect_left(range(1, len(bins), 3), number, key=bins.__getitem__)
        if at < len(bins) and bins[at] <= number:
            bins[at + 2] += w
        else:
            bins[at:at] = array.array("d", [number, number, w])
        if len(bins) > 3 * _MAX_BINS:
            self._join_bins()

    def pdf(self, value: Any) -> float:
        """Return the estimated density at a value. It is 0 outside the values seen."""
        cells, piece = self._locate(value)
        return float(cells.density[piece])

    def upper_pdf(self, value: Any) -> float:
        """Return an upper confidence bound on the mean density of the cell that holds a value.

        Outside the values seen, that cell runs from the nearest of them to this one.
        """
        cells, piece = self._locate(value)
        bound = float(cells.upper[piece])
        if len(cells.edges) and piece in (0, len(cells.edges)):
            distance = float(np.abs(cells.edges[[0, -1]] - float(value)).min())
            return min(bound, float(cells.possibility[0]) / distance) if distance else bound
        return bound

    def possibility(self, value: Any) -> float:
        """Return an upper bound on the chance that a new value is no more typical than this one."""
        cells, piece = self._locate(value)
        return float(cells.possibility[piece])

    def region(self, level: float = 0.9) -> list[tuple[float, float]]:
        """Return intervals that together hold at least the share `level` of new values.

        They hold the values whose possibility is above 1 − `level`. Until enough values have come
        to bound what lies outside them, the region is the whole line, from −inf to inf.
        """
        check_number("level", level, "(0, 1)")
        cells = self._cells()
        edges = np.concatenate([[-math.inf], cells.edges, [math.inf]])
        ends = edges[np.diff(np.pad(cells.possibility > 1.0 - level, 1)).nonzero()].tolist()
        return list(zip(ends[::2], ends[1::2], strict=True))

    def _locate(self, value: Any) -> tuple[Cells, int]:
        if math.isnan(number := read_number("value", value)):
            raise ValueError("a missing value has no density")
        cells = self._cells()
        return cells, int(cells.edges.searchsorted(number, "right"))

    @locked
    def _cells(self) -> Cells:
        if self._found is None and self._bins:
            self._found = find_cells(np.array(self._bins).reshape(-1, 3), float(self.gamma))
        return self._found or _IGNORANCE

    def _join_bins(self) -> None:
        lows, highs, weights = np.array(self._bins).reshape(-1, 3).T
        ranks = (weights.cumsum() - 0.5 * weights) / weights.sum()
        _, starts = np.unique(np.floor(ranks * (_MAX_BINS // 2)), return_index=True)
        joined = lows[starts], np.maximum.reduceat(highs, starts), np.add.reduceat(weights, starts)
        self._bins = array.array("d", np.column_stack(joined).tobytes())

    def _export(self) -> dict[str, Any]:
        return {"bins": np.array(self._bins)}

    def _restore(self, state: dict[str, Any]) -> None:
        self._bins = array.array("d", state["bins"].tolist())
