import subprocess
import sys

import numpy as np
import pytest
from matplotlib import pyplot

from online_poss import (
    Abstain,
    Adaptive,
    AdditiveLogisticRegression,
    Coin,
    LogisticRegression,
    PiTreeRegressor,
    Quadruple,
    Threshold,
    datasets,
    evaluate,
    plot,
)
from tests.streams import blobs, taught


@pytest.fixture(autouse=True)
def _no_screen():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def test_a_long_stream_is_drawn_in_bounded_detail():
    ax = plot.over_time(Quadruple(0, 0, 0.75, 0.25) for _ in range(9001))
    corners = ax.collections[0].get_paths()[0].vertices
    assert ax.get_xlim() == (0, 9001)
    assert set(corners[:, 1]) == {0, 0.25}
    assert len(set(corners[:, 0])) < 2002


def test_an_additive_models_curves_are_drawn_for_the_class_in_question():
    rng, model = np.random.default_rng(0), AdditiveLogisticRegression()
    with pytest.raises(ValueError, match="nothing to draw"):
        plot.curves(model)
    for sodium, noise in rng.uniform(125, 155, (800, 2)).tolist():
        model.learn_one({"noise": noise, "sodium": sodium}, 20 * rng.random() < abs(sodium - 140))
    first, second = plot.curves(model)
    assert (first.get_xlabel(), second.get_xlabel()) == ("sodium", "noise")
    table = model.curve("sodium")
    assert first.lines[0].get_ydata() == pytest.approx(table["odds_ratio"])
    assert first.collections[0].get_paths()[0].vertices[:, 1].max() == max(table["upper"])
    (other,) = plot.curves(Threshold(model, risk=0.5, label=False), limit=1)
    assert 1 / other.lines[0].get_ydata() == pytest.approx(table["odds_ratio"])
    with pytest.raises(TypeError, match="needs an AdditiveLogisticRegression"):
        plot.curves(LogisticRegression())


def test_a_spent_run_is_refused():
    with pytest.raises(ValueError, match="only once"):
        plot.over_time(evaluate.prequential([({}, True)], Coin()).finish())


def test_curves_show_their_numbers():
    curve = evaluate.RejectionCurve()
    for doubt, correct in [(0.1, True), (0.9, False)]:
        curve.update(doubt, correct)
    assert plot.rejection(curve).lines[0].get_xydata().tolist() == [[0, 0.5], [0.5, 1]]
    sizes = evaluate.by_sample_size(Coin(), datasets.CoinFlips(seed=0), [({}, True)], [0, 1])
    assert plot.sample_size({"coin": sizes}).lines[0].get_ydata() == pytest.approx([1, 1 / 3])


def test_maps_put_each_feature_on_its_axis():
    stream = blobs(60, labels="ab")
    model = taught(LogisticRegression(), stream)
    axes = plot.maps(model, ("u", -1, 3), ("v", 0, 9), examples=stream, resolution=3)
    q = model.predict_quadruple_one({"u": 3, "v": 4.5})
    assert [ax.collections[0].get_array()[1, 2] for ax in axes] == [q.aleatoric, q.epistemic]


def test_bands_span_the_cut_even_when_it_is_endless():
    tree = taught(PiTreeRegressor(), [({"x": 1}, y) for y in (1.0, 2.0, 4.0)])
    cut = tree.predict_possibility_one({"x": 1}).cut(0.1)
    heights = plot.bands(tree, ("x", 0, 2)).collections[0].get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == pytest.approx((cut.lower, cut.upper))
    assert np.isfinite(plot.bands(PiTreeRegressor(), ("x", 0, 2)).get_ylim()).all()


def test_names_the_extra_when_it_is_missing():
    script = "import sys; sys.modules['matplotlib'] = None; import online_poss; online_poss.plot"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "needs the extra 'plot'" in result.stderr


def test_weights_show_short_memories_taking_over_at_the_marked_change():
    model = Abstain(Adaptive(Coin()))
    flips = [({}, event < 600) for event in range(620)]
    upper, lower = plot.weights(evaluate.prequential(flips, model), model)
    *bands, changes = lower.collections
    assert bands[0].get_label() == "Coin, more"
    assert bands[0].get_paths()[0].contains_point((590, 0.5))
    assert bands[-1].get_label() == "Coin, up to 64"
    assert bands[-1].get_paths()[0].contains_point((615, 0.5))
    assert [600 < line[0, 0] < 620 for line in changes.get_segments()] == [True]
    assert upper.collections[0].get_label() == "epistemic"


def test_weights_need_a_run_of_an_adaptive_that_is_still_to_be_made():
    model = Adaptive(Coin())
    with pytest.raises(TypeError, match="finished steps"):
        plot.weights(list(evaluate.prequential([({}, True)], model)), model)
    with pytest.raises(TypeError, match="needs an Adaptive; got Coin"):
        plot.weights(iter([]), Coin())


@pytest.mark.parametrize(("k", "m", "tau"), [(7, 3, 0.5), (0, 10, 0.05), (0, 0, 0.5), (5, 95, 0.1)])
def test_the_marked_plausibilities_top_what_lies_under_both_curves(k, m, tau):
    likelihood, *sides = (line.get_xydata() for line in plot.crossing(k, m, threshold=tau).lines)
    for support, ((place, height),) in (sides[:2], sides[2:]):
        under_both = np.minimum(likelihood[:, 1], support[:, 1])
        assert (support[under_both.argmax(), 0], under_both.max()) == pytest.approx((place, height))
