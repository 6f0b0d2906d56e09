"""Rule out, act or refer, where a missed cancer costs as much as ten false alarms.

The patients are real: the Wisconsin diagnostic breast cancer data (Wolberg, Street and Mangasarian;
UCI repository, CC BY 4.0), which ship with scikit-learn.
"""

import collections

from river import stream
from sklearn.datasets import load_breast_cancer

from online_poss import Abstain, LogisticRegression, Threshold

model = Abstain(Threshold(LogisticRegression(), risk=1 / 11), max_total=0.5)
patients, cancers = collections.Counter(), collections.Counter()
for x, target in stream.iter_sklearn_dataset(load_breast_cancer(), shuffle=True, seed=1):
    decision = model.decide_one(x)
    if decision.reason:
        action = f"refer: {decision.explanation}"
    else:
        action = "act" if decision.prediction else "rule out"
    malignant = target == 0
    patients[action] += 1
    cancers[action] += malignant
    model.learn_one(x, malignant)

print("patients  cancers")
for action, count in patients.most_common():
    print(f"{count:8} {cancers[action]:8}  {action}")
