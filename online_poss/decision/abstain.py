"""A classifier that may decline to answer."""

import sys
import traceback
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

from online_poss.base.guard import locked
from online_poss.base.receipt import Receipt
from online_poss.counting.coin import Coin
from online_poss.decision.delegate import Decider, prediction_of, probabilities_of, subject_of
from online_poss.decision.late import teach
from online_poss.decision.quota import Quota
from online_poss.decision.rates import ErrorRate
from online_poss.decision.unwrap import learn_during_predict, predict_quadruple_one, unwrap
from online_poss.features.classes import read_label
from online_poss.features.notices import warn
from online_poss.features.values import Event, read_weight
from online_poss.possibility.quadruple import Quadruple

_ADAPTER = "river.compat.river_to_sklearn"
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


class _Verdict(NamedTuple):
    """How a case was judged, which `rejection_rate` and `max_error` need with its label."""

    guess: Any  # the model's prediction, even if it was withheld; None without `max_error`
    answered: bool
    total: float
    sureness: float  # of the guess; 0 if a fixed limit was passed
    counted: int  # the cases that had counted toward the rejection rate by then
    ticket: int | None = None  # under `max_error`, of a case that waits for its label


class Abstain(Decider):
    """Predicts None where the model is too uncertain, and can say why.

    It abstains when any limit is passed. With no limit given, it abstains where the total
    uncertainty is over ½, which is where it outweighs the preference. Probabilities and quadruples
    are the model's own, so put it outside anything that predicts from probabilities. Around a
    `Threshold` it sorts cases three ways: rule out, act, or refer.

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
    max_error
        Answer the clearest cases, as many as keeps the share of wrong answers at this in the long
        run. That needs the labels of the cases that were not answered as well. Until they show that
        it can be met, nothing is answered. Nor does a stream that learns from late labels get
        answers while far more than usual still wait for theirs.

    Examples
    --------
    >>> model = Abstain(Coin(), max_epistemic=0.3, max_aleatoric=0.6)
    >>> model.decide_one({}).explanation
    'more data would help'
    >>> for flip in [True, False] * 50:
    ...     model.learn_one({}, flip)
    >>> model.decide_one({}).explanation
    'a toss-up'

    References
    ----------
    C. K. Chow, "On optimum recognition error and reject tradeoff", IEEE Transactions on Information
    Theory, 1970.

    R. Senge et al., "Reliable classification: learning classifiers that distinguish aleatoric and
    epistemic uncertainty", Information Sciences, 2014.
    """

    _RANGES: ClassVar[Mapping[str, str]] = {
        "max_total": "[0, 1]",
        "max_epistemic": "[0, 1]",
        "max_aleatoric": "[0, 1]",
        "rejection_rate": "[0, 1]",
        "max_error": "(0, 1)",
    }

    def __init__(
        self,
        model: Any,
        *,
        max_total: float | None = None,
        max_epistemic: float | None = None,
        max_aleatoric: float | None = None,
        rejection_rate: float | None = None,
        max_error: float | None = None,
    ) -> None:
        super().__init__(model)
        self.max_total = max_total
        self.max_epistemic = max_epistemic
        self.max_aleatoric = max_aleatoric
        self.rejection_rate = rejection_rate
        self.max_error = max_error
        self._quota = Quota(0.0, patience=0.025)
        self._errors = ErrorRate(1.0)
        self._follow_options()

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": Coin()}

    @locked
    def decide_one(self, x: Event) -> Decision:
        """Return the prediction or the reason for abstaining, with the quadruple behind it."""
        learn_during_predict(self.model, x)
        return self.review_one(x, awaited=False)

    @locked
    def review_one(self, x: Event, *, awaited: bool) -> Decision:
        """Decide for a stream, which knows whether the case's label is awaited.

        Unlike a prediction, this never teaches a pipeline's transformers.
        """
        guess, reason, quadruple = self._judge(x, awaited)
        if self.rejection_rate and not self._quota.seen and quadruple.epistemic < 1.0:
            warn("rejection_rate cannot be held until events have been learned through Abstain")
        return Decision(None if reason else guess, reason, quadruple)

    @locked
    def receipt_one(self, x: Event, *, awaited: bool = True) -> Receipt:
        """Return what to hand to `learn_one` as `receipt`, if this case's label comes late."""
        verdict = self._verdict(x, awaited) if self.rejection_rate or self.max_error else None
        receipt = super().receipt_one(x, awaited=awaited)
        if verdict and awaited and self.max_error:
            verdict = verdict._replace(ticket=self._errors.backlog.add(verdict.answered))
        if not (verdict or receipt.verdicts):
            return receipt
        return receipt._replace(verdicts=(verdict and tuple(verdict), *receipt.verdicts))

    @locked
    def learn_one(
        self, x: Event, y: Any, *, w: float = 1.0, receipt: Receipt | None = None, **kwargs: Any
    ) -> None:
        """Teach the wrapped model. Toward `max_error`, a case counts by its weight, up to 1."""
        w, receipt = read_weight(w), receipt or Receipt()
        own, *inner = receipt.verdicts or [None]
        receipt = receipt._replace(verdicts=tuple(inner))
        if not (w and (self.rejection_rate or self.max_error)):
            teach(self.model, x, y, receipt, w=w, **kwargs)
            return
        first = ranked = _Verdict(*own) if own else self._verdict(x)
        if self.rejection_rate and own and not first.counted:
            # No rate could be held before the first label. Making up for all those cases could
            # mean referring nobody for long, so they count as they would be judged now.
            ranked = self._verdict(x)
        teach(self.model, x, y, receipt, w=w, **kwargs)
        if self.rejection_rate:
            lag = max(self._quota.seen - ranked.counted, 0)
            self._quota.record(ranked.total, not ranked.answered, lag)
        if self.max_error and first.guess is not None:
            wrong = bool(first.guess != read_label(y))
            self._errors.record(first.sureness, wrong, first.answered, first.ticket, min(w, 1.0))

    def predict_one(self, x: Event, **kwargs: Any) -> Any:
        """Return the model's prediction, or None where it is too uncertain."""
        prediction = self.decide_one(x).prediction
        if prediction is None and _ADAPTER in sys.modules and not self._multiclass:
            _refuse_the_adapter()
        return prediction

    def _predict(self, x: Event) -> Any:
        guess, reason, _ = self._judge(x)
        return None if reason else guess

    def _judge(self, x: Event, awaited: bool = False) -> tuple[Any, str | None, Quadruple]:
        """Return the model's prediction, the reason to withhold it if any, and its quadruple."""
        model, event = unwrap(self.model, x)
        quadruple = model.predict_quadruple_one(event)
        reason = self._reason(quadruple)
        guess = None if reason and not self.max_error else prediction_of(model, event)
        if reason is None and guess is None:
            reason = _larger_part(quadruple)
        if reason is None and self.max_error:
            if self._errors.lacks_evidence(awaited):
                reason = "epistemic"
            elif self._sureness(x, guess, quadruple) < self._errors.cutoff:
                reason = _larger_part(quadruple)
        return guess, reason, quadruple

    def _reason(self, q: Quadruple) -> str | None:
        if reason := self._limit_passed(q):
            return reason
        return _larger_part(q) if self.rejection_rate and self._quota.wants(q.total) else None

    def _limit_passed(self, q: Quadruple) -> str | None:
        if self.max_epistemic is not None and q.epistemic > self.max_epistemic:
            return "epistemic"
        if self.max_aleatoric is not None and q.aleatoric > self.max_aleatoric:
            return "aleatoric"
        if self._max_total is not None and q.total > self._max_total:
            return _larger_part(q)
        return None

    def _sureness(self, x: Event, guess: Any, q: Quadruple) -> float:
        """Return the probability of a preferred guess, lowered where knowledge is lacking.

        That ranks errors better than the preference, and a strange case still ranks low.
        """
        subject = subject_of(self.model)
        if not (q.positive if subject is None or subject == guess else q.negative):
            return 0.0
        return min(probabilities_of(self.model, x).get(guess, 0.0), 1.0 - q.epistemic**2)

    def _verdict(self, x: Event, awaited: bool = False) -> _Verdict:
        if not self.max_error:
            q = predict_quadruple_one(self.model, x)
            return _Verdict(None, self._reason(q) is None, q.total, 0.0, self._quota.seen)
        guess, reason, q = self._judge(x, awaited)
        sureness = 0.0 if self._limit_passed(q) else self._sureness(x, guess, q)
        return _Verdict(guess, reason is None, q.total, sureness, self._quota.seen)

    def _follow_options(self) -> None:
        unlimited = all(getattr(self, name) is None for name in self._RANGES)
        self._max_total = 0.5 if unlimited else self.max_total
        self._quota.aim(float(self.rejection_rate or 0.0))
        self._errors.aim(float(self.max_error or 1.0))

    def _export(self) -> dict[str, Any]:
        return {"quota": self._quota.export(), "errors": self._errors.export()}

    def _restore(self, state: dict[str, Any]) -> None:
        self._quota.restore(state["quota"])
        self._errors.restore(state["errors"])


def _larger_part(q: Quadruple) -> str:
    return "epistemic" if q.epistemic >= q.aleatoric else "aleatoric"


def _refuse_the_adapter() -> None:
    """Raise a clear error if the caller is River's scikit-learn adapter, which cannot take None."""
    if any(frame.f_globals.get("__name__") == _ADAPTER for frame, _ in traceback.walk_stack(None)):
        raise TypeError(
            "Abstain gave no answer for a row, which scikit-learn's predict cannot express; "
            "convert the model inside it, or call its own predict_many, which gives None there"
        )
