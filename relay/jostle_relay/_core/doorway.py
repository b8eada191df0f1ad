"""Who may open a connection: the limits for the whole relay and for each address."""

from collections import Counter

from .limits import Limits
from .link import RefusalError

# Trying a password counts as this many attempts, which keeps guessing slow.
GUESS_COST = 5
_MINUTE = 60.0


class Doorway:
    """The address "" is the relay's own machine, which has no limits of its own."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._open: Counter[str] = Counter()
        self._attempts: Counter[str] = Counter()
        self._since = 0.0
        self.connections = 0

    def enter(self, address: str, now: float) -> None:
        """Count a connection until `leave`, or refuse it."""
        limits = self._limits
        if now - self._since >= _MINUTE:
            self._attempts.clear()
            self._since = now
        if address:
            self._attempts[address] += 1
            if self._attempts[address] > limits.joins_per_minute:
                text = "There have been too many attempts to join from your network. Wait a minute."
                raise RefusalError("too_many_joins", text, fatal=True)
            if self._open[address] >= limits.connections_per_address:
                text = (
                    f"Your network has {limits.connections_per_address} connections to this "
                    "relay, which is its limit. Close some tabs."
                )
                raise RefusalError("too_many_connections", text, fatal=True)
        if self.connections >= limits.connections:
            text = "This relay has all the players that it can take. Try again later."
            raise RefusalError("relay_full", text, fatal=True)
        self._open[address] += 1
        self.connections += 1

    def guessed(self, address: str) -> None:
        self._attempts[address] += GUESS_COST - 1

    def leave(self, address: str) -> None:
        self.connections -= 1
        self._open[address] -= 1
        if not self._open[address]:
            del self._open[address]
