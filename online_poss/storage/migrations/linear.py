"""Steps for logistic regression and `Pairwise`."""

import numpy as np

from online_poss.storage.migrations.models import Saved, Steps, schema_from_1

_NUMBER, _CATEGORY = 1, 3  # kinds of column, as they are saved
_FEW = 8  # format 2 has one entry in a row for a feature with more categories than this


def _logistic_from_1(options: Saved, state: Saved) -> None:
    """Format 1 always extrapolated, and held every category of every row."""
    options["extrapolate"] = True
    schema_from_1(state["schema"])
    state["too_wide"] = False
    evidence = state["evidence"]
    status = {key: values.item() for key, values in evidence["status"].items()}
    status["inflation"], status["inflation_pull"] = status.pop("gain"), status.pop("gain_pull")
    evidence["status"] = status
    evidence["factor"], evidence["diagonal"] = evidence["factor"].T, 0.0 * evidence["theta"]
    if not evidence["folded"].any():
        evidence["folded"] = np.zeros((0, 0))

    columns, rows = evidence["columns"], evidence["rows"]
    counted = evidence["weights"].sum(axis=1) @ rows / status["inflation"]
    columns["weight"] = np.where(columns["kind"] == _NUMBER, columns["weight"], counted)
    nominal, features = columns["kind"] == _CATEGORY, columns["feature"]
    listed = nominal & (np.bincount(features, nominal)[features] > _FEW)
    numbers = [
        rows @ (np.arange(len(listed)) * (listed & (features == feature)))
        for feature in np.unique(features[listed])
    ]
    evidence["rows"] = np.column_stack([rows[:, ~listed], *numbers])


def _logistic_from_2(options: Saved, state: Saved) -> None:
    """Format 2 did not keep the rows' weights at the last refit; the present ones serve as well."""
    state["evidence"]["settled"] = state["evidence"]["weights"]


def _pairwise_from_1(options: Saved, state: Saved) -> None:
    schema_from_1(state["schema"])


STEPS: Steps = {
    ("LogisticRegression", 1): _logistic_from_1,
    ("LogisticRegression", 2): _logistic_from_2,
    ("Pairwise", 1): _pairwise_from_1,
}
