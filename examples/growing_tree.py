"""A Π-tree grows only as the evidence allows. The synthetic stream has one toss-up corner."""

import random

from online_poss import PiTreeClassifier, plot

rng, tree, stream = random.Random(1), PiTreeClassifier(), []
for event in range(1, 301):
    x = {"u": rng.random(), "v": rng.random()}
    stream.append((x, rng.random() < (0.05 if x["u"] < 0.5 else 0.95 if x["v"] < 0.6 else 0.5)))
    tree.learn_one(*stream[-1])
    if event in (10, 30, 100, 300):
        print(f"after {event:3} events: {tree.n_leaves} leaves")

print(tree.debug_one({"u": 0.8, "v": 0.8}))
left, _ = plot.maps(tree, ("u", 0, 1), ("v", 0, 1), examples=stream)
left.figure.savefig("growing_tree.png")
