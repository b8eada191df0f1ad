"""Finding how much a line can carry. A tab does it going up, and the relay going down.

A sender follows its bytes with a Probe, which the other end echoes. So it sees its round trip rise
wherever the queue is: in its own socket, in a router, or in a proxy that never pushes back.

While an echo is late, little is added to the line. If each is later than the last, their pace is
the line's speed, and sending goes on a little below that. Those that a stall held up come all at
once, so a stall lowers nothing. A light flow is not probed until its heartbeats come late.
"""

from collections import deque
from math import inf
from typing import NamedTuple

from .budget import MIN_BITS_PER_SECOND
from .messages import Echo, Probe

# A flow is heavy if it sends so much in so long. Raising the size costs fewer probes, and leaves
# more flows to the heartbeats, which notice a queue later.
_HEAVY_BYTES, _HEAVY_SECONDS = 2048, 0.125
# After a late heartbeat, a probe follows so many bytes for so long. Raising the size costs fewer
# probes, and measures the thinnest lines less well.
_WARY_BYTES, _WARY_SECONDS = 384, 3.0
# An echo is late once it has taken this much over the least round trip and the usual jitter.
# Raising it is misled less often, and lets a longer queue grow.
_QUEUE_SECONDS = 0.03
_MOST_JITTER_SECONDS = 0.06
# Raising it steadies the least round trip, and learns of a longer route later.
_TRIP_SECONDS = 3.0
# The share of the line's speed to go on at. Raising it empties the queue more slowly.
_BACK_OFF = 0.7
# The rate then rises by this share a second, and by this much more in each second after. Raising it
# uses a line that has recovered sooner, and queues more often on one that has not.
_GROWTH = 0.04
# Late probes that come this much faster than the limit disprove it. Raising it keeps more mistakes.
_BURST_FACTOR = 6
_AMPLE_BITS_PER_SECOND = 16_000_000
# While an echo is late. Raising it lets larger scenes ride through a stall whole.
_TRICKLE_BITS_PER_SECOND = 80_000
# TCP's, IP's and the websocket's.
_FRAME_HEADER_BYTES = 58
# Raising it allows for slower devices, and lets a longer queue grow on their lines.
MOST_SLUGGISHNESS = 0.25
# Each fits in a byte.
_NUMBERS = 128
_MILLISECONDS = 2**16


def echo(probe: Probe, now: float) -> Echo:
    return Echo(probe.number, round(now * 1000) % _MILLISECONDS)


class _Mark(NamedTuple):
    number: int
    total: int
    """The count of bytes up to it."""
    sent: float


