"""Do the probabilities and the uncertainties lead to better decisions than River's?"""

import random
import statistics
from pathlib import Path

from river import tree

from benchmarks._common import (
    Stream,
    as_boolean,
    data_sets,
    one_hot,
    river_logistic,
    shuffled,
    table,
    with_means,
)
from benchmarks._scores import log_loss, rejection_curve
from benchmarks._streams import binarised, gaussian
from online_poss import (
    Coin,
    LogisticRegression,
    PiTreeClassifier,
    TableClassifier,
)


def run(data: Path) -> None:
    sets = {name: as_boolean(s) for name, s in data_sets(data, "binary", "patients").items()}
    header = ("Set", "Ours", "River", "Ours, file order", "River, file order")
    rows = ((name, *losses(shuffled(s)), *losses(s)) for name, s in sets.items())
    table("Prequential log loss", header, with_means(rows))

    header = ("Set", "Logistic", "River's logistic", "Π-tree", "Hoeffding tree")
    rows = ((name, *risk_areas(shuffled(s))) for name, s in sets.items())
    table("Area under the risk–coverage curve", header, with_means(rows))

    header = ("Model", "Before", "After, no fading", "After, half-life 100")
    models = Coin, TableClassifier, LogisticRegression
    table("Accuracy (%) around an abrupt drift", header, map(recovery, models))


def losses(stream: Stream) -> tuple[float, float]:
    return log_loss(LogisticRegression(), stream), log_loss(river_logistic(), one_hot(stream))


def risk_areas(stream: Stream) -> list[float]:
    encoded = one_hot(stream)
    runs = [
        (LogisticRegression(), stream),
        (river_logistic(), encoded),
        (PiTreeClassifier(), stream),
        (tree.HoeffdingTreeClassifier(), encoded),
    ]
    return [rejection_curve(*pair).risk_area for pair in runs]


def recovery(kind) -> tuple[str, float, float, float]:
    """Every label flips after 3,000 synthetic events; accuracy is taken 500 to 1,000 events on."""
    rng = random.Random(0)
    stream = [
        (x, (x["x0"] or x["x1"]) != (rng.random() < 0.1)) for x, _ in binarised(gaussian(4000, 3))
    ]
    stream[3000:] = [(x, not y) for x, y in stream[3000:]]

    def hits(model) -> list[int]:
        scores = []
        for x, y in stream:
            scores.append(100 * (model.predict_one(x) == y))
            model.learn_one(x, y)
        return scores

    lasting, fading = hits(kind()), hits(kind(half_life=100))
    return kind.__name__, *map(statistics.fmean, (fading[2500:3000], lasting[3500:], fading[3500:]))
