import copy
import itertools
import math
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from river import anomaly, checks
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn.metrics import mutual_info_score

from online_poss import PiNetwork, load, save

PARENTS = {1: 0, 2: 0, 3: 1, 4: 1, 5: 4, 7: 6}  # and feature 8 is unrelated


def related(size, seed=0):
    """Events from a known forest, with curved, skewed and nominal features."""
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(size, 9))
    for child, parent in PARENTS.items():
        table[:, child] = 0.9 * table[:, parent] + 0.436 * table[:, child]
    table[:, 3], table[:, 5] = np.abs(table[:, 3]), 1e6 * np.exp(table[:, 5] / 2)
    return [dict(enumerate(row)) | {7: "ab"[row[7] > 0]} for row in table.tolist()]


def taught(events, w=1.0, **options):
    network = PiNetwork(**options)
    for x in events:
        network.learn_one(x, w=w)
    return network


def pairs(edges):
    return set(map(frozenset, edges))


def scores(network, events):
    return np.array([network.score_one(x) for x in events])


@pytest.fixture(scope="module")
def network():
    return taught(related(2000))


def test_finds_a_known_forest(network):
    assert pairs(network.edges) == pairs(PARENTS.items())
    assert len({child for _, child in network.edges}) == len(network.edges)


def test_its_edges_are_the_tree_of_most_mutual_information():
    rng = np.random.default_rng(1)
    table = np.digitize(rng.normal(size=(30, 1)) + rng.normal(size=(30, 6)), [-0.6, 0.6])
    information = np.zeros((6, 6))
    for a, b in itertools.combinations(range(6), 2):
        information[a, b] = mutual_info_score(table[:, a], table[:, b])
    network = PiNetwork(nominal_attributes=range(6))
    for row in table.tolist():
        network.learn_one(dict(enumerate(row)), w=100)
    network.learn_one({}, w=3000)  # this brings on a fit of them all
    expected = zip(*minimum_spanning_tree(-information).nonzero(), strict=True)
    assert pairs(network.edges) == pairs(expected)


def test_keeps_no_edge_between_independent_features():
    tables = np.random.default_rng(2).normal(size=(40, 200, 6)).round(1).tolist()
    assert sum(bool(taught(map(dict, map(enumerate, t))).edges) for t in tables) <= 2


def test_scores_of_ordinary_events_are_uniform_and_swapped_ones_stand_out(network):
    events = related(3000, seed=1)
    found = scores(network, events)
    assert np.mean(found > 0.99) == pytest.approx(0.01, abs=0.006)
    assert np.mean(found > 0.5) == pytest.approx(0.5, abs=0.05)
    swapped = [a | {j: b[j] for j in (1, 2, 5, 6)} for a, b in itertools.pairwise(events[:500])]
    assert np.mean(scores(network, swapped) > 0.99) > 0.5


def test_rows_of_one_patient_count_as_one():
    noise = np.random.default_rng(3).normal(size=(60, 6)).tolist()
    rows = [dict(enumerate(patient)) for patient in noise for _ in range(20)]
    assert taught(rows).edges
    assert not taught(rows, w=0.05).edges
    network = taught([x for x in related(500) for _ in range(5)], w=0.2)
    assert np.mean(scores(network, related(1000, seed=1)) > 0.99) < 0.025


@pytest.mark.parametrize("names", [("pregnant", "sex"), ("with child", "gender")])
def test_names_a_pregnant_man_among_other_features(names):
    (pregnant, sex), rng = names, np.random.default_rng(4)
    events = [
        x | {sex: "FM"[i % 2], pregnant: i % 2 == 0 and rng.random() < 0.15}
        for i, x in enumerate(related(2000))
    ]
    network, men = taught(events), events[1:100:2]
    found = [network.unfamiliar_one(x | {pregnant: True}) for x in men]
    expected = f"True does not fit with {sex!r} = 'M'"
    assert np.mean([reasons.get(pregnant) == expected for reasons in found]) > 0.9
    assert not any(pregnant in network.unfamiliar_one(x) for x in men)


