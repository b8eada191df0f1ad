"""Connects websockets and the clock to the hub, which knows of neither.

One timer serves every room. A connection is two tasks that sleep until there is work: the
handler sends and its child receives. No frame waits here; the only queue is the hub's.
"""

import asyncio
import logging
import math
import time

from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket

from jostle_relay._core.hub import Hub
from jostle_relay._core.link import Link

log = logging.getLogger("jostle")

FAREWELL_SECONDS = 2.0  # how long a closed link's last frames may take to go
LONGEST_SLEEP_SECONDS = 60.0
GOING_AWAY_CODES = (1000, 1001)

# Servers differ in what they raise for a send on a socket that has closed.
SOCKET_GONE = (OSError, RuntimeError)


class _Connection:
    __slots__ = ("going_away", "limit", "wanted")

    def __init__(self) -> None:
        self.wanted = asyncio.Event()  # the hub has something for this connection
        self.limit = asyncio.timeout(None)
        self.going_away = False

    def end_within(self, seconds: float) -> None:
        when = asyncio.get_running_loop().time() + seconds
        if not self.limit.expired() and when < (self.limit.when() or math.inf):
            self.limit.reschedule(when)


class Switchboard:
    """The ASGI app behind `/ws/ROOM`."""

    def __init__(self, hub: Hub, default_game: str) -> None:
        self._hub = hub
        self._default_game = default_game
        self._connections: dict[Link, _Connection] = {}
        self._timer: asyncio.Handle | None = None
        self._due = math.inf

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        socket = WebSocket(scope, receive, send)
        await socket.accept()
        game = socket.query_params.get("game") or self._default_game
        link = self._hub.connect(game, socket.path_params["room"], time.monotonic())
        connection = _Connection()
        reader = asyncio.create_task(self._read(link, connection, receive))
        try:
            async with connection.limit:
                self._connections[link] = connection
                self._arm()
                await self._write(link, connection, send)
        except (TimeoutError, *SOCKET_GONE):
            # A failed send can come before the reader has seen the close code.
            await asyncio.sleep(0)
        finally:
            reader.cancel()
            del self._connections[link]
            self._hub.disconnect(link, time.monotonic(), going_away=connection.going_away)
            self._arm()

    async def _write(self, link: Link, connection: _Connection, send: Send) -> None:
        take, wanted = self._hub.take, connection.wanted
        while True:
            wanted.clear()
            while (frame := take(link, time.monotonic())) is not None:
                await send({"type": "websocket.send", "bytes": frame})
            if link.closed:
                await send({"type": "websocket.close", "code": 1000})
                return
            await wanted.wait()

    async def _read(self, link: Link, connection: _Connection, receive: Receive) -> None:
        hub = self._hub
        try:
            while (message := await receive())["type"] == "websocket.receive":
                hub.receive(link, message.get("bytes") or b"", time.monotonic())
                if hub.deadline < self._due:
                    self._arm()
            connection.going_away = message.get("code") in GOING_AWAY_CODES
        except Exception:
            log.exception("Closing a connection after an internal error")
        connection.end_within(0)

    def _arm(self, at_least: float = 0.0) -> None:
        if self._timer:
            self._timer.cancel()
        loop, now = asyncio.get_running_loop(), time.monotonic()
        self._due = min(max(self._hub.deadline, now + at_least), now + LONGEST_SLEEP_SECONDS)
        if self._due <= now:
            self._due = -math.inf
            self._timer = loop.call_soon(self._tick)
        else:
            # uvloop rounds to the nearest millisecond, and a timer that fires early is wasted.
            self._timer = loop.call_later(math.ceil((self._due - now) * 1000) / 1000, self._tick)

    def _tick(self) -> None:
        try:
            for link in self._hub.tick(time.monotonic()):
                if connection := self._connections.get(link):
                    connection.wanted.set()
                    if link.closed:
                        connection.end_within(FAREWELL_SECONDS)
        except Exception:
            log.exception("Internal error in the rooms' timer")
            self._arm(at_least=0.1)
        else:
            self._arm()
