"""Writes format_1/. It was run once with the release that saved format 1; the files are kept."""

import json
import pickle
import random
from pathlib import Path

from online_poss import Abstain, LogisticRegression, PiTreeRegressor, save
from online_poss.stream import LiveStream

FOLDER = Path(__file__).with_name("format_1")


def rows(numeric):
    """Synthetic cases, each with its label 15 cases later."""
    rng, labels = random.Random(0), []
    for i in range(130):
        age, ward = rng.gauss(60, 12), rng.choice(["north", "south", None])
        labels.append(rng.gauss(age, 8) if numeric else "yes" if rng.gauss(age, 8) > 65 else "no")
        yield {"id": f"c{i}", "age": age, "ward": ward, "visits": rng.randrange(4)}
        if i >= 15:
            yield {"id": f"c{i - 15}", "y": labels[i - 15]}


def make(name, model):
    stream, feed = LiveStream(model, target="y", id="id"), list(rows(name == "regressor"))
    for row in feed[:-50]:
        stream.process(row)
    save(stream, FOLDER / f"{name}.poss")
    (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(stream, protocol=5))
    before, curve = stream.summary(), stream._scores.rejection_curve()
    timeline = stream._history.timeline()
    steps = [[row, stream.process(row)] for row in feed[-50:]]
    found = {"before": before, "curve": curve, "timeline": timeline, "steps": steps}
    return found | {"after": stream.summary()}


if __name__ == "__main__":
    models = {"classifier": Abstain(LogisticRegression(tol=0)), "regressor": PiTreeRegressor()}
    expected = {name: make(name, model) for name, model in models.items()}
    (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")
