"""Where a parabola meets the favour for the positive class.

In negative logarithms the plausibility is a minimax of two convex functions of the logit t:

    −ln π₊ = min over t of max(g(t), doubt(t)),  with g = −ln R and doubt = −ln tanh(t/2).

Every way to the quadruple, quick or exact, solves this for a parabola in place of g.
"""

import math

from online_poss._jit import kernel
from online_poss.possibility.roots import newton_step

HOPELESS = 40.0  # e⁻⁴⁰ is lost when added to 1
_LEAST_LOGIT = 2 * math.exp(-HOPELESS)


@kernel
def doubt(t: float) -> float:
    """−ln(2·σ(t) − 1), for t > 0."""
    return math.log1p(2.0 / math.expm1(t))


@kernel
def crossing(centre: float, spread: float, floor: float) -> float:
    """The t > 0 that minimises the larger of doubt(t) and floor + ((t − centre) / spread)² / 2."""
    low = max(centre, 0.0)
    at_low = floor + 0.5 * ((low - centre) / spread) ** 2
    if centre > HOPELESS or at_low > HOPELESS or (centre > 0.0 and 0.0 < doubt(centre) <= floor):
        return max(centre, _LEAST_LOGIT)
    start = low
    high = low + min(spread * math.sqrt(2.0 * (HOPELESS - min(floor, 0.0))), HOPELESS)
    if centre > 0.0:
        t = centre + spread * math.sqrt(2.0 * (doubt(centre + min(spread, 1.0)) + abs(floor)))
    else:
        t = min(2.0 * math.exp(-at_low), spread)
    t = min(t, low + 2.0, high)
    for _ in range(100):
        s, grown = (t - centre) / spread, math.expm1(t)
        gap = floor + 0.5 * s * s - math.log1p(2.0 / grown)
        slope = s / spread + 2.0 * (grown + 1.0) / (grown * (grown + 2.0))
        last = t
        t, low, high = newton_step(t, gap, slope, low, high)
        if abs(t - last) <= 1e-4 * min(t - start, 1.0):
            break
    return max(t, _LEAST_LOGIT)
