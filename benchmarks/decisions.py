"""Do the probabilities and the uncertainties lead to better decisions than River's?"""

import random
import statistics
from pathlib import Path

from river import active, tree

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
    EpistemicSampler,
    LogisticRegression,
    PiTreeClassifier,
    TableClassifier,
)

BUDGETS = 0.05, 0.1, 0.2


def run(data: Path) -> None:
    sets = {name: as_boolean(s) for name, s in data_sets(data, "binary", "patients").items()}
    header = ("Set", "Ours", "River", "Ours, file order", "River, file order")
    rows = ((name, *losses(shuffled(s)), *losses(s)) for name, s in sets.items())
    table("Prequential log loss", header, with_means(rows))

    header = ("Set", "Logistic", "River's logistic", "Π-tree", "Hoeffding tree")
    rows = ((name, *risk_areas(shuffled(s))) for name, s in sets.items())
    table("Area under the risk–coverage curve", header, with_means(rows))

    header = ("Set", *(f"{b:.0%} {kind}" for b in BUDGETS for kind in ("epi.", "rand.", "entr.")))
    results = {name: [r for b in BUDGETS for r in samplers(s, b)] for name, s in sets.items()}
    rows = [(name, *(accuracy for accuracy, _ in row)) for name, row in results.items()]
    spent = [statistics.mean(row[i][1] for row in results.values()) for i in range(len(header) - 1)]
    table("Accuracy (%) by label budget", header, [*with_means(rows), ("Labels used (%)", *spent)])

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


class RandomSampler(active.base.ActiveLearningClassifier):
    def __init__(self, classifier, budget: float, seed: int) -> None:
        super().__init__(classifier, seed)
        self.budget = budget

    def _ask_for_label(self, x, y_pred) -> bool:
        return self._rng.random() < self.budget


def samplers(stream: Stream, budget: float) -> list[tuple[float, float]]:
    """Mean accuracy and share of labels used, in percent, over ten shuffles of up to 2,000 rows."""
    makers = [
        lambda seed: EpistemicSampler(LogisticRegression(), budget=budget, seed=seed),
        lambda seed: RandomSampler(LogisticRegression(), budget, seed),
        lambda seed: active.EntropySampler(LogisticRegression(), seed=seed),
    ]
    runs = [
        [sample(make(seed), shuffled(stream, seed)[:2000], budget) for seed in range(10)]
        for make in makers
    ]
    return [tuple(map(statistics.mean, zip(*results, strict=True))) for results in runs]


def sample(sampler, stream: Stream, budget: float) -> tuple[float, float]:
    """All samplers are held to the same running budget. No answer is an error."""
    right = asked = 0
    for events, (x, y) in enumerate(stream, 1):
        prediction, ask = sampler.predict_one(x)
        right += prediction == y
        if ask and asked < budget * events:
            sampler.learn_one(x, y)
            asked += 1
    return 100 * right / len(stream), 100 * asked / len(stream)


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
