"""Answer the clear cases and refer the rest, with the reason.

The patients are real: the Wisconsin diagnostic breast cancer data (Wolberg, Street and Mangasarian;
UCI repository, CC BY 4.0), which ship with scikit-learn.
"""

import collections

from river import stream
from sklearn.datasets import load_breast_cancer

from online_poss import Abstain, LogisticRegression

model = Abstain(LogisticRegression(), max_epistemic=0.1, max_aleatoric=0.2)
outcomes = collections.Counter()
for x, y in stream.iter_sklearn_dataset(load_breast_cancer(), shuffle=True, seed=1):
    decision = model.decide_one(x)
    if decision.reason:
        outcomes[f"referred: {decision.explanation}"] += 1
    else:
        outcomes["answered, right" if decision.prediction == y else "answered, wrong"] += 1
    model.learn_one(x, y)

for outcome, count in outcomes.most_common():
    print(f"{count:4}  {outcome}")
