"""A model of TCP on a player's line, which `Sim` and `jostle dev` share."""

from dataclasses import dataclass
from math import ceil, inf
from random import Random

# More than this and TCP would hardly move.
MOST_LOSS = 0.5
LEAST_BITS_PER_SECOND = 8000

_PACKET_BYTES = 1448
# IP, TCP with timestamps, and a websocket's framing.
_HEADER_BYTES = 58
# Linux resends after the round trip and this much.
_RESEND_SECONDS = 0.2


@dataclass(slots=True)
class Line:
    """One direction between a tab and the relay. It queues without limit, as a proxy may."""

    delay: float = 0
    jitter: float = 0
    loss: float = 0
    bits_per_second: float = inf
    held_until: float = -inf
    """Nothing comes out of it before this time."""
    _busy_until: float = -inf

    def arrival(self, size: int, now: float, random: Random) -> float:
        """When a message that is sent now gets through, but for a hold or a late one before it."""
        packets = ceil(size / _PACKET_BYTES)
        seconds = 8 * (size + packets * _HEADER_BYTES) / self.bits_per_second
        self._busy_until = max(self._busy_until, now) + seconds
        waits = [self._resending(random) for _ in range(packets if self.loss else 0)]
        way = self.delay + random.uniform(0, self.jitter)
        return self._busy_until + way + max(waits, default=0)

    def _resending(self, random: Random) -> float:
        """A resend may be lost too, and each waits twice as long as the last."""
        total, wait = 0.0, 2 * self.delay + _RESEND_SECONDS
        while random.random() < self.loss:
            total, wait = total + wait, 2 * wait
        return total
