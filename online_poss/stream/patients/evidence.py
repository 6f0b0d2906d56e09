"""What a ward's rows are worth, and when a patient's rows have stopped coming."""

import dataclasses

from online_poss.stream.patients.stay import Stay

_ENOUGH_STAYS = 20  # for an estimate of D that is within about a third
_FADE = 0.999  # for each stay, so that D follows a change in how often patients are measured

_MARGIN = 4.0  # times the longest recent silence that was broken
_DECAY = 0.9995  # for each row: an unusual silence is half forgotten after 1,400 rows
_LEAST_WAIT, _FIRST_WAIT = 50, 5_000  # rows; the second holds until silences have been seen
_ENOUGH_STEPS = 20


@dataclasses.dataclass
class DesignEffect:
    """D, the number of rows that are worth one independent row.

    With residuals r = y − p, it is Σ over stays of (Σ r)², over Σ r². That is the sandwich
    estimator's correction of the intercept's variance.

    Attributes
    ----------
    rows, stays
        How many have been answered.
    scored_stays, clustered, independent
        How many stays have a residual; the numerator; and the denominator.
    """

    rows: int = 0
    stays: int = 0
    scored_stays: int = 0
    clustered: float = 0.0
    independent: float = 0.0

    @property
    def value(self) -> float:
        """D. Until it can be estimated, it is the mean number of rows, which errs toward doubt."""
        if self.scored_stays < _ENOUGH_STAYS or not self.independent:
            return max(self.rows / max(self.stays, 1), 1.0)
        return max(self.clustered / self.independent, 1.0)

    def add(self, stay: Stay, residual: float, rows: float) -> None:
        """Count the residual that so many of a stay's rows have."""
        if residual and not stay.residual:
            self.scored_stays += 1
            self.clustered *= _FADE
            self.independent *= _FADE
        before, stay.residual = stay.residual, stay.residual + rows * residual
        self.clustered += (stay.residual - before) * (stay.residual + before)
        self.independent += rows * residual * residual


@dataclasses.dataclass
class Silences:
    """How long a patient can be silent and still come back, as the stream has shown so far.

    Silence is counted in other patients' rows, which works whether stays come together or
    interleaved. While rows come in order of time, it must be long by the clock as well.

    Attributes
    ----------
    rows, time
        The longest recent silence that was broken, in rows and by the clock.
    steps
        How often a patient has come back at a later time.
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
        self.steps += time > 0.0

    def note_time(self, event: int, clock: float) -> None:
        if self.now is not None and clock < self.now:
            self.rewound = event
        self.now = clock

    def is_quiet(self, stay: Stay, event: int) -> bool:
        """Return whether a patient has been silent for far longer than any who came back."""
        least = _LEAST_WAIT if self.steps >= _ENOUGH_STEPS else _FIRST_WAIT
        if event - stay.seen <= max(least, _MARGIN * self.rows):
            return False
        if self.now is None or self.rewound > stay.seen:
            return True
        return self.now - stay.clock > _MARGIN * self.time
