"""The former names of modules. A pickle names each class's module, so those must still import."""

import importlib
import sys
import types

_MOVED = {
    "adaptive": "ensemble.adaptive",
    "adaptive.classifier": "ensemble.adaptive.classifier",
    "evaluate.rejection": "metrics.rejection",
    "evaluate.scores": "metrics.scores",
    "evaluate.table": "table",
    "evaluate.tally": "metrics.tally",
    "wrappers": "decision",
    "wrappers.abstain": "decision.abstain",
    "wrappers.pairwise": "ensemble.pairwise",
    "wrappers.sampler": "decision.sampler",
    "wrappers.threshold": "decision.threshold",
}


def keep_old_names() -> None:
    """Make each former name an alias of the module that took its place."""
    for old, new in _MOVED.items():
        sys.modules[f"online_poss.{old}"] = importlib.import_module(f"online_poss.{new}")
    # Format 2 had these two in one module, and the neighbours under another name.
    classes = importlib.import_module("online_poss.storage.registry").CLASSES
    recent = sys.modules["online_poss.adaptive.recent"] = types.ModuleType("recent")
    classes["Neighbours"] = classes["PiKNNClassifier"]
    vars(recent).update(Stump=classes["Stump"], Neighbours=classes["Neighbours"])
