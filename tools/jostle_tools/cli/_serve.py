"""`jostle serve`."""

import contextlib
import inspect
import runpy
import threading
import traceback
from enum import StrEnum
from functools import partial
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import typer
from filelock import FileLock, Timeout

from jostle_relay import _logs
from jostle_relay._core.model.limits import SETTABLE
from jostle_relay._site.games.bundle import GameFile, GameFileError
from jostle_relay._site.games.media import cover
from jostle_relay._storage.choosing import choose_store
from jostle_relay._storage.secret import lasting_secret
from jostle_relay._storage.sqlite import SqliteStore
from jostle_relay._web import gate, server
from jostle_relay._web.app import build_app, choose_games
from jostle_relay._web.hosts import KnownHosts, check_hosts
from jostle_relay._web.options import Authenticate, Options, choose_limits, variable
from jostle_relay._web.visitors import LOCAL_PROXIES, check_proxies
from jostle_tools.cli._files import Include, handed_out
from jostle_tools.cli._links import advice, editor_link, editor_links, first_editor_key, first_room
from jostle_tools.cli._listening import (
    DEFAULT_HOST,
    DEFAULT_PORT,
    Host,
    Port,
    link_to,
    listen,
    on_network,
)
from jostle_tools.cli._qr import qr_code
from jostle_tools.cli._terminal import fail, prepare_runtime, reviewed, warn
from jostle_tools.errors import ToolError
from jostle_tools.tunnel import Tunnel

Games = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[GAME]...",
        help="Your game's file. Several, or a folder of them, make a gallery. "
        "Leave it out to play the examples.",
    ),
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
    game: Games = None,
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    share: Annotated[
        bool,
        typer.Option("--share", help="Also print a link for the internet. It needs cloudflared."),
    ] = False,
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
    allow_host: Annotated[
        list[str] | None, _hosting("allow_host", "A public name that leads here.", "NAME")
    ] = None,
    auth: Annotated[
        Path | None,
        _hosting("auth", "A Python file with authenticate(connection, game, room).", "FILE"),
    ] = None,
    status_token: Annotated[
        str, _hosting("status_token", "The password for /status and for bots --referee.")
    ] = "",
    editor_key: Annotated[
        str, _hosting("editor_key", "Lets the editor share games, in place of the usual key.")
    ] = "",
    trusted_proxies: Annotated[
        str, _hosting("trusted_proxies", "Whose X-Forwarded-For to believe.", "ADDRESSES")
    ] = LOCAL_PROXIES,
    log_level: Annotated[
        LogLevel, _hosting("log_level", "info adds a line as each player comes and goes.")
    ] = LogLevel.warning,
    log_format: Annotated[
        LogFormat, _hosting("log_format", "For standard error.")
    ] = LogFormat.text,
    **chosen_limits: float,
) -> None:
    """Serve games and relay their rooms, on one port."""
    _logs.configure(log_level, log_format == LogFormat.json)
    with contextlib.ExitStack() as stack:
        try:
            limits = choose_limits(chosen_limits)
            private = [path for path in (rules, auth) if path]
            games = choose_games(game or (), relay_only, private, include or ())
            subject, files = _subject(games, bool(game))
            origins = gate.check_origins(allow_origin or ())
            names = check_hosts(allow_host or ())
            proxies = check_proxies(trusted_proxies)
            tunnel = Tunnel() if share else None
            hook = _load_hook(auth) if auth else None
            # The port comes first, so that a clash is reported before a long download.
            listener = stack.enter_context(listen(host, port))
            kept = choose_store(store, f"port {listener.getsockname()[1]}", limits.stored_bytes)
            secret = b"" if relay_only else lasting_secret(kept)
            key = "" if relay_only else editor_key or first_editor_key(secret)
            options = Options(kept, origins, hook, status_token, relay_only, rules, key)
            app = build_app(games, limits, options)
        except (ValueError, ToolError) as error:
            fail(str(error))
        if store and isinstance(kept, SqliteStore):
            stack.callback(_alone_with(kept.path).release)
        query = "" if relay_only else f"?room={first_room(secret, game or ())}"
        lines = [f"Jostle is serving {subject} at {link_to(listener)}{query}", *files]
        for_people = log_format == LogFormat.text and not relay_only
        lines += advice(listener, query, share) if for_people else []
        # A key that the operator has chosen stays out of the logs.
        key = "YOUR-KEY" if key and editor_key else key
        lines += editor_links(listener, key) if key else []
        if not relay_only:
            prepare_runtime()
        elif gate.open_to_all(options):
            lines.append("Pages on any site may use it. --allow-origin URL narrows that.")
        hosts = KnownHosts(app, names, on_network(listener))
        if tunnel:
            stack.callback(tunnel.close)
            proxies += check_proxies(urlsplit(link_to(listener)).hostname or "")

        def started() -> None:
            typer.echo("\n".join(lines))
            threading.Thread(target=_read_ahead, args=[games], daemon=True).start()
            if tunnel:
                named = partial(_announce_tunnel, hosts, query, key, for_people)
                tunnel.open(link_to(listener).rstrip("/"), named, warn)

        with contextlib.suppress(KeyboardInterrupt):
            server.run(hosts, listener, limits.message_bytes, started, proxies)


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


def _subject(games: list[GameFile], named: bool) -> tuple[str, list[str]]:
    """What is served, in a few words, and the lines that list its files."""
    if not named:
        return "the examples" if games else "rooms", []
    if len(games) == 1:
        bundle = reviewed(games[0])
        return bundle.title, [handed_out(bundle)]
    lines = []
    for game in games:
        try:
            lines.append(f"{game.name}: {handed_out(reviewed(game), cover(game))}")
        except GameFileError as error:
            warn(f"{game.name} is left out until this is mended: {error}")
    return f"{len(lines)} games", lines


def _read_ahead(games: list[GameFile]) -> None:
    """Parsing a gallery takes a second or more, for which the first visitor would wait."""
    for game in games:
        with contextlib.suppress(GameFileError):
            game.bundle()


def _announce_tunnel(hosts: KnownHosts, query: str, key: str, with_code: bool, name: str) -> None:
    hosts.names.append(name)
    link = f"https://{name}/{query}"
    lines = [
        f"On the internet: {link}",
        *([f"The editor there: {editor_link(f'https://{name}/', key)}"] if key else []),
        "It may take some seconds to answer, and ends with Ctrl+C.",
    ]
    typer.echo("\n".join(lines + (qr_code(link) if with_code else [])))
