"""One connection's bounded send queue, and its allowance for receiving."""

from math import inf
from typing import Any

from jostle._protocol.flow import Flow
from jostle._protocol.messages import Refused
from jostle._protocol.wire import encode

from .errors import RefusalError
from .limits import Limits


class Channel:
    """While `behind`, nothing is queued: the next frame will hold the whole room instead."""

    __slots__ = (
        "address",
        "behind",
        "bytes_left",
        "closed",
        "counted",
        "first_state",
        "flow",
        "key",
        "limit",
        "messages_left",
        "offered",
        "opened",
        "queue",
        "ready",
        "refilled",
        "refusal",
        "resume",
        "size",
        "stretched",
    )

    def __init__(self, key: tuple[str, str], limit: int, ready: dict[Any, None], now: float):
        self.key = key
        self.limit = limit
        self.ready = ready
        self.opened = now
        self.first_state = 0
        self.resume = ""
        self.queue: list[bytes] = []
        self.size = 0
        self.flow = Flow()
        self.behind = False
        self.closed = False
        # When the driver was first told of a frame that it has not yet taken.
        self.offered: float | None = None
        self.refusal = ""
        self.address = ""
        self.counted = False
        # The hello's password, if the driver has stretched it ahead of time.
        self.stretched = b""
        self.messages_left = self.bytes_left = 0.0
        self.refilled = -inf

    def refill(self, limits: Limits, now: float) -> None:
        """Credit the time since the allowance last ran out. Raises if it is still overdrawn."""
        seconds, self.refilled = now - self.refilled, now
        messages, size = limits.messages_per_second, limits.bytes_per_second
        self.messages_left += min(seconds, limits.burst_seconds) * messages
        self.messages_left = min(self.messages_left, limits.burst_seconds * messages)
        most_bytes = max(limits.burst_seconds * size, limits.message_bytes)
        self.bytes_left = min(self.bytes_left + min(seconds * size, most_bytes), most_bytes)
        if self.messages_left < 0 or self.bytes_left < 0:
            text = (
                f"The game sent more than this relay takes: {limits.messages_per_second} "
                f"messages or {limits.bytes_per_second} bytes a second."
            )
            raise RefusalError("too_fast", text, fatal=True)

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
            self.refusal = refused.code
            self.push(encode(refused))
        self.wake()
