"""Write the files of format 1 that test_format_1.py opens: python tests/storage/make_format_1.py

Once a format is released, its files must never be made again. They stand for what users have saved.
"""

import json
import os
import pickle
import random
import shutil
import subprocess
import sys
from pathlib import Path

from online_poss import (
    Abstain,
    Coin,
    EpistemicSampler,
    LogisticRegression,
    Pairwise,
    PiForestClassifier,
    PiTreeClassifier,
    PiTreeRegressor,
    TableClassifier,
    save,
)

FOLDER = Path(__file__).with_name("format_1")
MODELS = {
    "coin": (Coin(prior=0.5, half_life=200), "grade"),
    "table": (TableClassifier(), "ill"),
    "logistic": (LogisticRegression(tol=0), "ill"),
    "tree": (PiTreeClassifier(), "grade"),
    "forest": (PiForestClassifier(n_models=3, seed=1), "grade"),
    "regression_tree": (PiTreeRegressor(), "marker"),
    "pairwise": (Pairwise(LogisticRegression(tol=0)), "grade"),
    "abstain": (Abstain(TableClassifier(), rejection_rate=0.2), "ill"),
    "sampler": (EpistemicSampler(TableClassifier(), seed=1), "ill"),
}


def patients(count, seed):
    """Synthetic events, each with a target for every kind of model."""
    rng = random.Random(seed)
    for _ in range(count):
        age, ward = rng.randrange(40, 90, 10), rng.choice(["north", "south"])
        marker = round(rng.gauss(age / 10 + (ward == "south"), 0.5), 2)
        grade = "low" if marker < 5.5 else "high" if marker > 7.5 else "middle"
        x = {"age": age if rng.random() < 0.9 else None, "ward": ward}
        yield x, {"marker": marker, "grade": grade, "ill": marker > 6.5}


def make_model(name, model, target):
    for x, targets in patients(100, seed=0):
        model.learn_one(x, targets[target])
    save(model, FOLDER / f"{name}.poss")
    (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=5))
    label = {"marker": 6.5, "grade": "high", "ill": True}[target]
    events = [(x, targets[target]) for x, targets in patients(4, seed=1)]
    steps = []
    for x, y in events:
        steps.append({"x": x, "y": y, "quadruple": model.predict_quadruple_one(x, label)})
        model.learn_one(x, y)
    return {"label": label, "steps": steps}


def make_stream():
    """A state as kill -9 leaves it, with held cases and a journal, and how it should go on."""
    run = [sys.executable, "-m", "online_poss", "run", "-", "--state", FOLDER / "stream.poss"]
    flags = ["--target", "ill", "--id", "id", "--option", "tol=0"]
    with subprocess.Popen([*run, *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"id,age,ward,ill\n")
        for i, (x, targets) in enumerate(patients(30, seed=0)):
            label = targets["ill"] if i < 27 else ""
            process.stdin.write(f"{i},{x['age'] or ''},{x['ward']},{label}\n".encode())
        process.stdin.flush()
        for _ in range(31):
            process.stdout.readline()
        process.kill()
    kept = {path: path.read_bytes() for path in FOLDER.glob("stream.poss*")}
    more = "id,age,ward,ill\n28,,,True\n30,70,south,\n"
    answers = subprocess.run(run, input=more, capture_output=True, text=True, check=True).stdout
    for path, data in kept.items():
        path.write_bytes(data)
    (FOLDER / "stream.poss.lock").unlink(missing_ok=True)
    return {"input": more, "output": answers}


if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    os.mkdir(FOLDER)
    models = {name: make_model(name, *recipe) for name, recipe in MODELS.items()}
    expected = {"models": models, "stream": make_stream()}
    (FOLDER / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
