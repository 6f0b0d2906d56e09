"""Picking the highest scores from a stream, at a set rate."""

import bisect

from online_poss._state import Stateful
from online_poss.decision.window import Window

_WINDOW = 200  # recent scores that a new one is ranked among
_HORIZON = 100  # the most events over which a surplus or a shortfall is made up
_LAGS = 4.0  # and so many times the lag more


class Quota(Stateful):
    """Picks a share `rate` of the events: those whose scores are high among the recent ones.

    Scores drift as a model learns, so rank alone would miss the rate. The bar therefore also moves
    with the running shortfall, which breaks ties as well. A shortfall is made up over the share
    `patience` of the events so far: less keeps closer to the rate, and more to the ranks.
    Where picks are recorded late, it is made up more slowly still, or the bar would swing.
    """

    _SAVED = "seen", "picked", "_lag", "_recent"

    def __init__(self, rate: float, patience: float) -> None:
        self.rate, self.patience = rate, patience
        self.seen, self.picked = 0, 0.0
        self._lag = 0.0  # how many other events are recorded between a pick and its own record
        self._recent = Window()

    @property
    def shortfall(self) -> float:
        """How many more events could have been picked, the next one included."""
        return self.rate * (self.seen + 1) - self.picked

    def wants(self, score: float) -> bool:
        """Return whether the next event would be picked. Nothing changes."""
        if self.rate in (0.0, 1.0):
            return bool(self.rate)
        ranked = self._recent.ranked
        lower = bisect.bisect_left(ranked, score)
        equal = bisect.bisect_right(ranked, score) - lower
        higher = len(ranked) - lower - equal
        rank = (higher + 0.5 * (equal + 1)) / (len(ranked) + 1)
        horizon = min(4 + self.patience * self.seen, _HORIZON) + _LAGS * self._lag
        return rank < self.rate + self.shortfall / horizon

    def record(self, score: float, picked: bool, lag: int = 0) -> None:
        """Count an event, which was judged before the last `lag` were counted."""
        self._lag += (lag - self._lag) / min(self.seen + 1, _WINDOW)
        self.seen, self.picked = self.seen + 1, self.picked + picked
        self._recent.add(score, _WINDOW)

    def aim(self, rate: float) -> None:
        """Hold another rate from now on, with no shortfall to make up."""
        if rate != self.rate:
            self.rate, self.picked = rate, rate * self.seen
