"""The estimator."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from online_poss._jit import Floats, direct
from online_poss._options import check_choice, check_integer, check_number
from online_poss.base.classifier import Classifier
from online_poss.features.classes import Classes
from online_poss.features.frames import Frame
from online_poss.features.schema import Schema, feature_names
from online_poss.features.values import Event, read_weight, show, warn
from online_poss.linear import shortcuts, updates
from online_poss.linear.evidence import Evidence
from online_poss.linear.posterior import chances
from online_poss.linear.queries import Queries
from online_poss.linear.shortcuts import FIRST, PREDICTED, SECOND, UNSURE, orient
from online_poss.linear.updates import DONE, NEEDS_COLUMNS, NEEDS_REFIT
from online_poss.possibility.quadruple import IGNORANCE, Parts, Quadruple

_SUREST_LOGIT = 36.0  # past this a probability would round to 1

_learn = direct(updates.learn)
_learn_rows = direct(updates.learn_rows)
_quick_parts = direct(shortcuts.quick_parts, Quadruple)
_quick_parts_many = direct(shortcuts.quick_parts_many)
_quick_logit = direct(shortcuts.quick_logit)
_quick_logit_many = direct(shortcuts.quick_logit_many)


class LogisticRegression(Classifier):
    """Binary logistic regression whose quadruple comes from the profile likelihood.

    It keeps the distinct rows that it has learned, and refits them from the last coefficients.
    Give it raw features: it needs no scaler, encoder or imputer, and a running scaler harms it.

    Parameters
    ----------
    l2
        The precision of a Gaussian prior on the coefficients of the standardised numbers and of the
        indicators. 0 gives the plain likelihood.
    tol
        While the rows fit in memory, both plausibilities are within `tol` of exact on 99% of
        events, and within 5·`tol` on all. 0 is exact to 1e-6.
    solver
        "newton", or "cma" for the original method: a CMA-ES search at each query, far slower.
    half_life
        An event's weight halves every so many events. The prior does not fade.
    max_size
        The memory limit in MiB. Past it the oldest rows are folded into a quadratic term.
    nominal_attributes
        The features whose numbers are codes for categories.
    seed
        For `solver="cma"`; nothing else is random.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> evaluate.progressive_val_score(datasets.Phishing(), LogisticRegression(), metrics.F1())
    F1: 88.47%
    """

    def __init__(
        self,
        *,
        l2: float = 1.0,
        tol: float = 0.005,
        solver: str = "newton",
        half_life: float | None = None,
        max_size: float = 100.0,
        nominal_attributes: Iterable[Hashable] | None = None,
        seed: int | None = None,
    ) -> None:
        check_number("l2", l2, "[0, 1e12]")
        check_number("tol", tol, "[0, 1)")
        check_choice("solver", solver, ("newton", "cma"))
        check_number("half_life", half_life, "(0, inf)", optional=True)
        check_number("max_size", max_size, "(0, inf)")
        check_integer("seed", seed, 0, optional=True)
        self.l2 = l2
        self.tol = tol
        self.solver = solver
        self.half_life = half_life
        self.max_size = max_size
        self.nominal_attributes = feature_names(nominal_attributes)
        self.seed = seed
        self._classes = Classes(binary=True)
        self._schema = Schema(self.nominal_attributes, max_size)
        self._evidence = Evidence(
            self._schema, float(l2), float(tol), half_life and float(half_life), float(max_size)
        )
        self._revision = self._schema.revision
        self._queries: Queries | None = None
        self._overflowed = False

    def learn_one(self, x: Event, y: Any, *, w: float = 1.0) -> None:
        w, label, schema = read_weight(w), self._classes.find(y), self._schema
        if not w:
            schema.read(x)
            return
        packed = schema.learn(x, w)
        if label is None:
            label = self._classes.add(y)
        evidence, self._queries = self._evidence, None
        if schema.revision != self._revision:
            self._serve(NEEDS_COLUMNS, np.frombuffer(packed))
        while (need := _learn(packed, label, w, evidence.fit, evidence.store)) != DONE:
            if self._serve(need, np.frombuffer(packed)):
                break

    def predict_quadruple_one(self, x: Event, label: Hashable = None) -> Quadruple:
        packed = self._schema.read(x)
        if not self._classes.labels:
            return IGNORANCE
        about = self._about(label)
        quadruple = _quick_parts(packed, about, self._evidence.fit)
        if quadruple.positive == UNSURE or self.solver == "cma":
            return Quadruple(*self._slow_parts(packed, about))
        return quadruple

    def predict_one(self, x: Event, **kwargs: Any) -> Any:
        known = self._classes.known
        if len(known) < 2:
            self._schema.read(x)
            return next(iter(known), None)
        first, second = known
        q = self.predict_quadruple_one(x, first)
        if q.positive == q.negative:
            probabilities = self.predict_proba_one(x)
            return max(probabilities, key=probabilities.__getitem__)
        return first if q.positive else second

    def predict_proba_one(self, x: Event, **kwargs: Any) -> dict[Any, float]:
        packed = self._schema.read(x)
        known = self._classes.known
        if len(known) < 2:
            return dict.fromkeys(known, 1.0) or {False: 0.5, True: 0.5}
        fit = self._evidence.fit
        logit = _quick_logit(packed, fit) if self.tol else self._ask().logit(packed)
        one, zero = chances(min(max(logit, -_SUREST_LOGIT), _SUREST_LOGIT))
        return {label: one if number else zero for label, number in known.items()}

    def merge(self, other: "LogisticRegression") -> None:
        """Take in what another model has learned, rows and all, in place."""
        self._check_mergeable(other)
        self._classes.check(other._classes.labels)
        self._schema.absorb(other._schema, np.empty((0, len(other._schema.features))))
        numbers = [self._classes.add(label) for label in other._classes.labels]
        self._queries, self._revision = None, self._schema.revision
        if numbers:
            self._warn_of(self._evidence.merge(other._evidence, flipped=numbers[0] == 1))

    def _about(self, label: Hashable) -> int:
        """The class that a quadruple for `label` is about, as the kernels name it."""
        classes = self._classes
        if label is None:
            label = classes.default
            if label is None:
                return PREDICTED if len(classes.labels) == 2 else FIRST
        number = classes.known.get(label)
        if number is None and len(classes) == 2:
            raise ValueError(
                f"the label {show(label)} is neither {' nor '.join(map(show, classes.known))}"
            )
        return SECOND if number is None else number

    def _ask(self) -> Queries:
        if self._queries is None:
            self._queries = Queries(self._evidence)
        return self._queries

    def _slow_parts(self, packed: bytes, about: int) -> Parts:
        if self.solver == "cma":
            return orient(*self._ask().searched_plausibilities(packed, self.seed), about)
        return orient(*self._ask().plausibilities(packed), about)

    def _serve(self, need: int, values: Floats) -> bool:
        """Do what the kernel asks for; true if it has learned the row."""
        if need == NEEDS_REFIT:
            self._evidence.refit()
        elif need == NEEDS_COLUMNS:
            self._revision = self._schema.revision
            self._warn_of(self._evidence.make_columns(values))
        else:
            self._evidence.make_room()
        return need == NEEDS_REFIT

    def _warn_of(self, refused: list[Hashable]) -> None:
        if refused and not self._overflowed:
            self._overflowed = True
            warn(
                f"feature {show(refused[0])} needs a column past the limit that max_size sets, "
                f"{self._evidence.max_columns:,}; later new features and categories stay unknown"
            )

    def _check_frame(self, frame: Frame, labels: list[Any]) -> None:
        super()._check_frame(frame, labels)
        frame.check(self._schema)

    def _learn_frame(self, frame: Frame, labels: list[Any], weights: Floats) -> None:
        numbers, evidence, self._queries = self._classes.add_all(labels), self._evidence, None
        for start, rows in frame.learn(self._schema, weights):
            if self._schema.revision != self._revision:
                self._serve(NEEDS_COLUMNS, rows[0])
            i, block = 0, (rows, numbers[start:], weights[start:])
            while i < len(rows):
                i, need = _learn_rows(*block, i, evidence.fit, evidence.store)
                if need != DONE:
                    i += self._serve(need, rows[i])

    def _predict_frame(self, frame: Frame) -> list[Any]:
        if len(self._classes.known) < 2:
            return super()._predict_frame(frame)
        first, second = self._classes.known
        parts = self._quadruple_frame(frame, first)
        labels = np.fromiter((first, second), object, 2)
        predictions = labels[(parts[:, 0] == 0).astype(int)].tolist()
        ties = np.flatnonzero(parts[:, 0] == parts[:, 1])
        for i, label in zip(ties, super()._predict_frame(frame[ties]), strict=True):
            predictions[i] = label
        return predictions

    def _proba_frame(self, frame: Frame) -> Floats:
        if len(self._classes.known) < 2 or not self.tol:
            return super()._proba_frame(frame)
        logits = _quick_logit_many(frame.read(self._schema), self._evidence.fit)
        signs = np.array([1.0 if number else -1.0 for number in self._classes.known.values()])
        return 1 / (1 + np.exp(-signs * logits[:, None].clip(-_SUREST_LOGIT, _SUREST_LOGIT)))

    def _quadruple_frame(self, frame: Frame, label: Hashable) -> Floats:
        if not self._classes.labels or self.solver == "cma":
            return super()._quadruple_frame(frame, label)
        rows, about = frame.read(self._schema), self._about(label)
        parts = _quick_parts_many(rows, about, self._evidence.fit)
        for i in np.flatnonzero(parts[:, 0] == UNSURE):
            parts[i] = self._slow_parts(rows[i].tobytes(), about)
        return parts

    def _export(self) -> dict[str, Any]:
        return {
            "schema": self._schema.export(),
            "classes": self._classes.labels,
            "evidence": self._evidence.export(),
            "overflowed": self._overflowed,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._schema.restore(state["schema"])
        self._classes = Classes(state["classes"], binary=True)
        self._evidence.restore(state["evidence"])
        self._revision, self._overflowed = self._schema.revision, state["overflowed"]
