"""The fast path: a room's frames pass between the socket and the hub with no task in between.

The handshake, the close and every unusual frame stay with uvicorn, websockets' parser and ASGI.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast

from websockets.frames import Frame, Opcode, apply_mask  # type: ignore[attr-defined]
from websockets.http11 import Request

from jostle_relay._web.guards import SLICE_BYTES, GuardedWebSocket
from jostle_relay._web.sockets import SHORTCUT

_MASK_BYTES = 4


@lru_cache(SLICE_BYTES)
def _header(size: int, masked: bool) -> bytes:
    """What websockets puts before a whole binary message of that size, and before any mask."""
    frame = Frame(Opcode.BINARY, bytes(size)).serialize(mask=masked)
    return frame[: len(frame) - size - _MASK_BYTES * masked]


def _length(size: int) -> int:
    return len(_header(size, True)) + _MASK_BYTES + size


# By the length of a read, how it starts if it is one whole message.
_STARTS = {_length(size): _header(size, True) for size in range(SLICE_BYTES)}


class DirectWebSocket(GuardedWebSocket):
    """It offers itself to the app as a `Shortcut`, so nothing may stand between the two.

    Nearly every read is one small message, and the parser would be a quarter of the relay's work.
    So a read that is exactly that, and finds the parser between messages, is only unmasked.
    """

    on_frame: Callable[[bytes], bool] | None = None
    _unparsed = 0  # bytes that the parser has been given, and has yet to make frames of

    def data_received(self, data: bytes) -> None:
        start, take = _STARTS.get(len(data)), self.on_frame
        waiting = self._unparsed or self.frames or self.read_paused or self.close_sent
        if start and take and not waiting and data.startswith(start):
            at = len(start) + _MASK_BYTES
            if take(apply_mask(data[at:], data[at - _MASK_BYTES : at])):
                return
        self._unparsed += len(data)
        super().data_received(data)

    def handle_events(self) -> None:
        for event in self.conn.events:
            if isinstance(event, Frame):
                self._unparsed -= _length(len(event.data))
        super().handle_events()

    def handle_connect(self, event: Request) -> None:
        self._unparsed = 0
        super().handle_connect(event)
        if not self.close_sent:
            cast(dict[str, Any], self.scope["extensions"])[SHORTCUT] = {"socket": self}

    def handle_bytes(self, event: Frame) -> None:
        # While reading is paused, an earlier message has yet to reach the app.
        in_turn = event.fin and not (self.read_paused or self.close_sent)
        if not (in_turn and self.on_frame and self.on_frame(bytes(event.data))):
            super().handle_bytes(event)

    def can_write(self) -> bool:
        return not (self._guard or self.close_sent or self._valve.transport.is_closing())

    def write(self, frame: bytes) -> None:
        self._valve.transport.write(_header(len(frame), False) + frame)
