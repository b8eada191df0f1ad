"""How much the relay takes on, and how long it waits."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Limits:
    message_bytes: int = 2 * 1024 * 1024
    queue_bytes: int = 512 * 1024
    bodies_per_room: int = 20_000
    players_per_room: int = 64
    calls_per_room: int = 4096
    """Calls that wait for the referee or for their time."""

    hello_seconds: float = 10
    silent_seconds: float = 1.1
    """Without a message for this long, a tab loses its tokens."""
    stuck_seconds: float = 10
    """A connection that takes no frame for this long is closed."""
    frozen_seconds: float = 120
    """A silent tab's connection is closed after this long."""
    reconnect_seconds: float = 15
    """A player whose socket broke stays in the room for this long."""
    reload_seconds: float = 5
    """The same, when the page closed the socket itself."""
    seat_seconds: float = 60
    """After that, their seat is given out last for this long."""
    empty_room_seconds: float = 300
