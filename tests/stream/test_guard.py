"""A stream under threads and interrupts."""

import concurrent.futures
import copy
import itertools
import random
import sys

import pytest

from online_poss import Abstain, TableClassifier
from online_poss.storage.container import dumps, loads
from online_poss.stream import LiveStream
from tests.interrupts import ctrl_c, is_cut, throw


def fresh():
    return LiveStream(Abstain(TableClassifier()), target="y", id="id", group="ward")


def case(i):
    rng = random.Random(i)
    return {"id": i, "ward": rng.choice("abc"), "y": rng.random() < 0.3}


def test_threads_give_the_results_of_some_order():
    stream, interval = fresh(), sys.getswitchinterval()

    def work(i):
        if i % 40 == 0:  # the model in a saved copy has learned just the cases that it counts
            twin = loads(dumps(stream), "a copy")
            answer = twin.process(case(-1))
            return None, answer
        return i, stream.process(case(i))

    sys.setswitchinterval(1e-6)
    try:
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            results = list(pool.map(work, range(1200)))
    finally:
        sys.setswitchinterval(interval)
    alone = fresh()
    for i, answer in sorted(results, key=lambda result: (result[1].event, result[0] is not None)):
        found = copy.deepcopy(alone).process(case(-1)) if i is None else alone.process(case(i))
        assert found == answer
    assert alone.summary() == stream.summary()


@pytest.mark.parametrize("act", [ctrl_c, throw])
@pytest.mark.parametrize("row", [case(9), {"id": 9, "ward": "d"}, {"id": 0, "y": True}])
def test_an_interrupt_at_any_line_leaves_it_whole_or_refusing(row, act):
    start = fresh()
    for earlier in [{"id": 0, "ward": "a"}, case(1), case(2)]:
        start.process(earlier)
    done = copy.deepcopy(start)
    done.process(row)
    whole, refusals = {dumps(start), dumps(done)}, 0
    for step in itertools.count():
        stream = copy.deepcopy(start)
        if not is_cut(step, act, stream.process, row):
            break
        try:
            assert dumps(stream) in whole
        except RuntimeError:
            refusals += 1
            with pytest.raises(RuntimeError, match="interrupted"):
                stream.process(case(10))
    assert step > 50
    assert (refusals > 0) == (act is throw)  # one real Ctrl-C never costs the stream
