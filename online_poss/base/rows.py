"""The base of classifiers that read each event as a row of numbers."""

import abc
import itertools
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from online_poss._options import check_threshold
from online_poss.base.classifier import Classifier
from online_poss.features.classes import PREDICTED, Classes
from online_poss.features.schema import Row, Schema
from online_poss.features.values import Event, read_weight
from online_poss.possibility.quadruple import (
    IGNORANCE,
    Parts,
    Quadruple,
    likelihood_cut,
    to_parts,
    widened,
)


class RowClassifier(Classifier):
    """A classifier that is written in terms of rows and class numbers.

    This class checks events and labels, skips a weight of 0, and works out which class a question
    is about. It answers with ignorance until something is learned, doubts values that are out of
    range, and keeps each update whole under Ctrl-C.

    A subclass writes `_update`, `_probabilities`, `_parts` and `_bounds`, and adds what it has
    learned to `_export` and `_restore`. A row is packed floats, as `Schema` describes. Classes are
    numbered in order of arrival, and a question may be about a class that has not arrived yet.
    """

    # For speed, a model may take over three duties. It then keeps and applies the ranges, makes
    # `_update` safe from interrupts, and accepts `PREDICTED` as a class number in `_parts`. It
    # says so in its `__init__`, because Python is slower to look up an attribute of a class.
    _self_contained = False
    _has_prior = False  # whether it knows something before its first event

    def __init__(self, schema: Schema | None = None, *, binary: bool = False) -> None:
        self._schema = Schema() if schema is None else schema
        self._classes = Classes(binary=binary)

    # These two run at every event, and take a tenth less time here than through private methods.

    def learn_one(self, x: Event, y: Any, *, w: float = 1.0) -> None:
        """Learn that event `x` has the outcome `y`, with the evidence of `w` such events."""
        if type(w) is not float or w != 1.0:
            w = read_weight(w)
        with self._lock:
            if self._torn:
                raise self._refusal()
            try:
                number: int | None = self._classes.numbers[y]
            except (KeyError, TypeError):
                number = self._classes.find(y)  # which refuses a bad label
            row = self._schema.read(x, w > 0.0)
            if not w:
                return
            if number is None or row is None or not self._self_contained:
                self._learn_carefully(x, y, w, None if number is None else row)
                return
            try:
                self._update(row, number, w)
            except KeyboardInterrupt:
                if not self._torn:
                    self._catch_up()
                raise

    def predict_quadruple_one(
        self, x: Event, label: Hashable = None, *, threshold: float = 0.5
    ) -> Quadruple:
        """Return the quadruple for `label` against the rest: is its probability above `threshold`?

        By default it is about True while all labels seen are booleans or 0/1, and otherwise about
        the predicted class.
        """
        if type(threshold) is not float or threshold != 0.5:
            threshold = check_threshold(threshold)
        with self._lock:
            if self._torn:
                raise self._refusal()
            row, classes = self._schema.read(x), self._classes
            number = classes.default_number if label is None else classes.subject(label)
            if not (classes.labels or self._has_prior):
                return IGNORANCE
            if self._self_contained:
                return tuple.__new__(Quadruple, self._parts(row, number, threshold))
            number = self._leader(row) if number == PREDICTED else number
            return widened(self._parts(row, number, threshold), self._novelty(row))

    @abc.abstractmethod
    def _update(self, row: Row, number: int, w: float) -> None:
        """Learn that a row has the class of this number, with a positive weight."""

    @abc.abstractmethod
    def _probabilities(self, row: Row) -> Sequence[float]:
        """Return the probability of each of the two or more known classes, by number."""

    @abc.abstractmethod
    def _parts(self, row: Row, number: int, threshold: float) -> Parts:
        """Return the quadruple for "the probability of this class is above the threshold"."""

    @abc.abstractmethod
    def _bounds(self, row: Row, number: int, cut: float) -> tuple[float, float]:
        """Return the range of a class's probability over the models whose possibility is `cut`."""

    def _settled_row(self, x: Event) -> Row | None:
        """Return the row of an event, or None if it has a new feature or category."""
        row: Row | None = self._schema.read(x, if_settled=True)
        return row

    def _prefix_for(self, schema: Schema) -> bytes | None:
        """Return what to put before another schema's settled rows to get ours, if anything does."""
        return b"" if self._schema.reads_like(schema) else None

    def _make_room(self, row: Row) -> None:
        """Prepare to learn a row that may have brought a new feature, category or class."""

    def _leader(self, row: Row) -> int:
        """Return the number of the predicted class, when two or more are known."""
        return max(self._classes.known.values(), key=self._probabilities(row).__getitem__)

    def _duel(self, row: Row, a: int, b: int) -> Parts:
        """Return the quadruple of class `a` against class `b`, when there are other classes too.

        A class can beat another only if the rest can, so this default never claims too much.
        """
        first, second = (Quadruple(*self._parts(row, number, 0.5)) for number in (a, b))
        return to_parts(second.negative_plausibility, first.negative_plausibility)

    def _novelty(self, row: Row) -> float:
        """Return how possible any answer is for a row, because its values are out of range."""
        return 0.0 if getattr(self, "extrapolate", False) else self._schema.ranges.novelty(row)

    def _learn_carefully(self, x: Event, y: Any, w: float, row: Row | None) -> None:
        """Learn an event with Ctrl-C deferred. Its `row` is None if it brings anything new."""
        with self._changing():
            if row is None:
                row = self._schema.learn(x, w)
                self._classes.add(y)
                self._make_room(row)
            if not self._self_contained:
                self._schema.ranges.observe(row, w)
            self._update(row, self._classes.add(y), w)

    def _predict(self, x: Event) -> Any:
        row, labels = self._schema.read(x), self._classes.by_number
        return labels[self._leader(row)] if len(labels) > 1 else next(iter(labels), None)

    def _proba(self, x: Event) -> dict[Any, float]:
        row, known = self._schema.read(x), self._classes.known
        if len(known) < 2:
            return dict.fromkeys(self._probable_labels(), 1.0 if known else 0.5)
        probabilities = self._probabilities(row)
        return {label: probabilities[number] for label, number in known.items()}

    def _interval(self, x: Event, label: Hashable, level: float) -> tuple[float, float]:
        row, number, cut = self._schema.read(x), self._classes.subject(label), likelihood_cut(level)
        if not (self._classes.labels or self._has_prior) or self._novelty(row) >= cut:
            return 0.0, 1.0
        return self._bounds(row, self._leader(row) if number == PREDICTED else number, cut)

    def _compare(self, x: Event, pairs: list[tuple[Any, Any]]) -> list[Quadruple]:
        if len(pairs) == 1:
            return super()._compare(x, pairs)
        row, number = self._schema.read(x), self._classes.known
        novelty = self._novelty(row)
        return [widened(self._duel(row, number[a], number[b]), novelty) for a, b in pairs]

    def _export(self) -> dict[str, Any]:
        return {"schema": self._schema.export(), "classes": self._classes.labels}

    def _restore(self, state: dict[str, Any]) -> None:
        self._schema.restore(state["schema"])
        self._classes = Classes(state["classes"], binary=self._classes.binary)


