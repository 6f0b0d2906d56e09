import numpy as np
import pytest

from online_poss import Quadruple


def test_parts_sum_to_one_and_give_the_plausibilities_back():
    for a, b in np.random.default_rng(0).random((200, 2)):
        q = Quadruple.from_plausibilities(a, b)
        assert min(q) >= 0
        assert sum(q) == pytest.approx(1)
        assert q.positive * q.negative == 0
        assert (q.positive_plausibility, q.negative_plausibility) == pytest.approx((a, b))
        assert q.total == pytest.approx(1 - abs(a - b))


@pytest.mark.parametrize("value", [-0.1, 1.1, float("nan")])
def test_refuses_what_is_not_a_plausibility(value):
    with pytest.raises(ValueError, match=r"\[0, 1\]"):
        Quadruple.from_plausibilities(0.5, value)
