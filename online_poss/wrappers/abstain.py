"""A classifier that may decline to answer."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from river.active.base import ActiveLearningClassifier

from online_poss._options import check_number
from online_poss.counting.coin import Coin
from online_poss.features.frames import Frame
from online_poss.features.values import Event, warn
from online_poss.possibility.quadruple import Quadruple
from online_poss.wrappers.delegate import Delegate, WrappingClassifier
from online_poss.wrappers.quota import Quota
from online_poss.wrappers.unwrap import unwrap

_EXPLANATIONS = {"epistemic": "more data would help", "aleatoric": "a toss-up"}


class Decision(NamedTuple):
    """An answer, or the reason for giving none.

    Attributes
    ----------
    prediction
        The class; None for an abstention.
    reason
        None for an answer; otherwise "epistemic" or "aleatoric".
    quadruple
        The quadruple that was judged.
    """

    prediction: Any
    reason: str | None
    quadruple: Quadruple

    @property
    def explanation(self) -> str | None:
        """The reason in plain words."""
        return self.reason and _EXPLANATIONS[self.reason]


class Abstain(Delegate, WrappingClassifier):
    """Predicts None where the model is too uncertain, and can say why.

    It abstains when any limit is passed. With no limit given, it abstains where the total
    uncertainty is over ½, which is where it outweighs the preference. Probabilities and quadruples
    are the model's own, so put it outside anything that predicts from probabilities.

    Parameters
    ----------
    model
        One of our classifiers, or a pipeline that ends in one.
    max_total, max_epistemic, max_aleatoric
        The most uncertainty of each kind with which it still answers.
    rejection_rate
        Abstain on about this share of events: those of highest total uncertainty. The bar is set
        from the events that are learned through this wrapper, so that predicting changes nothing.
        For a model that has finished learning, give a limit instead.

    Examples
    --------
    >>> model = Abstain(Coin(), max_epistemic=0.3, max_aleatoric=0.6)
    >>> model.decide_one({}).explanation
    'more data would help'
    >>> for flip in [True, False] * 50:
    ...     model.learn_one({}, flip)
    >>> model.decide_one({}).explanation
    'a toss-up'
    """

    def __init__(
        self,
        model: Any,
        *,
        max_total: float | None = None,
        max_epistemic: float | None = None,
        max_aleatoric: float | None = None,
        rejection_rate: float | None = None,
    ) -> None:
        super().__init__(model)
        inner = unwrap(model)[0]
        if isinstance(inner, ActiveLearningClassifier):
            raise TypeError(f"put the {type(inner).__name__} outside Abstain, not inside")
        check_number("max_total", max_total, "[0, 1]", optional=True)
        check_number("max_epistemic", max_epistemic, "[0, 1]", optional=True)
        check_number("max_aleatoric", max_aleatoric, "[0, 1]", optional=True)
        check_number("rejection_rate", rejection_rate, "[0, 1]", optional=True)
        self.max_total = max_total
        self.max_epistemic = max_epistemic
        self.max_aleatoric = max_aleatoric
        self.rejection_rate = rejection_rate
        unlimited = {max_total, max_epistemic, max_aleatoric, rejection_rate} == {None}
        self._max_total = 0.5 if unlimited else max_total
        self._quota = Quota(rejection_rate or 0.0, patience=0.025)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": Coin()}

    @property
    def _classes(self) -> Any:  # type: ignore[override]
        return unwrap(self.model)[0]._classes

    def decide_one(self, x: Event) -> Decision:
        """The prediction or the reason for abstaining, with the quadruple behind it."""
        model, x = unwrap(self.model, x)
        quadruple = model.predict_quadruple_one(x)
        if self.rejection_rate and not self._quota.seen and quadruple.epistemic < 1.0:
            warn("rejection_rate cannot be held until events have been learned through Abstain")
        reason = self._reason(quadruple)
        prediction = None if reason else model.predict_one(x)
        if prediction is None and not reason:
            reason = _larger_part(quadruple)
        return Decision(prediction, reason, quadruple)

    def predict_one(self, x: Event, **kwargs: Any) -> Any:
        """The model's prediction, or None where it is too uncertain."""
        return self.decide_one(x).prediction

    def predict_proba_one(self, x: Event, **kwargs: Any) -> dict[Any, float]:
        model, x = unwrap(self.model, x)
        return dict(model.predict_proba_one(x))

    def learn_one(self, x: Event, y: Any, *, w: float = 1.0, **kwargs: Any) -> None:
        quadruple = self.predict_quadruple_one(x) if self.rejection_rate else None
        self._teach(x, y, w, kwargs)
        if quadruple and w:
            self._quota.record(quadruple.total, self._reason(quadruple) is not None)

    def _reason(self, q: Quadruple) -> str | None:
        if self.max_epistemic is not None and q.epistemic > self.max_epistemic:
            return "epistemic"
        if self.max_aleatoric is not None and q.aleatoric > self.max_aleatoric:
            return "aleatoric"
        if (self._max_total is not None and q.total > self._max_total) or self._quota.wants(
            q.total
        ):
            return _larger_part(q)
        return None

    def _check_frame(self, frame: Frame, labels: list[Any]) -> None:
        if hasattr(self.model, "_check_frame"):
            self.model._check_frame(frame, labels)
        else:
            super()._check_frame(frame, labels)

    def _export(self) -> dict[str, Any]:
        return {"quota": self._quota.export()}

    def _restore(self, state: dict[str, Any]) -> None:
        self._quota.restore(state["quota"])


def _larger_part(q: Quadruple) -> str:
    return "epistemic" if q.epistemic >= q.aleatoric else "aleatoric"
