"""A patient's chart: each feature's last value and running mean."""

import collections
import math
from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import Any, NamedTuple

from river import base

from online_poss.base.guard import locked
from online_poss.base.persistent import Persistent
from online_poss.features.lab_events import Readings, RowValues
from online_poss.features.notices import warn
from online_poss.features.schema import MAX_FEATURES
from online_poss.features.values import (
    Event,
    FeatureError,
    is_missing,
    is_number,
    plain,
    read_category,
    read_number,
    show,
)
from online_poss.stream.patients.options import patient_key
from online_poss.stream.patients.times import Clock

MAX_CHARTS = 100_000
_MEAN = " (mean)"


def mean_name(name: Hashable) -> Hashable:
    """Return the name under which a model sees a feature's running mean."""
    return name + _MEAN if isinstance(name, str) else (name, _MEAN)


class Entries(NamedTuple):
    """One patient's chart. A new row makes a new one, so a refused row changes nothing.

    Attributes
    ----------
    x
        The event that the model sees. What was never measured is absent.
    times, counts
        By feature: the time of its last value, and how many values its mean has.
    """

    x: dict[Hashable, Any]
    times: dict[Hashable, float]
    counts: dict[Hashable, int]

    def updated(
        self, values: dict[Hashable, Any], time: float, averaged: Iterable[Hashable]
    ) -> "Entries":
        """Return the chart with a row's values. Those that are `averaged` join their means."""
        x, times, counts = dict(self.x), dict(self.times), dict(self.counts)
        for name, value in values.items():
            if time >= times.get(name, -math.inf):
                x[name], times[name] = value, time
        for name in averaged:
            count = counts[name] = counts.get(name, 0) + 1
            mean = x.get(key := mean_name(name), 0.0)
            x[key] = mean + (values[name] / count - mean / count)  # their difference could overflow
        return Entries(x, times, counts)


BLANK = Entries({}, {}, {})


class Kinds(dict[Hashable, str]):
    """By feature, whether it is a "number", a "code" that the model knows as such, or "text".

    A row may be learned long after it came, so what a model would refuse then is refused here.
    Lab values such as "<0.01" become numbers here, so that they have a mean.
    """

    def __init__(self, kinds: Any = (), forms: list[list[Any]] | None = None) -> None:
        super().__init__(kinds)
        self.lab, self._readings = RowValues(forms), Readings()

    def read(self, x: Event) -> tuple[dict[Hashable, Any], list[Hashable]]:
        """Return a row's values without the missing ones, and the names of its numbers."""
        x, self._readings = self.lab.read(x, self._is_numeric)
        values, numbers = dict[Hashable, Any](), []
        for name, value in x.items():
            if value is None or is_missing(value):
                continue
            kind = self.get(name) or self._kind_of(name, value, x)
            if kind == "number":
                values[name] = read_number(name, value)
                numbers.append(name)
            else:
                category = read_category(name, value)
                values[name] = str(category) if kind == "text" and is_number(category) else category
        return values, numbers

    def note(self, values: Collection[Hashable], numbers: Collection[Hashable]) -> list[str]:
        """Remember the kinds in the row last read, which was accepted. Return any notices."""
        for name in values:
            if name not in self:
                self[name] = "number" if name in numbers else "text"
        return self.lab.keep(self._readings)

    def _is_numeric(self, name: Hashable) -> bool | None:
        return self[name] == "number" if name in self else None

    def _kind_of(self, name: Hashable, value: Any, x: Event) -> str:
        if len(self) >= MAX_FEATURES // 2:
            raise FeatureError(f"feature {show(name)} is past a chart's limit of {len(self):,}")
        stem = name.removesuffix(_MEAN) if isinstance(name, str) else name
        for taken, other in (mean_name(name), mean_name(name)), (name, stem):
            if other != name and (other in x or other in self):
                raise FeatureError(f"rename {show(taken)}: a chart gives that name to a mean")
        return "number" if is_number(plain(value)) else "text"


class Chart(Persistent, base.Transformer):
    """Turns each row into its patient's chart: each feature's last value and running mean.

    The mean of "pulse" is called "pulse (mean)". Text has only its last value, and what was never
    measured is absent. `transform_one` gives the chart with the row in it, and `learn_one` keeps
    the row there. The row that was learned last is not added a second time.

    It only keeps charts. `LiveStream` and `prequential` with `patient` also weigh the rows and hold
    back a stay's outcome, without which a model's scores and intervals cannot be trusted.

    Parameters
    ----------
    by
        The key of the patient. Past 100,000 patients, the chart that was used longest ago goes.
    time
        The key of the row's time: a number, or a date and time. A row that arrives late then joins
        the means, but replaces no newer value. Neither key is passed on as a feature.

    Examples
    --------
    >>> chart = Chart("bed", time="hour")
    >>> chart.learn_one({"bed": 7, "hour": 0, "pulse": 80, "sex": "female"})
    >>> chart.transform_one({"bed": 7, "hour": 1, "pulse": 100})
    {'pulse': 100.0, 'sex': 'female', 'pulse (mean)': 90.0}
    """

    def __init__(self, by: Hashable, *, time: Hashable = None) -> None:
        if by is None or by == time:
            raise ValueError(f"by must be the key of the patient, and not the time; got {show(by)}")
        self.by = by
        self.time = time
        self._clock, self._kinds = Clock(time), Kinds()
        self._charts: collections.OrderedDict[Hashable, Entries] = collections.OrderedDict()
        self._learned: dict[Hashable, Any] | None = None

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"by": "patient"}

    @locked
    def learn_one(self, x: Event) -> None:
        """Add a row to its patient's chart."""
        patient, clock, chart = self._add(x)
        with self._changing():
            self._clock, self._learned = clock, dict(x)
            notices = self._kinds.note(chart.times, chart.counts)
            if patient is not None:
                self._charts[patient] = chart
                self._charts.move_to_end(patient)
            if len(self._charts) > MAX_CHARTS:
                self._charts.popitem(last=False)
                warn(f"Chart is full at {MAX_CHARTS:,} patients, and forgets the least recent")
        for notice in notices:
            warn(notice)

    @locked
    def transform_one(self, x: Event) -> dict[Any, Any]:
        """Return the patient's chart with this row in it. Nothing changes."""
        patient, _, chart = self._add(x)
        is_learned = patient in self._charts and _present(x) == _present(self._learned or {})
        return dict((self._charts[patient] if is_learned else chart).x)

    def _add(self, x: Event) -> tuple[Hashable, Clock, Entries]:
        row = dict(x)
        patient = patient_key(read_category(self.by, row.pop(self.by, None)))
        time = row.pop(self.time, None)
        clock, chart = self._clock, self._charts.get(patient, BLANK)
        if is_missing(time):
            reading = max(chart.times.values(), default=-math.inf)
        else:
            clock, reading = clock.read(time)
        values, numbers = self._kinds.read(row)
        return patient, clock, chart.updated(values, reading, numbers)

    def _export(self) -> dict[str, Any]:
        return {
            "clock": tuple(self._clock),
            "kinds": dict(self._kinds),
            "forms": self._kinds.lab.export(),
            "charts": {patient: tuple(chart) for patient, chart in self._charts.items()},
            "learned": self._learned,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._clock, self._kinds = Clock(*state["clock"]), Kinds(state["kinds"], state["forms"])
        self._charts.update((key, Entries(*chart)) for key, chart in state["charts"].items())
        self._learned = state["learned"]


def _present(x: Event) -> dict[Hashable, Any]:
    return {name: value for name, value in x.items() if not is_missing(value)}
