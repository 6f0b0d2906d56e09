"""Active learning on epistemic uncertainty."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from river.active.base import ActiveLearningClassifier

from online_poss._options import check_integer, check_number
from online_poss.base.guard import locked
from online_poss.counting.coin import Coin
from online_poss.decision.delegate import Delegate
from online_poss.decision.quota import Quota
from online_poss.decision.unwrap import predict_quadruple_one
from online_poss.features.values import Event

_WARM_UP = 10  # labels that are asked for as soon as the budget allows


class EpistemicSampler(Delegate, ActiveLearningClassifier):
    """Asks for labels where knowledge is lacking, within a budget.

    Its first ten labels are spread evenly, since a model that has had fewer cannot judge what it
    lacks. After that it ranks events by total uncertainty, with the epistemic part counted twice:
    a label helps most where the answer is in doubt, and the doubt can be removed.

    As with River's active learners, `predict_one` and `predict_proba_one` return a pair: the
    prediction, and whether the label is wanted. Each such call counts as one event against the
    budget, so make one for each event. `predict_quadruple_one` does not count.

    Parameters
    ----------
    model
        One of our classifiers, or a pipeline that ends in one.
    budget
        The share of events whose labels may be asked for. After n events it has asked for at most
        `budget`·n of them, rounded up.
    seed
        For the choice among events that are equally unknown.

    Examples
    --------
    >>> from online_poss import TableClassifier, datasets
    >>> sampler, asked = EpistemicSampler(TableClassifier(), budget=0.1, seed=1), 0
    >>> for x, y in datasets.ChestPain(n_samples=1000, seed=1):
    ...     prediction, ask = sampler.predict_one(x)
    ...     if ask:
    ...         sampler.learn_one(x, y)
    ...         asked += 1
    >>> asked
    100

    References
    ----------
    V.-L. Nguyen, M. H. Shaker and E. Hüllermeier, "How to measure uncertainty in uncertainty
    sampling for active learning", Machine Learning, 2022.
    """

    _RANGES: ClassVar[Mapping[str, str]] = {"budget": "[0, 1]"}

    def __init__(self, model: Any, *, budget: float = 0.1, seed: int | None = None) -> None:
        Delegate.__init__(self, model)
        check_integer("seed", seed, 0, optional=True)
        ActiveLearningClassifier.__init__(self, model, None if seed is None else int(seed))
        self.budget = budget
        self._quota = Quota(0.0, patience=0.0)
        self._follow_options()

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": Coin()}

    @locked
    def predict_one(self, x: Event, **kwargs: Any) -> tuple[Any, bool]:  # type: ignore[override]
        """Return the model's prediction, and whether the label is wanted."""
        prediction = self.model.predict_one(x, **kwargs)
        return prediction, self._ask_for_label(x, prediction)

    @locked
    def predict_proba_one(self, x: Event, **kwargs: Any) -> tuple[Any, bool]:  # type: ignore[override]
        """Return the model's probabilities, and whether the label is wanted."""
        probabilities = self.model.predict_proba_one(x, **kwargs)
        return probabilities, self._ask_for_label(x, probabilities)

    def _ask_for_label(self, x: Event, y_pred: Any) -> bool:
        quadruple = predict_quadruple_one(self.model, x)
        score = (quadruple.total + quadruple.epistemic) * (1.0 + 1e-9 * self._rng.random())
        wanted = self._quota.picked < _WARM_UP or self._quota.wants(score)
        ask = wanted and self._quota.shortfall > 1e-9
        self._quota.record(score, ask)
        return ask

    def _check_option(self, name: str, value: Any) -> None:
        if name == "budget":
            check_number(name, value, self._RANGES[name])
        else:
            super()._check_option(name, value)

    def _follow_options(self) -> None:
        self.classifier = self.model
        self._quota.aim(float(self.budget))
        self._quota.patience = 0.05 * self.budget

    def _export(self) -> dict[str, Any]:
        return {"quota": self._quota.export(), "random": self._rng.getstate()}

    def _restore(self, state: dict[str, Any]) -> None:
        self._quota.restore(state["quota"])
        self._rng.setstate(state["random"])
