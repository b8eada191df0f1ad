"""What a store does. Its methods block, and are all called from one thread."""

from collections.abc import Collection, Mapping, Sequence
from math import inf

from jostle_relay._core.hub import Key, Listing


class StoreError(Exception):
    """The store could not do it. The message is fit for a log, and holds no secret."""


class HeldElsewhereError(Exception):
    """Another relay has the room."""


class Store:
    """As it stands, this one keeps nothing."""

    label = "memory only"
    lease_seconds = inf
    """How long rooms stay this relay's after `take` or `renew` was called."""

    def take(self, key: Key) -> bytes | None:
        """Make a room this relay's, and return its checkpoint."""
        return None

    def renew(self, keys: Collection[Key]) -> list[Key]:
        """Extend the leases. Returns the rooms that another relay has taken since."""
        return []

    def save(self, checkpoints: Mapping[Key, bytes], keep_seconds: float) -> None:
        """Write checkpoints, except those of rooms that another relay has taken."""

    def delete(self, key: Key) -> None:
        """Remove the checkpoint of a room that this relay has taken."""

    def set_aside(self, key: Key) -> str:
        """Move a checkpoint to where a person can look at it, and say where that is."""
        return ""

    def release(self, keys: Collection[Key]) -> None:
        """Let another relay take the rooms at once."""

    def exchange(self, listings: Sequence[Listing]) -> list[Listing]:
        """Publish this relay's public rooms, and return the other relays'."""
        return []

    def expire(self) -> None:
        """Delete checkpoints whose time is up."""

    def close(self) -> None:
        """Let go of files and sockets. Any later call opens them again."""
