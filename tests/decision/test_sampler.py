import math
import pickle

import pytest

from online_poss import Coin, EpistemicSampler, LogisticRegression, TableClassifier
from tests.decision.runs import graded
from tests.streams import patients


def asks(sampler, stream):
    wanted = []
    for x, y in stream:
        _, ask = sampler.predict_one(x)
        wanted.append(ask)
        if ask:
            sampler.learn_one(x, y)
    return wanted


@pytest.mark.parametrize("model", [Coin(), TableClassifier(), LogisticRegression()], ids=str)
@pytest.mark.parametrize("budget", [0, 0.05, 0.2, 1])
def test_spends_its_budget_and_never_more(model, budget):
    wanted = asks(EpistemicSampler(model.clone(), budget=budget, seed=0), patients(1000))
    assert all(sum(wanted[:n]) <= math.ceil(budget * n) for n in range(1001))
    assert sum(wanted) >= 0.85 * budget * 1000


def test_asks_about_what_it_does_not_know():
    stream = [
        ({"group": f"rare{i // 200}" if i % 20 == 19 else "usual"}, True) for i in range(2000)
    ]
    wanted = asks(EpistemicSampler(TableClassifier(), budget=0.1, seed=0), stream)
    assert sum(wanted[19::20]) > 50  # random sampling would ask about 10


def test_a_copy_asks_the_same_questions():
    sampler = EpistemicSampler(TableClassifier(), budget=0.2)
    asks(sampler, patients(100))
    assert asks(pickle.loads(pickle.dumps(sampler)), patients(200, 1)) == asks(
        sampler, patients(200, 1)
    )


def test_passes_weights_on():
    sampler = EpistemicSampler(Coin())
    sampler.learn_one({}, True, w=9)
    assert sampler.predict_proba_one({})[0][True] == 0.95


def test_its_first_labels_are_spread_evenly():
    wanted = asks(EpistemicSampler(LogisticRegression(), budget=0.1, seed=0), patients(100))
    assert [i for i, ask in enumerate(wanted) if ask] == list(range(0, 100, 10))


def test_a_new_budget_holds_from_then_on():
    sampler = EpistemicSampler(TableClassifier(), budget=0.05, seed=0)
    asks(sampler, graded(1000))
    sampler.mutate({"budget": 0.5})
    assert 170 <= sum(asks(sampler, graded(400, seed=1))) <= 200
    with pytest.raises(ValueError, match=r"budget must be a number in \[0, 1\]; got None"):
        sampler.budget = None
