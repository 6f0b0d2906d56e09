"""Steps for the wrappers."""

import math

import numpy as np

from online_poss.storage.migrations.models import Saved, Steps


def _sampler_from_1(options: Saved, state: Saved) -> None:
    state["quota"]["lag"] = 0.0


def _abstain_from_1(options: Saved, state: Saved) -> None:
    options["max_error"] = None
    state["quota"]["lag"] = 0.0
    state["errors"] = {
        "debt": 0.0,
        "cutoff": math.inf,
        "cases": np.empty(0),
        "unused": 0,
        "coverage": 0.0,
        "backlog": {"clock": 0, "tickets": []},
    }


def _abstain_from_2(options: Saved, state: Saved) -> None:
    """Format 2 counted each case once toward a rate, whatever its weight."""
    state["errors"]["weight"] = 1.0


def _threshold_from_2(options: Saved, state: Saved) -> None:
    state["misses"]["weight"] = 1.0


STEPS: Steps = {
    ("Abstain", 1): _abstain_from_1,
    ("Abstain", 2): _abstain_from_2,
    ("EpistemicSampler", 1): _sampler_from_1,
    ("Threshold", 2): _threshold_from_2,
}
