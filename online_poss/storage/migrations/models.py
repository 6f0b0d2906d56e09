"""Steps for the schema, the table and the trees."""

from collections.abc import Callable
from typing import Any

Saved = dict[str, Any]
Steps = dict[tuple[str, int], Callable[..., None]]


def schema_from_1(schema: Saved) -> None:
    """Format 1 had no ranges. None asks the model to take them from its rows."""
    schema["ranges"] = None
    for feature in schema["features"]:
        if "categories" in feature:
            feature["numerals"] = None


def _table_from_1(options: Saved, state: Saved) -> None:
    schema_from_1(state["schema"])


STEPS: Steps = {
    ("TableClassifier", 1): _table_from_1,
    ("PiTreeClassifier", 1): _table_from_1,
    ("PiForestClassifier", 1): _table_from_1,
    ("PiTreeRegressor", 1): _table_from_1,
}
