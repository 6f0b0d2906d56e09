"""The two interfaces through which a growing tree sees its targets.

`class_criterion` implements them for classes, and `number_criterion` for a numeric target.
"""

from typing import Protocol, Self

from online_poss._jit import Floats, Ints, inlined, interface
from online_poss.tree.arrays import TreeParams
from online_poss.tree.binning import Bins

NEITHER, LEFT, RIGHT = -1, 0, 1  # where missing values go

# Each side of a threshold needs the weight of one whole row, give or take rounding. Otherwise
# light rows, such as the many of one patient, would be split as finely as independent ones.
LEAST_CHILD = 1.0 - 1e-9


@interface()
class Sample(Protocol):
    """The targets of the node that is being searched.

    A candidate split is a table with a row for each child, and columns of the sample's choice.
    """

    @property
    def weights(self) -> Floats:
        """The weight of each row."""

    @property
    def totals(self) -> Floats:
        """The table's row for the node itself; empty if there is too little to split."""

    @property
    def n(self) -> float:
        """The sum of the weights."""

    def tally(self, bins: Bins, table: Floats) -> None:
        """Add each row to the table's row for its bin."""

    def size(self, table: Floats, k: int) -> float:
        """Return the weight of child k."""

    def information(self, table: Floats) -> float:
        """Return n times Shannon's gain, which is the log-likelihood that the split adds."""

    def cut_information(self, below: Floats, cut: int, side: int, pair: Floats) -> float:
        """Return the `information` of one cut of a histogram, or −∞ if a child is too light."""

    def possibilistic_gain(self, table: Floats, params: TreeParams) -> float:
        """Return the gain G, which must be positive for every split."""

    def p_value(self, table: Floats) -> float:
        """Return how likely chance alone is to give so good a split, at one try."""

    def separation(self, rows: Floats, members: Ints, feature: int, sums: Floats) -> float:
        """Return the score that breaks a tie between numeric features. `sums` is scratch."""


@interface(allocating="sample")
class NodeStats(Protocol):
    """What all nodes have observed."""

    @property
    def table(self) -> Floats:
        """The statistics, with a row for each node that starts as zeros."""

    def _replace(self, *, table: Floats) -> Self: ...

    def observe(self, i: int, target: float, weight: float) -> None:
        """Add one observation to node i."""

    def weight(self, i: int) -> float:
        """Return the weight that node i has observed."""

    def is_mixed(self, i: int) -> bool:
        """Return whether node i has observed different targets."""

    def surprise(self, i: int, target: float) -> float:
        """Return how rare a target is at node i: one in so many, or its squared z-score."""

    def sample(self, rows: Floats, members: Ints) -> Sample:
        """Gather the targets of these rows."""


@inlined
def sides(below: Floats, cut: int, side: int, column: int) -> tuple[float, float]:
    """Return one column of a cut's two children, with the missing values on one side."""
    left, right = below[cut, column], below[-2, column] - below[cut, column]
    missing = below[-1, column]
    return (left + missing, right) if side == LEFT else (left, right + missing)


@inlined
def divide(below: Floats, cut: int, side: int, pair: Floats) -> None:
    """Fill the table of one cut of a cumulative histogram."""
    for j in range(pair.shape[1]):
        pair[LEFT, j], pair[RIGHT, j] = sides(below, cut, side, j)
