"""Synthetic patients, among whom a disease turns common for a season. Labels come 30 cases late."""

import itertools
import random
import statistics

from online_poss import Adaptive, LogisticRegression, evaluate, plot

chance, patients = random.Random(1), []
for prevalence in (0.1, 0.5, 0.1):
    for _ in range(1200):
        ill = chance.random() < prevalence
        x = {"temperature": chance.gauss(37.2 + 0.7 * ill, 0.6)}
        patients.append((x | {"cough": chance.random() < (0.7 if ill else 0.3)}, ill))

for model in (LogisticRegression(), Adaptive(seed=1)):
    steps = evaluate.prequential(patients, model, delay=30)
    print(type(model).__name__)
    for season in ("before", "during", "after"):
        settled = list(itertools.islice(steps, 1200))[600:]
        risk = statistics.fmean(step.probability for step in settled)
        share = statistics.fmean(step.y for step in settled)
        print(f"  {season} the outbreak: mean risk {risk:.0%}, truly ill {share:.0%}")

model = Adaptive(seed=1)
upper, _ = plot.weights(evaluate.prequential(patients, model, delay=30), model, window=20)
upper.figure.savefig("moving_prevalence.png")
