"""A classifier that flags a class from a chosen risk on."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, ClassVar

from online_poss.base.classifier import Classifier
from online_poss.base.guard import locked
from online_poss.base.receipt import Receipt
from online_poss.counting.coin import Coin
from online_poss.decision.delegate import Decider, Delegate
from online_poss.decision.late import teach
from online_poss.decision.rates import MissRate
from online_poss.decision.unwrap import predict_quadruple_one, unwrap
from online_poss.features.classes import LabelError, check_type, read_label
from online_poss.features.frames import Frame
from online_poss.features.values import Event, read_weight, show
from online_poss.possibility.quadruple import IGNORANCE, Quadruple, opposite

_LEAST_RISK = 1e-9  # that a quadruple can be taken at


class Threshold(Decider):
    """Predicts `label` wherever its probability reaches a risk, and otherwise rules it out.

    Its quadruples are at that risk too, so `Abstain` around it refers the cases that are in doubt
    there. While it has too little evidence to rule anybody out, it flags every case, with the
    quadruple of total ignorance. Probabilities and intervals are the model's own.

    Parameters
    ----------
    model
        One of our classifiers, or a pipeline that ends in one.
    label
        The class to look out for. It can be left out if the labels are booleans or 0/1.
    risk
        A fixed risk. If a miss costs as much as ten false alarms, the best is 1/11.
    sensitivity
        Instead of a fixed risk, move it so as to flag this share of the cases of `label` in the
        long run. That needs the labels of the cases that were ruled out or referred as well.

    Examples
    --------
    >>> model = Threshold(Coin(), risk=0.05)
    >>> for outcome in [True] + [False] * 9:
    ...     model.learn_one({}, outcome)
    >>> model.predict_one({}), model.model.predict_one({})
    (True, False)

    References
    ----------
    S. Pauker and J. Kassirer, "Therapeutic decision making: a cost-benefit analysis", New England
    Journal of Medicine, 1975.

    I. Gibbs and E. Candès, "Adaptive conformal inference under distribution shift", NeurIPS, 2021.
    """

    _RANGES: ClassVar[Mapping[str, str]] = {"risk": "[1e-9, 0.999999999]", "sensitivity": "(0, 1)"}

    def __init__(
        self,
        model: Any,
        *,
        label: Hashable = None,
        risk: float | None = None,
        sensitivity: float | None = None,
    ) -> None:
        if (risk is None) == (sensitivity is None):
            raise ValueError("Threshold needs one of risk and sensitivity, in (0, 1), and not both")
        self.label = None if label is None else read_label(label)
        super().__init__(model)
        self.risk = risk
        self.sensitivity = sensitivity
        self._misses = MissRate(1.0)
        self._follow_options()
        self._check_labels([])

    def __setattr__(self, name: str, value: Any) -> None:
        """Set an attribute. Setting a risk clears the sensitivity, and the other way round."""
        other = {"risk": "sensitivity", "sensitivity": "risk"}.get(name)
        if other is None:
            super().__setattr__(name, value)
            return
        with self._lock, self._changing():
            if value is None and getattr(self, name, None) is not None:
                raise ValueError(f"set a {other}, which takes the place of the {name}")
            super().__setattr__(name, value)
            if value is not None:
                super().__setattr__(other, None)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": Coin(), "risk": 0.1}
        yield {"model": Coin(), "sensitivity": 0.9}

    @property
    def _multiclass(self) -> bool:
        return self.label is not None and super()._multiclass

    @property
    def current_risk(self) -> float | None:
        """The risk from which cases are flagged now; None while nobody can be ruled out."""
        with self._lock:
            classes = self._classes
            if self._subject() not in classes.known or len(classes.known) < 2:
                return None
            return self._misses.cutoff if self.risk is None else float(self.risk)

    @locked
    def receipt_one(self, x: Event, *, awaited: bool = True) -> Receipt:
        """Return what to hand to `learn_one` as `receipt`, if this case's label comes late."""
        return super().receipt_one(x, awaited=awaited)._replace(flag=self._flag(x))

    @locked
    def learn_one(
        self, x: Event, y: Any, *, w: float = 1.0, receipt: Receipt | None = None, **kwargs: Any
    ) -> None:
        """Teach the wrapped model. Toward a sensitivity, a case counts by its weight, up to 1."""
        w = read_weight(w)
        if self._classes.find(y) is None:
            self._check_labels([y])
        today = self._flag(x) if w and y == self._subject() else None
        teach(self.model, x, y, receipt, w=w, **kwargs)
        if today:
            # The answer that the case got decides whether it was missed. The model has moved on
            # since, and the cutoff is for its next answers, so that goes by the lower of the two.
            (then, missed), (now, _) = (receipt and receipt.flag) or today, today
            probability = None if then is None or now is None else min(then, now)
            self._misses.record(probability, missed, min(w, 1.0))

    @locked
    def predict_quadruple_one(
        self, x: Event, label: Hashable = None, *, threshold: float | None = None
    ) -> Quadruple:
        """Return the quadruple for flagging the case or, given another class, for ruling it out.

        With a `threshold`, it is the model's own quadruple at that one.
        """
        subject = self._subject()
        label = subject if label is None else label
        is_one_of_many = label != subject and len({subject, label, *self._classes.labels}) > 2
        if threshold is not None or is_one_of_many:
            return predict_quadruple_one(self.model, x, label, threshold=threshold)
        risk = self.current_risk
        threshold = min(max(risk or 0.0, _LEAST_RISK), 1.0 - _LEAST_RISK)
        quadruple = predict_quadruple_one(self.model, x, subject, threshold=threshold)
        if risk is None:
            return IGNORANCE
        return quadruple if label == subject else opposite(quadruple)

    @locked
    def predict_interval_one(self, x: Event, label: Hashable = None, *, level: float = 0.95) -> Any:
        """Return the model's interval for a class, by default the one to look out for."""
        label = self._subject() if label is None else label
        return super().predict_interval_one(x, label, level=level)

    @locked
    def predict_preferences_one(self, x: Event) -> dict[tuple[Any, Any], Quadruple]:
        """Return a quadruple for each pair, at the risk if it has the class to look out for."""
        preferences, subject = super().predict_preferences_one(x), self._subject()
        quadruple = self.predict_quadruple_one(x)
        for a, b in preferences:
            if subject in (a, b):
                preferences[a, b] = quadruple if a == subject else opposite(quadruple)
        return preferences

    def predict_set_one(self, x: Event) -> set[Any]:
        """Return the classes that no other class beats, at this risk."""
        return Classifier.predict_set_one(self, x)

    def _subject(self) -> Hashable:
        if self.label is not None:
            return self.label
        return self._classes.default

    def _predict(self, x: Event) -> Any:
        probabilities, subject = self._proba(x), self._subject()
        if self._rules_out(probabilities):
            del probabilities[subject]
            return max(probabilities, key=probabilities.__getitem__)
        return subject if self.risk is None or self._classes.known else None

    def _rules_out(self, probabilities: dict[Any, float]) -> bool:
        risk = self.current_risk
        return risk is not None and probabilities[self._subject()] < risk

    def _flag(self, x: Event) -> tuple[float | None, bool] | None:
        """Return what a sensitivity needs of an answer: its risk, and whether it ruled out."""
        if self.sensitivity is None:
            return None
        probabilities, subject, labels = self._proba(x), self._subject(), self._classes.labels
        # What a model says before it has met both sides is unlike anything that it says later.
        telling = subject in labels and len(labels) > 1
        return probabilities[subject] if telling else None, self._rules_out(probabilities)

    def _check_labels(self, new: list[Any]) -> None:
        """Refuse labels that leave no room for the class to look out for."""
        classes = self._classes
        labels = dict.fromkeys([*classes.labels, *new])
        if self.label is None and (odd := [y for y in labels if y not in (0, 1)]):
            raise LabelError(
                f"the label {show(odd[0])} is not a boolean, so give Threshold the label to look "
                "out for"
            )
        if classes.binary and len(labels) == 2 and self._subject() not in labels:
            raise LabelError(
                f"the label to look out for, {show(self.label)}, is neither of the labels, "
                + " and ".join(map(show, labels))
            )
        check_type(self._subject(), labels)

    def _check_frame(self, frame: Frame, labels: list[Any]) -> None:
        super()._check_frame(frame, labels)
        self._check_labels(labels)

    def _check_option(self, name: str, value: Any) -> None:
        super()._check_option(name, value)
        if name == "model" and isinstance(inner := unwrap(value)[0], Delegate):
            raise TypeError(f"put the {type(inner).__name__} outside Threshold, not inside")

    def _follow_options(self) -> None:
        self._misses.aim(1.0 - float(self.sensitivity or 0.0))

    def _export(self) -> dict[str, Any]:
        return {"misses": self._misses.export()}

    def _restore(self, state: dict[str, Any]) -> None:
        self._misses.restore(state["misses"])
