"""The recent answers whose labels have not come yet."""

import dataclasses


@dataclasses.dataclass
class Backlog:
    """Keeps a ticket for each of the last `SPAN` cases that was answered and awaits its label.

    Older tickets lapse, so a label that never comes holds nothing up. A question that awaits no
    label does not move the clock, so it must not be held up by the backlog either.
    """

    SPAN = 100
    clock: int = 0
    tickets: list[int] = dataclasses.field(default_factory=list)

    def add(self, answered: bool) -> int:
        """Count a case, and give its ticket."""
        self.clock += 1
        while self.tickets and self.tickets[0] <= self.clock - self.SPAN:
            del self.tickets[0]
        if answered:
            self.tickets.append(self.clock)
        return self.clock

    def remove(self, ticket: int) -> None:
        """Note that a case's label has come."""
        if ticket in self.tickets:
            self.tickets.remove(ticket)
