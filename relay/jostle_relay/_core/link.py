"""One connection's bounded send queue."""

from typing import TYPE_CHECKING

from jostle._protocol.messages import Refused
from jostle._protocol.wire import encode

if TYPE_CHECKING:
    from .state import Member, Room


class RefusalError(Exception):
    """A message that the relay will not act on. It is raised before anything has changed."""

    def __init__(self, code: str, message: str, *, fatal: bool = False) -> None:
        super().__init__(message)
        self.refused = Refused(code, message, fatal)


class Link:
    """While `behind`, nothing is queued: the next frame will hold the whole room instead."""

    __slots__ = (
        "behind",
        "closed",
        "key",
        "limit",
        "member",
        "offered",
        "opened",
        "queue",
        "ready",
        "resume",
        "room",
        "size",
    )

    def __init__(self, key: tuple[str, str], limit: int, ready: "dict[Link, None]", now: float):
        self.key = key
        self.limit = limit
        self.ready = ready
        self.opened = now
        self.room: Room | None = None
        self.member: Member | None = None
        self.resume = ""
        self.queue: list[bytes] = []
        self.size = 0
        self.behind = False
        self.closed = False
        # When the driver was first told of a frame that it has not yet taken.
        self.offered: float | None = None

    def push(self, encoded: bytes) -> None:
        """Queue a message that may wait for the room's next flush."""
        if self.behind:
            return
        self.size += len(encoded)
        self.queue.append(encoded)
        if self.size > self.limit and len(self.queue) > 1:
            self.fall_behind()

    def send(self, encoded: bytes) -> None:
        self.push(encoded)
        self.wake()

    def wake(self) -> None:
        self.ready[self] = None

    def fall_behind(self) -> None:
        self.drain()
        self.behind = True
        self.wake()

    def drain(self) -> list[bytes]:
        queue, self.queue, self.size = self.queue, [], 0
        return queue

    def close(self, refused: Refused | None = None) -> None:
        self.drain()
        self.behind, self.closed = False, True
        if refused:
            self.push(encode(refused))
        self.wake()
