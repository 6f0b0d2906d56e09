"""A synthetic lab value whose spread grows with the dose: its bands, and a clinical limit."""

import random

from online_poss import PiTreeRegressor, plot

rng, tree, stream = random.Random(1), PiTreeRegressor(), []
for _ in range(1500):
    dose = rng.uniform(0, 10)
    stream.append(({"dose": dose}, rng.gauss(3.5 + 0.025 * dose**2, 0.1 + 0.04 * dose)))
    tree.learn_one(*stream[-1])

for dose in (2, 8, 10):
    interval = tree.predict_possibility_one({"dose": dose}).cut(0.1)
    q = tree.predict_quadruple_one({"dose": dose}, threshold=5.0)
    print(
        f"dose {dose:2}: 90% within {interval.lower:.2f} to {interval.upper:.2f}; over 5.0?", end=""
    )
    print("".join(f"  {part} {value:.2f}" for part, value in q._asdict().items()))

plot.bands(tree, ("dose", 0, 10), examples=stream).figure.savefig("lab_values.png")
