"""Every stack of wrappers is either refused at construction, or survives saving and copying."""

import itertools
import pickle
import random

import pytest

from online_poss import (
    Abstain,
    Adaptive,
    Coin,
    EpistemicSampler,
    LogisticRegression,
    Pairwise,
    SparseLogisticRegression,
    TableClassifier,
    Threshold,
)
from online_poss.base.learner import schema_of
from online_poss.storage.container import dumps, loads
from tests.streams import taught

WRAPPERS = {
    "Abstain": lambda model: Abstain(model, max_error=0.3),
    "Adaptive": lambda model: Adaptive(model, seed=0),
    "Pairwise": Pairwise,
    "Sampler": lambda model: EpistemicSampler(model, seed=0),
    "Threshold": lambda model: Threshold(model, sensitivity=0.8),
}
# What each wrapper accepts directly inside it, besides a plain model.
ACCEPTS = {
    "Abstain": {"Abstain", "Adaptive", "Pairwise", "Threshold"},
    "Adaptive": {"Pairwise"},
    "Pairwise": {"Abstain", "Adaptive", "Pairwise", "Threshold"},
    "Sampler": set(WRAPPERS),
    "Threshold": {"Adaptive", "Pairwise"},
}
STREAM = [({"level": i % 3}, i % 3 == 0 or i % 7 == 0) for i in range(24)]


def build(names):
    return WRAPPERS[names[0]](build(names[1:])) if names else TableClassifier()


def answers(model):
    return [model.predict_quadruple_one(x) for x, _ in STREAM[:3]]


@pytest.mark.parametrize(
    "names", [s for n in (1, 2, 3) for s in itertools.product(WRAPPERS, repeat=n)], ids="-".join
)
def test_a_stack_is_refused_or_keeps_what_it_learned(names):
    if any(inner not in ACCEPTS[outer] for outer, inner in itertools.pairwise(names)):
        with pytest.raises(TypeError):
            build(names)
        return
    model = taught(build(names), STREAM)
    assert answers(model)[0].epistemic < 1
    copies = [loads(dumps(model), "a stack"), pickle.loads(pickle.dumps(model))]
    assert [answers(other) for other in copies] == [answers(model)] * 2
    later = answers(taught(model, STREAM[:6]))
    assert [answers(taught(other, STREAM[:6])) for other in copies] == [later] * 2


def test_the_copies_in_pairwise_follow_a_wrappers_options_and_keep_their_own_models():
    model = taught(Pairwise(Threshold(Coin(), sensitivity=0.8)), STREAM)
    model.mutate({"model": {"risk": 0.2}})
    assert answers(model) == answers(taught(Pairwise(Threshold(Coin(), risk=0.2)), STREAM))


def test_a_threshold_on_a_class_that_no_copy_would_meet_is_refused():
    with pytest.raises(TypeError, match="put the Threshold outside Pairwise"):
        Pairwise(Abstain(Threshold(LogisticRegression(), label="ill", risk=0.1)))


def test_pairwise_reads_words_without_a_dense_schema():
    rng, model = random.Random(0), Pairwise(SparseLogisticRegression())
    for i in range(600):  # more words than a dense schema takes, which would warn
        words = {f"w{rng.randrange(10**6)}": 1 for _ in range(30)}
        model.learn_one(words | {"abc"[i % 3]: 1}, "abc"[i % 3])
    assert schema_of(model) is None
    assert [model.predict_one({word: 1}) for word in "abc"] == ["a", "b", "c"]
    assert model.unfamiliar_one({"a": 1, "z": 1}) == {"z": "a new feature"}


def test_sparse_copies_agree_on_what_is_a_number_and_what_a_category():
    stream = [({"age": 50, "stage": "3a"}, "a"), ({"stage": 2}, "b"), ({"stage": "3b"}, "b")]
    model = taught(Pairwise(SparseLogisticRegression()), stream)
    before = dumps(model)
    for label in "bc":
        with pytest.raises(ValueError, match="'age' is numeric"):
            model.learn_one({"age": "old"}, label)
    assert dumps(model) == before


@pytest.mark.parametrize("names", ["Pairwise-Abstain", "Pairwise-Adaptive", "Adaptive-Pairwise"])
def test_a_code_that_was_declared_nominal_is_so_in_every_layer(names):
    outer, inner = (WRAPPERS[name] for name in names.split("-"))
    model = taught(outer(inner(LogisticRegression(nominal_attributes=["level"]))), STREAM)
    assert model.unfamiliar_one({"level": 1.5}) == {"level": "1.5 is a new category"}
