"""Many classes from a binary model."""

import copy
import itertools
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from online_poss.base.classifier import Classifier
from online_poss.features.classes import Classes
from online_poss.features.frames import Frame
from online_poss.features.kinds import Nominal
from online_poss.features.schema import Schema
from online_poss.features.values import (
    Event,
    gathered_warnings,
    is_missing,
    is_number,
    is_text,
    plain,
    read_weight,
    show,
    warn,
)
from online_poss.linear.logistic import LogisticRegression
from online_poss.possibility.quadruple import IGNORANCE, Quadruple, opposite, split
from online_poss.wrappers.delegate import WrappingClassifier

MAX_CLASSES = 50


class Pairwise(WrappingClassifier):
    """Many classes from a binary model, with one copy of it for each pair of classes.

    Each class also keeps a copy that has learned that class alone. A pair starts from it when its
    second class appears, so no early event is lost.

    Against the rest, a class is as plausible as it is against its strongest rival, and the rest are
    as plausible as their most plausible member is against it.

    Parameters
    ----------
    model
        One of our classifiers, as a template; put any pipeline around the `Pairwise`. Its
        `max_size` and `half_life` apply to each copy, which counts only its own classes' events.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> model = Pairwise(LogisticRegression())
    >>> segments = datasets.ImageSegments().take(300)
    >>> evaluate.progressive_val_score(segments, model, metrics.Accuracy())
    Accuracy: 85.95%
    """

    def __init__(self, model: Any) -> None:
        if Classifier not in type(model).__mro__:
            raise TypeError(
                f"Pairwise needs a classifier of online_poss; got {type(model).__name__}. "
                "A pipeline goes around it: transformer | Pairwise(model)"
            )
        self.model = model
        self._classes = Classes()
        # Reads each event first, so that one copy cannot refuse what another has learned.
        self._schema = Schema(getattr(model, "nominal_attributes", None))
        self._alone: list[Classifier] = []
        self._pairs: dict[tuple[int, int], Classifier] = {}  # True is the earlier class
        self._warned: list[str] = []

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": LogisticRegression()}

    @property
    def _wrapped_model(self) -> Any:
        return self.model

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Event, y: Any, *, w: float = 1.0, **kwargs: Any) -> None:
        if kwargs:  # River asks wrappers to take them, but none of our models has any
            raise TypeError(f"learn_one got unexpected arguments: {', '.join(kwargs)}")
        w, number = read_weight(w), self._classes.find(y)
        if number is None:
            self._check_room([y])
        if not w:
            self._schema.read(x)
            return
        with gathered_warnings() as messages:
            self._schema.learn(x, w)
            self._teach(self._read(x), self._meet(y) if number is None else number, w)
        for message in messages:
            if message not in self._warned:  # each copy has the same to say
                self._warned.append(message)
                warn(message)

    def predict_quadruple_one(self, x: Event, label: Hashable = None) -> Quadruple:
        x, classes = self._read(x), self._classes
        if not classes.labels:
            return IGNORANCE
        if label is None:
            label = self.predict_one(x) if classes.default is None else classes.default
        number = classes.numbers.get(label, len(classes))
        rivals = [rival for rival in range(max(len(classes), 2)) if rival != number]
        return _against_rest([self._duel(x, number, rival) for rival in rivals])

    def predict_one(self, x: Event, **kwargs: Any) -> Any:
        """The class that fares best against its strongest rival; on a tie, the most probable."""
        worst = dict.fromkeys(self._classes.known, 1.0)
        for (a, _), q in self.predict_preferences_one(x).items():
            worst[a] = min(worst[a], q.positive - q.negative)
        best = max(worst.values(), default=0.0)
        leaders = [label for label in worst if worst[label] == best]
        if len(leaders) > 1:
            return max(leaders, key=self.predict_proba_one(x).__getitem__)
        return next(iter(leaders), None)

    def predict_proba_one(self, x: Event, **kwargs: Any) -> dict[Any, float]:
        """The pairs' probabilities, coupled by the rule of Price et al. (1994)."""
        x, known = self._read(x), self._classes.known
        odds_against = np.ones(len(known))
        for a, b in itertools.combinations(range(len(known)), 2):
            p = self._pairs.get((a, b), self._alone[a]).predict_proba_one(x)
            odds_against[a] += p.get(False, 0.5) / p.get(True, 0.5)
            odds_against[b] += p.get(True, 0.5) / p.get(False, 0.5)
        shares = (1 / odds_against / np.sum(1 / odds_against)).tolist()
        return {label: shares[number] for label, number in known.items()}

    def _read(self, x: Event) -> Event:
        """Check an event, and write all its categories as text.

        A copy that first met a number among a feature's categories would take it for numeric.
        """
        self._schema.read(x)
        nominal = (f.name for f in self._schema.features if isinstance(f, Nominal))
        codes = [n for n in nominal if not (is_missing(x.get(n)) or is_text(plain(x[n])))]
        return {**x, **{name: _spelled(plain(x[name])) for name in codes}} if codes else x

    def _meet(self, y: Any) -> int:
        number = self._classes.add(y)
        for earlier, alone in enumerate(self._alone):
            self._pairs[earlier, number] = copy.deepcopy(alone)
        self._alone.append(self.model.clone())
        return number

    def _teach(self, x: Event, number: int, w: float) -> None:
        self._alone[number].learn_one(x, True, w=w)
        for other in range(len(self._alone)):
            if other != number:
                self._pairs[min(number, other), max(number, other)].learn_one(
                    x, number < other, w=w
                )

    def _compare(self, x: Event, pairs: list[tuple[Any, Any]]) -> list[Quadruple]:
        x, number = self._read(x), self._classes.known
        return [self._duel(x, number[a], number[b]) for a, b in pairs]

    def _duel(self, x: Event, a: int, b: int) -> Quadruple:
        """Class number `a` against `b`. The later of them may be one that has not been met."""
        if a > b:
            return opposite(self._duel(x, b, a))
        if a >= len(self._alone):
            return IGNORANCE
        return self._pairs.get((a, b), self._alone[a]).predict_quadruple_one(x, True)

    def _check_room(self, labels: list[Any]) -> None:
        met = list(dict.fromkeys([*self._classes.labels, *labels]))
        if len(met) > MAX_CLASSES:
            raise ValueError(
                f"the label {show(met[MAX_CLASSES])} is past Pairwise's limit of {MAX_CLASSES} "
                "classes, as it keeps a model for each pair; a tree takes more"
            )

    def _check_frame(self, frame: Frame, labels: list[Any]) -> None:
        super()._check_frame(frame, labels)
        self._check_room(labels)
        frame.check(self._schema)

    def _export(self) -> dict[str, Any]:
        return {
            "schema": self._schema.export(),
            "classes": self._classes.labels,
            "alone": self._alone,
            "warned": self._warned,
            "pairs": [[a, b, model] for (a, b), model in self._pairs.items()],
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._schema.restore(state["schema"])
        self._classes = Classes(state["classes"])
        self._alone, self._warned = list(state["alone"]), list(state["warned"])
        self._pairs = {(a, b): model for a, b, model in state["pairs"]}


def _spelled(code: Any) -> str:
    """One text for equal codes, such as 1 and 1.0, that no real category would have."""
    if is_number(code):
        code = int(code) if code == int(code) else float(code)
    return f"\0{code!r}"


def _against_rest(duels: list[Quadruple]) -> Quadruple:
    plus = min(q.positive_plausibility for q in duels)
    minus = max(q.negative_plausibility for q in duels)
    return Quadruple(*split(min(plus, 1.0), min(minus, 1.0)))
