"""Pictures of uncertainty. Each function draws on `ax` or a new figure, and returns the axes."""

import bisect
import collections
import math
from collections.abc import Hashable, Iterable, Mapping, Sized
from typing import Any, TypeVar

import numpy as np
from river import base

from online_poss._options import check_integer
from online_poss.base.learner import schema_of
from online_poss.decision.unwrap import predict_quadruple_one, unwrap
from online_poss.density.estimator import PiDensity
from online_poss.ensemble.adaptive.classifier import Adaptive
from online_poss.evaluate import RejectionCurve, Step, Table
from online_poss.features.values import Event, is_missing, sort_key
from online_poss.linear import additive
from online_poss.possibility.counts import count_plausibilities
from online_poss.possibility.quadruple import Quadruple
from online_poss.stream.answers import learner
from online_poss.stream.extras import named_label
from online_poss.stream.patients.chart import mean_name

try:
    from matplotlib import colors, pyplot, ticker
    from matplotlib.axes import Axes
except ModuleNotFoundError as error:
    raise ImportError(
        "online_poss.plot needs the extra 'plot': in a clone, run pip install '.[plot]'"
    ) from error

__all__ = [
    "bands",
    "crossing",
    "curves",
    "density",
    "maps",
    "over_time",
    "rejection",
    "sample_size",
    "weights",
]

T = TypeVar("T")
Range = tuple[Hashable, float, float]  # a feature's name, and its lowest and highest value

# From the palette of Okabe and Ito, which colour-blind readers can tell apart.
_COLOURS = {
    "epistemic": "#D55E00",
    "aleatoric": "#56B4E9",
    "positive": "#009E73",
    "negative": "#DDDDDD",
}
_HUES = ["#0072B2", "#E69F00", "#CC79A7", "#009E73", "#444444", "#56B4E9"]
_MEMORIES = (64, 512)  # in events; a reader can tell three shades of one colour apart
_SPANS = ("up to 64", "up to 512", "more")
_MAX_POINTS = 2000  # about the width of a screen in pixels


def over_time(
    steps: Iterable[Step | Quadruple], *, window: int = 1, ax: Axes | None = None
) -> Axes:
    """Draw the four parts of the quadruple, stacked, along a stream.

    Each `window` events are averaged. On a long stream the window widens, so memory is bounded.
    """
    edges, means = _averaged(map(_parts, steps), window)
    return _stack_parts(_axes(ax), edges, means)


def weights(
    steps: Iterable[Step | Quadruple],
    model: Any,
    *,
    window: int = 1,
    axes: tuple[Axes, Axes] | None = None,
) -> tuple[Axes, Axes]:
    """Draw `over_time`, and under it the weights of an `Adaptive`'s members.

    Longer memories are darker, and dashed lines mark where a change was detected. The weights are
    read after each step, so `steps` must be a run of `model` that has not started yet, as
    `evaluate.prequential` returns it.
    """
    if not isinstance(adaptive := learner(model), Adaptive):
        raise TypeError(f"weights needs an Adaptive; got {type(adaptive).__name__}")
    if isinstance(steps, Sized):
        raise TypeError("the weights of finished steps are gone; pass evaluate.prequential(...)")

    def shares(step: Step | Quadruple) -> dict[Any, float]:
        found: dict[Any, float] = {**_parts(step), "change": adaptive.drift_detected}
        for name, memory, weight in adaptive.members:
            key = name, bisect.bisect_left(_MEMORIES, memory)
            found[key] = found.get(key, 0.0) + weight
        return found

    edges, means = _averaged(map(shares, steps), window)
    if axes is None:
        axes = pyplot.subplots(2, sharex=True, figsize=(9, 6), layout="constrained")[1]
    upper, lower = axes
    _stack_parts(upper, edges, means).set(xlabel="")
    keys = sorted((key for key in means if isinstance(key, tuple)), key=lambda k: (k[0], -k[1]))
    names = list(dict.fromkeys(name for name, _ in keys))
    shades, labels = [], []
    for name, band in keys:
        hue = np.array(colors.to_rgb(_HUES[names.index(name) % len(_HUES)]))
        shades.append(1 - (1 - hue) * (band + 1) / len(_SPANS))
        is_visible = np.average(means[name, band], weights=np.diff(edges)) >= 0.01
        labels.append(f"{name}, {_SPANS[band]}" if is_visible else "_")
    _stack(lower, edges, [means[key] for key in keys], labels, shades).set(ylabel="Weight")
    lower.get_legend().set_title("Model, and events remembered")  # type: ignore[union-attr]
    for ax in (upper, lower):
        ax.vlines(edges[1:][means["change"] > 0], 0, 1, "black", "dashed", linewidth=1)
    return upper, lower


