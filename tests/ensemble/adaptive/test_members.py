"""The default mix, its own small members, and input that one member would refuse."""

import itertools
import pickle
import random
import warnings

import numpy as np
import pandas as pd
import pytest
from river import preprocessing

from online_poss import (
    Abstain,
    Adaptive,
    AdaptiveRegressor,
    Coin,
    LogisticRegression,
    PiTreeClassifier,
    PiTreeRegressor,
    SparseLogisticRegression,
    evaluate,
    load,
    save,
)
from online_poss.ensemble.adaptive.stump import Stump
from online_poss.stream import LiveStream
from tests.streams import blobs, patients, taught


def names(model):
    return {member.model for member in model.members}


def documents(size, labels=(False, True)):
    rng = random.Random(0)
    return [
        ({f"w{rng.randrange(20_000)}": 1 for _ in range(15)} | {f"hint{y}": 1}, y)
        for y in rng.choices(labels, k=size)
    ]


@pytest.mark.parametrize(("delay", "has_wards"), [(None, True), (20, True), (None, False)])
def test_members_answer_by_rows_as_they_do_by_their_public_methods(delay, has_wards):
    class Public(Adaptive):
        def _plan(self):
            return [schedule._replace(by_rows=False) for schedule in super()._plan()]

    stream = patients(1200)  # long enough for a young forest, whose codes differ
    stream[300:400] = [(x | {"late": i % 3}, y) for i, (x, y) in enumerate(stream[300:400])]
    stream[500:800] = [(x, x["age"] % 2 > 1) for x, _ in stream[500:800]]
    stream[1100::9] = [(x | {"ward": "new"}, 2) for x, _ in stream[1100::9]]
    stream = stream if has_wards else [(x | {"ward": None}, y) for x, y in stream]
    quick, plain = (
        [
            (step.quadruple, step.probabilities)
            for step in evaluate.prequential(stream, kind(seed=0), delay=delay)
        ]
        for kind in (Adaptive, Public)
    )
    assert quick == plain


def test_an_event_whose_dict_is_reused_is_read_again():
    reused, fresh, buffer = Adaptive(seed=0), Adaptive(seed=0), {}
    for (other, _), (x, y) in itertools.pairwise(blobs(60)):
        buffer.update(other)
        reused.predict_quadruple_one(buffer)
        buffer.update(x)
        reused.learn_one(buffer, y)
        fresh.learn_one(x, y)
    assert reused.predict_proba_one(x) == fresh.predict_proba_one(x)


def test_the_linear_member_follows_the_classes():
    model = taught(Adaptive(seed=0), blobs(20, labels="ab"))
    assert "LogisticRegression" in names(model)
    assert "Pairwise(LogisticRegression)" in names(taught(model, blobs(20)))
    taught(model, blobs(60, labels="abcdefghijkl"))
    assert names(model) == {"PiForestClassifier", "PiKNNClassifier", "Stump"}
    assert sum(member.weight for member in model.members) == pytest.approx(1)


@pytest.mark.parametrize(("numbers", "is_exact"), [(28, True), (29, False)])
def test_a_nominal_feature_counts_by_its_categories_alone(numbers, is_exact):
    findings = [dict.fromkeys(range(50), answer) for answer in ("yes", "no") * 2]
    stream = [(x | {f"n{j}": i / 2 for j in range(numbers)}, i > 1) for i, x in enumerate(findings)]
    assert ("LogisticRegression" in names(taught(Adaptive(seed=0), stream))) == is_exact


@pytest.mark.parametrize("labels", ["ab", "abc"])
def test_words_leave_only_sparse_members_and_no_warning(labels, tmp_path):
    model, stream = Adaptive(seed=0), documents(150, labels)
    with warnings.catch_warnings(action="error"):
        steps = list(evaluate.prequential(stream, model, delay=5))
    assert all("Sparse" in name for name in names(model))
    assert sum(step.correct for step in steps[-50:]) >= 45
    assert model.unfamiliar_one({"hinta": 1, "new": 1}) == {"new": "a new feature"}
    save(model, tmp_path / "model")
    assert taught(load(tmp_path / "model"), stream).members == taught(model, stream).members


