"""Puts the site and the relay together as one ASGI app."""

import os
import random
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import WebSocketRoute

from jostle_relay import _custom_rules
from jostle_relay._core.hub import Hub
from jostle_relay._core.model.limits import Limits
from jostle_relay._site.games.bundle import GameFile, examples
from jostle_relay._site.games.catalogue import Catalogue
from jostle_relay._site.games.gallery import games_at
from jostle_relay._site.routes import Site
from jostle_relay._storage.choosing import choose_store
from jostle_relay._storage.keeper import Keeper
from jostle_relay._web import gate
from jostle_relay._web.editor import Editor
from jostle_relay._web.headers import SecurityHeaders
from jostle_relay._web.lobby import Lobby
from jostle_relay._web.monitoring import Monitoring
from jostle_relay._web.options import Authenticate, Options, choose_limits
from jostle_relay._web.sockets import Switchboard


def create_app(
    game: str | os.PathLike[str] | None = None,
    *,
    include: Sequence[str] = (),
    rules: _custom_rules.Source = None,
    store: str | os.PathLike[str] | None = None,
    allow_origins: Iterable[str] | None = None,
    authenticate: Authenticate | None = None,
    status_token: str | None = None,
    relay_only: bool = False,
    limits: Mapping[str, float] | None = None,
    editor_key: str | None = None,
) -> Starlette:
    """Return the ASGI app that serves the page, the browser runtime and the rooms.

    `game` is a game's file or a folder of games; without it the app serves the examples. The app
    can be mounted under any prefix. Run it in one process: rooms live in its memory.

    `rules` is a file of custom visibility rules, or a list of them.
    `authenticate(connection, game, room)` is asked about every websocket, and every request for a
    game's files or rooms. It returns whether to let it in. The other arguments mean what the flags
    of `jostle serve` do, and `limits` maps names such as "players_per_room" to numbers. `store`,
    `allow_origins`, `status_token`, `editor_key` and the limits fall back on their `JOSTLE_*`
    variables. Without an `editor_key`, nobody can share a game from the editor.

    Raises `ValueError` if `game` cannot be served, or a setting is wrong.
    """
    if allow_origins is None:
        allow_origins = os.environ.get("JOSTLE_ALLOW_ORIGIN", "")
    origins = [allow_origins] if isinstance(allow_origins, str) else allow_origins
    chosen = choose_limits(limits or {})
    private = [Path(rules)] if isinstance(rules, str | os.PathLike) else []
    games = choose_games([] if game is None else [Path(game)], relay_only, private, include)
    name = f"app {Path(game or '').resolve()}"
    options = Options(
        choose_store(store or os.environ.get("JOSTLE_STORE"), name, chosen.stored_bytes),
        gate.check_origins(origins),
        authenticate,
        os.environ.get("JOSTLE_STATUS_TOKEN", "") if status_token is None else status_token,
        relay_only,
        rules,
        os.environ.get("JOSTLE_EDITOR_KEY", "") if editor_key is None else editor_key,
    )
    return build_app(games, chosen, options)


def choose_games(
    paths: Sequence[Path],
    relay_only: bool,
    private: Sequence[Path] = (),
    include: Sequence[str] = (),
) -> list[GameFile]:
    if paths and relay_only:
        raise ValueError("A relay that serves no page takes no game. Leave one of them out.")
    if paths:
        return games_at(paths, private, [include] if isinstance(include, str) else include)
    return [] if relay_only else examples()


def build_app(
    games: Sequence[GameFile], limits: Limits, options: Options | None = None
) -> Starlette:
    """The first of `games` is the default. Without `options`, nothing is stored."""
    chosen = options or Options()
    catalogue = Catalogue(games)
    if hook := chosen.authenticate:
        chosen = replace(
            chosen, authenticate=lambda who, game, room: hook(who, catalogue.name_of(game), room)
        )
    rules = _custom_rules.load(chosen.rules)
    hub = Hub(limits, random.SystemRandom(), rules, catalogue.ids, chosen.status_token)
    keeper = Keeper(hub, chosen.store)
    board = Switchboard(hub, keeper, chosen, catalogue)
    guard = partial(gate.permitted, options=chosen) if chosen.authenticate else None
    site = Site(games, catalogue, guard)
    editor = Editor(site.runtime, limits, chosen)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        await keeper.sync()
        keeper.start()
        try:
            yield
        finally:
            await keeper.stop()
            await editor.games.close()

    return Starlette(
        routes=[
            WebSocketRoute("/ws/{room:path}", board),
            *Lobby(hub, keeper, chosen, catalogue).routes(),
            *Monitoring(hub, keeper, board, chosen.status_token).routes(),
            *([] if chosen.relay_only else site.routes() + editor.routes()),
        ],
        middleware=[Middleware(SecurityHeaders, origins=chosen.origins)],
        lifespan=lifespan,
    )