class Shortcut:
    """Lets an ensemble ask a member about an event, and then teach it, from one reading.

    With `by_rows`, it calls the member's row methods for an event that has nothing new. That skips
    the member's lock and checks, which the ensemble has done for it. It also skips the ranges, so
    such a member must be self-contained or extrapolate. Other events go to the public methods.
    `probabilities` comes first for each event, and all teaching goes through here.
    """

    def __init__(self, model: Any, by_rows: bool) -> None:
        self.model, self._by_rows = model, by_rows
        self._row: Row | None = None  # of the present event, if it has nothing new for the member
        self._prefix: bytes | None = None  # turns the ensemble's rows into the member's
        self._is_compared = False  # whether that is up to date

    def probabilities(
        self, x: Event, labels: list[Any], schema: Schema, row: Row | None
    ) -> Iterable[float]:
        """Return the probability of each label. `row` is the ensemble's, if nothing is new."""
        model, self._row = self.model, None
        if self._by_rows and row is not None and len(model._classes.known) > 1:
            if not self._is_compared:
                self._prefix, self._is_compared = model._prefix_for(schema), True
            self._row = model._settled_row(x) if self._prefix is None else self._prefix + row
        if self._row is None:
            return map(model.predict_proba_one(x).get, labels, itertools.repeat(0.0))
        found, numbers = model._probabilities(self._row), model._classes.known
        if model._classes.by_number == labels:
            return found
        return [found[numbers[label]] if label in numbers else 0.0 for label in labels]

    def parts(self, x: Event, label: Hashable, threshold: float) -> Parts:
        """Return the member's quadruple for the present event."""
        if self._row is None or (number := self.model._classes.known.get(label)) is None:
            return self.model.predict_quadruple_one(x, label, threshold=threshold)
        return self.model._parts(self._row, number, threshold)

    def learn(self, x: Event, y: Any, w: float) -> None:
        """Teach the member the present event."""
        row, self._row = self._row, None
        if row is None or (number := self.model._classes.numbers.get(y)) is None:
            self._is_compared = False
            self.model.learn_one(x, y, w=w)
        else:
            self.model._update(row, number, w)
