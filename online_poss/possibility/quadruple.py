"""The quadruple, and how two plausibilities become one."""

from typing import NamedTuple

from online_poss._jit import kernel
from online_poss._options import check_number

Parts = tuple[float, float, float, float]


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
        """The quadruple of a class with plausibility `a`, whose opposite has plausibility `b`."""
        check_number("the plausibility of the class", a, "[0, 1]")
        check_number("the plausibility of its opposite", b, "[0, 1]")
        return cls(*split(float(a), float(b)))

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


@kernel
def split(plus: float, minus: float) -> Parts:
    """The four parts, from π₊ and π₋."""
    return max(plus - minus, 0.0), max(minus - plus, 0.0), 1.0 - max(plus, minus), min(plus, minus)


def opposite(q: Quadruple) -> Quadruple:
    """The same knowledge, told about the other side."""
    return Quadruple(q.negative, q.positive, q.aleatoric, q.epistemic)


def beats(q: Quadruple) -> bool:
    """Whether the preference for the class is the largest of the four parts."""
    return q.positive > max(q.aleatoric, q.epistemic)
