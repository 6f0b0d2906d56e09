"""Lab values in the library: every model answers as it does to the plain numbers."""

import pickle
import random
import warnings

import pandas as pd
import pytest

from online_poss import (
    Adaptive,
    Coin,
    LogisticRegression,
    Pairwise,
    PiTreeClassifier,
    SparseLogisticRegression,
    TableClassifier,
    Threshold,
)
from online_poss.evaluate import prequential
from online_poss.features.words import finding_among
from online_poss.stream import LiveStream
from online_poss.stream.answers import features_of

pytestmark = pytest.mark.filterwarnings("ignore:feature ")
MODELS = {
    "logistic": LogisticRegression,
    "tree": PiTreeClassifier,
    "sparse": SparseLogisticRegression,
    "pairwise": lambda: Pairwise(LogisticRegression()),
    "adaptive": lambda: Adaptive(seed=0),
}


def patients(count):
    """Yield a patient as a laboratory writes it, the same in plain numbers, and the outcome."""
    rng = random.Random(1)
    for _ in range(count):
        high, low, dose = rng.randint(100, 180), rng.randint(50, 99), rng.randint(1, 40)
        trop = max(round(rng.gauss(0.1, 0.2), 2), 0.01)
        lab = {
            "bp": f"{high}/{low}",
            "dose": f"{dose} mg",
            "trop": trop if trop > 0.01 else "<0.01",
        }
        plain = {"bp (systolic)": high, "bp (diastolic)": low, "dose": dose, "trop": trop}
        yield lab, plain, rng.gauss(high, 20) > 140


@pytest.mark.parametrize("name", MODELS)
def test_a_model_answers_as_to_plain_numbers(name):
    model, twin = MODELS[name](), MODELS[name]()
    with warnings.catch_warnings(record=True, action="always") as caught:
        for lab, plain, y in patients(60):
            assert model.predict_quadruple_one(lab) == pytest.approx(
                twin.predict_quadruple_one(plain)
            )
            assert model.unfamiliar_one(lab).keys() == twin.unfamiliar_one(plain).keys()
            model.learn_one(lab, y)
            twin.learn_one(plain, y)
    assert sum("such a bound" in str(warning.message) for warning in caught) == 1
    model = pickle.loads(pickle.dumps(model))
    before = model.predict_quadruple_one(lab)
    with pytest.raises(ValueError, match="'dose' has values in 'mg' and in 'g'"):
        model.learn_one(lab | {"dose": "2 g"}, True)
    assert model.predict_quadruple_one(lab) == before


@pytest.mark.parametrize("name", MODELS)
def test_a_frame_is_read_as_its_rows_are(name):
    events, _, labels = zip(*patients(60), strict=True)
    model, twin, frame = MODELS[name](), MODELS[name](), pd.DataFrame(events)
    with pytest.raises(ValueError, match="in 'mg' and in 'g'"):
        model.learn_many(pd.DataFrame({"dose": ["2 mg", "2 g"]}), [True, False])
    model.learn_many(frame, labels)
    for x, y in zip(events, labels, strict=True):
        twin.learn_one(x, y)
    expected = [twin.predict_proba_one(x)[True] for x in events]
    assert list(model.predict_proba_many(frame)[True]) == pytest.approx(expected)


def test_a_column_of_text_in_a_frame_is_looked_over():
    model = TableClassifier()
    model.learn_many(pd.DataFrame({"egfr": ["85", ">90", "60"]}), ["b", "c", "a"])
    assert [model.predict_one({"egfr": value}) for value in (60, "85", 90)] == ["a", "b", "c"]


def test_numbers_in_text_get_their_warning_though_one_is_a_bound():
    model = TableClassifier()
    with pytest.warns(UserWarning, match="numbers written as text"):  # noqa: PT031
        for value in ("85", ">90", "60", "71", "44"):
            model.learn_one({"egfr": value}, True)


