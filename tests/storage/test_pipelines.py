"""A River pipeline that ends in one of our models is saved whole, and works where a model does."""

import ast
import os
import sys
from pathlib import Path

import pytest
import river
from river import anomaly, compose, feature_selection, linear_model, stats, utils
from river import feature_extraction as fx
from river import preprocessing as pp

from online_poss import (
    Abstain,
    LogisticRegression,
    PiNetwork,
    PiTreeRegressor,
    SparseLogisticRegression,
    Threshold,
    load,
    predict_quadruple_one,
    save,
)
from online_poss.storage import pipelines
from online_poss.stream import LiveStream
from tests.streams import taught

NUMBERS = [({"a": i * 7 % 11 + 0.5, "b": i % 2}, i * 7 % 11 > 4) for i in range(40)]
TEXTS = [("Win a prize café", True), ("lunch at noon", False), ("a prize lunch", True)] * 13
STEPS = [
    pp.StandardScaler(),
    pp.StandardScaler(window_size=5),
    pp.MinMaxScaler(),
    pp.RobustScaler(),
    pp.AdaptiveStandardScaler(),
    pp.OneHotEncoder(),
    pp.OrdinalEncoder(),
    pp.FeatureHasher(seed=1),
    pp.StatImputer(("a", stats.Mean()), ("b", 0)),
    pp.GaussianRandomProjector(seed=1),
    pp.SparseRandomProjector(seed=1),
    fx.RBFSampler(n_components=3, seed=1),
    fx.PolynomialExtender(),
    fx.Agg("a", "b", utils.Rolling(stats.Mean, 5)) + fx.Agg("a", None, stats.RollingMax(4)),
    fx.Agg("a", "b", stats.Shift(1) | stats.Mean())
    + fx.Agg("a", "b", stats.RollingQuantile(0.5, 4)),
    fx.TargetAgg("b", stats.BayesianMean(0.5, 1)),
    feature_selection.SelectKBest(stats.PearsonCorr(), 1),
    feature_selection.PoissonInclusion(0.5, seed=1),
    (compose.Select("a") | pp.MaxAbsScaler()) + compose.SelectType(int),
    compose.Select("a") * compose.Discard("a"),
    compose.Grouper(pp.StandardScaler(), "b"),
    anomaly.QuantileFilter(anomaly.HalfSpaceTrees(n_trees=1, height=2, seed=1), q=0.9),
    fx.BagOfWords(),
    fx.TFIDF(stop_words={"at"}, ngram_range=(1, 2)),
]


@pytest.mark.parametrize("size", [0, 25])
@pytest.mark.parametrize("step", STEPS, ids=lambda step: type(step).__name__)
def test_a_loaded_pipeline_goes_on_as_the_original(step, size, tmp_path):
    stream = TEXTS if isinstance(step, fx.BagOfWords) else NUMBERS
    model = taught(step.clone() | SparseLogisticRegression(), stream[:size])
    save(model, tmp_path / "pipeline")
    again = load(tmp_path / "pipeline")
    for x, y in stream[size:]:
        for each in model, again:
            each.learn_one(x, y)
        assert predict_quadruple_one(again, x) == predict_quadruple_one(model, x)
        assert again.predict_proba_one(x) == model.predict_proba_one(x)


def test_what_a_file_cannot_hold_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(TypeError, match=r"holds .*<lambda>: a file holds no code"):
        save(compose.FuncTransformer(lambda x: x) | LogisticRegression(), tmp_path / "pipeline")
    with pytest.raises(TypeError, match="not a model of online_poss"):
        save(pp.StandardScaler() | linear_model.LogisticRegression(), tmp_path / "pipeline")
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize(
    "data",
    [
        ["name", "builtins.print"],
        ["name", "getattr"],
        ["name", "river.compose.pipeline.inspect"],  # which that module only imports
        ["name", "river.compose.pipeline.learn_during_predict"],
        ["name", "river.datasets.base.RemoteDataset"],
        ["method", "text", "format"],
        ["object", "deepcopy", ["tuple", [1]], None, ["list", []], ["list", []]],
    ],
    ids=str,
)
def test_a_file_can_neither_name_other_code_nor_ask_for_a_call(data):
    with pytest.raises(ValueError, match=r"not allowed|may not"):
        pipelines.rebuild(data, [])


@pytest.mark.parametrize("name", ["tabnanny.check", "river.compose.pipeline.tabnanny.check"])
def test_loading_a_file_that_names_another_module_does_not_import_it(name, tmp_path, monkeypatch):
    monkeypatch.setattr(pipelines, "_name_of", lambda item: name)
    save(compose.Discard("b") | LogisticRegression(), tmp_path / "pipeline")
    with pytest.raises(ValueError, match="which a saved pipeline may not"):
        load(tmp_path / "pipeline")
    assert "tabnanny" not in sys.modules


