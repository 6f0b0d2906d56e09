"""The versioned state that pickling, copying and `save` all use."""

import abc
import copy
import functools
import inspect
from typing import Any, Self

import numpy as np
from river import base

from online_poss.base.guard import Guarded, locked
from online_poss.features.values import plain
from online_poss.storage import codec, migrations, registry


class Persistent(Guarded, base.Estimator):
    """An estimator that is rebuilt from its options and its exported state.

    A state is plain data: None, numbers, strings, lists, tuples, dicts, NumPy arrays, the user's
    labels and categories, and other estimators. Caches and spare capacity stay out of it.

    Files can hold every estimator of this package, and any other that is declared with a name, as
    in `class Bands(CountingClassifier, model_name="bands")`. `--model` takes that name.
    """

    def __init_subclass__(cls, *, model_name: str | None = None) -> None:
        super().__init_subclass__()
        is_ours = cls.__module__.startswith("online_poss.") and not inspect.isabstract(cls)
        if model_name or is_ours:
            registry.register(cls, model_name)

    @abc.abstractmethod
    def _export(self) -> dict[str, Any]:
        """Return what has been learned. It may share memory with the estimator."""

    @abc.abstractmethod
    def _restore(self, state: dict[str, Any]) -> None:
        """Take on an exported state, just after `__init__`. Its arrays may be read-only."""

    @locked
    def __getstate__(self) -> dict[str, Any]:
        """Copy the state, so that another thread may go on learning while it is written."""
        options = options_of(self)
        if not registry.is_registered(type(self)):
            options |= {name: getattr(self, name) for name in sorted(self._mutable_attributes)}
        return _frozen({"format": migrations.FORMAT, "options": options, "state": self._export()})

    def __setstate__(self, saved: dict[str, Any]) -> None:
        kind, names = type(self), _option_names(type(self))
        with migrations.complete(f"the saved {kind.__name__}"):
            ancestor = next(filter(registry.is_registered, kind.__mro__), kind)
            options, state = migrations.upgrade_model(ancestor.__name__, saved)
            if kind is ancestor:
                kind.__init__(self, **{name: options[name] for name in names})
            else:  # a user's subclass has options of its own, and may hide ours
                kind.__init__(self, **{name: options[name] for name in names if name in options})
                for name in options.keys() - names:
                    setattr(self, name, options[name])
            self._restore(state)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _Snapshot(self).__reduce__()

    def __copy__(self) -> Self:
        return copy.deepcopy(self)  # two models that shared their arrays would spoil each other

    @functools.cached_property
    def _identity(self) -> list[Any]:
        """Stays empty. A pickle holds it once, however many wrappers share this model."""
        return []

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """Return a fresh estimator with the same options, or a copy if `include_attributes`."""
        if not include_attributes:
            return super().clone(new_params)
        if new_params:
            raise ValueError("what a model has learned depends on its options: clone one or other")
        return copy.deepcopy(self)

    def _check_mergeable(self, other: Any) -> Self:
        """Check that a model can be merged in, and return a copy. Call it without the lock."""
        if type(other) is not type(self):
            raise TypeError(f"cannot merge {type(other).__name__} into {type(self).__name__}")
        if other is self:
            raise ValueError("cannot merge a model into itself: its evidence would count twice")
        theirs = options_of(other)
        differences = [
            f"{name} is {mine!r} in one and {theirs[name]!r} in the other"
            for name, mine in options_of(self).items()
            # What can be changed on a learned model has no bearing on what was learned.
            if name != "seed" and name not in self._mutable_attributes and mine != theirs[name]
        ]
        if differences:
            raise ValueError("cannot merge models whose options differ: " + "; ".join(differences))
        return copy.deepcopy(other)


def options_of(model: Persistent) -> dict[str, Any]:
    """Return the arguments that would make a fresh model like this one."""
    return {name: plain(getattr(model, name)) for name in _option_names(type(model))}


def unpickle(identity: list[Any], kind: Any, saved: dict[str, Any]) -> Any:
    """Build the model in a pickle, only once. Pickles name this function, so it must stay."""
    if not identity:
        identity.append(codec.build(kind, saved))
    return identity[0]


class _Snapshot(codec.Snapshot):
    def __init__(self, model: Persistent) -> None:
        super().__init__(type(model), model.__getstate__())
        self._identity = model._identity

    def __reduce__(self) -> tuple[Any, ...]:
        return unpickle, (self._identity, self.kind, self.saved)


@functools.cache
def _option_names(kind: Any) -> list[str]:
    return list(inspect.signature(kind.__init__).parameters)[1:]


def _frozen(value: Any) -> Any:
    """Return a state that shares nothing that could change with its model."""
    kind = type(value)
    if kind is list or kind is tuple:
        return kind(map(_frozen, value))
    if kind is dict:
        return {key: _frozen(item) for key, item in value.items()}
    if kind is np.ndarray or kind is set:
        return value.copy()
    return _Snapshot(value) if Persistent in kind.__mro__ else value
