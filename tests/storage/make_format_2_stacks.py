"""Write the files that test_format_2.py opens in format_2_stacks/: wrappers, options and streams.

It was run once, with the release that saved format 2. Its files must never be made again, because
they stand for what users have saved.
"""

import json
import pickle
from pathlib import Path

from online_poss import (
    Abstain,
    Adaptive,
    Coin,
    EpistemicSampler,
    LogisticRegression,
    Pairwise,
    PiTreeClassifier,
    PiTreeRegressor,
    SparseLogisticRegression,
    TableClassifier,
    Threshold,
    save,
)
from online_poss.stream import LiveStream
from tests.storage.make_format_1 import patients

FOLDER = Path(__file__).with_name("format_2_stacks")
LABELS = {"marker": 6.5, "grade": "high", "ill": True}


def models():
    table, logistic = TableClassifier, lambda **options: LogisticRegression(tol=0, **options)
    return {
        "fading_table": (table(half_life=10, prior={True: 1, False: 2}), "ill"),
        "fading_logistic": (logistic(half_life=10, nominal_attributes=["age"]), "ill"),
        "fading_sparse": (SparseLogisticRegression(half_life=10), "ill"),
        "risk": (Threshold(table(), label="high", risk=0.2), "grade"),
        "abstain_abstain": (Abstain(Abstain(table(), max_epistemic=0.5), max_error=0.3), "ill"),
        "abstain_adaptive": (Abstain(Threshold(Adaptive(Coin(), seed=1), risk=0.3)), "ill"),
        "abstain_pairwise": (Abstain(Pairwise(table()), rejection_rate=0.2), "grade"),
        "threshold_pairwise": (Threshold(Pairwise(table()), label="high", risk=0.3), "grade"),
        "sampler_triage": (EpistemicSampler(Abstain(Threshold(table(), risk=0.3)), seed=1), "ill"),
        "sampler_pairwise": (EpistemicSampler(Pairwise(Coin()), seed=1), "grade"),
        "pairwise_sparse": (Pairwise(SparseLogisticRegression()), "grade"),
        "pairwise_tree": (Pairwise(PiTreeClassifier()), "grade"),
        "pairwise_abstain": (Pairwise(Abstain(table())), "grade"),
        "pairwise_threshold": (Pairwise(Threshold(logistic(), risk=0.3)), "grade"),
        "pairwise_triage": (Pairwise(Abstain(Threshold(table(), sensitivity=0.8))), "grade"),
        "pairwise_pairwise": (Pairwise(Pairwise(Coin())), "grade"),
        "pairwise_adaptive": (Pairwise(Adaptive(Coin(), seed=1)), "grade"),
        "adaptive_logistic": (Adaptive(logistic(), seed=1), "ill"),
        "adaptive_list": (Adaptive([Coin(), table()], seed=1), "grade"),
        "adaptive_pairwise": (Adaptive(Pairwise(table()), seed=1), "grade"),
    }


def streams():
    """Each has held cases, which carry the first answers of every model that wants them back."""
    triage = Abstain(Threshold(LogisticRegression(tol=0), sensitivity=0.8), max_error=0.3)
    extras = ["probability", "interval", "unfamiliar"]
    adaptive = Abstain(Threshold(Adaptive(seed=1), sensitivity=0.8), max_error=0.3)
    return {
        "stream_triage": (triage, "ill", {"group": "ward", "extras": extras}),
        "stream_quota": (
            Abstain(Pairwise(TableClassifier()), rejection_rate=0.2),
            "grade",
            {"group": "ward", "group_is_feature": False, "positive": "high"},
        ),
        "stream_adaptive": (adaptive, "ill", {}),
        "stream_adaptive_table": (Adaptive(TableClassifier(), seed=1), "ill", {}),
        "stream_regressor": (PiTreeRegressor(), "marker", {"group": "ward"}),
    }


def keep(name, model):
    save(model, FOLDER / f"{name}.poss")
    (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=5))


def make_model(name, model, target):
    for x, targets in patients(60, seed=0):
        model.learn_one(x, targets[target])
    keep(name, model)
    steps = []
    for x, targets in patients(4, seed=1):
        quadruple = model.predict_quadruple_one(x, LABELS[target])
        steps.append({"x": x, "y": targets[target], "quadruple": quadruple})
        model.learn_one(x, targets[target])
    return {"label": LABELS[target], "steps": steps}


def make_stream(name, model, target, options):
    """Each label comes eight cases late."""
    stream, cases, rows = LiveStream(model, target="y", id="id", **options), [], []
    for i, (x, targets) in enumerate(patients(100, seed=0)):
        cases.append(targets[target])
        rows += [{"id": i, **x}, *([{"id": i - 8, "y": cases[i - 8]}] if i >= 8 else [])]
    for row in rows[:-30]:
        stream.process(row)
    keep(name, stream)
    before = stream.summary()
    steps = [[row, stream.process(row)] for row in rows[-30:]]
    return {"before": before, "steps": steps, "after": stream.summary()}


if __name__ == "__main__":
    FOLDER.mkdir()
    expected = {
        "models": {name: make_model(name, *recipe) for name, recipe in models().items()},
        "streams": {name: make_stream(name, *recipe) for name, recipe in streams().items()},
    }
    (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")
