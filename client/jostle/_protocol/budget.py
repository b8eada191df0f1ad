"""Sharing a connection's bytes among bodies. A tab does it going up, and the relay going down."""

from collections.abc import Mapping
from typing import Generic, TypeVar

from .records import DELTA, STEP, STEPS_PER_SNAPSHOT

T = TypeVar("T")

DELTA_BYTES = DELTA.size + 1
RECORD_BYTES = 50
MIN_BITS_PER_SECOND = 32_000

_BURST_SECONDS = 2 * STEPS_PER_SNAPSHOT * STEP
# Heartbeats, claims and events are never held back, so snapshots leave them room.
_SNAPSHOT_SHARE = 0.95
_MAX_WEIGHT = 4
_WEIGHT_PER_VIEW_A_SECOND = 8
_OVERDUE_SECONDS = 1.0


def weight(speed: float, change: float, span: float) -> float:
    """How fast a waiting body gains priority, from its speed and how far off its copies' is."""
    return min(_MAX_WEIGHT, 1 + (speed + 2 * change) / span * _WEIGHT_PER_VIEW_A_SECOND)


class Budget(Generic[T]):
    """`credit` is in bytes. Whoever sends takes from it, and may overdraw."""

    def __init__(self, bits_per_second: float, now: float) -> None:
        self._allowed = bits_per_second
        self._rate = bits_per_second / 8 * _SNAPSHOT_SHARE
        self._refilled = now
        self.credit = self._most = self._rate * _BURST_SECONDS
        self.is_narrowed = False
        self.waiting: dict[T, tuple[float, float]] = {}
        """Each body that has news and has not been sent: its priority, and since when."""

    def narrow(self, bits_per_second: float) -> None:
        """Keep within what the line carries too."""
        self._rate = min(self._allowed, bits_per_second) / 8 * _SNAPSHOT_SHARE
        self._most, self.is_narrowed = self._rate * _BURST_SECONDS, bits_per_second < self._allowed

    def refill(self, now: float) -> None:
        if now > self._refilled:
            self.credit += (now - self._refilled) * self._rate
        if self.credit > self._most:
            self.credit = self._most
        self._refilled = now

    def rank(self, weights: Mapping[T, float]) -> list[T]:
        """Add to each priority, and return the bodies in the order to send. Overdue ones lead."""
        now, old = self._refilled, self.waiting
        self.waiting = {}
        for body, gain in weights.items():
            priority, since = old.get(body, (0.0, now))
            self.waiting[body] = (priority + gain, since)

        def urgency(body: T) -> tuple[float, float]:
            priority, since = self.waiting[body]
            return min(since, now - _OVERDUE_SECONDS), -priority

        return sorted(self.waiting, key=urgency)
