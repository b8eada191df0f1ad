"""How much the relay takes on, and how long it waits. docs/self-hosting.md has the flags."""

from dataclasses import dataclass, field, fields
from typing import Any

MIB = 1024 * 1024


def _setting(default: float, meaning: str) -> Any:
    """A limit that an operator may change. Its name is a flag, so it must stay."""
    return field(default=default, metadata={"meaning": meaning})


@dataclass(frozen=True, slots=True)
class Limits:
    message_bytes: int = _setting(2 * MIB, "Size of one websocket message.")
    messages_per_second: int = _setting(2000, "Protocol messages from one connection.")
    bytes_per_second: int = _setting(2 * MIB, "Bytes from one connection.")
    bodies_per_room: int = _setting(20_000, "Shared bodies in one room.")
    joints_per_room: int = _setting(20_000, "Joints added or changed in play, in one room.")
    changes_per_room: int = _setting(
        200_000, "Shapes, settings and attributes from play, in a room."
    )
    bytes_per_room: int = _setting(16 * MIB, "All that the relay keeps of one room.")
    players_per_room: int = _setting(64, "Players and spectators in one room.")
    rooms: int = _setting(2000, "Rooms in memory.")
    connections: int = _setting(4000, "Open websockets.")
    rooms_per_address: int = _setting(200, "Rooms in memory that one address opened.")
    connections_per_address: int = _setting(256, "Open websockets from one address.")
    joins_per_minute: int = _setting(1200, "Attempts to connect from one address.")
    hello_seconds: float = _setting(10.0, "Time for a new connection to say who it is.")
    creator_seconds: float = _setting(30.0, "How long a creator's role outlasts their seat.")
    keep_seconds: float = _setting(86_400.0, "How long a room lasts with nobody in it.")
    stored_bytes: int = _setting(1024 * MIB, "Size of the SQLite store.")
    shared_game_bytes: int = _setting(4 * MIB, "Size of one game shared from the editor.")
    shared_games: int = _setting(1000, "Games shared from the editor.")
    shares_per_minute: int = _setting(120, "Times that one address may share a game.")

    burst_seconds: float = 5
    """A connection may save up this much of its rates, as a network hiccup does for it."""
    queue_bytes: int = 512 * 1024
    calls_per_room: int = 4096
    """Calls that wait for the referee or for their time."""
    silent_seconds: float = 1.1
    """Without a message for this long, a tab loses its tokens."""
    stuck_seconds: float = 10
    """A connection that takes no frame for this long is closed."""
    frozen_seconds: float = 120
    """A silent tab's connection is closed after this long."""
    reconnect_seconds: float = 15
    """A player whose socket broke stays in the room for this long."""
    reload_seconds: float = 8
    """The same, when the page closed the socket itself."""
    empty_room_seconds: float = 300
    """An empty room stays in memory for this long, and after that only in the store."""


SETTABLE = {each.name: each for each in fields(Limits) if each.metadata}
