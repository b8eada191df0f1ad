"""A connection, and where in the relay it is plugged in."""

from jostle._protocol.messages import Refused

from .channel import Channel
from .room import Room
from .state import Member


class Link(Channel):
    __slots__ = ("former_keys", "member", "room", "tunnels")

    def __init__(self, key: tuple[str, str], limit: int, ready: "dict[Link, None]", now: float):
        super().__init__(key, limit, ready, now)
        self.former_keys: list[tuple[str, str]] = []
        """Where its room may be, from before its game had its present id."""
        self.tunnels: dict[int, Tunnel] = {}
        """By the id of each computer player that its tab runs."""
        self.room: Room | None = None
        self.member: Member | None = None
        """Whose it is, until it closes: as they leave, or as another link takes its place."""

    def plug(self, room: Room, member: Member) -> None:
        self.room, self.member, member.link = room, member, self

    def unplug(self) -> None:
        self.room = self.member = None

    def close(self, refused: Refused | None = None) -> None:
        self.member = None
        super().close(refused)


class Tunnel(Link):
    """A computer player's link, whose frames travel inside those of another."""

    __slots__ = ("carrier",)

    def __init__(self, carrier: Link, now: float) -> None:
        super().__init__(carrier.key, carrier.limit, carrier.ready, now)
        self.carrier = carrier

    def wake(self) -> None:
        if not self.carrier.closed:
            self.carrier.wake()
