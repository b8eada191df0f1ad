"""Pairing this tab's guess at a collision with the deciding tab's word on it.

A copy may meet something a step or two after the word on that has been shown. The guess would then
add to the word, and the referee might act on the sum.
"""

from jostle._sync.net.clock import Clock

# Raising it pairs a word with a guess that comes later, and so perhaps with the next collision's.
_LATE_TICKS = 12


class GuessOrder:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._guessed: dict[int, float] = {}
        """By cause: the last tick at which a guess waits for its word."""
        self._heard: dict[int, float] = {}
        """The same for a word, which waits for its guess."""

    def heard(self, cause: int) -> None:
        if self._guessed.pop(cause, -1) < self._clock.tick:
            self._heard = self._lasting(self._heard) | {cause: self._clock.tick + _LATE_TICKS}

    def is_late(self, cause: int, patience: float) -> bool:
        """For each change of a guess: whether its word has come already."""
        tick = self._clock.tick
        if late := self._heard.get(cause, -1) >= tick:
            self._heard[cause] = tick
        else:
            if cause not in self._guessed:
                self._guessed = self._lasting(self._guessed)
            self._guessed[cause] = tick + patience
        return late

    def _lasting(self, table: dict[int, float]) -> dict[int, float]:
        return {cause: until for cause, until in table.items() if until >= self._clock.tick}
