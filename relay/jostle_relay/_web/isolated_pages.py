"""The game's page as it is served for a stranger's code: a shared game, or a draft in the editor.

Each is a site of its own, under its own path. It has the usual files, but for the few that say
where the game comes from and which worker runs it. So an ordinary game loads nothing of this.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from jostle_relay._site import responses
from jostle_relay._site.editor.projects import MAIN, Project
from jostle_relay._site.kinds import MEDIA_TYPES, PICTURE_SUFFIXES
from jostle_relay._site.routes import describe, static_file
from jostle_relay._site.runtime.cache import Runtime
from jostle_relay._storage.games.store import SharedGame
from jostle_relay._web import gate
from jostle_relay._web.options import Options
from jostle_relay._web.shared_games import SharedGames, room_game

# Both kinds of site lie two folders below the relay's own.
ROOT = "../../"
SHARED_MODULES = {"head-start.js": "editor/isolation/shared-start.js"}
DRAFT_MODULES = {"head-start.js": "editor/player/start.js", "dev-line.js": "editor/player/line.js"}

SANDBOX = "editor/isolation/sandbox.html"
# The worker inherits this. It names no address, so there is none that the worker can reach.
SANDBOX_POLICY = (
    "sandbox allow-scripts; default-src 'none'; worker-src data:; "
    "script-src 'unsafe-inline' 'unsafe-eval' 'wasm-unsafe-eval' data:"
)


class IsolatedPages:
    def __init__(
        self, games: SharedGames, runtime: Callable[[], Runtime], options: Options
    ) -> None:
        self._games = games
        self._runtime = runtime
        self._options = options

    def routes(self) -> list[Route]:
        return [
            *_page_routes("/edit/player", DRAFT_MODULES),
            Route("/edit/player/site.json", lambda request: _answer(self._empty_site())),
            *_page_routes("/play/{id}", SHARED_MODULES),
            Route("/play/{id}/site.json", self._site),
            Route("/play/{id}/project.zip", self._project),
            Route("/play/{id}/{fingerprint}.zip", self._bundle),
        ]

    def _empty_site(self) -> dict[str, Any]:
        site = describe(self._runtime(), [])
        for shelf in site["runtime"].values():
            if isinstance(shelf, dict):
                shelf["url"] = ROOT + shelf["url"]
        return site | {"relay": ROOT}

    async def _open(self, request: Request) -> tuple[SharedGame, Project]:
        id, room = request.path_params["id"], request.query_params.get("room", "")
        await gate.permitted(request, [(room_game(id), room)], self._options)
        return await self._games.open(id)

    async def _site(self, request: Request) -> Response:
        game, project = await self._open(request)
        id, fingerprint = room_game(game.id), game.digest[:16]
        room = request.query_params.get("room", "") if self._options.authenticate else ""
        entry = {
            "name": id,
            "id": id,
            "former": [],
            "title": game.title,
            "file": MAIN,
            "fingerprint": fingerprint,
            "bundle": f"{fingerprint}.zip",
            "pictures": [name for name in project.files if name.lower().endswith(PICTURE_SUFFIXES)],
            "edit": f"{ROOT}edit?{urlencode({'copy': game.id} | ({'room': room} if room else {}))}",
        }
        site = await run_in_threadpool(self._empty_site)
        return _answer(site | {"default": id, "games": [entry], "mediaTypes": MEDIA_TYPES})

    async def _project(self, request: Request) -> Response:
        _, project = await self._open(request)
        return await run_in_threadpool(_zip, request, project.pack)

    async def _bundle(self, request: Request) -> Response:
        game, project = await self._open(request)
        if game.digest[:16] != request.path_params["fingerprint"]:
            raise HTTPException(404, "The game has changed. Reload the page.")
        return await run_in_threadpool(_zip, request, project.bundle)


def _page_routes(prefix: str, modules: Mapping[str, str]) -> list[Route]:
    def serve(request: Request) -> Response:
        name = request.path_params.get("name", "index.html")
        if name in modules:
            text = f"export * from {json.dumps('./' + modules[name])};\n"
            return responses.changing(request, name, text.encode())
        response = static_file(request)
        if name == SANDBOX:
            response.headers["Content-Security-Policy"] = SANDBOX_POLICY
        return response

    return [Route(f"{prefix}/", serve), Route(f"{prefix}/static/{{name:path}}", serve)]


def _answer(site: dict[str, Any]) -> Response:
    return JSONResponse(site, headers=responses.UNCACHED)


def _zip(request: Request, pack: Callable[[], bytes]) -> Response:
    """The only form in which an author's files are served.

    It is not compressed, as any visitor could keep the relay at that work.
    """
    response = responses.changing(request, "game.zip", pack(), compressed=False)
    response.headers["Content-Disposition"] = "attachment"
    return response
