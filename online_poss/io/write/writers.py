"""Answers as CSV or JSON Lines, by the kinds of their columns."""

import json
import math
import re
from collections.abc import Iterable
from typing import Any

from online_poss.io.read.labels import Labels
from online_poss.stream.answers import Answer
from online_poss.stream.live import LiveStream
from online_poss.stream.outputs import columns_of

# A spreadsheet passes over spaces and invisible characters before it looks for a formula.
_FORMULA = re.compile(
    r"(?![+-]\d+(\.\d+)?$)[\s\x00-\x1f\x7f\u200b-\u200f\u2060\ufeff]*[=+\-@＝＋－＠]|[\t\r]"
)
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')  # in any country's spreadsheet


class CsvWriter:
    """One line for each answer, with every digit of its numbers."""

    def __init__(self, stream: LiveStream, labels: Labels) -> None:
        self._columns, self._labels = columns_of(stream), labels
        self.header = self.layout = ",".join(column.name for column in self._columns) + "\n"

    def text(self, answers: list[Answer]) -> str:
        columns = [self._cells(kind, [*map(value, answers)]) for _, kind, value in self._columns]
        return "\n".join([*map(",".join, zip(*columns, strict=True)), ""])

    def _cells(self, kind: str, values: list[Any]) -> Iterable[str]:
        if kind in ("integer", "number"):
            return map(_number if None in values else repr, values)
        spell = self._labels.spell if kind == "label" else str
        cells = {value: "" if value is None else _csv_text(spell(value)) for value in set(values)}
        return map(cells.__getitem__, values)


class JsonWriter:
    """One object for each answer. JSON has no infinity, so what is unbounded is null."""

    header = ""

    def __init__(self, stream: LiveStream, labels: Labels) -> None:
        self._columns, self._labels = columns_of(stream), labels
        self.layout = json.dumps([column.name for column in self._columns])

    def text(self, answers: list[Answer]) -> str:
        return "".join([json.dumps(self.record(answer)) + "\n" for answer in answers])

    def record(self, answer: Answer) -> dict[str, Any]:
        """Return the object that stands for an answer."""
        return {name: self._cell(kind, value(answer)) for name, kind, value in self._columns}

    def _cell(self, kind: str, value: Any) -> Any:
        if kind == "label" and not isinstance(value, int | float | None):
            return self._labels.spell(value)
        is_unbounded = kind == "number" and value is not None and not math.isfinite(value)
        return None if is_unbounded else value


Writer = CsvWriter | JsonWriter


def _number(value: float | None) -> str:
    return "" if value is None else repr(value)


def _csv_text(text: str) -> str:
    """Return text that a spreadsheet will neither split nor take for a formula."""
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
