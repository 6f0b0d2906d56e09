"""Steps for the schema, the table, the trees and the sparse model."""

from collections.abc import Callable
from typing import Any

import numpy as np

Saved = dict[str, Any]
Steps = dict[tuple[str, int], Callable[..., None]]


def schema_from_1(schema: Saved) -> None:
    """Format 1 had no ranges. None asks the model to take them from its rows."""
    schema["ranges"] = None
    for feature in schema["features"]:
        if "categories" in feature:
            feature["numerals"] = None


def features_from_2(state: Saved) -> None:
    """Format 2 counted each outermost value, and each category's first row, as a whole event.

    This step is for any model, since all keep their features under the same keys.
    """
    schema = state.get("schema") or {}
    for reader in filter(None, (schema, state.get("vocabulary"))):
        reader["forms"] = []
    for feature in [*schema.get("features", ()), *state.get("vocabulary", {}).get("watched", ())]:
        if "categories" in feature:
            feature["fractions"] = {}
    if ranges := schema.get("ranges"):
        ends = ranges["lows"], ranges["negated_highs"]
        spare = np.full((*ends[0].shape[:2], 5), np.inf)
        tails = [(end, spare, np.where(end < np.inf, 1.0, np.inf), spare) for end in ends]
        ranges["tails"] = np.concatenate([*tails[0], *tails[1]], axis=2)


def _table_from_1(options: Saved, state: Saved) -> None:
    schema_from_1(state["schema"])


def _regressor_from_1(options: Saved, state: Saved) -> None:
    """A tree of format 1 always extrapolated. Its splits' widths are measured when it opens."""
    schema_from_1(state["schema"])
    options["extrapolate"] = True
    state["nodes"] |= {"width": 0.0, "other_side": 1.0}


def _trees_from_1(options: Saved, state: Saved) -> None:
    _regressor_from_1(options, state)
    options["softness"] = 0.0


def _trees_from_2(options: Saved, state: Saved) -> None:
    """Format 2 gave all rows of a leaf one risk. That holds until the leaf is next examined."""
    state["nodes"]["dispersion"] = 0.0


def _sparse_from_2(options: Saved, state: Saved) -> None:
    """Format 2 scored no lacking terms, so its evidence counts as having shown no misfit.

    The intercept's row gets the mean and the deviation of an event's number of entries.
    """
    table = state["table"]
    table["misfit_score"] = 0.0
    table["misfit_variance"] = table["presence_precision"] + 2.0 * table["slope_precision"]
    shares = np.minimum(table["count"] / max(table["count"][0], 1e-300), 1.0)
    table["centre"] = np.r_[shares.sum(), table["centre"][1:]]
    table["deviation"] = np.r_[np.sqrt(shares @ (1.0 - shares)), table["deviation"][1:]]


STEPS: Steps = {
    ("TableClassifier", 1): _table_from_1,
    ("PiTreeClassifier", 1): _trees_from_1,
    ("PiForestClassifier", 1): _trees_from_1,
    ("PiTreeRegressor", 1): _regressor_from_1,
    ("PiTreeClassifier", 2): _trees_from_2,
    ("PiForestClassifier", 2): _trees_from_2,
    ("PiTreeRegressor", 2): _trees_from_2,
    ("SparseLogisticRegression", 2): _sparse_from_2,
}
