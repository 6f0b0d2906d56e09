"""A synthetic ward: many rows about each patient, and an outcome at the end of each stay."""

from online_poss import LogisticRegression, Threshold, datasets
from online_poss.stream import LiveStream

ward = datasets.Ward(n_stays=400, seed=1)
model = Threshold(LogisticRegression(), risk=0.2)
stream = LiveStream(model, target="moved", patient="patient", time="hour")
for x, moved in ward.take(9_000):
    stream.process({**x, "moved": moved})

summary = stream.summary()
stays = summary["stays"]
print(f"{summary['scored']:,} rows of {stays['scored']} stays have been scored.")
print(f"About {summary['design effect']:.0f} rows are worth one independent row.")
print(f"The AUC at each stay's last answer is {stays['auc']:.2f}.")
print(f"{stays['warned']:.0%} of the moves to intensive care had an alarm before them.")

print("\nThe patients who are most at risk now:")
for stay in sorted(stream.stays(), key=lambda stay: -stay.answer.probability)[:5]:
    ends = model.predict_interval_one(stay.chart)
    print(
        f"{stay.patient}: {stay.answer.probability:.0%} ({ends.lower:.0%} to {ends.upper:.0%}); "
        f"the true risk is {ward.probability(stay.chart):.0%}"
    )
