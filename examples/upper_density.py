"""A synthetic lab value from two kinds of patient: its upper density tightens as values come."""

import random

from matplotlib import pyplot

from online_poss import PiDensity, plot

rng, density, learned = random.Random(1), PiDensity(), 0
figure, axes = pyplot.subplots(1, 3, figsize=(11, 3), sharey=True, layout="constrained")
for ax, size in zip(axes, (20, 300, 10_000), strict=True):
    for _ in range(size - learned):
        density.update(rng.gauss(90, 8) if rng.random() < 0.6 else rng.gauss(160, 12))
    learned = size
    parts = " and ".join(f"{low:.0f} to {high:.0f}" for low, high in density.region(0.9))
    print(f"After {size:,} values, 90% of new ones lie within {parts}")
    plot.density(density, ax=ax).set(title=f"{size:,} values", ylim=(0, 0.06))
figure.savefig("upper_density.png")
