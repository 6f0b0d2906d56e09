"""The mathematics, as pure functions that know nothing of River."""

from online_poss.possibility.counts import count_plausibilities
from online_poss.possibility.models import finite_plausibilities, parametric_plausibilities
from online_poss.possibility.quadruple import Quadruple

__all__ = [
    "Quadruple",
    "count_plausibilities",
    "finite_plausibilities",
    "parametric_plausibilities",
]
