"""Synthetic patients whose true risk is known, and has a given shape along the first feature."""

import numpy as np
from scipy.special import expit

from benchmarks._common import Stream

# The log-odds, from standard Gaussians z. Under "Logarithm" the model sees exp(z) for the first.
SHAPES = {
    "Straight": lambda z: z[:, 0],
    "U": lambda z: z[:, 0] ** 2 - 1.5,
    "Sine": lambda z: 1.5 * np.sin(2 * z[:, 0]),
    "Step": lambda z: 2.0 * (z[:, 0] > 0.3) - 1,
    "Logarithm": lambda z: z[:, 0],
    "Product": lambda z: z[:, 0] * z[:, 1],
}


def shaped(shape: str, size: int, features: int, seed: int) -> tuple[Stream, np.ndarray]:
    """Return events and their true risks. The other features have slopes of ½, −½ and 0 in turn."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(size, features))
    risks = expit(SHAPES[shape](z) + z[:, 1:] @ np.resize([0.5, -0.5, 0.0], features - 1))
    if shape == "Logarithm":
        z[:, 0] = np.exp(z[:, 0])
    names, labels = [f"x{j}" for j in range(features)], (rng.random(size) < risks).tolist()
    events = [dict(zip(names, row, strict=True)) for row in z.tolist()]
    return list(zip(events, labels, strict=True)), risks
