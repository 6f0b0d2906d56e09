"""Steps for `LiveStream`, which is also what Spark keeps for each key."""

import array
import math
from typing import Any

import numpy as np

from online_poss.storage.migrations.models import Saved, Steps


def _stream_from_1(options: Saved, state: Saved) -> None:
    """Format 1 kept totals alone, so the other scores start here."""
    options |= {"extras": None, "group": None, "group_is_feature": True}
    scores = state.pop("scores")
    overall, is_numeric = dict(scores["totals"]), state["classes"] is None
    if not is_numeric:
        overall |= {"confusion": {}, "forecasts": {}}
    state["held"] = _held_from_1(state["held"])
    state["record"] = {
        "overall": overall,
        "groups": {},
        "ranked": _ranked_from_1(scores["bins"], is_numeric),
        "history": _history_from_1(state.pop("history")),
        "since": overall["scored"],
    }
    state["watch"] = {
        "novice": max(30 - overall["scored"], 0) if options["learn"] else 0,
        "shifts": {"batch": [], "columns": {}, "rows": 0},
        "unfamiliar_cases": 0,
        "unfamiliar": {},
        "shifted": {},
        "drifts": 0,
        "changes": [],
        "told": {},
        "spent": {"number": 0, "other": 0},
    }


def _held_from_1(cases: list[Any]) -> Saved:
    """Format 1 held a dict and an answer for each case, with no probability and no receipt."""
    places: dict[Any, int] = {}
    ids, which, sizes, numbers, others = [], [], [], array.array("d"), []
    for x, (event, case, _, parts, reason), guess in cases:
        values = [*x.values(), event, guess, reason, None, None, *parts, None]
        rest = [value for value in values if type(value) is not float or value != value]
        ids.append(case)
        which.append(places.setdefault(tuple(x), len(places)))
        sizes.append((len(values), len(rest)))
        numbers.extend([value if type(value) is float else math.nan for value in values])
        others += rest
    return {
        "ids": ids,
        "names": list(places),
        "which_names": np.array(which, np.int32),
        "sizes": np.array(sizes, np.int32).reshape(-1, 2).T,
        "numbers": np.array(numbers),
        "others": others,
    }


def _ranked_from_1(rows: np.ndarray, is_numeric: bool) -> np.ndarray:
    """Return the new bins of uncertainty. An old bin goes into the one that holds its middle."""
    bins: dict[int, list[float]] = {}
    for place, count, total in rows.tolist():
        if is_numeric:  # 16 bins for each doubling of the uncertainty, with sums of errors
            log_size, loss = (place + 0.5) / 16 * math.log(2), total
        else:  # 1,000 bins even in its square root, with counts of right guesses
            middle = ((place + 0.5) / 1000) ** 2
            log_size = math.log(middle / (1 - middle)) if middle < 1 else math.inf
            loss = count - total
        sums = bins.setdefault(round(100 * min(max(log_size, -36.0), 36.0)), [0.0, 0.0])
        sums[0] += count
        sums[1] += loss
    return np.array([[place, *sums] for place, sums in bins.items()]).reshape(-1, 3)


def _history_from_1(history: Saved) -> Saved:
    """Format 1 kept the least known cases of the whole stream. Keep only the recent ones."""
    events = history["events"]
    recent = events - min(max(events // 4, 40), 10_000)
    return {
        "events": events,
        "span": history["span"],
        "periods": [[i, *sums, 0.0, {}] for i, sums in enumerate(history["periods"]) if sums[0]],
        "earlier": [],
        "latest": [
            [*answer, None, {}, None]
            for _, event, answer, _ in history["least_known"]
            if event > recent
        ],
        "block_end": events,
        "entry": -math.inf,
    }


def _stream_from_2(options: Saved, state: Saved) -> None:
    """A held case ended with a list of answers by class name, where it now has a receipt."""
    state["subject"] = state.pop("classes") or {"positive": None, "settled": False, "labels": []}
    state["monitor"] = monitor = state.pop("watch")
    monitor["warm_up"] = monitor.pop("novice")
    monitor["shifts"]["apart"], monitor["misfit"] = {}, None
    options |= {"patient": None, "time": None, "outcome": "stay", "horizon": None, "long": None}
    options["network"] = None
    state |= {"ward": None, "keys": {}, "hints": {}, "forms": []}
    state["troubles"] |= {"late": 0, "keyless": 0, "unordered": 0}
    state["record"]["last_label"] = {}
    for counts in state["record"]["overall"], *state["record"]["groups"].values():
        counts |= {"pairs": {}} if "confusion" in counts else {}
    others = state["held"]["others"]
    for end in np.cumsum(state["held"]["sizes"][1]).tolist():
        if answers := others[end - 1]:
            verdicts = tuple(answer for kind, answer in answers if kind == "Abstain")
            others[end - 1] = (
                dict(answers).get("Adaptive"),
                dict(answers).get("Threshold"),
                verdicts,
            )


STEPS: Steps = {("LiveStream", 1): _stream_from_1, ("LiveStream", 2): _stream_from_2}
