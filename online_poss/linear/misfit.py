"""A test of fit for logistic models, which may be read after every event.

A candidate z is a column that the model lacks: a bend in one number, or a product of two features.
Its score is S = Σ w·z·(y − p), over probabilities p that were given before their labels y. If the
model is right, S is a martingale, and stays within a bound that holds at all times at once (the
normal mixture of Robbins).
"""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from online_poss._jit import Floats
from online_poss.features.kinds import Nominal
from online_poss.features.schema import Schema
from online_poss.features.values import Event, show

_ALPHA = 0.01  # the chance of any false finding on an endless stream
_TIGHTEST = 20.0  # the mixture's variance, which suits a few hundred to many thousand events
_NEGLIGIBLE = 0.1  # in log-odds for a deviation of z; no real risk has exactly the model's shape
_CLIP = 2.5  # deviations from the mean, so that a few far values cannot make a finding
_WARM_UP = 50.0  # the weight that a model must have learned before its answers are judged
_LEAST_DISTINCT = 6  # a number with fewer values gets no curve from the additive model either
# The scores are looked at after so many rows. A look is costly, so it becomes rarer with time.
_FIRST_BATCH, _LAST_BATCH, _BATCH_SHARE = 128, 512, 1 / 16  # the share is of the weight learned
_MAX_CURVES, _MAX_PRODUCTS = 256, 48  # the features, in order of arrival, that are tested for each
_MAX_FINDINGS = 5

# The rows of the running sums: for each feature, and for each candidate.
_INFORMATION, _MEAN, _VARIANCE, _DISTINCT = range(4)
_WEIGHT, _SUM, _SLOPE, _SCORE, _EXPECTED, _OBSERVED = range(6)


