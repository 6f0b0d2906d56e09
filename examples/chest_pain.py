"""The chest-pain study in small, on synthetic patients: a table against logistic regression."""

from online_poss import LogisticRegression, TableClassifier, datasets, evaluate, plot

patients, later = datasets.ChestPain(seed=1), datasets.ChestPain(n_samples=500, seed=2)
models = {"table": TableClassifier(), "logistic": LogisticRegression()}

sizes = [10, 30, 100, 300, 1199]
tables = {name: evaluate.by_sample_size(m, patients, later, sizes) for name, m in models.items()}
plot.sample_size(tables).figure.savefig("chest_pain.png")

for name, model in models.items():
    run = evaluate.prequential(patients, model)
    groups = evaluate.by_group(run)
    rho = evaluate.rank_correlation(groups["epistemic"], groups["size"])
    print(f"{name}: {run}\n{tables[name]}")
    print(f"Spearman's correlation of epistemic uncertainty with group size: {rho:.2f}\n")
