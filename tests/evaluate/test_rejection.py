import itertools
import math

import numpy as np
import pytest

from online_poss import Quadruple
from online_poss.evaluate import RejectionCurve


def curve_of(doubts, correct, **options):
    curve = RejectionCurve(**options)
    for doubt, right in zip(doubts, correct, strict=True):
        curve.update(doubt, right)
    return curve


def risk_area(correct):
    return np.mean(np.cumsum(~np.array(correct)) / np.arange(1, len(correct) + 1))


def test_agrees_with_sorting_in_bounded_memory():
    rng = np.random.default_rng(0)
    doubts = rng.random(30_000) ** 3
    correct = rng.random(30_000) > doubts / 2
    curve = curve_of(doubts, correct)
    assert curve.risk_area == pytest.approx(risk_area(correct[doubts.argsort()]), abs=1e-4)
    assert curve.area == 1 - curve.risk_area
    assert curve.points()[0] == pytest.approx((0, correct.mean()))
    assert len(curve.to_dataframe()) < 3000


def test_ties_count_as_the_average_over_their_orders():
    tied = [True, False, False, True]
    expected = np.mean([risk_area([True, *order]) for order in itertools.permutations(tied)])
    assert curve_of([0, 1, 1, 1, 1], [True, *tied]).risk_area == pytest.approx(expected)


def test_ranks_by_the_chosen_uncertainty():
    quadruples = [Quadruple(0.4, 0, 0.6, 0), Quadruple(0.8, 0, 0, 0.2)]
    assert curve_of(quadruples, [False, True]).points()[-1] == (0.5, 1)
    assert curve_of(quadruples, [False, True], by="epistemic").points()[-1] == (0.5, 0)


def test_no_events_give_no_number():
    assert math.isnan(RejectionCurve().area)
    assert curve_of([0.5], [None]).points() == []
