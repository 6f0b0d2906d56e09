import math

import numpy as np
import pytest
from scipy import stats

from online_poss import Coin, LogisticRegression, Quadruple, TableClassifier, datasets, evaluate


def test_epistemic_uncertainty_falls_with_sample_size_and_is_higher_for_the_table():
    train, test = datasets.ChestPain(seed=0), datasets.ChestPain(n_samples=300, seed=1)
    table, logistic = (
        evaluate.by_sample_size(model, train, test, [1000, 0, 200])
        for model in (TableClassifier(), LogisticRegression())
    )
    assert table["size"] == [0, 200, 1000]
    assert 1 == table["epistemic"][0] > table["epistemic"][1] > table["epistemic"][2]
    assert table["epistemic"][2] > 2 * logistic["epistemic"][2]
    with pytest.raises(ValueError, match="more than the 1,199"):
        evaluate.by_sample_size(Coin(), train, test, [2000])


def test_groups_by_feature_function_or_event():
    stream = [({"g": "a"}, 1), ({"g": "a"}, 1), ({"g": "a"}, 0), ({"g": math.nan}, 1)]
    steps = list(evaluate.prequential(stream, Coin()))
    table = evaluate.by_group(steps, "g")
    assert table.rows[0][:4] == ("a", 3, 0.5, 2 / 3)
    assert table["group"] == ["a", None]
    assert evaluate.by_group(steps)["group"] == ["g=a", ""]
    assert evaluate.by_group(steps, len).to_dataframe("polars")["size"].to_list() == [4]
    with pytest.raises(ValueError, match="no event has the feature 'typo'"):
        evaluate.by_group(steps, "typo")


def test_rank_correlation_is_spearmans():
    ours, theirs = np.random.default_rng(0).integers(0, 9, (2, 60)) / 8
    quadruples = [Quadruple(1 - u, 0, u / 2, u / 2) for u in ours]
    found = evaluate.rank_correlation([*quadruples, 0.5], [*theirs, None], probabilities=True)
    assert found == pytest.approx(stats.spearmanr(ours, -abs(theirs - 0.5)).statistic)
    assert math.isnan(evaluate.rank_correlation([1, 1], [1, 2]))
    with pytest.raises(ValueError, match="percentages"):
        evaluate.rank_correlation([0, 1], [10, 50], probabilities=True)
