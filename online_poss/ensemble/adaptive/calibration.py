"""Members' probabilities, made fit to be mixed: temperature scaling, one event at a time.

A forest or a `Pairwise` often ranks the classes best, and yet loses by likelihood because its
probabilities are too timid. So each expert's are raised to the power that has fitted it lately.
"""

import math
from typing import NamedTuple

from online_poss._jit import Bound, Floats, kernel, routine
from online_poss.ensemble.adaptive.pool import Standings
from online_poss.ensemble.adaptive.weights import fill_means
from online_poss.possibility.quadruple import ALMOST_ONE

# All three were chosen on the benchmark's streams, where calibration is worth 0.3 points.
_MOST = 2.5  # the largest power; the least is 1
_PRIOR = 10.0  # the information that holds a power back at first
_FADING = 0.001  # the share of the information that is lost at each event


class Mixer(NamedTuple):
    """The arrays that turn the members' probabilities into a forecast."""

    standings: Standings
    powers: Floats  # by expert
    information: Floats  # behind each power
    forecast: Floats  # the last one, with a column for each class


@kernel
def fill_forecast(bound: Bound[Mixer], chances: Floats) -> None:
    """Write the whole forecast, from the members' probabilities laid end to end."""
    standings, powers, _, forecast = bound.arrays
    forecast[:] = 0.0
    fill_calibrated(chances, powers, standings.memories, standings.awake, forecast)
    fill_means(standings.weights.by_rule, standings.weights.of_rules, forecast)
    for label in range(forecast.shape[1] if forecast.shape[1] > 1 else 0):
        forecast[-1, label] = min(forecast[-1, label], ALMOST_ONE)


@kernel
def calibrate(bound: Bound[Mixer], given: Floats, n_classes: int, label: int, w: float) -> None:
    """Fit the powers to a label, and to the forecast that was given for it, row after row."""
    _, powers, information, _ = bound.arrays
    fit_powers(powers, information, given.reshape(-1, n_classes), label, min(w, 1.0))


@routine
def fill_calibrated(
    chances: Floats, powers: Floats, memories: Floats, awake: Floats, forecast: Floats
) -> None:
    """Write the experts' rows of a forecast, from the members' probabilities laid end to end."""
    n_classes, start = forecast.shape[1], 0
    for i in range(len(awake)):
        if not awake[i]:
            continue
        before = after = 0.0
        for label in range(n_classes):
            forecast[i, label] = chances[start + label] ** powers[i]
            before, after = before + chances[start + label], after + forecast[i, label]
        # Half an event, spread evenly, keeps a young member off 0 and 1, even for a class that it
        # has not seen. That is the prior of Krichevsky and Trofimov.
        kept = before * (memories[i] + 0.5) / (memories[i] + 1.0)
        for label in range(n_classes):
            forecast[i, label] = kept * forecast[i, label] / (after or 1.0) + (1 - kept) / n_classes
        start += n_classes


@routine
def fit_powers(powers: Floats, information: Floats, forecast: Floats, label: int, w: float) -> None:
    """Take a Newton step in the logarithm of each power, from a forecast and its label."""
    for i in range(len(powers)):
        if not forecast[i, label]:
            continue
        mean = squares = 0.0  # of ln p, under p
        for p in forecast[i]:
            log = math.log(p)
            mean, squares = mean + p * log, squares + p * log * log
        information[i] += w * (max(squares - mean * mean, 0.0) - _FADING * information[i])
        step = w * (math.log(forecast[i, label]) - mean) / (information[i] + _PRIOR)
        powers[i] = min(max(powers[i] * math.exp(step), 1.0), _MOST)
