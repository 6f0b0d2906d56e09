"""The odds ratios of a logistic regression, for a terminal."""

from collections.abc import Hashable
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from online_poss.features.kinds import Nominal
from online_poss.features.values import show
from online_poss.io.read.labels import Labels
from online_poss.linear.logistic import LogisticRegression, odds_ratios
from online_poss.stream.answers import features_of, labels_of, learner

_MAX_ROWS = 300  # each takes passes over the model's rows


def print_odds_ratios(out: Console, model: Any, positive: Hashable, labels: Labels) -> None:
    """Print the odds ratios, if the model is a logistic regression that has met both classes."""
    classes, features = labels_of(model), features_of(model)
    if not (isinstance(learner(model), LogisticRegression) and len(classes) == 2 and features):
        return
    if sum(len(f.categories) if isinstance(f, Nominal) else 1 for f in features) > _MAX_ROWS:
        out.print("\nThe odds ratios are too many to list; to_dataframe() gives them.")
        return
    label, rows = odds_ratios(learner(model), label=positive if positive in classes else None)
    names = (Column(name, overflow="fold") for name in ("feature", "for"))
    figures = (Column(name, justify="right") for name in ("odds ratio", "lower", "upper"))
    table = Table(*names, *figures, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        if row.category is None or row.category != row.reference:
            contrast = f"{show(row.category)} against {show(row.reference)}"
            ratios = (f"{ratio:.5g}" for ratio in (row.odds_ratio, row.lower, row.upper))
            table.add_row(
                show(row.feature), "1 more" if row.category is None else contrast, *ratios
            )
    out.print(f"\nOdds ratios of {show(labels.spell(label))}, with 95% intervals", style="bold")
    out.print(table)
