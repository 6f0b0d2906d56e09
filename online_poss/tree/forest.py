"""The Π-forest."""

from collections.abc import Hashable, Iterable

import numpy as np

from online_poss._options import check_integer
from online_poss.tree.voting import VotingTrees


class PiForestClassifier(VotingTrees, model_name="forest"):
    """Randomised Π-trees on one store of rows, whose disagreement counts as lack of knowledge.

    Every tree learns every event once, since repeating a row would invent evidence. They differ
    because each split may use only about √d + 1 of the d features.

    Parameters
    ----------
    n_models
        The number of trees.
    gamma, significance, revisit, ranking, max_depth, nominal_attributes, extrapolate, softness
        As in `PiTreeClassifier`, but with a looser test: averaging removes what chance adds.
    max_size
        The memory limit in MiB, for all trees together.
    seed
        Fixes the choice of features.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> forest = PiForestClassifier(seed=1)
    >>> evaluate.progressive_val_score(datasets.Phishing(), forest, metrics.Accuracy())
    Accuracy: 91.19%

    References
    ----------
    M. Serrurier and H. Prade, "Entropy evaluation based on confidence intervals of frequency
    estimates: application to the learning of decision trees", ICML 2015.

    R. Senge et al., "Reliable classification: learning classifiers that distinguish aleatoric and
    epistemic uncertainty", Information Sciences, 2014.
    """

    _randomised = True

    def __init__(
        self,
        *,
        n_models: int = 10,
        gamma: float = 0.05,
        significance: float | None = 20.0,
        revisit: float | None = 1.5,
        ranking: str = "shannon",
        max_depth: int | None = None,
        max_size: float = 100.0,
        nominal_attributes: Iterable[Hashable] | None = None,
        seed: int | None = None,
        extrapolate: bool = False,
        softness: float = 1.0,
    ) -> None:
        check_integer("n_models", n_models, 1)
        check_integer("seed", seed, 0, optional=True)
        self.n_models = n_models
        self.seed = seed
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

    def _seeds(self) -> list[int]:
        return np.random.default_rng(self.seed).integers(2**32, size=self.n_models).tolist()
