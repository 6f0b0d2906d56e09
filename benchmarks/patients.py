"""Patients over time, on the intensive-care stays of wards/icu_a and on labels drawn for them."""

import csv
import gzip
import itertools
import logging
import math
import random
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

from river import feature_extraction, linear_model, preprocessing, stats
from sklearn.metrics import roc_auc_score

import online_poss as op
from benchmarks._common import table
from online_poss.stream import LiveStream

MODELS = {
    "logistic": op.LogisticRegression,
    "additive": op.AdditiveLogisticRegression,
    "sparse": op.SparseLogisticRegression,
    "tree": op.PiTreeClassifier,
    "forest": lambda: op.PiForestClassifier(seed=0),
    "neighbours": op.PiKNNClassifier,
    "adaptive": lambda: op.Adaptive(seed=0),
}
# The known risk: for each feature, its usual value and the log odds for each unit.
SLOPES = {"Age": (65, 0.03), "HR": (87, 0.025), "GCS": (11, -0.15), "BUN": (25, 0.01)}
KEYS = "stay", "hour"


def read_stays(path):
    with gzip.open(path, "rt") as file:
        rows = [
            {k: v if k in ("stay", "Gender", "died") else float(v) for k, v in row.items() if v}
            for row in csv.DictReader(file)
        ]
    return [list(own) for _, own in itertools.groupby(rows, lambda row: row["stay"])]


def ward(model, **options):
    return LiveStream(model, target="died", patient="stay", time="hour", **options)


def play(stream, rows):
    answers = [answer for row in rows if (answer := stream.process(row))]
    stream.finish()
    return answers


def rows_of(stays):
    return [row for own in stays for row in own]


def last_auc(stays, risks):
    return roc_auc_score(
        [own[0]["died"] == "yes" for own in stays], [risks[own[0]["stay"]] for own in stays]
    )


