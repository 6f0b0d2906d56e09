"""Are a sensitivity and an error rate held with late labels, and do referrals catch the misses?"""

import warnings
from pathlib import Path

import numpy as np

from benchmarks._common import Stream, as_boolean, load, table
from online_poss import (
    Abstain,
    Adaptive,
    LogisticRegression,
    PiForestClassifier,
    Threshold,
    evaluate,
)

DELAY = 100
RISK = 1 / 11
MAX_ERRORS = {
    "patients/rhc": (0.1, 0.05, 0.03),
    "patients/covid_testing": (0.03, 0.05),
    "streams/weather": (0.1, 0.05, 0.03),
    "streams/elec2_6": (0.1, 0.05, 0.03),
    "patients/heart_four_sites": (0.1,),
}
MODELS = {
    "logistic": LogisticRegression,
    "forest": lambda: PiForestClassifier(seed=0),
    "adaptive": lambda: Adaptive(seed=0),
}


def run(data: Path) -> None:
    warnings.simplefilter("ignore")
    sets = {name: as_boolean(load(data / f"{name}.csv.gz")) for name in MAX_ERRORS}
    header = ("Stream", "Model", "Sensitivity", "Ruled out", "Hindsight")
    rows = (
        (Path(name).name, kind, *ruling_out(make(), s))
        for name, s in sets.items()
        for kind, make in MODELS.items()
    )
    table(f"Rates in percent, for a sensitivity of 95%, labels {DELAY} events late", header, rows)

    header = ("Stream", "Model", "Max error", "Error", "Answered", "Hindsight")
    rows = (
        (Path(name).name, kind, *answering(make(), s, max_error))
        for name, s in sets.items()
        for max_error in MAX_ERRORS[name]
        for kind, make in MODELS.items()
    )
    table(f"Rates in percent under max_error, labels {DELAY} events late", header, rows)

    header = ("Model", "Delay", "Deaths ruled out", "Caught", "At ½", "Abstain refers", "Caught")
    rows = (
        (kind, delay, *referring(make, sets["patients/rhc"], delay))
        for kind, make in MODELS.items()
        for delay in (None, DELAY)
    )
    table("Referring 15% of rhc, at a risk of 1/11", header, rows)


def steps_of(model, stream: Stream, delay: int | None = DELAY) -> list[evaluate.Step]:
    return list(evaluate.prequential(stream, model, delay=delay))


def ruling_out(model, stream: Stream) -> tuple[float, float, float]:
    """Hindsight is the best fixed risk for the same probabilities."""
    steps = steps_of(Threshold(model, sensitivity=0.95), stream)
    y, flagged = np.array([(step.y, step.prediction) for step in steps], dtype=bool).T
    risks = np.array([1.0 if step.probability is None else step.probability for step in steps])
    best = np.quantile(risks[y], 0.05, method="lower")
    return 100 * flagged[y].mean(), 100 * (~flagged).mean(), 100 * (risks < best).mean()


def answering(model, stream: Stream, max_error: float) -> tuple[float, ...]:
    """Hindsight is the best fixed limit on the same answers' total uncertainty or probability."""
    steps = steps_of(Abstain(model, max_error=max_error), stream)
    wrong = [not step.correct for step in steps if step.prediction is not None]
    risks = np.array([0.5 if step.probability is None else step.probability for step in steps])
    is_wrong = (risks > 0.5) != np.array([step.y for step in steps])
    answered, best = np.arange(1, len(steps) + 1), 0
    for doubt in ([step.quadruple.total for step in steps], -np.abs(risks - 0.5)):
        errors = np.cumsum(is_wrong[np.argsort(doubt, kind="stable")])
        best = answered[errors <= max_error * answered].max(initial=best)
    error = np.mean(wrong) if wrong else np.nan
    return 100 * max_error, 100 * error, 100 * len(wrong) / len(steps), 100 * best / len(steps)


def referring(make, stream: Stream, delay: int | None) -> tuple[float, ...]:
    """The share of the missed deaths among the 15% most uncertain; then the same, case by case."""
    at_risk, at_half = (steps_of(m, stream, delay) for m in (Threshold(make(), risk=RISK), make()))
    missed = np.array([step.y and step.prediction is False for step in at_risk])
    caught = []
    for steps in (at_risk, at_half):
        totals = np.array([step.quadruple.total for step in steps])
        caught.append(100 * (totals > np.quantile(totals, 0.85))[missed].mean())
    live = steps_of(Abstain(Threshold(make(), risk=RISK), rejection_rate=0.15), stream, delay)
    referred = np.array([step.prediction is None for step in live])
    return int(missed.sum()), *caught, 100 * referred.mean(), 100 * referred[missed].mean()
