"""The report's table of odds ratios."""

from typing import Any

from online_poss.features.kinds import Nominal
from online_poss.features.values import show
from online_poss.linear.logistic import LogisticRegression, odds_ratios
from online_poss.metrics.scores import scored_class
from online_poss.report import markup
from online_poss.stream.answers import features_of, labels_of, learner
from online_poss.stream.live import LiveStream, positive_of, record_of
from online_poss.stream.summary import Spell

_MAX_ROWS = 300  # each takes passes over the model's rows, and nobody reads more
_TITLE = "What the model goes by"


def odds_section(stream: LiveStream, spell: Spell) -> str:
    """Nothing, unless the model is a logistic regression that has met both classes."""
    model, labels = learner(stream.model), labels_of(stream.model)
    if not isinstance(model, LogisticRegression) or len(labels) < 2:
        return ""
    size = sum(len(f.categories) if isinstance(f, Nominal) else 1 for f in features_of(model))
    if size > _MAX_ROWS:
        advice = f"Its {size:,} odds ratios are too many to list; to_dataframe() gives them."
        return markup.section(_TITLE, markup.note(advice))
    wanted = scored_class(record_of(stream).overall, positive_of(stream))
    label, rows = odds_ratios(model, label=wanted if wanted in labels else None)
    cells = (_cells(row) for row in rows if row.category is None or row.category != row.reference)
    table = markup.table(["feature", "odds ratio", "95% interval"], cells)
    explanation = (
        f"The factor by which the odds of {show(spell(label))} change, other features being equal. "
        "Where the interval includes 1, the data leave the direction open. These are associations, "
        "and need not be causes."
    )
    return markup.section(_TITLE, table and markup.note(explanation), table)


def _cells(row: Any) -> list[Any]:
    step = "1 more" if row.category is None else f"{row.category}, against {row.reference}"
    # A small unit gives ratios near 1, which need more digits to differ from it.
    pattern = ".6g" if max(abs(row.lower - 1), abs(row.upper - 1)) < 0.05 else ".3g"
    ratio, lower, upper = (
        markup.number(v, pattern) for v in (row.odds_ratio, row.lower, row.upper)
    )
    return [f"{row.feature}: {step}", ratio, f"{lower} to {upper}"]
