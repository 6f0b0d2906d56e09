"""Streaming learners that know what they don't know."""

import importlib
from typing import Any

from online_poss import _moved, datasets, evaluate, possibility
from online_poss.counting.coin import Coin
from online_poss.counting.table import TableClassifier
from online_poss.decision.abstain import Abstain
from online_poss.decision.sampler import EpistemicSampler
from online_poss.decision.threshold import Threshold
from online_poss.decision.unwrap import predict_interval_one, predict_quadruple_one, unfamiliar_one
from online_poss.density.estimator import PiDensity
from online_poss.ensemble.adaptive.classifier import Adaptive
from online_poss.ensemble.adaptive.regressor import AdaptiveRegressor
from online_poss.ensemble.pairwise import Pairwise
from online_poss.io.models import load, save
from online_poss.linear.additive import AdditiveLogisticRegression
from online_poss.linear.logistic import LogisticRegression
from online_poss.neighbours.classifier import PiKNNClassifier
from online_poss.network.detector import PiNetwork
from online_poss.possibility import Quadruple
from online_poss.sparse.logistic import SparseLogisticRegression
from online_poss.stream.patients.chart import Chart
from online_poss.tree.classifier import PiTreeClassifier
from online_poss.tree.forest import PiForestClassifier
from online_poss.tree.regressor import PiTreeRegressor

__version__ = "0.2.0"

__all__ = [
    "Abstain",
    "Adaptive",
    "AdaptiveRegressor",
    "AdditiveLogisticRegression",
    "Chart",
    "Coin",
    "EpistemicSampler",
    "LogisticRegression",
    "Pairwise",
    "PiDensity",
    "PiForestClassifier",
    "PiKNNClassifier",
    "PiNetwork",
    "PiTreeClassifier",
    "PiTreeRegressor",
    "Quadruple",
    "SparseLogisticRegression",
    "TableClassifier",
    "Threshold",
    "datasets",
    "evaluate",
    "load",
    "possibility",
    "predict_interval_one",
    "predict_quadruple_one",
    "save",
    "unfamiliar_one",
]

_moved.keep_old_names()


def __getattr__(name: str) -> Any:
    # These need an extra, so they are imported only when asked for.
    if name in ("plot", "sklearn", "spark"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
