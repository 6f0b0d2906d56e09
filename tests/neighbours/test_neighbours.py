import math
import pickle

import numpy as np
import pytest

from online_poss import PiKNNClassifier, Quadruple
from online_poss.possibility import count_plausibilities
from tests.streams import taught

SIZES = 1.5, 3, 6, 12, 24, 48


class Oracle:
    """The method of the manual, by sorting. It serves short streams without wild values."""

    def __init__(self, window_size):
        self.rows, self.window_size = [], window_size
        self.scales, self.scores, self.distances = {}, np.zeros(len(SIZES)), []

    def distance(self, x, other):
        total = 0.0
        for name in [*self.scales, "c"]:  # the features that have had a value
            a, b, spread = x.get(name), other.get(name), self.scales.get(name, [0, 0, 0])[2]
            is_number = isinstance(a, float) and isinstance(b, float) and spread
            total += min(abs(a - b) / spread, 20) if is_number else 1.5 * (a != b)
        return total

    def neighbourhoods(self, x):
        """For each size, the distance, label and count of each neighbour."""
        rows = sorted((self.distance(x, z), y, w) for z, y, w in self.rows[-self.window_size :])
        distances, labels, weights = map(np.array, zip(*rows, strict=True))
        for size in SIZES:
            reach = min(distances[weights.cumsum() >= size], default=math.inf)
            near, gaps = distances <= reach, distances - distances[0]
            share = 1 - gaps / ((reach - distances[0]) or 1)
            yield distances[near], labels[near], (weights * share)[near]

    def votes(self):
        return np.exp(0.2 * self.scores) / np.exp(0.2 * self.scores).sum()

    def learn_one(self, x, y, w):
        if self.rows:
            found, n_classes = list(self.neighbourhoods(x)), len({y, *(r[1] for r in self.rows)})
            self.distances.append((self.votes() @ [c @ d / c.sum() for d, _, c in found], w))
            chances = [(c @ (ys == y) + 0.2 / n_classes) / (c.sum() + 0.2) for _, ys, c in found]
            self.scores = math.exp(-w / 512) * self.scores + w * np.log(chances)
        self.rows.append((x, y, w))
        for name, value in x.items():
            if isinstance(value, float):
                n, mean, spread = self.scales.get(name, (0, 0, 0))
                step, gap = w / (n + w), value - mean
                self.scales[name] = (
                    n + w,
                    mean + step * gap,
                    n and spread + step * (abs(gap) - spread),
                )

    def quadruple(self, x, label):
        found, (distances, weights) = list(self.neighbourhoods(x)), np.transpose(self.distances)
        usual = np.average(distances, weights=weights)
        share = self.votes() @ [c @ (ys == label) / c.sum() for _, ys, c in found]
        n = self.votes() @ [c @ (1 / (1 + (d / usual) ** 4)) for d, _, c in found]
        return Quadruple.from_plausibilities(
            *count_plausibilities(n * share, n * max(1 - share, 0))
        )


def mixed(size, seed=0):
    rng = np.random.default_rng(seed)
    for a, b, c in rng.normal(size=(size, 3)).tolist():
        x = {"a": a, "b": 1e6 * b if rng.random() < 0.8 else None, "c": "pq"[c > 0]}
        yield x, "low" if a + b < -0.5 else "high" if a + c + rng.normal() > 0.5 else "middle"


@pytest.mark.parametrize("window_size", [10, 90])
def test_agrees_with_a_search_by_sorting(window_size):
    model, oracle = PiKNNClassifier(window_size=window_size), Oracle(window_size)
    for i, (x, y) in enumerate(mixed(150)):
        if i > 5 and not model.unfamiliar_one(x):
            assert model.predict_quadruple_one(x, y) == pytest.approx(
                oracle.quadruple(x, y), abs=1e-6
            )
        for learner in (model, oracle):
            learner.learn_one(x, y, w=(1, 2.5, 1)[i % 3])


