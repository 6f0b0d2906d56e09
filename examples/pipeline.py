"""A model inside a River pipeline, scored by River, and still asked for its quadruple."""

from river import compose, datasets, evaluate, metrics

from online_poss import LogisticRegression, predict_quadruple_one


def add_interaction(x):
    return x | {"long_and_unpopular": x["long_url"] * (1 - x["is_popular"])}


# No scaler: the model standardises by itself.
model = compose.Discard("ip_in_url") | add_interaction | LogisticRegression()
print(evaluate.progressive_val_score(datasets.Phishing(), model, metrics.Accuracy(), delay=20))

site, _ = next(iter(datasets.Phishing()))
for name, x in [
    ("A familiar site", site),
    ("One with features missing", {"long_url": 1, "is_popular": 0}),
]:
    q = predict_quadruple_one(model, x)
    print(f"{name}: aleatoric {q.aleatoric:.2f}, epistemic {q.epistemic:.2f}")
