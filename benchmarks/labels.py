"""Does choosing which labels to ask for beat asking at random?"""

import statistics
import warnings
from pathlib import Path

import numpy as np
from river import active

from benchmarks._common import Stream, as_boolean, data_sets, shuffled, table, with_means
from online_poss import EpistemicSampler, LogisticRegression

BUDGETS = 0.05, 0.1, 0.2
LOWER = 0.025  # only for finding the budget that matches


class RandomSampler(active.base.ActiveLearningClassifier):
    def __init__(self, classifier, budget: float, seed: int) -> None:
        super().__init__(classifier, seed)
        self.budget = budget

    def _ask_for_label(self, x, y_pred) -> bool:
        return self._rng.random() < self.budget


SAMPLERS = {
    "ours": lambda budget, seed: EpistemicSampler(LogisticRegression(), budget=budget, seed=seed),
    "random": lambda budget, seed: RandomSampler(LogisticRegression(), budget, seed),
    "entropy": lambda budget, seed: active.EntropySampler(LogisticRegression(), seed=seed),
}


def run(data: Path) -> None:
    warnings.simplefilter("ignore")
    sets = {name: as_boolean(s) for name, s in data_sets(data, "binary", "patients").items()}
    columns = [(LOWER, "ours"), *((budget, name) for budget in BUDGETS for name in SAMPLERS)]
    results = np.array([[mean_run(s, *column) for column in columns] for s in sets.values()])
    rows = [*with_means((name, *row) for name, row in zip(sets, results[:, :, 0], strict=True))]
    rows.append(("Labels used (%)", *results[:, :, 1].mean(axis=0)))
    header = ("Set", *(f"{100 * budget:g}% {name}" for budget, name in columns))
    table("Accuracy (%) by label budget", header, rows)

    means = dict(zip(columns, results.mean(axis=0), strict=True))
    accuracies, used = np.array([means[budget, "ours"] for budget in (LOWER, *BUDGETS)]).T
    rows = []
    for budget in BUDGETS:
        accuracy, spent = means[budget, "random"]
        needed = np.exp(np.interp(accuracy, accuracies, np.log(used), np.nan, np.nan))
        rows.append((f"{budget:.0%}", spent, needed, needed / spent))
    header = ("Budget", "Random's labels (%)", "Ours, for the same accuracy", "Ratio")
    table("Labels needed, interpolated between the budgets", header, rows)


def mean_run(stream: Stream, budget: float, sampler: str) -> tuple[float, ...]:
    """Mean accuracy and share of labels used, in percent, over ten shuffles of up to 2,000 rows."""
    runs = [
        sample(SAMPLERS[sampler](budget, seed), shuffled(stream, seed)[:2000], budget)
        for seed in range(10)
    ]
    return tuple(map(statistics.mean, zip(*runs, strict=True)))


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
