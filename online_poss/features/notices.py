"""Warnings about input, which a wrapper or an update may hold back."""

import sys
import warnings
import weakref
from contextvars import ContextVar
from typing import Self

# The reference is weak, so that an interrupt cannot leave warnings held back for ever.
_gathering: ContextVar["weakref.ref[gathered_warnings] | None"] = ContextVar(
    "gathering", default=None
)


class FeatureWarning(UserWarning):
    """What a schema has to say. Models that read the same events would all say the same."""


class gathered_warnings(list[Warning]):
    """A context that collects what `warn` is given, instead of issuing it."""

    def __enter__(self) -> Self:
        self._token = _gathering.set(weakref.ref(self))
        return self

    def __exit__(self, *error: object) -> None:
        _gathering.reset(self._token)


def warn(message: str | Warning) -> None:
    """Warn from the first caller outside this package."""
    warning = UserWarning(message) if isinstance(message, str) else message
    if (reference := _gathering.get()) and (gathered := reference()) is not None:
        gathered.append(warning)
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("online_poss."):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)
