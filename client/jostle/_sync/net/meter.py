"""Keeping count of how much more the relay would take from this connection."""

from math import inf

from jostle._protocol.messages import Allowance

# Events and calls stop at this share of the allowance, which is left for motion and heartbeats.
# Raising it is safer on a jittery network, and allows a smaller burst.
_RESERVE = 0.1
# Spawns and other changes matter more, and go on until this share is left.
_LAST_RESERVE = 0.05


class Meter:
    def __init__(self) -> None:
        self.allowance = Allowance(inf, inf, inf, 0)
        self._owed_messages = self._owed_bytes = 0.0
        """What has been sent and not yet made up for, in seconds of each rate."""
        self._refilled = inf

    def charge(self, size: int, messages: float = 1) -> None:
        self._owed_messages += messages / self.allowance.messages_per_second
        self._owed_bytes += size / self.allowance.bytes_per_second

    def refill(self, now: float) -> None:
        passed, self._refilled = max(0, now - self._refilled), now
        self._owed_messages = max(0, self._owed_messages - passed)
        self._owed_bytes = max(0, self._owed_bytes - passed)

    @property
    def is_low(self) -> bool:
        return self._is_within(_RESERVE)

    def is_spent(self, promised: int) -> bool:
        """With so many more messages, that are yet to be charged."""
        return self._is_within(_LAST_RESERVE, promised / self.allowance.messages_per_second)

    def _is_within(self, reserve: float, more: float = 0) -> bool:
        most = self.allowance.burst_seconds * (1 - reserve)
        return max(self._owed_messages + more, self._owed_bytes) > most