class Flow:
    """One connection, as one of its ends sees it. A peer that never echoes is never limited."""

    def __init__(self) -> None:
        self.limit = inf
        """In bits a second."""
        self.sluggishness = 0.0
        """By how many seconds a busy device, at either end, may be holding messages up."""
        self._measured = False
        self._held = 0.0
        """For how many seconds' worth of bytes the limit has held."""
        self._total = self._probed = self._echoed = self._number = self._last_ms = 0
        self._counted_since = self._wary_until = -inf
        self._spacing = _HEAVY_BYTES
        self._marks: deque[_Mark] = deque(maxlen=_NUMBERS - 1)
        self._trips: deque[tuple[float, float]] = deque()
        """Each with its time, and longer than the one before: the first is the least."""
        self._jitter = self._last_trip = 0.0
        self._first_late: tuple[_Mark, int, float] | None = None
        """Of the late echoes that are now coming: its probe, its time, and the limit until then."""
        self._draining_to = 0

    @property
    def has_probed(self) -> bool:
        return self._total > 0

    @property
    def _patience(self) -> float:
        least = self._trips[0][1] if self._trips and self._echoed else inf
        return least + 2 * self._jitter + _QUEUE_SECONDS + self.sluggishness

    def sent(self, size: int, now: float) -> Probe | None:
        """Count a frame. Returns a probe to end it with, if one is due."""
        first, self._total = not self._total, self._total + size + _FRAME_HEADER_BYTES
        if first:
            return self.probe(now)
        if self._total - self._probed < self._spacing:
            return None
        heavy = now - self._counted_since < _HEAVY_SECONDS or size >= _HEAVY_BYTES
        wary = now < self._wary_until
        self._probed, self._counted_since = self._total, now
        self._spacing = _WARY_BYTES if wary else round(min(_HEAVY_BYTES, self.limit / 160))
        wanted = heavy or wary or self.limit < inf
        return self.probe(now) if wanted and len(self._marks) < _NUMBERS - 1 else None

    def probe(self, now: float) -> Probe:
        self._total += 1
        self._number = (self._number + 1) % _NUMBERS
        self._marks.append(_Mark(self._number, self._total, now))
        return Probe(self._number)

    def forget_probes(self) -> None:
        """They, or their echoes, may have been dropped."""
        self._marks.clear()
        self._first_late, self._draining_to = None, 0

    def echoed(self, echo: Echo, now: float) -> None:
        if all(mark.number != echo.number for mark in self._marks):
            return
        while (mark := self._marks.popleft()).number != echo.number:
            pass
        trip, gap = now - mark.sent, ((echo.ms - self._last_ms) % _MILLISECONDS + 1) / 1000
        if self._first_late and 8 * (mark.total - self._echoed) / gap > self.limit * _BURST_FACTOR:
            # They had only been held up, perhaps by a freeze of the other end's.
            self.limit, self._first_late = self._first_late[2], None
        if trip > self._patience:
            self._slow_down(mark, echo.ms)
        else:
            self._speed_up(mark.total - self._echoed)
        change = min(abs(trip - self._last_trip), self._jitter + _QUEUE_SECONDS / 2)
        self._jitter = min(self._jitter + (change - self._jitter) / 16, _MOST_JITTER_SECONDS)
        self._echoed, self._last_trip, self._last_ms = mark.total, trip, echo.ms
        self._note(trip, now)

    def suspect(self, bits_per_second: float) -> None:
        """The line is this thin the other way, which is the best guess until more is known."""
        if not self._measured:
            self.limit, self._measured = max(MIN_BITS_PER_SECOND, bits_per_second), True

    def excuse(self, *, busy: bool) -> None:
        """A device that cannot keep up echoes late, so what was measured was not its line.

        Rationed snapshots cost it more work than whole ones, and would keep it from recovering.
        It keeps the allowance for as long as the connection lasts.
        """
        if busy:
            self.limit, self.sluggishness = inf, MOST_SLUGGISHNESS
            self._first_late, self._draining_to = None, 0

    def heartbeat(self, trip: float, now: float) -> None:
        if trip > self._patience + 2 * _QUEUE_SECONDS:
            self._wary_until, self._spacing = now + _WARY_SECONDS, _WARY_BYTES
        self._note(trip, now)

    def _note(self, trip: float, now: float) -> None:
        trips = self._trips
        while trips and trips[-1][1] >= trip:
            trips.pop()
        trips.append((now, trip))
        while trips[0][0] < now - _TRIP_SECONDS:
            trips.popleft()

    def _slow_down(self, mark: _Mark, arrival_ms: int) -> None:
        """Going by the other end's clock, as a queue on the way back says nothing of this way."""
        if not self._first_late:
            self._first_late = mark, arrival_ms, self.limit
            return
        first, first_ms, before = self._first_late
        if mark.total > self._draining_to:
            # Or a standing queue would in time pass for the least round trip.
            self._draining_to = (self._marks or [mark])[-1].total
        # Later probes went out at a trickle, which says less of the line.
        if mark.sent <= first.sent + self._patience or self.limit == before:
            seconds = (arrival_ms - first_ms) % _MILLISECONDS / 1000
            doubt = self._jitter + self.sluggishness + (_QUEUE_SECONDS if before == inf else 0)
            if seconds > mark.sent - first.sent + doubt:
                speed = 8 * (mark.total - first.total) / seconds
                self.limit = max(MIN_BITS_PER_SECOND, min(before, speed * _BACK_OFF))
                self._held, self._measured = 0, True

    def _speed_up(self, size: int) -> None:
        """By bytes and not by time, so that a quiet spell forgets nothing."""
        seconds, self._first_late = 8 * size / self.limit, None
        self._held += seconds
        self.limit *= 1 + seconds * _GROWTH * (1 + self._held)
        if self.limit > _AMPLE_BITS_PER_SECOND:
            self.limit = inf

    def bits_per_second(self, now: float) -> float:
        """What snapshots may take of the line now."""
        oldest = self._marks[0] if self._marks else None
        if oldest and (oldest.total <= self._draining_to or now - oldest.sent > self._patience):
            return max(MIN_BITS_PER_SECOND, min(self.limit / 2, _TRICKLE_BITS_PER_SECOND))
        return self.limit

    @property
    def is_ample(self) -> bool:
        """Whether `bits_per_second` is infinite, and will stay so until the next probe."""
        return self.limit == inf and not (self._marks and self._echoed)
