"""The estimator of logistic regression."""

import abc
import math
from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np

from online_poss._jit import Floats
from online_poss._options import check_choice, check_flag, check_integer, check_number
from online_poss.base.classifier import classes_of
from online_poss.base.guard import locked
from online_poss.base.rows import RowClassifier
from online_poss.features.classes import PREDICTED
from online_poss.features.frames import Frame
from online_poss.features.notices import FeatureWarning, warn
from online_poss.features.schema import Row, Schema, feature_names
from online_poss.features.values import Event, show
from online_poss.linear import laplace, updates
from online_poss.linear.coefficients import Coefficient, Coefficients, as_dataframe
from online_poss.linear.laplace import FIRST, SECOND, UNSURE
from online_poss.linear.posterior import sigmoid
from online_poss.linear.queries import Queries
from online_poss.linear.state import FitState
from online_poss.linear.updates import DONE, NEEDS_COLUMNS, NEEDS_REFIT, NEEDS_WARNING
from online_poss.linear.width import too_wide
from online_poss.possibility.quadruple import Parts, likelihood_cut


class BaseLogistic(RowClassifier):
    """What the linear and the additive logistic model share: all but their kinds of column."""

    _searches = False  # whether plausibilities come from CMA-ES
    seed: int | None  # of that search

    def __init__(
        self,
        l2: float,
        tol: float,
        half_life: float | None,
        max_size: float,
        nominal_attributes: Iterable[Hashable] | None,
        extrapolate: bool,
    ) -> None:
        check_number("l2", l2, "[0, 1e12]")
        check_number("tol", tol, "[0, 1)")
        check_number("half_life", half_life, "(0, inf)", optional=True)
        check_number("max_size", max_size, "(0, inf)")
        self.l2 = l2
        self.tol = tol
        self.half_life = half_life
        self.max_size = max_size
        self.nominal_attributes = feature_names(nominal_attributes)
        self.extrapolate = extrapolate
        half_life = half_life and float(half_life)
        super().__init__(Schema(self.nominal_attributes, max_size, half_life), binary=True)
        self._self_contained = True
        self._state = self._new_state(float(l2), float(tol), half_life, float(max_size))
        self._revision = self._schema.revision
        self._queries: Queries | None = None
        self._overflowed = self._too_wide = False

    @abc.abstractmethod
    def _new_state(self, l2: float, tol: float, half_life: float | None, size: float) -> FitState:
        """Return the state of a model that has learned nothing."""

    @property
    def extrapolate(self) -> bool:
        """Whether the fit is trusted far outside what it has seen."""
        return self._extrapolate

    @extrapolate.setter
    def extrapolate(self, value: bool) -> None:
        check_flag("extrapolate", value)
        self._extrapolate = bool(value)

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"extrapolate"}

    def to_dataframe(self, level: float = 0.95) -> Any:
        """Return the odds ratios of True, or of the label that sorts last, as a pandas frame.

        A number's is for a step of 1, and a missing number's is against its mean. A category's is
        against its feature's first row, which is the commonest. `lower` and `upper` bound the odds
        ratio by its profile likelihood. `attrs` names the `label` and each feature's `reference`.
        """
        return as_dataframe(*odds_ratios(self, level))

    @locked
    def debug_one(self, x: Event, decimals: int = 3) -> str:
        """Show how far each feature moves the event's log-odds from a baseline's and the answer."""
        label, packed = explained_label(self), self._schema.read(x)
        (low, high), q = self._interval(x, label, 0.95), self.predict_quadruple_one(x, label)
        terms = self._coefficients().explain(x, self._state.expand(packed)[0], decimals)
        return "\n".join(
            [
                f"Log-odds of {show(label)}",
                terms,
                f"Probability: {self._proba(x)[label]:.{decimals}f}, "
                f"95% interval {low:.{decimals}f} to {high:.{decimals}f}",
                "Quadruple: " + ", ".join(f"{n} {v:.{decimals}f}" for n, v in q._asdict().items()),
                *(f"Unfamiliar: {name}: {reason}" for name, reason in self._unfamiliar(x).items()),
            ]
        )

    def merge(self, other: Self) -> None:
        """Take in what another model has learned, rows and all, in place."""
        other = self._check_mergeable(other)
        with self._lock, self._changing():
            self._classes.check(other._classes.labels)
            self._schema.merge(other._schema, np.empty((0, len(other._schema.features))))
            numbers = [self._classes.add(label) for label in other._classes.labels]
            self._queries, self._revision = None, self._schema.revision
            if numbers:
                self._warn_of_width(self._state.merge(other._state, flipped=numbers[0] == 1))

    def _make_room(self, row: Row) -> None:
        self._follow_schema(np.frombuffer(row))

    def _update(self, row: Row, number: int, w: float) -> None:
        self._queries = None
        if (need := self._state.learn(row, number, w)) != DONE:
            with self._changing():
                self._finish(need, row, number, w)

    def _finish(self, need: int, packed: bytes, label: int, w: float) -> None:
        """Do what the kernel asks for, until it has learned the row."""
        while need != DONE:
            if need == NEEDS_REFIT:
                self._state.refit()
                return
            if need == NEEDS_WARNING:
                self._schema.ranges.warn_of(packed)
            elif need == NEEDS_COLUMNS:
                self._warn_of_width(self._state.make_columns(np.frombuffer(packed)))
            else:
                self._state.make_room()
            need = self._state.learn(packed, label, w)

    def _follow_schema(self, values: Floats) -> None:
        if self._schema.revision != self._revision:
            self._revision = self._schema.revision
            self._warn_of_width(self._state.make_columns(values))

    def _catch_up(self) -> None:
        fit = self._state.fit
        if updates.is_stale(fit.status[0], len(fit.theta)):
            with self._changing():
                self._queries = None
                self._state.refit()

    def _warn_of_width(self, refused: list[Hashable]) -> None:
        advice = "for words and other wide input, use SparseLogisticRegression"
        if not self._too_wide and (reason := too_wide(self._schema)):
            self._too_wide = True
            warn(FeatureWarning(f"{reason}; {advice}"))
        if refused and not self._overflowed:
            self._overflowed = True
            warn(
                f"feature {show(refused[0])} needs a column past the limit that max_size sets, "
                f"{self._state.max_columns:,}; later new features and categories stay unknown"
                + ("" if self._too_wide else f"; {advice}")
            )

    def _parts(self, row: Row, number: int, threshold: float) -> Parts:
        boundary = 0.0
        if threshold != 0.5:
            number = self._leader(row) if number == PREDICTED else number
            boundary = _boundary(threshold, number)
        parts = self._state.parts(row, number, boundary, self._extrapolate, 1.0)
        if parts[0] == UNSURE or self._searches:
            return self._slow_parts(row, number, boundary, self._extrapolate)
        return parts

    def _slow_parts(self, packed: bytes, about: int, boundary: float, trust: bool) -> Parts:
        """Return the parts of a row for which the quadratic profile alone will not do."""
        if self._searches:
            pair = self._ask().searched_plausibilities(packed, boundary, self.seed)
        elif parts := self._ask().sampled_parts(packed, about, boundary, trust):
            return parts
        else:
            pair = self._ask().plausibilities(packed, boundary)
        return laplace.orient(*pair, 0.0 if trust else self._schema.ranges.novelty(packed), about)

    def _bounds(self, row: Row, number: int, cut: float) -> tuple[float, float]:
        low, high = self._ask().logit_interval(row, deviations(cut))
        if number == FIRST:
            low, high = -high, -low
        return sigmoid(low)[0], sigmoid(high)[0]

    def _leader(self, row: Row) -> int:
        first, second = self._classes.known.values()
        positive, negative, _, _ = self._state.parts(row, first, 0.0, True, 1.0)
        if positive == UNSURE or self._searches:
            positive, negative, _, _ = self._slow_parts(row, first, 0.0, True)
        if positive == negative:
            return super()._leader(row)
        return first if positive else second

    def _probabilities(self, row: Row) -> tuple[float, float]:
        if self.tol:
            return self._state.bound(laplace.probabilities_one)(row)
        return self._ask().probabilities(row)

    def _ask(self) -> Queries:
        if self._queries is None:
            self._queries = Queries(self._state)
        return self._queries

    def _coefficients(self, label: Hashable = None) -> Coefficients:
        return Coefficients(self._state.design, self._ask(), self._sign(label))

    def _sign(self, label: Hashable) -> float:
        """Return 1 if the fit's log-odds are those of this label, and −1 if of the other."""
        label = explained_label(self) if label is None else label
        return 1.0 if self._classes.subject(label) == SECOND else -1.0

    def _learn_frame(self, frame: Frame, labels: list[Any], weights: Floats) -> None:
        numbers, state, self._queries = self._classes.add_all(labels), self._state, None
        for start, rows in frame.learn(self._schema, weights):
            self._follow_schema(rows[0])
            i, block = 0, (rows, numbers[start:], weights[start:])
            while i < len(rows):
                i, need = updates.learn_rows(*block, i, state.fit, state.store)
                if need != DONE:
                    self._finish(need, rows[i].tobytes(), numbers[start + i], weights[start + i])
                    i += 1

    def _predict_frame(self, frame: Frame) -> list[Any]:
        known = self._classes.known
        if len(known) < 2:
            return super()._predict_frame(frame)
        first, second = known
        parts = self._parts_many(frame.read(self._schema), known[first], 0.0, True)
        labels = np.fromiter((first, second), object, 2)
        predictions = labels[(parts[:, 0] == 0).astype(int)].tolist()
        ties = np.flatnonzero(parts[:, 0] == parts[:, 1])
        for i, label in zip(ties, super()._predict_frame(frame[ties]), strict=True):
            predictions[i] = label
        return predictions

    def _proba_frame(self, frame: Frame) -> Floats:
        if len(self._classes.known) < 2 or not self.tol:
            return super()._proba_frame(frame)
        by_number = laplace.probabilities_many(frame.read(self._schema), self._state.fit)
        return by_number[:, list(self._classes.known.values())]

    def _quadruple_frame(self, frame: Frame, label: Hashable, threshold: float) -> Floats:
        about = self._classes.subject(label)
        if not self._classes.labels or (about == PREDICTED and threshold != 0.5):
            return super()._quadruple_frame(frame, label, threshold)
        rows, boundary = frame.read(self._schema), _boundary(threshold, about)
        return self._parts_many(rows, about, boundary, self._extrapolate)

    def _parts_many(self, rows: Floats, about: int, boundary: float, trust: bool) -> Floats:
        parts = laplace.parts_many(rows, self._state.fit, about, boundary, trust)
        for i in np.flatnonzero((parts[:, 0] == UNSURE) | self._searches):
            parts[i] = self._slow_parts(rows[i].tobytes(), about, boundary, trust)
        return parts

    def _export(self) -> dict[str, Any]:
        return super()._export() | {
            "evidence": self._state.export(),
            "overflowed": self._overflowed,
            "too_wide": self._too_wide,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._state.restore(state["evidence"])
        self._revision = self._schema.revision
        self._overflowed, self._too_wide = state["overflowed"], state["too_wide"]
        if state["schema"]["ranges"] is None:  # format 1 had none
            self._state.rebuild_ranges()


class LogisticRegression(BaseLogistic, model_name="logistic"):
    """Binary logistic regression whose quadruple comes from the profile likelihood.

    It keeps the distinct rows that it has learned, and refits them from the last coefficients.
    Give it raw features: it needs no scaler, encoder or imputer, and a running scaler harms it.

    Parameters
    ----------
    l2
        The precision of a Gaussian prior on the coefficients of the standardised numbers and of the
        indicators. 0 gives the plain likelihood.
    tol
        While the rows fit in memory, plausibilities and intervals are within `tol` of exact on 99%
        of events. The worst error measured is under 5·`tol`. 0 is exact to 1e-6.
    solver
        "newton", or "cma" for the original method: a CMA-ES search at each query, far slower.
    half_life
        An event's weight halves every so many events. The prior does not fade.
    max_size
        The memory limit in MiB. Past it rows are folded into a quadratic term.
    nominal_attributes
        The features whose numbers are codes for categories.
    extrapolate
        Whether to trust the fit far outside the range of the values that it has learned. If not,
        such a value raises epistemic uncertainty. It can be changed on a learned model.
    seed
        For `solver="cma"`; nothing else is random.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> evaluate.progressive_val_score(datasets.Phishing(), LogisticRegression(), metrics.F1())
    F1: 88.47%

    References
    ----------
    R. Senge et al., "Reliable classification: learning classifiers that distinguish aleatoric and
    epistemic uncertainty", Information Sciences, 2014.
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
        extrapolate: bool = False,
        seed: int | None = None,
    ) -> None:
        super().__init__(l2, tol, half_life, max_size, nominal_attributes, extrapolate)
        check_choice("solver", solver, ("newton", "cma"))
        check_integer("seed", seed, 0, optional=True)
        self.solver, self._searches = solver, solver == "cma"
        self.seed = seed

    @property
    @locked
    def weights(self) -> dict[Hashable, float]:
        """What each term adds to the log-odds of True, or of the label that sorts last.

        A number's weight is for each of its own units, under its name. A category's is under
        `(name, category)`, and is 0 for the commonest. `(name, None)` stands in for a gap.
        """
        return self._coefficients().weights()

    @property
    @locked
    def intercept(self) -> float:
        """The log-odds to which the `weights` add."""
        return self._coefficients().intercept()

    def _new_state(self, l2: float, tol: float, half_life: float | None, size: float) -> FitState:
        return FitState(self._schema, l2, tol, half_life, size)


def explained_label(model: BaseLogistic) -> Hashable:
    """Return the label whose odds are shown by default: True, or else the one that sorts last."""
    return [True, *classes_of(model).known][-1]


@locked
def odds_ratios(
    model: BaseLogistic, level: float = 0.95, label: Hashable = None
) -> tuple[Hashable, list[Coefficient]]:
    """Return the label that the odds are of, and the rows of `to_dataframe`, without pandas."""
    check_number("level", level, "(0, 1)")
    label = explained_label(model) if label is None else label
    return label, list(model._coefficients(label).table(deviations(likelihood_cut(level))))


def _boundary(threshold: float, about: int) -> float:
    """Return the second class's logit where class `about` has the probability `threshold`."""
    logit = math.log(threshold / (1.0 - threshold))
    return -logit if about == FIRST else logit


def deviations(cut: float) -> float:
    """Return the z at which a Gaussian likelihood, exp(−z²/2), has fallen to `cut`."""
    return math.sqrt(abs(2.0 * math.log(cut)))
