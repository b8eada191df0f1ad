"""Puts the site and the relay together as one ASGI app."""

import os
import random
from collections.abc import Sequence
from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, WebSocketRoute

from jostle_relay._core.hub import Hub
from jostle_relay._core.limits import Limits
from jostle_relay._games.bundle import GameFile, examples
from jostle_relay._web.site import Site
from jostle_relay._web.sockets import Switchboard

UNCACHED = {"Cache-Control": "no-store"}


def create_app(game: str | os.PathLike[str] | None = None) -> Starlette:
    """Return the ASGI app that serves the page, the browser runtime and the rooms.

    `game` is the path of a game's file; without it the app serves the examples. The app can be
    mounted under any prefix. Rooms live in its memory, so run it in one process.

    Raises `ValueError` if `game` is not a Python file that can be served.
    """
    return build_app(examples() if game is None else [GameFile.at(Path(game))], Limits())


def build_app(games: Sequence[GameFile], limits: Limits) -> Starlette:
    """The first of `games` is the default."""
    default = games[0].name if games else ""
    hub = Hub(limits, random.SystemRandom())

    async def rooms(request: Request) -> Response:
        # Async, so that the hub is only ever touched from the event loop.
        listed = hub.public_rooms(request.query_params.get("game") or default)
        return JSONResponse(listed, headers=UNCACHED)

    return Starlette(
        routes=[
            WebSocketRoute("/ws/{room:path}", Switchboard(hub, default)),
            Route("/healthz", _health),
            Route("/rooms", rooms),
            *Site(games).routes(),
        ]
    )


async def _health(request: Request) -> Response:
    return JSONResponse({"status": "ok"}, headers=UNCACHED)
