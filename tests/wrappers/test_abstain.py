import pytest

from online_poss import (
    Abstain,
    Coin,
    EpistemicSampler,
    LogisticRegression,
    TableClassifier,
    datasets,
    evaluate,
)
from tests.streams import patients, taught


@pytest.mark.parametrize(
    ("limits", "flips", "prediction", "reason"),
    [
        ({}, "", None, "epistemic"),
        ({}, "ht" * 50, None, "aleatoric"),
        ({}, "h" * 5, "h", None),
        ({"max_epistemic": 0.3}, "h", None, "epistemic"),
        ({"max_epistemic": 0.3}, "ht" * 50 + "h", "h", None),
        ({"max_aleatoric": 0.3}, "h", "h", None),
        ({"max_aleatoric": 0.3}, "ht", None, "aleatoric"),
        ({"max_total": 0.3}, "h", None, "epistemic"),
        ({"max_total": 1}, "", None, "epistemic"),
    ],
)
def test_gives_an_answer_or_the_reason(limits, flips, prediction, reason):
    model = taught(Abstain(Coin(), **limits), [({}, flip) for flip in flips])
    assert model.decide_one({}) == (prediction, reason, model.model.predict_quadruple_one({}))
    assert model.predict_one({}) == prediction


@pytest.mark.parametrize("model", [Coin(), TableClassifier(), LogisticRegression()], ids=str)
@pytest.mark.parametrize("rate", [0.05, 0.4])
def test_holds_a_rejection_rate(model, rate):
    abstain = Abstain(model.clone(), rejection_rate=rate)
    run = evaluate.prequential(datasets.ChestPain(n_samples=2000, seed=0), abstain).finish()
    assert 1 - run.coverage == pytest.approx(rate, abs=0.015)


def test_abstaining_raises_accuracy():
    plain, wary = (
        evaluate.prequential(patients(1000), Abstain(LogisticRegression(), rejection_rate=rate))
        for rate in (0, 0.5)
    )
    assert wary.finish().accuracy > plain.finish().accuracy + 0.07


def test_says_when_it_has_nothing_to_set_a_rate_by():
    model = Abstain(taught(Coin(), [({}, True)]), rejection_rate=0.2)
    with pytest.warns(UserWarning, match="cannot be held"):
        model.predict_one({})


def test_a_sampler_goes_outside():
    with pytest.raises(TypeError, match="outside Abstain"):
        Abstain(EpistemicSampler(Coin()))
