"""The seam between growing a tree and what its nodes predict.

Growing knows targets only through these two interfaces. `class_criterion` has them for classes, and
`number_criterion` for a numeric target.
"""

from typing import Protocol, Self

from online_poss._jit import Floats, Ints, inlined, interface
from online_poss.tree.binning import Bins
from online_poss.tree.params import TreeParams

NEITHER, LEFT, RIGHT = -1, 0, 1  # where missing values go


@interface()
class Sample(Protocol):
    """The targets of the node that is being searched.

    A candidate split is a table with a row for each child, and columns of the sample's choice.
    """

    @property
    def weights(self) -> Floats:
        """Of each row."""

    @property
    def totals(self) -> Floats:
        """The table's row for the node itself; empty if the targets are all alike."""

    @property
    def n(self) -> float:
        """The sum of the weights."""

    def tally(self, bins: Bins, table: Floats) -> None:
        """Add each row to the table's row for its bin."""

    def size(self, table: Floats, k: int) -> float:
        """The weight of child k."""

    def information(self, table: Floats) -> float:
        """n times Shannon's gain, which is the log-likelihood that the split adds."""

    def cut_information(self, below: Floats, cut: int, side: int, pair: Floats) -> float:
        """`information` of one cut of a histogram; −∞ if a child is empty. `pair` is scratch."""

    def possibilistic_gain(self, table: Floats, params: TreeParams) -> float:
        """G, which must be positive for every split."""

    def p_value(self, table: Floats) -> float:
        """How likely chance alone is to give so good a split, at one try."""

    def separation(self, rows: Floats, members: Ints, feature: int, sums: Floats) -> float:
        """What breaks a tie between two numeric features; higher wins. `sums` is scratch."""


@interface(allocating="sample")
class NodeStats(Protocol):
    """What all nodes have observed."""

    @property
    def table(self) -> Floats:
        """It has a row for each node, which starts as zeros."""

    def _replace(self, *, table: Floats) -> Self: ...

    def observe(self, i: int, target: float, weight: float) -> None:
        """Add one observation to node i."""

    def weight(self, i: int) -> float:
        """How much node i has observed."""

    def is_mixed(self, i: int) -> bool:
        """Whether node i has observed different targets."""

    def surprise(self, i: int, target: float) -> float:
        """How rare a target is at node i: one in so many, or so many variances from the mean."""

    def sample(self, rows: Floats, members: Ints) -> Sample:
        """The targets of these rows."""


@inlined
def sides(below: Floats, cut: int, side: int, column: int) -> tuple[float, float]:
    """One column of the table of a cut, with the missing values on one side."""
    left, right = below[cut, column], below[-2, column] - below[cut, column]
    missing = below[-1, column]
    return (left + missing, right) if side == LEFT else (left, right + missing)


@inlined
def divide(below: Floats, cut: int, side: int, pair: Floats) -> None:
    """Fill the table of one cut of a cumulative histogram."""
    for j in range(pair.shape[1]):
        pair[LEFT, j], pair[RIGHT, j] = sides(below, cut, side, j)
