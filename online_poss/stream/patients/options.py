"""Where a row has its patient and its time, and what its label means."""

import re
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from online_poss._options import check_choice
from online_poss.features.values import FeatureError, is_missing, plain, read_category, show
from online_poss.stream.patients.times import Clock, read_span

_WHOLE = re.compile(r"\d+\.0")  # as pandas writes the whole numbers of a column with a gap


def patient_key(name: Hashable) -> Hashable:
    """Return the key under which a patient is kept. The texts "7" and "7.0" have the same."""
    return name[:-2] if isinstance(name, str) and _WHOLE.fullmatch(name) else name


class Visit(NamedTuple):
    """A row's patient and time, each as it was given and as it is read.

    `clock` is the stream's clock once it has read that time.
    """

    name: Hashable
    patient: Hashable
    time: Any
    reading: float | None
    clock: Clock


class PatientOptions(NamedTuple):
    """The options for patients that `LiveStream` and `prequential` share."""

    patient: Hashable = None
    time: Hashable = None
    outcome: str = "stay"
    horizon: Any = None
    long: Any = None

    def check(self, others: Iterable[Hashable] = ()) -> None:
        """Refuse options that do not fit together, or that name one of the `others`."""
        check_choice("outcome", self.outcome, ("stay", "row"))
        if self.patient is None and self != PatientOptions():
            raise ValueError("time, outcome, horizon and long need patient (--patient) as well")
        if self.horizon is not None:
            read_span(self.horizon)
            if self.time is None or self.outcome == "row":
                raise ValueError("a horizon needs a time (--time), and takes the place of outcome")
        if self.long is not None and not (
            isinstance(self.long, tuple | list) and len(self.long) == 2
        ):
            raise ValueError(
                f"long must be two keys, a test's name and value; got {show(self.long)}"
            )
        names = [self.patient, self.time, *(self.long or ()), *others]
        for name in names:
            if name is not None and names.count(name) > 1:
                raise ValueError(f"the column {show(name)} is given two roles")

    def read(self, row: dict[Any, Any], clock: Clock) -> Visit:
        """Take the patient and the time out of a row, and leave its measurements as features."""
        name = read_category(self.patient, row.pop(self.patient, None))
        time = None if self.time is None else row.pop(self.time, None)
        if self.long:
            names, values = self.long
            test, value = read_category(names, row.pop(names, None)), row.pop(values, None)
            if not is_missing(value):
                if test is None:
                    raise FeatureError(f"the value {show(value)} has no name in {show(names)}")
                row[test] = value
        if is_missing(time):
            return Visit(name, patient_key(name), None, None, clock)
        clock, reading = clock.read(time)
        return Visit(name, patient_key(name), plain(time), reading, clock)
