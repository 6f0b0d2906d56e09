"""Seeded synthetic streams for the tests."""

import math
import random


def patients(size, seed=0):
    """Numbers of mixed scales, a flag, categories of which one is rare, and gaps."""
    rng, stream = random.Random(seed), []
    for _ in range(size):
        age, marker, smoker = rng.gauss(60, 12), rng.lognormvariate(-7, 1), rng.random() < 0.3
        ward = rng.choices(["a", "b", "c", "rare", None], [10, 6, 3, 0.4, 1])[0]
        logit = (age - 65) / 10 + 400 * marker + smoker - (ward == "b")
        x = {"age": age, "marker": marker, "smoker": smoker, "ward": ward}
        if rng.random() < 0.15:
            x["marker"] = None
        stream.append((x, rng.random() < 1 / (1 + math.exp(-logit))))
    return stream


def blobs(size, seed=0, labels="abc"):
    """One Gaussian cloud for each label."""
    rng = random.Random(seed)
    numbers = [rng.randrange(len(labels)) for _ in range(size)]
    return [
        (
            {"u": rng.gauss(4 * math.cos(2 * k), 1), "v": rng.gauss(4 * math.sin(2 * k), 1)},
            labels[k],
        )
        for k in numbers
    ]


def taught(model, stream):
    for x, y in stream:
        model.learn_one(x, y)
    return model


def plausibilities(model, x, label=True):
    q = model.predict_quadruple_one(x, label)
    return q.positive_plausibility, q.negative_plausibility
