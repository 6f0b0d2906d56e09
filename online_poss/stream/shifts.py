"""Noticing, from the features alone, that a column has changed: a new unit, analyser or form.

A column's first values fix its usual shares: of gaps, of zeros, and of values beyond its median and
its outer deciles. For each share, Page's CUSUM then weighs "the odds are now eight times what they
can have been" against "as before". Only ranks count, so skew, scale and wild numbers do no harm.

River's detectors take a value at a time, at several times the cost of the model's own answer. This
takes a column of a small batch at a time.

References
----------
E. S. Page, "Continuous inspection schemes", Biometrika, 1954.
"""

import collections
import dataclasses
import math
import operator
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from online_poss._state import Stateful
from online_poss.features.values import Event, is_missing, is_number, plain, show, sort_key
from online_poss.metrics.scores import rate

BATCH = 50
_FIRST_REFERENCE, _FULL_REFERENCE = 100, 400  # rows
_MAX_COLUMNS = 1_000
_ODDS_RATIO = 8.0
_LEAST_SHARE = 0.03  # what was rarer counts as this common, so that a handful of cases is no shift
_MOST_SHARE = 0.85  # what was commoner has too little room to rise
_EVIDENCE = 14.0  # the log likelihood ratio that makes a shift clear

# The shares that are watched, by their place in `_Column._count`.
_GAPS, _FILLED, _ZEROS, _NOT_ZEROS = range(4)


class Shifts(Stateful):
    """Watches every column of the events that it is given."""

    def __init__(self) -> None:
        self._batch: list[Event] = []
        self._columns: dict[Hashable, _Column] = collections.defaultdict(_Column)
        self._apart: dict[Hashable, list[Any]] = {}
        self._rows = 0

    def add(self, x: Event) -> Sequence[tuple[Hashable, str]]:
        """Take an event. Return the columns that have just been found to have shifted, and how."""
        batch = self._batch
        batch.append(x)
        if len(batch) < BATCH:
            return ()
        self._batch = []
        found = self._test(self._by_column(batch))
        self._rows += len(batch)
        return found

    def add_apart(self, x: Event) -> Sequence[tuple[Hashable, str]]:
        """Like `add`, but for values that come at different times: an absent one is not a gap."""
        full = []
        for name, value in x.items():
            if name in self._columns or len(self._columns) < _MAX_COLUMNS:
                self._columns.setdefault(name, _Column())
                self._apart.setdefault(name, []).append(value)
                if len(self._apart[name]) == BATCH:
                    full.append((name, self._apart.pop(name)))
        return self._test(full)

    def _test(
        self, batches: Iterable[tuple[Hashable, Sequence[Any]]]
    ) -> list[tuple[Hashable, str]]:
        found = []
        for name, values in batches:
            if change := self._columns[name].add(values):
                found.append((name, change))
                self._columns[name] = _Column()  # what it has become is the new usual
        return found

    def _by_column(self, batch: list[Event]) -> list[tuple[Hashable, Sequence[Any]]]:
        columns = self._columns
        if len(columns) > 1 and sum(map(len, batch)) == len(columns) * len(batch):
            try:  # most often, each event has exactly the known keys
                rows = map(operator.itemgetter(*columns), batch)
                return list(zip(columns, zip(*rows, strict=True), strict=True))
            except KeyError:
                pass
        new = sorted(set[Any]().union(*batch).difference(columns), key=sort_key)
        for name in new[: _MAX_COLUMNS - len(columns)]:
            columns[plain(name)] = column = _Column()
            # Until now it was a gap in every row.
            column.add([None] * min(self._rows, _FULL_REFERENCE))
        return [(name, [x.get(name) for x in batch]) for name in columns]


