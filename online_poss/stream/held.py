"""Cases that wait for their labels. There can be very many, so they are kept packed."""

import array
import collections
import itertools
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from online_poss.features.values import Event

_MAX_SHARED = 4096

# A case's feature names; all its values as doubles; then the values for which those hold NaN.
_Packed = tuple[Any, ...]


class HeldCases:
    """Keeps each waiting case's features and a list of facts about its answer, oldest first.

    Values come back exactly as they were given.

    Attributes
    ----------
    labelled
        The latest `limit` ids that have had their label.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.labelled: collections.OrderedDict[Hashable, None] = collections.OrderedDict()
        self._cases: collections.OrderedDict[Hashable, _Packed] = collections.OrderedDict()
        self._shared: dict[Any, Any] = {}

    def __len__(self) -> int:
        return len(self._cases)

    def __contains__(self, case: Hashable) -> bool:
        return case in self._cases

    def add(self, case: Hashable, x: Event, facts: Sequence[Any]) -> None:
        values = [*x.values(), *facts]
        numbers = [value if type(value) is float else math.nan for value in values]
        others = [value for value in values if type(value) is not float or value != value]
        packed = array.array("d", numbers).tobytes()
        self._cases[case] = self._share(tuple(x)), packed, *self._share_texts(others)

    def get(self, case: Hashable) -> tuple[dict[Any, Any], list[Any]]:
        """Return the features of a case, and the facts about its answer."""
        names, numbers, *others = self._cases[case]
        other = iter(others).__next__
        values = [number if number == number else other() for number in array.array("d", numbers)]
        return dict(zip(names, values, strict=False)), values[len(names) :]

    def has_met(self, case: Hashable) -> bool:
        """Return whether a case is held, or is remembered as labelled."""
        return case in self._cases or case in self.labelled

    def close(self, case: Hashable) -> None:
        """Remember that a case has had its label, and let go of it if it is held."""
        self._cases.pop(case, None)
        self.labelled[case] = None
        while len(self.labelled) > self.limit:
            self.labelled.popitem(last=False)

    def drop_excess(self) -> list[Hashable]:
        """Remove the oldest cases past the limit, and return their ids."""
        return [self._cases.popitem(last=False)[0] for _ in range(len(self) - self.limit)]

    def drop_feature(self, name: Hashable) -> None:
        for case in list(self._cases):
            x, facts = self.get(case)
            x.pop(name, None)
            self.add(case, x, facts)

    def export(self) -> dict[str, Any]:
        """Return all cases joined. `sizes` has each one's count of numbers and of other values."""
        cases, places = self._cases.values(), dict[Any, int]()
        which = [places.setdefault(case[0], len(places)) for case in cases]
        sizes = [[len(case[1]) // 8 for case in cases], [len(case) - 2 for case in cases]]
        return {
            "ids": list(self._cases),
            "names": list(places),
            "which_names": np.array(which, np.int32),
            "sizes": np.array(sizes, np.int32),
            "numbers": np.frombuffer(b"".join([case[1] for case in cases])),
            "others": list(itertools.chain.from_iterable(case[2:] for case in cases)),
        }

    def restore(self, state: dict[str, Any]) -> None:
        names = [self._share(tuple(names)) for names in state["names"]]
        numbers, others, start = np.asarray(state["numbers"], float), iter(state["others"]), 0
        for case, which, size, count in zip(
            state["ids"], state["which_names"].tolist(), *state["sizes"].tolist(), strict=True
        ):
            rest = self._share_texts(itertools.islice(others, count))
            self._cases[case] = names[which], numbers[start : start + size].tobytes(), *rest
            start += size

    def _share_texts(self, values: Iterable[Any]) -> list[Any]:
        return [self._share(value) if type(value) is str else value for value in values]

    def _share(self, value: Any) -> Any:
        """Return the one copy of a text, or of a tuple of names, that all cases share."""
        if len(self._shared) > _MAX_SHARED:
            self._shared.clear()
        return self._shared.setdefault(value, value)
