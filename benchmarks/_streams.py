"""Synthetic streams."""

import numpy as np

from benchmarks._common import Stream


def gaussian(size: int, features: int = 10, classes: int = 2, seed: int = 0) -> Stream:
    """Gaussian features, and labels from a linear model that is the same for every seed."""
    slopes = np.random.default_rng(0).normal(size=(features, classes)) * 1.5 / features**0.5
    rng = np.random.default_rng([1, seed])
    X = rng.normal(size=(size, features))
    y = (X @ slopes + rng.gumbel(size=(size, classes))).argmax(axis=1)
    names = [f"x{j}" for j in range(features)]
    labels = (y == 1 if classes == 2 else y).tolist()
    return [(dict(zip(names, x, strict=True)), y) for x, y in zip(X.tolist(), labels, strict=True)]


def binarised(stream: Stream) -> Stream:
    return [({name: value > 0 for name, value in x.items()}, y) for x, y in stream]
