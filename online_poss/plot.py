"""Pictures of uncertainty. Each function draws on `ax` or a new figure, and returns the axes."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
from river import base

from online_poss._options import check_integer
from online_poss.evaluate import RejectionCurve, Step, Table
from online_poss.features.values import Event, is_missing, sort_key
from online_poss.possibility.quadruple import Quadruple
from online_poss.wrappers.unwrap import predict_quadruple_one, unwrap

try:
    from matplotlib import colors, pyplot, ticker
    from matplotlib.axes import Axes
except ModuleNotFoundError as error:
    raise ImportError(
        "online_poss.plot needs the extra 'plot': in a clone, run pip install '.[plot]'"
    ) from error

__all__ = ["bands", "maps", "over_time", "rejection", "sample_size"]

T = TypeVar("T")
Range = tuple[Hashable, float, float]  # a feature's name, and its lowest and highest value

# From the palette of Okabe and Ito, which colour-blind readers can tell apart.
_COLOURS = {
    "epistemic": "#D55E00",
    "aleatoric": "#56B4E9",
    "positive": "#009E73",
    "negative": "#DDDDDD",
}
_MAX_POINTS = 2000


def over_time(
    steps: Iterable[Step | Quadruple], *, window: int = 1, ax: Axes | None = None
) -> Axes:
    """The four parts of the quadruple, stacked, along a stream.

    Each `window` events are averaged. On a long stream the window widens, so memory is bounded.
    """
    check_integer("window", window, 1)
    sums: list[np.ndarray] = []
    for count, step in enumerate(steps):
        if not isinstance(step, Step | Quadruple):
            raise TypeError(f"expected steps of a run, or quadruples; got {type(step).__name__}")
        if count == _MAX_POINTS * window:
            sums, window = [a + b for a, b in zip(sums[::2], sums[1::2], strict=True)], 2 * window
        if count % window == 0:
            sums.append(np.zeros(5))
        sums[-1] += (*(step.quadruple if isinstance(step, Step) else step), 1)
    if not sums:
        raise ValueError("there are no events to draw; a run can be read only once")
    *totals, sizes = np.array(sums).T
    means = {part: total / sizes for part, total in zip(Quadruple._fields, totals, strict=True)}
    ax = _axes(ax)
    heights = [np.r_[means[part], means[part][-1]] for part in _COLOURS]
    edges = np.r_[0, sizes.cumsum()]
    ax.stackplot(edges, heights, labels=_COLOURS, colors=list(_COLOURS.values()), step="post")
    ax.set(xlabel="Events", ylabel="Share of the quadruple", xlim=(0, edges[-1]), ylim=(0, 1))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, reverse=True)
    return ax


def rejection(
    curves: RejectionCurve | Mapping[str, RejectionCurve], *, ax: Axes | None = None
) -> Axes:
    """Accuracy against rejection rate, for one curve or for several by name.

    A curve stops at 98%, past which its accuracy rests on too few events to read.
    """
    ax = _axes(ax)
    for name, curve in _named(curves).items():
        if not (points := [point for point in curve.points() if point[0] <= 0.98]):
            raise ValueError(f"the curve {name!r} has no events")
        ax.plot(*zip(*points, strict=True), label=f"{name} (area {curve.area:.3f})".strip())
    ax.set(xlabel="Events rejected", ylabel="Accuracy on the rest", xlim=(0, 1))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(ticker.PercentFormatter(1.0))
    ax.legend(frameon=False, loc="lower right")
    return ax


def sample_size(tables: Table | Mapping[str, Table], *, ax: Axes | None = None) -> Axes:
    """Both uncertainties against sample size, from `evaluate.by_sample_size`."""
    ax = _axes(ax)
    for number, (name, table) in enumerate(_named(tables).items()):
        for part, style in [("epistemic", "-"), ("aleatoric", "--")]:
            label = f"{name} {part}".strip()
            ax.plot(table["size"], table[part], style, color=f"C{number}", label=label)
    ax.set_xscale("symlog", linthresh=1, linscale=0.3)
    ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
    ax.margins(x=0)
    ax.set(xlabel="Events learned", ylabel="Mean uncertainty", ylim=(0, None))
    ax.legend(frameon=False)
    return ax


def maps(
    model: Any,
    horizontal: Range,
    vertical: Range,
    *,
    fixed: Event | None = None,
    examples: Iterable[tuple[Event, Any]] = (),
    resolution: int = 50,
    axes: tuple[Axes, Axes] | None = None,
) -> tuple[Axes, Axes]:
    """Aleatoric and epistemic uncertainty over two numeric features, side by side.

    Parameters
    ----------
    horizontal, vertical
        Each is `(feature, lowest, highest)`.
    fixed
        The values of the other features, which are otherwise missing.
    examples
        Pairs `(x, y)` to mark on the maps.
    resolution
        Grid points along each side.
    """
    check_integer("resolution", resolution, 2)
    (across, *_), (up, *_) = horizontal, vertical
    schema = getattr(model, "_schema", None)
    for name in (across, up):
        if schema and schema.features and name not in schema.positions:
            raise ValueError(f"the model has not met a feature {name!r}")
    us, vs = (
        np.linspace(low, high, resolution).tolist() for _, low, high in (horizontal, vertical)
    )
    grid = [
        [predict_quadruple_one(model, {**(fixed or {}), across: u, up: v}) for u in us] for v in vs
    ]
    marks: dict[Any, list[tuple[float, float]]] = {}
    for x, y in examples:
        if not (is_missing(x.get(across)) or is_missing(x.get(up))):
            marks.setdefault(y, []).append((x[across], x[up]))
    left, right = (
        pyplot.subplots(1, 2, figsize=(10, 4), layout="constrained")[1] if axes is None else axes
    )
    for ax, part in [(left, "aleatoric"), (right, "epistemic")]:
        shades = colors.LinearSegmentedColormap.from_list(part, ["white", _COLOURS[part]])
        values = [[getattr(q, part) for q in row] for row in grid]
        ax.figure.colorbar(ax.pcolormesh(us, vs, values, cmap=shades, vmin=0, vmax=1), ax=ax)
        for number, y in enumerate(sorted(marks, key=sort_key)):
            marker, face = "o^sDv"[number % 5], ("black", "white")[number % 2]
            points = np.transpose(marks[y])
            ax.plot(
                *points, marker, color="black", markerfacecolor=face, markersize=4, label=str(y)
            )
        ax.set(title=f"{part.capitalize()} uncertainty", xlabel=str(across), ylabel=str(up))
        ax.set(xlim=horizontal[1:], ylim=vertical[1:])
    if marks:
        left.legend()
    return left, right


def bands(
    model: Any,
    horizontal: Range,
    *,
    alphas: Iterable[float] = (0.1, 0.5),
    fixed: Event | None = None,
    examples: Iterable[tuple[Event, float]] = (),
    ax: Axes | None = None,
) -> Axes:
    """A regression tree's prediction and α-cuts along one numeric feature.

    `horizontal`, `fixed` and `examples` are as in `maps`. An endless cut fills the picture.
    """
    name, low, high = horizontal
    values = np.linspace(low, high, 400)
    asked = [unwrap(model, {**(fixed or {}), name: value}) for value in values.tolist()]
    if not isinstance(asked[0][0], base.Regressor):
        raise TypeError(f"bands needs a PiTreeRegressor; got {model}")
    distributions = [tree.predict_possibility_one(x) for tree, x in asked]
    cuts = {
        alpha: np.array([(cut.lower, cut.upper) for cut in (d.cut(alpha) for d in distributions)])
        for alpha in sorted(alphas)
    }
    ax = _axes(ax)
    if marks := [(x[name], y) for x, y in examples if not is_missing(x.get(name))]:
        ax.plot(*np.transpose(marks), ".", color="grey", markersize=2)
    ax.plot(values, [tree.predict_one(x) for tree, x in asked], color="black", label="prediction")
    ends = np.concatenate([np.ravel(ax.get_ylim()), *(cut.ravel() for cut in cuts.values())])
    limits = ends[np.isfinite(ends)].min(), ends[np.isfinite(ends)].max()
    for number, (alpha, cut) in enumerate(cuts.items()):
        shade: dict[str, Any] = {
            "color": _COLOURS["aleatoric"],
            "alpha": min(0.25 * (number + 1), 1),
            "linewidth": 0,
        }
        ax.fill_between(values, *cut.clip(*limits).T, label=f"{1 - alpha:.0%} interval", **shade)
    ax.set(xlabel=str(name), ylabel="Target", xlim=(low, high), ylim=limits)
    ax.legend(frameon=False)
    return ax


def _axes(ax: Axes | None) -> Axes:
    return pyplot.subplots(figsize=(7, 4), layout="constrained")[1] if ax is None else ax


def _named(results: T | Mapping[str, T]) -> Mapping[str, T]:
    return results if isinstance(results, Mapping) else {"": results}
