"""The versioned state that pickling, copying and `save` all use."""

import abc
import copy
import inspect
from typing import Any, Self

from river import base

from online_poss.features.values import plain

FORMAT = 1


class Persistent(base.Estimator):
    """An estimator that is rebuilt from its options and its exported state.

    A state is plain data: None, numbers, strings, lists, tuples, dicts, NumPy arrays, the user's
    labels and categories, and other estimators. Caches and spare capacity stay out of it.
    """

    @abc.abstractmethod
    def _export(self) -> dict[str, Any]:
        """What has been learned. It may share memory with the estimator."""

    @abc.abstractmethod
    def _restore(self, state: dict[str, Any]) -> None:
        """Take on an exported state, just after `__init__`. Its arrays may be read-only."""

    def _options(self) -> dict[str, Any]:
        names = inspect.signature(type(self)).parameters
        return {name: plain(getattr(self, name)) for name in names}

    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT, "options": self._options(), "state": self._export()}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        if saved["format"] > FORMAT:
            raise ValueError(
                f"this model was saved in format {saved['format']} by a newer online_poss; "
                f"this one reads up to format {FORMAT}, so upgrade it"
            )
        type(self).__init__(self, **saved["options"])
        self._restore(saved["state"])

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """A fresh estimator with the same options; with `include_attributes`, a full copy."""
        if not include_attributes:
            return super().clone(new_params)
        if new_params:
            raise ValueError("what a model has learned depends on its options: clone one or other")
        return copy.deepcopy(self)

    def _check_mergeable(self, other: Any) -> None:
        if type(other) is not type(self):
            raise TypeError(f"cannot merge {type(other).__name__} into {type(self).__name__}")
        if other is self:
            raise ValueError("cannot merge a model into itself: its evidence would count twice")
        theirs = other._options()
        differences = [
            f"{name} is {mine!r} in one and {theirs[name]!r} in the other"
            for name, mine in self._options().items()
            if name != "seed" and mine != theirs[name]
        ]
        if differences:
            raise ValueError("cannot merge models whose options differ: " + "; ".join(differences))
