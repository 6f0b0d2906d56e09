"""Possibility distributions over classes, their entropy, and the gain of a split."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from online_poss._jit import Floats, kernel, routine
from online_poss._options import check_number
from online_poss.possibility.tails import two_sided_z

# A number for each class. The classes of a plain sequence are 0, 1, ...
ByClass = Mapping[Any, float] | Iterable[float]

GAMMA_RANGE = "[1e-12, 1)"


class Discrete(Mapping[Any, float]):
    """A possibility distribution π: a read-only dict from each class to a degree in [0, 1].

    It stands for every probability P with `necessity(A)` ≤ P(A) ≤ `possibility(A)`.

    Examples
    --------
    >>> pi = Discrete.from_counts({"flu": 5, "cold": 2, "covid": 3})
    >>> {label: round(degree, 2) for label, degree in pi.items()}
    {'flu': 1.0, 'cold': 0.52, 'covid': 0.76}
    >>> round(pi.necessity({"flu", "covid"}), 2)
    0.48
    >>> sorted(pi.cut(0.6))
    ['covid', 'flu']
    """

    def __init__(self, degrees: ByClass) -> None:
        self._degrees = _by_class("degree", degrees, "[0, 1]")
        if self._degrees and max(self._degrees.values()) < 1.0 - 1e-9:
            raise ValueError("some class must be fully possible, with a degree of 1")

    @classmethod
    def from_probabilities(cls, probabilities: ByClass) -> "Discrete":
        """Return the most specific π above these probabilities. Of ties, the first ranks lower."""
        shares = _shares(probabilities)
        running, degrees = 0.0, dict(shares)
        for label in sorted(shares, key=shares.__getitem__):
            running += shares[label]
            degrees[label] = running
        return cls({label: degree / running for label, degree in degrees.items()})

    @classmethod
    def from_counts(cls, counts: ByClass, gamma: float = 0.05) -> "Discrete":
        """Transform the frequencies, and raise each degree to its Agresti–Coull bound."""
        check_number("gamma", gamma, GAMMA_RANGE)
        counts = _by_class("count", counts)
        n, z = sum(counts.values()), two_sided_z(float(gamma))
        if not n:
            return cls(dict.fromkeys(counts, 1.0))
        transform = cls.from_probabilities(counts)
        return cls({label: agresti_coull(share, n, z) for label, share in transform.items()})

    def __getitem__(self, label: Hashable) -> float:
        return self._degrees[label]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._degrees)

    def __len__(self) -> int:
        return len(self._degrees)

    def __repr__(self) -> str:
        return f"Discrete({self._degrees})"

    def possibility(self, event: Iterable[Hashable]) -> float:
        """Return Π(A), the highest degree in a set of classes."""
        return max((self[label] for label in self._members(event)), default=0.0)

    def necessity(self, event: Iterable[Hashable]) -> float:
        """Return N(A) = 1 − Π(not A)."""
        return 1.0 - self.possibility(self.keys() - self._members(event))

    def cut(self, alpha: float) -> set[Any]:
        """Return the α-cut: the classes whose degree is at least `alpha`."""
        check_number("alpha", alpha, "[0, 1]")
        return {label for label, degree in self.items() if degree >= alpha}

    def is_more_specific(self, other: "Discrete", *, permuted: bool = False) -> bool:
        """Return whether π ≤ π′ everywhere; if `permuted`, in some order (σ-specificity)."""
        self._check_same_classes(other)
        if permuted:
            pairs = zip(sorted(self.values()), sorted(other.values()), strict=True)
            return all(mine <= theirs for mine, theirs in pairs)
        return all(self[label] <= other[label] for label in self)

    def log_loss(self, frequencies: ByClass) -> float:
        """Return the possibilistic log loss on data, which the data's own transform minimises."""
        return sum(log_loss_term(c, pi) for c, pi in self._cumulated(frequencies))

    def squared_loss(self, frequencies: ByClass) -> float:
        """Return the possibilistic squared loss on data, which their own transform minimises."""
        return sum(0.5 * pi * pi + c - pi * c for c, pi in self._cumulated(frequencies))

    def _cumulated(self, frequencies: ByClass) -> Iterator[tuple[float, float]]:
        """Yield for each class the share of those no more possible than it, and its degree."""
        shares = _shares(frequencies)
        self._check_same_classes(shares)
        for pi in self.values():
            yield sum(share for label, share in shares.items() if self[label] <= pi), pi

    def _members(self, event: Iterable[Hashable]) -> set[Any]:
        if isinstance(event, str) or not isinstance(event, Iterable):
            raise TypeError(f"an event is a set of classes; got {event!r}")
        members = set(event)
        if unknown := members - self.keys():
            raise ValueError(f"the distribution has no class {unknown.pop()!r}")
        return members

    def _check_same_classes(self, other: Mapping[Any, float]) -> None:
        if self.keys() != other.keys():
            raise ValueError(f"the classes differ: {list(self)} and {list(other)}")


