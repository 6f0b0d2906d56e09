"""Streaming learners that know what they don't know."""

from online_poss import datasets, evaluate, possibility
from online_poss.counting.coin import Coin
from online_poss.counting.table import TableClassifier
from online_poss.linear.logistic import LogisticRegression
from online_poss.possibility import Quadruple
from online_poss.wrappers.abstain import Abstain
from online_poss.wrappers.pairwise import Pairwise
from online_poss.wrappers.sampler import EpistemicSampler
from online_poss.wrappers.unwrap import predict_quadruple_one

__all__ = [
    "Abstain",
    "Coin",
    "EpistemicSampler",
    "LogisticRegression",
    "Pairwise",
    "Quadruple",
    "TableClassifier",
    "datasets",
    "evaluate",
    "possibility",
    "predict_quadruple_one",
]
