"""The labels that a classifier has met."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from online_poss._jit import Ints
from online_poss.features.values import group, is_missing, plain, show, sort_key
from online_poss.features.words import fold, label_key

MAX_CLASSES = 1_000  # more than this suggests that the target is a number or an identifier
PREDICTED = -1  # in place of a class's number: whichever class is predicted for the event


class LabelError(ValueError):
    """A label or a target cannot be used."""


class ThirdLabel(LabelError):
    """A binary model was given a third label. `problem` says so without the advice."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.problem}; for more classes, wrap this binary model in Pairwise"


def read_label(y: Any) -> Hashable:
    """Return a label as a plain Python value."""
    if is_missing(y):
        raise LabelError(
            f"the label y is missing ({show(y)}); an event without one teaches nothing"
        )
    try:
        hash(y)
    except TypeError:
        raise TypeError(f"the label y must be hashable; got {show(y)}") from None
    return plain(y)


def check_type(label: Hashable, labels: Collection[Hashable]) -> None:
    """Refuse a class to ask about that is one of the labels but for its type, as "1" is for 1."""
    for known in () if label in labels else labels:
        is_other_type = isinstance(known, str) != isinstance(label, str)
        if is_other_type and label_key(fold(str(known))) == label_key(fold(str(label))):
            raise LabelError(
                f"the positive class is {show(label)}, but the labels have {show(known)}; give it "
                "with the type that they have"
            )


class Classes:
    """Labels, numbered 0, 1, ... in order of arrival.

    Attributes
    ----------
    labels
        The label of each number.
    known
        The labels to give probabilities for, in a fixed order. A lone boolean, 0 or 1 implies its
        opposite, which has the next number until it or another label arrives.
    by_number
        The known labels, each at its number.
    default
        The label that a quadruple is about unless told otherwise: True (or 1) while all labels are
        booleans or 0/1, and otherwise None, for the predicted class.
    default_number
        Its number, or `PREDICTED` if there are several classes to predict from.
    """

    def __init__(self, labels: Iterable[Hashable] = (), *, binary: bool = False) -> None:
        self.binary = binary
        self.labels: list[Hashable] = []
        self.numbers: dict[Hashable, int] = {}
        self.known: dict[Hashable, int] = {}
        self.by_number: list[Hashable] = []
        self.default: Hashable = True
        self.default_number = int(binary)  # what `subject` gives a class that has not been met
        for label in labels:
            self.add(label)

    def __len__(self) -> int:
        return len(self.labels)

    def find(self, y: Any) -> int | None:
        """Return the number of a label about to be learned; None if it is new and there is room."""
        try:
            return self.numbers[y]
        except (KeyError, TypeError):
            label = read_label(y)
        if self.binary and len(self.labels) == 2:
            raise ThirdLabel(
                f"the label {show(label)} is a third one, after {show(self.labels[0])} and "
                f"{show(self.labels[1])}"
            )
        if len(self.labels) >= MAX_CLASSES:
            raise LabelError(
                f"the label {show(label)} is past the limit of {MAX_CLASSES:,} classes; "
                "is the target a number or an identifier?"
            )
        return None

    def subject(self, label: Hashable) -> int:
        """Return the number of the class that a question about `label` is about, or `PREDICTED`.

        None means the default class. A class that has not been met gets an unused number.
        """
        if label is None:
            return self.default_number
        if (number := self.known.get(label)) is not None:
            return number
        if self.binary and len(self.labels) == 2:
            names = " nor ".join(map(show, self.known))
            raise LabelError(f"the label {show(label)} is neither {names}")
        check_type(label, self.labels)
        return 1 if self.binary else len(self.known)

    def add(self, y: Any) -> int:
        """Return the number of a label, which is taken in if it is new."""
        number = self.find(y)
        if number is not None:
            return number
        self.numbers[plain(y)] = len(self.labels)
        self.labels.append(plain(y))
        known = dict(self.numbers)
        boolean = all(label in (0, 1) for label in self.labels)
        if boolean and len(known) == 1:
            lone: Any = self.labels[0]
            known[type(lone)(not lone)] = 1
        self.known = {label: known[label] for label in sorted(known, key=sort_key)}
        self.by_number = list(known)
        self.default = list(self.known)[1] if boolean else None
        predicted = PREDICTED if len(self.labels) > 1 else 0
        self.default_number = self.known[self.default] if boolean else predicted
        return len(self.labels) - 1

    def add_all(self, labels: Sequence[Any]) -> Ints:
        """Take in labels that have passed `check`, and return the number of each."""
        distinct, which = group(labels)
        return np.array([self.add(label) for label in distinct], dtype=np.int64)[which]

    def check(self, labels: Sequence[Any]) -> None:
        """Raise what learning all these labels would raise, and change nothing."""
        Classes([*self.labels, *_distinct(labels)], binary=self.binary)


def _distinct(labels: Sequence[Any]) -> Iterable[Any]:
    try:
        return dict.fromkeys(labels)
    except TypeError:  # not hashable, so let `read_label` name it
        return labels
