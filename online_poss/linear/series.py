"""exp and log as polynomials, good to the last digit or so.

A pass over the rows needs one of each for every row. The C library takes one number at a time,
while a loop over these runs in SIMD.
"""

import math

import numpy as np

from online_poss._jit import ordered

_EXP = np.array([1 / math.factorial(n) for n in range(13, -1, -1)])
_ARTANH = np.array([1 / n for n in range(33, 0, -2)])

# ln 2 in two parts. The first ends in zeros, so that its whole multiples are exact.
_LN2_HEAD, _LN2_TAIL = 0.6931471803691238, 1.9082149292705877e-10
_EXPONENT_BIAS = 2.0**52 + 1023  # adding it leaves the exponent of 2ᵏ in a float's last bits
_UNDERFLOW = 708.0


@ordered
def lesser_odds(t: float) -> float:
    """Return the odds of the less likely side, exp(−|t|), as 2ᵏ·exp(r) for a small r."""
    k = np.floor(0.5 - abs(t) * (1.0 / math.log(2.0)))
    r = -abs(t) - k * _LN2_HEAD - k * _LN2_TAIL
    power = np.int64(np.float64(k + _EXPONENT_BIAS).view(np.int64) << 52).view(np.float64)
    total = 0.0
    for n in range(len(_EXP)):
        total = total * r + _EXP[n]
    return 0.0 if abs(t) > _UNDERFLOW else total * power


@ordered
def log_one_plus(odds: float) -> float:
    """Return ln(1 + odds) = 2·artanh(odds / (2 + odds)), for odds in [0, 1]."""
    z, total = odds / (2.0 + odds), 0.0
    square = z * z
    for n in range(len(_ARTANH)):
        total = total * square + _ARTANH[n]
    return 2.0 * z * total
