"""Steps for `Adaptive`."""

from online_poss.storage.migrations.models import Saved, Steps


def _adaptive_from_2(options: Saved, state: Saved) -> None:
    """Format 2 kept the calibration in the pool, and a list for each field of the experts."""
    pool = state["pool"]
    state |= pool.pop("calibration")
    pool["experts"] = list(zip(*map(pool.pop, ("members", "born", "wakes")), strict=True))


STEPS: Steps = {("Adaptive", 2): _adaptive_from_2}