def test_a_live_stream_goes_on_when_its_input_proves_to_be_words():
    live = LiveStream(Adaptive(seed=0), target="y")
    for x, y in documents(80):
        live.process(x | {"y": y})
    assert names(live.model) == {"SparseLogisticRegression"}


def test_a_saved_mix_goes_on_exactly(tmp_path):
    stream = patients(330)
    model = taught(Adaptive(), stream[:256])  # a member has just been started
    save(model, tmp_path / "model")
    opened = taught(load(tmp_path / "model"), stream[256:])
    assert opened.members == taught(model, stream[256:]).members


def ring(size, seed=0):
    """No line divides these classes."""
    X = np.random.default_rng(seed).normal(size=(size, 2)).tolist()
    return [({"u": u, "v": v}, u * u + v * v > 1.4) for u, v in X]


def linear_member(model):
    return next(member for member in model.members if member.model == "LogisticRegression")


@pytest.mark.parametrize("delay", [None, 100])
def test_a_hopeless_linear_member_rests_and_is_tried_again(delay):
    model = Adaptive(seed=0)
    seen = [linear_member(model) for _ in evaluate.prequential(ring(1000), model, delay=delay)]
    assert {(member.memory, member.weight) for member in seen[255:768]} == {(256, 0)}
    assert 280 < seen[-1].memory < 1000 - 512
    assert sum(member.weight for member in model.members) == pytest.approx(1)


def test_a_linear_member_that_fits_never_rests():
    assert linear_member(taught(Adaptive(seed=0), patients(1000))).memory == 1000


def test_a_rest_is_saved():
    stream = ring(800)
    model = taught(Adaptive(seed=0), stream[:300])
    opened = pickle.loads(pickle.dumps(model))
    assert linear_member(opened).weight == 0
    assert taught(opened, stream[300:]).members == taught(model, stream[300:]).members


@pytest.mark.parametrize(("flipped", "memory"), [(False, 2100), (True, 2100 - 1024)])
def test_the_old_forest_gives_way_only_after_a_change(flipped, memory):
    stream = ring(1100) + [(x, y != flipped) for x, y in ring(1000, seed=1)]
    members = taught(Adaptive(seed=0), stream).members
    assert max(m.memory for m in members if m.model == "PiForestClassifier") == memory


def test_a_code_among_categories_is_a_category_for_young_members_too():
    stream = [({"ward": "a"}, True)] * 16 + [({"ward": 7}, False), ({"ward": "a"}, True)] * 20
    model = taught(Adaptive(PiTreeClassifier()), stream)
    assert [model.predict_one({"ward": ward}) for ward in ("a", 7, 7.0)] == [True, False, False]


@pytest.mark.parametrize("model", [Adaptive(PiTreeClassifier()), AdaptiveRegressor()], ids=str)
def test_a_dose_among_categories_is_a_category_for_young_members_too(model):
    stream = [({"drug": "none"}, 0)] * 16 + [({"drug": "5 mg"}, 0), ({"drug": "5 g"}, 1)] * 20
    taught(model, stream)
    assert [round(model.predict_one({"drug": dose})) for dose in ("5 mg", "5 g")] == [0, 1]


@pytest.mark.parametrize("kind", [LogisticRegression, SparseLogisticRegression])
def test_what_one_member_refuses_changes_none(kind):
    model = taught(Adaptive([Coin(), kind()]), blobs(40, labels="ab"))
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="Pairwise"):
        model.learn_one({"u": 1}, "c")
    with pytest.raises(ValueError, match="'u'"):
        model.learn_one({"u": np.inf}, "a")
    with pytest.raises(ValueError, match="'u'"):
        model.learn_many(pd.DataFrame({"u": [1, np.inf]}), ["a", "b"])
    assert pickle.dumps(model) == before


