"""`jostle dev`."""

import contextlib
import os
import socket
from pathlib import Path
from typing import Annotated

import typer
from starlette.applications import Starlette

from jostle_relay import _logs
from jostle_relay._core.model.custom_rules import RulesError
from jostle_relay._core.model.limits import Limits
from jostle_relay._site.games.bundle import GameFile, GameFileError
from jostle_relay._web import server
from jostle_relay._web.app import build_app
from jostle_relay._web.hosts import KnownHosts
from jostle_relay._web.options import Options
from jostle_tools.cli._files import Include, handed_out
from jostle_tools.cli._listening import (
    DEFAULT_HOST,
    DEFAULT_PORT,
    Host,
    Port,
    link_to,
    listen,
    on_network,
)
from jostle_tools.cli._terminal import explained, fail, prepare_runtime, printable, reviewed
from jostle_tools.dev.delay import Lag
from jostle_tools.dev.server import (
    MOST_JITTER_MS,
    MOST_KILOBITS_PER_SECOND,
    MOST_LAG_MS,
    MOST_LOSS_PERCENT,
    ROOM,
    DevServer,
)
from jostle_tools.dev.watching import Watcher


def dev(
    game: Annotated[Path, typer.Argument(metavar="GAME", help="Your game's file.")] = Path(),
    players: Annotated[int, typer.Option(min=1, max=8, help="How many share the page.")] = 2,
    lag: Annotated[
        int, typer.Option(min=0, max=MOST_LAG_MS, help="Each one's round trip to the relay, in ms.")
    ] = 0,
    jitter: Annotated[
        int, typer.Option(min=0, max=MOST_JITTER_MS, help="Up to this many ms more, each way.")
    ] = 0,
    loss: Annotated[
        float, typer.Option(min=0, max=MOST_LOSS_PERCENT, help="Packets lost each way, in percent.")
    ] = 0,
    speed: Annotated[
        int,
        typer.Option(
            min=0, max=MOST_KILOBITS_PER_SECOND, help="Each line's kbit/s, each way. 0 is no limit."
        ),
    ] = 0,
    rules: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A Python file of custom visibility rules.")
    ] = None,
    include: Include = None,
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    share: Annotated[bool, typer.Option("--share", hidden=True)] = False,
) -> None:
    """Show several players on one page, and reload them when the game is saved."""
    if share:
        fail("`jostle dev` lets its visitors write to your terminal. Use `jostle serve --share`.")
    _logs.configure("warning", as_json=False)
    private = [rules.resolve()] if rules else []
    with explained():
        file = GameFile.at(game, private, include or ())
    limits = Limits()
    files = ""

    def new_version() -> Starlette:
        nonlocal files
        with contextlib.suppress(GameFileError):  # the page shows that
            before, files = files, handed_out(reviewed(file))
            if before and files != before:
                typer.echo(files)
        token = os.environ.get("JOSTLE_STATUS_TOKEN", "")
        return build_app([file], limits, Options(status_token=token, rules=rules))

    try:
        app = DevServer(
            new_version,
            Watcher(file, private),
            players,
            Lag(lag, jitter, loss, speed),
            _say,
        )
    except RulesError as error:
        fail(str(error))
    with listen(host, port) as listener:
        prepare_runtime()
        link = link_to(listener)
        greeting = (
            f"Jostle is showing {file.file} at {link}\n"
            f"More tabs and bots can join at {link}?room={ROOM}\n"
            f"{files}\n"
            "Save to reload. What the game prints appears here. Ctrl+C stops the server."
        )
        names = [socket.gethostname().lower(), "*.local"] if on_network(listener) else []
        guarded = KnownHosts(app, names, on_network(listener), private=True)
        with contextlib.suppress(KeyboardInterrupt):
            server.run(
                guarded, listener, limits.message_bytes, lambda: typer.echo(greeting), direct=False
            )


def _say(who: str, text: str, error: bool) -> None:
    who = printable(" ".join(who.split())[:32])
    label = typer.style(f"[{who}] ", "red" if error else "cyan") if who else ""
    typer.echo("\n".join(label + line for line in printable(text.rstrip("\n")).split("\n")))
