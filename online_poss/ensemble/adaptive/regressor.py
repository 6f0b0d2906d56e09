"""The regressor that follows change."""

import math
from typing import Any

import numpy as np
from river import base

from online_poss._jit import Floats
from online_poss._options import check_number
from online_poss.base.guard import locked
from online_poss.base.receipt import Receipt
from online_poss.ensemble.adaptive.expert import RestartSchedule
from online_poss.ensemble.adaptive.model import AdaptiveModel, Question
from online_poss.ensemble.adaptive.ridge import Ridge, RidgeTree
from online_poss.ensemble.adaptive.weights import fill_means
from online_poss.features.frames import Frame
from online_poss.features.notices import gathered_warnings
from online_poss.features.schema import Schema
from online_poss.features.values import Event
from online_poss.possibility.gaussian import Mood, exceedance_plausibility
from online_poss.possibility.quadruple import Quadruple, to_parts, widened
from online_poss.tree.regressor import LeafDistribution, PiTreeRegressor, read_target

# The members and these four constants were chosen on the streams of the benchmark.
_PLAN = [
    RestartSchedule(RidgeTree()),
    RestartSchedule(RidgeTree(), (256, 2048, math.inf)),
    RestartSchedule(Ridge(window_size=24)),
    RestartSchedule(Ridge(window_size=1, n_slopes=0)),  # little more than the last target
]
_HORIZON = 32.0  # events over which the size of the errors is averaged
_PACE = 0.1  # how far a miss widens the intervals, in logarithms
_STRETCH = 1.0  # the most that misses and hits can widen or narrow them, in logarithms
_FEWEST = 10.0  # events that the errors vouch for, however short the leaders' memories
_ALPHA, _GAMMA = 0.1, 0.4  # the interval that is held to its level, and the tree's default risk


