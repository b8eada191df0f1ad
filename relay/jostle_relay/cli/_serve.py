"""`jostle serve`."""

import contextlib
import errno
import ipaddress
import logging
import socket
from pathlib import Path
from typing import Annotated

import typer

from jostle_relay._core.limits import Limits
from jostle_relay._games.bundle import GameFile, GameFileError, examples
from jostle_relay._web import server
from jostle_relay._web.app import build_app
from jostle_relay.cli._terminal import fail, prepare_runtime

Game = Annotated[
    Path | None,
    typer.Argument(metavar="GAME", help="Your game's file. Leave it out to play the examples."),
]
Host = Annotated[
    str, typer.Option(envvar="JOSTLE_HOST", help="Use 0.0.0.0 to let other devices join.")
]
Port = Annotated[
    int, typer.Option(envvar="JOSTLE_PORT", min=0, max=65535, help="0 picks a free port.")
]


def serve(game: Game = None, host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve a game and relay its rooms, on one port."""
    logging.basicConfig(format="%(levelname)s: %(message)s")
    try:
        games = examples() if game is None else [GameFile.at(game)]
        subject = "the examples" if game is None else games[0].bundle().title
    except GameFileError as error:
        fail(str(error))

    limits = Limits()
    # The port comes first, so that a clash is reported before a long download and not after.
    with _listen(host, port) as listener:
        prepare_runtime()
        lines = [f"Jostle is serving {subject} at {_link(listener)}", *_advice(listener)]
        with contextlib.suppress(KeyboardInterrupt):
            server.run(
                build_app(games, limits),
                listener,
                limits.message_bytes,
                started=lambda: typer.echo("\n".join(lines)),
            )


def _listen(host: str, port: int) -> socket.socket:
    try:
        return server.listen(host, port)
    except (OSError, UnicodeError) as error:
        code = getattr(error, "errno", None)
        if code == errno.EADDRINUSE:
            fail(f"Port {port} is in use. Stop what is using it, or add --port 0 for a free one.")
        if code == errno.EACCES:
            fail(f"You may not open port {port}. Choose one above 1023 with --port.")
        fail(f"Cannot listen on {host!r} ({error}). --host takes an address of this machine.")


def _link(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def _advice(listener: socket.socket) -> list[str]:
    host, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(host)
    lines = ["Open the link in two tabs to play together. Ctrl+C stops the server."]
    if address.is_loopback:
        lines.append("To let other devices on your network join, add --host 0.0.0.0")
    elif address.is_unspecified:
        lines += [f"From other devices: http://{other}:{port}/" for other in _network_addresses()]
    return lines


def _network_addresses() -> list[str]:
    import ifaddr

    found = (entry.ip for adapter in ifaddr.get_adapters() for entry in adapter.ips)
    addresses = (ipaddress.ip_address(text) for text in found if isinstance(text, str))
    return [str(each) for each in addresses if not (each.is_loopback or each.is_link_local)]
