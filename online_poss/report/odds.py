"""What a logistic model has learned, as the report and the terminal show it."""

from collections.abc import Hashable
from typing import Any, NamedTuple

from online_poss.features.kinds import Nominal
from online_poss.linear.additive import AdditiveLogisticRegression, Curve, curves
from online_poss.linear.logistic import BaseLogistic, odds_ratios
from online_poss.stream.answers import features_of, labels_of, learner
from online_poss.stream.patients.chart import mean_name

MAX_CURVES = 12  # each takes up to a fifth of a second
_MAX_RATIOS = 300  # each takes several passes over the model's rows, and nobody reads more


class Odds(NamedTuple):
    """The odds ratios of `label`. If none is listed, `too_many` may hold their count."""

    label: Hashable
    rows: list[Any]
    curves: list[Curve]
    too_many: int | None


def odds_of(model: Any, label: Hashable) -> Odds | None:
    """Return a model's odds; None unless it is a logistic one that has met both classes."""
    model, features = learner(model), features_of(model)
    if not (isinstance(model, BaseLogistic) and len(labels_of(model)) == 2 and features):
        return None
    label, drawn = label if label in labels_of(model) else None, list[Curve]()
    if isinstance(model, AdditiveLogisticRegression):
        label, drawn = curves(model, label=label, limit=MAX_CURVES, together=mean_name)
    count = sum(len(f.categories) if isinstance(f, Nominal) else 1 for f in features)
    if count > _MAX_RATIOS:
        return Odds(label, [], drawn, count)
    label, rows = odds_ratios(model, label=label)
    rows = [row for row in rows if row.category is None or row.category != row.reference]
    return Odds(label, rows, drawn, None)
