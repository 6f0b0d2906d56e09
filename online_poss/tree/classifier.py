"""The Π-tree for classes."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from online_poss._jit import Floats, Ints
from online_poss._options import check_integer
from online_poss.base.guard import locked
from online_poss.base.learner import check_frame
from online_poss.features.frames import Frame
from online_poss.features.values import Event, group
from online_poss.possibility.counts import count_parts
from online_poss.possibility.discrete import Discrete, count_entropy, sidak
from online_poss.possibility.quadruple import Quadruple
from online_poss.possibility.tails import two_sided_z
from online_poss.tree.answers import SHRINKAGE, effective_share, shrink_to_parent
from online_poss.tree.inspection import SingleTree
from online_poss.tree.voting import VotingTrees


class PiTreeClassifier(VotingTrees, SingleTree, model_name="tree"):
    """A decision tree that splits only where the possibilistic entropy falls.

    It keeps its rows, up to `max_size`, and decides each split again as they grow in number. The
    quadruple comes from the counts in leaves. For the rule as published, pass `significance=None,
    revisit=None, ranking="possibilistic"`.

    Parameters
    ----------
    gamma
        The risk that the confidence bounds behind the entropy take. Lower gives smaller trees.
    significance
        A split of n rows must also pass a G-test at the level `significance` / √n, corrected for
        the candidates tried; `fit_many` looks only once, and doubles it. With None there is no
        test, and every threshold is tried at every event: slow, and a large tree on noise.
    revisit
        A split is decided again whenever its rows have grown by this factor; with None, never.
        Past 10,000 stored rows, the wait is twice as long.
    ranking
        Which gain picks among the admissible splits: "shannon" or "possibilistic".
    max_depth
        The most splits on any path.
    max_size
        The memory limit in MiB. Past it, splits are sought in a sample while the counts go on.
    nominal_attributes
        Features that are nominal even though their values are numbers.
    extrapolate
        True trusts the tree far outside the values that it has seen, and lets a split answer from
        its own counts for a missing value that it has never met.
    softness
        Scales the doubt about thresholds and about the risk within a leaf. With 0, an event has one
        leaf, whose counts are taken as they are. Neither option changes how it grows.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> tree = PiTreeClassifier()
    >>> evaluate.progressive_val_score(datasets.Phishing(), tree, metrics.Accuracy())
    Accuracy: 90.79%

    References
    ----------
    M. Serrurier and H. Prade, "Entropy evaluation based on confidence intervals of frequency
    estimates: application to the learning of decision trees", ICML 2015.

    R. Senge et al., "Reliable classification: learning classifiers that distinguish aleatoric and
    epistemic uncertainty", Information Sciences, 2014.
    """

    def __init__(
        self,
        *,
        gamma: float = 0.05,
        significance: float | None = 1.5,
        revisit: float | None = 1.5,
        ranking: str = "shannon",
        max_depth: int | None = None,
        max_size: float = 100.0,
        nominal_attributes: Iterable[Hashable] | None = None,
        extrapolate: bool = False,
        softness: float = 1.0,
    ) -> None:
        super().__init__(
            gamma=gamma,
            significance=significance,
            revisit=revisit,
            ranking=ranking,
            max_depth=max_depth,
            max_size=max_size,
            nominal_attributes=nominal_attributes,
            extrapolate=extrapolate,
            softness=softness,
        )

    @property
    @locked
    def entropy(self) -> float:
        """The mean possibilistic entropy of the leaves, at a level that holds for all at once.

        It is NaN until two classes are known.
        """
        counts = self._store.trees.stats.table[self._leaves(), : len(self._labels)]
        if len(self._labels) < 2:
            return math.nan
        z, weights = two_sided_z(sidak(float(self.gamma), len(counts))), counts.sum(axis=1)
        entropies = [count_entropy(leaf.copy(), z) for leaf in counts[weights > 0.0]]
        return float(np.average(entropies, weights=weights[weights > 0.0]))

    @locked
    def predict_possibility_one(self, x: Event) -> Discrete:
        """Return each class's possibility: its highest in any leaf that may hold the event."""
        paths, novelty = self._paths(x)
        degrees = dict.fromkeys(self._classes.known, novelty)
        for path in paths:
            for label, degree in Discrete.from_counts(
                self._evidence_at(path.nodes), self.gamma
            ).items():
                degrees[label] = max(degrees[label], min(degree, path.possibility))
        return Discrete(degrees)

    def choose_gamma(
        self,
        X: Any,
        y: Any,
        *,
        w: Any = 1.0,
        candidates: Iterable[float] = (0.001, 0.01, 0.05, 0.2, 0.5),
        folds: int = 5,
    ) -> float:
        """Return the `gamma` with which `fit_many` does best in stratified cross-validation.

        Of equals the lowest wins. This model lends its other options, and does not change.
        """
        check_integer("folds", folds, 2)
        trees = [self.clone({"gamma": gamma}) for gamma in sorted(candidates)]
        frame, labels, weights = Frame(X).examples(y, w)
        if not trees or len(frame) < folds:
            raise ValueError(f"choosing gamma needs a candidate, and at least {folds} rows")
        check_frame(self.clone(), frame, labels)
        shuffled = np.random.default_rng(0).permutation(len(frame))
        by_class = shuffled[np.argsort(group(labels)[1][shuffled], kind="stable")]
        tests = [by_class[k::folds] for k in range(folds)]
        return max(trees, key=lambda tree: tree._hits(frame, labels, weights, tests)).gamma

    def _hits(self, frame: Frame, labels: list[Any], weights: Floats, tests: list[Ints]) -> float:
        """Return the weight of the rows predicted rightly, each fold by a fit to the others."""
        hits = 0.0
        for test in tests:
            train = np.setdiff1d(np.arange(len(frame)), test)
            self._fit_frame(frame[train], [labels[i] for i in train], weights[train])
            predicted = zip(test, self._predict_frame(frame[test]), strict=True)
            hits += sum(weights[i] for i, label in predicted if label == labels[i])
        return hits

    def _counts(self, i: int) -> dict[Any, float]:
        stats = self._store.trees.stats.table[i].tolist()
        return {label: stats[number] for label, number in self._classes.known.items()}

    def _evidence_at(self, path: list[int]) -> dict[Any, float]:
        """Return the counts at the end of a path, shrunk and discounted as answers take them."""
        counts, n = self._counts(path[-1]), self._weight(path[-1])
        if len(path) > 1 and n:
            above, total = self._counts(path[-2]), self._weight(path[-2])
            rows = SHRINKAGE * self.softness
            counts = {c: shrink_to_parent(k, n, above[c] / total, rows) for c, k in counts.items()}
        share = effective_share(n, self._nodes["dispersion"][path[-1]], self.softness)
        return {label: share * count for label, count in counts.items()}

    def _quadruple_at(self, i: int) -> Quadruple:
        """Return the quadruple of node i's own counts, about the default class."""
        counts, label = self._counts(i), self._classes.default
        if label is None:
            label = max(counts, key=counts.__getitem__)
        k = counts.pop(label, 0.0)
        return Quadruple(*count_parts(k, sum(counts.values(), 0.0), 0.5))

    def _describe_node(self, i: int) -> str:
        present = (f"{label}: {count:.10g}" for label, count in self._counts(i).items() if count)
        return ", ".join(present) or "none"

    def _describe_doubt(self, i: int) -> str:
        q = self._quadruple_at(i)
        return f"aleatoric {q.aleatoric:.2f}, epistemic {q.epistemic:.2f}"

    def _node_columns(self, i: int) -> dict[str, Any]:
        counts = self._counts(i)
        possibility = dict(Discrete.from_counts(counts, self.gamma))
        return {"stats": counts, "possibility": possibility, **self._quadruple_at(i)._asdict()}

    def _describe_answer(self, x: Event) -> list[str]:
        predicted, default = self.predict_one(x), self._classes.default
        parts = self.predict_quadruple_one(x)._asdict().items()
        return [
            f"Prediction: {predicted}",
            f"Quadruple for {predicted if default is None else default}: "
            + ", ".join(f"{name} {part:.3f}" for name, part in parts),
        ]
