"""The recent answers whose labels have not come yet."""

from typing import Any


class Backlog:
    """Of the last `SPAN` cases, those that were answered and still wait.

    Older ones lapse, so a label that never comes holds nothing up. Only cases that await a label
    join it or are held up by it: other questions move no clock, and would be held up for good.
    """

    SPAN = 100

    def __init__(self) -> None:
        self._clock = 0
        self._tickets: list[int] = []

    def __len__(self) -> int:
        return len(self._tickets)

    def add(self, answered: bool) -> int:
        """Count a case, and give its ticket."""
        self._clock += 1
        while self._tickets and self._tickets[0] <= self._clock - self.SPAN:
            del self._tickets[0]
        if answered:
            self._tickets.append(self._clock)
        return self._clock

    def remove(self, ticket: int) -> None:
        """Note that a case's label has come."""
        if ticket in self._tickets:
            self._tickets.remove(ticket)

    def export(self) -> dict[str, Any]:
        return {"clock": self._clock, "tickets": self._tickets}

    def restore(self, state: dict[str, Any]) -> None:
        self._clock, self._tickets = state["clock"], list(state["tickets"])
