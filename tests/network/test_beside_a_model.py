"""The network in a live stream."""

import math
import random

import pytest

from online_poss import (
    Abstain,
    LogisticRegression,
    PiNetwork,
    PiTreeRegressor,
    Threshold,
    datasets,
    load,
    save,
)
from online_poss.stream import LiveStream

ORDINARY = {"sex": "F", "pregnant": True, "pulse": 110}
ODD = ORDINARY | {"sex": "M"}


def ward(model, label=lambda pulse: pulse > 90, **options):
    rng, stream = random.Random(0), LiveStream(model, target="y", **options)
    for i in range(400):
        pulse = rng.randint(50, 120)
        stream.process(
            {"sex": "FM"[i % 2], "pregnant": i % 6 == 0, "pulse": pulse, "y": label(pulse)}
        )
    return stream


@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: Abstain(Threshold(m, risk=0.2))])
def test_an_odd_record_is_not_answered_as_sure(wrap, tmp_path, caplog):
    extras = ["interval", "unfamiliar"]
    plain = ward(wrap(LogisticRegression()), extras=extras)
    save(ward(wrap(LogisticRegression()), extras=extras, network=PiNetwork()), tmp_path / "ward")
    checked = load(tmp_path / "ward")
    assert checked.process(ORDINARY) == plain.process(ORDINARY)
    assert plain.process(ODD).uncertainty.positive > 0.8
    answer = checked.process(ODD)
    assert answer[2:] == (None, (0, 0, 0, 1), "epistemic")
    assert answer.interval.width == 1
    assert answer.unfamiliar["sex"] == "'M' does not fit with 'pregnant' = True"
    assert checked.summary()["unfamiliar"] == {"pregnant": 1, "sex": 1}
    assert "does not fit" in caplog.text


def test_a_regressor_gives_an_odd_record_an_endless_interval():
    stream = ward(PiTreeRegressor(), float, network=PiNetwork())
    assert stream.process(ODD | {"y": 110}).uncertainty[:2] == (-math.inf, math.inf)
    assert math.isfinite(stream.process(ORDINARY).uncertainty.upper)


def test_few_rows_of_ordinary_patients_are_held_back():
    options = {"target": "y", "patient": "patient", "time": "hour", "network": PiNetwork()}
    stream = LiveStream(LogisticRegression(), **options)
    answers = [stream.process(x | {"y": y}) for x, y in datasets.Ward(n_stays=250, seed=0)]
    assert stream.network.edges
    assert sum(bool(a and a.reason) for a in answers) < 0.02 * len(answers)


def test_the_option_takes_a_network():
    with pytest.raises(TypeError, match="network must be a PiNetwork"):
        LiveStream(LogisticRegression(), target="y", network=True)
