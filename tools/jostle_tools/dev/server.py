"""Adds the players' page, lag and reloading to the real app."""

import asyncio
import json
import secrets
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.types import Message, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from jostle._protocol.messages import Refused
from jostle._protocol.wire import bundle, encode
from jostle_relay._core.model.custom_rules import RulesError
from jostle_relay._web.sockets import SOCKET_GONE
from jostle_tools.dev.delay import Lag, delayed
from jostle_tools.dev.watching import Watcher

ROOM = "dev"
MOST_LAG_MS = 2000
MOST_JITTER_MS = 500
MOST_LOSS_PERCENT = 20
MOST_KILOBITS_PER_SECOND = 1_000_000
STALL_SECONDS = 0.5
GONE = (WebSocketDisconnect, *SOCKET_GONE)
CHANGED = Refused("game_changed", "The game was saved. Start again to play the new version.", True)

# Told who speaks ("" for the server), what they say, and whether it is an error.
Say = Callable[[str, str, bool], None]


class DevServer:
    """Each save begins a version, whose rooms are those of a fresh app.

    So the first tab to reload never finds its room held by a slower tab with the old code.
    """

    def __init__(
        self, new_app: Callable[[], Starlette], watcher: Watcher, players: int, lag: Lag, say: Say
    ) -> None:
        self._new_app = new_app
        self._watcher = watcher
        self._say = say
        self._files = self._rooms = new_app()
        self._version = secrets.token_hex(4)
        self._lag = lag
        self._lags = {str(number + 1): lag for number in range(players)}
        self._listeners: set[WebSocket] = set()
        self._bots: set[Send] = set()
        self._lifespan = AsyncExitStack()  # the latest version's, if that is not the first

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            watching = asyncio.create_task(self._watch())
            try:
                await self._files(scope, receive, send)
            finally:
                watching.cancel()
                await self._lifespan.aclose()
        elif scope["type"] == "http":
            await self._http(scope, receive, send)
        elif scope["path"] == "/dev":
            await self._listen(WebSocket(scope, receive, send))
        else:
            await self._play(scope, receive, send)

    async def _http(self, scope: Scope, receive: Receive, send: Send) -> None:
        version = self._version

        async def stamped(message: Message) -> None:
            # A header, so that a tab hears of the reloader even when the game cannot be served.
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Jostle-Dev"] = version
            await send(message)

        if scope["path"] == "/" and not scope["query_string"]:
            scope = {**scope, "path": "/static/dev.html", "raw_path": b"/static/dev.html"}
        app = self._rooms if scope["path"] in ("/rooms", "/metrics") else self._files
        await app(scope, receive, stamped)

    async def _play(self, scope: Scope, receive: Receive, send: Send) -> None:
        query = QueryParams(scope["query_string"])
        if query.get("version", self._version) != self._version:
            await send({"type": "websocket.close"})
            return
        player = query.get("player", "")
        if "version" not in query:
            self._bots.add(send)
        try:
            await delayed(
                self._rooms, scope, receive, send, lambda: self._lags.get(player, self._lag)
            )
        finally:
            self._bots.discard(send)

    async def _listen(self, socket: WebSocket) -> None:
        """A page's line to the terminal and the sliders, which no other site's page may use."""
        headers = Headers(scope=socket.scope)
        if urlsplit(headers.get("origin", "")).netloc != headers.get("host"):
            await socket.close()
            return
        await socket.accept()
        self._listeners.add(socket)
        try:
            with suppress(*GONE, KeyError, ValueError):
                await socket.send_json(self._state())
                while True:
                    self._hear(json.loads(await socket.receive_text()))
        finally:
            self._listeners.discard(socket)

    def _hear(self, message: object) -> None:
        match message:
            case {"who": str(who), "text": str(text), "error": bool(error)}:
                self._say(who or "Tab", text, error)
            case {"player": str(player), "stall": True} if player in self._lags:
                until = time.monotonic() + STALL_SECONDS
                self._lags[player] = replace(self._lags[player], held_until=until)
            case {
                "player": str(player),
                "lag": int(lag),
                "jitter": int(jitter),
                "loss": int(loss) | float(loss),
                "speed": int(speed),
            }:
                if (
                    player in self._lags
                    and 0 <= lag <= MOST_LAG_MS
                    and 0 <= jitter <= MOST_JITTER_MS
                    and 0 <= loss <= MOST_LOSS_PERCENT
                    and 0 <= speed <= MOST_KILOBITS_PER_SECOND
                ):
                    self._lags[player] = Lag(lag, jitter, loss, speed)

    def _state(self) -> dict[str, object]:
        players = [
            {
                "player": player,
                "lag": lag.round_trip_ms,
                "jitter": lag.jitter_ms,
                "loss": lag.loss_percent,
                "speed": lag.kilobits_per_second,
            }
            for player, lag in self._lags.items()
        ]
        return {"version": self._version, "room": ROOM, "players": players}

    async def _watch(self) -> None:
        async for changed in self._watcher.saves():
            self._say("", f"Saved {', '.join(changed)}. Reloading.", False)
            try:
                await self._begin_version()
            except RulesError as error:
                self._say("", str(error), True)

    async def _begin_version(self) -> None:
        self._rooms, self._version = self._new_app(), secrets.token_hex(4)
        # A bot cannot reload, and would otherwise play on alone in the old version's room.
        bots, self._bots = self._bots, set()
        for socket in list(self._listeners):
            with suppress(*GONE):
                await socket.send_json(self._state())
        for send in bots:
            with suppress(*GONE):
                await send({"type": "websocket.send", "bytes": bundle([encode(CHANGED)])})
        await self._lifespan.aclose()
        await self._lifespan.enter_async_context(self._rooms.router.lifespan_context(self._rooms))
