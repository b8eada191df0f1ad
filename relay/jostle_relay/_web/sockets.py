"""Connects websockets and the clock to the hub, which knows of neither.

One timer serves every room. A connection has a task to send and one to receive, which sleep until
there is work. The handler does neither: waking it would resume every layer of middleware above it.
No frame waits here; the only queue is the hub's.

Where the server offers a `Shortcut`, a frame that need not wait takes it, and wakes no task.
"""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Protocol

from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket

from jostle_relay._core.dispatch.frames import decode
from jostle_relay._core.hub import Hub
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._core.model.link import Link
from jostle_relay._logs import log, note
from jostle_relay._site.games.catalogue import Catalogue
from jostle_relay._storage.keeper import Keeper, UnavailableError
from jostle_relay._web import gate
from jostle_relay._web.options import Options
from jostle_relay._web.visitors import address_of

FAREWELL_SECONDS = 2.0  # how long a closed link's last frames may take to go
LONGEST_SLEEP_SECONDS = 60.0
GOING_AWAY_CODES = (1000, 1001)
TRY_AGAIN_CODE = 1013

# A connection that has used this much of the event loop's time rests until that is no more than
# its share. The longest rest is well short of the silence that costs a tab its tokens.
TURN_SECONDS = 0.004
LOOP_SHARE = 0.25
LONGEST_REST_SECONDS = 0.4
LARGE_BYTES = 64 * 1024
MANY_MESSAGES = b"\x95"  # how msgpack starts an array of five; longer ones sort after it

# Servers differ in what they raise for a send on a socket that has closed.
SOCKET_GONE = (OSError, RuntimeError)

SHORTCUT = "jostle.shortcut"  # the name of an ASGI extension


class Shortcut(Protocol):
    on_frame: Callable[[bytes], bool] | None
    """Is given a binary message when no other waits. What it declines goes through ASGI."""

    def can_write(self) -> bool:
        """Whether the socket is open, and has taken all that was written."""

    def write(self, frame: bytes) -> None: ...


class _Connection:
    __slots__ = ("busy", "ended", "going_away", "sending", "shortcut", "since", "spent", "wanted")

    def __init__(self, shortcut: Shortcut | None) -> None:
        self.shortcut = shortcut
        self.busy = False  # while the reader is in the middle of a frame, or resting after one
        self.sending = False  # while the writer has a frame that the socket has yet to take
        self.wanted: asyncio.Future[None] | None = None  # done when the hub has something for it
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.going_away = False
        self.spent, self.since = 0.0, time.monotonic()

    def owes_rest(self, now: float) -> float:
        """The seconds to rest, once a turn is used up. If there are none, a new turn begins."""
        if self.spent <= TURN_SECONDS:
            return 0
        if (owed := self.spent / LOOP_SHARE - (now - self.since)) > 0:
            return min(owed, LONGEST_REST_SECONDS)
        self.spent, self.since = 0.0, now
        return 0

    async def rest(self) -> None:
        if owed := self.owes_rest(time.monotonic()):
            await asyncio.sleep(owed)
            self.spent, self.since = 0.0, time.monotonic()

    def end(self) -> None:
        # Cancelling the handler instead would race with a server or test client that does so too.
        if not self.ended.done():
            self.ended.set_result(None)


