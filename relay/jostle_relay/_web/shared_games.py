"""The library of shared games: who may add to it, how much, and reading from it.

A game's id is a hash of a secret that only its author's browser has. So nobody else can write to
that id, and the relay keeps nothing about authors.
"""

import asyncio
import base64
import functools
import hashlib
import hmac
import logging
import re
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from jostle._protocol.codes import clean_line
from jostle_relay._core.model.limits import MIB, Limits
from jostle_relay._logs import note
from jostle_relay._site.editor.projects import Project, ProjectError
from jostle_relay._storage.games.choosing import games_in
from jostle_relay._storage.games.store import SharedGame
from jostle_relay._storage.store import StoreError
from jostle_relay._web import gate
from jostle_relay._web.options import Options
from jostle_relay._web.visitors import address_of

T = TypeVar("T")

LONGEST_TITLE = 80
# Raising it reads the store less often while many games are played, and takes more memory.
_PROJECTS_IN_MEMORY = 16
_AUTHOR = re.compile(r"[0-9a-f]{32,64}")
_ID = re.compile(r"[a-z2-7]{16}")


def room_game(id: str) -> str:
    """What rooms, saves and the operator's hook know a shared game as."""
    return f"shared:{id}"


class SharedGames:
    def __init__(self, limits: Limits, options: Options) -> None:
        self._limits = limits
        self._options = options
        self._store = games_in(options.store)
        self._thread = ThreadPoolExecutor(1, "jostle-games")
        self._read = functools.lru_cache(_PROJECTS_IN_MEMORY)(self._read_afresh)
        self._shares: Counter[str] = Counter()
        self._minute_began = 0.0

    async def open(self, id: str) -> tuple[SharedGame, Project]:
        """The store is asked each time, as another relay or the operator may have changed it."""
        game = await self._ask(self._store.find, id) if _ID.fullmatch(id) else None
        if game and (project := await self._ask(self._read, id, game.digest)):
            return game, project
        raise HTTPException(404, "There is no such game here. Check the link, or ask its author.")

    async def share(self, request: Request) -> Response:
        self._check_key(request)
        author = request.headers.get("jostle-author", "")
        if not _AUTHOR.fullmatch(author):
            raise HTTPException(400, "The request names no author.")
        id = base64.b32encode(hashlib.sha256(author.encode()).digest()[:10]).decode().lower()
        await gate.permitted(request, [(room_game(id), "")], self._options)
        self._count(address := address_of(request))
        content = await self._receive(request)
        try:
            await run_in_threadpool(Project.read, content)
        except ProjectError as error:
            raise HTTPException(400, str(error)) from None
        title = clean_line(request.query_params.get("title", ""), LONGEST_TITLE) or "Untitled"
        game = SharedGame(id, title, len(content), time.time(), hashlib.sha256(content).hexdigest())
        await self._ask(self._put, game, content)
        note(logging.INFO, "game_shared", "A game was shared.", id=id, title=title, address=address)
        return JSONResponse({"id": id})

    async def close(self) -> None:
        await self._ask(self._store.close)

    def _check_key(self, request: Request) -> None:
        key = self._options.editor_key
        if not key:
            raise HTTPException(403, "This relay takes no shared games. Download yours instead.")
        given = request.headers.get("jostle-key", "")
        if not hmac.compare_digest(given.encode(), key.encode()):
            raise HTTPException(
                401,
                "To share, open the editor by the link that has its key. "
                "Whoever runs this relay has that link. Your draft will still be here.",
            )

    def _count(self, address: str) -> None:
        if (now := time.monotonic()) - self._minute_began >= 60:
            self._shares.clear()
            self._minute_began = now
        self._shares[address] += 1
        if self._shares[address] > (most := self._limits.shares_per_minute):
            text = f"Your network may share {most} times a minute. Wait a minute, then try again."
            raise HTTPException(429, text, {"Retry-After": "60"})

    async def _receive(self, request: Request) -> bytes:
        most, content = self._limits.shared_game_bytes, bytearray()
        try:
            async for chunk in request.stream():
                content += chunk
                if len(content) > most:
                    raise HTTPException(
                        413,
                        f"A shared game may take {most / MIB:.3g} MiB, and this one takes more. "
                        "Remove a sound or a picture, or use a smaller one.",
                    )
        except ClientDisconnect:
            raise HTTPException(400, "The game did not arrive whole.") from None
        return bytes(content)

    def _put(self, game: SharedGame, content: bytes) -> None:
        others = [each for each in self._store.all() if each.id != game.id]
        advice = "Whoever runs it can delete some. Download keeps your game meanwhile."
        is_new = not self._store.find(game.id)
        if is_new and len(others) >= (most := self._limits.shared_games):
            raise HTTPException(507, f"This relay has its limit of {most} shared games. {advice}")
        # The other half is the rooms'.
        if sum(each.size for each in others) + game.size > self._limits.stored_bytes / 2:
            raise HTTPException(507, f"This relay has no space left for shared games. {advice}")
        self._store.put(game, content)

    def _read_afresh(self, id: str, digest: str) -> Project | None:
        content = self._store.content(id)
        try:
            return Project.read(content) if content else None
        except ProjectError:
            raise HTTPException(
                500, "This game is damaged. Its author can share it again."
            ) from None

    async def _ask(self, call: Callable[..., T], *arguments: Any) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, call, *arguments)
        except StoreError as error:
            note(logging.ERROR, "store_failed", f"The store of shared games has failed: {error}.")
            raise HTTPException(503, "The relay cannot reach its store. Try again later.") from None
