"""Which class a stream's quadruples are about."""

from collections.abc import Hashable, Iterable
from typing import Any

from online_poss.features.classes import LabelError, check_type, read_label
from online_poss.features.values import show
from online_poss.features.words import truth
from online_poss.stream.answers import core
from online_poss.stream.troubles import Troubles

_OPPOSITES = {"no": "yes", "n": "y", "false": "true", "0": "1"}
_OPPOSITES |= {yes: no for no, yes in _OPPOSITES.items()}


class Subject:
    """The class that all quadruples of a stream are about, and the labels that settle it.

    Attributes
    ----------
    positive
        That class. Unless it is given, the first label settles it: yes, true or 1 if the label is
        one of those or their opposites, and otherwise None, for each case's predicted class.
        Before any label, a model says the same about every class.
    settled
        Whether `positive` has been chosen. Set it early to leave the choice to the model.
    """

    def __init__(self, model: Any, positive: Hashable, troubles: Troubles) -> None:
        self.positive = positive
        self.settled = self._is_chosen = positive is not None
        self.labels: dict[Hashable, None] = {}
        self._core, self._troubles = core(model), troubles

    def expect(self, labels: Iterable[Hashable]) -> None:
        """Check labels that are known to come, and settle the positive class from them."""
        labels = list(labels)
        self._check(labels)
        if labels and not self.settled:
            self.settled = True
            sides = {truth(label): label for label in labels}
            if None not in sides and len(sides) == len(set(labels)):
                self.positive = sides[1] if 1 in sides else opposite_word(sides[0])

    def is_new(self, y: Any) -> bool:
        """Return whether a label is new. One that cannot be used raises an error."""
        try:
            if y in self.labels:
                return False
        except TypeError:
            read_label(y)  # which raises, and names the label
        self._check([*self.labels, y])
        return True

    def meet(self, y: Any) -> None:
        """Take note of a label, which may settle the positive class or how it is spelled."""
        if (y := read_label(y)) in self.labels:
            return
        self.expect([y])
        if not self._is_chosen and self.positive is not None:
            self._reconsider(y)
        self.labels[y] = None

    def check_met(self) -> None:
        """At the end of the events, refuse a chosen class that was none of several labels."""
        if self._is_chosen and len(self.labels) > 1 and self.positive not in self.labels:
            listed = ", ".join(map(show, list(self.labels)[:10]))
            raise LabelError(
                f"the positive class {show(self.positive)} is none of the labels, {listed}"
            )

    def export(self) -> dict[str, Any]:
        return {"positive": self.positive, "settled": self.settled, "labels": list(self.labels)}

    def restore(self, state: dict[str, Any]) -> None:
        if not self._is_chosen:
            self.positive, self.settled = state["positive"], state["settled"]
        self.labels = dict.fromkeys(state["labels"])

    def _check(self, labels: list[Hashable]) -> None:
        """Refuse labels that misspell the chosen class, or leave a binary model no room for it."""
        full = len(labels) == 2 and not self._core._multiclass
        if self._is_chosen and full and self.positive not in labels:
            raise LabelError(
                f"the positive class {show(self.positive)} is neither of the labels, "
                f"{show(labels[0])} and {show(labels[1])}"
            )
        if self._is_chosen:
            check_type(self.positive, labels)

    def _reconsider(self, y: Hashable) -> None:
        """Revise the positive class for a new label, where the earlier answers stay true."""
        if truth(y) is not None:
            if truth(y) == 1 and self.positive not in self.labels:
                self.positive = y
        elif list(self.labels) == [self.positive]:
            self.positive = None  # the only class so far was also the predicted one
        elif all(truth(label) is not None for label in self.labels):
            if not self._core._multiclass:
                self.positive = y  # earlier answers were about "the other class", and this is it
            self._troubles.notify(
                f"the label {show(y)} is neither yes nor no; quadruples are about "
                f"{show(self.positive)}"
            )


def opposite_word(label: Any) -> Hashable:
    """Return the likely opposite of a label that means yes or no, in the same spelling."""
    if not isinstance(label, str):
        return type(label)(not label) if truth(label) is not None else 0
    word = _OPPOSITES.get(label.lower(), "yes" if truth(label) == 0 else "no")
    return word.upper() if label.isupper() else word.title() if label.istitle() else word
