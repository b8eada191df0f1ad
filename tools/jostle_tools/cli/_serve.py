"""`jostle serve`."""

import contextlib
import inspect
import ipaddress
import runpy
import socket
import traceback
from enum import StrEnum
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer
from filelock import FileLock, Timeout

from jostle_relay import _logs
from jostle_relay._core.model.limits import SETTABLE
from jostle_relay._storage.choosing import choose_store
from jostle_relay._storage.sqlite import SqliteStore
from jostle_relay._web import gate, server
from jostle_relay._web.app import build_app, choose_games
from jostle_relay._web.options import Authenticate, Options, choose_limits, variable
from jostle_tools.cli._files import Include, handed_out
from jostle_tools.cli._listening import DEFAULT_HOST, DEFAULT_PORT, Host, Port, link_to, listen
from jostle_tools.cli._qr import qr_code
from jostle_tools.cli._terminal import fail, prepare_runtime, reviewed

# A bare address makes a fresh room in each tab, so every printed link names this one.
FIRST_ROOM = "?room=home"

Game = Annotated[
    Path | None,
    typer.Argument(metavar="GAME", help="Your game's file. Leave it out to play the examples."),
]


def _hosting(name: str, meaning: str, metavar: str | None = None, **more: Any) -> Any:
    flag = f"--{name.replace('_', '-')}"
    more = {"rich_help_panel": "Hosting"} | more
    return typer.Option(flag, envvar=variable(name), help=meaning, metavar=metavar, **more)


class LogLevel(StrEnum):
    info = "info"
    warning = "warning"
    error = "error"


class LogFormat(StrEnum):
    text = "text"
    json = "json"


def serve(
    game: Game = None,
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    include: Include = None,
    rules: Annotated[
        Path | None,
        _hosting(
            "rules", "A Python file of custom visibility rules.", "FILE", rich_help_panel=None
        ),
    ] = None,
    store: Annotated[
        str | None, _hosting("store", "Where rooms are kept: FILE.sqlite3, redis://... or none.")
    ] = None,
    relay_only: Annotated[bool, _hosting("relay_only", "Serve rooms, and no page.")] = False,
    allow_origin: Annotated[
        list[str] | None, _hosting("allow_origin", "Another site whose pages may join.", "URL")
    ] = None,
    auth: Annotated[
        Path | None,
        _hosting("auth", "A Python file with authenticate(connection, game, room).", "FILE"),
    ] = None,
    status_token: Annotated[
        str, _hosting("status_token", "The password for /status and for bots --referee.")
    ] = "",
    trusted_proxies: Annotated[
        str, _hosting("trusted_proxies", "Whose X-Forwarded-For to believe.", "ADDRESSES")
    ] = server.LOCAL_PROXIES,
    log_level: Annotated[
        LogLevel, _hosting("log_level", "info adds a line as each player comes and goes.")
    ] = LogLevel.warning,
    log_format: Annotated[
        LogFormat, _hosting("log_format", "For standard error.")
    ] = LogFormat.text,
    **chosen_limits: float,
) -> None:
    """Serve a game and relay its rooms, on one port."""
    _logs.configure(log_level, log_format == LogFormat.json)
    with contextlib.ExitStack() as stack:
        try:
            limits = choose_limits(chosen_limits)
            private = [path for path in (rules, auth) if path]
            games = choose_games(game, relay_only, private, include or ())
            bundles = [reviewed(games[0])] if game else []
            subject = bundles[0].title if game else "rooms" if relay_only else "the examples"
            origins = gate.check_origins(allow_origin or ())
            _check_proxies(trusted_proxies)
            hook = _load_hook(auth) if auth else None
            # The port comes first, so that a clash is reported before a long download.
            listener = stack.enter_context(listen(host, port))
            kept = choose_store(store, f"port {listener.getsockname()[1]}", limits.stored_bytes)
            options = Options(kept, origins, hook, status_token, relay_only, rules)
            app = build_app(games, limits, options)
        except ValueError as error:
            fail(str(error))
        if store and isinstance(kept, SqliteStore):
            stack.callback(_alone_with(kept.path).release)
        link = link_to(listener) + ("" if relay_only else FIRST_ROOM)
        lines = [f"Jostle is serving {subject} at {link}"]
        lines += [handed_out(*bundles)] if bundles else []
        if not relay_only:
            prepare_runtime()
            lines += _advice(listener) if log_format == LogFormat.text else []
        elif gate.open_to_all(options):
            lines.append("Pages on any site may use it. --allow-origin URL narrows that.")
        with contextlib.suppress(KeyboardInterrupt):
            server.run(
                app,
                listener,
                limits.message_bytes,
                started=lambda: typer.echo("\n".join(lines)),
                proxies=trusted_proxies,
            )


def _add_limit_flags(command: Any) -> None:
    """Typer reads a signature, so each limit is added to it in place of `**chosen_limits`."""
    *parameters, rest = inspect.signature(command).parameters.values()
    del command.__annotations__[rest.name]
    for name, limit in SETTABLE.items():
        option = _hosting(name, limit.metadata["meaning"], "N", rich_help_panel="Limits")
        kind = command.__annotations__[name] = Annotated[limit.type, option]
        parameters.append(
            Parameter(name, Parameter.KEYWORD_ONLY, default=limit.default, annotation=kind)
        )
    command.__signature__ = inspect.Signature(parameters)


_add_limit_flags(serve)


def _check_proxies(proxies: str) -> None:
    for entry in proxies.replace(",", " ").split():
        try:
            ipaddress.ip_network("0.0.0.0/0" if entry == "*" else entry)
        except ValueError:
            fail(f"--trusted-proxies takes addresses or networks like 10.0.0.0/8, not {entry!r}.")


def _load_hook(path: Path) -> Authenticate:
    if not path.is_file():
        fail(f"There is no file {path}.")
    try:
        hook: Authenticate | None = runpy.run_path(str(path)).get("authenticate")
    except Exception:
        fail(f"{path} failed to load:\n{traceback.format_exc()}")
    if not callable(hook):
        fail(f"{path} must define authenticate(connection, game, room).")
    return hook


def _alone_with(path: Path) -> FileLock:
    lock = FileLock(f"{path}.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        fail(f"Another relay is using {path}. Relays can only share a Redis store.")
    except OSError as error:
        fail(f"Cannot keep rooms in {path}: {error.strerror}.")
    return lock


def _advice(listener: socket.socket) -> list[str]:
    host, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(host)
    lines = ["Open the link in two tabs to play together. Ctrl+C stops the server."]
    if address.is_loopback:
        lines.append("To let other devices on your network join, add --host 0.0.0.0")
        return lines
    links = [link_to(listener) + FIRST_ROOM]
    if address.is_unspecified:
        links = [f"http://{other}:{port}/{FIRST_ROOM}" for other in _network_addresses()]
        lines += [f"From other devices: {link}" for link in links]
    return lines + (qr_code(links[0]) if links else [])


def _network_addresses() -> list[str]:
    import ifaddr

    found = (entry.ip for adapter in ifaddr.get_adapters() for entry in adapter.ips)
    addresses = (ipaddress.ip_address(text) for text in found if isinstance(text, str))
    return [str(each) for each in addresses if not (each.is_loopback or each.is_link_local)]
