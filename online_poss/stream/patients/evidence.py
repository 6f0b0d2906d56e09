"""What a ward's rows are worth, and when a patient's rows have stopped coming."""

import dataclasses

from online_poss._state import Stateful
from online_poss.stream.patients.stay import Stay

_ENOUGH_STAYS = 20  # for an estimate of D that is within about a third
_FADE = 0.999  # for each stay, so that D follows a change in how often patients are measured
# Weights shrink once their sum passes the first multiple of the rows' worth, up to the second.
_TOLERATED, _SPENT, _LEAST_SHARE = 1.0, 1.2, 0.01

_MARGIN = 4.0  # times the longest recent silence that was broken
_DECAY = 0.9995  # for each row: an unusual silence is half forgotten after 1,400 rows
_LEAST_WAIT, _FIRST_WAIT = 50, 500  # rows; the second holds until silences have been seen
_ENOUGH_STEPS = 20


@dataclasses.dataclass
class DesignEffect(Stateful):
    """D, the number of rows that are worth one independent row.

    With residuals r = y − p, it is Σ over stays of (Σ r)², over Σ r². That is the sandwich
    estimator's correction of the intercept's variance.

    Attributes
    ----------
    rows, stays
        How many have been answered.
    scored_stays, clustered, independent
        How many stays have a residual; the numerator; and the denominator.
    weighed_rows, weight
        How many rows have been learned, and the sum of their weights.
    has_grown
        Whether any stay has had a further residual since the last stay began.
    """

    rows: int = 0
    stays: int = 0
    scored_stays: int = 0
    clustered: float = 0.0
    independent: float = 0.0
    weighed_rows: float = 0.0
    weight: float = 0.0
    has_grown: bool = False

    @property
    def value(self) -> float:
        """D. Until it can be estimated, it is the mean number of rows, which errs toward doubt."""
        if self.scored_stays < _ENOUGH_STAYS or not self.independent:
            return max(self.rows / max(self.stays, 1), 1.0)
        return max(self.clustered / self.independent, 1.0)

    def weigh(self, rows: float) -> float:
        """Return the weight of rows that are learned while their stay goes on.

        It is rows / D, as a rule. But where many stays begin at once, D starts too low, since it
        cannot know of the rows to come. What was given too much is then taken from later rows.
        """
        excess = self.weight * self.value / (self.weighed_rows + rows)
        share = min(max((_SPENT - excess) / (_SPENT - _TOLERATED), _LEAST_SHARE), 1.0)
        return share * rows / self.value

    def add(self, stay: Stay, residual: float, rows: float) -> None:
        """Count the residual that so many of a stay's rows have."""
        is_first = bool(residual and not stay.residual)
        if is_first and self.has_grown:  # stays that begin together do not make each other old
            for name in "clustered", "independent", "weighed_rows", "weight":
                setattr(self, name, getattr(self, name) * _FADE)
        self.scored_stays, self.has_grown = self.scored_stays + is_first, not is_first
        before, stay.residual = stay.residual, stay.residual + rows * residual
        self.clustered += (stay.residual - before) * (stay.residual + before)
        self.independent += rows * residual * residual


@dataclasses.dataclass
class Silences(Stateful):
    """How long a patient can be silent and still come back, as the stream has shown so far.

    Silence is counted in other patients' rows, which works whether stays come together or
    interleaved. While rows come in order of time, it must be long by the clock as well.

    Attributes
    ----------
    rows, time
        The longest recent silence that was broken, in rows and by the clock.
    steps
        How often a patient has come back at another time.
    now, rewound
        The clock of the latest row, and the last event at which it went back.
    """

    rows: float = 0.0
    time: float = 0.0
    steps: int = 0
    now: float | None = None
    rewound: int = 0

    def note_return(self, rows: int, time: float) -> None:
        """Count a patient's row that came so long after the one before."""
        self.rows, self.time = max(rows, self.rows * _DECAY), max(time, self.time * _DECAY)
        self.steps += time != 0.0

    def note_time(self, event: int, clock: float) -> None:
        if self.now is not None and clock < self.now:
            self.rewound = event
        self.now = clock

    def is_quiet(self, stay: Stay, event: int, horizon: float) -> bool:
        """Return whether a patient has been silent for far longer than any who came back.

        The silence must outlast the `horizon` as well, within which an event may yet be reported.
        """
        least = _LEAST_WAIT if self.steps >= _ENOUGH_STEPS else _FIRST_WAIT
        if event - stay.seen <= max(least, _MARGIN * self.rows):
            return False
        if self.now is None or self.rewound > stay.seen:
            return True
        return self.now - stay.clock > max(_MARGIN * self.time, horizon)
