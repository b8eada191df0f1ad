"""A slow network between a websocket and the app."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from random import Random
from time import monotonic

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from jostle._line import Line

MOST_IN_FLIGHT = 4096


@dataclass(frozen=True, slots=True)
class Lag:
    """A player's line, as in `Sim`, in the units of the sliders. A speed of 0 is no limit."""

    round_trip_ms: float = 0
    jitter_ms: float = 0
    loss_percent: float = 0
    kilobits_per_second: float = 0
    held_until: float = -inf
    """By `time.monotonic`."""


class _Pipe:
    """Messages come out late and in order, as on TCP."""

    def __init__(self, lag: Callable[[], Lag]) -> None:
        self._lag = lag
        self._line, self._random = Line(), Random()
        self._queue: asyncio.Queue[tuple[float, Message]] = asyncio.Queue(MOST_IN_FLIGHT)

    async def put(self, message: Message) -> None:
        line, lag = self._line, self._lag()
        line.delay, line.jitter = lag.round_trip_ms / 2000, lag.jitter_ms / 1000
        line.loss = lag.loss_percent / 100
        line.bits_per_second = lag.kilobits_per_second * 1000 or inf
        size = len(message.get("bytes") or b"")
        await self._queue.put((line.arrival(size, monotonic(), self._random), message))

    async def get(self) -> Message:
        due, message = await self._queue.get()
        while (wait := max(due, self._lag().held_until) - monotonic()) > 0:
            await asyncio.sleep(wait)
        return message


async def delayed(
    app: ASGIApp, scope: Scope, receive: Receive, send: Send, lag: Callable[[], Lag]
) -> None:
    """Run one websocket through `app`. `lag` is asked anew for each message."""
    up, down = _Pipe(lag), _Pipe(lag)

    async def carry_up() -> None:
        while (message := await receive())["type"] != "websocket.disconnect":
            await up.put(message)
        await up.put(message)

    async def carry_down() -> None:
        while message := await down.get():
            with suppress(OSError, RuntimeError):  # closed, which the app is about to hear
                await send(message)

    carriers = asyncio.create_task(carry_up()), asyncio.create_task(carry_down())
    try:
        await app(scope, up.get, down.put)
        await down.put({})
        await carriers[1]
    finally:
        for carrier in carriers:
            carrier.cancel()