def test_the_rarest_of_common_pairs_is_not_odd():
    events = [{"sex": "FM"[i % 2], "pregnant": i % 6 == 0} for i in range(3000)]
    assert scores(taught(events), events[:6]).max() < 0.99


def test_missing_values_and_new_categories_are_no_odd_combination(network):
    odd = dict.fromkeys(range(9), 0.1) | {0: 2.0, 1: -2.0, 5: 1e6, 7: "a"}
    assert {0, 1} <= network.odd_combinations_one(odd).keys()
    for missing in (None, math.nan, pd.NA):
        assert not network.odd_combinations_one(odd | {0: missing, 1: missing})
    assert network.score_one({}) == network.score_one({6: 2.0, 7: "c"}) == 0


def test_a_far_value_scores_high_and_is_named(network):
    x = related(1)[0] | {8: 9999}
    assert network.score_one(x) > 0.99
    assert "far above" in network.unfamiliar_one(x)[8]


def test_follows_features_that_come_late():
    network = taught(
        [{"a": i % 7} for i in range(100)] + [{"b": i % 3, "c": i % 3} for i in range(200)]
    )
    assert network.edges == [("b", "c")]


def test_bad_input_and_a_weight_of_zero_change_nothing(network):
    before = pickle.dumps(network)
    network.learn_one({"new": 1}, w=0)
    for bad in (math.inf, [1], "text"):
        with pytest.raises((TypeError, ValueError), match="feature 3"):
            network.learn_one({"new": 1, 3: bad})
    with pytest.raises(ValueError, match="feature 3"):
        network.learn_many(pd.DataFrame({3: [1.0, math.inf]}))
    assert pickle.dumps(network) == before
    with pytest.raises(ValueError, match="max_size must be a number in"):
        PiNetwork(max_size=0)


@pytest.mark.parametrize("cut", [0, 150])
def test_copies_and_frames_go_on_as_the_original(cut, tmp_path):
    events = related(400)
    network, expected = taught(events[:cut]), scores(taught(events), events[:30])
    save(network, tmp_path / "network")
    for other in (load(tmp_path / "network"), copy.deepcopy(network), network):
        scores(other, events[:5])
        other.learn_many(pd.DataFrame(events[cut:]))
        assert list(scores(other, events[:30])) == list(expected)


def test_a_wide_table_stays_within_max_size():
    table = np.random.default_rng(5).normal(size=(500, 1)) + np.random.default_rng(6).normal(
        size=(500, 200)
    )
    with warnings.catch_warnings(action="ignore"):
        network = taught(map(dict, map(enumerate, table.tolist())), max_size=1)
    network.score_one({})
    assert network.edges
    assert network._raw_memory_usage < 2**20


class SomeSwapped:
    """Stands in for the data set that River's checks would download."""

    def take(self, size):
        events = itertools.pairwise(related(size // 3))
        return [
            ({f"x{j}": b[j] if i % 20 == 0 and j % 2 else a[j] for j in range(6)}, i % 20 == 0)
            for i, (a, b) in enumerate(events)
        ]


def test_works_as_a_river_detector(monkeypatch):
    monkeypatch.setattr("river.datasets.CreditCard", SomeSwapped)
    checks.check_estimator(PiNetwork())
    guard = anomaly.ThresholdFilter(PiNetwork(), threshold=0.99)
    for x in related(500):
        guard.learn_one(x)
    assert guard.classify(guard.score_one({0: 2.0, 1: -2.0, 2: -2.0, 4: 2.0}))


def test_draws_its_graph_with_names_as_text():
    source = taught([{"<b>": i % 3, "a\\n": i % 3, "z": 1} for i in range(100)]).draw().source
    assert '[label="<b>"]' in source
    assert '[label="a\\\\n"]' in source
    assert source.count("--") == 1
