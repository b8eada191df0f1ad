"""Runs the app on uvicorn, set up for many small frames."""

import contextlib
import gc
import os
import socket
import sys
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp

from jostle_relay._web.guards import GuardedHttp, GuardedWebSocket

BACKLOG = 2048
LOCAL_PROXIES = "127.0.0.1,::1"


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