def crossing(
    positives: float, negatives: float, *, threshold: float = 0.5, ax: Axes | None = None
) -> Axes:
    """Draw how a coin's two plausibilities arise, after so many outcomes of each kind.

    Each is the highest point that lies under both the likelihood and the support for its side.
    """
    plus, minus = count_plausibilities(positives, negatives, threshold=threshold)
    total, tau = positives + negatives, float(threshold)
    best = positives / total if total else 0.5
    # Where the support for each side reaches its plausibility.
    places = [tau * (1 + f) / (tau * (1 + f) + (1 - tau) * (1 - f)) for f in (plus, -minus)]
    p = np.unique([*np.linspace(0, 1, 1001), *places, best, tau])
    with np.errstate(divide="ignore"):
        sides = [(positives, p, best), (negatives, 1 - p, 1 - best)]
        likelihood = np.exp(sum((n * np.log(q / top) for n, q, top in sides if n), 0 * p))
    support = (p - tau) / (p * (1 - tau) + (1 - p) * tau)
    ax = _axes(ax)
    ax.plot(p, likelihood, color="black", label="relative likelihood")
    for sign, side, name, height, place, colour in [
        (1, "for", "π₊", plus, places[0], _COLOURS["positive"]),
        (-1, "against", "π₋", minus, places[1], _HUES[4]),
    ]:
        line = np.maximum(sign * support, 0)
        ax.plot(p, line, "--", color=colour, label=f"support {side}")
        ax.fill_between(p, np.minimum(line, likelihood), color=colour, alpha=0.25, linewidth=0)
        ax.plot(place, height, "o", color=colour, clip_on=False, label=f"{name} = {height:.2f}")
    ax.set(title=f"{positives:,g} positive, {negatives:,g} negative", xlim=(0, 1), ylim=(0, 1.02))
    ax.set(xlabel="Probability of a positive", ylabel="Degree")
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return ax


