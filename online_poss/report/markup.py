"""Pieces of HTML. Each function escapes the text that it is given; `section` takes HTML."""

import math
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

_LONG = 30  # letters in a cell that needs room


def section(title: str, *parts: str) -> str:
    """A heading and its parts; nothing if they are all empty."""
    return "\n".join([f"<h2>{escape(title)}</h2>", *parts]) if any(parts) else ""


def paragraph(text: str, kind: str = "") -> str:
    return f'<p class="{kind}">{escape(text)}</p>'


def note(text: str) -> str:
    return paragraph(text, "note")


def cards(items: Iterable[tuple[str, str, str]]) -> str:
    """For each figure, its name, its value, and a line under it."""
    boxes = (
        f"<div><dt>{escape(name)}</dt><dd>{escape(value)}<small>{escape(line)}</small></dd></div>"
        for name, value, line in items
    )
    return f"<dl>{''.join(boxes)}</dl>"


def side_by_side(*figures: str) -> str:
    return f'<div class="figures">{"".join(figures)}</div>' if any(figures) else ""


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> str:
    body = "\n".join(_row("td", row) for row in rows)
    head = f"<thead>{_row('th', header)}</thead>"
    return f'<div class="scroll"><table>{head}{body}</table></div>' if body else ""


def number(value: float, pattern: str = ".4g") -> str:
    if math.isfinite(value):
        return format(value, pattern)
    return "n/a" if math.isnan(value) else "unbounded"


def cases(count: int) -> str:
    return f"{count:,} case" + "s" * (count != 1)


def _row(tag: str, values: Iterable[Any]) -> str:
    texts = ("" if v is None else f"{v:,}" if type(v) is int else str(v) for v in values)
    cells = (f"<{tag}{' class=long' * (len(t) > _LONG)}>{escape(t)}</{tag}>" for t in texts)
    return f"<tr>{''.join(cells)}</tr>"
