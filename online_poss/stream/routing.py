"""What a row of a live stream is for: a new case, a case to hold, a late label, or a repeat."""

import dataclasses
from collections.abc import Hashable
from typing import Any

from online_poss.features.values import Event, is_missing, plain, read_category, show
from online_poss.stream.answers import Opinion
from online_poss.stream.held import HeldCases
from online_poss.stream.loop import Loop
from online_poss.stream.patients.keys import ADVICE, KeyFinder
from online_poss.stream.patients.options import Visit
from online_poss.stream.patients.ward import StayTracker

_FEW_REPEATS, _FEW_SHARE = 5, 0.2  # with more repeated ids than both, the id is not that of a case


@dataclasses.dataclass
class Router:
    """Sends each row to the loop or the ward, by its id and its label."""

    options: Any  # the `LiveStream`, whose keys may be reassigned between rows
    loop: Loop
    ward: StayTracker | None
    held: HeldCases
    keys: KeyFinder = dataclasses.field(default_factory=KeyFinder)

    def ask(self, row: dict[Any, Any]) -> Opinion:
        """Return what the model says about a row. Only the row itself is changed."""
        row.pop(self.options.target, None)
        case = None if self.options.id is None else plain(row.pop(self.options.id, None))
        if self.ward:
            return self.ward.ask(self.ward.read(row), self._split(row)[0], case)[1]
        x, _ = self.loop.lab.read(self._split(row)[0], self.loop.takes_numbers)
        return self.loop.ask(x, case)

    def route(self, row: dict[Any, Any]) -> Opinion | None:
        """Use a row, and return what the model said; None if the row only brings a label."""
        y, ward = row.pop(self.options.target, None), self.ward
        if type(y) is not str:
            y = None if is_missing(y) else plain(y)
        if self.options.id is None:
            return self._answer(row, ward.read(row) if ward else None, None, y)
        case = None if is_missing(case := plain(row.pop(self.options.id, None))) else case
        visit = ward.read(row) if ward else None
        if visit and self.options.outcome == "stay":  # a stay holds its rows, whatever their ids
            return self._answer(row, visit, case, y)
        if case is None:
            opinion = self._answer(row, visit, None, y)
            if y is None and self.loop.learns:
                problem = "a case with neither id nor label cannot be held"
                self.loop.troubles.count("unknown", problem)
            return opinion
        if y is None:
            return self._hold(row, visit, case)
        if case in self.held:
            self._conclude(case, y)
            return None
        only_label = all(map(is_missing, self._split(row)[0].values()))
        if case in self.held.labelled:
            again = None if only_label else self._answer(row, visit, case, None)
            self._note_repeat(case, "its first label stands", has_features=not only_label)
            return again
        if only_label:
            problem = f"unknown id {show(case)}: no such case is held for a label"
            self.loop.troubles.count("unknown", problem)
            return None
        opinion = self._answer(row, visit, case, y)
        self.held.close(case)
        return opinion

    def _split(self, row: Event) -> tuple[Event, Hashable]:
        """Return the features of a case, and its group."""
        if self.options.group is None:
            return row, None
        group = read_category(self.options.group, row.get(self.options.group))
        if self.options.group_is_feature:
            return row, group
        return {name: value for name, value in row.items() if name != self.options.group}, group

    def _answer(
        self, row: Event, visit: Visit | None, case: Hashable, y: Any, *, awaited: bool = False
    ) -> Opinion | None:
        """Answer a case. Then learn it if it has a label, or hold it if it is new and awaited."""
        x, group = self._split(row)
        if self.ward and visit:
            x, opinion = self.ward.process(visit, x, y, case, group, awaited=awaited)
        else:
            x, opinion = self.loop.process(x, y, case, group, awaited=awaited)
            if hint := self.keys.add(x, y):
                self.loop.troubles.hint("key", hint)
        if opinion and awaited and not self.held.has_met(case):
            self.loop.hold(x, opinion)
            held = {**x, self.options.patient: opinion.patient} if self.ward else dict(x)
            if opinion.group is not None and (self.ward or not self.options.group_is_feature):
                held[self.options.group] = opinion.group
            self.held.add(case, held, opinion.export())
        return opinion

    def _conclude(self, case: Hashable, y: Any) -> None:
        """Learn a held case, and score its first answer."""
        row, said = self.held.get(case)
        opinion = Opinion.restored(said)
        opinion.patient = row.pop(self.options.patient) if self.ward else None
        x, opinion.group = self._split(row)
        (self.ward or self.loop).conclude(x, y, opinion)
        self.held.close(case)

    def _hold(self, row: Event, visit: Visit | None, case: Hashable) -> Opinion | None:
        is_repeat = self.held.has_met(case)
        opinion = self._answer(row, visit, case, None, awaited=True)
        if is_repeat:
            self._note_repeat(case, "answered, but not held again", has_features=True)
        for oldest in self.held.drop_excess():
            self.loop.troubles.count(
                "dropped",
                f"the limit of {self.held.limit:,} held cases is reached: the oldest, "
                f"id {show(oldest)}, is dropped",
            )
        return opinion

    def _note_repeat(self, case: Hashable, consequence: str, *, has_features: bool) -> None:
        """Count a repeated id. Where they keep coming, one hint takes the place of the notices."""
        troubles, events = self.loop.troubles, self.loop.scorer.events
        is_common = troubles.counts["repeated"] + 1 > max(_FEW_REPEATS, _FEW_SHARE * events)
        if has_features and is_common and not self.ward:
            troubles.hint(
                "id",
                f"the id {show(self.options.id)} keeps recurring, so that only its first rows are "
                f"learned. It may be a patient's key. {ADVICE}. Further repeats are only counted",
            )
        notice = None if "id" in troubles.hints else f"repeated id {show(case)}: {consequence}"
        troubles.count("repeated", notice)