def rejection(
    curves: RejectionCurve | Mapping[str, RejectionCurve], *, ax: Axes | None = None
) -> Axes:
    """Draw accuracy against rejection rate, for one curve or for several by name.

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
    """Draw both uncertainties against sample size, from `evaluate.by_sample_size`."""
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
    """Draw aleatoric and epistemic uncertainty over two numeric features, side by side.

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
    schema = schema_of(model)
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
    """Draw a regression tree's prediction and α-cuts along one numeric feature.

    `horizontal`, `fixed` and `examples` are as in `maps`. An unbounded cut fills the picture.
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


def curves(model: Any, *, level: float = 0.95, limit: int = 12) -> list[Axes]:
    """Draw an additive model's odds ratio along each number, with its band, on a new figure.

    The `limit` strongest features are drawn, each against its median. The ticks along the bottom
    show where the cases lie. The odds are those of a `Threshold`'s label, or else as in `curve`.
    On patients' charts, a measurement and its running mean move together in one curve.
    """
    check_integer("limit", limit, 1)
    if not isinstance(inner := learner(model), additive.AdditiveLogisticRegression):
        raise TypeError(f"curves needs an AdditiveLogisticRegression; got {type(inner).__name__}")
    label, found = additive.curves(inner, level, named_label(model), limit, mean_name)
    if not found:
        raise ValueError("the model has learned no number that varies, so there is nothing to draw")
    rows, columns = math.ceil(len(found) / 3), min(len(found), 3)
    figure = pyplot.figure(figsize=(3.6 * columns + 0.4, 2.8 * rows + 0.4), layout="constrained")
    figure.supylabel(f"Odds ratio of {label}", parse_math=False)
    for number, curve in enumerate(found, 1):
        ax, values = figure.add_subplot(rows, columns, number), curve.values
        ax.plot(values, curve.odds_ratios, color=_HUES[0])
        ax.fill_between(values, curve.lower, curve.upper, color=_HUES[0], alpha=0.2, linewidth=0)
        ax.axhline(1, color="grey", linestyle="dashed", linewidth=1)
        ticks = 0.02 + 0.25 * np.array(curve.shares)
        ax.vlines(values, 0, ticks, "grey", transform=ax.get_xaxis_transform())
        # At least a half to twice is shown, so that a weak effect looks flat.
        limits = np.clip([min(curve.lower) / 1.3, max(curve.upper) * 1.1], [1 / 64, 2], [0.5, 64])
        ax.set_yscale("log", base=2)
        ax.set_xlabel(str(curve.feature), parse_math=False)
        ax.set(ylim=limits)
        ax.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:.2g}"))
    return figure.axes


def density(model: PiDensity, *, level: float = 0.9, ax: Axes | None = None) -> Axes:
    """Draw a density under its upper bound, and shade the region that holds `level` of values."""
    region, span = model.region(level), model.span
    if span is None:
        raise ValueError("the density has learned no value, so there is nothing to draw")
    bulk = np.clip(np.ravel(model.region(max(level, 0.99)))[[0, -1]], *span)  # less far tails
    margin = 0.1 * (bulk[1] - bulk[0]) or 1.0
    values, ax = np.linspace(bulk[0] - margin, bulk[1] + margin, 1000), _axes(ax)
    for number, part in enumerate(np.clip(region, values[0], values[-1])):
        label = "_" if number else f"{level:.0%} region"
        ax.axvspan(*part, color=_COLOURS["negative"], linewidth=0, label=label)
    estimate, upper = ([f(value) for value in values] for f in (model.pdf, model.upper_pdf))
    ax.fill_between(values, upper, color=_COLOURS["epistemic"], linewidth=0, label="upper density")
    ax.fill_between(values, estimate, color=_COLOURS["aleatoric"], linewidth=0, label="density")
    ax.set(xlabel="Value", ylabel="Density", xlim=values[[0, -1]], ylim=(0, None))
    ax.legend(frameon=False)
    return ax


def _parts(step: Step | Quadruple) -> dict[str, float]:
    if not isinstance(step, Step | Quadruple):
        raise TypeError(f"expected steps of a run, or quadruples; got {type(step).__name__}")
    return (step.quadruple if isinstance(step, Step) else step)._asdict()


def _averaged(
    events: Iterable[Mapping[Any, float]], window: int
) -> tuple[np.ndarray, dict[Any, np.ndarray]]:
    """Return the edges of the windows, and each key's mean in each. An absent key counts as 0."""
    check_integer("window", window, 1)
    sums: list[collections.Counter[Any]] = []
    for count, values in enumerate(events):
        if count == _MAX_POINTS * window:
            for kept, merged in zip(sums[::2], sums[1::2], strict=True):
                kept.update(merged)
            sums, window = sums[::2], 2 * window
        if count % window == 0:
            sums.append(collections.Counter())
        sums[-1].update(values)
    if not sums:
        raise ValueError("there are no events to draw; a run can be read only once")
    edges, keys = np.r_[0 : count + 1 : window, count + 1], set().union(*sums)
    return edges, {key: np.array([part[key] for part in sums]) / np.diff(edges) for key in keys}


def _stack_parts(ax: Axes, edges: np.ndarray, means: Mapping[Any, np.ndarray]) -> Axes:
    _stack(ax, edges, [means[part] for part in _COLOURS], [*_COLOURS], [*_COLOURS.values()])
    ax.set(ylabel="Share of the quadruple")
    return ax


def _stack(
    ax: Axes, edges: np.ndarray, means: list[np.ndarray], labels: list[str], shades: list[Any]
) -> Axes:
    heights = [np.r_[mean, mean[-1]] for mean in means]
    ax.stackplot(edges, heights, labels=labels, colors=shades, step="post")
    ax.set(xlabel="Events", xlim=(0, edges[-1]), ylim=(0, 1))
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, reverse=True)
    return ax


def _axes(ax: Axes | None) -> Axes:
    return pyplot.subplots(figsize=(7, 4), layout="constrained")[1] if ax is None else ax


def _named(results: T | Mapping[str, T]) -> Mapping[str, T]:
    return results if isinstance(results, Mapping) else {"": results}
