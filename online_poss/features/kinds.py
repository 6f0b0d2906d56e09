"""What is remembered about one feature, numeric or nominal."""

from collections.abc import Hashable
from typing import Any

from online_poss.features.lab_events import is_lab_text
from online_poss.features.values import MISSING, ROUNDING, UNSEEN, read_category, read_number

IDENTIFIER_EVIDENCE = 200  # so many values without repeats make a feature look like an identifier
_BLANKS = ("", "?", "NA", "N/A")
_NUMERAL_EVENTS, _NUMERAL_VALUES = 20, 5  # either many shows that text stands for numbers


class Numeric:
    """A numeric feature. It is watched at first, in case it only numbers the rows.

    Attributes
    ----------
    run
        How many values in a row have counted up by one; None once the watch is over.
    last
        The last of them.
    """

    def __init__(self, name: Hashable, run: int | None = 0, last: float = 0.0) -> None:
        self.name, self.run, self.last = name, run, last

    def read(self, value: Any) -> float:
        return read_number(self.name, value)

    def watch(self, number: float) -> bool:
        """Follow one more value; true if it completes the evidence of a row counter."""
        if self.run is None or (self.run and number != self.last + 1):
            self.run = None
            return False
        self.last = number
        self.run = self.run + 1 if self.run + 1 < IDENTIFIER_EVIDENCE else None
        return self.run is None

    def export(self) -> dict[str, Any]:
        return {"name": self.name, "run": self.run, "last": self.last}


class Nominal:
    """A nominal feature, whose categories get the codes 0, 1, ... in order of arrival.

    While it looks like an identifier, a value counts as missing until it has recurred. So a real
    identifier costs nothing, and a wrong suspicion costs one event's weight for each category.

    Attributes
    ----------
    categories
        The category of each code.
    recurring
        The codes of the categories that have been learned with the weight of two events.
    fractions
        The weight so far of each other category, unless it is exactly 1.
    numerals
        For how many events all its categories have looked like numbers; None after the watch.
    """

    def __init__(
        self,
        name: Hashable,
        categories: list[Hashable] | None = None,
        recurring: list[int] | None = None,
        numerals: int | None = None,
        fractions: dict[Hashable, float] | None = None,
    ) -> None:
        self.name, self.numerals = name, numerals
        self.categories = list(categories or [])
        self.codes = {category: float(code) for code, category in enumerate(self.categories)}
        self.recurring = {self.categories[code]: float(code) for code in recurring or []}
        self.fractions = dict(fractions or {})

    @property
    def is_identifier(self) -> bool:
        size = len(self.categories)
        return size >= IDENTIFIER_EVIDENCE and len(self.recurring) <= 0.02 * size

    def read(self, value: Any) -> float:
        category = value if type(value) is str else read_category(self.name, value)
        if category is None:
            return MISSING
        if category in self.recurring:
            return self.recurring[category]
        if self.is_identifier:
            return MISSING if self.is_new(category) else UNSEEN
        return self.codes.get(category, UNSEEN)

    def is_new(self, category: Hashable) -> bool:
        """Return whether less than one event's weight of a category has been learned."""
        return category not in self.codes or self.fractions.get(category, 1.0) < 1.0 - ROUNDING

    def weight_of(self, category: Hashable) -> float:
        """Return the weight with which a category has been learned, counting no further than 2."""
        return 2.0 if category in self.recurring else self.fractions.get(category, 1.0)

    def count(self, category: Hashable, w: float) -> None:
        """Add to the weight of a category that has a code."""
        total = self.weight_of(category) + w
        self.fractions.pop(category, None)
        if total >= 2.0 - ROUNDING:
            self.recurring[category] = self.codes[category]
        elif total != 1.0:
            self.fractions[category] = total

    def watch(self) -> bool:
        """Follow one more event; true if it completes the evidence of numbers given as text."""
        if self.numerals is None:
            return False
        texts = [category for category in self.categories if category not in _BLANKS]
        suspect = all(map(_is_numeral, texts))
        enough = len(texts) >= _NUMERAL_VALUES or self.numerals + 1 >= _NUMERAL_EVENTS
        self.numerals = self.numerals + 1 if suspect and not enough else None
        return bool(suspect and enough and texts)

    def add(self, category: Hashable) -> None:
        """Give a category the next code, with no weight yet."""
        self.fractions[category] = 0.0
        self.codes[category] = float(len(self.categories))
        self.categories.append(category)

    def export(self) -> dict[str, Any]:
        recurring = [int(code) for code in self.recurring.values()]
        return {
            "name": self.name,
            "categories": self.categories,
            "recurring": recurring,
            "numerals": self.numerals,
            "fractions": self.fractions,
        }


def restore_feature(saved: dict[str, Any]) -> Numeric | Nominal:
    """Return the feature that gave this export."""
    if "categories" in saved:
        keys = "name", "categories", "recurring", "numerals", "fractions"
        return Nominal(*(saved[key] for key in keys))
    return Numeric(saved["name"], saved["run"], saved["last"])


def _is_numeral(category: Any) -> bool:
    try:
        float(category)
    except (ValueError, TypeError):
        return is_lab_text(category)
    return isinstance(category, str)
