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
from jostle_relay._core.hub import Hub
from jostle_relay._core.model.errors import RefusalError
from jostle_relay._site.games.catalogue import Catalogue
from jostle_relay._site.responses import UNCACHED
from jostle_relay._storage.keeper import Keeper, UnavailableError
from jostle_relay._web import gate
from jostle_relay._web.options import Options
from jostle_relay._web.visitors import address_of


class Lobby:
    def __init__(self, hub: Hub, keeper: Keeper, options: Options, catalogue: Catalogue) -> None:
        self._hub = hub
        self._keeper = keeper
        self._options = options
        self._catalogue = catalogue

    def routes(self) -> list[Route]:
        return [Route("/rooms", self._list), Route("/rooms/{room:path}", self._find)]

    async def _list(self, request: Request) -> Response:
        hub, keeper = self._hub, self._keeper
        keeper.start()
        game = self._catalogue.find(request.query_params.get("game", "")).id
        related = "related" in request.query_params
        games = hub.related(game) if related else [game]
        listed = directory.fullest([*keeper.elsewhere, *hub.listings()], games)
        keys = await gate.permitted(request, [(game, ""), *(e[:2] for e in listed)], self._options)
        fields = ("game", "room", "players", "seats")
        named = [(self._catalogue.name_of(e[0]), *e[1:]) for e in listed if e[:2] in keys]
        rows = [list(zip(fields, each, strict=True)) for each in named]
        return self._answer(request, [dict(row if related else row[1:]) for row in rows])

    async def _find(self, request: Request) -> Response:
        query = request.query_params
        game = self._catalogue.find(query.get("game", ""), query.getlist("was"))
        if not (room := normalise_room(request.path_params["room"])):
            return self._answer(request, {"game": None, "exists": False})
        address = address_of(request)
        try:
            # Counted as an attempt to join, or it would be a quicker way to guess codes.
            self._hub.doorway.enter(address, time.monotonic())
            self._hub.doorway.leave(address)
            related = [(each, room) for each in (*self._hub.related(game.id), *game.former)]
            keys = await gate.permitted(request, related, self._options)
            await self._keeper.fetch(keys, address)
            group = self._hub.group_at((game.id, room))
            found = group and directory.game_of(group)
            name = self._catalogue.name_of(found) if found and (found, room) in keys else None
            exists = any(key in self._hub.rooms for key in keys)
            return self._answer(request, {"game": name, "exists": exists})
        except RefusalError as error:
            raise HTTPException(429, error.refused.message) from None
        except UnavailableError:
            # As for a websocket, this makes a proxy ask its next relay.
            raise HTTPException(503, "This relay cannot host the room now.") from None

    def _answer(self, request: Request, content: object) -> Response:
        headers = UNCACHED | {"Vary": "Origin"}
        if "origin" in request.headers and gate.origin_allowed(request, self._options):
            headers["Access-Control-Allow-Origin"] = request.headers["origin"]
            headers["Access-Control-Allow-Credentials"] = "true"  # the hook may read a cookie
        return JSONResponse(content, headers=headers)