class MisfitTest:
    """Looks for curves and products in the errors of a model that has this schema.

    Attributes
    ----------
    findings
        A dict for each thing that the model was shown to lack. It has the "kind", "curve" or
        "product"; the "features"; the "event" at which it was shown; and a "message".
    """

    def __init__(self, schema: Schema, *, has_curves: bool) -> None:
        self._schema, self._has_curves = schema, has_curves
        self.findings: list[dict[str, Any]] = []
        self._features, self._candidates = np.zeros((4, 0)), np.zeros((6, 0))
        self._rows: list[bytes] = []
        self._cases: list[tuple[float, float, float, bool]] = []  # y, p, w, and whether a new unit
        self._unit: Hashable = None
        self._learned, self._next_doubling = 0.0, _WARM_UP
        self._doublings = [math.inf, math.inf]  # the events at which the weight last doubled

    def add(
        self, x: Event, y: Any, p: float | None, w: float, answered: int, event: int
    ) -> list[dict[str, Any]]:
        """Take in a case that the model has just learned, and return any new findings.

        At the event `answered`, the model gave the probability `p`, if any, that `y` is true. Rows
        of a weight other than 1 that are learned at one `event` count as one patient's.
        """
        self._learned += w
        if self._learned >= self._next_doubling:
            self._next_doubling, self._doublings = 2 * self._learned, [self._doublings[1], event]
        # An answer from a model that knew far less is off for that reason alone.
        if p is None or answered <= self._doublings[0] or len(self.findings) >= _MAX_FINDINGS:
            return []
        is_new, self._unit = w == 1.0 or event != self._unit, event
        size = len(self._rows)  # a patient's rows stay together, unless they fill the last batch
        is_due = is_new and size >= _FIRST_BATCH and size >= _BATCH_SHARE * self._learned
        is_full = is_due or size >= _LAST_BATCH
        found = self._examine(event) if is_full else []
        self._rows.append(self._schema.read(x)[: 8 * min(len(self._schema.features), _MAX_CURVES)])
        self._cases.append((bool(y), p, w, is_new or is_full))
        return found

    def export(self) -> dict[str, Any]:
        return {
            "findings": self.findings,
            "features": self._features,
            "candidates": self._candidates,
            "rows": self._values(),
            "cases": np.array(self._cases, float),
            "progress": [self._unit, self._learned, self._next_doubling, self._doublings],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.findings = list(state["findings"])
        self._features, self._candidates = state["features"], state["candidates"]
        self._rows = [row.tobytes() for row in state["rows"]]
        self._cases = [tuple(case) for case in state["cases"].tolist()]
        self._unit, self._learned, self._next_doubling, self._doublings = state["progress"]

    def _values(self) -> Floats:
        """Return the waiting rows, in which a feature that came later is missing."""
        size, gap = max(map(len, self._rows), default=0), np.float64(math.nan).tobytes()
        packed = b"".join(row + gap * ((size - len(row)) // 8) for row in self._rows)
        return np.frombuffer(packed).reshape(len(self._rows), size // 8)

    @np.errstate(all="ignore")  # a feature that is constant, absent or huge gives NaN, and then 0
    def _examine(self, event: int) -> list[dict[str, Any]]:
        """Add the waiting rows to the scores, and return the findings that are new."""
        values, (y, p, w, is_new) = self._values(), np.array(self._cases).T
        self._rows, self._cases, curvature = [], [], w * p * (1.0 - p)
        standard, present = self._standardise(values, curvature)
        first, second, powers = self._list_candidates(values.shape[1])
        sums = self._candidates = _padded(self._candidates, len(first))
        clipped, is_curve = standard.clip(-_CLIP, _CLIP), first == second
        usable = present[:, first] & present[:, second]
        usable &= ~is_curve | (self._features[_DISTINCT, first] >= _LEAST_DISTINCT)
        z = clipped[:, first] * clipped[:, second] * usable
        z[:, powers == 3] *= clipped[:, first[powers == 3]]

        # Take out of z what the intercept and the straight line can fit.
        line = standard[:, first] * (usable & is_curve)
        sums[[_WEIGHT, _SUM, _SLOPE]] += [curvature @ part for part in (usable, z, z * line)]
        mean, slope = np.nan_to_num(sums[[_SUM, _SLOPE]] / sums[_WEIGHT])
        z -= mean * usable + slope * line

        # A patient's rows share their outcome, so the variance is also measured by patient.
        by_unit = z * (w * (y - p))[:, None]
        if not is_new.all():
            by_unit = np.add.reduceat(by_unit, np.union1d(0, np.flatnonzero(is_new)))
        sums[_SCORE:] += by_unit.sum(axis=0), curvature @ (z * z), (by_unit**2).sum(axis=0)
        variance = sums[_EXPECTED:].max(axis=0) + _TIGHTEST
        level = 2.0 * math.log(max(len(first), 1) / _ALPHA)
        bound = np.sqrt(variance * (np.log(variance / _TIGHTEST) + level))
        excess = (
            abs(sums[_SCORE]) - _NEGLIGIBLE * np.sqrt(sums[_EXPECTED] * sums[_WEIGHT])
        ) / bound
        known = len(self.findings)
        for c in sorted(np.flatnonzero(excess > 1.0), key=lambda c: -excess[c]):
            self._note(sorted({first[c], second[c]}), event)
        return self.findings[known:]

    def _standardise(self, values: Floats, curvature: Floats) -> tuple[Floats, np.ndarray]:
        """Return the values in deviations from their running means, and a mask of those present.

        A nominal feature stands for whether it has its first category.
        """
        nominal = [isinstance(f, Nominal) for f in self._schema.features[: values.shape[1]]]
        present = ~np.isnan(values)
        values = np.where(present, np.where(nominal, values == 0.0, values), 0.0)
        self._features = _padded(self._features, values.shape[1])
        information, mean, variance, distinct = self._features
        added = curvature @ present
        information += added
        step = np.nan_to_num(curvature @ ((values - mean) * present) / information)
        mean += step
        centred = (values - mean) * present
        older = (information - added) * (variance + step**2)
        variance[:] = np.nan_to_num((older + curvature @ centred**2) / information)
        rises = np.diff(np.sort(np.where(present, values, math.nan), axis=0), axis=0) > 0.0
        distinct[:] = np.maximum(distinct, rises.sum(axis=0) + 1)
        standard = centred / np.sqrt(variance)
        return np.where(np.isfinite(standard) & (distinct > 1), standard, 0.0), present

    def _list_candidates(self, width: int) -> np.ndarray:
        """Return both features of each candidate, and its power. Later features only add to it."""
        listed = []
        for j in range(width):
            listed += [] if self._has_curves else [(j, j, 2), (j, j, 3)]
            listed += [(i, j, 2) for i in range(j if j < _MAX_PRODUCTS else 0)]
        return np.array(listed, int).reshape(-1, 3).T

    def _note(self, positions: list[int], event: int) -> None:
        """Record a finding, unless one of its features has one, which may be the cause of both."""
        names = [self._schema.features[j].name for j in positions]
        named = {name for finding in self.findings for name in finding["features"]}
        if named.intersection(names) or len(self.findings) >= _MAX_FINDINGS:
            return
        if len(names) == 1:
            kind, lack = "curve", f"the risk bends along {show(names[0])}"
            remedy = "AdditiveLogisticRegression (--model additive) fits curves"
        else:
            kind, lack = "product", f"the effect of {show(names[0])} depends on {show(names[1])}"
            remedy = "PiForestClassifier (--model forest) fits such products"
        message = f"{lack}, which this model cannot follow, so it may be sure and wrong; {remedy}"
        self.findings.append({"kind": kind, "features": names, "event": event, "message": message})


def _padded(sums: Floats, width: int) -> Floats:
    return np.pad(sums, ((0, 0), (0, width - sums.shape[1])))
