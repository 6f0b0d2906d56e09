"""The estimator."""

import functools
import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from online_poss._jit import Floats, bind
from online_poss._options import check_number
from online_poss.base.classifier import Classifier
from online_poss.features.classes import PREDICTED, Classes
from online_poss.features.frames import Frame
from online_poss.features.notices import FeatureWarning, warn
from online_poss.features.schema import MIB, Schema, feature_names
from online_poss.features.values import Event, show, sort_key
from online_poss.possibility.quadruple import IGNORANCE, Quadruple, as_quadruple, likelihood_cut
from online_poss.sparse import gaussians
from online_poss.sparse.gaussians import CENTRE, COLUMNS, COUNT, DEVIATION, LAST, PRESENCE, SLOPE
from online_poss.sparse.vocabulary import Vocabulary, split_key

_SAVED = {
    "count": COUNT,
    "last": LAST,
    "centre": CENTRE,
    "deviation": DEVIATION,
    "presence_mean": PRESENCE,
    "presence_precision": PRESENCE + 1,
    "slope_mean": SLOPE,
    "slope_precision": SLOPE + 1,
}


class SparseLogisticRegression(Classifier, model_name="sparse"):
    """Binary logistic regression for words and other wide input, where an absent key is zero.

    An event costs in proportion to the keys that it has. No rows are kept: each coefficient is an
    independent Gaussian, so the quadruple is an approximation, and models cannot be merged. A key
    that it has never seen raises epistemic uncertainty. Strings are categories, and numbers need no
    scaling. None and NaN count as absent.

    Parameters
    ----------
    l2
        The precision of a Gaussian prior on each coefficient.
    half_life
        An event's weight halves every so many events. The prior does not fade.
    max_size
        The memory limit in MiB; 100 holds about 340,000 words. At the limit it forgets the keys
        that are rarest for their age, which are then unknown again.
    nominal_attributes
        The features whose numbers are codes for categories.

    Examples
    --------
    >>> from river import feature_extraction
    >>> model = feature_extraction.BagOfWords() | SparseLogisticRegression()
    >>> for text, spam in [("win a prize", True), ("lunch at noon", False)] * 20:
    ...     model.learn_one(text, spam)
    >>> model.predict_one("claim your prize")
    True

    References
    ----------
    T. Graepel, J. Quiñonero Candela, T. Borchert and R. Herbrich, "Web-scale Bayesian click-through
    rate prediction for sponsored search advertising in Microsoft's Bing search engine", ICML, 2010.

    D. MacKay, "The evidence framework applied to classification networks", Neural Computation,
    1992.
    """

    def __init__(
        self,
        *,
        l2: float = 1.0,
        half_life: float | None = None,
        max_size: float = 100.0,
        nominal_attributes: Iterable[Hashable] | None = None,
    ) -> None:
        check_number("l2", l2, "[1e-6, 1e12]")
        check_number("half_life", half_life, "(0, inf)", optional=True)
        check_number("max_size", max_size, "(0, inf)")
        self.l2 = l2
        self.half_life = half_life
        self.max_size = max_size
        self.nominal_attributes = feature_names(nominal_attributes)
        self._classes = Classes(binary=True)
        self._vocabulary = Vocabulary(self.nominal_attributes)
        decay = 0.5 ** (1.0 / float(half_life)) if half_life else 1.0
        self._fit = _Fit(gaussians.Model(np.zeros((1, COLUMNS)), float(l2), decay))

    def _learn(self, x: Event, y: Any, w: float) -> None:
        # A key whose row is still empty is as good as unknown, so making rows needs no guard.
        vocabulary = self._vocabulary
        number, (numbers, packed) = self._classes.find(y), vocabulary.read(x)
        if not w:
            return
        if vocabulary.nbytes > self.max_size * MIB:
            with self._changing():
                self._evict()
            packed = vocabulary.pack(numbers)
        if new := vocabulary.new_keys(numbers):
            if (needed := len(vocabulary.rows) + len(new) + 1) > len(self._fit.table):
                self._fit = self._fit.holding(self._fit.table, needed + needed // 2)
            for key in new:
                vocabulary.add(key)
            packed = vocabulary.pack(numbers)
        learn = self._fit.learn
        if number is None:
            with self._changing():
                learn(packed, self._classes.add(y), w)
        else:
            learn(packed, number, w)
        for concern in vocabulary.watch(numbers, w):
            warn(FeatureWarning(concern))

    def _predict(self, x: Event) -> Any:
        probabilities = self._proba(x)
        return max(self._classes.known, key=probabilities.__getitem__, default=None)

    def _proba(self, x: Event) -> dict[Any, float]:
        mean, variance = self._fit.logit(self._pack(x))
        known = self._classes.known
        if len(known) < 2:
            return dict.fromkeys(known, 1.0) or {False: 0.5, True: 0.5}
        both = gaussians.probabilities(mean, variance)
        return {label: both[number] for label, number in known.items()}

    def _quadruple(self, x: Event, label: Hashable, threshold: float) -> Quadruple:
        mean, variance, novelty = self._fit.doubted_logit(self._pack(x))
        if not self._classes.labels:
            return IGNORANCE
        margin = self._toward(label, mean) - math.log(threshold / (1.0 - threshold))
        return as_quadruple(gaussians.parts(margin, variance, novelty))

    def _interval(self, x: Event, label: Hashable, level: float) -> tuple[float, float]:
        mean, variance, novelty = self._fit.doubted_logit(self._pack(x))
        cut = likelihood_cut(level)
        if not self._classes.labels or novelty >= cut:
            return 0.0, 1.0
        mean, reach = self._toward(label, mean), math.sqrt(-2.0 * math.log(cut) * variance)
        return gaussians.sigmoid(mean - reach), gaussians.sigmoid(mean + reach)

    def _unfamiliar(self, x: Event) -> dict[Hashable, str]:
        found, table = {}, self._fit.table
        for key, value in self._vocabulary.read(x)[0].items():
            row, (name, category) = int(self._vocabulary.rows.get(key, 0)), split_key(key)
            if not value:
                continue
            if not row or not table[row, COUNT]:
                is_known = category is not None and name in self._vocabulary.nominal
                found[name] = f"{show(category)} is a new category" if is_known else "a new feature"
            elif self._fit.excess_of(row, value):
                side = "above" if value > table[row, CENTRE] else "below"
                found[name] = f"{value:.10g} is far {side} the usual {table[row, CENTRE]:.6g}"
        return {name: found[name] for name in sorted(found, key=sort_key)}

    def _pack(self, x: Event) -> bytes:
        return self._vocabulary.read(x)[1]

    def _toward(self, label: Hashable, logit: float) -> float:
        """The logit of `label`, from that of the class that came second."""
        number = self._classes.subject(label)
        return abs(logit) if number == PREDICTED else logit if number else -logit

    def _evict(self) -> None:
        """Forget keys until about a quarter of the memory is free."""
        keys = list(self._vocabulary.rows)
        table = self._fit.table[: len(keys) + 1]
        worth = table[1:, COUNT] / (table[0, LAST] - table[1:, LAST] + 1.0)
        share = 0.75 * self.max_size * MIB / self._vocabulary.nbytes
        kept = np.sort(np.argsort(-worth, kind="stable")[: int(share * len(keys))])
        self._vocabulary.keep(map(keys.__getitem__, kept.tolist()))
        self._fit = self._fit.holding(table[np.append(0, kept + 1)], len(table))

    def _check_frame(self, frame: Frame, labels: list[Any]) -> None:
        super()._check_frame(frame, labels)
        frame.check(Schema(self._vocabulary.nominal))
        for x in frame.events():
            self._vocabulary.read(x)

    def _export(self) -> dict[str, Any]:
        table = self._fit.table[: len(self._vocabulary.rows) + 1]
        return {
            "classes": self._classes.labels,
            "vocabulary": self._vocabulary.export(),
            "table": {name: table[:, column] for name, column in _SAVED.items()},
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._classes = Classes(state["classes"], binary=True)
        self._vocabulary.restore(state["vocabulary"])
        table = np.empty((len(self._vocabulary.rows) + 1, COLUMNS))
        for name, column in _SAVED.items():
            table[:, column] = state["table"][name]
        self._fit = self._fit.holding(table, len(table))


def nominal_names(model: SparseLogisticRegression) -> Iterable[Hashable]:
    """Return the names of the features whose values a model takes for categories."""
    return model._vocabulary.nominal


class _Fit:
    """A table with the kernels that are bound to it, so that one assignment replaces them all."""

    def __init__(self, model: gaussians.Model) -> None:
        self._model, self.table = model, model.table

    def holding(self, rows: Floats, capacity: int) -> "_Fit":
        """A fit with the same options, these rows, and room for more."""
        table = np.zeros((capacity, COLUMNS))
        table[: len(rows)] = rows
        return _Fit(self._model._replace(table=table))

    @functools.cached_property
    def learn(self) -> Callable[..., None]:
        return bind(gaussians.learn, self._model)

    @functools.cached_property
    def logit(self) -> Callable[..., tuple[float, float]]:
        return bind(gaussians.logit, self._model)

    @functools.cached_property
    def doubted_logit(self) -> Callable[..., tuple[float, float, float]]:
        return bind(gaussians.doubted_logit, self._model)

    @functools.cached_property
    def excess_of(self) -> Callable[..., float]:
        return bind(gaussians.excess_of, self._model)
