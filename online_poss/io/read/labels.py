"""The target column of a classifier, where one class may be spelled in several ways."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from online_poss.features import words
from online_poss.features.classes import ThirdLabel
from online_poss.features.values import show


class Labels:
    """Gives each class one label for the model, and remembers how the user spells it.

    Attributes
    ----------
    spellings
        The text to show for each label that has been met.
    pair
        The only two labels to accept, if a binary model's are known before it has learned them.
    keep_case
        Whether "Aa" and "AA" are two classes.
    before_new
        Called before a label is met, which may change how it is spelled.
    """

    def __init__(self) -> None:
        self.spellings: dict[Hashable, str] = {}
        self.pair: list[Hashable] = []
        self.keep_case = False
        self.before_new: Callable[[], None] = lambda: None
        self._expected: dict[Hashable, str | None] = {}

    @property
    def known(self) -> list[Hashable]:
        """The labels that are likely to come, and those that have been met."""
        return [*self._expected, *self.spellings]

    def adopt(self, labels: Iterable[Any]) -> None:
        """Take on the labels that a model has already."""
        for label in labels:
            self.spellings.setdefault(label, str(label))

    def expect(self, label: Hashable, spelling: str | None = None) -> None:
        """Prepare for a label that is likely to come. The first spelling offered is kept."""
        self._expected[label] = self._expected.get(label) or spelling

    def find(self, text: str) -> Hashable:
        """Return the label that a text stands for, whether or not it has been met."""
        key = words.label_key(words.fold(text, keep_case=self.keep_case))
        for label in self.known:
            if words.label_key(words.fold(str(label), keep_case=self.keep_case)) == key:
                return label
        # "yes", "true" and "1" are one class, unless there are classes of some other sort.
        sides = {words.truth(label): label for label in self.known}
        return key if None in sides else sides.get(words.truth(key), key)

    def read(self, text: str) -> Hashable:
        """Return the label that a text stands for, and record that it has been met."""
        label = self.find(text)
        if self.pair and label not in self.pair:
            first, second = (show(self.spell(known)) for known in self.pair)
            raise ThirdLabel(f"the label {show(text)} is a third one, after {first} and {second}")
        if label not in self.spellings:
            self.before_new()
            self.spellings[label] = self._expected.get(label) or text.strip()
        return label

    def spell(self, label: Hashable) -> str:
        """Return a label as the user writes it."""
        return self.spellings.get(label) or self._expected.get(label) or str(label)
