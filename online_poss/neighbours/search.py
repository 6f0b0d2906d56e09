"""The kernels that keep a window of events, and count the labels near a row.

A neighbourhood of size k reaches as far as it must to hold a weight of k, so many light rows are
needed to fill it. Several sizes vote, each as strongly as it has predicted recent labels.
"""

import math
from typing import NamedTuple

import numpy as np

from online_poss._jit import Bound, Floats, Ints, kernel, routine, vectorised

COUNT, MEAN, SPREAD, NOMINAL = range(4)  # the columns of `scales`
CLOCK, MEASURED, USUAL = range(3)  # the entries of `totals`
WEIGHT, EVIDENCE, DISTANCE = range(-3, 0)  # the columns of `tallies` after those of the classes

# These two and the range of sizes were tried on 16 public sets, where they moved accuracy by 0.3.
SIZES = (1.5, 3.0, 6.0, 12.0, 24.0, 48.0)
SMOOTHING = 0.2  # events spread over the classes, for probabilities only
_RATE = 0.2  # the power of the likelihood by which a size votes

_HORIZON = 512.0  # events over which spreads, distances and likelihoods are averaged
_APART = 1.5  # in spreads: two categories, or a value and a gap; two normal draws differ by √2
_FURTHEST = 20.0  # in spreads: a cap on one feature's distance, so that a slip cannot swamp all
_SETTLED = 20.0  # events after which a spread is known well enough to tell a slip
_RELATED = 4.0  # the weight of consecutive light rows that may all come from one patient
_STRIDE = 2_147_483_647  # a prime, so that steps of it visit every row, in a scattered order


class Window(NamedTuple):
    """A ring of events, which are the columns of `values`. `scales` has a row for each feature."""

    values: Floats
    labels: Ints
    weights: Floats
    scales: Floats
    scores: Floats  # the recent log-likelihood of each size
    totals: Floats  # the rows learned, the weight behind the usual distance, and that distance
    tallies: Floats = np.empty((0, 0))  # for each size, the sums over its last neighbours
    found: Floats = np.empty(0)  # the class shares, the weight and the evidence of those


@kernel
def search(bound: Bound[Window], row: Floats, hidden: int) -> None:
    """Write what is `found` near a row, without the `hidden` newest rows."""
    window = bound.arrays
    clock, tallies = int(window.totals[CLOCK]), window.tallies
    size, least, found = min(clock, len(window.weights)), math.inf, window.found
    found[:] = 0.0
    distances, weights, labels = np.zeros(size), window.weights.copy(), window.labels.copy()
    _measure(window, row, distances)
    for age in range(hidden):
        weights[(clock - 1 - age) % len(weights)] = 0.0
    for k in range(len(SIZES) - 1, -1, -1):
        reach, kept = _reach(distances[:size], weights, SIZES[k]), np.uint32(0)
        for i in range(size):  # the smaller neighbourhoods lie within this one
            distances[kept], weights[kept], labels[kept] = distances[i], weights[i], labels[i]
            kept = np.uint32(kept + ((distances[i] <= reach) & (weights[i] > 0.0)))
        size, tally, vote = int(kept), tallies[k], _vote(window.scores, k)
        for i in range(size if least == math.inf else 0):
            least = min(least, distances[i])
        tally[:] = weight = evidence = distance = 0.0
        for i in range(size):
            fall = (distances[i] - least) / (reach - least) if reach > least else 0.0
            far = distances[i] / window.totals[USUAL] if distances[i] else 0.0
            count = weights[i] * (1.0 - fall)
            tally[labels[i]] += count
            weight += count
            evidence += count / (1.0 + far * far * far * far)  # half, at the usual distance
            distance += count * distances[i]
        tally[WEIGHT], tally[EVIDENCE], tally[DISTANCE] = weight, evidence, distance
        for column in range(len(found) if size else 0):
            is_class = column < len(found) - 2
            found[column] += vote * tally[column] / (tally[WEIGHT] if is_class else 1.0)


