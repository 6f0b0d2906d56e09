"""River's synthetic streams, with abrupt, gradual, recurring and steady change."""

import random
from collections.abc import Iterable, Sequence
from typing import Any

from river.datasets import synth

from benchmarks._common import Stream


def changing(size: int = 12_000, seed: int = 0) -> dict[str, Stream]:
    def agrawal(*functions: int) -> list[Any]:
        return [synth.Agrawal(f, seed=seed + f, perturbation=0.05) for f in functions]

    sine = [synth.Sine(f, seed=seed + f) for f in (0, 1, 2, 3)]
    sea = [synth.SEA(v, noise=0.1, seed=seed + i) for i, v in enumerate((2, 3, 2, 3))]
    stagger = [synth.STAGGER(i % 3, seed=seed + i) for i in range(6)]
    led = [
        synth.LEDDrift(seed + n, noise_percentage=0.1, irrelevant_features=True, n_drift_features=n)
        for n in (0, 3, 7)
    ]
    plane = synth.Hyperplane(seed, n_drift_features=5, mag_change=0.005)
    blobs = synth.RandomRBFDrift(
        seed, seed, n_classes=4, n_centroids=30, n_drift_centroids=30, change_speed=0.001
    )
    return {
        "Agrawal, abrupt": in_turn(agrawal(0, 2, 4), size),
        "Sine, abrupt": in_turn(sine, size),
        "Agrawal, gradual": in_turn(agrawal(1, 3, 6), size, overlap=size // 10),
        "LED, gradual": in_turn(led, size, overlap=size // 10),
        "SEA, recurring": in_turn(sea, size),
        "STAGGER, recurring": in_turn(stagger, size),
        "Hyperplane, turning": in_turn([plane], size),
        "RandomRBF, moving": in_turn([blobs], size),
    }


def in_turn(concepts: Sequence[Iterable[Any]], size: int, overlap: int = 0) -> Stream:
    """An equal stretch of each concept. The next takes over in the course of `overlap` events."""
    chance, sources, stream = random.Random(0), [iter(concept) for concept in concepts], []
    for i in range(size):
        moment = i + overlap * (chance.random() - 0.5)
        turn = min(max(int(moment * len(sources) / size), 0), len(sources) - 1)
        x, y = next(sources[turn])
        stream.append((dict(x), y))
    return stream
