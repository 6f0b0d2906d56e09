"""The Π-tree for numbers."""

import dataclasses
import functools
import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
from river import base

from online_poss._jit import Floats
from online_poss._options import check_number
from online_poss.base.guard import locked
from online_poss.features.classes import LabelError
from online_poss.features.frames import Frame
from online_poss.features.values import Event, is_missing, is_number, plain, show
from online_poss.possibility.gaussian import Mood
from online_poss.possibility.quadruple import Quadruple, as_quadruple
from online_poss.tree import estimates
from online_poss.tree.inspection import SingleTree
from online_poss.tree.number_criterion import COUNT, MEAN, SQUARES, Moments

_MAX_TARGET = 1e75  # so that no weighted sum of squares overflows
_UNBOUNDED = 0.05  # from this floor on, even the 95% interval is endless


@dataclasses.dataclass(frozen=True)
class LeafDistribution(Mood):
    """What a tree knows of the target: a `Mood` distribution whose cuts are River's intervals.

    Attributes
    ----------
    plateau
        How far the flat top is widened on each side, to cover other leaves that may hold the event.
    floor
        How possible any value at all is.
    """

    plateau: float = 0.0
    floor: float = 0.0

    def cut(self, alpha: float) -> Any:
        """Return the `river.conf.Interval` where π ≥ α, so `cut(0.1)` is the 90% interval."""
        from river import conf  # slow to import

        return conf.Interval(*super().cut(alpha))

    @property
    def entropy(self) -> float:
        """The expected log loss, in the units of the target."""
        if self.floor >= _UNBOUNDED:
            return math.inf
        return super().entropy + 2.0 * math.log(2.0) * self.plateau

    @property
    def _floor(self) -> float:
        return self.floor

    @functools.cached_property
    def _shape(self) -> tuple[float, float]:
        scale, core = super()._shape
        if self.plateau == math.inf:
            return math.inf, 0.0
        return scale, core + (self.plateau / scale if scale else 0.0)