def entropy(counts: ByClass, gamma: float = 0.05) -> float:
    """Return the possibilistic entropy of class counts, which is higher for fewer observations.

    Examples
    --------
    >>> round(entropy([5, 2, 3]), 4), round(entropy([25, 10, 15]), 4)
    (0.5159, 0.4883)
    """
    check_number("gamma", gamma, GAMMA_RANGE)
    return count_entropy(_table([counts])[0], two_sided_z(float(gamma)))


def gain(children: Iterable[ByClass], gamma: float = 0.05) -> float:
    """Return how far a split lowers the entropy, given each child's counts. It can be negative.

    Examples
    --------
    >>> round(gain([(18, 2), (2, 18)]), 4), round(gain([(16, 4), (14, 6)]), 4)
    (0.2198, -0.0194)
    """
    check_number("gamma", gamma, GAMMA_RANGE)
    table = _table(children)
    z, child_z = two_sided_z(float(gamma)), two_sided_z(sidak(float(gamma), len(table)))
    return count_gain(table, table.sum(axis=0), z, child_z)


@routine
def agresti_coull(share: float, n: float, z: float) -> float:
    """Return the upper end of the Agresti–Coull interval for a share of n observations."""
    padded = n + z * z
    centre = min((n * share + 0.5 * z * z) / padded, 1.0)
    return min(1.0, centre + z * math.sqrt(centre * (1.0 - centre) / padded))


@kernel
def log_loss_term(share: float, pi: float) -> float:
    """Return one class's part of the log loss, for the cumulated share of the data at degree π."""
    inside = 0.5 * share * math.log(0.5 * pi) if share > 0.0 else 0.0
    return -inside - (1.0 - 0.5 * share) * math.log(1.0 - 0.5 * pi)


@kernel
def count_entropy(counts: Floats, z: float) -> float:
    """Return the log loss of the Agresti–Coull distribution on its own counts, over q·ln q."""
    q, n, loss = len(counts), 0.0, 0.0
    for j in range(q):
        n += counts[j]
    for j in range(q):
        running = 0.0  # classes are few, so ranking each beats allocating and sorting
        for k in range(q):
            if counts[k] < counts[j] or (counts[k] == counts[j] and k <= j):
                running += counts[k]
        loss += log_loss_term(running / n, agresti_coull(running / n, n, z))
    return loss / (q * math.log(q))


@routine
def sidak(gamma: float, children: int) -> float:
    """Return the level for each of several children at which all their bounds hold at level γ."""
    return -math.expm1(math.log1p(-gamma) / children)


@kernel
def count_gain(table: Floats, parent: Floats, z: float, child_z: float) -> float:
    """Return the gain for a table with a row of class counts for each child, and their sum."""
    children, q = table.shape
    n = after = 0.0
    for k in range(children):
        size = 0.0
        for j in range(q):
            size += table[k, j]
        n += size
        after += size * count_entropy(table[k], child_z)
    return count_entropy(parent, z) - after / n


def _by_class(name: str, values: ByClass, interval: str = "[0, 1e300]") -> dict[Any, float]:
    by_class = dict(values if isinstance(values, Mapping) else enumerate(values))
    for label, value in by_class.items():
        check_number(f"the {name} of class {label!r}", value, interval)
    return {label: float(value) for label, value in by_class.items()}


def _shares(frequencies: ByClass) -> dict[Any, float]:
    by_class = _by_class("frequency", frequencies)
    total = sum(by_class.values())
    if not total:
        raise ValueError("some class must have a frequency above 0")
    return {label: value / total for label, value in by_class.items()}


def _table(children: Iterable[ByClass]) -> Floats:
    counts = [_by_class("count", child) for child in children]
    labels = dict.fromkeys(label for child in counts for label in child)
    if len(labels) < 2 or not all(sum(child.values()) for child in counts):
        raise ValueError("counts must cover at least two classes, and must not all be 0")
    return np.array([[child.get(label, 0.0) for label in labels] for child in counts])
