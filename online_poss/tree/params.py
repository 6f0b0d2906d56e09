"""The options and the running figures that the trees' kernels read."""

from typing import Any

from online_poss._jit import record_type

PARAMS = record_type(
    [
        # How trees grow:
        ("gamma", "f8"),
        ("z", "f8"),  # the normal quantile at gamma, for a parent
        ("pair_z", "f8"),  # and for each of two children
        ("significance", "f8"),  # infinite for no test
        ("revisit", "f8"),  # infinite for never
        ("patience", "f8"),  # the share by which a leaf grows between two looks
        ("hysteresis", "f8"),  # the share by which a rival must beat a standing split
        ("max_depth", "i8"),
        ("resolution", "i8"),  # how many thresholds of a feature are tried at once
        ("randomised", "?"),  # whether a node tries only some of the features
        ("categorical", "?"),  # whether any feature is nominal
        ("possibilistic", "?"),  # whether splits are ranked by G, rather than Shannon's gain
        ("recursive", "?"),  # whether new leaves are looked at at once
        # How they answer:
        ("extrapolate", "?"),
        ("softness", "f8"),
        # Where the store stands:
        ("clock", "i8"),  # how many events have been learned
        ("n_rows", "i8"),  # how many rows are stored
        ("rate", "f8"),  # the share of events that is stored: 1 until the store first fills up
        ("max_nodes", "i8"),
        ("allowance", "f8"),  # the budget that each update starts with
        ("budget", "f8"),  # how many values this update may still read; later ones finish its work
    ]
)
TreeParams = Any  # one record of PARAMS
