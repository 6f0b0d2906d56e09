"""Which members there are: around a given model, and by default."""

import math
from typing import Any

from online_poss.adaptive.recent import Neighbours, Stump
from online_poss.features.ranges import PRESENT, TOTAL
from online_poss.features.schema import Schema
from online_poss.linear.logistic import LogisticRegression
from online_poss.sparse.logistic import SparseLogisticRegression
from online_poss.tree.forest import PiForestClassifier
from online_poss.wrappers.pairwise import Pairwise

# Ladders: a model, and for each rung the most events that its copy there may learn. A model of None
# leaves its seats empty.
Plan = list[tuple[Any, tuple[float, ...]]]

LIFELONG = (math.inf,)
_RUNGS = (16, 64, 256, 2048, math.inf)
_MOST_COLUMNS = 128  # for exact logistic regression, whose cost grows with their square

# Coarser than by default: what the members lose by that is less than what sets them apart.
_FOREST = PiForestClassifier(revisit=2.0, max_size=25)
_SMALL_FOREST = PiForestClassifier(n_models=4, revisit=3.0, max_size=25)
_NEIGHBOURS, _STUMP = Neighbours(memory=512), Stump(memory=20)
_EXACT = LogisticRegression(tol=0.1, max_size=25)
_SPARSE = SparseLogisticRegression(max_size=25)
_FADING = SparseLogisticRegression(max_size=25, half_life=256)

# For each shape of stream: a linear member with all events, and one that forgets.
_LINEAR = {
    "narrow": (_EXACT, _FADING),
    "wide": (_SPARSE, _FADING),
    "few classes": (Pairwise(LogisticRegression(tol=0.1, max_size=2)), None),
    "many classes": (None, None),
    "words": (_SPARSE, _FADING),
    "words in classes": (Pairwise(SparseLogisticRegression(max_size=2)), None),
}
WORDS = ("words", "words in classes")  # the shapes whose events are too wide for a schema


def around(models: list[Any]) -> Plan:
    """Each model with all events, and with shorter memories."""
    return [(model, limits) for model in models for limits in (LIFELONG, _RUNGS)]


def default(shape: str) -> Plan:
    """The mix for a stream of this shape. Every shape has the same seats."""
    dense: Plan = [
        (_FOREST, LIFELONG),
        (_SMALL_FOREST, (256, 2048, math.inf)),
        (_STUMP, LIFELONG),
        (_NEIGHBOURS, LIFELONG),
    ]
    return [
        *((None if shape in WORDS else model, limits) for model, limits in dense),
        *((model, LIFELONG) for model in _LINEAR[shape]),
    ]


def shape_of(schema: Schema | None, n_classes: int) -> str:
    """The shape of a stream so far. With no schema it is of words."""
    if n_classes <= 20 and (schema is None or _is_sparse(schema)):
        return WORDS[n_classes > 2]
    if schema is None:
        return "many classes"
    columns = len(schema.features) + sum(len(feature.recurring) for feature in schema.nominal)
    if n_classes > 2:  # each event is learned by a model for each other class
        is_cheap = n_classes <= 8 and columns * (n_classes - 1) <= _MOST_COLUMNS
        return "few classes" if is_cheap else "many classes"
    return "narrow" if columns <= _MOST_COLUMNS else "wide"


def _is_sparse(schema: Schema) -> bool:
    """Whether there are hundreds of features, and an average event has few of them."""
    seen = schema.experience.ranges[0]
    return len(seen) > 500 and seen[:, PRESENT].mean() < 0.05 * seen[:, TOTAL].max()
