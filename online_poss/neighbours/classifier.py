"""The nearest-neighbour classifier."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from online_poss._jit import binder
from online_poss._options import check_flag, check_integer
from online_poss.base.counts import CountingClassifier
from online_poss.features.kinds import Nominal
from online_poss.features.schema import Row, Schema, feature_names
from online_poss.features.values import MISSING
from online_poss.neighbours import search

_SAVED = "values", "labels", "weights", "scales", "scores", "totals"


class PiKNNClassifier(CountingClassifier, model_name="neighbours"):
    """Counts the labels of the most similar recent events, with no k to choose.

    Neighbourhoods of several sizes vote, each as strongly as it has predicted recent labels. The
    quadruple comes from their counts, in which a neighbour is less evidence the further it lies.
    A distance is a sum over the features, each in its own spread, so units do not matter.

    Parameters
    ----------
    window_size
        How many of the latest rows it keeps. Time and memory grow with rows times features.
    nominal_attributes
        Features that are nominal even though their values are numbers.
    extrapolate
        True leaves out the further doubt about a number far outside those seen, and counts
        neighbours in full unless they are further away than usual.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> evaluate.progressive_val_score(datasets.Phishing(), PiKNNClassifier(), metrics.Accuracy())
    Accuracy: 90.71%

    References
    ----------
    S. Dudani, "The distance-weighted k-nearest-neighbor rule", IEEE Transactions on Systems, Man,
    and Cybernetics, 1976.
    """

    _last: tuple[Row, list[float]] | None  # the last row searched, and what was found

    def __init__(
        self,
        *,
        window_size: int = 1000,
        nominal_attributes: Iterable[Hashable] | None = None,
        extrapolate: bool = False,
    ) -> None:
        check_integer("window_size", window_size, 1)
        check_flag("extrapolate", extrapolate)
        self.window_size, self.extrapolate = window_size, extrapolate
        self.nominal_attributes = feature_names(nominal_attributes)
        super().__init__(Schema(self.nominal_attributes))
        ring = np.empty((0, window_size)), np.zeros(window_size, np.int64), np.zeros(window_size)
        self._use(search.Window(*ring, np.empty((0, 4)), np.zeros(len(search.SIZES)), np.zeros(3)))

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"extrapolate"}

    def _make_room(self, row: Row) -> None:
        window = self._window
        if new := self._schema.features[len(window.scales) :]:
            values = np.vstack([window.values, np.full((len(new), self.window_size), MISSING)])
            scales = np.vstack([window.scales, [(0, 0, 0, isinstance(f, Nominal)) for f in new]])
            self._use(window._replace(values=values, scales=scales))
        elif window.tallies.shape[1] != len(self._classes.known) + 3:
            self._use(window)

    def _update(self, row: Row, number: int, w: float) -> None:
        self._search(row, search.related_rows(self._window) if w < 1.0 else 0)
        self._last = None
        self._kernel(search.learn)(row, number, w)

    def _counts(self, row: Row) -> list[float]:
        *shares, weight, evidence = self._search(row)
        if self.extrapolate:  # a neighbour at the usual distance is half an event, so double it
            evidence = min(2.0 * evidence, weight)
        return [share * evidence for share in shares]

    def _probabilities(self, row: Row) -> list[float]:
        *shares, weight, _ = self._search(row)
        return self._smoothed([share * weight for share in shares])

    def _leader(self, row: Row) -> int:
        return max(self._classes.known.values(), key=self._search(row).__getitem__)

    def _search(self, row: Row, hidden: int = 0) -> list[float]:
        """Search the window, unless that was just done: an event is asked about, then learned."""
        last, self._last = self._last, None  # so an interrupt leaves no memo of other tallies
        if hidden or last is None or last[0] != row:
            self._kernel(search.search)(row, hidden)
            last = row, self._window.found.tolist()
        self._last = last
        return last[1]

    def _use(self, window: search.Window) -> None:
        """Take on these arrays, with room to tally each known class."""
        n_classes = len(self._classes.known)
        tallies, found = np.zeros((len(search.SIZES), n_classes + 3)), np.zeros(n_classes + 2)
        self._window = window._replace(tallies=tallies, found=found)
        self._smoothing = search.SMOOTHING / max(n_classes, 1)
        self._last, self._kernel = None, binder(self._window)

    def _export(self) -> dict[str, Any]:
        return super()._export() | {name: getattr(self._window, name) for name in _SAVED}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._use(self._window._replace(**{name: state[name].copy() for name in _SAVED}))