def test_no_module_that_a_file_can_name_reads_files_or_evaluates_text():
    forbidden = {"__import__", "attrgetter", "eval", "exec", "import_module", "methodcaller"}
    forbidden |= {"load", "loads", "open", "subprocess", "system"}
    root, checked = Path(river.__file__).parents[1], 0
    for path in (root / "river").rglob("*.py"):
        module = ".".join(path.relative_to(root).with_suffix("").parts)
        if f"{module}.".startswith(pipelines._MODULES):
            nodes = ast.walk(ast.parse(path.read_bytes()))
            names = {getattr(node, "id", getattr(node, "attr", None)) for node in nodes}
            assert not names & forbidden, module
            checked += 1
    assert checked > 50


def triage(model):
    return Abstain(Threshold(model, sensitivity=0.8))


@pytest.mark.parametrize(
    ("make", "make_plain"),
    [
        (lambda step: step | triage(LogisticRegression()), lambda: triage(LogisticRegression())),
        (lambda step: triage(step | LogisticRegression()), lambda: triage(LogisticRegression())),
        (lambda step: step | PiTreeRegressor(), PiTreeRegressor),
    ],
)
def test_a_stream_takes_a_pipeline_and_saves_it_with_its_held_cases(make, make_plain, tmp_path):
    models = make(compose.Discard("b") | compose.Renamer({"a": "c"})), make_plain()
    piped, plain = (LiveStream(m, target="y", id="id", extras=["unfamiliar"]) for m in models)
    for i, (x, _) in enumerate([*NUMBERS, ({"a": 9999.0, "b": 0}, True)]):
        found, expected = piped.process(x | {"id": i}), plain.process({"c": x["a"], "id": i})
        assert found._asdict() == expected._asdict()
        for stream in (piped, plain) if i >= 3 else ():
            stream.process({"id": i - 3, "y": NUMBERS[i - 3][1]})
        if i == 20:
            save(piped, tmp_path / "stream")
            piped = load(tmp_path / "stream")
    assert "c" in found.unfamiliar
    assert piped.summary() == plain.summary()


def test_a_stream_leaves_text_to_the_pipeline_that_encodes_it():
    stream = LiveStream(pp.OrdinalEncoder() | LogisticRegression(), target="y")
    answers = [stream.process({"dose": f"{i % 2} mg", "y": i % 2}) for i in range(40)]
    assert [answer.prediction for answer in answers[-2:]] == [0, 1]


def test_the_command_runs_describes_and_keeps_a_saved_pipeline(command):
    rows = [({"ward": "ab"[i % 2]}, bool(i % 2)) for i in range(60)]
    save(taught(pp.OrdinalEncoder() | LogisticRegression(), rows), "model.poss")
    Path("rows.csv").write_text("ward,ill\n" + "a,false\nb,true\n" * 2)
    flags = "--target ill --state model.poss --risk 0.3 --max-epistemic 0.5 --report report.html"
    answers = command(f"run rows.csv {flags}").out.splitlines()[1:]
    assert [line.split(",")[1] for line in answers] == ["False", "True"] * 2
    assert "OrdinalEncoder | LogisticRegression" in " ".join(
        command("inspect model.poss").out.split()
    )
    assert load("model.poss").predict_one({"ward": "b"}) is True
    Path("twin.poss").write_bytes(Path("model.poss").read_bytes())
    assert "holds a pipeline" in command("merge model.poss twin.poss --output both", status=1).err


def test_a_pipeline_may_end_in_the_anomaly_detector(tmp_path):
    model = taught(compose.Discard("b") | PiNetwork(), NUMBERS)
    save(model, tmp_path / "pipeline")
    assert load(tmp_path / "pipeline").score_one({"a": 3.5}) == model.score_one({"a": 3.5})


@pytest.mark.parametrize("wrap", [lambda model: model, Abstain], ids=["bare", "wrapped"])
@pytest.mark.parametrize("lacking", ["a", "b"])
def test_a_row_that_a_step_cannot_take_is_refused_and_the_stream_goes_on(wrap, lacking):
    stream = LiveStream(wrap(fx.Agg("a", "b", stats.Mean()) | LogisticRegression()), target="y")
    row = {"a": 1.5, "b": 0, "y": True}
    with pytest.raises(ValueError, match=rf"cannot take this event: KeyError\('{lacking}'\)"):
        stream.process({name: row[name] for name in row if name != lacking})
    assert stream.process(row).event == 1
