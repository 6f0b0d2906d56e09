"""Copies of one model that were started at different times."""

import math
from collections.abc import Sequence
from typing import Any

from online_poss.base.learner import schema_of
from online_poss.base.persistent import options_of
from online_poss.features.ranges import AGE
from online_poss.features.schema import Schema

_MARGIN = 2.0  # nats: a longer memory is not given up for a little luck
_HOPELESS = 20.0  # nats behind the others, of late
_TRIAL, _REST = 256, 512  # events: before a member can be found hopeless, and that it then sits out


class Seat:
    """The place of one member, which it may keep until it has learned `limit` events.

    Attributes
    ----------
    model
        The member, or None while the seat is empty.
    born
        The clock when it was started, plus the events that it sits out.
    wakes
        The clock when its last rest ends.
    span
        The most events that it can remember, if it forgets by itself.
    """

    def __init__(self, template: Any, limit: float, may_rest: bool = False) -> None:
        self.template, self.limit, self.may_rest = template, limit, may_rest
        self.model: Any = None
        self.born = self.wakes = 0
        inner = getattr(template, "model", template)
        half_life = getattr(inner, "half_life", None) or math.inf
        self.span: float = getattr(inner, "memory", max(half_life / math.log(2), 1.0))

    def start(self, clock: int, seed: int) -> None:
        """Seat a member that knows nothing."""
        options = options_of(self.template)
        if "seed" in options:
            options["seed"] = (seed if options["seed"] is None else options["seed"]) + clock
        self.model, self.born = type(self.template)(**options), clock

    def memory(self, clock: int) -> float:
        """How many events the member remembers."""
        return min(max(clock, self.wakes) - self.born, self.span)

    def rest_if_hopeless(self, lead: float, clock: int) -> bool:
        """Send the member to rest if its `lead` over the others is far below zero; true if so."""
        if not (self.may_rest and lead < -_HOPELESS and self.memory(clock) >= _TRIAL):
            return False
        self.born, self.wakes = self.born + _REST, clock + _REST
        return True

    def inherit_ranges(self, whole: Schema) -> None:
        """Let a young member judge what is out of range by all events, and not by its own few."""
        if own := schema_of(self.model):
            shared = [name for name in own.positions if name in whole.positions]
            places, sources = ([schema.positions[n] for n in shared] for schema in (own, whole))
            own.ranges.table[0, places, :AGE] = whole.ranges.table[0, sources, :AGE]


def promote(ladder: Sequence[Seat], leads: Sequence[float], clock: int) -> range:
    """Move members up from the lowest rung, and give the rungs that were left, from the top down.

    A member at its limit takes the next seat if that one's is at its limit too, or if it has
    lately predicted better, by its `lead` in log-likelihood. Otherwise it is dropped. So the
    highest seat comes to hold a member that began after the last change.
    """

    def is_over(seat: Seat) -> bool:
        return seat.model is not None and clock - seat.born >= seat.limit

    top = next((rung for rung, seat in enumerate(ladder) if not is_over(seat)), len(ladder) - 1)
    left = range(top - 1, -1, -1)
    for rung in left:
        lower, upper = ladder[rung], ladder[rung + 1]
        if upper.model is None or is_over(upper) or leads[rung] > _MARGIN:
            upper.model, upper.born = lower.model, lower.born
        lower.model = None
    return left
