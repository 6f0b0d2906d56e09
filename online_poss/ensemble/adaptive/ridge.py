"""The members of `AdaptiveRegressor`: ridge regression, and a tree for what it leaves over."""

import math
from typing import Any

import numpy as np

from online_poss._jit import Floats
from online_poss.base.learner import Learner
from online_poss.features.kinds import Numeric
from online_poss.features.schema import Row, Schema
from online_poss.features.values import Event
from online_poss.tree.regressor import PiTreeRegressor

_LARGEST = 1e75  # the tree's limit on a target, under which no weighted square overflows
_FURTHEST = 5.0  # deviations from its mean, past which a slip in a number moves a forecast no more


class Ridge(Learner):
    """Least squares on the first `n_slopes` numbers, each slope held back by one event's worth.

    A missing number stands at its mean. `AdaptiveRegressor` checks events and defers interrupts.
    """

    def __init__(self, *, window_size: float = np.inf, n_slopes: int = 64) -> None:
        self.window_size, self.n_slopes = window_size, n_slopes  # the window fades, and has no edge
        self._schema = Schema()
        # The target comes first. Each column has its weight, its mean and its sums of products.
        self._weights, self._means, self._products = np.zeros(1), np.zeros(1), np.zeros((1, 1))
        self._fit()

    def estimate(self, x: Event) -> tuple[float, float]:
        """Return the fitted value, and how far it could move if the missing values were known.

        That is two deviations of their part of the line. A number counts as far as it is usually
        present, since the cost of its usual gaps shows in the errors already.
        """
        gaps = self._numbers(self._schema.read(x)) - self._means[1:]
        slopes = self._slopes * (is_missing := np.isnan(gaps))
        gaps[is_missing] = 0.0
        value = float(self._means[0] + gaps.clip(-self._reach, self._reach) @ self._slopes)
        squares = max(slopes @ self._products[1:, 1:] @ slopes, 0.0)
        return value, 2.0 * math.sqrt(squares / max(self._weights[0], 1e-9))

    def _learn(self, x: Event, y: float, w: float) -> None:
        values = np.append(y, self._numbers(self._schema.learn(x, w)))
        if new := len(values) - len(self._means):
            arrays = self._weights, self._means, self._products
            self._weights, self._means, self._products = (np.pad(a, (0, new)) for a in arrays)
        kept, present = np.exp(-min(w, 1.0) / self.window_size), ~np.isnan(values)
        self._weights = kept * self._weights + w * present
        gaps = np.where(present, values - self._means, 0.0)
        shares = w / np.maximum(self._weights, w)
        self._means = self._means + shares * gaps
        gaps *= np.sqrt(1.0 - shares)  # Welford's update
        self._products = kept * self._products + w * np.outer(gaps, gaps)
        self._fit()

    def _fit(self) -> None:
        """Solve in standardised units, so that no scale matters."""
        norms, weight = np.sqrt(self._products.diagonal()[1:]), max(self._weights[0], 1e-9)
        units = np.divide(1.0, norms, out=np.zeros(len(norms)), where=norms > 1e-150)
        ridge = np.eye(len(units)) / min(weight, 1e9)
        correlations = units * self._products[1:, 1:] * units[:, None] + ridge
        self._slopes = units * np.linalg.solve(correlations, units * self._products[0, 1:])
        self._reach = _FURTHEST * norms / np.sqrt(np.maximum(self._weights[1:], 1e-300))

    def _numbers(self, row: Row) -> Floats:
        columns = [j for j, f in enumerate(self._schema.features) if isinstance(f, Numeric)]
        return np.frombuffer(row)[columns[: self.n_slopes]].clip(-_LARGEST, _LARGEST)

    def _export(self) -> dict[str, Any]:
        sums = [self._weights, self._means, self._products]
        return {"schema": self._schema.export(), "sums": sums}

    def _restore(self, state: dict[str, Any]) -> None:
        self._schema.restore(state["schema"])
        self._weights, self._means, self._products = state["sums"]
        self._fit()


class RidgeTree(Ridge):
    """Ridge regression, plus a Π-tree that learns its residuals."""

    def __init__(self) -> None:
        super().__init__()
        self._tree = PiTreeRegressor(max_size=20)

    def estimate(self, x: Event) -> tuple[float, float]:
        """Add the tree's mean, and the reach of its other leaves that may hold the event.

        In a leaf without evidence, such as that of a new category, the value could be anything.
        """
        (value, doubt), pi = super().estimate(x), self._tree.predict_possibility_one(x)
        return value + pi.mean, math.inf if pi.n < 1.0 <= self._weights[0] else doubt + pi.plateau

    def _learn(self, x: Event, y: float, w: float) -> None:
        super()._learn(x, y, w)
        residual = y - super().estimate(x)[0]
        self._tree.learn_one(x, min(max(residual, -_LARGEST), _LARGEST), w=w)

    def _export(self) -> dict[str, Any]:
        return super()._export() | {"tree": self._tree}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._tree = state["tree"]
