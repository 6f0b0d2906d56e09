"""Counts of the problems with a stream's ids and patients, and the notices about them."""

import logging
from collections.abc import Callable

_EACH_TOLD = "repeated", "unknown", "dropped"
_ROW_AFTER_ROW = "late", "keyless", "unordered"


class Troubles:
    """Counts problems by their kind, and keeps hints about how the stream was set up.

    Attributes
    ----------
    notify
        It takes all the notices. By default they are warnings of the logger "online_poss".
    counts
        How often each kind of problem has occurred.
    hints
        For each subject, the one hint that was given about it.
    """

    def __init__(self) -> None:
        self.counts = dict.fromkeys([*_EACH_TOLD, *_ROW_AFTER_ROW], 0)
        self.hints: dict[str, str] = {}
        self.notify: Callable[[str], None] = logging.getLogger("online_poss").warning

    def count(self, kind: str, message: str | None) -> None:
        """Count a problem, and give a notice: for a frequent kind, at the 1st, 10th, 100th, ..."""
        count = self.counts[kind] = self.counts[kind] + 1
        if message and kind in _EACH_TOLD:
            self.notify(message)
        elif message and str(count).rstrip("0") == "1":
            self.notify(f"{message} ({count:,} so far)")

    def hint(self, subject: str, text: str) -> None:
        """Give a hint, unless there has been one on this subject."""
        if subject not in self.hints:
            self.hints[subject] = text
            self.notify(text)
