"""The routes by which a page finds people, before it has loaded a game.

They are async, so that the hub is only ever touched from the event loop.
"""

import time

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from jostle._protocol.codes import normalise_room
from jostle_relay._core import directory
from jostle_relay._core.hub import Hub, Key
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._site.responses import UNCACHED
from jostle_relay._storage.keeper import Keeper, UnavailableError
from jostle_relay._web import gate
from jostle_relay._web.options import Options
from jostle_relay._web.visitors import address_of


class Lobby:
    def __init__(self, hub: Hub, keeper: Keeper, options: Options, default_game: str) -> None:
        self._hub = hub
        self._keeper = keeper
        self._options = options
        self._default_game = default_game

    def routes(self) -> list[Route]:
        return [Route("/rooms", self._list), Route("/rooms/{room:path}", self._find)]

    async def _list(self, request: Request) -> Response:
        hub, keeper = self._hub, self._keeper
        keeper.start()
        game = request.query_params.get("game") or self._default_game
        related = "related" in request.query_params
        games = hub.related(game) if related else [game]
        listed = directory.fullest([*keeper.elsewhere, *hub.listings()], games)
        keys = await gate.permitted(request, [(game, ""), *(e[:2] for e in listed)], self._options)
        fields = ("game", "room", "players", "seats")
        rows = [list(zip(fields, each, strict=True)) for each in listed if each[:2] in keys]
        return self._answer(request, [dict(row if related else row[1:]) for row in rows])

    async def _find(self, request: Request) -> Response:
        game = request.query_params.get("game") or self._default_game
        room = normalise_room(request.path_params["room"])
        if not room or len(self._hub.related(game)) == 1:
            return self._answer(request, {"game": None})
        address = address_of(request)
        try:
            # Counted as an attempt to join, or it would be a quicker way to guess codes.
            self._hub.doorway.enter(address, time.monotonic())
            self._hub.doorway.leave(address)
            related = [(each, room) for each in self._hub.related(game)]
            keys = await gate.permitted(request, related, self._options)
            found = await self._game_at((game, room), address)
            return self._answer(request, {"game": found if (found, room) in keys else None})
        except RefusalError as error:
            raise HTTPException(429, error.refused.message) from None
        except UnavailableError:
            # As for a websocket, this makes a proxy ask its next relay.
            raise HTTPException(503, "This relay cannot host the room now.") from None

    async def _game_at(self, key: Key, address: str) -> str | None:
        try:
            await self._keeper.enter(key, address)
            group = self._hub.group_at(key)
            return directory.game_of(group) if group else None
        finally:
            self._keeper.leave(key)
            self._keeper.wake()

    def _answer(self, request: Request, content: object) -> Response:
        headers = UNCACHED | {"Vary": "Origin"}
        if "origin" in request.headers and gate.origin_allowed(request, self._options):
            headers["Access-Control-Allow-Origin"] = request.headers["origin"]
            headers["Access-Control-Allow-Credentials"] = "true"  # the hook may read a cookie
        return JSONResponse(content, headers=headers)
