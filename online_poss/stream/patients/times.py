"""Times and spans of time, as people write them."""

import contextlib
import datetime
import math
import re
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
from dateutil import parser

from online_poss._options import check_number
from online_poss.features.values import is_number, plain, read_number, show

DAY = 86_400.0
_UNITS = {
    **dict.fromkeys(["s", "sec", "second"], 1.0),
    **dict.fromkeys(["m", "min", "minute"], 60.0),
    **dict.fromkeys(["h", "hr", "hour"], 3_600.0),
    **dict.fromkeys(["d", "day"], DAY),
    **dict.fromkeys(["w", "week"], 7 * DAY),
}
# In hours. CST, BST and IST are left out, since each names several zones.
_ZONES = {"CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "EST": -5, "EDT": -4, "PST": -8, "PDT": -7}
_LONGEST = 100  # characters
_EPOCH = datetime.datetime(1970, 1, 1)
_SPAN = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?([a-z]{0,7})")
_STAMP = re.compile(r"(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6})?")  # as HL7 writes them
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?\d\d")
_KINDS = {
    "number": "a number",
    "duration": "a duration",
    "local": "a date without a time zone",
    "zoned": "a date with a time zone",
}


class Clock(NamedTuple):
    """How a column writes its times. All must be of one kind, or they could not be ordered.

    Attributes
    ----------
    kind
        "number", "duration", "local" or "zoned"; None before the first time.
    day_first
        Whether 03/04/2024 is in April; None until a date has shown it.
    """

    column: Hashable
    kind: str | None = None
    day_first: bool | None = None

    @property
    def seconds_per_unit(self) -> float | None:
        """The unit of the readings. Numbers have one if their column's name has, as in "hour"."""
        if self.kind not in (None, "number"):
            return 1.0
        words = re.findall("[a-z]{2,}", str(self.column).lower())
        return next(filter(None, map(_unit, words)), None)

    def read(self, value: Any) -> tuple["Clock", float]:
        """Return the clock as it is after this time, and the time as a number or in seconds."""
        clock, time = self, plain(value)
        if self.kind != "number" and is_number(time) and _STAMP.fullmatch(f"{time:.15g}"):
            time = str(int(time))
        if isinstance(time, str):
            clock, time = self._parse(time.strip())
        kind, reading = self._measure(time)
        if self.kind not in (None, kind):
            raise self._refusal(value, f"is {_KINDS[kind]}, but the first was {_KINDS[self.kind]}")
        return clock if clock.kind else clock._replace(kind=kind), reading

    def expecting(self, times: Iterable[Any]) -> "Clock":
        """Return the clock with the order of day and month that these coming times show."""
        for time in times if self.day_first is None else ():
            with contextlib.suppress(ValueError, TypeError):  # its own row will be refused
                if (day_first := self.read(time)[0].day_first) is not None:
                    return self._replace(day_first=day_first)
        return self

    def span(self, horizon: Any) -> float:
        """Return a horizon in the unit of the readings."""
        length, is_in_seconds = read_span(horizon)
        if not is_in_seconds and self.kind in (None, "number"):
            return length
        if is_in_seconds and self.seconds_per_unit:
            return length / self.seconds_per_unit
        advice = "as a number in their unit" if is_in_seconds else "a unit, such as 6h"
        raise ValueError(
            f"the horizon {show(horizon)} does not fit the times of {show(self.column)}, of which "
            f"each is {_KINDS[self.kind or 'number']}; give it {advice}"
        )

    def _parse(self, text: str) -> tuple["Clock", Any]:
        if len(text) > _LONGEST:
            raise self._refusal(text, f"is longer than {_LONGEST} characters")
        if self.kind == "number" or not _STAMP.fullmatch(text):
            with contextlib.suppress(ValueError):
                return self, float(text.replace("_", "?"))  # which Python would pass over
        if text[4:5] == "-":  # without dashes, it would take a digit for the T
            with contextlib.suppress(ValueError):
                return self, datetime.datetime.fromisoformat(text)
        clock, found = self, _DAY_AND_MONTH.search(text)
        if found and (first := int(found[1])) != (second := int(found[3])):
            shown = True if first > 12 or found[2] == "." else False if second > 12 else None
            if shown is None and self.day_first is None:
                raise self._refusal(text, "may have its day or its month first; write YYYY-MM-DD")
            if shown is not None and self.day_first not in (None, shown):
                raise self._refusal(text, "orders its day and month unlike the earlier ones")
            clock = self if shown is None else self._replace(day_first=shown)
        try:
            # The parser would read GMT+1 as POSIX does, an hour behind.
            time = parser.parse(
                re.sub(r"(?i)(UTC|GMT)(?=[+-])", "", text),
                default=datetime.datetime.min,
                dayfirst=bool(found and clock.day_first),
                tzinfos=_zone,
            )
        except (ValueError, OverflowError) as error:
            raise self._refusal(text, f"cannot be read ({error})") from None
        if time.year == datetime.MINYEAR:
            raise self._refusal(text, "lacks its day or its year")
        return clock, time

    def _measure(self, time: Any) -> tuple[str, float]:
        if isinstance(time, np.datetime64 | np.timedelta64):
            time = time.astype(f"{time.dtype.kind}8[us]").item()
        if isinstance(time, datetime.timedelta):
            return "duration", time.total_seconds()
        if not isinstance(time, datetime.date):
            return "number", read_number(self.column, time)
        if not isinstance(time, datetime.datetime):
            time = datetime.datetime(time.year, time.month, time.day)
        if time.tzinfo is None:
            return "local", (time - _EPOCH).total_seconds()
        return "zoned", time.timestamp()

    def _refusal(self, value: Any, problem: str) -> ValueError:
        return ValueError(f"the time {show(value)} in {show(self.column)} {problem}")


def read_span(horizon: Any) -> tuple[float, bool]:
    """Return the length of a horizon, and whether that is in seconds or has no unit."""
    length, unit = horizon, None
    if isinstance(horizon, datetime.timedelta):
        length, unit = horizon.total_seconds(), 1.0
    elif isinstance(horizon, str):
        found = _SPAN.fullmatch(horizon.strip().lower())
        if not found or (found[2] and not (unit := _unit(found[2]))):
            raise ValueError(
                f"horizon must be a number, or such as 90min or 6h; got {show(horizon)}"
            )
        length = float(found[1]) * (unit or 1.0)
    check_number("horizon", length, f"(0, {math.inf})")
    return float(length), unit is not None


def _unit(word: str) -> float | None:
    return _UNITS.get(word.removesuffix("s") if len(word) > 2 else word)


def _zone(name: str | None, offset: int | None) -> int | None:
    if offset is not None or name is None:
        return offset
    if name not in _ZONES:
        raise ValueError(f"write the zone {name} as an offset, such as +01:00")
    return 3_600 * _ZONES[name]
