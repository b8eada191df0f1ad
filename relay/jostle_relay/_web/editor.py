"""The routes of the editor: its page, its libraries, and what a new project can start from."""

import base64
import functools
import hashlib
import json
import threading
from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from jostle_relay._core.model.limits import Limits
from jostle_relay._logs import log
from jostle_relay._site import responses
from jostle_relay._site.editor import projects
from jostle_relay._site.editor.libraries import prepare_libraries
from jostle_relay._site.editor.names import names_in
from jostle_relay._site.editor.pins import LIBRARIES
from jostle_relay._site.games.bundle import GameFile, examples
from jostle_relay._site.games.folder import FOREIGN_FOLDERS
from jostle_relay._site.games.media import cover
from jostle_relay._site.games.source import LONGEST_PATH
from jostle_relay._site.kinds import DATA_SUFFIXES, MEDIA_TYPES
from jostle_relay._site.routes import STATIC
from jostle_relay._site.runtime.cache import Runtime, Shelf
from jostle_relay._site.runtime.packing import archive
from jostle_relay._site.runtime.steps import SetupError
from jostle_relay._web.headers import POLICY
from jostle_relay._web.isolated_pages import IsolatedPages
from jostle_relay._web.options import Options
from jostle_relay._web.shared_games import SharedGames

IMPORT_MAP = '<script type="importmap"></script>'


class Editor:
    def __init__(self, runtime: Callable[[], Runtime], limits: Limits, options: Options) -> None:
        self.games = SharedGames(limits, options)
        self._pages = IsolatedPages(self.games, runtime, options)
        self._runtime = runtime
        self._limits = limits
        self._prepared: Shelf | None = None
        self._preparing = threading.Lock()

    def routes(self) -> list[Route]:
        return [
            Route("/edit", self._page),
            Route("/edit/libraries/{digest}/{name}", self._library),
            Route("/edit/names.json", self._names),
            Route("/edit/rules.json", self._rules),
            Route("/edit/packages.zip", _packages),
            Route("/edit/blank.zip", _blank),
            Route("/edit/examples.json", _examples),
            Route("/edit/examples/{game}.zip", _example),
            Route("/edit/examples/{game}/cover", _cover),
            Route("/edit/share", self.games.share, methods=["PUT"]),
            *self._pages.routes(),
        ]

    def _page(self, request: Request) -> Response:
        folder = f"./edit/libraries/{self._libraries().digest}"
        imports = json.dumps({"imports": {e.package: f"{folder}/{e.stem}.js" for e in LIBRARIES}})
        page = (STATIC.root / "editor/index.html").read_text("utf-8")
        page = page.replace(IMPORT_MAP, IMPORT_MAP.replace("><", f">{imports}<"))
        response = responses.changing(request, "index.html", page.encode())
        digest = base64.b64encode(hashlib.sha256(imports.encode()).digest()).decode()
        policy = POLICY.replace("script-src", f"script-src 'sha256-{digest}'")
        policy = policy.replace("style-src", "style-src 'unsafe-inline'")  # CodeMirror's themes
        response.headers["Content-Security-Policy"] = f"{policy}; frame-ancestors 'self'"
        return response

    def _library(self, request: Request) -> Response:
        shelf, name = self._libraries(), request.path_params["name"]
        if shelf.digest != request.path_params["digest"] or name not in shelf.sizes:
            raise HTTPException(404)
        return responses.immutable(request, shelf.folder / name)

    def _names(self, request: Request) -> Response:
        runtime = self._runtime()
        archives = runtime.python.folder / "packages.zip", runtime.library.folder / "jostle.zip"
        return responses.changing(request, "names.json", names_in(*archives))

    def _rules(self, request: Request) -> Response:
        """What a project may hold, so that the page refuses a file as it is added."""
        rules = {
            "main": projects.MAIN,
            "mostFiles": projects.MOST_FILES,
            "namePart": projects.NAME_PART,
            "longestName": LONGEST_PATH,
            "foreignFolders": sorted(FOREIGN_FOLDERS),
            "dataSuffixes": DATA_SUFFIXES,
            "mediaTypes": MEDIA_TYPES,
            "packageWord": projects.PACKAGE_WORD,
            "sharedBytes": self._limits.shared_game_bytes,
        }
        return JSONResponse(rules, headers=responses.UNCACHED)

    def _libraries(self) -> Shelf:
        # On demand, so that a relay whose editor is never opened never fetches them.
        with self._preparing:
            if not (self._prepared and self._prepared.folder.exists()):
                try:
                    self._prepared = prepare_libraries()
                except SetupError as error:
                    log.error("%s", error)
                    text = "The server could not fetch the editor's files. Its log says why."
                    raise HTTPException(503, text) from error
            return self._prepared


def _packages(request: Request) -> Response:
    return responses.changing(request, "packages.zip", archive(projects.packages()))


def _blank(request: Request) -> Response:
    project = projects.Project.of(GameFile.at(STATIC.root / "editor/blank.py"))
    return responses.changing(request, "project.zip", project.pack())


@functools.cache
def _read_example(game: GameFile) -> tuple[dict[str, str], bytes]:
    """Once, as a whole class asks for them at the same moment."""
    bundle = game.bundle()
    listing = {"name": game.name, "title": bundle.title, "about": bundle.about}
    return listing, projects.Project.of(game).pack()


def _examples(request: Request) -> Response:
    return JSONResponse([_read_example(game)[0] for game in examples()], headers=responses.UNCACHED)


def _named(request: Request) -> GameFile:
    for game in examples():
        if game.name == request.path_params["game"]:
            return game
    raise HTTPException(404, "There is no such example.")


def _example(request: Request) -> Response:
    return responses.changing(request, "project.zip", _read_example(_named(request))[1])


def _cover(request: Request) -> Response:
    game = _named(request)
    if not (path := game.folder.file(cover(game) or "")):
        raise HTTPException(404)
    return responses.media(request, path)
