"""The arrays and the settings of a model's trees, in the form that its kernels take."""

from typing import Any, NamedTuple

import numpy as np

from online_poss._jit import Floats, record_type
from online_poss.tree.nodes import Flags, Links, Nodes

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

# One node that an event reaches when it is answered.
VISIT = record_type(
    [
        ("node", "i8"),  # NONE for the empty leaf of a category that the split never saw
        ("parent", "i8"),  # the place of the parent's visit; −1 for a root
        ("answers", "?"),  # whether the event ends here
        ("weight", "f8"),  # in probabilities and means
        ("possibility", "f8"),  # that the event belongs here
    ]
)
Visits = np.ndarray

# The columns of `Trees.leaves`. PLUS and MINUS hold a leaf's value for each side of a question.
VISITED, SHARE, POSSIBILITY, PLUS, MINUS = range(5)


class Trees(NamedTuple):
    """All the trees of one model. `nodes.py` describes the first four arrays."""

    nodes: Nodes
    stats: Any  # a `NodeStats`
    rows: Floats
    links: Links
    nominal: Flags  # by feature
    ranges: Floats  # the schema's
    params: np.ndarray  # one PARAMS record
    visits: Visits  # scratch, with room for every node
    leaves: Floats  # scratch, with a row for each node of one tree that answers
    memo: Floats  # the plausibilities of recent counts
