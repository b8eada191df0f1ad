"""Runs the app on uvicorn, set up for many small frames."""

import contextlib
import gc
import socket
import sys
from collections.abc import Callable, Sequence

import uvicorn
from starlette.types import ASGIApp

from jostle_relay._web.direct import DirectWebSocket
from jostle_relay._web.guards import GuardedHttp, GuardedWebSocket

BACKLOG = 2048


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
    family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    # Dual stack, so that `--host ::` takes IPv4 players too.
    both = family == socket.AF_INET6 and address[0] == "::" and socket.has_dualstack_ipv6()
    return socket.create_server(address, family=family, backlog=BACKLOG, dualstack_ipv6=both)


def run(
    app: ASGIApp,
    listener: socket.socket,
    message_bytes: int,
    started: Callable[[], None],
    proxies: Sequence[str] = (),
    direct: bool = True,
) -> None:
    """Serve until interrupted. `started` is called once requests are being answered.

    X-Forwarded-For is believed only from `proxies`, as `check_proxies` gives them.
    Unless it is `direct`, every frame goes through ASGI, where `app` can hold it back.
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
        loop="jostle_relay._web.windows:event_loop" if sys.platform == "win32" else "auto",
        http=GuardedHttp,
        ws=DirectWebSocket if direct else GuardedWebSocket,
        ws_per_message_deflate=False,  # more than doubles the CPU, and snapshots barely shrink
        # Room above the limit lets the hub answer a near miss with a refusal that explains it.
        ws_max_size=2 * message_bytes,
        backlog=BACKLOG,
        forwarded_allow_ips=list(proxies),
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=3,
    )
    Server(config).run([listener])
