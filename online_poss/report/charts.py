"""Line charts as inline SVG, so that a report needs no script, no network and no extra."""

import math
from collections.abc import Callable, Mapping, Sequence
from html import escape
from typing import NamedTuple

Points = Sequence[tuple[float, float]]

# Small enough for the letters to stay readable on a phone.
_WIDTH, _HEIGHT = 420, 250
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 26, 10, 44


class Axis(NamedTuple):
    title: str
    format: Callable[[float], str]


def percent_axis(title: str) -> Axis:
    return Axis(title, lambda value: f"{100 * value:.4g}%")


def number_axis(title: str) -> Axis:
    return Axis(title, "{:.4g}".format)


def line_chart(
    title: str,
    caption: str,
    series: Mapping[str, Points],
    x: Axis,
    y: Axis,
    *,
    marks: Sequence[float] = (),
    ranges: Sequence[tuple[float, float, float]] = (),
) -> str:
    """A figure with a line for each series, in the page's classes `line0`, `line1`, ...

    `marks` are places across that get a vertical rule, and `ranges` are error bars: a place, a
    low and a high. With no points there is no figure.
    """
    series = {name: line for name, line in series.items() if line}
    points = [point for line in series.values() for point in line]
    if not points:
        return ""
    xs = _ticks([0, *marks, *(place for place, _ in points)], 4)
    ys = _ticks([*(value for _, value in points), *(v for _, *ends in ranges for v in ends)], 6)

    def across(place: float) -> float:
        return _LEFT + (place - xs[0]) / (xs[-1] - xs[0]) * (_WIDTH - _LEFT - _RIGHT)

    def down(value: float) -> float:
        return _HEIGHT - _BOTTOM - (value - ys[0]) / (ys[-1] - ys[0]) * (_HEIGHT - _TOP - _BOTTOM)

    label, middle = escape(f"{y.title} by {x.title}"), (_HEIGHT - _BOTTOM + _TOP) / 2
    parts = [f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{label}">']
    for value in ys:
        parts.append(f'<path class="grid" d="M{_LEFT} {down(value):.1f}H{_WIDTH - _RIGHT}"/>')
        parts.append(_text(_LEFT - 6, down(value) + 4, y.format(value), "end"))
    parts += [_text(across(place), _HEIGHT - _BOTTOM + 18, x.format(place)) for place in xs]
    parts.append(_text((_LEFT + _WIDTH - _RIGHT) / 2, _HEIGHT - 6, x.title))
    parts.append(f'<g transform="rotate(-90)">{_text(-middle, 11, y.title)}</g>')
    for place in marks:
        parts.append(f'<path class="mark" d="M{across(place):.1f} {_TOP}V{_HEIGHT - _BOTTOM}"/>')
    for place, low, high in ranges:
        parts.append(
            f'<path class="range" d="M{across(place):.1f} {down(low):.1f}V{down(high):.1f}"/>'
        )
    for i, line in enumerate(series.values()):
        # The first point comes twice, so that a line of one point shows as a dot.
        path = " ".join(f"{across(a):.1f},{down(b):.1f}" for a, b in [*line[:1], *line])
        parts.append(f'<polyline class="line{i}" points="{path}"/>')
    keys = [
        f'<span><svg viewBox="0 0 26 8"><polyline class="line{i}" points="2,4 24,4"/></svg>'
        f"{escape(name)}</span>"
        for i, name in enumerate(series)
    ]
    return (
        f'<figure><h3>{escape(title)}</h3><div class="legend">{"".join(keys)}</div>'
        + "\n".join(parts)
        + f'</svg><figcaption class="note">{escape(caption)}</figcaption></figure>'
    )


def _ticks(values: Sequence[float], count: int) -> list[float]:
    """About `count` round numbers that span the values."""
    low, high = min(values), max(values)
    if high - low <= 1e-9 * abs(high):
        low, high = min(low, 0.0), high or 1.0
    rough = (high - low) / count
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * m for m in (1, 2, 2.5, 5, 10) if power * m >= rough * (1 - 1e-9))
    return [i * step for i in range(math.floor(low / step), math.ceil(high / step - 1e-9) + 1)]


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
