"""States as JSON and raw arrays. Only the types listed here go in or come out."""

import base64
import datetime
import decimal
import fractions
import math
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np

from online_poss.features.values import is_missing, show
from online_poss.possibility.quadruple import Quadruple
from online_poss.storage import pipelines
from online_poss.storage.registry import is_registered, model_class

# For each type: its tag, the way to JSON, and the way back.
_SCALARS: dict[type, tuple[str, Callable[[Any], Any], Callable[[Any], Any]]] = {
    float: ("float", repr, float),  # JSON has no NaN or infinity
    complex: ("complex", repr, complex),
    bytes: ("bytes", lambda value: base64.b64encode(value).decode(), base64.b64decode),
    decimal.Decimal: ("decimal", str, decimal.Decimal),
    fractions.Fraction: ("fraction", str, fractions.Fraction),
    uuid.UUID: ("uuid", str, uuid.UUID),
    datetime.date: ("date", str, datetime.date.fromisoformat),
    datetime.time: ("time", str, datetime.time.fromisoformat),
    datetime.datetime: ("datetime", str, datetime.datetime.fromisoformat),
    datetime.timedelta: (
        "timedelta",
        lambda value: [value.days, value.seconds, value.microseconds],
        lambda parts: datetime.timedelta(*parts),
    ),
}
_COLLECTIONS: dict[type, tuple[str, Callable[[Any], Any]]] = {
    tuple: ("tuple", tuple),
    set: ("set", set),
    frozenset: ("frozenset", frozenset),
    Quadruple: ("quadruple", Quadruple._make),
}
_READ_SCALAR = {tag: read for tag, _, read in _SCALARS.values()}
_READ_COLLECTION = dict(_COLLECTIONS.values())
_NATIVE = {type(None), bool, int, str}
_ARRAY_KINDS = "biufcmMSU"  # never "O", whose items are pointers
_ALIGNMENT = 16  # bytes, which suits every NumPy type


class Snapshot:
    """A model's class and saved state, as they were at one moment."""

    def __init__(self, kind: type, saved: dict[str, Any]) -> None:
        self.kind, self.saved = kind, saved


class Arrays:
    """The bytes of a file's arrays, as views."""

    def __init__(self) -> None:
        self.pieces: list[Any] = []
        self._size = 0

    def add(self, array: np.ndarray) -> int:
        """Take one more array, and give its offset."""
        padding = bytes(-self._size % _ALIGNMENT)
        self.pieces += [padding, array.ravel().view(np.uint8)]
        self._size += len(padding) + array.nbytes
        return self._size - array.nbytes


def encode(value: Any, arrays: Arrays) -> Any:
    """Return a value as JSON data. Its arrays are added to `arrays`."""
    kind = type(value)
    if kind in _NATIVE or (kind is float and math.isfinite(value)):
        return value
    if kind is list:
        return [item if type(item) in _NATIVE else encode(item, arrays) for item in value]
    if kind is dict:
        if all(type(key) is str for key in value):
            return {"dict": {key: encode(item, arrays) for key, item in value.items()}}
        return {"pairs": encode([[key, item] for key, item in value.items()], arrays)}
    if kind in _COLLECTIONS:
        return {_COLLECTIONS[kind][0]: encode(list(value), arrays)}
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in _ARRAY_KINDS:
        array = np.asarray(value, value.dtype.newbyteorder("<"))
        place = {"dtype": array.dtype.str, "shape": list(array.shape), "offset": arrays.add(array)}
        return {"scalar" if isinstance(value, np.generic) else "array": place}
    if kind.__module__.startswith("pandas"):  # whose gaps and times go in as Python's own
        if is_missing(value):
            return None
        if isinstance(value, datetime.datetime | datetime.timedelta):
            kind = next(base for base in kind.__mro__ if base in _SCALARS)
    if kind in _SCALARS:
        tag, write, _ = _SCALARS[kind]
        return {tag: write(value)}
    if pipelines.is_from_river(value):
        return {"river": encode(pipelines.flatten(value, {}), arrays)}
    if is_registered(kind):
        return encode(Snapshot(kind, value.__getstate__()), arrays)
    if isinstance(value, Snapshot) and is_registered(kind := value.kind):
        return {"model": [kind.__name__, encode(value.saved, arrays)]}
    shown = "model" if isinstance(value, Snapshot) else show(value)
    raise TypeError(
        f"cannot save the {kind.__name__} {shown}: a file holds only the models of "
        "online_poss and River's transformers, with labels,"
        " categories and feature names that are text, numbers, bytes, "
        "dates, or tuples and frozensets of those; for anything else, use pickle"
    )


def decode(data: Any, arrays: memoryview) -> Any:
    """Return the value that `encode` was given."""
    if type(data) is list:
        return [decode(item, arrays) for item in data]
    if type(data) is not dict:
        return data
    ((tag, body),) = data.items()
    if tag == "dict":
        return {key: decode(item, arrays) for key, item in body.items()}
    if tag == "pairs":
        return dict(decode(body, arrays))
    if tag in _READ_COLLECTION:
        return _READ_COLLECTION[tag](decode(body, arrays))
    if tag in _READ_SCALAR:
        return _READ_SCALAR[tag](body)
    if tag in ("array", "scalar"):
        array = _array(arrays, **body)
        return array[()] if tag == "scalar" else array
    if tag == "river":
        return pipelines.rebuild(decode(body, arrays), [])
    if tag == "model":
        return build(model_class(body[0]), decode(body[1], arrays))
    raise ValueError(f"it holds a {show(tag)}, which this version of online_poss does not know")


def is_model(value: Any) -> bool:
    """Return whether a value is an estimator that files can hold, or a pipeline."""
    return is_registered(type(value)) or (
        pipelines.is_from_river(value) and hasattr(value, "steps")
    )


def build(kind: Any, saved: dict[str, Any]) -> Any:
    """Return a model from its saved state."""
    model = kind.__new__(kind)
    model.__setstate__(saved)
    return model


def _array(arrays: memoryview, dtype: str, shape: list[int], offset: int) -> np.ndarray:
    if np.dtype(dtype).kind not in _ARRAY_KINDS:
        raise ValueError(f"it holds an array of type {show(dtype)}, which is not allowed")
    return np.frombuffer(arrays, dtype, math.prod(shape), offset).reshape(shape).copy()
