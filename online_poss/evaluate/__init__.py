"""Does the uncertainty mean anything? Prequential runs, and the studies made from them."""

from online_poss.evaluate.prequential import prequential
from online_poss.evaluate.steps import Run, Step
from online_poss.evaluate.studies import by_group, by_sample_size, rank_correlation
from online_poss.metrics.rejection import RejectionCurve
from online_poss.metrics.scores import Scores
from online_poss.table import Table

__all__ = [
    "RejectionCurve",
    "Run",
    "Scores",
    "Step",
    "Table",
    "by_group",
    "by_sample_size",
    "prequential",
    "rank_correlation",
]
