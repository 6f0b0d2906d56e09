"""Line charts as inline SVG, so that a report needs no script, no network and no extra."""

import math
from collections.abc import Callable, Mapping, Sequence
from html import escape

Points = Sequence[tuple[float, float]]

_WIDTH, _HEIGHT = 760, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 76, 28, 34, 46


def line_chart(
    series: Mapping[str, Points],
    x_title: str,
    y_title: str,
    x_format: Callable[[float], str],
    y_format: Callable[[float], str],
) -> str:
    """One line for each series. Their colours are the page's classes `line0`, `line1`."""
    points = [point for line in series.values() for point in line]
    if not points:
        return '<p class="note">Nothing to draw yet.</p>'
    xs, ys = _ticks([0, *(x for x, _ in points)]), _ticks([y for _, y in points])

    def across(x: float) -> float:
        return _LEFT + (x - xs[0]) / (xs[-1] - xs[0]) * (_WIDTH - _LEFT - _RIGHT)

    def down(y: float) -> float:
        return _HEIGHT - _BOTTOM - (y - ys[0]) / (ys[-1] - ys[0]) * (_HEIGHT - _TOP - _BOTTOM)

    title = escape(f"{y_title} by {x_title}")
    parts = [f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{title}">']
    for y in ys:
        parts.append(f'<path class="grid" d="M{_LEFT} {down(y):.1f}H{_WIDTH - _RIGHT}"/>')
        parts.append(_text(_LEFT - 8, down(y) + 4, y_format(y), "end"))
    parts += [_text(across(x), _HEIGHT - _BOTTOM + 18, x_format(x), "middle") for x in xs]
    parts.append(_text((_LEFT + _WIDTH - _RIGHT) / 2, _HEIGHT - 6, x_title, "middle"))
    parts.append(_text(_LEFT, 16, y_title, "start"))
    for i, (name, line) in enumerate(series.items()):
        # The first point comes twice, so that a line of one point shows as a dot.
        path = " ".join(f"{across(x):.1f},{down(y):.1f}" for x, y in [*line[:1], *line])
        parts.append(f'<polyline class="line{i}" points="{path}"/>')
        if len(series) > 1:
            left = _WIDTH - _RIGHT - 110 * (len(series) - i)
            parts.append(f'<polyline class="line{i}" points="{left},12 {left + 22},12"/>')
            parts.append(_text(left + 28, 16, name, "start"))
    return "\n".join([*parts, "</svg>"])


def _ticks(values: Sequence[float]) -> list[float]:
    """Some six round numbers that span the values."""
    low, high = min(values), max(values)
    if high - low <= 1e-9 * abs(high):
        low, high = min(low, 0.0), high or 1.0
    rough = (high - low) / 6
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * m for m in (1, 2, 5, 10) if power * m >= rough * (1 - 1e-9))
    return [i * step for i in range(math.floor(low / step), math.ceil(high / step - 1e-9) + 1)]


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
