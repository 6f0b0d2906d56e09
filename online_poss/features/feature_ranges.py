"""What a model has seen of each feature, and what is unfamiliar in words."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from online_poss._jit import Floats, as_floats, bind
from online_poss.features import ranges
from online_poss.features.kinds import Nominal, Numeric
from online_poss.features.notices import FeatureWarning, warn
from online_poss.features.values import ROUNDING, show

_SAVED: dict[str, Any] = {
    "lows": slice(ranges.LOWS, ranges.HIGHS),
    "negated_highs": slice(ranges.HIGHS, ranges.TAILS),
    "tails": slice(ranges.TAILS, ranges.PRESENT),
    "present": ranges.PRESENT,
    "total": ranges.TOTAL,
    "mean": ranges.MEAN,
    "age": ranges.AGE,
    "warned": ranges.WARNED,
}


class FeatureRanges:
    """The range of each feature that a model has learned, and how often it was there.

    Attributes
    ----------
    table
        The array that kernels take. A model's own update kernel calls `ranges.first_wild` and then
        `ranges.observe` on it; a model without one calls `observe` here.
    """

    def __init__(self, features: list[Numeric | Nominal], half_life: float | None) -> None:
        self._features = list(features)
        self.table = ranges.blank([isinstance(f, Numeric) for f in features], half_life)

    def novelty(self, packed: bytes) -> float:
        """Return the novelty ν of a row: 0 within the ranges, and up to 1 far outside them."""
        return self._novelty(packed)

    def observe(self, packed: bytes, w: float) -> None:
        """Take in a row, with a warning if it is wild."""
        while not self._observe(packed, w):
            self.warn_of(packed)

    def observe_many(self, rows: Floats, weights: Floats, *, quietly: bool = False) -> None:
        """Take in many rows, with a warning for a wild value unless `quietly`."""
        done, (rows, weights) = 0, as_floats(rows, weights)
        while done < len(rows):
            done = ranges.observe_rows(rows, weights, self.table, done, not quietly)
            if done < len(rows):
                self.warn_of(rows[done].tobytes())

    def warn_of(self, packed: bytes) -> None:
        """Warn of each wild value in a row that is about to be learned, once for its feature."""
        first_wild, row = bind(ranges.wild_feature, self.table), np.frombuffer(packed)
        while (j := first_wild(packed)) >= 0:
            self.table[:, j, ranges.WARNED] = True
            warn(
                FeatureWarning(
                    f"feature {show(self._features[j].name)}: {self._reason(j, row[j])}, and is "
                    "learned as it is; if it is a code or a slip, pass None instead"
                )
            )

    def reasons(self, packed: bytes, x: Any) -> dict[Any, str]:
        """Return why each unfamiliar value of a known feature is so."""
        found, j = {}, -1
        while (j := self._next_unfamiliar(packed, j + 1)) >= 0:
            feature, value = self._features[j], np.frombuffer(packed)[j]
            if isinstance(feature, Numeric):
                found[feature.name] = self._reason(j, value)
            elif not feature.is_identifier:
                name = feature.name
                found[name] = self._reason(j, value) if np.isnan(value) else new_category(x[name])
        return found

    def export(self) -> dict[str, Floats]:
        return {key: self.table[:, :, columns] for key, columns in _SAVED.items()}

    def restore(self, state: dict[str, Floats]) -> None:
        for key, columns in _SAVED.items():
            self.table[:, :, columns] = state[key]

    def _reason(self, j: int, value: float) -> str:
        if np.isnan(value):
            return "missing, though it has nearly always been there"
        if self.table[0, j, ranges.PRESENT] < 1.0 - ROUNDING:
            return "a new feature"
        low, high = ranges.bounds(self.table[0, j])
        if low == high:
            return f"{value:.10g} is new: it has always been {low:.10g}"
        side = "above" if value > high else "below"
        return f"{value:.10g} is far {side} the {low:.6g} to {high:.6g} seen so far"

    @functools.cached_property
    def _novelty(self) -> Callable[..., float]:
        return bind(ranges.row_novelty, self.table)

    @functools.cached_property
    def _observe(self) -> Callable[..., bool]:
        return bind(ranges.observe_row, self.table)

    @functools.cached_property
    def _next_unfamiliar(self) -> Callable[..., int]:
        return bind(ranges.next_unfamiliar, self.table)


def new_category(value: Any) -> str:
    """Return the reason that is given for a category with less than one event behind it."""
    return f"{show(value)} is a new category"
