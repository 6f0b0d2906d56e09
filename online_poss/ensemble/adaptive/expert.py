"""Experts: the places of an ensemble's members, and the schedule on which they are restarted.

Time is kept by a clock that adds up the weights of the events learned, each cut off at 1.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from online_poss.base.learner import schema_of
from online_poss.base.persistent import options_of
from online_poss.features.ranges import AGE
from online_poss.features.schema import Schema

_MARGIN = 2.0  # nats, the usual unit of support: a longer memory is not given up for a little luck
# Rests save a ninth of the time on the real streams of the benchmark, and lose no accuracy there.
_HOPELESS = 20.0  # nats behind the best member, of late
_TRIAL, _REST = 256, 512  # events before a member can be found hopeless, and that it then sits out


class RestartSchedule(NamedTuple):
    """Copies of one model that start at different times, and so remember more or less.

    Attributes
    ----------
    model
        The template of the copies. With None there are no copies.
    limits
        The age at which each copy moves up or leaves, from the youngest copy to the oldest.
    may_rest
        Whether a copy that is far behind the other members sits out for a while.
    by_rows
        Whether a copy may be asked and taught by a `Shortcut`'s quick way.
    """

    model: Any
    limits: tuple[float, ...] = (math.inf,)
    may_rest: bool = False
    by_rows: bool = False

    def experts(self) -> list["Expert"]:
        """Return an expert for each limit, as yet without a member."""
        return [Expert(self.model, limit, self.may_rest, self.by_rows) for limit in self.limits]


class Expert:
    """One place in an ensemble, which a member may hold until its age reaches `limit`.

    Attributes
    ----------
    model
        The member, or None while the place is empty.
    born
        The clock when the member was started, plus the time that it sits out.
    wakes
        The clock when its last rest ends.
    span
        The most events that it can remember, if it forgets by itself.
    """

    def __init__(
        self, template: Any, limit: float, may_rest: bool = False, by_rows: bool = False
    ) -> None:
        self.template, self.limit, self.may_rest, self.by_rows = template, limit, may_rest, by_rows
        self.model: Any = None
        self.born = self.wakes = 0.0
        inner = getattr(template, "model", template)
        half_life = getattr(inner, "half_life", None) or math.inf
        self.span: float = getattr(inner, "window_size", max(half_life / math.log(2), 1.0))

    def start(self, clock: float, seed: int) -> None:
        """Put a member that knows nothing in this place."""
        options = options_of(self.template)
        if "seed" in options:
            options["seed"] = (seed if options["seed"] is None else options["seed"]) + int(clock)
        self.model, self.born = type(self.template)(**options), clock

    def memory(self, clock: float) -> float:
        """Return how many events the member remembers."""
        return min(max(clock, self.wakes) - self.born, self.span)

    def rest_if_hopeless(self, lead: float, clock: float) -> bool:
        """Rest the member if its `lead` over the others is far below 0. Return whether it rests."""
        if lead >= -_HOPELESS or self.memory(clock) < _TRIAL:
            return False
        self.born, self.wakes = self.born + _REST, clock + _REST
        return True

    def inherit_ranges(self, whole: Schema | None) -> None:
        """Let a young member judge what is out of range by all events, and not by its own few."""
        if whole and (own := schema_of(self.model)):
            shared = [name for name in own.positions if name in whole.positions]
            places, sources = ([schema.positions[n] for n in shared] for schema in (own, whole))
            own.ranges.table[0, places, :AGE] = whole.ranges.table[0, sources, :AGE]


def promote(experts: Sequence[Expert], leads: Sequence[float], clock: float) -> range:
    """Move up the members of one schedule, and return the places left, the highest first.

    A member at its limit takes the next place if that member is at its limit too, or has lately
    predicted worse, as its `lead` in log-likelihood shows. Otherwise it is dropped. So the highest
    place comes to hold a member that began after the last change.
    """

    def is_due(expert: Expert) -> bool:
        return expert.model is not None and clock >= expert.born + expert.limit

    top = next((i for i, expert in enumerate(experts) if not is_due(expert)), len(experts) - 1)
    left = range(top - 1, -1, -1)
    for i in left:
        lower, upper = experts[i], experts[i + 1]
        if upper.model is None or is_due(upper) or leads[i] > _MARGIN:
            upper.model, upper.born = lower.model, lower.born
        lower.model = None
    return left
