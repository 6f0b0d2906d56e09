"""The support that a logit gives the positive class, and where a parabola meets it.

Here t is the logit less that of the threshold. In negative logarithms the plausibility is a minimax
of two convex functions of it:

    −ln π₊ = min over t of max(g(t), −ln tanh(t/2)),  with g = −ln R.

Every way to the quadruple, quick or exact, solves this for a parabola in place of g.
"""

import math

from online_poss._jit import inlined, routine
from online_poss.possibility.roots import newton_step

HOPELESS = 40.0  # e⁻⁴⁰ is lost when added to 1
_LEAST_LOGIT = 2 * math.exp(-HOPELESS)


@inlined
def neg_log_support(t: float) -> float:
    """Return −ln(2·σ(t) − 1), for t > 0."""
    return _level_and_decline(t)[0]


@inlined
def support(t: float) -> float:
    """Return 2·σ(t) − 1 = tanh(t/2), for t > 0."""
    if t < 1e-4:
        return 0.5 * t if t > _LEAST_LOGIT else 0.0
    odds = math.exp(-t)
    return (1.0 - odds) / (1.0 + odds)


@inlined
def _level_and_decline(t: float) -> tuple[float, float]:
    # The ends have their own forms because exp and log are several times quicker than expm1 and
    # log1p, which would keep the digits by themselves.
    if t < 1e-4:
        return math.log(2.0 / t), 1.0 / t
    odds = math.exp(-t)
    decline = 2.0 * odds / (1.0 - odds * odds)
    return (decline if t > 9.0 else math.log((1.0 + odds) / (1.0 - odds))), decline


@routine
def crossing(centre: float, spread: float, floor: float) -> float:
    """Return the t > 0 that minimises max(−ln support(t), floor + ((t − centre) / spread)²/2)."""
    low = max(centre, 0.0)
    at_low = floor + 0.5 * ((low - centre) / spread) ** 2
    if (
        centre > HOPELESS
        or at_low > HOPELESS
        or (min(centre, floor) > 0.0 and neg_log_support(centre) <= floor)
    ):
        return max(centre, _LEAST_LOGIT)
    start = low
    high = low + min(spread * math.sqrt(2.0 * (HOPELESS - min(floor, 0.0))), HOPELESS)
    if centre > 0.0:
        t = centre + spread * math.sqrt(
            2.0 * (neg_log_support(centre + min(spread, 1.0)) + abs(floor))
        )
    else:
        t = min(2.0 * math.exp(min(-at_low, 700.0)), spread)
    t = min(t, low + 2.0, high)
    for _ in range(100):
        s, (level, decline), last = (t - centre) / spread, _level_and_decline(t), t
        t, low, high = newton_step(t, floor + 0.5 * s * s - level, s / spread + decline, low, high)
        if abs(t - last) <= 1e-4 * min(t - start, 1.0):
            break
    return max(t, _LEAST_LOGIT)
