"""The step that all our one-dimensional root searches share."""

from online_poss._jit import inlined


@inlined
def newton_step(
    point: float, value: float, slope: float, low: float, high: float
) -> tuple[float, float, float]:
    """Step toward the root of a rising function; return the next point and the narrower bracket.

    It bisects where Newton's step would leave the bracket, or is not a number.
    """
    if value > 0.0:
        high = point
    else:
        low = point
    point -= value / slope
    if not low <= point <= high:
        point = 0.5 * (low + high)
    return point, low, high
