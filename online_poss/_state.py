"""Saving and restoring the parts of an estimator."""

import collections
from typing import Any, ClassVar


class Stateful:
    """A part whose state is the attributes named in `_SAVED`, or else all its attributes.

    Each is saved under its name, less any leading underscore. It may be plain data, an
    `OrderedDict` of plain data, a part with `export` and `restore`, or a `defaultdict` of parts.
    """

    _SAVED: ClassVar[tuple[str, ...]] = ()

    def export(self) -> dict[str, Any]:
        """Return the state as plain data, which may share memory with the part."""
        names = self._SAVED or vars(self)
        return {name.lstrip("_"): _exported(getattr(self, name)) for name in names}

    def restore(self, state: dict[str, Any]) -> None:
        """Fill a new part from a state. An empty one, from an older format, leaves it as it is."""
        for name in self._SAVED or vars(self) if state else ():
            value, saved = getattr(self, name), state[name.lstrip("_")]
            if hasattr(value, "restore"):
                value.restore(saved)
            elif isinstance(value, collections.defaultdict):
                for key, item in saved.items():
                    value[key].restore(item)
            elif isinstance(value, collections.OrderedDict):
                value.update(saved)
            else:
                setattr(self, name, saved)


def _exported(value: Any) -> Any:
    if callable(getattr(value, "export", None)):  # a user's label may be an enum with such a member
        return value.export()
    if isinstance(value, collections.defaultdict):
        return {key: part.export() for key, part in value.items()}
    return dict(value) if isinstance(value, collections.OrderedDict) else value
