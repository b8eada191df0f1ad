"""The routes that hand a browser the page, the runtime and the games.

Their work is done in threads, so the disk never holds up a room.
"""

import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

import jostle_examples
import jostle_static
from jostle._protocol.codes import normalise_room
from jostle_relay._logs import log
from jostle_relay._site import responses
from jostle_relay._site.games.assets import Assets
from jostle_relay._site.games.bundle import Bundle, GameFile, GameFileError
from jostle_relay._site.games.catalogue import Catalogue
from jostle_relay._site.games.folder import Folder, Stamps
from jostle_relay._site.games.identity import identify
from jostle_relay._site.games.media import cover, first_pictures
from jostle_relay._site.kinds import MEDIA_TYPES, PAGE_TYPES
from jostle_relay._site.runtime import pins
from jostle_relay._site.runtime.cache import Runtime, prepare
from jostle_relay._site.runtime.packing import archive
from jostle_relay._site.runtime.steps import SetupError

STATIC = Folder(Path(jostle_static.__file__).resolve().parent)
EXAMPLES = Path(jostle_examples.__file__).resolve().parent

# Given games and rooms, it returns those that a request may see, or raises if there is none.
Guard = Callable[[Request, Sequence[tuple[str, str]]], Awaitable[list[tuple[str, str]]]]


def describe(
    runtime: Runtime, games: Sequence[tuple[GameFile, Bundle]], prefix: str = ""
) -> dict[str, Any]:
    """The content of site.json. Every URL is relative, so the site works under any path."""
    return {
        "version": 1,
        "relay": None,
        "runtime": {"abi": pins.ABI}
        | {
            role: {"url": f"runtime/{shelf.digest}/", "sizes": shelf.sizes}
            for role, shelf in runtime.shelves.items()
        },
        "default": games[0][0].name if games else None,
        "games": [
            {
                "name": game.name,
                **asdict(identify(game, bundle)),
                "title": bundle.title,
                "about": bundle.about,
                "file": game.file,
                "fingerprint": bundle.fingerprint,
                "bundle": f"{prefix}games/{game.name}/{bundle.fingerprint}.zip",
                "assets": f"{prefix}games/{game.name}/assets/",
                "media": sorted(bundle.media),
                "pictures": first_pictures(game, bundle),
                "cover": cover(game) if len(games) > 1 else None,
            }
            for game, bundle in games
        ],
    }


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except GameFileError as error:
        log.error("%s", error)
        raise HTTPException(503, str(error)) from error


def static_file(request: Request) -> Response:
    name = request.path_params.get("name", "index.html")
    path = STATIC.file(name)
    if not path or path.suffix not in PAGE_TYPES | MEDIA_TYPES:
        raise HTTPException(404)
    return responses.changing(request, name, path.read_bytes())


class Site:
    """A `guard` decides by room, so the addresses of a guarded game's files name the room."""

    def __init__(
        self, games: Sequence[GameFile], catalogue: Catalogue, guard: Guard | None = None
    ) -> None:
        self._catalogue = catalogue
        self._guard = guard
        self._games = {game.name: game for game in games}
        self._assets = {game.name: Assets(game) for game in games}
        self._known: dict[str, tuple[Stamps, Bundle]] = {}
        self._prepared: Runtime | None = None
        self._preparing = threading.Lock()

    def routes(self) -> list[Route]:
        files = {"{fingerprint}.zip": self._bundle, "assets/{name:path}": self._asset}
        return [
            Route("/", static_file),
            Route("/static/{name:path}", static_file),
            Route("/site.json", self._site),
            Route("/runtime/{digest}/{name}", self._runtime_file),
            *(
                Route(prefix + path, self._guarded(endpoint))
                for prefix in ("/games/{game}/", "/in/{room}/games/{game}/")
                for path, endpoint in files.items()
            ),
        ]

    def _guarded(
        self, endpoint: Callable[[Request], Response]
    ) -> Callable[[Request], Awaitable[Response]]:
        async def guarded(request: Request) -> Response:
            if self._guard:
                room = request.path_params.get("room", "")
                await self._guard(request, [(self._game(request).name, room)])
            return await run_in_threadpool(endpoint, request)

        return guarded

    async def _site(self, request: Request) -> Response:
        room = normalise_room(request.query_params.get("room", "")) if self._guard else ""
        keys = [(name, room) for name in self._games]
        keys = await self._guard(request, keys) if self._guard else keys
        prefix = f"in/{quote(room, safe='')}/" if room else ""
        content = await run_in_threadpool(self._describe, [name for name, _ in keys], prefix)
        return JSONResponse(content, headers=responses.UNCACHED)

    def _describe(self, names: Sequence[str], prefix: str) -> dict[str, Any]:
        games = []
        for game in map(self._games.__getitem__, names):
            try:
                bundle = self._recall(game) or self._read(game)
                with _explained():
                    self._catalogue.note(game, bundle)
                games.append((game, bundle))
            except HTTPException:
                # One that cannot be served does not close a gallery.
                if not games and game.name == names[-1]:
                    raise
        site = describe(self.runtime(), games, prefix)
        for entry, (game, _) in zip(site["games"], games, strict=True):
            if game.folder.root == EXAMPLES:
                entry["edit"] = f"edit?example={game.name}"
        return site

    def _runtime_file(self, request: Request) -> Response:
        runtime, name = self.runtime(), request.path_params["name"]
        for shelf in runtime.shelves.values():
            if shelf.digest == request.path_params["digest"] and name in shelf.sizes:
                return responses.immutable(request, shelf.folder / name)
        raise HTTPException(404)

    def _bundle(self, request: Request) -> Response:
        bundle = self._read(self._game(request))
        if bundle.fingerprint != request.path_params["fingerprint"]:
            raise HTTPException(404, "The game has changed. Reload the page.")
        return responses.changing(request, "game.zip", archive(bundle.files))

    def _asset(self, request: Request) -> Response:
        game, name = self._game(request), request.path_params["name"]
        if len(self._games) > 1 and name == cover(game):
            path = game.folder.file(name)
        else:
            with _explained():
                path = self._assets[game.name].find(name)
        if not path:
            raise HTTPException(404)
        return responses.media(request, path)

    def _game(self, request: Request) -> GameFile:
        if game := self._games.get(request.path_params["game"]):
            return game
        raise HTTPException(404)

    def _read(self, game: GameFile) -> Bundle:
        known = self._known.pop(game.name, None)
        before = game.folder.stamps(known[0] if known else ())
        with _explained():
            bundle = game.bundle()
        if len(self._games) > 1:
            # Stamps from before the reading, where there are any, so that no save slips between.
            self._known[game.name] = game.folder.stamps([".", *bundle.sources]) | before, bundle
        return bundle

    def _recall(self, game: GameFile) -> Bundle | None:
        """A gallery is not read whole for each visit. A game is, whenever a tab downloads it."""
        stamps, bundle = self._known.get(game.name, ({}, None))
        return bundle if stamps == game.folder.stamps(stamps) else None

    def runtime(self) -> Runtime:
        # Prepared on demand, because an app that is mounted in another gets no start-up event,
        # and because a cache can be cleared at any time.
        with self._preparing:
            runtime = self._prepared
            if not (runtime and runtime.python.folder.exists() and runtime.library.folder.exists()):
                try:
                    runtime = self._prepared = prepare()
                except SetupError as error:
                    log.error("%s", error)
                    message = "The server could not set up Python for browsers. Its log says why."
                    raise HTTPException(503, message) from error
            return runtime
