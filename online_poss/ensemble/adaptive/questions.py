"""Which answer a label belongs to, in a loop that hands back no receipts, such as River's."""

from online_poss._jit import Floats

# Stray predictions of coming events hit one of them exactly once with a chance of at most 1/e, so
# this many such hits in a row are no accident.
_STREAK = 16
_MOST_NUMBERS = 2**18  # in all the forecasts kept: 10,000 of the default mix, for two classes


class OpenQuestions:
    """The forecasts for events that were asked about, and have not been learned.

    Extra predictions must not change later results. So these forecasts are used only while the
    caller is plainly running a delayed evaluation: label after label comes for an event that was
    asked about once, each after a different update, and with newer questions asked in between.
    Nothing here is saved.
    """

    def __init__(self) -> None:
        self._open: dict[int, list[tuple[float, Floats]]] = {}
        self._size = self._streak = 0
        self._last_asked = self._last_matched = -1.0  # clocks

    def note(self, key: int, clock: float, forecast: Floats) -> None:
        """Keep the forecast for the event with this key, unless it was just kept."""
        if self._size > _MOST_NUMBERS:
            self._open, self._size = {}, 0
        asked, self._last_asked = self._open.setdefault(key, []), clock
        if not asked or asked[-1][0] < clock:
            asked.append((clock, forecast))
            self._size += forecast.size + 1

    def close(self, key: int) -> tuple[float, Floats] | None:
        """Return the clock and the forecast of an event's first answer, if its label is late."""
        if not (asked := self._open.pop(key, None)):
            self._streak = 0
            return None
        clock, forecast = asked.pop(0)
        self._size -= forecast.size + 1
        if asked:  # equal events, or one that was asked about again: this proves nothing
            self._open[key] = asked
        elif clock >= self._last_asked:
            self._streak = 0
        elif clock != self._last_matched:
            self._streak, self._last_matched = self._streak + 1, clock
        return (clock, forecast) if self._streak >= _STREAK else None
