"""Steps for `Adaptive` and its members."""

import numpy as np

from online_poss.storage.migrations.models import Saved, Steps


def _adaptive_from_2(options: Saved, state: Saved) -> None:
    """Format 2 kept the calibration in the pool, and a list for each field of the experts."""
    pool = state["pool"]
    state |= pool.pop("calibration")
    pool["experts"] = list(zip(*map(pool.pop, ("members", "born", "wakes")), strict=True))


def _stump_from_2(options: Saved, state: Saved) -> None:
    options["window_size"] = options.pop("memory")


def _neighbours_from_2(options: Saved, state: Saved) -> None:
    """Format 2's `Neighbours` always counted the 12 nearest in full, so that size has the vote."""
    options |= {"window_size": options.pop("memory"), "nominal_attributes": None}
    options["extrapolate"] = True
    state["scores"] = np.array([-100.0, -100.0, -100.0, 0.0, -100.0, -100.0])
    state["totals"] = np.array([state.pop("clock"), 0.0, 1e9])


STEPS: Steps = {
    ("Adaptive", 2): _adaptive_from_2,
    ("Stump", 2): _stump_from_2,
    ("PiKNNClassifier", 2): _neighbours_from_2,
}
