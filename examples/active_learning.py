"""Learn from a twentieth of the labels, chosen where knowledge is lacking."""

from river import datasets

from online_poss import EpistemicSampler, LogisticRegression

sampler = EpistemicSampler(LogisticRegression(), budget=0.05, seed=1)
events = asked = right = 0
for x, y in datasets.Phishing():
    prediction, wants_label = sampler.predict_one(x)
    if wants_label:
        sampler.learn_one(x, y)
    events, asked, right = events + 1, asked + wants_label, right + (prediction == y)

print(f"Accuracy {right / events:.1%} on all {events:,} events, from {asked} labels")