class PiTreeRegressor(SingleTree, base.MiniBatchRegressor, model_name="regression-tree"):
    """A regression tree whose leaves are possibility distributions.

    A leaf's distribution covers every Gaussian that its targets leave plausible, so its intervals
    are wide while it has seen few. A split must lower the entropy of that distribution.

    Parameters
    ----------
    gamma
        The risk that a leaf's confidence region misses the true Gaussian. Lower gives wider
        intervals and a smaller tree. The default looks bold, but the cuts cover the region's
        worst case, and so still hold more than they promise.
    significance, revisit, ranking, max_depth, max_size, nominal_attributes, extrapolate
        As in `PiTreeClassifier`.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> friedman = datasets.synth.Friedman(seed=1).take(5000)
    >>> tree = PiTreeRegressor()
    >>> evaluate.progressive_val_score(friedman, tree, metrics.MAE())
    MAE: 2.120429

    References
    ----------
    M. Serrurier and H. Prade, "Entropy evaluation based on confidence intervals of frequency
    estimates: application to the learning of decision trees", ICML 2015.

    R. Senge et al., "Reliable classification: learning classifiers that distinguish aleatoric and
    epistemic uncertainty", Information Sciences, 2014.
    """

    def __init__(
        self,
        *,
        gamma: float = 0.4,
        significance: float | None = 1.5,
        revisit: float | None = 1.5,
        ranking: str = "shannon",
        max_depth: int | None = None,
        max_size: float = 100.0,
        nominal_attributes: Iterable[Hashable] | None = None,
        extrapolate: bool = False,
    ) -> None:
        super().__init__(
            gamma=gamma,
            significance=significance,
            revisit=revisit,
            ranking=ranking,
            max_depth=max_depth,
            max_size=max_size,
            nominal_attributes=nominal_attributes,
            extrapolate=extrapolate,
        )

    @locked
    def predict_one(self, x: Event) -> float:
        """Return the mean of an event's leaves; 0 until something is learned, as in River."""
        return self._store.kernel(estimates.mean_one)(self._schema.read(x))

    @locked
    def predict_possibility_one(self, x: Event) -> LeafDistribution:
        """Return the possibility distribution of the target at an event."""
        row = self._schema.read(x)
        return LeafDistribution(*self._store.kernel(estimates.distribution_one)(row))

    @locked
    def predict_quadruple_one(self, x: Event, threshold: float) -> Quadruple:
        """Return the quadruple for "y exceeds the threshold"."""
        check_number("threshold", threshold, "(-inf, inf)")
        row = self._schema.read(x)
        return as_quadruple(self._store.kernel(estimates.exceedance_one)(row, float(threshold)))

    @locked
    def predict_many(self, X: Any) -> Any:
        """Return `predict_one` for each row, as a series."""
        frame = Frame(X)
        means = self._by_chunk(frame, np.empty(len(frame)), estimates.mean_many)
        return frame.series(means.tolist(), "prediction")

    @locked
    def predict_quadruple_many(self, X: Any, threshold: float) -> Any:
        """Return `predict_quadruple_one` for each row, with a column for each part."""
        check_number("threshold", threshold, "(-inf, inf)")
        frame, kernel = Frame(X), estimates.exceedance_many
        parts = self._by_chunk(frame, np.empty((len(frame), 4)), kernel, float(threshold))
        return frame.table(parts, Quadruple._fields)

    def _learn(self, x: Event, y: Any, w: float) -> None:
        y = read_target(y)
        if not w:
            self._schema.read(x)
        elif (row := self._schema.read(x, if_settled=True)) is None:
            with self._changing():
                row = self._schema.learn(x, w)
                self._store.fit_features()
                self._update(row, y, w)
        else:
            self._update(row, y, w)

    def _by_chunk(
        self, frame: Frame, found: Floats, kernel: Callable[..., Floats], *more: float
    ) -> Floats:
        for start, chunk in frame.chunks():
            rows = chunk.read(self._schema)
            found[start : start + len(chunk)] = kernel(self._store.trees, rows, *more)
        return found

    def _blank_stats(self) -> Moments:
        return Moments(np.zeros((0, 3)))

    def _check_frame(self, frame: Frame, targets: list[Any]) -> None:
        self._encode(targets)
        super()._check_frame(frame, targets)

    def _encode(self, targets: list[Any]) -> Floats:
        return np.fromiter(map(read_target, targets), float, len(targets))

    def _own_distribution(self, i: int) -> Mood:
        stats = self._store.trees.stats.table[i].tolist()
        deviation = math.sqrt(stats[SQUARES] / max(stats[COUNT] - 1.0, 1.0))
        return Mood(stats[MEAN], deviation, stats[COUNT], self.gamma)

    def _describe_node(self, i: int) -> str:
        pi = self._own_distribution(i)
        return (
            f"n {pi.n:.10g}, mean {pi.mean:.6g}, deviation {pi.deviation:.3g}" if pi.n else "none"
        )

    def _describe_doubt(self, i: int) -> str:
        return _uncertainties(self._own_distribution(i))

    def _node_columns(self, i: int) -> dict[str, Any]:
        pi = self._own_distribution(i)
        return {name: getattr(pi, name) for name in ("mean", "deviation", "aleatoric", "epistemic")}

    def _describe_answer(self, x: Event) -> list[str]:
        pi = self.predict_possibility_one(x)
        low, high = Mood.cut(pi, 0.1)
        return [
            f"Prediction: {pi.mean:.6g}",
            f"90% interval: {low:.6g} to {high:.6g}; {_uncertainties(pi)}",
        ]


def _uncertainties(pi: Mood) -> str:
    return f"aleatoric {pi.aleatoric:.3g}, epistemic {pi.epistemic:.3g}"


def read_target(y: Any) -> float:
    if type(y) is float and -_MAX_TARGET <= y <= _MAX_TARGET:
        return y
    if is_missing(y):
        raise LabelError(
            f"the target y is missing ({show(y)}); an event without one teaches nothing"
        )
    if not is_number(plain(y)):
        raise TypeError(f"the target y must be a number; got the {type(y).__name__} {show(y)}")
    if abs(plain(y)) > _MAX_TARGET:
        raise LabelError(f"the target y must be finite, within ±{_MAX_TARGET:g}; got {show(y)}")
    return float(y)