def test_looks_wide_where_labels_are_noisy_and_close_where_they_are_intricate():
    rng = np.random.default_rng(1)
    values, queries = rng.random(1000).tolist(), rng.random(300).tolist()
    noisy = taught(
        PiKNNClassifier(), [({"a": a}, (a > 0.5) != (rng.random() < 0.25)) for a in values]
    )
    fine = taught(PiKNNClassifier(), [({"a": a}, int(a * 100) % 2 == 1) for a in values])
    assert np.mean([noisy.predict_one({"a": a}) == (a > 0.5) for a in queries]) > 0.93
    assert np.mean([fine.predict_one({"a": a}) == int(a * 100) % 2 for a in queries]) > 0.9


def test_far_neighbours_are_less_evidence_even_inside_the_range():
    line = np.random.default_rng(2).random(500).tolist()
    model = taught(PiKNNClassifier(), [({"a": a, "b": a}, True) for a in line])
    on, off = ({"a": 0.1, "b": b} for b in (0.1, 0.9))
    assert not model.unfamiliar_one(off)
    assert model.predict_quadruple_one(on).epistemic < 0.1
    assert model.predict_quadruple_one(off).epistemic > 0.9


def test_extrapolating_counts_usual_neighbours_in_full():
    rows, x = [({"a": i / 10}, True) for i in range(100)], {"a": 4.95}
    wary, trusting = (taught(PiKNNClassifier(extrapolate=e), rows) for e in (False, True))
    assert trusting.predict_quadruple_one(x).epistemic < wary.predict_quadruple_one(x).epistemic


def test_equal_rows_all_count_by_their_weight():
    model = PiKNNClassifier()
    for y, w in [(True, 0.02)] * 100 + [(False, 2)] * 100:
        model.learn_one({"ward": "a"}, y, w=w)
    expected = Quadruple.from_plausibilities(*count_plausibilities(2, 200, threshold=0.02))
    assert model.predict_quadruple_one({"ward": "a"}, threshold=0.02) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:feature .* is far")
def test_ten_light_rows_of_a_patient_teach_what_one_row_does():
    rng, light, plain = np.random.default_rng(3), PiKNNClassifier(), PiKNNClassifier()
    for patient in rng.normal(size=(100, 4)):
        outcome = rng.random() < 0.5
        plain.learn_one(dict(enumerate(patient)), outcome)
        for row in patient + 0.01 * rng.normal(size=(10, 4)):
            light.learn_one(dict(enumerate(row)), outcome, w=0.1)
    events = [dict(enumerate(row)) for row in rng.normal(size=(100, 4))]
    first, second = (np.array([*map(m.predict_quadruple_one, events)]) for m in (light, plain))
    assert np.abs(first - second).mean() < 0.03


def test_a_new_feature_in_a_few_light_rows_changes_little():
    model, x = taught(PiKNNClassifier(), [({"a": i % 10}, i % 10 > 4) for i in range(60)]), {"a": 8}
    model.learn_one({"a": 7.5}, True)
    before = model.predict_quadruple_one(x)
    for _ in range(3):
        model.learn_one({"a": 1, "new": 1}, False, w=0.002)
    assert model.predict_quadruple_one(x | {"new": 1}) == pytest.approx(before, abs=0.02)


def test_forgets_what_has_left_the_window():
    model = taught(PiKNNClassifier(window_size=50), [({"a": i % 5}, "old") for i in range(100)])
    size = len(pickle.dumps(model))
    taught(model, [({"a": i % 5}, "new") for i in range(50)])
    assert model.predict_proba_one({"a": 2})["old"] < 0.02
    assert len(pickle.dumps(model)) < size + 50


def test_a_bad_window_is_refused():
    with pytest.raises(ValueError, match="window_size must be an integer of at least 1"):
        PiKNNClassifier(window_size=0)
