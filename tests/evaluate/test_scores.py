"""The scores, against scikit-learn, SciPy and plain sums over the steps."""

import math
import pickle
import random

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from online_poss import Abstain, Coin, LogisticRegression, TableClassifier, evaluate
from online_poss.metrics.scores import figures
from online_poss.metrics.tally import EDGES, Tally
from online_poss.stream import LiveStream


def patients(count, labels=(False, True)):
    rng = random.Random(1)
    for _ in range(count):
        x = {"marker": rng.gauss(0, 1), "site": rng.choice("AB")}
        yield x, labels[rng.random() < 1 / (1 + math.exp(1.5 - 2 * x["marker"]))]


@pytest.fixture(scope="module")
def run():
    run = evaluate.prequential(patients(1500), Abstain(LogisticRegression(), max_total=0.7))
    return list(run), run.scores


def test_the_matrix_and_its_rates(run):
    steps, scores = run
    y, said = np.array([(s.y, s.prediction) for s in steps if s.prediction is not None]).T
    (tn, fp), (fn, tp) = metrics.confusion_matrix(y, said)
    assert (scores.found, scores.missed, scores.false_alarms, scores.cleared) == (tp, fn, fp, tn)
    assert scores.baseline == (tn + fp) / len(y)
    assert sum(n for _, told, n in scores.confusion() if told is None) == 1500 - len(y) > 50
    rates = {"sensitivity": (tp, fn), "specificity": (tn, fp), "ppv": (tp, fp), "npv": (tn, fn)}
    for name, (k, m) in rates.items():
        wilson = stats.binomtest(k, k + m).proportion_ci(method="wilson")
        assert getattr(scores, name) == pytest.approx((k / (k + m), *wilson))


def test_auc_calibration_and_net_benefit(run):
    steps, scores = run
    y, p = np.array([(s.y, s.probability) for s in steps if s.probability is not None]).T
    assert scores.auc == pytest.approx(metrics.roc_auc_score(y, p), abs=3e-4)
    assert (scores.expected, scores.observed) == pytest.approx((p.mean(), y.mean()))
    order, table = np.argsort(p), scores.calibration(5)
    parts = np.split(order, np.cumsum(table["cases"])[:-1])
    assert table["expected"] == pytest.approx([p[part].mean() for part in parts])
    assert table["observed"] == pytest.approx([y[part].mean() for part in parts])
    assert all(270 < cases < 330 for cases in table["cases"])
    for risk, model, everyone in scores.net_benefit([0.003, 0.05, 0.5, 0.95]):
        gains = y - (1 - y) * risk / (1 - risk)
        assert (model, everyone) == pytest.approx(((gains * (p > risk)).mean(), gains.mean()))
    assert scores.net_benefit([0.05, 1 / 11, 0.95])["risk"] == [0.05, 0.09, 0.95]


def test_of_two_classes_the_rarer_is_scored_as_if_it_had_been_named():
    labels = ("absent", "present")
    runs = [
        evaluate.prequential(patients(500, labels), LogisticRegression(), label=label)
        for label in (None, "present")
    ]
    (by_default, named), (found, expected) = map(list, runs), (run.scores for run in runs)
    assert found.label == "present"
    assert (found.auc, found.expected, *found.ppv) == pytest.approx(
        (expected.auc, expected.expected, *expected.ppv)
    )
    for a, b in zip(by_default[20:], named[20:], strict=True):
        assert a.probability == pytest.approx(max(b.probability, 1 - b.probability))


def test_three_classes_have_a_matrix_and_no_rates():
    scores = evaluate.prequential([({}, y) for y in "aabaca"], Coin()).finish().scores
    assert scores.confusion().rows == [("a", "a", 3), ("a", None, 1), ("b", "a", 1), ("c", "a", 1)]
    assert (scores.label, scores.baseline) == (None, 0.6)
    assert figures(scores).keys() == {"accuracy", "coverage", "baseline", "confusion"}


def test_no_cases_give_no_scores():
    scores = evaluate.prequential([], Coin(), label=True).scores
    assert figures(scores) == {}
    assert scores.sensitivity[1:] == (0, 1)


@pytest.mark.parametrize("labels", [(False, True), ("no", "yes"), ("absent", "present")])
def test_a_stream_has_the_scores_of_a_run_over_all_and_by_group(labels):
    model = Abstain(LogisticRegression())
    stream = LiveStream(model.clone(), target="y", group="site")
    for x, y in patients(400, labels):
        stream.process({**x, "y": y})
    run = evaluate.prequential(patients(400, labels), model)
    groups, summary = evaluate.by_group(run, "site", scores=True), stream.summary()
    pairs = [(run.scores, summary), *((groups.scores[g], summary["groups"][g]) for g in "AB")]
    for scores, found in pairs:
        assert len(figures(scores)) == 17
        for name, value in figures(scores).items():
            assert found[name] == (value if name == "confusion" else pytest.approx(np.array(value)))
    assert groups["auc"] == [groups.scores[name].auc for name in groups["group"]]


def test_memory_is_bounded():
    tally, rng = Tally(), random.Random(0)
    tally.update((i, i % 3, True, rng.random() ** 5, 0) for i in range(20_000))
    assert len(tally.confusion) == 1000
    assert len(tally.forecasts[True]) <= len(EDGES) + 1


def test_a_step_unpacks_as_before_and_has_extras_only_if_asked():
    model, stream = TableClassifier(), [({"a": "x"}, True)] * 3 + [({"a": "y"}, False)]
    *_, plain = evaluate.prequential(stream, model.clone())
    assert (len(plain), plain.interval, plain.unfamiliar) == (5, None, None)
    assert pickle.loads(pickle.dumps(plain)).probability == plain.probability
    extras = ["unfamiliar", "interval", "probability"]
    frame = evaluate.prequential(stream, model, extras=extras).to_dataframe()
    assert list(frame.columns[7:]) == ["probability", "lower", "upper", "unfamiliar"]
    assert list(frame.iloc[2, 7:10]) == pytest.approx([2.5 / 3, 0.1465**0.5, 1], abs=1e-4)
    assert frame["unfamiliar"][3] == "a: 'y' is a new category"


@pytest.mark.parametrize(
    ("finding", "clear"),
    [
        ("present", "absent"),
        ("tested_positive", "tested_negative"),
        ("Detected", "Not detected"),
        ("liver_disease", "no_liver_disease"),
        ("non-survivor", "survivor"),
        ("malignant", "benign"),
    ],
)
def test_the_usual_words_name_the_finding_even_if_it_is_common(finding, clear):
    stream = [({}, label) for label in (finding, clear, finding)]
    assert evaluate.prequential(stream, TableClassifier()).finish().scores.label == finding


@pytest.mark.parametrize("model", [TableClassifier, LogisticRegression])
@pytest.mark.parametrize("label", ["1", 7])
def test_a_label_that_is_no_class_is_an_error(model, label):
    with pytest.raises(ValueError, match=f"the positive class .*{label}"):
        evaluate.prequential([({}, 0), ({}, 1), ({}, 0)], model(), label=label).finish()
