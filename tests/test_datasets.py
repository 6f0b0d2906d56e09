import numpy as np
import pytest
from sklearn import linear_model, metrics

from online_poss import datasets


@pytest.mark.parametrize("kind", [datasets.CoinFlips, datasets.ChestPain])
def test_a_seed_repeats_the_stream(kind):
    stream = kind(n_samples=50, seed=1)
    assert list(stream) == list(stream.take(99)) != list(kind(n_samples=50, seed=2))
    assert "Synthetic" in repr(stream)


def test_the_coin_has_its_bias():
    flips = [y for _, y in datasets.CoinFlips(p=0.2, seed=0).take(20_000)]
    assert np.mean(flips) == pytest.approx(0.2, abs=0.01)


def test_chest_pain_is_calibrated_to_the_study():
    patients = list(datasets.ChestPain(n_samples=60_000, seed=0))
    X, y = np.array([list(x.values()) for x, _ in patients]), np.array([y for _, y in patients])
    fit = linear_model.LogisticRegression().fit(X, y)
    assert y.mean() == pytest.approx(0.113, abs=0.004)
    assert metrics.roc_auc_score(y, fit.decision_function(X)) == pytest.approx(0.87, abs=0.01)
    assert np.exp(fit.coef_[0, 1:]) == pytest.approx([5.13, 4.27, 3.7, 3.2], rel=0.1)


def test_a_wards_outcomes_follow_its_true_risk():
    ward, charts, cases = datasets.Ward(n_stays=1500, beds=7, seed=0), {}, []
    for x, y in ward:
        charts[x["patient"]] = charts.get(x["patient"], {}) | x
        assert len(charts) <= 7
        if y is not None:
            cases.append((y, ward.probability(charts.pop(x["patient"]))))
    y, risks = np.array(cases).T
    fit = linear_model.LogisticRegression(C=1e6).fit(np.log(risks / (1 - risks))[:, None], y)
    assert (fit.coef_[0, 0], fit.intercept_[0]) == pytest.approx((1, 0), abs=0.2)
    assert len(y) == 1500
    assert list(ward.take(50)) == list(ward.take(50))
