"""The odds ratios and curves of a logistic model, for a terminal."""

import math
from collections.abc import Hashable
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from online_poss.features.values import show
from online_poss.io.read.labels import Labels
from online_poss.linear.additive import Curve
from online_poss.report.odds import MAX_CURVES, odds_of

_BAND_WIDTH = 31  # characters; an odd number leaves one in the middle for an odds ratio of 1


def print_odds_ratios(out: Console, model: Any, positive: Hashable, labels: Labels) -> None:
    """Print the odds ratios, if the model is a logistic one that has met both classes."""
    if not (odds := odds_of(model, positive)):
        return
    if odds.too_many:
        out.print("\nThe odds ratios are too many to list; to_dataframe() gives them.")
        return
    names = (Column(name, overflow="fold") for name in ("feature", "for"))
    figures = (Column(name, justify="right") for name in ("odds ratio", "lower", "upper"))
    table = Table(*names, *figures, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in odds.rows:
        contrast = f"{show(row.category)} against {show(row.reference)}"
        ratios = (f"{ratio:.5g}" for ratio in (row.odds_ratio, row.lower, row.upper))
        table.add_row(show(row.feature), "1 more" if row.category is None else contrast, *ratios)
    label = show(labels.spell(odds.label))
    out.print(f"\nOdds ratios of {label}, with 95% intervals", style="bold")
    out.print(table)
    for curve in odds.curves:
        if curve.is_curved:
            _print_curve(out, curve)
    if len(odds.curves) == MAX_CURVES:
        out.print("Only the strongest effects are drawn; curve() gives any other.")


def _print_curve(out: Console, curve: Curve) -> None:
    """Print a row for each point of a curve, with its interval drawn on a logarithmic scale."""
    names = "value", "of cases", "odds ratio", "lower", "upper"
    figures = (Column(name, justify="right") for name in names)
    picture = Column("lower risk".ljust(_BAND_WIDTH // 2) + "1     higher risk", no_wrap=True)
    table = Table(*figures, picture, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    points = list(zip(curve.odds_ratios, curve.lower, curve.upper, strict=True))
    logs = [[math.log(min(max(ratio, 1e-9), 1e9)) for ratio in point] for point in points]
    half, reach = _BAND_WIDTH // 2, max(abs(log) for point in logs for log in point) or 1.0
    for value, share, point, at in zip(curve.values, curve.shares, points, logs, strict=True):
        middle, low, high = (half + round(half * log / reach) for log in at)
        band = ["-" if low <= i <= high else " " for i in range(_BAND_WIDTH)]
        band[half], band[middle] = "|", "o"
        table.add_row(f"{value:.6g}", f"{share:.1%}", *(f"{r:.3g}" for r in point), "".join(band))
    out.print(
        f"Curve of {show(curve.feature)}, against its median of {curve.median:.6g}", style="bold"
    )
    out.print(table)