def command(path, stays):
    """One pass of the command, beside the clinical scores and River."""
    later, found = stays[len(stays) // 2 :], []
    with tempfile.TemporaryDirectory() as folder:
        flags = "--target died --patient stay --time hour --with probability --output"
        start, output = time.perf_counter(), Path(folder, "answers.csv")
        line = [sys.executable, "-m", "online_poss", "run", path, *flags.split(), output]
        subprocess.run(line, check=True, capture_output=True)
        seconds = time.perf_counter() - start
        with output.open() as file:
            risks = {
                row["patient"]: float(row["probability"] or 0.5) for row in csv.DictReader(file)
            }
    found.append((f"The command, logistic, in {seconds:.0f} s", last_auc(later, risks)))
    with gzip.open(path.with_name("icu_a_scores.csv.gz"), "rt") as file:
        scores = list(csv.DictReader(file))
    for name in "SAPS-I", "SOFA":
        found.append((name, last_auc(later, {r["stay"]: float(r[name] or -1) for r in scores})))
    found.append(("River's logistic regression", last_auc(later, rivers_risks(stays))))
    table("One pass", ["", "AUC at the last hour of the second half"], found)


def rivers_risks(stays):
    """A chart from River's parts. Like ours, it learns a stay only after its last answer."""
    means, risks = {}, {}
    model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    for own in stays:
        chart, charts = {}, []
        for row in own:
            for name in row.keys() - {*KEYS, "died", "Gender"}:
                mean = means.setdefault(name, feature_extraction.Agg(name, "stay", stats.Mean()))
                mean.learn_one(row)
                chart |= {name: row[name], **mean.transform_one(row)}
            charts.append(dict(chart))
        risks[own[0]["stay"]] = model.predict_proba_one(chart)[True]
        for x in charts[::-8]:
            model.learn_one(x, own[0]["died"] == "yes")
    return risks


def new_patients(stays, names):
    """What each model claims, and what it gives the last quarter if frozen before it."""
    cut, found = 3 * len(stays) // 4, []
    for name in names:
        stream = ward(MODELS[name]())
        answers = play(stream, rows_of(stays[:cut]))
        claimed, frozen = (
            stream.summary(),
            ward(stream.model.clone(include_attributes=True), learn=False),
        )
        unseen = play(frozen, rows_of(stays[cut:]))
        answers += play(stream, rows_of(stays[cut:]))
        died = {own[0]["stay"]: own[0]["died"] for own in stays}
        sure = [a.prediction != died[a.patient] for a in unseen if max(a.uncertainty[:2]) > 0.8]
        risks = {answer.patient: answer.probability for answer in answers}
        found.append(
            (
                name,
                last_auc(stays[len(stays) // 2 :], risks),
                *(summary["stays"]["auc"] for summary in (claimed, frozen.summary())),
                len(sure) / len(unseen),
                statistics.mean(sure) if sure else math.nan,
                sum(stream.summary()["shifted"].values()),
            )
        )
    table(
        "Patients not met before",
        [
            "Model",
            "AUC, second half",
            "Claimed",
            "On new patients",
            "Sure",
            "Wrong when sure",
            "Shifts",
        ],
        found,
    )


def narrow(stays):
    return [[{k: r[k] for k in (*KEYS, *SLOPES, "died") if k in r} for r in own] for own in stays]


def sensitivity(stays):
    stream = ward(op.Threshold(op.LogisticRegression(), label="yes", sensitivity=0.9))
    play(stream, rows_of(stays[: len(stays) // 2]))
    frozen = ward(stream.model, learn=False)
    play(frozen, rows_of(stays[len(stays) // 2 :]))
    found = [each.summary()["sensitivity"] for each in (stream, frozen)]
    table("A held sensitivity", ["Sensitivity of 0.9: claimed", "On new patients"], [found])


def true_risk(chart, intercept):
    terms = (slope * (chart.get(name, usual) - usual) for name, (usual, slope) in SLOPES.items())
    return 1 / (1 + math.exp(-intercept - sum(terms)))


def drawn(own, kind, rng):
    """A stay with drawn labels, and the true risk at its last row.

    An outcome or an event has a known risk only if it does not depend on how the chart goes on. So
    for those two kinds, every row has the stay's last values and a measurement that is only noise.
    """
    charts = list(itertools.accumulate(own, dict.__or__))
    risk = true_risk(charts[-1], -3.0 if kind == "horizon" else -1.5)
    if kind == "row":
        return [x | {"died": rng.random() < true_risk(x, -1.5)} for x in charts], risk
    died, hazard = rng.random() < risk, 1 - (1 - risk) ** (1 / 6)
    labels = [died if kind == "stay" else rng.random() < hazard for _ in own]
    return [
        charts[-1] | {"hour": hour, "noise": rng.gauss(0, 1), "died": y}
        for hour, y in enumerate(labels)
    ], risk


def coverage(stays, repeats):
    """Intervals at the last row of 200 new stays, after 600 others have been learned."""
    found = []
    for kind, options in {"stay": {}, "horizon": {"horizon": 6}, "row": {"outcome": "row"}}.items():
        results = []
        for rng in map(random.Random, range(repeats)):
            cases = [drawn(own, kind, rng) for own in rng.sample(stays, 800)]
            stream, taught = ward(op.LogisticRegression(), **options), [c[0] for c in cases[200:]]
            play(stream, rows_of(taught))
            # Without `patient`, each row has a weight of 1. It may or may not be given the means.
            same, bare = op.LogisticRegression(), op.LogisticRegression()
            for rows in taught if kind == "row" else ():
                for row, chart in zip(rows, charts_of(rows), strict=True):
                    same.learn_one(chart, row["died"])
                    bare.learn_one(without(row, "died", *KEYS), row["died"])
            for rows, risk in cases[:200]:
                *_, chart = charts_of(rows)
                ends = stream.model.predict_interval_one(chart)
                others = [math.nan] * 2
                if kind == "row":
                    others = width(same, chart), width(bare, without(rows[-1], "died", *KEYS))
                holds = ends.lower <= risk <= ends.upper
                results.append((stream.ward.design.value, holds, ends.upper - ends.lower, *others))
        found.append((kind, *map(statistics.fmean, zip(*results, strict=True))))
    header = ["Label", "D", "Intervals hold", "Width", "At a weight of 1", "And without the means"]
    table("A known risk", header, found)


def charts_of(rows):
    chart = op.Chart("stay", time="hour")
    for row in rows:
        chart.learn_one(x := without(row, "died"))
        yield chart.transform_one(x)


def width(model, x):
    ends = model.predict_interval_one(x)
    return ends.upper - ends.lower


def without(row, *names):
    return {name: value for name, value in row.items() if name not in names}


def repeated(stays):
    found = []
    for times in 1, 10:
        answers = play(
            ward(op.LogisticRegression()), [r for r in rows_of(stays) for _ in range(times)]
        )
        found.append((times, statistics.mean(answer.uncertainty.epistemic for answer in answers)))
    table("Repeated rows", ["Each row sent", "Mean epistemic uncertainty"], found)


def shuffled(stays, names):
    """The AUC that the summary claims when outcomes have nothing to do with the stays."""
    outcomes, found = [own[0]["died"] for own in stays], []
    random.Random(0).shuffle(outcomes)
    for name in names:
        results = []
        for place, order in itertools.product(
            ["every", "last", "own"], [None, lambda row: row["hour"]]
        ):
            rows = []
            for own, y in zip(stays, outcomes, strict=True):
                rows += [
                    r
                    | {
                        "died": y
                        if place == "every" or (place == "last" and r is own[-1])
                        else None
                    }
                    for r in own
                ]
                rows += [{"stay": own[0]["stay"], "hour": own[-1]["hour"], "died": y}] * (
                    place == "own"
                )
            # A new stay begins each hour, so that some fifty overlap.
            begins = {own[0]["stay"]: i for i, own in enumerate(stays)}
            rows = [row | {"hour": row["hour"] + begins[row["stay"]]} for row in rows]
            play(stream := ward(MODELS[name]()), sorted(rows, key=order) if order else rows)
            results.append(stream.summary()["stays"])
        aucs = [each["auc"] for each in results]
        found.append((name, min(aucs), max(aucs), max(each["auc interval"][0] for each in results)))
    table("Shuffled outcomes", ["Model", "Least AUC", "Greatest", "Highest lower bound"], found)


def scaling(stays):
    found = []
    for part in stays[: len(stays) // 10], stays:
        start = time.process_time()
        play(ward(op.LogisticRegression()), rows_of(part))
        found.append((len(part), time.process_time() - start))
    table("Time", ["Stays", "Seconds"], found)


def run(data: Path) -> None:
    logging.disable()
    warnings.simplefilter("ignore")
    path = data / "wards" / "icu_a.csv.gz"
    stays = read_stays(path)
    command(path, stays)
    new_patients(stays, MODELS)
    sensitivity(stays)
    coverage(narrow(stays), 4)
    repeated(narrow(stays[:400]))
    shuffled(narrow(stays[:400]), MODELS)
    scaling(stays)
