"""The quadruple, and how two plausibilities become one."""

import functools
import math
import statistics
from collections.abc import Callable
from typing import NamedTuple

from online_poss._jit import inlined
from online_poss._options import check_number

Parts = tuple[float, float, float, float]

ALMOST_ONE = 1.0 - 2.0**-53  # the largest float below 1, at which probabilities are cut off


class Quadruple(NamedTuple):
    """What a model knows about one class at one event.

    The four parts lie in [0, 1] and sum to 1. They are degrees of preference, not probabilities.

    Attributes
    ----------
    positive
        Strict preference for the class.
    negative
        Strict preference against it.
    aleatoric
        Uncertainty from chance, which more data will not remove.
    epistemic
        Uncertainty from lack of knowledge, which more data will.

    Examples
    --------
    >>> q = Quadruple.from_plausibilities(0.75, 0.25)
    >>> q
    Quadruple(positive=0.5, negative=0.0, aleatoric=0.25, epistemic=0.25)
    >>> q.total
    0.5
    """

    positive: float
    negative: float
    aleatoric: float
    epistemic: float

    @classmethod
    def from_plausibilities(cls, a: float, b: float) -> "Quadruple":
        """Return the quadruple of a class of plausibility `a`, whose opposite's is `b`."""
        check_number("the plausibility of the class", a, "[0, 1]")
        check_number("the plausibility of its opposite", b, "[0, 1]")
        return cls(*to_parts(float(a), float(b)))

    @property
    def total(self) -> float:
        """Aleatoric plus epistemic uncertainty."""
        return self.aleatoric + self.epistemic

    @property
    def positive_plausibility(self) -> float:
        """π₊: how far some plausible model favours the class."""
        return self.positive + self.epistemic

    @property
    def negative_plausibility(self) -> float:
        """π₋: how far some plausible model favours its opposite."""
        return self.negative + self.epistemic


IGNORANCE = Quadruple(0.0, 0.0, 0.0, 1.0)


# From four parts, in half the time that the class's own constructor takes.
as_quadruple: Callable[[Parts], Quadruple] = functools.partial(tuple.__new__, Quadruple)


@inlined
def to_parts(plus: float, minus: float) -> Parts:
    """Return the four parts, from π₊ and π₋."""
    return max(plus - minus, 0.0), max(minus - plus, 0.0), 1.0 - max(plus, minus), min(plus, minus)


def widened(parts: Parts, novelty: float) -> Quadruple:
    """Return a quadruple with both of its plausibilities raised to at least `novelty`."""
    if not novelty:
        return as_quadruple(parts)
    positive, negative, _, epistemic = parts
    plus, minus = (min(max(side + epistemic, novelty), 1.0) for side in (positive, negative))
    return as_quadruple(to_parts(plus, minus))


def likelihood_cut(level: float) -> float:
    """Return the least possibility of the models in an interval: 0.1465 at the level 0.95."""
    return math.exp(-0.5 * statistics.NormalDist().inv_cdf(0.5 - 0.5 * level) ** 2)


def opposite(q: Quadruple) -> Quadruple:
    """Return the quadruple of the opposite class."""
    return Quadruple(q.negative, q.positive, q.aleatoric, q.epistemic)


def beats(q: Quadruple) -> bool:
    """Return whether the preference for the class is the largest of the four parts."""
    return q.positive > max(q.aleatoric, q.epistemic)
