"""The Π-tree for numbers."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from river import base

from online_poss._jit import Floats, direct
from online_poss._options import check_number
from online_poss.features.frames import Frame
from online_poss.features.values import Event, is_missing, is_number, plain, read_weight, show
from online_poss.possibility.gaussian import Mood
from online_poss.possibility.quadruple import Quadruple
from online_poss.tree import estimates
from online_poss.tree.inspection import SingleTree
from online_poss.tree.nodes import COUNT, MEAN, SQUARES

_MAX_TARGET = 1e75  # so that no weighted sum of squares overflows

_estimate = direct(estimates.estimate)
_exceedance = direct(estimates.exceedance, Quadruple)


class LeafDistribution(Mood):
    """What a leaf knows of the target: a `Mood` distribution whose cuts are River's intervals."""

    def cut(self, alpha: float) -> Any:
        """The `river.conf.Interval` where π ≥ α, so `cut(0.1)` is the 90% interval."""
        from river import conf  # slow to import

        return conf.Interval(*super().cut(alpha))


class PiTreeRegressor(SingleTree, base.MiniBatchRegressor):
    """A regression tree whose leaves are possibility distributions.

    A leaf's distribution covers every Gaussian that its targets leave plausible, so its intervals
    are wide while it has seen few. A split must lower the entropy of that distribution.

    Parameters
    ----------
    gamma
        The risk that a leaf's confidence region misses the true Gaussian. Lower gives wider
        intervals and a smaller tree. The default looks bold, but the cuts cover the region's
        worst case, and so still hold more than they promise.
    significance, revisit, ranking, max_depth, max_size, nominal_attributes
        As in `PiTreeClassifier`.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> friedman = datasets.synth.Friedman(seed=1).take(5000)
    >>> tree = PiTreeRegressor()
    >>> evaluate.progressive_val_score(friedman, tree, metrics.MAE())
    MAE: 2.120429
    """

    _regression = True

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
    ) -> None:
        super().__init__(
            gamma=gamma,
            significance=significance,
            revisit=revisit,
            ranking=ranking,
            max_depth=max_depth,
            max_size=max_size,
            nominal_attributes=nominal_attributes,
        )

    def learn_one(self, x: Event, y: Any, *, w: float = 1.0) -> None:
        """Learn that event `x` has target `y`, with the evidence of `w` such events."""
        w, y = read_weight(w), _read_target(y)
        if w:
            self._grove.learn(self._schema.learn(x, w), y, w)
        else:
            self._schema.read(x)

    def predict_one(self, x: Event) -> float:
        """The mean in the leaf of an event; 0 until something is learned, as in River."""
        return self._estimate(x)[0]

    def predict_possibility_one(self, x: Event) -> LeafDistribution:
        """The possibility distribution of the target in the leaf of an event."""
        return self._distribution(*self._estimate(x))

    def predict_quadruple_one(self, x: Event, threshold: float) -> Quadruple:
        """The quadruple for "y exceeds the threshold"."""
        check_number("threshold", threshold, "(-inf, inf)")
        return _exceedance(*self._estimate(x), float(threshold))

    def learn_many(self, X: Any, y: Any, *, w: Any = 1.0) -> None:
        """`learn_one` for each row of a pandas or Polars frame. One bad row refuses them all."""
        frame, targets, weights = Frame(X).examples(y, w)
        self._check_frame(frame, targets)
        self._learn_frame(frame, targets, weights)

    def predict_many(self, X: Any) -> Any:
        """`predict_one` for each row, as a series."""
        frame = Frame(X)
        return frame.series(self._estimate_frame(frame)[:, 0].tolist(), "prediction")

    def predict_quadruple_many(self, X: Any, threshold: float) -> Any:
        """`predict_quadruple_one` for each row, with a column for each of the four parts."""
        check_number("threshold", threshold, "(-inf, inf)")
        frame = Frame(X)
        parts = estimates.exceedance_many(self._estimate_frame(frame), float(threshold))
        return frame.table(parts, Quadruple._fields)

    def _estimate(self, x: Event) -> tuple[float, float, float]:
        grove, schema = self._grove, self._schema
        return _estimate(grove.nodes, grove.stats, schema.read(x))

    def _estimate_frame(self, frame: Frame) -> Floats:
        nodes, stats, found = self._grove.nodes, self._grove.stats, np.empty((len(frame), 3))
        for start, chunk in frame.chunks():
            rows = chunk.read(self._schema)
            found[start : start + len(chunk)] = estimates.estimate_many(nodes, stats, rows)
        return found

    def _distribution(self, mean: float, squares: float, n: float) -> LeafDistribution:
        deviation = math.sqrt(squares / max(n - 1.0, 1.0))
        return LeafDistribution(mean, deviation, n, self.gamma)

    def _check_frame(self, frame: Frame, targets: list[Any]) -> None:
        self._encode(targets)
        frame.check(self._schema)

    def _encode(self, targets: list[Any]) -> Floats:
        return np.fromiter(map(_read_target, targets), float, len(targets))

    def _own_distribution(self, i: int) -> LeafDistribution:
        stats = self._grove.stats[i].tolist()
        return self._distribution(stats[MEAN], stats[SQUARES], stats[COUNT])

    def _evidence(self, i: int) -> str:
        pi = self._own_distribution(i)
        return (
            f"n {pi.n:.10g}, mean {pi.mean:.6g}, deviation {pi.deviation:.3g}" if pi.n else "none"
        )

    def _remark(self, i: int) -> str:
        return _uncertainties(self._own_distribution(i))

    def _details(self, i: int) -> dict[str, Any]:
        pi = self._own_distribution(i)
        return {name: getattr(pi, name) for name in ("mean", "deviation", "aleatoric", "epistemic")}

    def _verdict(self, x: Event) -> list[str]:
        pi = self.predict_possibility_one(x)
        low, high = Mood.cut(pi, 0.1)
        return [
            f"Prediction: {pi.mean:.6g}",
            f"90% interval: {low:.6g} to {high:.6g}; {_uncertainties(pi)}",
        ]


def _uncertainties(pi: Mood) -> str:
    return f"aleatoric {pi.aleatoric:.3g}, epistemic {pi.epistemic:.3g}"


def _read_target(y: Any) -> float:
    if type(y) is float and -_MAX_TARGET <= y <= _MAX_TARGET:
        return y
    if is_missing(y):
        raise ValueError(
            f"the target y is missing ({show(y)}); an event without one teaches nothing"
        )
    if not is_number(plain(y)):
        raise TypeError(f"the target y must be a number; got the {type(y).__name__} {show(y)}")
    if abs(plain(y)) > _MAX_TARGET:
        raise ValueError(f"the target y must be finite, within ±{_MAX_TARGET:g}; got {show(y)}")
    return float(y)