@kernel
def learn(bound: Bound[Window], row: Floats, label: int, w: float) -> None:
    """Score each size on the row that was last searched, and put it in the place of the oldest."""
    values, labels, weights, scales, scores, totals, tallies, _ = bound.arrays
    place = int(totals[CLOCK]) % len(weights)
    if tallies[0, WEIGHT]:
        distance, fade = 0.0, math.exp(-w / _HORIZON)
        for k in range(len(SIZES)):
            distance += _vote(scores, k) * tallies[k, DISTANCE] / tallies[k, WEIGHT]
        for k in range(len(SIZES)):
            hits = tallies[k, label] + SMOOTHING / (tallies.shape[1] - 3)
            scores[k] = fade * scores[k] + w * math.log(hits / (tallies[k, WEIGHT] + SMOOTHING))
        totals[MEASURED] = min(totals[MEASURED] + w, max(_HORIZON, w))
        totals[USUAL] += (distance - totals[USUAL]) * w / totals[MEASURED]
    labels[place], weights[place] = label, w
    totals[CLOCK] += 1.0
    for j in range(len(values)):
        values[j, place] = row[j]
        if not math.isnan(row[j]):
            _follow(scales[j], row[j], w)


def related_rows(window: Window) -> int:
    """Return how many of the newest rows are light, and may share a light row's patient.

    They would make the smallest neighbourhood look right, as it will not be for a new patient.
    """
    clock = int(window.totals[CLOCK])
    newest = np.roll(window.weights, -clock)[::-1][:clock]
    return int(np.searchsorted(np.where(newest < 1.0, newest, math.inf).cumsum(), _RELATED))


@routine
def _measure(window: Window, row: Floats, distances: Floats) -> None:
    """Add up a row's distance from each event, over the features, each in its own spreads."""
    size = len(distances)
    for j in range(len(window.values)):
        value, column, spread = row[j], window.values[j], window.scales[j, SPREAD]
        apart = _APART * min(window.scales[j, COUNT], 1.0)  # a few light rows add little
        if math.isnan(value):
            for i in range(size):
                distances[i] += 0.0 if math.isnan(column[i]) else apart
        elif window.scales[j, NOMINAL] or spread < 1e-300:
            for i in range(size):
                distances[i] += 0.0 if column[i] == value else apart
        else:
            unit = 1.0 / spread
            for i in range(size):
                distance = abs(column[i] - value) * unit
                capped = distance if distance < _FURTHEST else _FURTHEST
                distances[i] += apart if math.isnan(column[i]) else capped


@vectorised
def _reach(distances: Floats, weights: Floats, k: float) -> float:
    """Return the least distance within which lies a weight of k, or infinity if there is less.

    Each distance that is tried narrows the bracket, so about 2·ln n of them need a sum.
    """
    size, short, enough = len(distances), -1.0, math.inf
    place, step = 0, _STRIDE % max(size, 1)
    for _ in range(size):
        candidate, within = distances[place], 0.0
        place += step - (size if place + step >= size else 0)
        if short < candidate < enough:
            for i in range(size):
                within += weights[i] * (distances[i] <= candidate)
            # The margin keeps ten weights of 0.3 from falling short of 3 by rounding.
            short, enough = (short, candidate) if within >= k - 1e-9 else (candidate, enough)
    return enough


@routine
def _vote(scores: Floats, k: int) -> float:
    """Return the share of the vote that the kth size has earned."""
    total = 0.0
    for score in scores:
        total += math.exp(_RATE * (score - scores[k]))
    return 1.0 / total


@routine
def _follow(scale: Floats, value: float, w: float) -> None:
    """Move one feature's running mean, and its mean absolute deviation, toward a value."""
    gap, before = min(max(value, -1e300), 1e300) - scale[MEAN], scale[COUNT]
    if before >= _SETTLED and scale[SPREAD]:
        gap = min(max(gap, -_FURTHEST * scale[SPREAD]), _FURTHEST * scale[SPREAD])
    scale[COUNT] = min(before + w, max(_HORIZON, w))
    scale[MEAN] += gap * (w / scale[COUNT])
    if before:
        scale[SPREAD] += (abs(gap) - scale[SPREAD]) * (w / scale[COUNT])
