"""Streaming learners that know what they don't know."""

from online_poss import datasets, possibility
from online_poss.counting.coin import Coin
from online_poss.counting.table import TableClassifier
from online_poss.possibility import Quadruple

__all__ = [
    "Coin",
    "Quadruple",
    "TableClassifier",
    "datasets",
    "possibility",
]