@pytest.mark.parametrize("make", [Coin, TableClassifier, *MODELS.values()])
def test_a_label_of_the_wrong_type_is_refused(make):
    model = make()
    with pytest.raises(ValueError, match="the labels have 1"):
        Threshold(model, label="1", risk=0.3).learn_one({"x": 1}, 1)
    model.learn_one({"x": 1}, 1)
    with pytest.raises(ValueError, match="the labels have 1"):
        model.predict_quadruple_one({"x": 1}, "1")


def test_a_feature_keeps_the_decimal_mark_that_any_of_its_values_has_shown():
    model = TableClassifier()
    for dose, y in [("5 mg", "a"), ("0,5 mg", "b"), ("1.000 mg", "c")]:
        model.learn_one({"dose": dose}, y)
        model = pickle.loads(pickle.dumps(model))
    assert [model.predict_one({"dose": dose}) for dose in (5, 0.5, 1000)] == ["a", "b", "c"]


def test_a_blank_in_place_of_a_list_is_missing():
    stream = LiveStream(TableClassifier(), target="y", patient="p")
    for dx in (["I10"], "NA"):
        stream.process({"p": "a", "dx": dx})
    assert stream.stays()[0].chart["dx (has i10)"] == 1


@pytest.mark.parametrize("labels", [("HIV+", "HIV-"), ("relapse", "relapse-free")])
def test_the_finding_is_known_by_the_end_of_a_label(labels):
    assert finding_among(*labels) == finding_among(*labels[::-1]) == labels[0]


def test_a_question_settles_no_unit():
    model = TableClassifier()
    model.predict_one({"dose": "2 g"})
    model.learn_one({"dose": "2 mg"}, True)
    assert model.predict_one({"dose": 2}) is True


@pytest.mark.parametrize("wrap", [lambda model: model, Pairwise, lambda model: Adaptive([model])])
def test_a_nominal_feature_stays_nominal(wrap):
    model = wrap(PiTreeClassifier(nominal_attributes=["pack"]))
    for i, dose in enumerate(["held", "12 mg", "1 g", "12 mg", "1 g"] * 4):
        model.learn_one({"dose": dose, "pack": ["5 ml", "1 l"][i % 2]}, i % 5)
    assert all(hasattr(feature, "categories") for feature in features_of(model))


def test_groups_that_began_like_numbers_are_still_learned_apart():
    model = TableClassifier()
    for age, y in [("<65", "young"), (">=65", "old"), ("not asked", "none")]:
        model.learn_one({"age": age}, y)
    assert [model.predict_one({"age": age}) for age in ("<65", ">=65")] == ["young", "old"]


def test_models_of_different_units_are_not_merged():
    north, south = TableClassifier(), TableClassifier()
    north.learn_one({"dose": "2 mg"}, True)
    south.learn_one({"dose": "2 g"}, True)
    with pytest.raises(ValueError, match="in 'mg' and in 'g'"):
        north.merge(south)


@pytest.mark.parametrize("name", ["logistic", "sparse"])
def test_a_stream_reads_columns_of_text_and_lists(name):
    """A column that holds "<0.01" in Spark or in a frame holds its other numbers as text too."""
    stream, twin = (LiveStream(MODELS[name](), target="y") for _ in range(2))
    has_met, rows, answers = False, [], []
    for lab, plain, y in patients(40):
        row = lab | {"trop": str(lab["trop"]), "dx": ["I10"] * y, "y": y}
        has_met |= y
        expected = twin.process(plain | {"y": y} | ({"dx (has i10)": int(y)} if has_met else {}))
        assert stream.process(row).uncertainty == pytest.approx(expected.uncertainty)
        stream = pickle.loads(pickle.dumps(stream))
        rows.append((row, row.pop("y")))
        answers.append(expected.prediction)
    assert [step.prediction for step in prequential(rows, MODELS[name]())] == answers


def test_a_chart_has_the_mean_of_lab_values():
    stream = LiveStream(TableClassifier(), target="y", patient="p", long=("test", "value"))
    for test, value in [("bp", "120/80"), ("crp", "<5"), ("bp", "140/90"), ("crp", "15")]:
        stream.process({"p": "a", "test": test, "value": value})
    chart = stream.stays()[0].chart
    assert (chart["bp (systolic) (mean)"], chart["crp"], chart["crp (mean)"]) == (130, 15, 10)
