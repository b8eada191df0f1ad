"""The port that `serve` and `dev` open."""

import errno
import ipaddress
import socket
from typing import Annotated

import typer

from jostle_relay._web import server
from jostle_tools.cli._terminal import fail

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000

Host = Annotated[
    str, typer.Option(envvar="JOSTLE_HOST", help="Use 0.0.0.0 to let other devices join.")
]
Port = Annotated[
    int, typer.Option(envvar="JOSTLE_PORT", min=0, max=65535, help="0 picks a free port.")
]


def listen(host: str, port: int) -> socket.socket:
    try:
        return server.listen(host, port)
    except (OSError, UnicodeError) as error:
        code = getattr(error, "errno", None)
        if code == errno.EADDRINUSE:
            fail(f"Port {port} is in use. Stop what is using it, or add --port 0 for a free one.")
        if code == errno.EACCES:
            fail(f"You may not open port {port}. Choose one above 1023 with --port.")
        fail(f"Cannot listen on {host!r} ({error}). --host takes an address of this machine.")


def on_network(listener: socket.socket) -> bool:
    return not ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def link_to(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
