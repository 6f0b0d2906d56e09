"""What is kept of one stay. It does not grow with the stay's length."""

import dataclasses
import hashlib
import math
from collections.abc import Hashable
from typing import Any, NamedTuple, Self

from online_poss.possibility.quadruple import Quadruple
from online_poss.stream.answers import Answer, Band, Opinion
from online_poss.stream.patients.chart import BLANK, Entries

# Lists of `[count, item]`, in order of arrival. Each item stands for a run of `count` rows.
Sample = list[list[Any]]
Point = tuple[float, float | None, float | None, float | None]


def offer(sample: Sample, size: float, event: int) -> list[Any] | None:
    """Count a row in a sample of at most `size` items. If it is drawn, return the entry to fill.

    A full sample joins its runs in pairs, and keeps one item of each pair by lot. So each item is
    drawn evenly from its run, and the items cover the whole stay. The lots depend only on the
    event's number, so that a stream gives the same answers after a restart.
    """
    if len(sample) > 1 and sample[-1][0] < sample[-2][0]:
        sample[-1][0] += 1
        return sample[-1] if _lot(event, -1) * sample[-1][0] < 1.0 else None
    if len(sample) >= size:
        pairs = zip(sample[::2], sample[1::2], strict=True)
        sample[:] = [
            [m + n, first if _lot(event, i) * (m + n) < m else second]
            for i, ((m, first), (n, second)) in enumerate(pairs)
        ]
    sample.append([1, None])
    return sample[-1]


def _lot(event: int, place: int) -> float:
    digest = hashlib.blake2b(b"%d %d" % (event, place), digest_size=4).digest()
    return int.from_bytes(digest) / 2**32


class Waiting(NamedTuple):
    """An answer that waits for its label, with the chart behind it if it is to be learned."""

    clock: float
    opinion: Opinion
    group: Hashable = None
    x: dict[Hashable, Any] | None = None


class OpenStay(NamedTuple):
    """A stay as a screen or a report shows it.

    Attributes
    ----------
    time, clock
        The patient's latest time as it was given, and as a number. Dates are in seconds, and
        without a time column the clock counts the stay's rows.
    chart, measured
        The event that the model sees, and the clock at each feature's last value.
    answer
        The answer to the latest row.
    trace
        Some of the answers so far: the clock, the risk, and the ends of its 95% interval.
    """

    patient: Hashable
    time: Any
    clock: float
    rows: int
    chart: dict[Hashable, Any]
    measured: dict[Hashable, float]
    answer: Answer
    trace: list[Point]


@dataclasses.dataclass(slots=True, eq=False)
class Stay:
    """An open stay.

    Attributes
    ----------
    start, clock
        The patient's earliest and latest time, as numbers.
    seen
        The number of the stay's latest event in the stream.
    outcome
        The latest label on any of its rows.
    is_closed
        Whether its latest row had a label and no measurement.
    learned_until
        If the stay had already ended: the time up to which the model has learned its labels.
    answers, examples
        Samples of `Waiting` rows: to be scored, and to be learned.
    trace, about
        A sample of its risks over time, and the class that they are about.
    latest
        The fields and attributes of the latest `Answer`.
    residual, scored, last
        The sum of its scored answers' residuals, how many had each label, and the latest one.
    prediction, alarms
        The latest prediction; and for each class, how often it came on and when it first did.
    events, episodes
        Within the horizon: the times of events; and each alarm's start, its end, and whether an
        event has followed it.
    first_forecast
        The time of the first answer since the latest event.
    """

    patient: Hashable
    is_banded: bool = False
    time: Any = None
    start: float = math.inf
    clock: float = -math.inf
    rows: int = 0
    seen: int = 0
    chart: Entries = BLANK
    group: Hashable = None
    outcome: Any = None
    is_closed: bool = False
    learned_until: float | None = None
    answers: Sample = dataclasses.field(default_factory=list)
    examples: Sample = dataclasses.field(default_factory=list)
    trace: Sample = dataclasses.field(default_factory=list)
    about: Hashable = None
    latest: Any = None
    residual: float = 0.0
    scored: dict[Hashable, int] = dataclasses.field(default_factory=dict)
    last: Any = None
    prediction: Any = None
    alarms: dict[Hashable, list[Any]] = dataclasses.field(default_factory=dict)
    events: list[float] = dataclasses.field(default_factory=list)
    episodes: list[list[Any]] = dataclasses.field(default_factory=list)
    first_forecast: float = math.inf
    had_event: bool = False

    @property
    def is_learned(self) -> bool:
        """Whether the model knows the label of the latest answer, which must not be scored."""
        return self.learned_until is not None and self.clock <= self.learned_until

    def view(self, finding: Hashable, is_numeric: bool) -> OpenStay:
        """Return the stay for showing. Of two classes, its trace is about the `finding`."""
        from river import conf  # slow to import

        event, case, prediction, parts, reason, probability, ends, unfamiliar, now = self.latest
        uncertainty = (Band if is_numeric else Quadruple)(*parts)
        answer = Answer(event, case, prediction, uncertainty, reason, probability=probability)
        answer.interval, answer.unfamiliar = ends and conf.Interval(*ends), unfamiliar
        answer.patient, answer.time = self.patient, self.time
        trace = [point for _, point in self.trace]
        trace += [now] * (trace[-1] != now)
        origin = self.start if self.start < math.inf else 0.0  # for the rows before any time
        trace = [(max(time, origin), *risk) for time, *risk in trace]
        if None not in (finding, self.about) and finding != self.about:
            trace = [(t, _rest(p), _rest(upper), _rest(lower)) for t, p, lower, upper in trace]
        x, measured = self.chart.x, {name: max(t, origin) for name, t in self.chart.times.items()}
        clock = max(self.clock, origin)
        return OpenStay(self.patient, self.time, clock, self.rows, dict(x), measured, answer, trace)

    def export(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in self.__slots__}
        for name in "answers", "examples":
            state[name] = [[n, t, said.export(), *rest] for n, (t, said, *rest) in state[name]]
        return state | {"chart": tuple(self.chart)}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {
            name: [
                [n, Waiting(t, Opinion.restored(said), *rest)] for n, t, said, *rest in state[name]
            ]
            for name in ("answers", "examples")
        }
        parts["chart"] = Entries(*state["chart"])
        return cls(**state | parts)


def _rest(probability: float | None) -> float | None:
    return None if probability is None else 1.0 - probability
