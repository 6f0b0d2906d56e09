"""The most recent scores, in order of size."""

import bisect
import collections

import numpy as np


class Window:
    """Keeps the last scores.

    Attributes
    ----------
    recent
        The scores in order of arrival.
    ranked
        The same, from the lowest up.
    """

    def __init__(self) -> None:
        self.recent, self.ranked = collections.deque[float](), list[float]()

    def add(self, score: float, size: float) -> None:
        """Take in a score, and drop the oldest until `size` are left."""
        if len(self.ranked) != len(self.recent):  # the last call was interrupted
            self.ranked = sorted(self.recent)
        self.recent.append(score)
        bisect.insort(self.ranked, score)
        while len(self.recent) > size:
            del self.ranked[bisect.bisect_left(self.ranked, self.recent.popleft())]

    def export(self) -> np.ndarray:
        return np.array(self.recent)

    def restore(self, scores: np.ndarray) -> None:
        self.recent.extend(map(float, scores))
        self.ranked = sorted(self.recent)
