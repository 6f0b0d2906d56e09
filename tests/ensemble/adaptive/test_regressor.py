"""The regressor that follows change, and its members."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest
from river import checks, metrics
from river.evaluate import progressive_val_score
from sklearn import linear_model

from online_poss import AdaptiveRegressor, evaluate, load, save
from online_poss.ensemble.adaptive.ridge import Ridge
from online_poss.stream import LiveStream
from tests.streams import taught


def line(size, slope=4.0, seed=0):
    rng = random.Random(seed)
    events = [{"dose": rng.random(), "ward": rng.choice("ab")} for _ in range(size)]
    return [(x, slope * x["dose"] + (x["ward"] == "a") + rng.gauss(0, 0.3)) for x in events]


@pytest.fixture(scope="module")
def settled():
    return taught(AdaptiveRegressor(), line(300))


def test_ridge_agrees_with_scikit_learn_whatever_the_units():
    rng = np.random.default_rng(0)
    X, w = rng.normal(size=(50, 3)) * [1e-6, 1, 1e6] + [1, 0, 0], rng.uniform(0.1, 2, 50)
    y, model = X @ [1e6, -2, 0] + rng.normal(size=50), Ridge()
    for row, target, weight in zip(X, y, w, strict=True):
        model.learn_one(dict(enumerate(row)), target, w=weight)
    Z = X - np.average(X, axis=0, weights=w)
    Z /= np.sqrt(np.average(Z**2, axis=0, weights=w))
    expected = linear_model.Ridge(alpha=1.0).fit(Z, y, sample_weight=w).predict(Z)
    assert [model.estimate(dict(enumerate(row)))[0] for row in X] == pytest.approx(
        expected, abs=1e-5
    )


def test_after_a_change_it_doubts_then_recovers():
    model, found, changes = AdaptiveRegressor(), [], []
    for event, (x, y) in enumerate(line(700) + line(500, slope=-4.0, seed=1)):
        pi = model.predict_possibility_one(x)
        cut = pi.cut(0.1)
        found.append((abs(y - pi.mean), pi.epistemic, cut.upper - cut.lower, pi(y) >= 0.1))
        model.learn_one(x, y)
        changes += [event] * model.drift_detected
    error, doubt, width, is_held = np.array(found).T
    assert doubt[700:750].mean() > 3 * doubt[500:700].mean()
    assert width[700:750].mean() > 2 * width[500:700].mean()
    assert error[1000:].mean() < 0.3  # the noise alone gives 0.24
    assert 0.87 < is_held[30:].mean() < 0.94
    assert is_held[700:].mean() > 0.8
    assert [700 <= event < 730 for event in changes] == [True]


def test_intervals_are_wider_where_the_noise_is_larger():
    rng = random.Random(0)
    stream = [({"ward": ward}, rng.gauss(0, 4 if ward == "a" else 1)) for ward in "ab" * 200]
    model = taught(AdaptiveRegressor(), stream)
    noisy, calm = (model.predict_possibility_one({"ward": ward}).aleatoric for ward in "ab")
    assert 3 < noisy / calm < 5


def test_the_quadruple_is_sure_far_from_the_threshold_and_ignorant_of_the_unknown(settled):
    x = {"dose": 0.5, "ward": "b"}
    assert settled.predict_quadruple_one(x, 0).positive > 0.95
    assert settled.predict_quadruple_one(x, 4).negative > 0.95
    assert settled.predict_quadruple_one(x, 2).aleatoric > 0.5
    assert settled.predict_quadruple_one(x | {"dose": 999}, 0).epistemic > 0.99
    assert AdaptiveRegressor().predict_quadruple_one(x, 0) == (0, 0, 0, 1)


def test_a_constant_target_is_never_certain():
    model = taught(AdaptiveRegressor(), [({}, 5.0)] * 20)
    assert model.predict_one({}) == pytest.approx(5)
    assert model.predict_quadruple_one({}, 4).epistemic >= 0.05
    assert model.predict_quadruple_one({}, 4).positive > 0.8


def test_the_units_of_the_target_change_nothing():
    stream, x = line(100), {"dose": 0.2, "ward": "a"}
    plain = taught(AdaptiveRegressor(), stream).predict_possibility_one(x)
    scaled = taught(AdaptiveRegressor(), [(x, 1e6 * (y + 50)) for x, y in stream])
    cut, expected = scaled.predict_possibility_one(x).cut(0.1), plain.cut(0.1)
    assert (cut.lower / 1e6 - 50, cut.upper / 1e6 - 50) == pytest.approx(
        (expected.lower, expected.upper)
    )


def test_light_events_leave_it_ignorant():
    model = AdaptiveRegressor()
    for x, y in line(50):
        model.learn_one(x, y, w=0.02)
    assert model.predict_quadruple_one(x, -100).epistemic == 1


@pytest.mark.parametrize(("x", "y"), [({"dose": np.inf}, 1), ({"dose": "a"}, 1), ({}, None)])
def test_bad_input_changes_nothing(settled, x, y):
    before = pickle.dumps(settled)
    with pytest.raises((ValueError, TypeError)):
        settled.learn_one(x, y)
    assert pickle.dumps(settled) == before


@pytest.mark.filterwarnings("ignore:feature")
def test_wild_numbers_and_late_features_leave_finite_answers():
    wild = [({"dose": 1e300, "new": -1e300}, 1e75), ({"dose": None, "new": 5e-324}, -1e75)]
    model = taught(AdaptiveRegressor(), line(30) + wild + line(10))
    assert all(np.isfinite(model.predict_one(x)) for x, _ in wild)


def test_a_saved_model_goes_on_exactly_and_frames_agree(settled, tmp_path):
    save(settled, tmp_path / "model")
    stream, opened = line(20, seed=1), load(tmp_path / "model")
    X, y = pd.DataFrame([x for x, _ in stream]), [y for _, y in stream]
    opened.learn_many(X, y)
    twin = taught(settled.clone(include_attributes=True), stream)
    assert opened.predict_many(X).tolist() == [twin.predict_one(x) for x, _ in stream]
    assert tuple(opened.predict_quadruple_many(X, 2).iloc[0]) == twin.predict_quadruple_one(
        stream[0][0], 2
    )


def test_late_targets_reward_what_was_said_at_the_time():
    """In runs of 20, the last target foresees the next, and is wrong 20 events ahead."""
    rng = random.Random(0)
    stream = [({"noise": rng.random()}, i // 20 % 2 + rng.gauss(0, 0.1)) for i in range(300)]
    prompt, ours, rivers = (AdaptiveRegressor() for _ in range(3))
    live = LiveStream(ours, target="y", id="id")
    for i, (x, _) in enumerate(stream):
        live.process(x | {"id": i})
        if i >= 19:
            live.process({"id": i - 19, "y": stream[i - 19][1]})
    progressive_val_score(stream, rivers, metrics.MAE(), delay=20)
    assert taught(prompt, stream).members[0].memory == 1
    assert min(ours.members[0].memory, rivers.members[0].memory) > 20


def test_a_live_stream_holds_a_case_across_a_save(tmp_path):
    live = LiveStream(AdaptiveRegressor(), target="y", id="id")
    live.process({"id": "held", "dose": 0.5, "ward": "b"})
    for i, (x, y) in enumerate(line(20)):
        live.process(x | {"id": i, "y": y})
    save(live, tmp_path / "stream")
    opened = load(tmp_path / "stream")
    for stream in live, opened:
        stream.process({"id": "held", "y": 2.0})
    assert opened.model.members == live.model.members
    assert opened.summary()["scored"] == 21


def test_the_command_has_it(command):
    rows = "".join(f"{x['dose']},{y}\n" for x, y in line(40))
    result = command("run - --target y --model adaptive-regression", pipe="dose,y\n" + rows)
    assert len(result.out.splitlines()) == 41


def test_passes_rivers_checks():
    checks.check_estimator(AdaptiveRegressor())


@pytest.mark.parametrize("x", [{"dose": 0.5}, {"ward": "b"}, {"dose": 0.5, "ward": "new"}])
def test_it_is_not_sure_where_a_value_that_matters_is_missing_or_new(x):
    stream = [
        (x | {"bed": i % 7}, y + 20 * (x["ward"] == "a")) for i, (x, y) in enumerate(line(400))
    ]
    model = taught(AdaptiveRegressor(), stream)
    pi = model.predict_possibility_one(x)
    truths = [y for known, y in stream if known["ward"] == x.get("ward", known["ward"])]
    assert all(pi(y) >= 0.1 for y in np.quantile(truths or [0, 25], [0.05, 0.95]))
    assert model.predict_quadruple_one(x, pi.mean - 1).epistemic > 0.5
    assert model.predict_quadruple_one({"dose": 0.5, "ward": "b"}, 1).positive > 0.9  # no bed


def test_its_numbers_are_not_scored_as_classes():
    with pytest.raises(TypeError, match="use LiveStream"):
        evaluate.prequential(line(5), AdaptiveRegressor())
