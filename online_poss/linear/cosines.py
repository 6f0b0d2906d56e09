"""The columns that let a number's effect bend: cosines of its position among the values seen.

The position u runs from 0 to 1, by linear interpolation between knots. Term k of a curve is

    amplitude[k]·(cos(k·π·u) − centre[k]).

The prior on a term's coefficient is that of any other column, so the amplitude sets how far the
curve may bend. Beyond the knots the terms are constant, and only the straight line goes on.
"""

import math

from online_poss._jit import Floats, inlined, kernel, routine

MAX_TERMS = 24  # with fewer, intervals miss a step in the risk too often (benchmarks/curves.py)

# A curve is a matrix with these rows, of MAX_TERMS + 1 entries each. The amplitudes are 0 past the
# last term. Having no term 0, they start with the scale s of the curve's prior.
KNOTS, POSITIONS, AMPLITUDES, CENTRES = range(4)
SHAPE = 4, MAX_TERMS + 1


@routine
def write_terms(value: float, curve: Floats, out: Floats, start: int) -> None:
    """Write the terms of a curve at a value to `out`, from `start` on."""
    u = 0.0 if value <= curve[KNOTS, 0] else 1.0
    for i in range(MAX_TERMS):
        low, high = 0.5 * curve[KNOTS, i], 0.5 * curve[KNOTS, i + 1]  # halves cannot overflow
        if low < 0.5 * value <= high:
            share = (0.5 * value - low) / (high - low)
            u = (1.0 - share) * curve[POSITIONS, i] + share * curve[POSITIONS, i + 1]
    before = first = math.cos(math.pi * u)
    cosine = 1.0
    for k in range(1, MAX_TERMS + 1):
        if not curve[AMPLITUDES, k]:
            break
        before, cosine = cosine, 2.0 * first * cosine - before  # Chebyshev's recurrence
        out[start + k - 1] = curve[AMPLITUDES, k] * (cosine - curve[CENTRES, k])


@kernel
def write_rows(values: Floats, curve: Floats, rows: Floats, start: int) -> None:
    """Write the terms at each value that is not missing to its row, from `start` on."""
    for i in range(len(values)):
        if not math.isnan(values[i]):
            write_terms(values[i], curve, rows[i], start)


@inlined
def is_beyond_knots(values: Floats, curves: Floats) -> bool:
    """Return whether any value of a row lies outside the knots of its feature's curve."""
    for j in range(len(curves)):
        low, high = curves[j, KNOTS, 0], curves[j, KNOTS, MAX_TERMS]
        if low < high and (values[j] < low or values[j] > high):
            return True
    return False
