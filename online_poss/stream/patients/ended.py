"""The stays that have ended, in case more of their rows come."""

import collections
import math
from collections.abc import Hashable
from typing import Any

from online_poss._state import Stateful
from online_poss.stream.patients.chart import Entries
from online_poss.stream.patients.stay import Stay

_MAX_ENDED = 100_000  # as many as can be open, by default
_MAX_CHARTS = 1_000  # the beds of a large hospital


class EndedStays(Stateful):
    """Remembers the stays that the model has learned, and the charts of those that may resume.

    Attributes
    ----------
    has_empty_rows
        Whether a stay has gone on after a row with its label and no measurement. An export has the
        label on every row, so there such a row may be only an empty hour, which ends no stay.
    """

    _SAVED = "has_empty_rows", "_ends", "_charts"

    def __init__(self, *, has_horizon: bool) -> None:
        self.has_horizon, self.has_empty_rows = has_horizon, False
        self._ends: collections.OrderedDict[Hashable, Any] = collections.OrderedDict()
        self._charts: collections.OrderedDict[Hashable, Any] = collections.OrderedDict()

    def add(self, stay: Stay, *, was_labelled: bool) -> None:
        """Remember a stay, unless nothing of it was learned.

        It `was_labelled` unless a closing row brought its first label, which makes its end certain.
        """
        if not (stay.scored or stay.patient in self._ends):
            return
        end = stay.outcome, stay.seen, stay.clock, was_labelled and stay.is_closed
        _put(self._ends, stay.patient, end, _MAX_ENDED)
        if was_labelled or self.has_horizon:
            _put(self._charts, stay.patient, (stay.group, *stay.chart), _MAX_CHARTS)

    def resumed(self, patient: Hashable) -> Stay:
        """Return a new stay for a patient, with what is remembered of one that has ended."""
        stay = Stay(patient)
        if patient in self._ends:
            stay.outcome, stay.seen, stay.clock, _ = self._ends[patient]
            # Under a horizon, what happens after the end of a stay is still unknown to the model.
            stay.learned_until = stay.clock if self.has_horizon else math.inf
        if patient in self._charts:
            stay.group, *chart = self._charts[patient]
            stay.chart = Entries(*chart)
        return stay

    def note_return(self, patient: Hashable) -> None:
        """Take note that a patient, whose stay may have ended, has sent a measurement."""
        if patient in self._ends:
            self.has_empty_rows |= self._ends[patient][-1]
            self._charts.pop(patient, None)


def _put(latest: collections.OrderedDict[Hashable, Any], key: Any, value: Any, size: int) -> None:
    latest[key] = value
    latest.move_to_end(key)
    if len(latest) > size:
        latest.popitem(last=False)
