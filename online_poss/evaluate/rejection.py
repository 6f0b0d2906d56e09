"""Accuracy against the share of events rejected."""

import math
from typing import Any

import numpy as np

from online_poss._jit import Floats
from online_poss._options import check_choice, check_number
from online_poss.evaluate.table import Table
from online_poss.possibility.quadruple import Quadruple

# Bins are even in the log-odds of the uncertainty, so they are fine near 0 and near 1.
_REACH = 36.0
_BINS_PER_UNIT = 100


class RejectionCurve:
    """The accuracy that remains when the most uncertain events are rejected.

    Events are counted in at most 7,201 bins, each 1% wide in the odds of the uncertainty, so memory
    is bounded. Events in one bin are tied, and are rejected together.

    Parameters
    ----------
    by
        The uncertainty that ranks the events: "total", "epistemic" or "aleatoric".

    Examples
    --------
    >>> curve = RejectionCurve()
    >>> for doubt, correct in [(0.1, True), (0.2, True), (0.6, True), (0.9, False)]:
    ...     curve.update(doubt, correct)
    >>> curve.points()
    [(0.0, 0.75), (0.25, 1.0), (0.5, 1.0), (0.75, 1.0)]
    >>> curve.risk_area
    0.0625
    """

    def __init__(self, *, by: str = "total") -> None:
        check_choice("by", by, ("total", "epistemic", "aleatoric"))
        self.by = by
        self._bins: dict[int, list[int]] = {}  # events, and errors among them

    def update(self, uncertainty: Quadruple | float, correct: bool | None) -> None:
        """Count one event, by its quadruple or by any other measure of doubt in [0, 1].

        An event without an answer or a label, whose `correct` is None, is left out.
        """
        if correct is None:
            return
        if isinstance(uncertainty, Quadruple):
            doubt = getattr(uncertainty, self.by)
        else:
            check_number("the uncertainty", uncertainty, "[0, 1]")
            doubt = uncertainty
        log_odds = math.log(max(doubt, 1e-300) / max(1.0 - doubt, 1e-300))
        place = round(min(max(log_odds, -_REACH), _REACH) * _BINS_PER_UNIT)
        counts = self._bins.setdefault(place, [0, 0])
        counts[0] += 1
        counts[1] += not correct

    def points(self) -> list[tuple[float, float]]:
        """(rejection rate, accuracy on the rest), from no rejection upward."""
        if not self._bins:
            return []
        kept, errors = self._counts().cumsum(axis=1)[:, ::-1]
        return list(zip((1 - kept / kept[0]).tolist(), (1 - errors / kept).tolist(), strict=True))

    @property
    def area(self) -> float:
        """The area under the accuracy–rejection curve. Higher is better; NaN with no events."""
        return 1.0 - self.risk_area

    @property
    def risk_area(self) -> float:
        """The area under the risk–coverage curve. Lower is better.

        It is the mean, over k = 1 … n, of the error rate among the k least uncertain events. Ties
        count as the average over their orders.
        """
        if not self._bins:
            return math.nan
        from scipy.special import digamma  # slow to import

        events, errors = self._counts()
        before, errors_before = events.cumsum() - events, errors.cumsum() - errors
        harmonic = digamma(before + events + 1) - digamma(before + 1)  # Σ 1/k over a bin
        risks = errors + (errors_before - before * errors / events) * harmonic
        return round(float(risks.sum() / events.sum()), 12)

    def to_dataframe(self, library: str = "pandas") -> Any:
        """The points as a frame of "pandas" or "polars"."""
        return Table(("rejection", "accuracy"), self.points()).to_dataframe(library)

    def _counts(self) -> Floats:
        return np.array([self._bins[place] for place in sorted(self._bins)], dtype=float).T
