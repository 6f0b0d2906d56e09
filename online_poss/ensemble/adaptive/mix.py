"""Which members there are: around a given model, and by default."""

import math
from typing import Any

from online_poss.ensemble.adaptive.expert import RestartSchedule
from online_poss.ensemble.adaptive.stump import Stump
from online_poss.ensemble.pairwise import Pairwise
from online_poss.features.ranges import PRESENT, TOTAL
from online_poss.features.schema import Schema
from online_poss.linear.logistic import LogisticRegression
from online_poss.neighbours.classifier import PiKNNClassifier
from online_poss.sparse.logistic import SparseLogisticRegression
from online_poss.tree.forest import PiForestClassifier

# The members and their options were chosen on the benchmark's streams. docs/benchmarks/change.md
# gives what is lost without each.
_MOST_PAIRED, _MOST_IN_WORDS = 8, 20  # classes: `Pairwise` asks a model for each pair of them
_LIMITS = (16, 64, 256, 2048, math.inf)
_MOST_COLUMNS = 128  # for exact logistic regression, whose cost grows with their square

# Coarser than by default: what the members lose by that is less than what sets them apart.
_FOREST = PiForestClassifier(n_models=5, significance=10.0, revisit=3.0, softness=0.5, max_size=25)
_FORESTS = RestartSchedule(_FOREST, (1024, math.inf), by_rows=True)
_NEIGHBOURS = RestartSchedule(PiKNNClassifier(window_size=512, extrapolate=True), by_rows=True)
_STUMP = RestartSchedule(Stump(window_size=20), by_rows=True)
# Exact fits are slow, and soon as good as they will get, so they lose little by resting. This `tol`
# always takes the quadratic profile. On five tables its plausibilities were within 0.01 on average.
_EXACT = RestartSchedule(LogisticRegression(tol=0.7, max_size=25), may_rest=True, by_rows=True)
_EXACT_PAIRS = RestartSchedule(Pairwise(LogisticRegression(tol=0.7, max_size=2)), may_rest=True)
_SPARSE = RestartSchedule(SparseLogisticRegression(max_size=25), by_rows=True)
_SPARSE_PAIRS = RestartSchedule(Pairwise(SparseLogisticRegression(max_size=2)))
_FADING = RestartSchedule(SparseLogisticRegression(max_size=25, half_life=256), by_rows=True)
_EMPTY = RestartSchedule(None)

# For each shape of stream: a linear member with all events, and one that forgets.
_LINEAR = {
    "narrow": (_EXACT, _FADING),
    "wide": (_SPARSE, _FADING),
    "few classes": (_EXACT_PAIRS, _EMPTY),
    "many classes": (_EMPTY, _EMPTY),
    "words": (_SPARSE, _FADING),
    "words in classes": (_SPARSE_PAIRS, _EMPTY),
}
WORDS = ("words", "words in classes")  # the shapes whose events are too wide for a schema


def around(models: list[Any]) -> list[RestartSchedule]:
    """Return the plan that has each model with all events, and with shorter memories."""
    return [RestartSchedule(model, limits) for model in models for limits in [(math.inf,), _LIMITS]]


def default(shape: str) -> list[RestartSchedule]:
    """Return the default plan for a stream of this shape. Every shape has the same places."""
    dense = [_FORESTS, _STUMP, _NEIGHBOURS]
    if shape in WORDS:
        dense = [schedule._replace(model=None) for schedule in dense]
    return [*dense, *_LINEAR[shape]]


def shape_of(schema: Schema | None, n_classes: int) -> str:
    """Return the shape of a stream so far. A stream that has no schema is one of words."""
    if n_classes <= _MOST_IN_WORDS and (schema is None or _is_sparse(schema)):
        return WORDS[n_classes > 2]
    if schema is None:
        return "many classes"
    numbers = len(schema.features) - len(schema.nominal)
    columns = numbers + sum(len(feature.recurring) for feature in schema.nominal)
    if n_classes > 2:  # each event is learned by a model for each other class
        is_cheap = n_classes <= _MOST_PAIRED and columns * (n_classes - 1) <= _MOST_COLUMNS
        return "few classes" if is_cheap else "many classes"
    return "narrow" if columns <= _MOST_COLUMNS else "wide"


def _is_sparse(schema: Schema) -> bool:
    """Return whether there are hundreds of features, and an average event has few of them."""
    seen = schema.ranges.table[0]  # texts have a few percent of their words, and tables far more
    return len(seen) > 500 and seen[:, PRESENT].mean() < 0.05 * seen[:, TOTAL].max()
