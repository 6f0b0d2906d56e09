"""How the files in format_1/ were made, by version 0.1.0. They must never be made again."""

import json
import random
from pathlib import Path

from online_poss import LogisticRegression, Pairwise, save

FOLDER = Path(__file__).with_name("format_1")


def patients(count, seed):
    """Synthetic events with a gap, a zero, and few and many categories, each with its score."""
    rng = random.Random(seed)
    for _ in range(count):
        age, dose, clinic = rng.gauss(60, 10), rng.choice([0.7, 0, 1.3, 2.9]), rng.randrange(12)
        x = {"age": age if rng.random() < 0.9 else None, "dose": dose, "clinic": f"c{clinic}"}
        yield x | {"sex": rng.choice("ffm")}, (age - 60) / 10 + clinic / 6 + rng.gauss(-1, 1)


MODELS = {
    "plain": (LogisticRegression(), 80, lambda score: score > 0),
    "faded": (LogisticRegression(half_life=10, tol=0), 300, lambda score: score > 0),
    "pairwise": (Pairwise(LogisticRegression()), 60, lambda score: min(max(round(score), -1), 1)),
}

if __name__ == "__main__":
    expected = {}
    for name, (model, count, label) in MODELS.items():
        for x, score in patients(count, 0):
            model.learn_one(x, label(score))
        save(model, FOLDER / f"{name}.poss")
        events = [x for x, _ in patients(3, 1)]
        events.append(events[0] | {"age": 999})
        expected[name] = [[x, model.predict_quadruple_one(x, 1)] for x in events]
    (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")
