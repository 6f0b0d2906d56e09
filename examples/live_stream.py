"""A live stream whose diagnoses come weeks late, with a restart in the middle.

The patients are synthetic. Run it with: python examples/live_stream.py
"""

import heapq
import random
import tempfile
from pathlib import Path

from online_poss import Abstain, LogisticRegression, datasets, load, save
from online_poss.stream import LiveStream

PATIENTS_A_DAY = 4


def clinic():
    """The day and the row of each arrival, and of each diagnosis two to six weeks later."""
    rng, awaited = random.Random(1), []
    for case, (findings, disease) in enumerate(datasets.ChestPain(seed=1), 1):
        day = case // PATIENTS_A_DAY
        while awaited and awaited[0][0] <= day:
            _, earlier, diagnosis = heapq.heappop(awaited)
            yield day, {"case": earlier, "disease": diagnosis}
        yield day, {"case": case, **findings}
        heapq.heappush(awaited, (day + rng.randint(14, 42), case, disease))


def restart(stream):
    """The held cases are saved with the model, so their diagnoses still teach it afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        save(stream, Path(folder, "clinic.poss"))
        return load(Path(folder, "clinic.poss"))


model = Abstain(LogisticRegression(), max_epistemic=0.2, max_aleatoric=0.6)
stream = LiveStream(model, target="disease", id="case")

print("day  case  held  aleatoric  epistemic  answer")
for day, row in clinic():
    answer = stream.process(row)
    if answer is None:
        continue  # the row brought a diagnosis
    if answer.event in (1, 50, 100, 150, 300, 600, 900, 1199):
        q, held = answer.uncertainty, stream.summary()["held"]
        verdict = "disease" if answer.prediction else "no disease"
        verdict = f"abstains ({answer.reason})" if answer.reason else verdict
        print(
            f"{day:3}  {answer.id:4}  {held:4}  {q.aleatoric:9.2f}  {q.epistemic:9.2f}  {verdict}"
        )
    if answer.event == 600:
        stream = restart(stream)
        print("restarted")

print(
    "\n{scored:,} of {events:,} cases have their diagnosis: "
    "accuracy {accuracy:.1%} at coverage {coverage:.1%}".format(**stream.summary())
)
