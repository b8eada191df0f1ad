"""Players with no browser: the tab's client, driven by asyncio on real sockets."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from random import Random
from typing import Any

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from jostle._client.client import Client
from jostle._protocol import messages as m
from jostle.game import Game
from jostle.testing._ticker import watched
from jostle_relay._tls import client_context
from jostle_tools.errors import ToolError

JOIN_SECONDS = 30
CLOSE_SECONDS = 2
WHIM_SECONDS = (0.3, 1.5)


class Bot(Client):
    def __init__(self, game: Game, name: str, neutral: bool = False, **options: Any) -> None:
        super().__init__(game, name=name, neutral=neutral, **options)
        self.name = name
        self.neutral = neutral
        self.round_trips: list[float] = []
        self.bytes_sent = 0
        self.bytes_received = 0
        self.drops = 0
        self.steps = 0
        self.stalls = 0
        self.seconds = 0.0
        self.joined = asyncio.Event()
        self._random = Random()
        self._next_whim = 0.0

    def _handle(self, message: m.Downward, now: float) -> None:
        if isinstance(message, m.Pong):
            self.round_trips.append(now - message.sent)
        super()._handle(message, now)

    def step(self, now: float, owed: int | None = None) -> None:
        if now >= self._next_whim and not self.neutral:
            self._next_whim = now + self._random.uniform(*WHIM_SECONDS)
            self._whim()
        super().step(now, owed)
        for fault in self.output.faults_to_show(now):
            text = "%s plays on after an error in %s."
            logging.getLogger("jostle").error(text, self.name, fault.source, exc_info=fault.error)
        self.steps += 1
        self.stalls += self.clock.skipped

    def _whim(self) -> None:
        """Work whichever controls the game has asked about."""
        random, controls = self._random, self.input
        controls.stick((random.choice((-1, 0, 1)), random.choice((-1, 0, 1))))
        controls.aim((random.uniform(-1, 1), random.uniform(-1, 1)))
        controls.wheel(random.choice((-1, 0, 1)))
        keys = {*controls.wanted_keys, *["Space"] * controls.hands.interest.every_key}
        for code in keys:
            (controls.key_down if random.random() < 0.3 else controls.key_up)(code)
        bodies = list(self.room.bodies.values())
        if bodies and not controls.hands.now.pointer_down and random.random() < 0.3:
            controls.point(random.choice(bodies).position, True)
        else:
            x, y = (random.uniform(-0.45, 0.45) * side for side in self.game.size)
            controls.point((x, y), random.random() < 0.4)

    async def play(self, url: str, direct: bool, stop: asyncio.Event) -> None:
        """Play until `stop` or a refusal, reconnecting as a tab does. `direct` avoids proxies."""
        tls = client_context() if url.startswith("wss:") else None
        while not stop.is_set() and self.status != "refused":
            try:
                socket = await connect(
                    url,
                    ssl=tls,
                    proxy=None if direct else True,
                    compression=None,
                    max_size=None,
                    ping_interval=None,
                    close_timeout=CLOSE_SECONDS,
                )
            except (OSError, WebSocketException) as error:
                busy = isinstance(error, InvalidStatus) and error.response.status_code == 503
                if not self.joined.is_set() and not busy:
                    raise ToolError(f"Could not open {url} ({error}).") from error
            else:
                try:
                    await self._converse(socket, stop)
                except ConnectionClosed:
                    pass
                finally:
                    await socket.close()
                self.drops += not stop.is_set() and self.refusal is None
            if self.retry_at is None:
                self.closed(time.monotonic())
            while self.retry_at and time.monotonic() < self.retry_at and not stop.is_set():
                await asyncio.sleep(self.advance(time.monotonic()))

    async def _converse(self, socket: ClientConnection, stop: asyncio.Event) -> None:
        self.opened(time.monotonic())
        await self._send(socket)
        reader = asyncio.create_task(self._read(socket))
        try:
            while not stop.is_set() and self.retry_at is None and self.refusal is None:
                if reader.done():
                    return reader.result()
                began = time.monotonic()
                due = began + self.advance(began)
                await self._send(socket)
                await asyncio.sleep(max(0, due - time.monotonic()))
                self.seconds += time.monotonic() - began
        finally:
            if not reader.cancel():
                reader.exception()  # seen, so that asyncio does not log it
            # Also after the game's code has raised, so that its seat is freed at once.
            if self.retry_at is None and self.refusal is None and socket.close_code is None:
                with suppress(ConnectionClosed):
                    self.leave()
                    await self._send(socket)

    async def _read(self, socket: ClientConnection) -> None:
        async for frame in socket:
            if isinstance(frame, bytes):
                self.bytes_received += len(frame)
                self.receive(frame, time.monotonic())
                if self.status == "playing":
                    self.joined.set()
                await self._send(socket)

    async def _send(self, socket: ClientConnection) -> None:
        while frame := self.outgoing():
            self.bytes_sent += len(frame)
            await socket.send(frame)


async def _watched_play(bot: Bot, url: str, direct: bool, stop: asyncio.Event) -> None:
    with watched():
        await bot.play(url, direct, stop)


async def run(
    bots: Sequence[Bot], url: str, direct: bool, seconds: float, started: Callable[[], None]
) -> None:
    """Join one by one, play for `seconds` (0: until cancelled), and leave."""
    stop = asyncio.Event()
    tasks: list[asyncio.Task[None]] = []
    try:
        for bot in bots:
            tasks.append(asyncio.create_task(_watched_play(bot, url, direct, stop)))
            joining = asyncio.create_task(bot.joined.wait())
            await asyncio.wait(
                [joining, tasks[-1]], timeout=JOIN_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            joining.cancel()
            if not bot.joined.is_set():
                if not tasks[-1].done():
                    raise ToolError(f"{url} did not let {bot.name} in within {JOIN_SECONDS} s.")
                break
        if bots[0].joined.is_set():
            started()
            await asyncio.wait(tasks, timeout=seconds or None, return_when=asyncio.FIRST_EXCEPTION)
    finally:
        stop.set()
        _, stuck = await asyncio.wait(tasks, timeout=2 * CLOSE_SECONDS)
        for task in stuck:
            task.cancel()
        errors = [task.exception() for task in tasks if task not in stuck]
    if error := next(filter(None, errors), None):
        raise error
