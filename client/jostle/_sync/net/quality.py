"""Judging this tab's own connection."""

from collections import deque
from math import inf

# A connection is poor with a round trip over this, or with so many stalls in so long. Raising
# either of the first two warns fewer players.
_SLOW_SECONDS = 0.5
_STALLS, _STALLS_SECONDS = 3, 15.0
# A heartbeat that is this much later than usual has met a stall.
_STALL_SECONDS = 0.15
# The line is too thin once it has held back bodies for this long, less the time that it has not.
# Raising it leaves bodies with such a tab, and jerky for all the others, for longer.
_SHORT_SECONDS = 1.5
# Either verdict stands for this long, so that it does not flicker.
_VERDICT_SECONDS = 10.0


class Quality:
    def __init__(self) -> None:
        self.poor = False
        self.too_thin = False
        """For the bodies that this tab owns."""
        self._stalls: deque[float] = deque(maxlen=_STALLS)
        self._stalled = False
        self._short = 0.0
        self._poor_until = self._thin_until = -inf

    def heartbeat(self, trip: float, usual: float, now: float) -> None:
        stalled, self._stalled = self._stalled, trip > usual + _STALL_SECONDS
        if self._stalled and not stalled:
            self._stalls.append(now)
        often = len(self._stalls) == _STALLS and now - self._stalls[0] < _STALLS_SECONDS
        if usual > _SLOW_SECONDS or (often and self._stalled):
            self._poor_until = now + _VERDICT_SECONDS
        self.too_thin = now < self._thin_until
        self.poor = self.too_thin or now < self._poor_until

    def sent(self, seconds: float, now: float, *, short: bool) -> None:
        """So long has passed, in which the line did or did not hold back some bodies."""
        self._short = max(0, min(_SHORT_SECONDS, self._short + (seconds if short else -seconds)))
        if self._short == _SHORT_SECONDS:
            self._thin_until = now + _VERDICT_SECONDS
