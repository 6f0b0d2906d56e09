"""Is a model unsure about what it has not seen, and right where it is sure?"""

import random
import warnings
from pathlib import Path

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold

from benchmarks._common import Stream, data_sets, shuffled, table
from benchmarks.trees import as_frame
from online_poss import LogisticRegression, PiForestClassifier, PiTreeClassifier

SETS = "heart_cleveland", "heart_four_sites", "rhc", "diabetes"
MODELS = {
    "Logistic": LogisticRegression(),
    "Π-tree": PiTreeClassifier(),
    "Π-forest": PiForestClassifier(seed=0),
}
UNIT = 38.67  # mg/dL of cholesterol in one mmol/L
SURE = 0.8


def run(data: Path) -> None:
    warnings.simplefilter("ignore")
    sets = data_sets(data, "trees", "binary", "patients")
    print_strange({name: shuffled(sets[name]) for name in SETS})
    print_sureness(sets, set(data_sets(data, "trees")))


def print_strange(sets: dict[str, Stream]) -> None:
    header = ("Set", "Model", "9999", f"× {UNIT}", f"÷ {UNIT}", "Clean, out of range")
    rows = ((n, name, *slips(m.clone(), s)) for n, s in sets.items() for name, m in MODELS.items())
    table("Events after the first 100 with an epistemic uncertainty above 0.3, %", header, rows)
    header = ("Set", "Model", "As it is", "Without the first feature", "Empty dict")
    rows = ((n, name, *gaps(m.clone(), s)) for n, s in sets.items() for name, m in MODELS.items())
    table("Mean epistemic uncertainty on the last 30%, after learning the rest", header, rows)


def slips(model, stream: Stream) -> list[float]:
    """One present number of each event is spoiled. For a change of unit, an always positive one."""
    columns = {name: [x[name] for x, _ in stream if x[name] is not None] for name in stream[0][0]}
    numeric = [name for name, values in columns.items() if not isinstance(values[0], str)]
    positive = [name for name in numeric if min(columns[name]) > 0]
    rng, found = random.Random(0), []
    for event, (x, y) in enumerate(stream):
        if event >= 100:
            a, b = (rng.choice([n for n in ns if x[n] is not None]) for ns in (numeric, positive))
            spoiled = [x | {a: 9999}, x | {b: x[b] * UNIT}, x | {b: x[b] / UNIT}]
            caught = [model.predict_quadruple_one(z).epistemic > 0.3 for z in spoiled]
            named = model.unfamiliar_one(x)
            found.append([*caught, any(x[name] is not None for name in named.keys() & numeric)])
        model.learn_one(x, y)
    return (100 * np.mean(found, axis=0)).tolist()


def gaps(model, stream: Stream) -> list[float]:
    """The first feature is that of the single tree's root."""
    (X, y), cut = as_frame(stream), int(0.7 * len(stream))
    tree = PiTreeClassifier()
    for learner in model, tree:
        learner.learn_many(X[:cut], y[:cut])
    test = X[cut:], X[cut:].drop(columns=tree.to_dataframe().feature[0])
    means = [float(model.predict_quadruple_many(frame).epistemic.mean()) for frame in test]
    return [*means, model.predict_quadruple_one({}).epistemic]


def print_sureness(sets: dict[str, Stream], usual: set[str]) -> None:
    kinds = "Accuracy", "Sure", "Wrong when sure"
    header = ("Set", *kinds, *(f"{kind}, hard" for kind in kinds))
    for title in "Π-tree", "Π-forest":
        found = {name: sureness(MODELS[title], stream) for name, stream in sets.items()}
        groups = {"`trees`": usual, "`binary`, `patients`": sets.keys() - usual}
        means = [
            (f"**Mean of {name}**", *np.nanmean([found[n] for n in group], axis=0).tolist())
            for name, group in groups.items()
        ]
        rows = [*((name, *row) for name, row in found.items()), *means]
        rows = [(name, *(f"{value:.2f}" for value in row)) for name, *row in rows]
        table(f"The {title} in 10 folds, %", header, rows)


def sureness(template, stream: Stream) -> list[float]:
    """With the defaults, and then with `softness=0, extrapolate=True`. The folds are `trees`'."""
    (X, y), counts = as_frame(stream), np.zeros((2, 4))
    repeats = 3 if len(y) < 1000 else 1
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=repeats, random_state=0)
    for fold, (train, test) in enumerate(folds.split(X, y)):
        train, model = np.random.default_rng(fold).permutation(train), template.clone()
        model.learn_many(X.iloc[train], y[train])
        for totals in counts:
            right = model.predict_many(X.iloc[test]).to_numpy() == y[test]
            sure = model.predict_quadruple_many(X.iloc[test]).positive.to_numpy() > SURE
            totals += len(test), right.sum(), sure.sum(), (sure & ~right).sum()
            model.mutate({"softness": 0, "extrapolate": True})
    return [
        100 * share for n, a, b, c in counts for share in (a / n, b / n, c / b if b else np.nan)
    ]