class AdaptiveRegressor(AdaptiveModel, base.MiniBatchRegressor, model_name="adaptive-regression"):
    """Follows a changing numeric target with no setting, and admits the change.

    It weighs members of long and short memory as `Adaptive` does, and predicts their weighted mean.
    Its intervals follow its own recent errors. Epistemic uncertainty rises when plausible members
    disagree, when short memories take over, and when a value that matters is missing or new.

    Attributes
    ----------
    drift_detected
        Whether the last call that learned showed a change.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> stream = datasets.synth.FriedmanDrift("gra", position=(150, 300), seed=1).take(300)
    >>> evaluate.progressive_val_score(stream, AdaptiveRegressor(), metrics.MAE())
    MAE: 2.530337

    References
    ----------
    I. Gibbs and E. Candès, "Adaptive conformal inference under distribution shift", NeurIPS, 2021.
    """

    def __init__(self) -> None:
        super().__init__(_PLAN, seed=0)  # no member is random
        self._schema = Schema()
        self._scored = self._error = self._stretch = 0.0  # the weight and mean size of the errors
        self._spread = PiTreeRegressor(max_size=20, extrapolate=True)  # where errors are larger

    @locked
    def predict_one(self, x: Event) -> float:
        """Return the members' weighted mean, or 0 until something is learned, as in River."""
        question = self._ask(x)
        self._questions.note(question.key, self._pool.clock, forecast := question.forecast[0])
        return float(forecast[-2, 0])

    @locked
    def predict_possibility_one(self, x: Event) -> LeafDistribution:
        """Return the possibility distribution of the target at an event."""
        pi: LeafDistribution = self._ask(x).forecast[1]
        return pi

    @locked
    def predict_quadruple_one(self, x: Event, threshold: float) -> Quadruple:
        """Return the quadruple for "y exceeds the threshold"."""
        check_number("threshold", threshold, "(-inf, inf)")
        pi = self.predict_possibility_one(x)
        if pi.n < 2.0:
            return Quadruple(0.0, 0.0, 0.0, 1.0)
        margins = pi.mean + pi.plateau - threshold, threshold + pi.plateau - pi.mean
        if not pi.deviation:  # there has been no error yet, and the floor is all the doubt
            return widened(to_parts(float(margins[0] > 0.0), float(margins[1] >= 0.0)), pi.floor)
        plus, minus = (exceedance_plausibility(float(m / pi.deviation), pi.n) for m in margins)
        return widened(to_parts(plus, minus), pi.floor)

    @locked
    def predict_many(self, X: Any) -> Any:
        """Return `predict_one` for each row, as a series."""
        frame = Frame(X)
        means = [self.predict_possibility_one(x).mean for x in frame.events()]
        return frame.series(means, "prediction")

    @locked
    def predict_quadruple_many(self, X: Any, threshold: float) -> Any:
        """Return `predict_quadruple_one` for each row, with a column for each of the four parts."""
        frame = Frame(X)
        parts = [self.predict_quadruple_one(x, threshold) for x in frame.events()]
        return frame.table(np.reshape(parts, (-1, 4)), Quadruple._fields)

    @locked
    def receipt_one(self, x: Event, *, awaited: bool = True) -> Receipt:
        """Return the members' forecasts, by which a late target will score them."""
        packed = self._ask(x).forecast[0].astype("<f8").tobytes()
        return Receipt(forecast=(self._pool.clock, 1, packed))

    def _unpack(self, n_columns: int, packed: bytes) -> Floats:
        return np.frombuffer(packed, "<f8").reshape(-1, 1)

    def _ask_members(self, question: Question) -> tuple[Floats, LeafDistribution]:
        """Return the pool's forecast, with the reach of the 90% interval under it, and π."""
        pool, forecast = self._pool, np.zeros((self._pool.n_rows + 1, 1))
        (by_rule, of_rules, weights), awake, memories = pool.standings[:3]
        doubts = np.zeros(len(awake))
        for i, member in pool.members.items():
            forecast[i], doubts[i] = member.model.estimate(question.x)
        origin = forecast.item(0)  # so that the mean of equal numbers is exactly that number
        forecast[: len(awake)] -= origin
        fill_means(by_rule, of_rules, forecast[:-1])
        forecast += origin
        said, mean = forecast[: len(awake), 0], forecast.item(-2)
        plateau, floor = _lack_of_knowledge(weights, np.abs(said - mean), doubts)
        n = min(max(float(weights @ memories), _FEWEST), self._scored)
        spread = (float(self._spread.predict_one(question.x)) or 1.0) * math.exp(self._stretch)
        floor = max(floor, self._schema.ranges.novelty(question.row))
        floor = floor if self._error else max(floor, 1.0 / (n + 1.0))
        pi = LeafDistribution(mean, spread * self._error, n, _GAMMA, plateau, floor)
        said[awake == 0.0], forecast[-1] = math.nan, Mood.cut(pi, _ALPHA)[1] - mean
        return forecast, pi

    def _learn_answered(
        self, x: Event, question: Question, y: Any, w: float, earlier: tuple[float, Floats] | None
    ) -> None:
        y, pool = read_target(y), self._pool
        if not w:
            return
        answered, forecast = earlier or (pool.clock, self._ask(x).forecast[0])
        with self._changing():
            self._last = None
            row = self._schema.learn(x, w)  # which may replace the ranges
            self._schema.ranges.observe(row, w)
            event = self._schema.for_members(x)
            with gathered_warnings() as unsaid:  # our own schema has said it all
                # Before the first target, every forecast is 0.
                self.drift_detected = answered > 0 and self._score(event, y, w, answered, forecast)
                pool.learn(event, y, w, None, unsaid)

    def _score(self, event: Event, y: float, w: float, answered: float, forecast: Floats) -> bool:
        """Weigh the members and fit the intervals by one target. Return whether it shows change."""
        errors, reach = np.abs(y - forecast[:-1, 0]), forecast[-1, 0]
        error, w = float(errors[-1]), self._pool.evidence(w)
        step = min(w, 1.0)
        self._scored += step
        self._error += step * (error - self._error) / min(self._scored, _HORIZON)
        if not self._error:
            return False
        self._spread.learn_one(event, error / self._error, w=step)
        stretch = self._stretch + _PACE * step * (float(error > reach) - _ALPHA)
        self._stretch = min(max(stretch, -_STRETCH), _STRETCH)
        # Student's t with four degrees of freedom, so that one wild target decides nothing.
        ratios = np.minimum(errors, 1e6 * self._error) / self._error
        return self._pool.score(np.nan_to_num((1.0 + ratios**2 / 4.0) ** -2.5), w, answered)

    def _check_frame(self, frame: Frame, targets: list[Any]) -> None:
        for y in targets:
            read_target(y)
        super()._check_frame(frame, targets)

    def _export(self) -> dict[str, Any]:
        return {
            "schema": self._schema.export(),
            "pool": self._pool.export(),
            "errors": [self._scored, self._error, self._stretch],
            "spread": self._spread,
            "drift_detected": self.drift_detected,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._schema.restore(state["schema"])
        self._pool.restore(state["pool"])
        self._scored, self._error, self._stretch = state["errors"]
        self._spread, self.drift_detected = state["spread"], state["drift_detected"]


def _lack_of_knowledge(weights: Floats, distances: Floats, doubts: Floats) -> tuple[float, float]:
    """Return how far the mean could be off, and how possible any value at all is.

    Each member has a weight, a distance from the mean, and a doubt about its own prediction.
    """
    possibilities, is_known = weights / weights.max(), np.isfinite(doubts)
    plateau = np.max(possibilities * distances) + weights[is_known] @ doubts[is_known]
    return float(plateau), float(possibilities.max(where=~is_known, initial=0.0))
