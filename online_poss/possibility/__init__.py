"""The mathematics, as pure functions that know nothing of River."""

from online_poss.possibility.counts import count_plausibilities
from online_poss.possibility.discrete import Discrete, entropy, gain
from online_poss.possibility.gaussian import Gaussian, Mood
from online_poss.possibility.models import finite_plausibilities, parametric_plausibilities
from online_poss.possibility.quadruple import Quadruple
from online_poss.possibility.trapezoid import Trapezoid

__all__ = [
    "Discrete",
    "Gaussian",
    "Mood",
    "Quadruple",
    "Trapezoid",
    "count_plausibilities",
    "entropy",
    "finite_plausibilities",
    "gain",
    "parametric_plausibilities",
]
