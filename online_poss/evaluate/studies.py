"""Uncertainty beside sample size, group and outside opinion."""

import collections
import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from online_poss._options import check_integer
from online_poss.decision.delegate import prediction_of
from online_poss.decision.late import teach
from online_poss.decision.unwrap import predict_quadruple_one
from online_poss.evaluate.prequential import Stream
from online_poss.evaluate.steps import Step, StepTally
from online_poss.features.values import Event, is_missing, sort_key
from online_poss.metrics.scores import RATES, Scores, scored_class, share
from online_poss.possibility.quadruple import Quadruple
from online_poss.table import Table

_SUMMARY = ("accuracy", "coverage", "aleatoric", "epistemic", "total")
_SCORES = ("baseline", *RATES, "auc", "expected", "observed")


class Groups(Table):
    """A table with a row for each group. `scores[group]` has all of one group's `Scores`."""

    scores: dict[Hashable, Scores]


class _Summary(StepTally):
    """The score and the mean uncertainties of some steps."""

    events, _aleatoric, _epistemic = 0, 0.0, 0.0

    def add(self, step: Step) -> None:
        super().add(step)
        self.events += 1
        self._aleatoric += step.quadruple.aleatoric
        self._epistemic += step.quadruple.epistemic

    def values(self) -> tuple[float, ...]:
        accuracy, coverage = share(self.correct, self.predicted), share(self.predicted, self.scored)
        aleatoric, epistemic = self._aleatoric / self.events, self._epistemic / self.events
        return accuracy, coverage, aleatoric, epistemic, aleatoric + epistemic


def by_sample_size(model: Any, train: Stream, test: Stream, sizes: Iterable[int]) -> Table:
    """Return accuracy, coverage and mean uncertainty on `test`, at each size of `train`.

    A fresh clone of `model` does the learning.

    Examples
    --------
    >>> from online_poss import Coin, datasets
    >>> train, test = datasets.CoinFlips(p=0.8, seed=1), datasets.CoinFlips(p=0.8, seed=2).take(100)
    >>> by_sample_size(Coin(), train, test, [1, 10, 1000])
    size  accuracy  coverage  aleatoric  epistemic  total
       1     0.750     1.000      0.000      0.333  0.333
      10     0.750     1.000      0.118      0.021  0.139
    1000     0.750     1.000      0.410      0.000  0.410
    """
    sizes, test = list(sizes), list(test)
    for size in sizes:
        check_integer("each size", size, 0)
    if not test:
        raise ValueError("the test set is empty")
    model, examples, learned, rows = model.clone(), iter(train), 0, []
    for size in sorted(set(sizes)):
        for x, y, *arguments in itertools.islice(examples, size - learned):
            if not is_missing(y):
                teach(model, x, y, **dict(*arguments))
            learned += 1
        if learned < size:
            raise ValueError(f"the size {size:,} is more than the {learned:,} training events")
        summary = _Summary()
        for event, (x, y, *_) in enumerate(test):
            y = None if is_missing(y) else y
            summary.add(Step(event, x, y, prediction_of(model, x), predict_quadruple_one(model, x)))
        rows.append((size, *summary.values()))
    return Table(("size", *_SUMMARY), rows)


def by_group(
    steps: Iterable[Step],
    group: Hashable | Callable[[Event], Hashable] = None,
    *,
    scores: bool = False,
) -> Groups:
    """Return accuracy, coverage and mean uncertainty for each group of events, the largest first.

    Parameters
    ----------
    steps
        A run, or steps kept from one.
    group
        A feature's name, or a function of `x`. By default, events are grouped when they are equal.
    scores
        Add columns for the baseline, the four rates, AUC and calibration. With or without them,
        the result's `scores` has each group's `Scores`, with intervals and curves.

    Examples
    --------
    >>> from online_poss import TableClassifier, datasets, evaluate
    >>> by_group(evaluate.prequential(datasets.ChestPain(seed=1), TableClassifier()), "older")
    group  size  accuracy  coverage  aleatoric  epistemic  total
    False   704     0.956     1.000      0.052      0.046  0.098
     True   495     0.812     0.998      0.193      0.114  0.307
    """
    groups: dict[Hashable, _Summary] = collections.defaultdict(_Summary)
    is_present = group is None or callable(group)
    overall = StepTally()
    for step in steps:
        overall.add(step)
        if group is None:
            key: Hashable = _describe(step.x)
        elif callable(group):
            key = group(step.x)
        else:
            key, is_present = step.x.get(group), is_present or group in step.x
        groups[None if is_missing(key) else key].add(step)
    if groups and not is_present:
        raise ValueError(f"no event has the feature {group!r}")
    ranked = sorted(groups.items(), key=lambda item: -item[1].events)
    label = scored_class(overall, overall.label)
    found = {key: Scores(summary, label) for key, summary in ranked}
    more = _SCORES if scores else ()
    rows = [(key, s.events, *s.values(), *_cells(found[key], more)) for key, s in ranked]
    table = Groups(("group", "size", *_SUMMARY, *more), rows)
    table.scores = found
    return table


def rank_correlation(
    uncertainties: Iterable[Quadruple | float],
    doubts: Iterable[float | None],
    *,
    probabilities: bool = False,
) -> float:
    """Return Spearman's correlation between our uncertainty and an outside measure of doubt.

    Pairs with a missing value are left out. The result is NaN if either side is constant.

    Parameters
    ----------
    uncertainties
        Numbers, or quadruples, of which the total uncertainty is taken.
    doubts
        The outside measure for the same events or groups.
    probabilities
        Read `doubts` as probabilities, such as a doctor's, whose doubt is 1 − 2·abs(p − ½).

    Examples
    --------
    >>> rank_correlation([0.1, 0.9, 0.4], [0.02, 0.5, 0.8], probabilities=True)
    1.0
    """
    from scipy.stats import rankdata  # slow to import

    ours = _numbers([u.total if isinstance(u, Quadruple) else u for u in uncertainties])
    theirs = _numbers(list(doubts))
    if len(ours) != len(theirs):
        raise ValueError(f"there are {len(ours)} uncertainties but {len(theirs)} doubts")
    if probabilities:
        if np.any((theirs < 0) | (theirs > 1)):
            raise ValueError("probabilities must lie in [0, 1]; divide percentages by 100")
        theirs = np.round(1 - 2 * np.abs(theirs - 0.5), 12)  # so that p and 1 − p are tied
    present = ~np.isnan(ours) & ~np.isnan(theirs)
    sides = ours[present], theirs[present]
    if min(len(np.unique(side)) for side in sides) < 2:
        return math.nan
    return float(np.corrcoef([rankdata(side) for side in sides])[0, 1])


def _cells(scores: Scores, names: Iterable[str]) -> list[float]:
    return [getattr(scores, n).value if n in RATES else getattr(scores, n) for n in names]


def _numbers(values: Sequence[Any]) -> np.ndarray:
    return np.array([math.nan if is_missing(value) else value for value in values], dtype=float)


def _describe(x: Event) -> str:
    names = sorted((name for name in x if not is_missing(x[name])), key=sort_key)
    return ", ".join(f"{name}={x[name]}" for name in names)
