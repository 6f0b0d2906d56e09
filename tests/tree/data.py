"""Synthetic streams for the trees."""

import random

import pandas as pd


def mixed(size, seed=0, missing=0.0, noise=0.2):
    """Three classes that depend on a number, a small integer and a category."""
    rng, stream = random.Random(seed), []
    for _ in range(size):
        x = {"dose": rng.random(), "stage": rng.randrange(5), "ward": rng.choice("ABBCCCD")}
        y = "high" if x["dose"] > 0.7 else "mid" if x["ward"] == "B" or x["stage"] > 3 else "low"
        y = rng.choice(["high", "mid", "low"]) if rng.random() < noise else y
        stream.append(({k: None if rng.random() < missing else v for k, v in x.items()}, y))
    return stream


def learn(model, stream):
    for x, y in stream:
        model.learn_one(x, y)
    return model


def as_frame(stream):
    return pd.DataFrame([x for x, _ in stream]), [y for _, y in stream]


def fit(model, stream):
    model.fit_many(*as_frame(stream))
    return model


def accuracy(model, stream):
    return sum(model.predict_one(x) == y for x, y in stream) / len(stream)