class Switchboard:
    """The ASGI app behind `/ws/ROOM`."""

    def __init__(self, hub: Hub, keeper: Keeper, options: Options, catalogue: Catalogue) -> None:
        self.frames_in = self.bytes_in = self.frames_out = self.bytes_out = 0
        self._hub = hub
        self._keeper = keeper
        self._options = options
        self._catalogue = catalogue
        self._connections: dict[Link, _Connection] = {}
        self._chores = ThreadPoolExecutor(2, "jostle-chores")
        self._timer: asyncio.Handle | None = None
        self._due = self._timer_due = math.inf
        self._loop: asyncio.AbstractEventLoop | None = None
        keeper.wake = self._arm

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        socket, hub = WebSocket(scope, receive, send), self._hub
        query = socket.query_params
        game = self._catalogue.find(query.get("game", ""), query.getlist("was"))
        address = address_of(socket)
        link = hub.connect(game.id, socket.path_params["room"], time.monotonic(), address)
        shortcut = scope.get("extensions", {}).get(SHORTCUT, {}).get("socket")
        connection, entered = _Connection(shortcut), False
        try:
            try:
                if not link.closed:
                    await gate.admit(socket, link.key, self._options, hub.limits.hello_seconds)
                    await self._find_former_rooms(socket, link, game.former)
                    entered = True
                    await self._keeper.enter(link.key, address)
            except RefusalError as error:
                hub.close(link, error.refused, time.monotonic())
            await socket.accept()
            await self._converse(link, connection, receive, send)
        except UnavailableError:
            await _turn_away(socket)
        except SOCKET_GONE:
            pass
        finally:
            hub.disconnect(link, time.monotonic(), going_away=connection.going_away)
            if entered:
                self._keeper.leave(link.key)
            self._arm()
            _note("closed", "A connection closed.", link, refusal=link.refusal)
        if entered and not self._connections:
            # A server that is stopping waits for this, and tells a mounted app nothing else.
            await self._keeper.flush()

    async def _find_former_rooms(self, socket: WebSocket, link: Link, ids: Sequence[str]) -> None:
        """Those that the link may adopt, which it must be allowed into as they stand."""
        hub = self._hub
        if link.key in hub.rooms:
            return
        link.former_keys = [(id, link.key[1]) for id in ids]
        await self._keeper.fetch(link.former_keys, link.address)
        allowed = []
        for key in filter(hub.rooms.get, link.former_keys):
            with contextlib.suppress(RefusalError):
                await gate.admit(socket, key, self._options, hub.limits.hello_seconds)
                allowed.append(key)
        link.former_keys = allowed

    async def _converse(
        self, link: Link, connection: _Connection, receive: Receive, send: Send
    ) -> None:
        reader = asyncio.create_task(self._read(link, connection, receive))
        writer = asyncio.create_task(self._write(link, connection, send))
        self._connections[link] = connection
        if connection.shortcut:
            connection.shortcut.on_frame = partial(self._receive_at_once, link, connection)
        link.wake()  # in case the hub closed it while it had no connection here
        self._arm()
        try:
            await connection.ended
        finally:
            if connection.shortcut:
                connection.shortcut.on_frame = None
            reader.cancel()
            writer.cancel()
            del self._connections[link]

    async def _write(self, link: Link, connection: _Connection, send: Send) -> None:
        take, loop = self._hub.take, asyncio.get_running_loop()
        try:
            while True:
                connection.wanted = wanted = loop.create_future()
                if (frame := take(link, time.monotonic())) is not None:
                    self.frames_out += 1
                    self.bytes_out += len(frame)
                    connection.sending = True
                    await send({"type": "websocket.send", "bytes": frame})
                    connection.sending = False
                if link.closed and not link.queue:
                    await send({"type": "websocket.close", "code": 1000})
                    break
                await wanted
        except SOCKET_GONE:
            # A failed send can come before the reader has seen the close code.
            await asyncio.sleep(0)
        except Exception:
            log.exception("Closing a connection after an internal error")
        connection.end()

    async def _read(self, link: Link, connection: _Connection, receive: Receive) -> None:
        try:
            while (message := await receive())["type"] == "websocket.receive":
                frame = message.get("bytes") or b""
                if not self._receive_at_once(link, connection, frame):
                    connection.busy = True
                    await connection.rest()
                    await self._receive_in_turns(link, connection, frame)
                    connection.busy = False
                    self._arm()
            connection.going_away = message.get("code") in GOING_AWAY_CODES
        except Exception:
            log.exception("Closing a connection after an internal error")
        connection.end()

    def _receive_at_once(self, link: Link, connection: _Connection, frame: bytes) -> bool:
        """False if the frame is not a small one from a player, or has to wait its turn."""
        hub, size, began = self._hub, len(frame), time.monotonic()
        if connection.busy or not link.room or size >= LARGE_BYTES or frame >= MANY_MESSAGES:
            return False
        if connection.spent > TURN_SECONDS and connection.owes_rest(began):
            return False
        self.frames_in += 1
        self.bytes_in += size
        try:
            hub.receive(link, frame, began)
        except Exception:
            log.exception("Closing a connection after an internal error")
            connection.busy = True
            connection.end()
        connection.spent += time.monotonic() - began
        if hub.deadline < self._due:
            self._arm()
        return True

    async def _receive_in_turns(self, link: Link, connection: _Connection, frame: bytes) -> None:
        """For a frame that could hold up other rooms: a hello, a large one, or a long batch."""
        hub, clock, joining = self._hub, time.monotonic, not link.room
        in_thread = partial(asyncio.get_running_loop().run_in_executor, self._chores)
        self.frames_in += 1
        self.bytes_in += len(frame)
        began = clock()
        if not hub.allow(link, frame, began):
            return
        messages = decode(frame) if len(frame) < LARGE_BYTES else await in_thread(decode, frame)
        connection.spent += clock() - began
        if not isinstance(messages, list):
            hub.close(link, messages, clock())
            return
        if joining and (chore := hub.chore(link, messages)):
            link.stretched = await in_thread(chore)
        for message in messages:
            if link.closed:
                break
            began = clock()
            hub.act(link, [message], began)
            connection.spent += clock() - began
            if connection.spent > TURN_SECONDS:
                self._arm()
                await connection.rest()
        if joining and link.member:
            _note("joined", "A player joined.", link, player=link.member.id)

    def _arm(self, at_least: float = 0.0) -> None:
        loop, now = asyncio.get_running_loop(), time.monotonic()
        due = min(max(self._hub.deadline, now + at_least), now + LONGEST_SLEEP_SECONDS)
        if due <= now:
            # The timer stays, as it will most often be wanted for the same time again.
            if self._due != -math.inf or loop is not self._loop:
                loop.call_soon(self._tick)
            due = -math.inf
        elif due != self._timer_due or loop is not self._loop:
            if self._timer:
                self._timer.cancel()
            # uvloop rounds to the nearest millisecond, and a timer that fires early is wasted.
            self._timer = loop.call_later(math.ceil((due - now) * 1000) / 1000, self._ring)
            self._timer_due = due
        self._due, self._loop = due, loop

    def _ring(self) -> None:
        self._timer, self._timer_due = None, math.inf
        self._tick()

    def _tick(self) -> None:
        self._due = math.inf
        try:
            now = time.monotonic()
            for link in self._hub.tick(now):
                if connection := self._connections.get(link):
                    self._offer(link, connection, now)
        except Exception:
            log.exception("Internal error in the rooms' timer")
            self._arm(at_least=0.1)
        else:
            self._arm()

    def _offer(self, link: Link, connection: _Connection, now: float) -> None:
        socket = connection.shortcut
        # A link that is behind gets the whole room, which takes a turn of its own to make.
        waits = connection.sending or link.closed or link.behind
        if socket and not waits and socket.can_write():
            if (frame := self._hub.take(link, now)) is not None:
                self.frames_out += 1
                self.bytes_out += len(frame)
                socket.write(frame)
            return
        if (wanted := connection.wanted) and not wanted.done():
            wanted.set_result(None)
        if link.closed:
            asyncio.get_running_loop().call_later(FAREWELL_SECONDS, connection.end)


async def _turn_away(socket: WebSocket) -> None:
    """Status 503 makes a proxy try its next relay. Either way, the tab tries again."""
    with contextlib.suppress(*SOCKET_GONE):
        if "websocket.http.response" in socket.scope.get("extensions", {}):
            text = "This relay cannot host the room now."
            await socket.send_denial_response(PlainTextResponse(text, 503, {"Retry-After": "1"}))
        else:
            await socket.close(TRY_AGAIN_CODE)


def _note(event: str, sentence: str, link: Link, **values: str | int) -> None:
    game, room = link.key
    note(logging.INFO, event, sentence, game=game[:64], room=room, address=link.address, **values)
