"""What keeps an estimator whole under threads and interrupts."""

# The public `signal` wraps this, and tries to turn each handler into an enum. Deferring Ctrl-C
# takes 12 µs through it and 1.4 µs here, and `LiveStream` and `Adaptive` do so at every event.
import _signal as signal  # type: ignore[import-not-found,unused-ignore]
import functools
import threading
from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

from online_poss.features.notices import gathered_warnings, warn

Method = TypeVar("Method", bound=Callable[..., Any])


class Guarded:
    """An object whose calls take turns, and which refuses them once an update has been cut."""

    _lock: threading.RLock
    _torn: bool

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        self = super().__new__(cls)
        self._lock, self._torn = threading.RLock(), False
        return self

    def _changing(self) -> "DeferredInterrupt":
        """Return the context for an update of several steps, with the lock held.

        Ctrl-C and warnings wait for its end; a second Ctrl-C does not. A `ValueError` or
        `TypeError` is a refusal, and must come before anything has changed. Any other exception
        leaves the object torn.
        """
        if self._torn:
            raise self._refusal()
        return DeferredInterrupt(self)

    def _refusal(self) -> RuntimeError:
        return RuntimeError(
            f"this {type(self).__name__} was interrupted in the middle of an update, and its "
            "answers could be wrong; load a saved copy, or start again from clone()"
        )


def locked(method: Method) -> Method:
    """Have a method of a `Guarded` object wait its turn."""

    @functools.wraps(method)
    def in_turn(self: Guarded, *arguments: Any, **options: Any) -> Any:
        with self._lock:
            if self._torn:
                raise self._refusal()
            return method(self, *arguments, **options)

    return cast(Method, in_turn)


class DeferredInterrupt:
    """Holds back Ctrl-C and warnings during an update, and marks its owner torn if it is cut."""

    def __init__(self, owner: Guarded) -> None:
        self._owner = owner

    def __enter__(self) -> list[Warning]:
        """Return the warnings that are held back, which the owner may edit."""
        self._warnings, self._interrupted = gathered_warnings(), False
        self._defers = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if self._defers:
            signal.signal(signal.SIGINT, self._note_interrupt)
        return self._warnings.__enter__()

    def __exit__(self, kind: type | None, *error: object) -> None:
        try:
            if kind and not issubclass(kind, ValueError | TypeError):
                self._owner._torn = True
            self._warnings.__exit__()
        finally:
            if self._defers:
                signal.signal(signal.SIGINT, signal.default_int_handler)
        for warning in self._warnings:
            warn(warning)
        if self._interrupted:
            raise KeyboardInterrupt

    def _note_interrupt(self, *received: object) -> None:
        self._interrupted = True
        signal.signal(signal.SIGINT, signal.default_int_handler)
