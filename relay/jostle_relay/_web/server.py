"""Runs the app on uvicorn, set up for many small frames."""

import asyncio
import contextlib
import gc
import os
import socket
import sys
import time
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from jostle_relay._web.sockets import (
    FAREWELL_SECONDS,
    LONGEST_REST_SECONDS,
    LOOP_SHARE,
    TURN_SECONDS,
)

BACKLOG = 2048
SLICE_BYTES = 4096
STUCK_SECONDS = 10.0
UNSENT_BYTES = 32 << 10
LOCAL_PROXIES = "127.0.0.1,::1"


class GuardedWebSocket(WebSocketsSansIOProtocol):
    """Does two things that ASGI gives an app no way to do.

    It cuts off a peer that takes no bytes at all: a polite close would wait for ever on unsent
    data. And it parses a large read in turns, since one can hold tens of thousands of frames.
    """

    _guard: asyncio.TimerHandle | None = None
    _deaf = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        # Little may wait in Python or the kernel: a backlog belongs in the hub, which can
        # replace old snapshots with new ones.
        self.transport.set_write_buffer_limits(high=1, low=0)
        if hasattr(socket, "TCP_NOTSENT_LOWAT") and (raw := transport.get_extra_info("socket")):
            with contextlib.suppress(OSError):
                raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, UNSENT_BYTES)

    def data_received(self, data: bytes) -> None:
        if self._deaf:
            return
        if len(data) <= SLICE_BYTES:
            super().data_received(data)
        else:
            self._parse_from(data, 0)

    def _parse_from(self, data: bytes, start: int) -> None:
        began, at = time.monotonic(), start
        while at < len(data) and not self.transport.is_closing():
            if self.close_sent:
                # A refused peer is still sending. It gets a moment to read why, unheard.
                self._deaf = True
                self.loop.call_later(FAREWELL_SECONDS / 2, self.transport.close)
                break
            super().data_received(data[at : at + SLICE_BYTES])
            at += SLICE_BYTES
            if (spent := time.monotonic() - began) > TURN_SECONDS / 2 and at < len(data):
                # With `read_paused` off, uvicorn does not resume reading behind our back.
                self.transport.pause_reading()
                self.read_paused = False
                rest = min(spent / LOOP_SHARE, LONGEST_REST_SECONDS / 4)
                self.loop.call_later(rest, self._parse_from, data, at)
                return
        if start and not self.transport.is_closing():
            self.read_paused = not (self._deaf or self.queue.empty())
            if not self.read_paused:
                self.transport.resume_reading()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._watch()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._unwatch()

    def connection_lost(self, exc: Exception | None) -> None:
        self._unwatch()
        super().connection_lost(exc)

    def _watch(self, before: int | None = None) -> None:
        waiting = self.transport.get_write_buffer_size()
        if before is not None and waiting >= before:
            self.transport.abort()
        else:
            self._guard = asyncio.get_running_loop().call_later(STUCK_SECONDS, self._watch, waiting)

    def _unwatch(self) -> None:
        if self._guard:
            self._guard.cancel()
            self._guard = None


class GuardedHttp(H11Protocol):
    """Closes a connection that never finishes a request, which uvicorn would keep for ever."""

    _guard: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._watch()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._guard:
            self._guard.cancel()
        super().connection_lost(exc)

    def _watch(self, before: object = False) -> None:
        if self.transport.is_closing() or self.transport.get_protocol() is not self:
            return
        if self.cycle is before and (not self.cycle or self.cycle.response_complete):
            self.transport.close()
        else:
            self._guard = self.loop.call_later(STUCK_SECONDS, self._watch, self.cycle)


def allow_many_sockets() -> None:
    """Many systems start a process with leave to open only 1,024 files, or 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        for wanted in (hard, 10_240):  # macOS states a hard limit that it does not grant
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
                return


def listen(host: str, port: int) -> socket.socket:
    """Open the port. Raises `OSError`."""
    found = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)
    family, kind, protocol, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    listener = socket.socket(family, kind, protocol)
    try:
        if os.name == "posix":  # on Windows this option would let two servers share a port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen(BACKLOG)
    except OSError:
        listener.close()
        raise
    return listener


def run(
    app: ASGIApp,
    listener: socket.socket,
    message_bytes: int,
    started: Callable[[], None],
    proxies: str = LOCAL_PROXIES,
) -> None:
    """Serve until interrupted. `started` is called once requests are being answered.

    X-Forwarded-For is believed only from `proxies`, addresses or networks with commas between.
    """
    allow_many_sockets()
    # While a thread encodes a checkpoint or decodes a large frame, the event loop waits this long
    # for each of its turns. Python's usual 5 ms would be felt in every room.
    sys.setswitchinterval(0.0002)

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            if self.started:
                # Or every full collection would stop all rooms to walk every imported module.
                gc.freeze()
                started()

    config = uvicorn.Config(
        app,
        http=GuardedHttp,
        ws=GuardedWebSocket,
        ws_per_message_deflate=False,  # more than doubles the CPU, and snapshots barely shrink
        # Room above the limit lets the hub answer a near miss with a refusal that explains it.
        ws_max_size=2 * message_bytes,
        backlog=BACKLOG,
        forwarded_allow_ips=proxies,
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=3,
    )
    Server(config).run([listener])
