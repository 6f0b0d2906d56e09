"""Threads and interrupts: never a crash, and never a wrong number."""

import collections
import concurrent.futures
import copy
import pickle
import random
import sys

import pytest

from online_poss import (
    Abstain,
    Adaptive,
    Coin,
    LogisticRegression,
    Pairwise,
    PiForestClassifier,
    PiKNNClassifier,
    PiTreeClassifier,
    PiTreeRegressor,
    SparseLogisticRegression,
    TableClassifier,
    Threshold,
    evaluate,
    load,
    save,
)
from online_poss.stream import LiveStream
from tests.interrupts import count_lines, ctrl_c, is_cut, throw
from tests.streams import patients, taught

MODELS = [
    Coin(half_life=20),
    TableClassifier(half_life=20),
    LogisticRegression(),
    SparseLogisticRegression(),
    PiTreeClassifier(),
    PiForestClassifier(n_models=2, seed=0),
    PiKNNClassifier(window_size=100),
    PiTreeRegressor(),
    Pairwise(LogisticRegression()),
    Abstain(Threshold(PiTreeClassifier(), sensitivity=0.9), max_error=0.2),
    Adaptive(PiTreeClassifier(), seed=0),
]
STREAM = [(x | {"age": round(x["age"], -1)}, int(y)) for x, y in patients(260)]
QUERIES = [x for x, _ in STREAM[:3]]


def quadruple(model, x):
    return model.predict_quadruple_one(x, 0.5 if isinstance(model, PiTreeRegressor) else 1)


def answers(model):
    return [quadruple(model, x) for x in QUERIES]


@pytest.fixture
def restless():
    """Have threads swap as often as they can."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


@pytest.mark.parametrize("template", MODELS, ids=str)
@pytest.mark.usefixtures("restless")
def test_threads_give_the_results_of_some_order(template, tmp_path):
    order = []

    class Event(dict):
        """Notes when it is read, which is under the model's lock."""

        def items(self):
            order.append(self)
            return super().items()

    model = template.clone()
    events = [(Event(x), y) for x, y in STREAM]

    def learn(part):
        taught(model, events[part::2])

    def ask():
        return [quadruple(model, QUERIES[0]) for _ in range(100)]

    def keep():
        save(model, tmp_path / "model")
        return [load(tmp_path / "model"), *(pickle.loads(pickle.dumps(model)) for _ in range(5))]

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(learn, 0), pool.submit(learn, 1), pool.submit(ask), pool.submit(keep)]
        *_, asked, copies = [job.result() for job in jobs]
    if isinstance(model, Coin | SparseLogisticRegression) and not order:
        assert all(sum(q) == pytest.approx(1) for q in asked)
        return
    labels, replay = {id(x): y for x, y in events}, template.clone()
    states = {quadruple(replay, QUERIES[0])}
    for x in {id(x): x for x in order}.values():
        replay.learn_one(dict(x), labels[id(x)])
        states.add(quadruple(replay, QUERIES[0]))
    assert answers(model) == answers(replay)
    assert {*asked, *(quadruple(other, QUERIES[0]) for other in copies)} <= states


@pytest.mark.usefixtures("restless")
def test_threads_lose_no_flip_and_merge_without_deadlock():
    coin, other = Coin(), Coin()
    flips = [({}, i % 3) for i in range(3000)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(taught, [coin] * 4, [flips] * 4))
        assert coin.predict_quadruple_one({}) == taught(Coin(), flips * 4).predict_quadruple_one({})
        list(pool.map(Coin.merge, [coin, other] * 20, [other, coin] * 20, timeout=60))


def outcomes(template, act):
    """Cut an update that has much to do, and then a usual one, at each of their lines."""
    found = collections.Counter()
    is_binary = not (isinstance(template, PiTreeRegressor) or template._multiclass)
    novel = QUERIES[0] | {"ward": "new", "late": 1.5}, 1 if is_binary else 2
    for size, (x, y) in (15, novel), (63, STREAM[63]):
        before, later = taught(template.clone(), STREAM[:size]), [(x, y), *STREAM[size : size + 2]]
        allowed = [answers(taught(copy.deepcopy(before), e)) for e in (later, [(x, y), *later])]
        total = count_lines(copy.deepcopy(before).learn_one, x, y)
        for number in sorted(random.Random(0).sample(range(total), min(total, 120))):
            model = copy.deepcopy(before)
            assert is_cut(number, act, model.learn_one, x, y)
            try:
                found["sound" if answers(taught(model, later)) in allowed else "wrong"] += 1
            except RuntimeError as error:
                found["refused" if "interrupted" in str(error) else "wrong"] += 1
    return found


@pytest.mark.parametrize("template", MODELS, ids=str)
def test_an_exception_at_any_step_leaves_a_model_sound_or_refusing(template):
    found = outcomes(template, throw)
    assert found["sound"]
    assert not found["wrong"]


@pytest.mark.parametrize("template", MODELS, ids=str)
def test_a_model_goes_on_after_ctrl_c_at_any_step(template):
    assert outcomes(template, ctrl_c).keys() == {"sound"}


def hold_in_a_run():
    evaluate.prequential([({}, True)], Coin(), delay=5).finish()


def hold_in_a_stream():
    LiveStream(Coin(), target="y", id="id").process({"id": 1})


@pytest.mark.parametrize("hold", [hold_in_a_run, hold_in_a_stream])
def test_an_interrupt_while_a_case_is_held_changes_no_other_models_answers(hold):
    bystander = Abstain(TableClassifier(), max_error=0.02)
    taught(bystander, [({"clear": i % 5 == 0}, i % 5 == 0 or i % 2 == 0) for i in range(2000)])
    surge = LiveStream(bystander, target="y", id="id")
    assert [surge.process({"clear": True, "id": i}) for i in range(60)][-1].prediction is None
    hold()  # imports and caches make the first run longer
    for number in range(count_lines(hold)):
        assert is_cut(number, throw, hold)
        assert bystander.predict_one({"clear": True}) is True


def test_a_torn_model_refuses_everything_but_a_fresh_clone(monkeypatch, tmp_path):
    tree = taught(PiTreeClassifier(), STREAM[:50])
    monkeypatch.setattr(tree, "_follow_classes", throw)
    with pytest.raises(KeyboardInterrupt):
        tree.learn_one(QUERIES[0], "new")
    calls = [tree.predict_one, tree.predict_set_one, tree.debug_one, tree.unfamiliar_one]
    calls += [lambda x: tree.learn_one(x, 1), lambda x: save(tree, tmp_path / "tree")]
    for call in calls:
        with pytest.raises(RuntimeError, match="interrupted in the middle of an update"):
            call(QUERIES[0])
    assert tree.clone().predict_one(QUERIES[0]) is None


def test_a_pickle_keeps_a_model_shared_with_its_wrapper():
    coin = Coin()
    again, wrapper = pickle.loads(pickle.dumps((coin, Abstain(coin))))
    assert wrapper.model is again
