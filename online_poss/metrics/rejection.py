"""Accuracy against the share of events rejected."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from online_poss._options import check_choice, check_number
from online_poss.metrics.tally import Bins
from online_poss.possibility.quadruple import Quadruple
from online_poss.table import Table

# Bins are even in the log-odds of the uncertainty, so they are fine near 0 and near 1.
_REACH = 36.0
_BINS_PER_UNIT = 100


class RankedLosses(Bins):
    """The number of events and the sum of their losses, in bins of uncertainty."""

    def add(self, logarithms: Any, losses: Sequence[float]) -> None:
        """Count events, by the logarithm of each one's uncertainty, or its `log_odds`."""
        places = np.rint(np.clip(logarithms, -_REACH, _REACH) * _BINS_PER_UNIT).astype(int)
        for place, loss in zip(places.tolist(), losses, strict=True):
            sums = self.setdefault(place, [0.0, 0.0])
            sums[0] += 1.0
            sums[1] += loss

    def points(self) -> list[tuple[float, float]]:
        """Return pairs of a rejection rate and the mean loss on the rest, from a rate of 0 up."""
        if not self:
            return []
        kept, losses = self.export()[:, 1:].cumsum(axis=0)[::-1].T
        return list(zip((1 - kept / kept[0]).tolist(), (losses / kept).tolist(), strict=True))


def log_odds(uncertainties: Any) -> Any:
    """Return the log-odds of uncertainties that lie in [0, 1]."""
    return np.log(np.maximum(uncertainties, 1e-300) / np.maximum(1.0 - uncertainties, 1e-300))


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
        self._bins = RankedLosses()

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
        self._bins.add([log_odds(float(doubt))], [not correct])

    def points(self) -> list[tuple[float, float]]:
        """Return pairs of a rejection rate and the accuracy on the rest, from a rate of 0 up."""
        return [(rejected, 1 - error) for rejected, error in self._bins.points()]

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

        _, events, errors = self._bins.export().T
        before, errors_before = events.cumsum() - events, errors.cumsum() - errors
        harmonic = digamma(before + events + 1) - digamma(before + 1)  # Σ 1/k over a bin
        risks = errors + (errors_before - before * errors / events) * harmonic
        return round(float(risks.sum() / events.sum()), 12)

    def to_dataframe(self, library: str = "pandas") -> Any:
        """Return the points as a frame of "pandas" or "polars"."""
        return Table(("rejection", "accuracy"), self.points()).to_dataframe(library)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Older pickles hold the bins in a plain dict.
        self.by, self._bins = state["by"], RankedLosses(copy.deepcopy(state["_bins"]))
