import collections
import random

import pytest

from online_poss import Coin, Quadruple, TableClassifier, datasets
from online_poss.features import schema
from online_poss.possibility import count_plausibilities

IGNORANCE = (0, 0, 0, 1)


def ragged(size, seed):
    rng = random.Random(seed)
    choices = {"a": [0, 1.5, None], "b": ["x", "y", None], f"site{seed % 2}": [True, None]}
    return [
        ({name: rng.choice(values) for name, values in choices.items()}, rng.choice("pqr"))
        for _ in range(size)
    ]


def test_each_distinct_event_has_its_own_coin():
    table, coins = TableClassifier(), collections.defaultdict(Coin)
    for x, y in ragged(200, 0) + ragged(200, 1):
        coin = coins[frozenset((name, value) for name, value in x.items() if value is not None)]
        assert table.predict_quadruple_one(x, "p") == coin.predict_quadruple_one(x, "p")
        table.learn_one(x, y)
        coin.learn_one(x, y)


def test_equal_numbers_share_a_cell():
    table = TableClassifier()
    table.learn_one({"a": -0.0, "b": True}, True)
    assert table.predict_quadruple_one({"a": 0, "b": 1.0}).epistemic == pytest.approx(1 / 3)
    assert table.predict_quadruple_one({"a": 0, "b": 1.0, "new": 1}) == IGNORANCE


def test_a_group_not_seen_for_long_becomes_unknown_again():
    table = TableClassifier(half_life=10)
    table.learn_one({"group": "old"}, True, w=64)
    for _ in range(70):
        table.learn_one({"group": "new"}, False)
    expected = Quadruple.from_plausibilities(*count_plausibilities(0.5, 0))
    assert table.predict_quadruple_one({"group": "old"}) == pytest.approx(expected)


def test_a_full_table_forgets_the_least_recent_and_warns_once():
    table = TableClassifier(max_cells=3)

    def fill():
        for value in [1, 2, 3, 1, 4, 5]:
            table.learn_one({"same": "a", "weight": value}, True)

    with pytest.warns(UserWarning, match="'weight' has the most values") as caught:
        fill()
    assert len(caught) == 1
    known = [table.predict_quadruple_one({"same": "a", "weight": v}).positive > 0 for v in range(6)]
    assert known == [False, True, False, False, True, True]


def test_categories_past_the_limit_do_not_pool(monkeypatch):
    monkeypatch.setattr(schema, "MAX_CATEGORIES", 2)
    table = TableClassifier()
    table.learn_one({"c": "a"}, True)
    table.learn_one({"c": "b"}, True)
    with pytest.warns(UserWarning, match="'c' has more categories"):
        table.learn_one({"c": "c"}, True, w=100)
    assert table.predict_quadruple_one({"c": "d"}) == IGNORANCE


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 0, 2)])
def test_merging_equals_pooling(order):
    merged, pooled = TableClassifier(), TableClassifier()
    for seed in order:
        site = TableClassifier()
        for x, y in ragged(80, seed):
            site.learn_one(x, y)
            pooled.learn_one(x, y)
        merged.merge(site)
    for x, _ in ragged(40, 4) + ragged(40, 5):
        assert merged.predict_preferences_one(x) == pooled.predict_preferences_one(x)


def test_knows_its_large_groups_best():
    table, sizes = TableClassifier(), collections.Counter()
    for x, y in datasets.ChestPain(seed=0):
        table.learn_one(x, y)
        sizes[tuple(x.items())] += 1
    (common, _), *_, (rare, _) = sizes.most_common()
    assert table.predict_quadruple_one(dict(common)).epistemic < 0.001
    assert table.predict_quadruple_one(dict(rare)).epistemic > 0.02