@dataclasses.dataclass
class _Column(Stateful):
    """One column. Text is read as each category's rank in frequency, and as 0 if it is rare."""

    sample: list[Any] | None = dataclasses.field(default_factory=list)  # None once it is full
    ranks: dict[Any, float] | None = None  # None for numbers
    cuts: Sequence[float] = ()  # the first decile, the median and the last decile
    usual: Sequence[float] = ()
    weights: Sequence[tuple[float, float]] = ()
    evidence: Sequence[float] = ()

    def add(self, values: Sequence[Any]) -> str | None:
        """Take a batch, and say how the column has shifted, if it has."""
        if self.weights and (change := self._test(values)):
            return change
        if self.sample is not None:
            before = len(self.sample)
            self.sample += map(_read, values)
            if any(before < n <= len(self.sample) for n in (_FIRST_REFERENCE, _FULL_REFERENCE)):
                self._fix_reference(self.sample)
            if len(self.sample) >= _FULL_REFERENCE:
                self.sample = None
        return None

    def _fix_reference(self, sample: list[Any]) -> None:
        texts = collections.Counter(value for value in sample if type(value) is str)
        common = [text for text, count in texts.most_common() if count > 1]
        is_text = texts.total() > sum(type(value) is float for value in sample)
        self.ranks = {text: rank + 1.0 for rank, text in enumerate(common)} if is_text else None
        numbers = self._sorted(sample)
        others = [number for number in numbers if number]
        self.cuts = [others[len(others) * tenths // 10] for tenths in (1, 5, 9) if others]
        arrived = [value for value in sample if type(value) is float]
        if len(set(arrived)) > 2 and sorted(arrived) in (arrived, arrived[::-1]):
            self.cuts = []  # a clock or a counter is meant to move
        counts = self._count(numbers, len(sample))
        self.usual = [hits / trials if trials else 0.0 for hits, trials in counts]
        self.weights = [_weights(hits, trials) for hits, trials in counts]
        if len(self.evidence) != len(counts):
            self.evidence = [0.0] * len(counts)

    def _test(self, values: Sequence[Any]) -> str | None:
        numbers = self._sorted(values)
        counts = self._count(numbers, len(values))
        self.evidence = evidence = [
            total if (total := old + hits * gain - trials * cost) > 0.0 else 0.0
            for old, (hits, trials), (gain, cost) in zip(
                self.evidence, counts, self.weights, strict=True
            )
        ]
        if max(evidence) < _EVIDENCE:
            return None
        which = evidence.index(max(evidence))
        return self._describe(which, counts, numbers, values)

    def _sorted(self, values: Sequence[Any]) -> list[Any]:
        """Return the values that are not missing as numbers, from the lowest up."""
        if (ranks := self.ranks) is not None:
            texts = [value if type(value) is str else _read(value) for value in values]
            return sorted([ranks.get(text, 0.0) for text in texts if text is not None])
        try:
            if math.isfinite(sum(values)):
                return sorted(values)
        except (TypeError, ArithmeticError):
            pass
        read = (v if v is None or (type(v) is float and v == v) else _read(v) for v in values)
        return sorted([v if type(v) is float else 0.0 for v in read if v is not None])

    def _count(self, numbers: list[Any], rows: int) -> list[tuple[int, int]]:
        """Return each share's hits and trials. Zeros count apart, as no unit changes them."""
        filled = len(numbers)
        zeros = bisect_right(numbers, 0.0) - bisect_left(numbers, 0.0)
        rest = filled - zeros
        counts = [(rows - filled, rows), (filled, rows), (zeros, filled), (rest, filled)]
        if self.cuts:
            low, median, high = self.cuts
            counts += [
                (bisect_left(numbers, low) - zeros * (low > 0), rest),
                (bisect_left(numbers, median) - zeros * (median > 0), rest),
                (filled - bisect_right(numbers, median) - zeros * (median < 0), rest),
                (filled - bisect_right(numbers, high) - zeros * (high < 0), rest),
            ]
        return counts

    def _describe(
        self, which: int, counts: list[tuple[int, int]], numbers: list[Any], values: Sequence[Any]
    ) -> str:
        def change(share: int) -> str:
            hits, trials = counts[share]
            return f"{hits / trials:.0%} of recent cases, and {self.usual[share]:.0%} before"

        if which in (_GAPS, _FILLED):
            return f"it is missing in {change(_GAPS)}"
        if self.ranks is not None:
            texts = collections.Counter(t for t in map(_read, values) if t is not None)
            ((commonest, count),) = texts.most_common(1)
            share = count / texts.total()
            return (
                f"its mix of values is new, with {show(commonest)} in {share:.0%} of recent cases"
            )
        if which in (_ZEROS, _NOT_ZEROS):
            return f"it is 0 in {change(_ZEROS)}"
        side, cut = [("below", 0), ("below", 1), ("above", 1), ("above", 2)][which - 4]
        others = [float(number) for number in numbers if number]
        (low, before, high), now = self.cuts, others[len(others) // 2]
        # A batch that the change only began in has an ordinary median, which would mislead.
        moved = f"; its median went from {before:.4g} to {now:.4g}" * (not low <= now <= high)
        return f"it is {side} {self.cuts[cut]:.4g} in {change(which)}{moved}"


def _weights(hits: int, trials: int) -> tuple[float, float]:
    """A batch's log likelihood ratio is its hits times the first, less its trials times the second.

    "As before" is the highest share that the reference leaves plausible.
    """
    before = max(rate(hits, trials).upper, _LEAST_SHARE)
    if before > _MOST_SHARE:
        return 0.0, 0.0
    return math.log(_ODDS_RATIO), math.log1p(before * (_ODDS_RATIO - 1))


def _read(value: Any) -> float | str | None:
    if type(value) is str:
        return value
    if is_missing(value):
        return None
    try:
        return float(value) if is_number(plain(value)) else str(value)
    except OverflowError:
        return str(value)
