"""The options that the grower's kernels read."""

from typing import Any

import numpy as np

RULE = np.dtype(
    [
        ("gamma", "f8"),
        ("z", "f8"),  # the normal quantile at gamma, for a parent
        ("pair_z", "f8"),  # and for each of two children
        ("significance", "f8"),  # infinite for no test
        ("revisit", "f8"),  # infinite for never
        ("patience", "f8"),  # the share by which a leaf grows between two looks
        ("loyalty", "f8"),  # the share by which a rival must beat a standing split
        ("max_depth", "i8"),
        ("resolution", "i8"),  # how many thresholds of a feature are tried at once
        ("randomised", "?"),  # whether a node tries only some of the features
        ("categorical", "?"),  # whether any feature is nominal
        ("regression", "?"),
        ("possibilistic", "?"),  # whether splits are ranked by G, rather than Shannon's gain
        ("recursive", "?"),  # whether new leaves are looked at at once
    ],
    align=True,
)
Rule = Any  # one record of RULE
