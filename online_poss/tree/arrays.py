"""All the arrays of a model's trees, as its kernels get them."""

from typing import Any, NamedTuple

import numpy as np

from online_poss._jit import Floats, record_type
from online_poss.tree.nodes import Flags, Links, Nodes

VISIT = record_type(
    [
        ("node", "i8"),  # NONE for the empty leaf of a category that the split never saw
        ("parent", "i8"),  # its visit; −1 for a root
        ("answers", "?"),  # whether the event ends here
        ("weight", "f8"),  # in probabilities and means
        ("possibility", "f8"),  # that the event belongs here
    ]
)
Visits = np.ndarray


class Trees(NamedTuple):
    """See `nodes.py` for the first four."""

    nodes: Nodes
    stats: Any  # a `NodeStats`
    rows: Floats
    links: Links
    nominal: Flags  # by feature
    ranges: Floats  # the schema's
    params: np.ndarray  # one PARAMS record
    visits: Visits  # scratch, with room for every node
    sides: Floats  # scratch: two rows, with a number for each visit
    memo: Floats  # for `recalled_plausibilities`
