"""Models that steer by their own answers are handed the one that each case really got."""

import collections

import pytest

from online_poss import Abstain, Adaptive, Coin, LogisticRegression, Threshold, evaluate
from online_poss.decision.late import receipt_of, teach
from online_poss.storage.container import dumps, loads
from online_poss.stream import LiveStream
from tests.decision.runs import awaited_prediction
from tests.streams import patients

DELAY = 30
MODELS = {
    "sensitivity": lambda: Threshold(LogisticRegression(), sensitivity=0.8),
    "error": lambda: Abstain(LogisticRegression(), max_error=0.2),
    "adaptive": lambda: Adaptive(LogisticRegression()),
    "nested": lambda: Abstain(Threshold(Adaptive(seed=0), sensitivity=0.8), max_total=0.9),
}


def by_hand(model, events, *, recall):
    waiting, answers = collections.deque(), []
    for x, y in events:
        if len(waiting) == DELAY:
            teach(model, *waiting.popleft())
        answers.append((awaited_prediction(model, x), model.predict_quadruple_one(x, True)))
        waiting.append((x, y, receipt_of(model, x) if recall else None))
    return answers


@pytest.mark.parametrize("name", MODELS)
def test_a_run_and_a_restarted_stream_steer_by_first_answers(name):
    make, events = MODELS[name], patients(250)
    expected = by_hand(make(), events, recall=True)
    assert expected != by_hand(make(), events, recall=False)
    run = evaluate.prequential(events, make(), label=True, delay=DELAY)
    assert [(step.prediction, step.quadruple) for step in run] == expected

    stream, answers = LiveStream(make(), target="y", id="id", positive=True), []
    for i, (x, _) in enumerate(events):
        if i >= DELAY:
            stream.process({"id": i - DELAY, "y": events[i - DELAY][1]})
        if i % 90 == 0:
            stream = loads(dumps(stream), "a restart")
        answers.append(stream.process({"id": i, **x})[2:4])
    assert answers == expected


def test_a_stream_is_about_the_label_of_its_threshold():
    model = Threshold(Coin(), label="ill", risk=0.1)
    stream = LiveStream(model, target="y")
    for y in ["well", "well", "well", "ill"] * 25:
        stream.process({"y": y})
    answer = stream.process({})
    assert (answer.prediction, answer.probability) == ("ill", pytest.approx(0.25, abs=0.01))
    assert answer.uncertainty == model.model.predict_quadruple_one({}, "ill", threshold=0.1)
    with pytest.raises(ValueError, match="'well', but the Threshold is about 'ill'"):
        LiveStream(model, target="y", positive="well")