def test_a_wild_number_is_warned_of_once():
    wild = [({"u": 9999.0, "v": 0.0}, "a")]
    with warnings.catch_warnings(record=True, action="always") as caught:
        taught(Adaptive(PiTreeClassifier()), (blobs(70) + wild) * 3)
    assert ["'u': 9999 is far above" in str(warning.message) for warning in caught] == [True]


@pytest.mark.parametrize(
    "model",
    [
        Abstain(Coin()),
        Adaptive(Coin()),
        PiTreeRegressor(),
        preprocessing.StandardScaler() | LogisticRegression(),
        [Coin(), Coin],
    ],
    ids=lambda model: type(model).__name__,
)
def test_only_plain_classifiers_can_be_members(model):
    with pytest.raises(TypeError, match="goes around it"):
        Adaptive(model)


def test_an_empty_list_is_refused():
    with pytest.raises(ValueError, match="at least one"):
        Adaptive([])


def shares(model, x):
    """The counts' shares, with the smoothing left in."""
    return np.array([*model.predict_proba_one(x).values()])


def smoothed(counts):
    return (counts + 0.2 / len(counts)) / (counts.sum() + 0.2)


@pytest.mark.parametrize("seed", range(5))
def test_the_stump_against_every_split(seed):
    rng = np.random.default_rng(seed)
    X, y, w = rng.normal(size=(40, 3)), rng.integers(3, size=40), rng.uniform(1, 2, size=40)
    model = Stump(window_size=12)
    for row, label, weight in zip(X, y, w, strict=True):
        model.learn_one(dict(enumerate(row)), label, w=weight)
    X, y, w = X[-12:], y[-12:], w[-12:]

    def impurity(left):
        sides = [np.bincount(y[side], w[side], 3) for side in (left, ~left) if side.any()]
        return sum(n.sum() * (1 - np.sum((n / n.sum()) ** 2)) for n in sides)

    left = min((column <= value for column in X.T for value in column), key=impurity)
    counts = np.bincount(y, w * (left == left[0]), 3)
    assert shares(model, dict(enumerate(X[0]))) == pytest.approx(smoothed(counts))
    assert model.predict_quadruple_one({}) == (0, 0, 0, 1)


def test_a_stump_with_no_number_to_split_is_a_coin():
    model = taught(Stump(window_size=4), [({"ward": "a"}, y) for y in "aabbb"])
    assert shares(model, {"ward": "b"}) == pytest.approx(smoothed(np.array([1, 3])))


def test_a_leading_sparse_member_does_not_read_a_gap_as_zero():
    rng = np.random.default_rng(0)
    X, slopes = rng.normal(size=(150, 130)), np.r_[np.ones(12), np.zeros(118)]
    stream = [(dict(enumerate(row.tolist())), bool(row @ slopes > -3)) for row in X]
    model = taught(Adaptive(seed=0), stream)
    sparse = max(member.weight for member in model.members if "Sparse" in member.model)
    assert "LogisticRegression" not in names(model)
    assert model.predict_quadruple_one({}).epistemic >= sparse / model.members[0].weight > 0.5


def test_one_short_event_does_not_make_a_wide_table_words():
    stream = [(dict.fromkeys(range(510), float(i)), i % 2) for i in (0, 3, 2)]
    assert "Stump" in names(taught(Adaptive(seed=0), [*stream, ({"new": 1.0}, 0)]))


def test_a_given_model_still_says_once_that_the_input_is_too_wide():
    stream = [({f"w{i}.{j}": 1 for j in range(8)}, i % 2) for i in range(22)]
    with warnings.catch_warnings(record=True, action="always") as caught:
        taught(Adaptive(LogisticRegression()), stream)
    assert ["SparseLogisticRegression" in str(warning.message) for warning in caught] == [True]


def test_a_blank_lab_value_is_a_gap():
    stream = [
        ({"age": x["age"], "marker": f"{i % 7}.5 mg"}, y) for i, (x, y) in enumerate(patients(99))
    ]
    model = taught(Adaptive(seed=0), stream)
    blank, gap, known = (
        model.predict_quadruple_one({"age": 85, "marker": value})
        for value in ("n/a", None, "3.5 mg")
    )
    assert blank == gap != known
