"""Logistic regression for events with few keys out of very many."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from online_poss._jit import Floats, binder
from online_poss._options import check_number
from online_poss.base.classifier import Classifier
from online_poss.features.classes import Classes
from online_poss.features.frames import Frame
from online_poss.features.notices import FeatureWarning, warn
from online_poss.features.schema import MIB, Schema, feature_names
from online_poss.features.values import Event, show, sort_key
from online_poss.possibility.quadruple import (
    IGNORANCE,
    Parts,
    Quadruple,
    as_quadruple,
    likelihood_cut,
)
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
    "misfit_score": gaussians.MISFIT,
    "misfit_variance": gaussians.MISFIT + 1,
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
        self._set_table(np.zeros((1, COLUMNS)), capacity=1)

    def _set_table(self, rows: Floats, capacity: int) -> None:
        """Move to a new table that starts with these rows, and bind the kernels to it."""
        table = np.zeros((capacity, COLUMNS))
        table[: len(rows)] = rows
        decay = 0.5 ** (1.0 / float(self.half_life)) if self.half_life else 1.0
        self._table, self._kernel = table, binder(gaussians.Model(table, float(self.l2), decay))

    def _learn(self, x: Event, y: Any, w: float) -> None:
        # A key whose row is still empty is as good as unknown, so making rows needs no guard.
        vocabulary = self._vocabulary
        number, numbers = self._classes.find(y), vocabulary.read(x)
        if not w:
            return
        lab = vocabulary.lab
        notices = [] if numbers is x else lab.keep(lab.read(x, vocabulary.is_numeric)[1])
        if vocabulary.nbytes > self.max_size * MIB:
            with self._changing():
                self._evict()
        if (needed := len(vocabulary.rows) + len(numbers) + 1) > len(self._table):
            with self._changing():
                self._set_table(self._table, needed + needed // 2)
        packed = vocabulary.learn(numbers)
        if number is None:
            with self._changing():
                self._update(packed, self._classes.add(y), w)
        else:
            self._update(packed, number, w)
        for concern in notices + vocabulary.watch(numbers, w):
            warn(FeatureWarning(concern))

    def _predict(self, x: Event) -> Any:
        probabilities = self._proba(x)
        return max(self._classes.known, key=probabilities.__getitem__, default=None)

    def _proba(self, x: Event) -> dict[Any, float]:
        packed, known = self._pack(x), self._classes.known
        if len(known) < 2:
            return dict.fromkeys(known, 1.0) or {False: 0.5, True: 0.5}
        both = self._probabilities(packed)
        return {label: both[number] for label, number in known.items()}

    def _quadruple(self, x: Event, label: Hashable, threshold: float) -> Quadruple:
        packed, number = self._pack(x), self._classes.subject(label)
        if not self._classes.labels:
            return IGNORANCE
        return as_quadruple(self._parts(packed, number, threshold))

    def _interval(self, x: Event, label: Hashable, level: float) -> tuple[float, float]:
        packed, number = self._pack(x), self._classes.subject(label)
        if not self._classes.labels:
            return 0.0, 1.0
        return self._kernel(gaussians.interval)(packed, number, likelihood_cut(level))

    def _unfamiliar(self, x: Event) -> dict[Hashable, str]:
        found, table = {}, self._table
        for key, value in self._vocabulary.read(x).items():
            row, (name, category) = int(self._vocabulary.rows.get(key, 0)), split_key(key)
            if not value:
                continue
            if not row or not table[row, COUNT]:
                is_known = category is not None and name in self._vocabulary.nominal
                found[name] = f"{show(category)} is a new category" if is_known else "a new feature"
            elif self._kernel(gaussians.excess_of)(row, value):
                side = "above" if value > table[row, CENTRE] else "below"
                found[name] = f"{value:.10g} is far {side} the usual {table[row, CENTRE]:.6g}"
        return {name: found[name] for name in sorted(found, key=sort_key)}

    def _pack(self, x: Event) -> bytes:
        return self._vocabulary.pack(self._vocabulary.read(x))

    # The next five are as in `RowClassifier`, so that a `Shortcut` can call them.

    def _settled_row(self, x: Event) -> bytes | None:
        packed = self._pack(x)
        return None if self._vocabulary.has_new_keys else packed

    def _prefix_for(self, schema: Schema) -> bytes | None:
        rows = [*map(self._vocabulary.rows.get, schema.positions)]
        return None if schema.nominal or None in rows else np.array(rows).tobytes()

    def _update(self, packed: bytes, number: int, w: float) -> None:
        self._kernel(gaussians.learn)(packed, number, w)

    def _probabilities(self, packed: bytes) -> Sequence[float]:
        return self._kernel(gaussians.probabilities)(packed)

    def _parts(self, packed: bytes, number: int, threshold: float) -> Parts:
        return self._kernel(gaussians.parts)(packed, number, threshold)

    def _evict(self) -> None:
        """Forget keys until about a quarter of the memory is free."""
        keys = list(self._vocabulary.rows)
        table = self._table[: len(keys) + 1]
        worth = table[1:, COUNT] / (table[0, LAST] - table[1:, LAST] + 1.0)
        share = 0.75 * self.max_size * MIB / self._vocabulary.nbytes
        kept = np.sort(np.argsort(-worth, kind="stable")[: int(share * len(keys))])
        self._vocabulary.keep(map(keys.__getitem__, kept.tolist()))
        self._set_table(table[np.append(0, kept + 1)], len(table))

    def _check_frame(self, frame: Frame, labels: list[Any]) -> None:
        super()._check_frame(frame, labels)
        frame.check(Schema(self._vocabulary.nominal))
        for x in frame.events():
            self._vocabulary.read(x)

    def _export(self) -> dict[str, Any]:
        table = self._table[: len(self._vocabulary.rows) + 1]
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
        self._set_table(table, len(table))


def nominal_names(model: SparseLogisticRegression) -> Iterable[Hashable]:
    """Return the names of the features whose values a model takes for categories."""
    return model._vocabulary.nominal
