"""Scores by patient, as studies of early warning report them."""

import collections
import dataclasses
import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from online_poss._state import Stateful
from online_poss.metrics.scores import Scores, rate
from online_poss.metrics.tally import Tally
from online_poss.stream.patients.times import DAY
from online_poss.stream.record import LastLabel


@dataclasses.dataclass
class Alarms(Stateful):
    """How the alarms for one class have done. An alarm is a change from not flagged to flagged.

    Attributes
    ----------
    events, event_stays
        How often the class came true, and in how many stays.
    leads
        For the events that had an alarm before them: how often each lead time was seen.
    false_alarms, alarmed_stays
        The alarms that no event followed, and the stays without an event that had one.
    """

    events: int = 0
    event_stays: int = 0
    leads: dict[float, int] = dataclasses.field(default_factory=dict)
    false_alarms: int = 0
    alarmed_stays: int = 0

    def add_event(self, lead: float | None) -> None:
        """Count an event, and how long before it an alarm came on, if one did."""
        self.events += 1
        if lead is not None:
            lead = float(f"{lead:.3g}")  # which bounds the memory
            self.leads[lead] = self.leads.get(lead, 0) + 1

    def add_stay(self, had_event: bool, false_alarms: int) -> None:
        self.event_stays += had_event
        self.false_alarms += false_alarms
        self.alarmed_stays += bool(false_alarms and not had_event)


class StayScores(Stateful):
    """The scores of the stays that have been scored.

    Attributes
    ----------
    stays, time
        How many there are, and their total length.
    unfinished
        How many of them were still open at the end of an input.
    last_label
        Of rows that have their own label: how often it was the same as the patient's last.
    last
        A tally of each stay's last scored answer.
    alarms
        By class, since the class to look out for may become clear only later.
    """

    def __init__(self) -> None:
        self.stays, self.time, self.last = 0, 0.0, Tally()
        self.unfinished, self.last_label = 0, LastLabel()
        self.alarms: dict[Hashable, Alarms] = collections.defaultdict(Alarms)

    def figures(self, finding: Hashable, is_timed: bool, unit: float | None) -> dict[str, Any]:
        """Return the scores that are defined. `unit` is the clock's, in seconds, if it is known."""
        found: dict[str, Any] = {"scored": self.stays}
        if not math.isnan((scores := Scores(self.last, finding)).auc):
            found |= {"auc": scores.auc, "auc interval": _auc_interval(scores)}
        if finding is None or not self.alarms:
            return found
        alarms = self.alarms.get(finding, Alarms())
        warned, others = sum(alarms.leads.values()), self.stays - alarms.event_stays
        found |= {"events": alarms.events, "false alarms": alarms.false_alarms}
        for name, count, total, patients in [
            ("warned", warned, alarms.events, alarms.event_stays),
            ("with a false alarm", alarms.alarmed_stays, others, others),
        ]:
            if total:
                share = rate(count, total, max(total / max(patients, 1), 1.0))
                found[name], found[f"{name} interval"] = share.value, share[1:]
        if warned:
            found["alarms for each event found"] = (warned + alarms.false_alarms) / warned
        if warned and is_timed:
            name = "hours of warning" if unit else "time of warning"
            lead = float(np.median(np.repeat([*alarms.leads], [*alarms.leads.values()])))
            found[name] = lead * (unit / 3_600.0 if unit else 1.0)
        if self.time and is_timed:
            name = "false alarms for each " + ("patient-day" if unit else "unit of time")
            found[name] = alarms.false_alarms / self.time * (DAY / unit if unit else 1.0)
        return found


def _auc_interval(scores: Scores) -> tuple[float, float]:
    """Return Wilson's interval, for as many cases as give Hanley and McNeil's variance."""
    auc, cases = scores.auc, sum(scores.calibration()["cases"])
    positives, negatives = scores.observed * cases, (1.0 - scores.observed) * cases
    pairs = 1.0 + (positives - 1) * (1 - auc) / (2 - auc) + (negatives - 1) * auc / (1 + auc)
    size = positives * negatives / pairs
    return rate(auc * size, size)[1:]
