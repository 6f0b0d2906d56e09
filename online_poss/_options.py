"""Checks of options and arguments, whose errors give the allowed range."""

import importlib
import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np


def check_number(name: str, value: Any, interval: str, *, optional: bool = False) -> None:
    """Require a number in `interval`, written as in mathematics: "(0, 1]", "[0, inf)"."""
    if value is None and optional:
        return
    low, high = (float(end) for end in interval[1:-1].split(","))
    number = float(value) if _is(value, numbers.Real) else math.nan
    above = number >= low if interval[0] == "[" else number > low
    below = number <= high if interval[-1] == "]" else number < high
    if not (above and below):
        _refuse(name, value, f"a number in {interval}", optional)


def check_integer(name: str, value: Any, least: int, *, optional: bool = False) -> None:
    """Require a whole number of `least` or more."""
    if value is None and optional:
        return
    if not (_is(value, numbers.Integral) and value >= least):
        _refuse(name, value, f"an integer of at least {least}", optional)


def check_flag(name: str, value: Any) -> None:
    """Require True or False."""
    if not isinstance(value, bool | np.bool_):
        _refuse(name, value, "True or False", optional=False)


def check_threshold(threshold: Any) -> float:
    """The risk that a quadruple is taken at, as a float."""
    if type(threshold) is float and 1e-9 <= threshold <= 0.999999999:  # asked at every event
        return threshold
    check_number("threshold", threshold, "[1e-9, 0.999999999]")
    return float(threshold)


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    """Require one of `choices`."""
    if not (isinstance(value, str) and value in choices):
        _refuse(name, value, "one of " + ", ".join(map(repr, choices)), optional=False)


def require(module: str, remedy: str) -> Any:
    """Import an optional library, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ImportError(f"this needs {module}: {remedy}") from None


def _is(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _refuse(name: str, value: Any, allowed: str, optional: bool) -> None:
    raise ValueError(f"{name} must be {allowed}{', or None' if optional else ''}; got {value!r}")
