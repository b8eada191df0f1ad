"""A relay for one, which a tab runs when it has no server. Its worker passes bytes and the time."""

import base64
import time
from contextlib import suppress
from random import Random
from typing import Protocol

from . import _custom_rules
from ._core.hub import Hub
from ._core.model.limits import Limits
from ._core.persistence import checkpoints

_KEY = "", "alone"


class JsBytes(Protocol):
    def to_bytes(self) -> bytes: ...


class LocalRelay:
    def __init__(self, checkpoint: str, now: float) -> None:
        """The room's clock goes on from where the `checkpoint`, if there is one, left it."""
        self._hub = Hub(Limits(), Random(), _custom_rules.load())
        self._link = self._hub.connect(*_KEY, now)
        with suppress(checkpoints.DamagedError, checkpoints.NewerError):
            stored = checkpoints.decode(base64.b64decode(checkpoint))
            self._hub.restore(_KEY, stored, now, stored.saved)

    def connect(self, now: float) -> None:
        self._hub.disconnect(self._link, now)
        self._link = self._hub.connect(*_KEY, now)

    def receive(self, frame: JsBytes, now: float) -> None:
        self._hub.receive(self._link, frame.to_bytes(), now)

    def take(self, now: float) -> bytes | None:
        """The tab's next frame. An empty one says that the relay has hung up."""
        if self._hub.deadline > now or self._link not in self._hub.tick(now):
            return None
        frame = self._hub.take(self._link, now)
        if self._link.closed:
            self._link.wake()
        return frame or (b"" if self._link.closed else None)

    def checkpoint(self) -> str | None:
        """The room as text, for the page to keep over a reload."""
        if not (room := self._hub.rooms.get(_KEY)):
            return None
        return base64.b64encode(checkpoints.encode(checkpoints.capture(room, time.time()))).decode()
